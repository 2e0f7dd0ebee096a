"""Least-squares estimates of one coefficient."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from companion._common.types import FloatArray
from companion.methods.regression.columns import Columns
from companion.methods.regression.errors import Errors, Slope


class Reproduced(Exception):
    """The target column is a linear combination of the columns in ``args[0]``."""


@dataclass(frozen=True)
class LinearFit:
    """The estimate ``weights @ y``, and the residual of y on an orthonormal `basis`."""

    y: FloatArray
    weights: FloatArray
    residual: FloatArray
    basis: FloatArray

    def slope(self, errors: Errors) -> Slope:
        """Return the estimate with its error."""
        estimate = float(self.weights @ self.y)
        return Slope(estimate, *errors.of(self.weights, self.residual, self.basis))

    def others(self) -> FloatArray:
        """Return an orthonormal basis of the controls alone: the part orthogonal to the weights."""
        mirror = self.weights @ self.basis
        mirror[-1] += np.copysign(np.linalg.norm(mirror), mirror[-1])
        image = self.basis @ mirror * (2 / (mirror @ mirror))
        return self.basis[:, :-1] - image[:, None] * mirror[:-1]

    def adjusted_for(self, control: FloatArray, rows: int) -> "LinearFit":
        """Return the fit with one more control, unless it adds nothing or takes the last row."""
        new = control - self.basis @ (control @ self.basis)
        length = np.linalg.norm(new)
        if length < 1e-4 or self.basis.shape[1] + 3 > rows:
            return self
        new /= length
        weights = self.weights - new * (self.weights @ control / length)
        residual = self.residual - new * (new @ self.residual)
        return LinearFit(self.y, weights, residual, np.column_stack([self.basis, new]))


class Regression:
    """The regression of a standardised `y` on the fixed space and the columns `which`.

    The columns may be linearly dependent. One factorisation serves all their coefficients.
    """

    def __init__(self, columns: Columns, which: Sequence[int], y: FloatArray) -> None:
        self._y, self._tolerance, self._rows = y, columns.tolerance, columns.rows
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
        self._inverse = linalg.solve_triangular(
            triangle[:rank, :rank], np.eye(rank), check_finite=False
        )
        self._dependence = self._inverse @ triangle[:rank, rank:]
        self._residual = self.residual(y)

    def residual(self, vector: FloatArray) -> FloatArray:
        """Return the part of an adjusted vector that the columns do not explain."""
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

    def coefficient(self, target: int) -> LinearFit:
        """Return the coefficient of column `target`."""
        weights = self._basis @ self._inverse[self._position(target)]
        return LinearFit(self._y, weights, self._residual, self._basis)

    def instrumented(self, z: FloatArray, instrument: FloatArray) -> LinearFit:
        """Return the coefficient of a further column `z`, estimated through `instrument`."""
        z, instrument = self.residual(z), self.residual(instrument)
        if np.linalg.norm(z) < self._tolerance:
            raise Reproduced(sorted(self._columns.tolist()))
        weights = instrument / (instrument @ z)
        residual = self._residual - (weights @ self._y) * z
        basis = np.column_stack([self._basis, z / np.linalg.norm(z)])
        return LinearFit(self._y, weights, residual, basis)

    def squared_t(self, target: int) -> tuple[FloatArray, FloatArray]:
        """Return the other columns' squared t statistics for predicting the target, and y."""
        at = self._position(target)
        df = self._rows - self.rank - 1
        variances = np.einsum("ij,ij->i", self._inverse, self._inverse)
        partial = (self._inverse @ self._inverse[at]) ** 2 / (variances * variances[at])
        noise = max(self._residual @ self._residual / df, 1e-28)
        for_z = (df + 1) * partial / np.maximum(1 - partial, 1e-16)
        for_y = (self._inverse @ (self._y @ self._basis)) ** 2 / (variances * noise)
        return np.delete(for_z, at), np.delete(for_y, at)
