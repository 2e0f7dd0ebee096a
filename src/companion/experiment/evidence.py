"""Measured values beside a prediction, and what their Monte Carlo error leaves possible."""

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray
from companion.experiment.simulation import Estimate

FALSE_ALARM = 1e-4
"""The chance that noise refutes a true claim, over all its cases together."""
MISS = 1e-3
"""The chance that noise lets the nearest wrong statement hold."""

Measured = ArrayLike | Estimate


class Evidence:
    """The cases of one claim, as rows of `value` and `reference`.

    A row has one entry, or a whole sequence if `sequences`. Only those that `where` marks are kept.
    """

    def __init__(
        self, measured: Measured, reference: Measured, where: ArrayLike, sequences: bool
    ) -> None:
        self._sides = [
            x if isinstance(x, Estimate) else Estimate(np.asarray(x, float), 0.0)
            for x in (measured, reference)
        ]
        self.random = isinstance(measured, Estimate) or isinstance(reference, Estimate)
        shapes = [np.shape(side.value) for side in self._sides]
        self._shape = np.broadcast_shapes((1,), *shapes)
        if np.prod(self._shape) not in map(np.prod, shapes):
            raise ValueError(f"shapes {shapes[0]} and {shapes[1]} do not match")
        self._length = self._shape[-1] if sequences else 1
        self._kept = np.broadcast_to(where, self._shape[: -1 if sequences else None]).astype(bool)
        self.left_out = int(np.count_nonzero(~self._kept))
        self.value, self.reference = (self.rows(side.value) for side in self._sides)
        self.error = np.hypot(*(self.rows(side.error) for side in self._sides))

    def rows(self, values: ArrayLike) -> FloatArray:
        """Values given for every case, as the rows that were kept."""
        kept = np.broadcast_to(np.asarray(values, float), self._shape)[self._kept]
        return kept.reshape(len(kept), self._length)

    @property
    def finite(self) -> bool:
        """Whether no number is NaN or infinite."""
        return bool(np.isfinite([self.value, self.reference, self.error]).all())

    @property
    def is_frequency(self) -> bool:
        """Whether every measured value counts how often something happened."""
        return bool(self.rows(self._sides[0].is_frequency).all())

    def interval(self, chance: float) -> tuple[FloatArray, FloatArray]:
        """Ends for the true `value`, allowing for the error of both sides.

        Each end of each case is wrong with probability `chance`.
        """
        (below, above), (other_below, other_above) = (
            [self.rows(width) for width in side.margins(chance)] for side in self._sides
        )
        return self.value - np.hypot(below, other_above), self.value + np.hypot(above, other_below)

    def plausible(self) -> tuple[FloatArray, FloatArray]:
        """Ends that hold the truth in all cases at once, but for a false alarm."""
        return self.interval(FALSE_ALARM / (2 * self.value.size))

    def established(self) -> tuple[FloatArray, FloatArray]:
        """Ends beyond which a wrong statement is ruled out.

        A wrong statement is wrong in some one case, so many cases need no wider ends.
        """
        return self.interval(MISS)
