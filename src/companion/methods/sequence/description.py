"""Whether a signal is a few large means or many small ones."""

import math
from typing import Literal, TypeAlias

import numpy as np

from companion._common.types import FloatArray
from companion.numerics.logs import log_cosh

Signal: TypeAlias = Literal["few large", "many small", "many large", "unclear"]

_STEP = 0.05
_CEILING = 8.0  # Noise never reaches it, so greater scores say no more about the count.
_LARGE = 3.0
_MARGIN = 1.0


def describe(z: FloatArray) -> Signal:
    """Fit k means of one size and random sign, the rest being zero, by maximum likelihood.

    Few is at most sqrt(n), the count at which the best test changes, and large is above 3. The
    answer is "unclear" unless the fit beats the other side of sqrt(n), and pure noise, by a margin.
    """
    n = z.size
    bins = np.bincount(np.rint(np.minimum(np.abs(z), _CEILING) / _STEP).astype(np.intp))
    scores, counts = np.flatnonzero(bins) * _STEP, bins[bins > 0]
    heights = np.r_[np.geomspace(0.02, 1, 20, endpoint=False), np.arange(1, _CEILING, 0.2)]
    ratios = np.exp(log_cosh(np.outer(heights, scores)) - heights[:, None] ** 2 / 2)

    def fit(low: int, high: int) -> FloatArray:
        """The log likelihood ratio at each height, for the best k from `low` to `high`."""
        shares = np.geomspace(low, high, 24)[:, None, None] / n
        return (np.log(1 - shares + shares * ratios) @ counts).max(axis=0)

    few = fit(1, math.isqrt(n)).max()
    many = fit(math.isqrt(n) + 1, n) if n > 1 else np.zeros(1)
    if few > max(many.max(), 0) + _MARGIN:
        return "few large"
    if many.max() > max(few, 0) + _MARGIN:
        return "many large" if heights[many.argmax()] > _LARGE else "many small"
    return "unclear"
