"""The allowance for bias from columns that predict the target but were not found."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from companion._common.types import FloatArray
from companion.methods.regression.errors import Slope


def two_sided_tail(t: float, bias: float, df: float) -> float:
    """Return P(|T + bias| > t) for Student's T."""
    return float(special.stdtr(df, bias - t) + special.stdtr(df, -bias - t))


def critical_value(alpha: float, bias: float, df: float) -> float:
    """Return the t with P(|T + bias| > t) = alpha: the half-width, in standard errors."""
    widest = bias - float(special.stdtrit(df, alpha / 2))
    if two_sided_tail(widest, bias, df) >= alpha:  # no bias, up to rounding
        return widest
    return optimize.brentq(lambda t: two_sided_tail(t, bias, df) - alpha, 0, widest, xtol=1e-13)


def absorbed_bias(alpha: float, t: float, df: float) -> float:
    """Return the bias whose critical value is t, or 0 if there is no room for any."""
    if two_sided_tail(t, 0, df) >= alpha:
        return 0.0
    widest = t + float(special.stdtrit(df, 0.5 + alpha / 2)) + 1
    return optimize.brentq(lambda bias: two_sided_tail(t, bias, df) - alpha, 0, widest)


@dataclass(frozen=True)
class Allowance:
    """How the bias allowed for, in standard errors, grows with the sparsity assumed.

    Attributes
    ----------
    per_column : float
        The bias that a lone missed column can cause.
    inflation : float
        How much more each further one can cause, since correlated columns hide each other.
    found : int
        The columns that clearly predict the target. They were adjusted for, and cost nothing.
    """

    per_column: float = 0
    inflation: float = 1
    found: int = 0

    def bias(self, sparsity: int) -> float:
        """Return the allowance."""
        if sparsity == 0:
            return 0.0
        # A column that was found may stand in for a true one, so at least one is held missed.
        further = max(sparsity - self.found - 1, 0)
        return self.per_column * (1 + self.inflation * further)

    def half_width(self, slope: Slope, sparsity: int, alpha: float) -> float:
        """Return half the length of the interval around `slope`."""
        return slope.error * critical_value(alpha, self.bias(sparsity), slope.df)


def after_selection(
    slope: Slope, for_z: FloatArray, for_y: FloatArray, *, n: int, log_p: float, collinearity: float
) -> tuple[Slope, Allowance]:
    """Return the slope with a wider error, and its allowance, given the controls' squared t.

    A column that was left out has |t_z t_y| < log p, so it shifts the estimate by less than
    log(p) / sqrt(n) standard errors. The other terms are judgements, set by simulation.

    A control that does not clearly predict the target was chosen partly for its noise, and
    uses up about log(p) of the n rows. The error is widened for that.
    """
    clear = int(np.sum((for_z + for_y > 4 * log_p) & (for_z > 2 * log_p)))
    used = (len(for_z) - clear) * log_p / n
    widening = 1 + used * (1 + used) / 2
    allowance = Allowance(
        per_column=log_p / (math.sqrt(n) * widening),
        inflation=1 / (1 - min(collinearity, 0.64)),
        found=clear,
    )
    return replace(slope, error=slope.error * widening), allowance
