"""Quick passes over the columns, made before any resampling."""

from collections.abc import Iterator

import numpy as np

from companion._common.types import FloatArray, IntArray
from companion.methods.additive.adjustment import EXPLAINED, Adjustment, Groups
from companion.methods.additive.columns import Predictors, split
from companion.methods.scaling import normalise, standardised

_AT_ONCE = 2**16
_SUSPECTS = 2


def numeric_blocks(table: Predictors) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield the positions of some numeric columns, and those columns standardised."""
    for block in split(table.numeric, _AT_ONCE // table.n):
        yield block, standardised(table.values(block))


def informative_columns(
    table: Predictors, adjustment: Adjustment
) -> tuple[IntArray, dict[int, str]]:
    """Return the positions of the columns worth testing, and why each other one is not."""
    reasons = {}

    def inspect(positions: IntArray, rows: FloatArray) -> None:
        if not adjustment.trivial:
            for j in positions[adjustment.explains(rows)].tolist():
                if j not in table.gaps:
                    reasons[j] = "explained by the strata and covariates"
        for j in positions[(rows == rows[:, :1]).all(axis=1)].tolist():
            reasons[j] = "constant"

    for block in split(table.numeric, _AT_ONCE // table.n):
        inspect(block, table.values(block))
    for j, codes in table.codes.items():
        # If an erratic function of the levels is explained, then every function of them is.
        inspect(np.array([j]), np.sin((1.0 + codes[None]) ** 2))
        if codes.max() + 1 == table.n:
            reasons[j] = "a different category in every row"
    return np.delete(np.arange(table.p), list(reasons)), dict(sorted(reasons.items()))


def suspects(table: Predictors, residual: FloatArray, adjustment: Adjustment) -> FloatArray:
    """Return the columns most like the residual, and the sum of all weighted by their likeness.

    A confounder that the adjustment misses can only mislead the test through such columns.
    """

    def blocks() -> Iterator[FloatArray]:
        yield from (rows for _, rows in numeric_blocks(table))
        for codes in table.codes.values():
            if 0 < codes.max() < table.n - 1:
                yield standardised(Groups(codes).means(residual)[None])

    leaders, total = np.empty((0, table.n)), np.zeros(table.n)
    for rows in blocks():
        normalise(adjustment.remove(rows), floor=EXPLAINED)
        total += rows @ residual @ rows
        leaders = np.vstack([leaders, rows])
        leaders = leaders[np.argsort(-np.abs(leaders @ residual))[:_SUSPECTS]]
    return np.vstack([leaders, normalise(total)])
