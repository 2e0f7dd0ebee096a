"""The columns of a table, adjusted and scaled to unit length without copying the table."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from companion._common.types import FloatArray, IntArray
from companion.methods.regression.fixed import Fixed

_BLOCK_ENTRIES = 2**17


def _lengths(block: FloatArray) -> FloatArray:
    with np.errstate(over="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->j", block, block))
    extreme = (lengths < 1e-140) | (lengths > 1e140)
    lengths[extreme] = np.hypot.reduce(block[:, extreme], axis=0)
    return lengths


class Columns:
    """A finite table seen through its standardised columns: unit residuals on the `fixed` space.

    Attributes
    ----------
    rows : int
        The rows that are left once the fixed space, apart from its constant, is paid for.
    scale : ndarray
        The length of each residual; infinite where there is none, which then reads as zero.
    constant : ndarray of bool
        True for the columns that are constant up to rounding.
    varying : ndarray of bool
        True for the columns that leave the fixed space.
    tolerance : float
        A standardised residual shorter than this is rounding error.
    """

    def __init__(self, table: NDArray[np.floating], fixed: Fixed | None = None) -> None:
        self._table = table
        self.n, self.p = table.shape
        self.fixed = fixed or Fixed(self.n)
        self.rows = self.n - self.fixed.rank + 1
        epsilon = float(np.finfo(table.dtype).eps)
        self.tolerance = max(1e-9, 30 * epsilon)
        self.scale = np.concatenate([_lengths(self._adjusted(block)) for block in self.blocks()])
        spread = self.scale if self.fixed.rank == 1 else Columns(table).scale
        rounding = epsilon * np.abs(table[0], dtype=np.float64)
        self.constant = (spread / np.sqrt(self.n) <= 2 * rounding) | (spread == np.inf)
        self.varying = ~self.constant & (self.scale > self.tolerance * spread)
        self.scale[~self.varying] = np.inf
        self._correlations: dict[int, FloatArray] = {}

    def blocks(self, width: int = 0) -> Iterator[slice]:
        """Yield runs of columns, by default short enough to stay in the processor's cache."""
        width = width or max(256, _BLOCK_ENTRIES // self.n)
        return (slice(start, start + width) for start in range(0, self.p, width))

    def _adjusted(self, which: slice | Sequence[int] | IntArray) -> FloatArray:
        # Subtracting the first row first makes a constant column exactly zero.
        block = np.subtract(self._table[:, which], self._table[0, which], dtype=np.float64)
        return self.fixed.remove(block)

    def take(self, which: slice | Sequence[int] | IntArray) -> FloatArray:
        """Return the chosen standardised columns, side by side."""
        block = self._adjusted(which)
        block /= self.scale[which]
        return block

    def without(self, j: int) -> "Columns":
        """Return the same table with column j reading as zero."""
        other, kept = copy.copy(self), np.arange(self.p) != j
        other.scale, other.varying = np.where(kept, self.scale, np.inf), self.varying & kept
        other._correlations = {}
        return other

    def raw(self, j: int) -> FloatArray:
        """Return column j as it was given."""
        return self._table[:, j].astype(np.float64)

    def products(self, vector: FloatArray) -> FloatArray:
        """Return the inner product of an adjusted `vector` with every standardised column."""
        if self._table.dtype == np.float64:
            return vector @ self._table / self.scale
        blocks = [vector @ self._table[:, block].astype(np.float64) for block in self.blocks()]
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
        """Return the sum of the adjusted columns, in their own units, times `weights`."""
        used = (block for block in self.blocks() if weights[block].any())
        return sum((self._adjusted(block) @ weights[block] for block in used), np.zeros(self.n))
