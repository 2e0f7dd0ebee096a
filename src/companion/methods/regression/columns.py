"""The columns of a table, centred and scaled to unit length without copying the table."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from companion._common.types import FloatArray

_BLOCK_ENTRIES = 2**17


class Columns:
    """A finite table seen through its standardised columns.

    Attributes
    ----------
    scale : ndarray
        The length of each centred column; infinite for a constant one, which then reads as zero.
    varying : ndarray of bool
        False for the columns that are constant up to rounding.
    tolerance : float
        A standardised residual shorter than this is rounding error.
    """

    def __init__(self, table: NDArray[np.floating]) -> None:
        self._table = table
        self.n, self.p = table.shape
        epsilon = float(np.finfo(table.dtype).eps)
        self.tolerance = max(1e-9, 30 * epsilon)
        self.scale = np.concatenate([self._lengths(block) for block in self._blocks()])
        rounding = epsilon * np.abs(table[0], dtype=np.float64)
        self.varying = self.scale / np.sqrt(self.n) > 2 * rounding
        self.scale[~self.varying] = np.inf
        self._correlations: dict[int, FloatArray] = {}

    def _blocks(self) -> Iterator[slice]:
        width = max(256, _BLOCK_ENTRIES // self.n)
        return (slice(start, start + width) for start in range(0, self.p, width))

    def _centred(self, which: slice | Sequence[int]) -> FloatArray:
        # Subtracting the first row first makes a constant column exactly zero.
        block = np.subtract(self._table[:, which], self._table[0, which], dtype=np.float64)
        block -= np.full(self.n, 1 / self.n) @ block
        return block

    def _lengths(self, which: slice) -> FloatArray:
        block = self._centred(which)
        with np.errstate(over="ignore"):
            lengths = np.sqrt(np.einsum("ij,ij->j", block, block))
        extreme = (lengths < 1e-140) | (lengths > 1e140)
        lengths[extreme] = np.hypot.reduce(block[:, extreme], axis=0)
        return lengths

    def take(self, which: Sequence[int]) -> FloatArray:
        """Return the chosen standardised columns, as an n by len(which) array."""
        block = self._centred(which)
        block /= self.scale[which]
        return block

    def products(self, vector: FloatArray) -> FloatArray:
        """Return the inner product of a centred `vector` with every standardised column."""
        if self._table.dtype == np.float64:
            return vector @ self._table / self.scale
        blocks = [vector @ self._table[:, block].astype(np.float64) for block in self._blocks()]
        return np.concatenate(blocks) / self.scale

    def correlations(self, j: int) -> FloatArray:
        """Return the correlations of column j with every column. Recent ones are remembered."""
        found = self._correlations.pop(j, None)
        if found is None:
            found = self.products(self.take([j])[:, 0])
        self._correlations[j] = found
        if len(self._correlations) > self.n // 8:
            del self._correlations[next(iter(self._correlations))]
        return found

    def exclusive_with(self, j: int) -> Iterator[list[int]]:
        """For each value of a two-valued column j, yield the columns that are constant there.

        If j is a dummy, one of these lists holds the dummies for its factor's other levels.
        """
        values, groups = np.unique(self._table[:, j], return_inverse=True)
        for group in range(2) if len(values) == 2 else ():
            first, *rows = np.flatnonzero(groups == group)
            constant = np.flatnonzero(self.varying)
            for row in rows:
                constant = constant[self._table[row, constant] == self._table[first, constant]]
            yield [k for k in constant.tolist() if k != j]

    def combine(self, weights: FloatArray) -> FloatArray:
        """Return the sum of the centred columns, in their own units, times `weights`."""
        used = (block for block in self._blocks() if weights[block].any())
        return sum((self._centred(block) @ weights[block] for block in used), np.zeros(self.n))
