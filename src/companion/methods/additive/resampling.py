"""Resamples of a residual vector under the null."""

from collections import defaultdict

import numpy as np

from companion._common.types import FloatArray, IntArray, Seed
from companion.additive.statistics import Array
from companion.methods.additive.adjustment import Adjustment, Groups
from companion.methods.additive.weighting import WeightedAdjustment
from companion.methods.scaling import normalise

_MIN_PEERS = 4


class Resampler:
    """Draws copies of a residual vector that are as likely as it under the null.

    A unit is a cluster, or a row if there are no clusters. With `exchange`, units swap places with
    their peers: those with as many rows in each stratum. Otherwise each unit gets a random sign,
    and so does a cluster with too few peers to swap with. With `weights`, the residuals are those
    of weighted least squares, times the weights.
    """

    def __init__(
        self,
        observed: FloatArray,
        adjustment: Adjustment,
        clusters: IntArray | None,
        rng: Seed,
        *,
        exchange: bool,
        weights: FloatArray | None = None,
    ) -> None:
        self._remove = adjustment.remove
        if weights is not None:
            self._remove = WeightedAdjustment(adjustment, weights).remove
            observed = normalise(self._remove(weights * observed))
        self.observed, self._rng = observed, np.random.default_rng(rng)
        n = len(observed)
        units = Groups(np.arange(n) if clusters is None else clusters)
        self._clusters = clusters
        self._peers = _peers(units, adjustment.strata) if exchange else []
        self._flipped = np.full(len(units), not exchange)
        if clusters is not None:
            for rows in self._peers:
                self._flipped[clusters[rows]] = rows.shape[1] < _MIN_PEERS
        self._refit = self._flipped.any() or len(adjustment.basis) > 0 or weights is not None

        source = observed
        if self._refit:
            # Adjusting shrank each unit's mean, and will shrink it again in every resample.
            of_strata, of_covariates = adjustment.leverages(units)
            wanted = np.where(self._flipped, 1, np.maximum(1 - of_strata, 0))
            left = np.maximum(1 - of_strata - of_covariates, 1e-6)
            source = observed + (np.sqrt(wanted / left) - 1)[units.codes] * units.means(observed)
        self._source = source.astype(np.float32)

    def fill(self, out: Array) -> None:
        """Write one resample, adjusted and of norm 1, into each row of `out`."""
        count, n = out.shape
        out[:] = self._source
        for rows in self._peers:
            classes, peers, size = rows.shape
            drawn = _permutations(self._rng, count, classes, peers)
            if peers == n:
                self._source.take(drawn[:, 0], out=out, mode="clip")
                continue
            moved = self._source[rows.reshape(-1, size)].take(drawn, axis=0)
            out[:, rows.ravel()] = moved.reshape(count, -1)
        if self._flipped.any():
            flips = self._rng.integers(2, size=(count, len(self._flipped)), dtype=bool)
            signs = 1 - 2 * (flips & self._flipped).view(np.int8)
            out *= signs if self._clusters is None else signs.take(self._clusters, axis=1)
        if self._refit:
            self._adjust(out)

    def _adjust(self, out: Array) -> None:
        """Put resamples through the adjustment that the observed response went through."""
        unchanged = np.abs(out @ self._source) >= (1 - 1e-6) * (self._source @ self._source)
        self._remove(out)
        # With many columns the statistics can resolve a change of 1 / n in the norm.
        normalise(out, floor=1e-4)
        # A draw that changed nothing must tie with the observed response.
        out[unchanged] = self.observed


def _permutations(rng: np.random.Generator, count: int, classes: int, size: int) -> IntArray:
    """Shuffle each row of ``arange(classes * size).reshape(classes, size)``, `count` times.

    Sorting random keys that carry the numbers in their low bits is faster than `rng.permuted`.
    """
    low = (1 << (classes * size).bit_length()) - 1
    keys = rng.integers(-(2**63), 2**63, size=(count, classes, size))
    keys &= ~low
    keys |= np.arange(classes * size).reshape(classes, size)
    keys.sort()
    keys &= low
    return keys


def _peers(units: Groups, strata: Groups) -> list[IntArray]:
    """Return row numbers in arrays of shape (classes, units in a class, rows in a unit)."""
    if len(units) == len(units.codes):
        order = np.argsort(strata.codes, kind="stable")
        classes = [rows[:, None] for rows in np.split(order, np.cumsum(strata.sizes)[:-1])]
    else:
        order = np.lexsort((strata.codes, units.codes))
        alike = defaultdict(list)
        for rows in np.split(order, np.cumsum(units.sizes)[:-1]):
            alike[strata.codes[rows].tobytes()].append(rows)
        classes = [np.array(members) for members in alike.values()]
    by_shape = defaultdict(list)
    for members in classes:
        by_shape[members.shape].append(members)
    return [np.array(stack) for stack in by_shape.values()]
