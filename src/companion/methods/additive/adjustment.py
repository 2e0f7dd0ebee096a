"""Remove what the strata and covariates explain."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from companion._common.types import FloatArray, IntArray
from companion.methods.scaling import normalise, standardised

EXPLAINED = 1e-10
"""A unit vector whose residual is shorter than this is taken to be fully explained."""

MIN_FREEDOM = 5
_NEW_SHARE = 1e-12


class Groups:
    """A partition of the rows, from a group number 0, 1, ... for each."""

    def __init__(self, codes: IntArray) -> None:
        self.codes = codes
        self.sizes = np.bincount(codes)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def members(self) -> sparse.csc_array:
        """The indicator of each group, as a row."""
        n = len(self.codes)
        return sparse.csc_array((np.ones(n, np.float32), self.codes, np.arange(n + 1)))

    def sums(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Sum over each group along the last axis."""
        if len(self) == 1:
            return rows.sum(axis=-1, keepdims=True)
        flat = rows.reshape(-1, len(self.codes))
        return (self.members @ flat.T).T.reshape(*rows.shape[:-1], len(self))

    def means(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Return each entry's group mean, in a shape that broadcasts against `rows`."""
        if len(self) == 1:
            return rows.mean(axis=-1, keepdims=True)
        return (self.sums(rows) / self.sizes.astype(rows.dtype)).take(self.codes, axis=-1)


class Adjustment:
    """The projection away from a mean for each stratum, and from some functions of covariates.

    Attributes
    ----------
    basis : ndarray
        Orthonormal rows that span those functions, centred within strata.
    """

    def __init__(self, strata: IntArray) -> None:
        self.strata = Groups(strata)
        self.basis: FloatArray = np.empty((0, len(strata)))

    @property
    def freedom(self) -> int:
        """The dimension that the projection leaves."""
        return len(self.strata.codes) - len(self.strata) - len(self.basis)

    @property
    def trivial(self) -> bool:
        """Whether it only centres."""
        return len(self.strata) == 1 and not len(self.basis)

    def check_freedom(self) -> None:
        """Refuse an adjustment that leaves too little to test."""
        n = len(self.strata.codes)
        if self.freedom < MIN_FREEDOM:
            raise ValueError(
                f"too few rows: the strata and covariates use {n - self.freedom} of {n}, "
                f"and at least {MIN_FREEDOM} must be left"
            )

    def novel(self, rows: NDArray[Any]) -> FloatArray:
        """Return orthonormal rows that span what `rows` add to the basis."""
        rows = normalise(rows.astype(np.float64))
        # The second pass restores the digits that the first loses by squaring.
        for least in (_NEW_SHARE, 0.25):
            self.remove(rows)
            shares, directions = np.linalg.eigh(rows @ rows.T)
            new = shares > least
            rows = (directions[:, new] / np.sqrt(shares[new])).T @ rows
            if shares[new].min(initial=1) > 1e-3:
                break
        return rows

    def extended(self, rows: NDArray[Any]) -> "Adjustment":
        """Return the adjustment that removes `rows` too."""
        wider = copy.copy(self)
        wider.basis = np.vstack([self.basis, self.novel(rows)]) if len(rows) else self.basis
        return wider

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
        strata = self.strata
        cells, counts = np.unique(units.codes * len(strata) + strata.codes, return_counts=True)
        of_strata = np.bincount(cells // len(strata), counts**2 / strata.sizes[cells % len(strata)])
        of_covariates = (units.sums(self.basis) ** 2).sum(axis=0) if len(self.basis) else 0
        return of_strata / units.sizes, of_covariates / units.sizes
