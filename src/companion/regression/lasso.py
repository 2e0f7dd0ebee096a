"""Lasso fits, by scikit-learn's coordinate descent."""

import math

import numpy as np

from companion._common.types import FloatArray

# As a share of the size of y. It keeps the penalty positive where the fit would be perfect.
_LEAST_NOISE = 1e-4
_MOST_STEPS = 50


def universal_penalty(n: int, p: int) -> float:
    """Return sqrt(2 log(p) / n): about the largest of p sample correlations of pure noise."""
    return math.sqrt(2 * math.log(p) / n)


def lasso(X: FloatArray, y: FloatArray, penalty: float) -> FloatArray:
    """Return the b that minimises ``mean((y - X @ b)^2) / 2 + penalty * |b|_1``.

    Parameters
    ----------
    X : ndarray, shape (n, p)
        The columns.
    y : ndarray, shape (n,)
        The response.
    penalty : float
        The weight of the l1 norm.

    Returns
    -------
    ndarray, shape (p,)

    Examples
    --------
    >>> lasso(np.eye(2), np.array([3.0, 0.5]), 0.5)
    array([2., 0.])
    """
    try:
        from sklearn.linear_model import lasso_path
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "the paper's estimators need scikit-learn: install it, or the extra 'notebooks'",
            name=error.name,
        ) from error

    size = float(np.abs(X.T @ y).max()) / len(y)
    if size <= penalty:
        return np.zeros(X.shape[1])
    path = lasso_path(
        np.asfortranarray(X),
        np.ascontiguousarray(y),
        alphas=[penalty],
        precompute=False,
        copy_X=False,
        check_input=False,
        tol=1e-9,
        max_iter=100_000,
    )
    return path[1][:, 0]


def scaled_lasso(X: FloatArray, y: FloatArray, penalty: float) -> tuple[FloatArray, float]:
    """Return the lasso at `penalty` times its own noise estimate, and that estimate.

    Parameters
    ----------
    X : ndarray, shape (n, p)
        The columns.
    y : ndarray, shape (n,)
        The response.
    penalty : float
        The weight of the l1 norm, for noise of size 1.

    Returns
    -------
    coefficients : ndarray, shape (p,)
    noise : float

    Examples
    --------
    >>> scaled_lasso(np.ones((2, 1)), np.array([1.0, -1.0]), 0.5)
    (array([0.]), 1.0)
    """
    X = np.asfortranarray(X)
    variance, signs = float(np.mean(y**2)), np.zeros(X.shape[1])
    floor, low, high = _LEAST_NOISE**2 * variance, 0.0, variance
    for _ in range(_MOST_STEPS):
        coefficients = lasso(X, y, penalty * math.sqrt(variance))
        residual = y - X @ coefficients
        if np.array_equal(signs, signs := np.sign(coefficients)):
            break
        low, high = (variance, high) if np.mean(residual**2) > variance else (low, variance)
        # While the signs stay, the residual's part in the span of the active columns is in
        # proportion to the noise estimate, and the rest is fixed. Solve for that estimate.
        active = X[:, signs != 0]
        moving = active @ np.linalg.lstsq(active, residual)[0]
        share = float(np.mean(moving**2)) / variance
        fixed = float(np.mean((residual - moving) ** 2))
        variance = max(fixed / (1 - share), floor) if share < 1 else math.inf
        if not low < variance <= high:  # These signs cannot be the last, so bisect.
            variance, signs = math.sqrt(max(low, floor) * high), np.zeros_like(signs)
    return coefficients, math.sqrt(np.mean(residual**2))
