"""Reference estimators of beta, the coefficient of column 0, for data with mean zero."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion._common import tabular
from companion._common.types import FloatArray
from companion._common.validation import count, finite_array, probability, real
from companion.regression.lasso import scaled_lasso, universal_penalty


@dataclass(frozen=True, eq=False)
class Interval:
    """An interval for beta: `estimate` plus or minus `half_width`.

    Parameters
    ----------
    estimate, half_width : float
        The centre, and the distance from it to each end.

    Examples
    --------
    >>> interval = Interval(1.0, 0.25)
    >>> interval.low, interval.rejects(0)
    (0.75, True)
    """

    estimate: float
    half_width: float

    @property
    def low(self) -> float:
        """The lower end."""
        return self.estimate - self.half_width

    @property
    def high(self) -> float:
        """The upper end."""
        return self.estimate + self.half_width

    def rejects(self, beta: float) -> bool:
        """Tell whether the matching test rejects the value `beta`."""
        return abs(self.estimate - real("beta", beta)) > self.half_width


def model_data(X: ArrayLike, y: ArrayLike, *, rows: int) -> tuple[FloatArray, FloatArray]:
    """Return X = (Z, W) and y as checked arrays with at least this many `rows`."""
    count("the number of rows", tabular.check_aligned(X=X, y=y), low=rows)
    table = np.asarray(tabular.numeric_table("X", X)[0], dtype=np.float64)
    count("the number of columns", table.shape[1], low=2)
    if not table[:, 0].any():
        raise ValueError("X column 0 is zero, so it has no coefficient")
    return table, tabular.numeric_vector("y", y)


def known_precision_estimate(X: ArrayLike, y: ArrayLike, precision_row: ArrayLike) -> FloatArray:
    """The estimator (5), ``precision_row @ X.T @ y / n``, which is unbiased for any gamma.

    Parameters
    ----------
    X : array_like, shape (..., n, p)
    y : array_like, shape (..., n)
        One data set, or several along the leading axes.
    precision_row : array_like, shape (p,)
        The first row of the inverse covariance of X.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> float(known_precision_estimate([[1, 0], [-1, 2]], [3, -1], [1, 0]))
    2.0
    """
    X, y = finite_array("X", X), finite_array("y", y)
    row = finite_array("precision_row", precision_row, ndim=1)
    if X.ndim < 2 or X.shape != (*y.shape, len(row)):
        raise ValueError(f"X has shape {X.shape}, but y has {y.shape} and the row has {row.shape}")
    return np.mean(X @ row * y, axis=-1)


def debiased_lasso(X: ArrayLike, y: ArrayLike, *, alpha: float = 0.05) -> Interval:
    """The plain debiased lasso, whose guarantee needs a sparse gamma.

    It corrects the scaled lasso of y on X along the residual of a scaled lasso of Z on W. The
    columns of X should have mean 0 and variances near 1.

    Parameters
    ----------
    X : array_like, shape (n, p)
        Z, then W.
    y : array_like, shape (n,)
        The response, with mean 0.
    alpha : float, optional
        The chance that the interval misses beta.

    Returns
    -------
    Interval

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((100, 201))
    >>> debiased_lasso(X[:, :200], X[:, 0] + X[:, 200]).rejects(0)
    True
    """
    quantile = -special.ndtri(probability("alpha", alpha) / 2)
    X, y = model_data(X, y, rows=4)
    X, penalty = np.asfortranarray(X), universal_penalty(*X.shape)
    z, W = X[:, 0], X[:, 1:]
    coefficients, noise = scaled_lasso(X, y, penalty)
    v = z - W @ scaled_lasso(W, z, penalty)[0]
    estimate = coefficients[0] + v @ (y - X @ coefficients) / (v @ z)
    return Interval(float(estimate), float(quantile * noise * math.sqrt(v @ v) / abs(v @ z)))


def least_squares_length(*, n: int, p: int, ratio: float = 1, alpha: float = 0.05) -> float:
    """The exact mean length of the classical t interval, which is valid for any gamma and pi.

    Parameters
    ----------
    n, p : int
        The shape of X, with p < n.
    ratio : float, optional
        sigma_v / sigma.
    alpha : float, optional
        The chance that the interval misses beta.

    Returns
    -------
    float

    Examples
    --------
    >>> round(least_squares_length(n=1000, p=20), 3)
    0.125
    """
    df = count("n", n, low=2) - count("p", p, high=n - 1)
    quantile = -special.stdtrit(df, probability("alpha", alpha) / 2)
    # The noise estimate and the length of Z's residual are independent roots of chi-squares.
    error = special.poch(df / 2, 0.5) * special.poch((df + 1) / 2, -0.5) / math.sqrt(df)
    return float(2 * quantile * error / real("ratio", ratio, low=0, strict=True))
