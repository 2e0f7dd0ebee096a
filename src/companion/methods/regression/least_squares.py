"""Least-squares estimates of one coefficient, with errors that allow for unequal variances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from companion._common.types import FloatArray
from companion.methods.regression.columns import Columns


class Reproduced(Exception):
    """The target column is a linear combination of the columns in ``args[0]``."""


@dataclass(frozen=True)
class Slope:
    """An estimate in standardised units, its standard error, and degrees of freedom."""

    estimate: float
    error: float
    df: float


def _slope(weights: FloatArray, y: FloatArray, residual: FloatArray, hat: FloatArray) -> Slope:
    """Return the estimate ``weights @ y``, given the fit's residuals and leverages `hat`."""
    free = np.maximum(1 - hat, 1e-8)
    df = round(float(free.sum()))
    variance = residual @ residual / df
    squares = weights**2
    # A squared residual mixes its own row's variance with the others' in the ratio 1 - h to h.
    # Undoing that fully would be too noisy beyond h = 1/2.
    excess = squares @ ((residual**2 / free - variance) / np.maximum(free, 0.5))
    error = np.sqrt(variance * squares.sum() + max(float(excess), 0))
    # Only the rows that carry weight tell us about the variance.
    effective_rows = squares.sum() ** 2 / (squares @ squares)
    # An exact fit is still only as good as the arithmetic.
    floor = 1e-14 * np.sqrt(squares.sum())
    return Slope(
        float(weights @ y), max(float(error), float(floor)), min(float(df), float(effective_rows))
    )


class Regression:
    """The regression of a standardised `y` on a constant and the columns `which`.

    The columns may be linearly dependent. One factorisation serves all their coefficients.
    """

    def __init__(self, columns: Columns, which: Sequence[int], y: FloatArray) -> None:
        self._y, self._tolerance = y, columns.tolerance
        basis, triangle = linalg.qr(
            columns.take(which), mode="economic", overwrite_a=True, check_finite=False
        )
        order = np.arange(len(which))
        if (np.abs(np.diag(triangle)) < self._tolerance).any():
            rotation, triangle, order = linalg.qr(triangle, mode="economic", pivoting=True)
            basis = basis @ rotation
        self.rank = rank = int((np.abs(np.diag(triangle)) >= self._tolerance).sum())
        self._columns = np.asarray(which, dtype=int)[order]
        self._basis = basis[:, :rank]
        self._inverse = linalg.solve_triangular(triangle[:rank, :rank], np.eye(rank))
        self._dependence = self._inverse @ triangle[:rank, rank:]
        self._hat = 1 / columns.n + np.einsum("ij,ij->i", self._basis, self._basis)
        self._residual = self.residual(y)

    def residual(self, vector: FloatArray) -> FloatArray:
        """Return the part of a centred vector that the columns do not explain."""
        return vector - self._basis @ (vector @ self._basis)

    def _position(self, target: int) -> int:
        """Return the target's place in the factorisation, unless the others reproduce it."""
        at = int(np.flatnonzero(self._columns == target)[0])
        involved = np.abs(self._dependence) > np.sqrt(self._tolerance)
        if at >= self.rank or involved[at].any():
            relation = at - self.rank if at >= self.rank else int(np.argmax(involved[at]))
            members = {*self._columns[: self.rank][involved[:, relation]]}
            members.add(self._columns[self.rank + relation])
            raise Reproduced(sorted(int(j) for j in members - {target}))
        return at

    def slope(self, target: int) -> Slope:
        """Return the coefficient of column `target`."""
        weights = self._basis @ self._inverse[self._position(target)]
        return _slope(weights, self._y, self._residual, self._hat)

    def instrumented_slope(self, z: FloatArray, instrument: FloatArray) -> Slope:
        """Return the coefficient of a further column `z`, estimated through `instrument`."""
        z, instrument = self.residual(z), self.residual(instrument)
        if np.linalg.norm(z) < self._tolerance:
            raise Reproduced(sorted(self._columns.tolist()))
        weights = instrument / (instrument @ z)
        residual = self._residual - (weights @ self._y) * z
        return _slope(weights, self._y, residual, self._hat + z**2 / (z @ z))

    def squared_t(self, target: int) -> tuple[FloatArray, FloatArray]:
        """Return the other columns' squared t statistics for predicting the target, and y."""
        at = self._position(target)
        df = len(self._y) - self.rank - 1
        variances = np.einsum("ij,ij->i", self._inverse, self._inverse)
        partial = (self._inverse @ self._inverse[at]) ** 2 / (variances * variances[at])
        noise = max(self._residual @ self._residual / df, 1e-28)
        for_z = (df + 1) * partial / np.maximum(1 - partial, 1e-16)
        for_y = (self._inverse @ (self._y @ self._basis)) ** 2 / (variances * noise)
        return np.delete(for_z, at), np.delete(for_y, at)
