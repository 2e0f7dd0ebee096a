"""The paper's estimator, (12) to (15), with its test and interval."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from companion._common.types import FloatArray
from companion._common.validation import count, probability
from companion.regression.constants import PrintedTuning, printed_tuning
from companion.regression.estimators import Interval, model_data
from companion.regression.lasso import lasso, scaled_lasso, universal_penalty
from companion.regression.model import Space
from companion.regression.programs import correction_direction, projected_coefficients


@dataclass(frozen=True, eq=False)
class FourFold(Interval):
    """The paper's interval. Its method `rejects` is the test psi*.

    Parameters
    ----------
    estimate, half_width : float
        The estimate (12), and c_n or its practical counterpart.
    large : ndarray of int
        The set A of (13): the columns of W that covary strongly with y.
    xi, direction : ndarray
        The third quarter's covariances with y on A, and u = Q xi from (14).
    debiased : float
        The debiased estimate of ``xi @ pi``, which is the centre of (15)'s first constraint.
    lasso_pi, pi : ndarray
        The lasso's estimate of pi, and the final one of (15).
    lasso_estimate : float
        What (12) gives with `lasso_pi` in place of `pi`.
    feasible : bool
        Whether every constraint of (14) and (15) holds, so that the programs are solved exactly.
        The two quadratic ones, which practical tuning omits, are checked afterwards.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((400, 501))
    >>> fit = four_fold(X[:, :500], X[:, 0] + X[:, 500], s=2)
    >>> fit.pi.shape, fit.feasible
    ((499,), True)
    """

    large: NDArray[np.intp]
    xi: FloatArray
    direction: FloatArray
    debiased: float
    lasso_pi: FloatArray
    pi: FloatArray
    lasso_estimate: float
    feasible: bool


def _restricted_eigenvalue(X: FloatArray, pi: FloatArray, columns: int) -> float:
    """Stand in for Lemma 10's constant, which is a minimum over all small sets of columns.

    One set is tried: the columns that covary most with Z - W pi, where `pi` is likely to be wrong.
    Exact collinearity is ignored, as an error along it changes no residual.
    """
    z, W = X[:, 0], X[:, 1:]
    suspects = W[:, np.argsort(np.abs((z - W @ pi) @ W))[-columns:]]
    values = np.linalg.eigvalsh(suspects.T @ suspects / len(W))
    return float(values[values > 1e-12 * values.max()].min(initial=1))


def four_fold(
    X: ArrayLike,
    y: ArrayLike,
    *,
    s: int | None = None,
    printed: Space | PrintedTuning | None = None,
    alpha: float = 0.05,
) -> FourFold:
    """Estimate beta as in Section 4 of the paper.

    This is for studying the paper. On real data, use `coefficient_interval`. The practical
    interval has no proof. It can miss often with under about 25 rows in a quarter, or if Z and y
    both depend on a contrast among a few strongly correlated columns out of many.

    Parameters
    ----------
    X : array_like, shape (n, p)
        Z, then W. Columns should have mean 0 and variances near 1, and rows a random order.
    y : array_like, shape (n,)
        The response, with mean 0.
    s : int, optional
        The sparsity to insure against: one more than the non-zero entries of pi. The half-width
        is Wald's plus s - 1 times the bias that one entry can cause, which grows with the
        correlation among the columns. By default s - 1 is the fitted pi's count, and at least
        sqrt(n) / log(p), which costs only a constant factor. That is a guess: by Theorem 7 the
        data cannot tell, and the interval can miss if pi has more entries.
    printed : Space or PrintedTuning, optional
        Use the printed constants for this space, or the constants given; Theorem 4 needs n near
        1e9. The rows then matter only through each quarter's means of squares and products. By
        default each constant is a noise scale times sqrt(2 log(p) / (n // 4)), and the first
        constraint of (15) is an equality.
    alpha : float, optional
        The level of the test.

    Returns
    -------
    FourFold

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((400, 501))
    >>> fit = four_fold(X[:, :500], X[:, 0] + X[:, 500], s=2)
    >>> fit.rejects(1), fit.rejects(0)
    (False, True)
    """
    alpha = probability("alpha", alpha)
    if s is not None and printed is not None:
        raise ValueError("give s or printed, not both: the printed constants have their own s")
    X, y = model_data(X, y, rows=8)
    n, p = X.shape
    size = n // 4
    folds = [slice(k * size, (k + 1) * size) for k in range(4)]
    W1, W2, W3, W4 = (X[fold, 1:] for fold in folds)
    y1, _, y3, y4 = (y[fold] for fold in folds)
    _, z2, _, z4 = (X[fold, 0] for fold in folds)

    unit = universal_penalty(size, p)
    tuning = printed_tuning(n, p, printed, alpha=alpha) if isinstance(printed, Space) else printed
    threshold = tuning.tau if tuning else unit * math.sqrt(y1 @ y1 / size)
    large = np.flatnonzero(np.abs(y1 @ W1 / size) > threshold)
    x = np.zeros(p - 1)
    x[large] = y3 @ W3[:, large] / size
    if tuning:
        lasso_pi = lasso(W2, z2, tuning.lambda_pi / 2)
        u_bound, slack, q_bound = tuning.lambda_omega, tuning.eta_pi, tuning.lambda_pi / 4
    else:
        lasso_pi, noise = scaled_lasso(W2, z2, unit)
        u_bound, slack, q_bound = unit * float(np.linalg.norm(x)), 0, unit * noise

    lasso_v = z4 - W4 @ lasso_pi
    direction = correction_direction(W4, x, u_bound)
    fitted = W4 @ direction
    centre = x @ lasso_pi + fitted @ lasso_v / size  # x' times the debiased estimate of pi
    pi, feasible = projected_coefficients(W4, z4, x, centre, slack, q_bound)
    v = z4 - W4 @ pi
    if not (v.any() and lasso_v.any()):
        raise ValueError("X column 0 has no variation of its own in the last quarter of the rows")
    estimate = v @ y4 / (v @ v)

    if tuning:
        half_width = tuning.half_width
        feasible &= fitted @ fitted / size <= tuning.eta_omega
        feasible &= v @ v / size >= tuning.least_variance
    else:
        error = np.linalg.norm(v * (y4 - estimate * v)) / (v @ v)
        elbow = min(math.ceil(math.sqrt(n) / math.log(p)), p - 1)
        guess = max(int(np.count_nonzero(pi)), elbow)
        entries = guess if s is None else count("s", s, high=p) - 1
        # An entry of pi is off by about q_bound, and outside A it meets a covariance < threshold.
        # Correlated columns can hide a larger error, or make (14) leave a larger covariance.
        hidden = threshold / _restricted_eigenvalue(X, pi, guess)
        left = np.abs(x - fitted @ W4 / size).max()
        bias = entries * q_bound * max(hidden, left) / (v @ v / size)
        half_width = float(-special.ndtri(alpha / 2) * error + bias)
    return FourFold(
        estimate=float(estimate),
        half_width=half_width,
        large=large,
        xi=x,
        direction=direction,
        debiased=float(centre),
        lasso_pi=lasso_pi,
        pi=pi,
        lasso_estimate=float(lasso_v @ y4 / (lasso_v @ lasso_v)),
        feasible=bool(feasible),
    )
