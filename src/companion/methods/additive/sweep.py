"""Run resamples past every column, in blocks of bounded size, until the answer is known."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from companion._common.progress import progress
from companion._common.types import FloatArray, IntArray
from companion.additive.statistics import Array
from companion.additive.table import Cells, resampling_pvalue
from companion.methods.additive import basis
from companion.methods.additive.adjustment import Adjustment, Groups
from companion.methods.additive.columns import Predictors, split
from companion.methods.additive.pooling import Pool
from companion.methods.additive.resampling import Resampler

# Limits, in array entries.
_BLOCK_WIDTH = 64
_BLOCK_FUNCTIONS = 2**24
_STORED_FUNCTIONS = 2**26
_BATCH_RESPONSES = 2**24
_BATCH_COUNT = 4096
_DRAWN_AT_ONCE = 2**19


def stages(n_resamples: int) -> list[tuple[int, float]]:
    """Return how many responses each stage ends with, and the p-value above which it is the last.

    This is Besag and Clifford's rule, taken in batches: stop once enough resamples have beaten the
    observed response. The bounds fall, so for any level there is one stage whose own valid p-value
    is at most that level whenever the reported one is.
    """
    count = 1 + n_resamples
    enough = max(20, count // 50)
    early = [(k * enough, 1 / k) for k in (5, 15) if k * enough < count]
    return [*early, (count, 0.0)]


class Sweep:
    """The statistics of the observed response and its resamples, under each scheme.

    Attributes
    ----------
    statistics : ndarray, shape (schemes, responses, truncations, sparsities)
        Response 0 is the observed one.
    energies : ndarray, shape (schemes, columns of the table, truncations)
        Those of the observed response.
    evidence, combined, pvalues : list
        For each scheme, `Cells.evidence`, `Cells.combine` and the p-value.
    pool : Pool
        The columns' scores in all stages but a third.
    """

    def __init__(
        self,
        table: Predictors,
        kept: IntArray,
        adjustment: Adjustment,
        resamplers: Sequence[Resampler],
    ) -> None:
        self._table, self._adjustment, self._resamplers = table, adjustment, resamplers
        self.cells = cells = Cells(len(kept), adjustment.freedom)
        entries = cells.truncations[-1] * table.n
        # A block of over 4 MiB gets large memory pages, and spreads the fixed cost of a block.
        width = min(max(2**20 // entries + 1, _BLOCK_WIDTH), 256, _BLOCK_FUNCTIONS // entries)
        categorical = np.isin(kept, list(table.codes))
        self._blocks = split(kept[~categorical], width) + split(kept[categorical], _BLOCK_WIDTH)
        self._entries = entries
        self._stored: dict[int, Array] = {}
        self.statistics: FloatArray = np.zeros((len(resamplers), 0, *cells.shape))
        self.energies = np.zeros((len(resamplers), table.p, len(cells.truncations)))
        self.pool = Pool(cells, len(resamplers))

    def run(self, n_resamples: int) -> None:
        """Draw resamples in stages, until the largest p-value is clearly large or all are drawn."""
        for stage, (count, bound) in enumerate(stages(n_resamples)):
            self._extend(count, pooled=stage < 2, last=count > n_resamples)
            self.evidence = [self.cells.evidence(scheme) for scheme in self.statistics]
            self.combined = [self.cells.combine(scheme) for scheme in self.evidence]
            self.pvalues = [float(resampling_pvalue(one[0], one)) for one in self.combined]
            if max(self.pvalues) > bound:
                break
        self._stored.clear()

    def _extend(self, count: int, *, pooled: bool, last: bool) -> None:
        n, (schemes, start) = self._table.n, self.statistics.shape[:2]
        self.statistics = np.pad(self.statistics, [(0, 0), (0, count - start), (0, 0), (0, 0)])
        # Resamples are drawn in pieces of one size, so the draws do not depend on the batches.
        piece = min(_DRAWN_AT_ONCE // n + 1, _BATCH_COUNT // 2)
        fits = sum(map(len, self._blocks)) * self._entries <= _STORED_FUNCTIONS
        room = min(_BATCH_RESPONSES * (1 if fits else 4) // n, _BATCH_COUNT) // schemes
        batches = split(np.arange(start, count), piece * max(1, room // piece))
        steps = itertools.product(batches, range(len(self._blocks)))
        total = len(batches) * len(self._blocks)
        for batch, number in progress(steps, total=total, label="additive_test"):
            if number == 0:
                responses = self._responses(len(batch), piece, first=batch[0] == 0)
            energies = self._energies(number, responses, again=not last or len(batches) > 1)
            pairs = [(d, energy.reshape(schemes, len(batch), -1)) for d, energy in energies]
            self.cells.add(self.statistics[:, batch[0] : batch[-1] + 1], pairs)
            if pooled:
                self.pool.add([energy for _, energy in pairs])
            if batch[0] == 0:
                observed = np.stack([energy[:, 0] for _, energy in pairs], axis=-1)
                self.energies[:, self._blocks[number]] = observed

    def _energies(
        self, number: int, responses: Array, *, again: bool
    ) -> Iterator[tuple[int, Array]]:
        table, block, truncations = self._table, self._blocks[number], self.cells.truncations
        freedom = self._adjustment.freedom
        if block[0] in table.codes:
            levels = [Groups(table.codes[j]) for j in block]
            return basis.categorical_energies(levels, responses, truncations, freedom)
        functions = self._stored.get(number)
        if functions is None:
            functions = basis.orthonormal_functions(
                table.values(block), truncations[-1], self._adjustment, table.missing(block)
            )
            if again and (number + 1) * len(self._blocks[0]) * self._entries <= _STORED_FUNCTIONS:
                self._stored[number] = functions
        return basis.numeric_energies(functions, responses, truncations, freedom)

    def _responses(self, count: int, piece: int, *, first: bool) -> Array:
        """Return `count` rows from each resampler. In the first batch, one is the observed."""
        responses = np.empty((len(self._resamplers), count, self._table.n), dtype=np.float32)
        for resampler, rows in zip(self._resamplers, responses, strict=True):
            for start in range(0, count, piece):
                resampler.fill(rows[start : start + piece])
            if first:
                rows[0] = resampler.observed
        return responses.reshape(-1, self._table.n)
