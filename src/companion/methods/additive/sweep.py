"""Run every resample past every column, in blocks of bounded size."""

import itertools
from collections.abc import Sequence

import numpy as np

from companion._common.progress import progress
from companion._common.types import FloatArray, IntArray
from companion.additive.statistics import Array
from companion.additive.table import Cells
from companion.methods.additive import basis
from companion.methods.additive.adjustment import Adjustment, Groups
from companion.methods.additive.columns import Predictors, split
from companion.methods.additive.resampling import Resampler

# Limits, in array entries.
_BLOCK_WIDTH = 64
_BLOCK_FUNCTIONS = 2**24
_STORED_FUNCTIONS = 2**26
_BATCH_RESPONSES = 2**26
_BATCH_COUNT = 4096
_DRAWN_AT_ONCE = 2**19


def informative_columns(
    table: Predictors, adjustment: Adjustment
) -> tuple[IntArray, dict[int, str]]:
    """Return the positions of the columns worth testing, and why each other one is not."""
    reasons = {}

    def inspect(positions: IntArray, rows: FloatArray) -> None:
        if not adjustment.trivial:
            for j in positions[adjustment.explains(rows)]:
                reasons[int(j)] = "explained by the strata and covariates"
        for j in positions[(rows == rows[:, :1]).all(axis=1)]:
            reasons[int(j)] = "constant"

    for block in split(table.numeric, _DRAWN_AT_ONCE // table.n):
        inspect(block, table.values(block))
    for j, codes in table.codes.items():
        # If an erratic function of the levels is explained, then every function of them is.
        inspect(np.array([j]), np.sin((1.0 + codes[None]) ** 2))
        if codes.max() + 1 == table.n:
            reasons[j] = "a different category in every row"
    return np.delete(np.arange(table.p), list(reasons)), dict(sorted(reasons.items()))


def sweep(
    table: Predictors,
    kept: IntArray,
    adjustment: Adjustment,
    cells: Cells,
    resamplers: Sequence[Resampler],
    n_resamples: int,
) -> tuple[FloatArray, FloatArray]:
    """Return the statistics of all responses, and the observed energies of all columns.

    Their shapes are (resamplers, 1 + n_resamples, truncations, sparsities) and
    (resamplers, columns of the table, truncations).
    """
    n, size, truncations = table.n, cells.truncations[-1], cells.truncations
    # Short tables take wider blocks, to spread the fixed cost of a block.
    width = min(_BLOCK_WIDTH * max(1, min(4, 500 // n)), _BLOCK_FUNCTIONS // (size * n))
    categorical = np.isin(kept, list(table.codes))
    blocks = split(kept[~categorical], width) + split(kept[categorical], _BLOCK_WIDTH)

    # Resamples are drawn in pieces of one size, so the draws do not depend on the batches.
    count, halves = 1 + n_resamples, len(resamplers)
    piece = min(_DRAWN_AT_ONCE // n + 1, _BATCH_COUNT // 2)
    store = len(kept) * size * n <= _STORED_FUNCTIONS
    room = min(_BATCH_RESPONSES // (4 if store else 1) // n, _BATCH_COUNT) // halves
    batches = split(np.arange(count), piece * max(1, room // piece))

    statistics = np.zeros((halves, count, *cells.shape))
    observed = np.zeros((halves, table.p, len(truncations)))
    stored: dict[int, Array] = {}
    steps = itertools.product(batches, enumerate(blocks))
    for batch, (number, block) in progress(
        steps, total=len(batches) * len(blocks), label="additive_test"
    ):
        if number == 0:
            responses = _responses(resamplers, len(batch), piece, first=batch[0] == 0)
        if block[0] in table.codes:
            levels = [Groups(table.codes[j]) for j in block]
            energies = basis.categorical_energies(
                levels, responses, truncations, adjustment.freedom
            )
        else:
            functions = stored.get(number)
            if functions is None:
                functions = basis.orthonormal_functions(table.values(block), size, adjustment)
            if store and len(batches) > 1:
                stored[number] = functions
            energies = basis.numeric_energies(functions, responses, truncations, adjustment.freedom)
        pairs = [(d, energy.reshape(halves, len(batch), -1)) for d, energy in energies]
        cells.add(statistics[:, batch[0] : batch[-1] + 1], pairs)
        if batch[0] == 0:
            observed[:, block] = np.stack([energy[:, 0] for _, energy in pairs], axis=-1)
    return statistics, observed


def _responses(resamplers: Sequence[Resampler], count: int, piece: int, *, first: bool) -> Array:
    """Return `count` rows from each resampler. In the first batch, its first is the observed."""
    responses = np.empty((len(resamplers), count, len(resamplers[0].observed)), dtype=np.float32)
    for resampler, rows in zip(resamplers, responses, strict=True):
        for start in range(0, count, piece):
            resampler.fill(rows[start : start + piece])
        if first:
            rows[0] = resampler.observed
    return responses.reshape(-1, responses.shape[-1])
