"""The null law of a column's score, pooled over the columns."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from companion._common.types import FloatArray
from companion.additive.statistics import Array
from companion.additive.table import WEIGHTS, Cells, truncation_score

_PER_ENERGY, _MAX_ENERGY = 16, 256
_PER_SCORE = 32


@cache
def _grades(d: int) -> NDArray[np.int16]:
    """Tabulate the score at truncation d, in whole grades from 0, on a grid of energies."""
    scores = truncation_score(np.arange(_PER_ENERGY * _MAX_ENERGY) / _PER_ENERGY, d)
    lowest = min(np.log(sparse) for sparse, _ in WEIGHTS.values())
    return ((scores - lowest) * _PER_SCORE).astype(np.int16)


class Pool:
    """For each scheme, a tally of the scores of every column and response, the observed included.

    Pooling resolves p-values far below one over the number of resamples. Scores are rounded down
    to grades, and a tie counts against a column.
    """

    def __init__(self, cells: Cells, schemes: int) -> None:
        self._truncations = cells.truncations
        grades = 1 + max(int(_grades(d)[-1]) for d in cells.truncations)
        self._tally = np.zeros((schemes, grades), dtype=np.int64)

    def _grade(self, energies: Sequence[Array]) -> NDArray[np.int16]:
        pairs = zip(self._truncations, energies, strict=True)
        found = [_grades(d).take((x * _PER_ENERGY).astype(np.intp), mode="clip") for d, x in pairs]
        return np.maximum.reduce(found)

    def add(self, energies: Sequence[Array]) -> None:
        """Count one array for each truncation, of shape (schemes, responses, columns)."""
        for scheme, tally in enumerate(self._tally):
            grades = self._grade([energy[scheme].T for energy in energies])
            tally += np.bincount(grades.ravel(), minlength=len(tally))

    def pvalues(self, energies: FloatArray) -> FloatArray:
        """Return the largest p-value over schemes, from shape (schemes, columns, truncations)."""
        above = self._tally[:, ::-1].cumsum(axis=1)[:, ::-1]
        grades = self._grade(list(np.moveaxis(energies, -1, 0)))
        return np.take_along_axis(above / above[:, :1], grades, axis=1).max(axis=0)
