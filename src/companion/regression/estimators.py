"""Two reference estimators of beta, the coefficient of column 0, for data with mean zero."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion._common import tabular
from companion._common.types import FloatArray
from companion._common.validation import count, finite_array, probability, real
from companion.regression.lasso import scaled_lasso, universal_level


@dataclass(frozen=True, eq=False)
class Interval:
    """An interval for beta: `estimate` plus or minus `half_width`."""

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


def model_data(X: Any, y: Any, *, rows: int) -> tuple[FloatArray, FloatArray]:
    """Return X = (Z, W) and y as checked arrays with at least this many `rows`."""
    count("the number of rows", tabular.check_aligned(X=X, y=y), low=rows)
    table = np.asarray(tabular.numeric_table("X", X)[0], dtype=np.float64)
    count("the number of columns", table.shape[1], low=2)
    if not table[:, 0].any():
        raise ValueError("X column 0 is zero, so it has no coefficient")
    return table, tabular.numeric_vector("y", y)


def known_precision_estimate(X: ArrayLike, y: ArrayLike, precision_row: ArrayLike) -> Any:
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
    """
    quantile = -special.ndtri(probability("alpha", alpha) / 2)
    X, y = model_data(X, y, rows=4)
    X, level = np.asfortranarray(X), universal_level(*X.shape)
    z, W = X[:, 0], X[:, 1:]
    coefficients, noise = scaled_lasso(X, y, level)
    v = z - W @ scaled_lasso(W, z, level)[0]
    estimate = coefficients[0] + v @ (y - X @ coefficients) / (v @ z)
    return Interval(float(estimate), float(quantile * noise * math.sqrt(v @ v) / abs(v @ z)))
