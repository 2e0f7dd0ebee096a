"""Even out noise whose size follows a column.

When a few loud rows dominate a sum and their noise is skewed, its law is not the one that sign
flips give. Weights that depend on X leave the mean at zero, and let every row count.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from companion._common.types import FloatArray
from companion.methods.additive.adjustment import Adjustment
from companion.methods.additive.basis import doubled_midranks, raw_functions
from companion.methods.additive.columns import Predictors
from companion.methods.additive.links import LOG, fitted_index
from companion.methods.additive.survey import numeric_blocks
from companion.methods.scaling import standardised

_FUNCTIONS = 3
# The squared z-score that shows unequal variance, beyond 2 log p for the search among p columns.
_EVIDENCE = 8.0
_QUIETEST = 0.1


def noise_weights(table: Predictors, residual: FloatArray) -> FloatArray | None:
    """Return one over the fitted size of each residual, or None if no column predicts that."""
    n, least = table.n, _EVIDENCE + 2 * np.log(table.p)
    record, column, loudness = least, None, _loudness(residual)
    for _, rows in numeric_blocks(table):
        squares = _evidence(rows, loudness)
        if squares.max() > record:
            record, column = squares.max(), rows[squares.argmax(), None]
    if column is None:
        return None
    curve = Adjustment(np.zeros(n, dtype=np.intp)).extended(raw_functions(column, _FUNCTIONS)[:, 0])
    # An effect on the mean also makes some residuals large, and weights would only blunt it.
    if _evidence(column, _loudness(curve.remove(residual.copy())))[0] < least:
        return None
    sizes = np.abs(residual)
    fitted = np.exp(fitted_index(LOG, sizes / sizes.mean(), curve, np.zeros(n)))
    return 1 / np.maximum(fitted, _QUIETEST)


def _loudness(residual: FloatArray) -> FloatArray:
    ranks = doubled_midranks(np.abs(residual)[None], tolerance=1e-13)[1][0]
    return standardised(ranks.astype(np.float64))


def _evidence(rows: FloatArray, loudness: FloatArray) -> FloatArray:
    """Return the larger squared z-score of loudness on each standardised row and on its size."""
    n, distances = len(loudness), np.abs(rows)
    spread = np.maximum(1 - distances.sum(axis=1) ** 2 / n, 1e-9)
    return n * np.maximum((rows @ loudness) ** 2, (distances @ loudness) ** 2 / spread)


class WeightedAdjustment:
    """An adjustment fitted by weighted least squares, for vectors that carry the weights."""

    def __init__(self, adjustment: Adjustment, weights: FloatArray) -> None:
        self._strata, basis = adjustment.strata, adjustment.basis
        self._shares = weights / self._strata.means(weights)
        self._basis = basis - self._strata.means(basis * self._shares) if len(basis) else basis
        weighted = self._basis * weights
        self._duals = np.linalg.solve(weighted @ self._basis.T, weighted)

    def remove(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Turn weights times a vector into weights times its residual, in place."""
        shares, basis, duals = (
            part.astype(rows.dtype) for part in (self._shares, self._basis, self._duals)
        )
        rows -= shares * self._strata.means(rows)
        rows -= rows @ basis.T @ duals
        return rows
