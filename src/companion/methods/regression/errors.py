"""Standard errors that allow for unequal variances, for clusters, and for rare cases."""

from dataclasses import dataclass

import numpy as np

from companion._common.types import FloatArray, IntArray
from companion.methods.regression.fixed import Fixed


@dataclass(frozen=True)
class Slope:
    """An estimate, its standard error, and degrees of freedom."""

    estimate: float
    error: float
    df: float


class Errors:
    """Gives the error of a linear estimate: the largest of the classical one and its repairs.

    `jump` is the least change of y in one row, if y is mostly one value, and otherwise 0.
    """

    def __init__(self, fixed: Fixed, clusters: IntArray | None, jump: float) -> None:
        self._fixed, self._clusters, self._jump = fixed, clusters, jump
        self._hat = fixed.absorbed_leverage() + np.einsum("ij,ij->i", fixed.basis, fixed.basis)
        if clusters is not None:
            self._unabsorbed = np.maximum(1 - fixed.absorbed_leverage(clusters), 1e-8)
            sizes = np.bincount(clusters)[clusters]
            order = np.argsort(clusters, kind="stable")
            self._members = [order[sizes[order] == s].reshape(-1, s) for s in np.unique(sizes)]

    def of(
        self, weights: FloatArray, residual: FloatArray, basis: FloatArray
    ) -> tuple[float, float]:
        """Return the error of ``weights @ y`` and its degrees of freedom.

        `residual` is that of y on the fixed space and the orthonormal `basis`.
        """
        df = len(residual) - self._fixed.rank - basis.shape[1]
        noise, squares = residual @ residual / df, weights**2
        variance = noise * squares.sum()
        # If a rare outcome happens not to occur where the weight lies, the residuals show no
        # doubt. The error is never less than what one such row would change.
        floor = max(self._jump**2 * (squares @ squares) / squares.sum(), 1e-28 * squares.sum())
        if self._clusters is None:
            free = np.maximum(1 - self._hat - np.einsum("ij,ij->i", basis, basis), 1e-8)
            # A squared residual mixes its own row's variance with the others' in the ratio 1 - h
            # to h. Undoing that fully would be too noisy beyond h = 1/2.
            robust = variance + squares @ ((residual**2 / free - noise) / np.maximum(free, 0.5))
        else:
            robust = self._jackknife(weights, residual, np.hstack([self._fixed.basis, basis]))
            squares = np.bincount(self._clusters, squares).astype(np.float64)
            df = min(df, len(squares) - 1)
        # Only the rows or clusters that carry weight tell us about the variance.
        effective = squares.sum() ** 2 / (squares @ squares)
        return float(np.sqrt(max(variance, robust, floor))), float(min(df, effective))

    def _jackknife(self, weights: FloatArray, residual: FloatArray, basis: FloatArray) -> float:
        """Return the sum of the squared changes in the estimate as each cluster is deleted."""
        total, residual = 0.0, residual / self._unabsorbed
        for rows in self._members:  # all clusters of one size at once
            own, errors = basis[rows], residual[rows][:, :, None]
            across = own.transpose(0, 2, 1)
            # A direction inside one cluster has leverage 1, but neither weight nor residual.
            one = (1 + 1e-9) * np.eye(min(own.shape[1:]))
            if own.shape[1] <= own.shape[2]:
                errors = np.linalg.solve(one - own @ across, errors)
            else:
                errors = errors + own @ np.linalg.solve(one - across @ own, across @ errors)
            total += np.sum(np.einsum("gi,gi->g", weights[rows], errors[:, :, 0]) ** 2)
        return total
