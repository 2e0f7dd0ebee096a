"""The allowance for bias from columns that predict the target but were not found."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from companion.numerics.validation import FloatArray
from companion.regression.least_squares import Slope


def two_sided_tail(t: float, bias: float, df: float) -> float:
    """Return P(|T + bias| > t) for Student's T."""
    return float(special.stdtr(df, bias - t) + special.stdtr(df, -bias - t))


def critical_value(alpha: float, bias: float, df: float) -> float:
    """Return the t with P(|T + bias| > t) = alpha: the half-width, in standard errors."""
    widest = bias - float(special.stdtrit(df, alpha / 2))
    if two_sided_tail(widest, bias, df) >= alpha:  # no bias, up to rounding
        return widest
    return optimize.brentq(lambda t: two_sided_tail(t, bias, df) - alpha, 0, widest, xtol=1e-13)


@dataclass(frozen=True)
class Allowance:
    """How the bias allowed for, in standard errors, grows with the sparsity assumed.

    Attributes
    ----------
    selection : float
        The effect of choosing the controls from the same data.
    per_column : float
        The bias that a lone missed column can cause.
    inflation : float
        How much more each further one can cause, since correlated columns hide each other.
    found : int
        The columns that clearly predict the target. They were adjusted for, and cost nothing.
    default : int
        The sparsity to assume if the user gives none.
    """

    selection: float = 0
    per_column: float = 0
    inflation: float = 1
    found: int = 0
    default: int = 0

    def bias(self, sparsity: int) -> float:
        """Return the allowance."""
        if sparsity == 0:
            return self.selection
        # A column that was found may stand in for a true one, so at least one is held missed.
        further = max(sparsity - self.found - 1, 0)
        return self.selection + self.per_column * (1 + self.inflation * further)

    def half_width(self, slope: Slope, sparsity: int, alpha: float) -> float:
        """Return half the length of the interval around `slope`."""
        return slope.error * critical_value(alpha, self.bias(sparsity), slope.df)


def after_selection(
    for_z: FloatArray, for_y: FloatArray, *, n: int, log_p: float, collinearity: float
) -> Allowance:
    """Return the allowance, given the chosen columns' squared t statistics.

    A column that was left out has |t_z t_y| < log p, so it shifts the estimate by less than
    log(p) / sqrt(n) standard errors. The other terms are judgements, set by simulation.

    Each chosen column was fitted to the estimate of the moment, and holds on to some of its
    error. That effect grows with the share of the data that the search has used up.

    No rule can find the sparsity (Theorem 7). When the columns that predict the target all stand
    far above the threshold, the default expects few below it. When most are faint, or none
    shows, it expects up to 2 + 3 sqrt(n) / log(p).
    """
    used = len(for_z) * log_p / n
    strong = for_z + for_y > 4 * log_p
    clear = int(np.sum(strong & (for_z > 2 * log_p)))
    faint = int(np.sum(~strong & (for_z > log_p)))
    doubt = (faint + 1) / (faint + clear + 1)
    missed = max(1, round(doubt**2 * (2 + 3 * math.sqrt(n) / log_p)))
    return Allowance(
        selection=used * (1 + used),
        per_column=log_p / math.sqrt(n),
        inflation=1 / (1 - min(collinearity, 0.64)),
        found=clear,
        default=clear + missed,
    )
