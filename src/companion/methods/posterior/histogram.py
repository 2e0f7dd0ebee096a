"""Many estimates and their standard errors, reduced to the few bins that a fit needs."""

from typing import NamedTuple

import numpy as np

from companion._common.types import FloatArray, IntArray
from companion.posterior.chunks import chunks

# Bins of x / sigma are an eighth wide up to about 8, and then widen in proportion.
_KNEE, _PER_UNIT = 8.0, 8.0
_PER_DOUBLING = 3  # Bins of sigma.


class Histogram(NamedTuple):
    """The count, the mean and variance of x, and the mean of sigma squared, in each bin."""

    counts: FloatArray
    mean: FloatArray
    spread: FloatArray
    noise: FloatArray

    def log_density(self, loc: FloatArray, variance: FloatArray) -> FloatArray:
        """Return each bin's average log density, up to a constant, for each normal law of means."""
        total = variance[:, None] + self.noise
        return (((self.mean - loc[:, None]) ** 2 + self.spread) / total + np.log(total)) / -2

    def merged(self, key: FloatArray) -> "Histogram":
        """Return the histogram in which the bins with equal keys are one."""
        label = np.unique(key, return_inverse=True)[1]
        count = np.bincount(label, self.counts).astype(float)

        def average(values: FloatArray) -> FloatArray:
            return np.bincount(label, self.counts * values) / count

        mean = average(self.mean)
        spread = average(self.spread + (self.mean - mean[label]) ** 2)
        return Histogram(count, mean, spread, average(self.noise))


def histogram(x: FloatArray, sigma: FloatArray, unit: float) -> Histogram:
    """Bin the data by x / sigma and by sigma, in multiples of `unit`, the least sigma."""
    common = sigma.max() == unit
    bands = 1 + round(_PER_DOUBLING * np.log2(sigma.max() / unit))
    label = np.empty(x.size, np.intp)
    for block in chunks(x.size):
        key = np.rint(_KNEE * _PER_UNIT * np.arcsinh(x[block] / sigma[block] / _KNEE))
        if not common:
            key = key * bands + np.rint(_PER_DOUBLING * np.log2(sigma[block] / unit))
        label[block] = key
    label = _compact(label)
    size = label.max() + 1
    sums = np.zeros((4, size))
    for block in chunks(x.size, max(1 << 15, size)):
        values = x[block] / unit
        rows = [None, values, values * values] + ([] if common else [(sigma[block] / unit) ** 2])
        for row, weights in zip(sums, rows, strict=False):
            row += np.bincount(label[block], weights, size)
    count, first, second, noise = sums[:, sums[0] > 0]
    mean = first / count
    spread = np.maximum(second / count - mean**2, 0)
    return Histogram(count, mean, spread, np.ones(count.size) if common else noise / count)


def _compact(label: IntArray) -> IntArray:
    """Renumber the labels from zero, closing the gaps only if they are vast."""
    label -= label.min()
    return label if label.max() < 1 << 17 else np.unique(label, return_inverse=True)[1]
