"""The paper's estimator, (12) to (15), with its test and interval."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from companion._common.types import FloatArray
from companion._common.validation import probability
from companion.regression.constants import printed_tuning
from companion.regression.estimators import Interval, model_data
from companion.regression.lasso import lasso, scaled_lasso, universal_level
from companion.regression.model import Space
from companion.regression.programs import correction_direction, projected_coefficients


@dataclass(frozen=True, eq=False)
class FourFold(Interval):
    """The paper's interval. Its method `rejects` is the test psi*.

    Attributes
    ----------
    estimate, half_width : float
        The estimate (12), and c_n or its practical counterpart.
    large : ndarray of int
        The set A of (13): the columns of W that covary strongly with y.
    lasso_pi, pi : ndarray
        The lasso's estimate of pi, and the final one of (15).
    lasso_estimate : float
        What (12) gives with `lasso_pi` in place of `pi`.
    feasible : bool
        Whether every constraint of (14) and (15) holds, so that the programs are solved exactly.
        The two quadratic ones, which practical tuning omits, are checked afterwards.
    """

    large: NDArray[np.intp]
    lasso_pi: FloatArray
    pi: FloatArray
    lasso_estimate: float
    feasible: bool


def four_fold(
    X: ArrayLike, y: ArrayLike, *, printed: Space | None = None, alpha: float = 0.05
) -> FourFold:
    """Estimate beta as in Section 4 of the paper.

    This is for studying the paper. On real data, use `coefficient_interval`.

    Parameters
    ----------
    X : array_like, shape (n, p)
        Z, then W. Columns should have mean 0 and variances near 1, and rows a random order.
    y : array_like, shape (n,)
        The response, with mean 0.
    printed : Space, optional
        Use the printed constants for this space; Theorem 4 then needs n near 1e9. By default
        each level is a noise scale times sqrt(2 log(p) / (n // 4)), the first constraint of (15)
        is an equality, and the interval is Wald's, with no allowance for bias.
    alpha : float, optional
        The level of the test.

    Returns
    -------
    FourFold
    """
    alpha = probability("alpha", alpha)
    X, y = model_data(X, y, rows=8)
    n, p = X.shape
    size = n // 4
    folds = [slice(k * size, (k + 1) * size) for k in range(4)]
    W1, W2, W3, W4 = (X[fold, 1:] for fold in folds)
    y1, _, y3, y4 = (y[fold] for fold in folds)
    _, z2, _, z4 = (X[fold, 0] for fold in folds)

    level = universal_level(size, p)
    tuning = None if printed is None else printed_tuning(n, p, printed, alpha=alpha)
    threshold = tuning.tau if tuning else level * math.sqrt(y1 @ y1 / size)
    large = np.flatnonzero(np.abs(y1 @ W1 / size) > threshold)
    x = np.zeros(p - 1)
    x[large] = y3 @ W3[:, large] / size
    if tuning:
        lasso_pi = lasso(W2, z2, tuning.lambda_pi / 2)
        u_bound, slack, q_bound = tuning.lambda_omega, tuning.eta_pi, tuning.lambda_pi / 4
    else:
        lasso_pi, noise = scaled_lasso(W2, z2, level)
        u_bound, slack, q_bound = level * float(np.linalg.norm(x)), 0, level * noise

    lasso_v = z4 - W4 @ lasso_pi
    fitted = W4 @ correction_direction(W4, x, u_bound)
    centre = x @ lasso_pi + fitted @ lasso_v / size  # x' times the debiased estimate of pi
    pi, feasible = projected_coefficients(W4, z4, x, centre, slack, q_bound)
    v = z4 - W4 @ pi
    if not (v.any() and lasso_v.any()):
        raise ValueError("X column 0 has no variation of its own in the last quarter of the rows")
    estimate = v @ y4 / (v @ v)

    if printed and tuning:
        half_width = tuning.half_width
        feasible &= fitted @ fitted / size <= tuning.eta_omega
        feasible &= v @ v / size >= 1 / (2 * printed.eigenvalue_bound)
    else:
        error = np.linalg.norm(v * (y4 - estimate * v)) / (v @ v)
        half_width = float(-special.ndtri(alpha / 2) * error)
    return FourFold(
        estimate=float(estimate),
        half_width=half_width,
        large=large,
        lasso_pi=lasso_pi,
        pi=pi,
        lasso_estimate=float(lasso_v @ y4 / (lasso_v @ lasso_v)),
        feasible=bool(feasible),
    )
