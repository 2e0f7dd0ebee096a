"""Replace n log Bayes factors by a few weighted nodes that give the same smooth sums.

The line is cut into panels. A crowded panel keeps only its Chebyshev nodes, weighted so that
polynomials have the same sum over the nodes as over the panel's data. Any other value is a node of
weight one. A *group* is a crowded panel or such a single value.
"""

import numpy as np
from numpy.polynomial.chebyshev import cheb2poly
from numpy.typing import NDArray

from companion._common.types import FloatArray
from companion.posterior.chebyshev import interpolation_rule
from companion.posterior.chunks import chunks

_RADIUS = 0.25
_ORDER = 12
# The summands have a pole that nears a panel as the frequency nears pi. With this many values in
# the panel, the characteristic function is negligible at those frequencies.
_CROWDED = 32
_NODES, _TRANSFORM = interpolation_rule(_ORDER)
_POWERS = np.array(
    [np.pad(cheb2poly(row), (0, _ORDER - 1 - degree)) for degree, row in enumerate(np.eye(_ORDER))]
)


def _centre(values: FloatArray) -> FloatArray:
    return np.rint(values * (0.5 / _RADIUS)) * (2 * _RADIUS)


class Nodes:
    """Weighted nodes that stand for `values`, by decreasing group.

    Attributes
    ----------
    anchor, offset : ndarray
        A node lies at their sum. They are kept apart so that huge values lose no digits.
    weight : ndarray
        The weights of a group add up to its size.
    size, before : ndarray
        The number of values in the node's group, and in all higher groups.
    """

    def __init__(self, values: FloatArray) -> None:
        self.values, self.n = values, values.size
        ordered = np.sort(values)[::-1]
        centre = _centre(ordered)
        starts = np.flatnonzero(np.concatenate([[True], centre[1:] != centre[:-1]]))
        counts = np.diff(starts, append=self.n)
        crowded = counts > _CROWDED
        moments = _power_sums(ordered, centre, starts)[crowded]
        self._centres = centre[starts[crowded]]

        lengths = np.where(crowded, _ORDER, counts)
        panel = np.repeat(np.arange(starts.size), lengths)
        self._shared = shared = crowded[panel]
        within = np.arange(panel.size) - (np.cumsum(lengths) - lengths)[panel]
        first = starts[panel] + np.where(shared, 0, within)
        self.before = first.astype(float)
        self.size = np.where(shared, counts[panel], 1.0)
        self.anchor = np.where(shared, centre[first], ordered[first])
        self.offset, self.weight = np.zeros(panel.size), np.ones(panel.size)
        self.offset[shared] = np.tile(_RADIUS * _NODES, len(moments))
        self.weight[shared] = (moments @ _POWERS.T @ _TRANSFORM.T).ravel()
        self._depth = -self.anchor

        self._mean = self.anchor.copy()
        self._mean[shared] += np.repeat(_RADIUS * moments[:, 1] / moments[:, 0], _ORDER)
        # Sums run outwards from the value zero, so that huge values spoil no moderate sum.
        totals = np.where(shared & (within < _ORDER - 1), 0, self._mean * self.size)
        zero = np.searchsorted(self._depth, 0)
        self._sum_before = np.concatenate(
            [-np.cumsum(totals[:zero][::-1])[::-1], [0], np.cumsum(totals[zero:])]
        )

    def at_rank(self, rank: FloatArray | float) -> NDArray[np.intp]:
        """Return a node of the group that holds the value with `rank` values above it."""
        return np.searchsorted(self.before, rank, side="right") - 1

    def near(self, value: FloatArray, reach: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the start and stop of the nodes whose anchors are within `reach` of `value`."""
        return (
            np.searchsorted(self._depth, -value - reach, side="left"),
            np.searchsorted(self._depth, -value + reach, side="right"),
        )

    def top_weight(self, count: FloatArray | float, index: NDArray[np.intp] | slice) -> FloatArray:
        """Return the part of each weight that belongs to the `count` largest values."""
        share = (count - self.before[index]) / self.size[index]
        return self.weight[index] * np.minimum(np.maximum(share, 0), 1)

    def top_sum(self, count: FloatArray) -> FloatArray:
        """Return the sum of the nodes under `top_weight`, less the sum of the positive groups."""
        node = self.at_rank(count)
        return self._sum_before[node] + (count - self.before[node]) * self._mean[node]

    def expand(self, at_nodes: FloatArray) -> FloatArray:
        """Return at each of the original values a smooth function known at the nodes."""
        if not np.isfinite(at_nodes[0]):  # Only a prior on k = 0 alone, or k = n, does this.
            return np.full(self.n, at_nodes[0])
        single_depth, single = self._depth[~self._shared], at_nodes[~self._shared]
        if not self._centres.size:
            return single[np.searchsorted(single_depth, -self.values)]
        series = at_nodes[self._shared].reshape(-1, _ORDER)[::-1] @ _TRANSFORM
        if (np.abs(series[:, -1]) > 1e-10 + 1e-13 * np.abs(series[:, 0])).any():
            raise FloatingPointError("the interpolation of the log odds did not reach 1e-10")
        powers = np.ascontiguousarray((series @ _POWERS).T)
        centres = self._centres[::-1]
        # A table finds the panel of a value, unless the panels are too far apart for one.
        span = (centres[-1] - centres[0]) / (2 * _RADIUS)
        table = None
        if span < self.n:
            table = np.searchsorted(centres, centres[0] + 2 * _RADIUS * np.arange(int(span) + 1))
        result = np.empty(self.n)
        for block in chunks(self.n):
            values = self.values[block]
            centre = _centre(values)
            if table is None:
                panel = np.minimum(np.searchsorted(centres, centre), centres.size - 1)
            else:
                step = np.clip((centre - centres[0]) * (0.5 / _RADIUS), 0, span)
                panel = table.take(step.astype(np.intp), mode="clip")
            position = (values - centre) * (1 / _RADIUS)
            total = powers[-1].take(panel, mode="clip")
            for row in powers[-2::-1]:
                total *= position
                total += row.take(panel, mode="clip")
            alone = np.flatnonzero(centres.take(panel, mode="clip") != centre)
            total[alone] = single[np.searchsorted(single_depth, -values[alone])]
            result[block] = total
        return result


def _power_sums(ordered: FloatArray, centre: FloatArray, starts: NDArray[np.intp]) -> FloatArray:
    """Return for each panel the sums of the powers of its values, scaled to [-1, 1]."""
    sums = np.zeros((_ORDER, starts.size))
    sums[0] = np.diff(starts, append=ordered.size)
    for block in chunks(ordered.size):
        first = np.searchsorted(starts, block.start, side="right") - 1
        last = np.searchsorted(starts, block.stop)
        cuts = np.maximum(starts[first:last] - block.start, 0)
        position = (ordered[block] - centre[block]) * (1 / _RADIUS)
        power = position.copy()
        for row in sums[1:]:
            row[first:last] += np.add.reduceat(power, cuts)
            power *= position
    return sums.T
