"""The cells of the scan, and how their statistics become p-values."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from companion._common.exports import lazy
from companion._common.types import FloatArray, IntArray
from companion.additive.statistics import Array, Scan
from companion.numerics.chi2 import log_sf

# The weight that each truncation gives to its sparse cells together, and to its dense cell. The
# weights affect power only. They were chosen on `comparison.SEVEN_SIGNALS`.
WEIGHTS = {
    1: (0.18, 0.55),
    2: (0.08, 0.025),
    4: (0.24, 0.005),
    8: (0.04, 0.003),
    16: (0.015, 0.002),
}

_TAIL = 20
_TIE = 1e-3

# The method that is built on this grid goes by this module's name too.
__getattr__ = lazy(__name__, dict.fromkeys(["AdditiveTestResult", "additive_test"], "methods"))


class Cells:
    """A grid of truncations d by sparsities s, for p columns and `freedom` residual dimensions.

    Sparsity 1 is the largest energy. Sparsities 2, 4, ... up to sqrt(p) / 3 are T_r(d), where a
    null energy passes d + r^2 with probability 1 / (1 + p / s^2). That r has the paper's order in
    both the bulk and the tail regime. The last sparsity, p, is the dense sum, less that of
    the truncation before: it holds the noise of the new functions only.

    Truncations above 2 need 3 d residual dimensions. A truncation's sparse cells share their
    weight in proportion to 1 / 2 for sparsity 1, and (2 / s)^1.25 for the others.

    Statistics are held in arrays of shape (responses, truncations, sparsities), and response 0 is
    the observed one.
    """

    def __init__(self, p: int, freedom: int) -> None:
        self.truncations = [d for d in WEIGHTS if d <= max(2, freedom // 3)]
        s = np.array([2**k for k in range(1, p.bit_length()) if 9 * 4**k <= p], dtype=int)
        self.sparsities = [1, *s.tolist(), p]
        self.shape = len(self.truncations), len(self.sparsities)
        self._d = d = np.array(self.truncations)[:, None]
        r = np.sqrt(special.chdtri(d, 1 / (1 + p / s**2)) - d)
        self._scan = Scan(d, r) if len(s) else None

        sparse, dense = np.array([WEIGHTS[d] for d in self.truncations]).T
        shares = np.array([0.5, *(2 / s) ** 1.25])
        weights = np.column_stack([np.outer(sparse, shares / shares.sum()), dense])
        self.log_weights: FloatArray = np.log(weights / weights.sum())

    def add(self, statistics: FloatArray, pairs: Sequence[tuple[int, Array]]) -> None:
        """Add a block of columns to `statistics`, from the pairs (d, energies of the block)."""
        for i, (d, energy) in enumerate(pairs):
            cells = statistics[..., i, :]
            np.maximum(cells[..., 0], energy.max(axis=-1), out=cells[..., 0])
            cells[..., -1] += energy.sum(axis=-1) - np.float64(d * energy.shape[-1])
        if self._scan is not None:
            sums = self._scan.from_energies(pairs)
            statistics[..., 1:-1] += sums.reshape(*statistics.shape[:-1], -1)

    def evidence(self, statistics: FloatArray) -> FloatArray:
        """Return minus the log p-value of every response in every cell, against all responses.

        Ranks alone would tie the leaders of all cells, so each cell's top 5% are spread along a
        fitted exponential tail. Every response is treated alike, which keeps the test exact.

        The tail's scale is their mean excess, with the largest cut down to the second largest so
        that a strong signal does not inflate it.
        """
        count = len(statistics)
        # Values within float32 rounding error of each other are ties.
        rounding = 1e-5 * (np.abs(statistics) + self._d)
        rounding[:, :, -1] += 1e-6 * self.sparsities[-1] * self._d[:, 0]
        statistics = statistics.copy()
        statistics[:, 1:, -1] = np.diff(statistics[:, :, -1])
        evidence = np.empty_like(statistics)
        for i, j in np.ndindex(self.shape):
            order = statistics[:, i, j].argsort()
            values = statistics[order, i, j]
            lowered = values - rounding[order, i, j]
            rarity = np.log(count / (count - np.searchsorted(values, lowered)))
            start = values[-1 - max(1, count // _TAIL)]
            excess = values[lowered > start] - start
            if len(excess):
                scale = np.minimum(excess, excess[-2:][0]).mean()
                rarity[-len(excess) :] = np.log(count / len(excess)) + excess / scale
            evidence[order, i, j] = rarity
        return evidence

    def combine(self, evidence: FloatArray) -> FloatArray:
        """Return minus the log of the weighted harmonic mean of each response's p-values."""
        terms = (evidence + self.log_weights).reshape(len(evidence), -1)
        top = terms.max(axis=1)
        return top + np.log(np.exp(terms - top[:, None]).sum(axis=1))

    def column_scores(self, energies: FloatArray) -> tuple[FloatArray, IntArray]:
        """Return the score and best truncation of each row of energies, one per truncation."""
        scores = truncation_score(energies, self._d[:, 0])
        return scores.max(axis=-1), self._d[scores.argmax(axis=-1), 0]


def truncation_score(energy: FloatArray, d: int | IntArray) -> FloatArray:
    """Return the log of the truncation's weight over the chi-square p-value of an energy."""
    return np.log([WEIGHTS[one][0] for one in np.atleast_1d(d)]) - log_sf(energy, d)


def resampling_pvalue(observed: FloatArray, reference: FloatArray) -> FloatArray:
    """Return the share of `reference` at or above each observed value.

    Parameters
    ----------
    observed : ndarray
        The values to rank. Those within rounding error of a reference value tie with it.
    reference : ndarray
        It includes the observed response, so the share is (1 + count) / (1 + resamples).

    Examples
    --------
    >>> resampling_pvalue(np.array([3.0, 4.0]), np.array([3.0, 1.0, 4.0, 3.0]))
    array([0.75, 0.25])
    """
    lowered = observed - _TIE * np.maximum(1, np.abs(observed) / 10)
    below = np.searchsorted(np.sort(reference), lowered)
    return (len(reference) - below) / len(reference)
