"""Remove what the strata and covariates explain."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from companion._common.types import FloatArray, IntArray
from companion.methods.additive.columns import Predictors, normalise, rescaled, standardised

EXPLAINED = 1e-10
"""A unit vector whose residual is shorter than this is taken to be fully explained."""

MIN_FREEDOM = 5
MAX_TERMS = 1000


class Groups:
    """A partition of the rows, from a group number 0, 1, ... for each."""

    def __init__(self, codes: IntArray) -> None:
        self.codes = codes
        self.sizes = np.bincount(codes)
        n = len(codes)
        self.indicator = sparse.csr_array((np.ones(n, np.float32), codes, np.arange(n + 1)))

    def __len__(self) -> int:
        return len(self.sizes)

    def sums(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Sum over each group along the last axis."""
        flat = rows.reshape(-1, len(self.codes))
        return (flat @ self.indicator).reshape(*rows.shape[:-1], len(self))

    def means(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Return each entry's group mean, in a shape that broadcasts against `rows`."""
        if len(self) == 1:
            return rows.mean(axis=-1, keepdims=True)
        return (self.sums(rows) / self.sizes.astype(rows.dtype)).take(self.codes, axis=-1)


class Adjustment:
    """The projection away from a mean for each stratum and an additive fit in the covariates.

    Attributes
    ----------
    basis : ndarray
        Orthonormal rows that span the covariates' splines and dummies, centred within strata.
    freedom : int
        The dimension that the projection leaves.
    """

    def __init__(self, strata: IntArray, covariates: Predictors | None) -> None:
        n = len(strata)
        self.strata = Groups(strata)
        self.basis: FloatArray = np.empty((0, n))
        if covariates is not None:
            design = self.remove(normalise(_design(covariates, n - len(self.strata))))
            _, lengths, directions = np.linalg.svd(design, full_matrices=False)
            self.basis = directions[lengths > 1e-8]
        self.freedom = n - len(self.strata) - len(self.basis)
        self.trivial = self.freedom == n - 1
        if self.freedom < MIN_FREEDOM:
            raise ValueError(
                f"too few rows: the strata and covariates use {n - self.freedom} of {n}, "
                f"and at least {MIN_FREEDOM} must be left"
            )

    def remove(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Replace each vector along the last axis by its residual, in place."""
        rows -= self.strata.means(rows)
        if len(self.basis):
            basis = self.basis.astype(rows.dtype, copy=False)
            flat = rows.reshape(-1, rows.shape[-1])
            rows -= (flat @ basis.T @ basis).reshape(rows.shape)
        return rows

    def explains(self, rows: FloatArray) -> NDArray[np.bool_]:
        """Tell which rows leave no residual."""
        residual = self.remove(standardised(rows))
        return np.vecdot(residual, residual) < EXPLAINED**2

    def leverages(self, units: Groups) -> tuple[FloatArray, FloatArray]:
        """Return the shares of each unit's indicator that the strata and the covariates explain."""
        overlap = units.indicator.T @ self.strata.indicator.astype(np.float64)
        of_strata = overlap.power(2) @ (1 / self.strata.sizes)
        of_covariates = (units.sums(self.basis) ** 2).sum(axis=0) if len(self.basis) else 0
        return of_strata / units.sizes, of_covariates / units.sizes


def _design(covariates: Predictors, room: int) -> FloatArray:
    """Return dummies and cubic splines as rows. Splines shrink to fit in half of `room` rows."""
    n = covariates.n
    for j, codes in covariates.codes.items():
        if codes.max() + 1 > min(n / 2, MAX_TERMS):
            raise ValueError(
                f"covariates column {covariates.labels[j]!r} has {codes.max() + 1} categories in "
                f"{n} rows, which is too many. If they are groups of rows, pass them as strata"
            )
    dummies = sum(int(codes.max()) for codes in covariates.codes.values())
    columns = rescaled(covariates.values(covariates.numeric))
    needs = np.array([len(np.unique(column)) - 1 for column in columns])
    size = round(n ** (1 / 3)) + 3
    while size > 3 and np.minimum(needs, size).sum() > min(room - dummies, MAX_TERMS - dummies) / 2:
        size -= 1
    terms = dummies + int(np.minimum(needs, size).sum())
    if terms > MAX_TERMS:
        raise ValueError(f"the covariates need {terms} spline and dummy terms, over {MAX_TERMS}")
    parts = [_dummies(codes) for codes in covariates.codes.values()]
    return np.vstack(parts + [_spline(column, size) for column in columns])


def _dummies(codes: IntArray) -> FloatArray:
    return (codes == np.arange(codes.max() + 1)[:, None]).astype(np.float64)


def _spline(column: FloatArray, size: int) -> FloatArray:
    """Return rows that span `size` functions of `column` and the constant."""
    from scipy.interpolate import BSpline

    levels, codes = np.unique(column, return_inverse=True)
    if len(levels) <= size + 1:
        return _dummies(codes)
    # Knots crowd towards the extreme quantiles, where values are far apart and a fit is worst.
    places = (1 - np.cos(np.linspace(0, np.pi, size - 1))) / 2
    knots = np.pad(np.quantile(levels, places), 3, mode="edge")
    return BSpline.design_matrix(column, knots, 3).toarray().T
