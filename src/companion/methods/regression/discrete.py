"""What changes when a column or the response takes few values."""

import math

import numpy as np
from scipy import optimize, special

from companion._common.types import FloatArray

# The prior variance of a logistic model's linear predictor. It keeps the fit finite.
_LOGIT_VARIANCE = 25.0


def _mostly(values: FloatArray) -> float | None:
    """Return the value that fills at least half of the rows, if there is one."""
    n = len(values)
    middle = np.partition(values, [(n - 1) // 2, n // 2])[(n - 1) // 2 : n // 2 + 1]
    return next((float(v) for v in middle if 2 * np.count_nonzero(values == v) >= n), None)


def affordable_columns(values: FloatArray, log_p: float) -> float:
    """Return how many of p columns may be picked to fit `values` with no risk of a chance fit.

    There are about p^k ways to pick k columns. That is kept below the square root of the number
    of ways to place the rows that differ from the usual value, so a chance fit is rarer than 1/p.
    """
    usual = _mostly(values)
    if usual is None:
        return math.inf
    n, cases = len(values), int(np.count_nonzero(values != usual))
    return (math.lgamma(n + 1) - math.lgamma(cases + 1) - math.lgamma(n - cases + 1)) / (2 * log_p)


def smallest_jump(values: FloatArray) -> float:
    """Return the least distance from the value that fills half of the rows; 0 if none does."""
    usual = _mostly(values)
    return 0.0 if usual is None else float(np.abs(values[values != usual] - usual).min())


def indicator(values: FloatArray) -> FloatArray | None:
    """Return a two-valued column as zeros and ones, and any other as None."""
    high = values == values.max()
    return high.astype(np.float64) if np.all(high | (values == values.min())) else None


def logistic_room(cases: FloatArray) -> float:
    """Return how many predictors a logistic model can bear: one for three of the rarer value.

    With more it starts to fit the cases themselves, and leaves little to compare.
    """
    return min(float(cases.sum()), len(cases) - float(cases.sum())) / 3 - 1


def logistic_mean(cases: FloatArray, design: FloatArray) -> FloatArray:
    """Return the fitted probabilities of a ridge logistic regression with a free constant.

    The columns of `design` should be centred, of unit length and nearly orthogonal.
    """
    n, k = design.shape
    design = np.column_stack([np.full(n, n**-0.5), design])
    penalty = np.append(0, np.full(k, k / (n * _LOGIT_VARIANCE)))

    def loss(slopes: FloatArray) -> tuple[float, FloatArray]:
        logit = design @ slopes
        value = special.softplus(logit).sum() - cases @ logit + penalty @ slopes**2 / 2
        return value, (special.expit(logit) - cases) @ design + penalty * slopes

    start = np.append(n**0.5 * special.logit(cases.mean()), np.zeros(k))
    options = {"ftol": 1e-12, "gtol": 1e-6}
    fit = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    return special.expit(design @ fit.x)
