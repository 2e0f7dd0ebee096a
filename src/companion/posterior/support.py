"""The posterior of the support S, proportional to w_|S| times the Bayes factors in S.

The model sizes that matter are covered by windows. In each, a tilt turns the elementary symmetric
polynomials into well-scaled probabilities for a sum of coins, which a few Fourier terms give to
rounding error. Leaving a coordinate out divides the characteristic function by one factor.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softplus

from companion._common.types import FloatArray, IntArray
from companion.posterior.compression import Nodes
from companion.posterior.draws import conditional_coins
from companion.posterior.saddle import reach, saddles, scan

# A window ends where the coins' mass falls to this share of its peak, to keep relative accuracy.
_FLOOR = 1e-3


class _Window:
    """The coins at the tilt ``shift - base``, for sizes j in ``range(start, stop)``."""

    def __init__(self, nodes: Nodes, centre: int, start: int, last: int) -> None:
        saddle = saddles(nodes, np.array([centre]))
        self.base, self.shift = float(saddle.base[0]), float(saddle.shift[0])
        variance = float(saddle.variance[0])
        self.sd = math.sqrt(variance)
        low, high = nodes.near(saddle.base, reach(nodes.n))
        self.near = near = slice(int(low[0]), int(high[0]))
        # An odd period avoids the frequency pi, where a fair coin's factor vanishes.
        period = int(14 * self.sd + 36) | 1
        highest = math.acos(1 - 42 / (variance - 0.25)) if variance > 22 else math.pi
        self.omega = omega = 2 * math.pi / period * np.arange(highest * period / 2 // math.pi + 1)
        haversine = np.sin(omega / 2) ** 2

        # Likely coins count their tails instead, so that the phases stay small.
        level = nodes.anchor[near] - self.base + self.shift
        sign = np.where(level > 0, -1.0, 1.0)
        flipped = near.start + np.count_nonzero(level > 0)
        certain = nodes.before[flipped] if flipped < nodes.before.size else nodes.n
        rare = expit(sign * (level + nodes.offset[near]))[:, None]
        self.loss = (4 * rare * (1 - rare)) * haversine
        angle = np.arctan2(rare * np.sin(omega), 1 - rare * (2 * haversine))
        weight = nodes.weight[near]
        transform = np.exp(weight @ np.log1p(-self.loss) / 2 + 1j * ((sign * weight) @ angle))
        transform[1:] *= 2

        heads = np.arange(start, min(centre + int(4.5 * self.sd) + 6, last + 1) + 1)
        self.terms = np.exp(1j * np.outer(certain - heads, omega)) * (transform / period)
        self.mass = self.terms.real.sum(axis=1)
        sound = self.mass > _FLOOR / math.sqrt(1 + 2 * math.pi * variance)
        length = int(np.append(sound, False).argmin()) - 1
        too_far = centre - start > 4.5 * self.sd + 6
        self.start, self.stop = start, start + (0 if too_far else max(length, 0))

    def log_sums(self, log_scale: FloatArray, u: FloatArray) -> FloatArray:
        """Return the log of sum_j exp(log_scale[j]) P(the other coins show j), for each node."""
        peak = log_scale.max()
        if peak == -np.inf:
            return np.full(u.size, -np.inf)
        series = np.exp(log_scale - peak) @ self.terms[: log_scale.size]
        # 1 / (q + p z) = (q + p / z) / |q + p z|^2
        parts = np.array([series.real, (series * np.exp(-1j * self.omega)).real])
        tails, heads = parts @ (1 / (1 - self.loss)).T
        p = expit(u[self.near])
        sums = np.empty(u.size)
        sums[: self.near.start] = parts[1].sum()
        sums[self.near] = tails + p * (heads - tails)
        sums[self.near.stop :] = parts[0].sum()
        return peak + np.log(sums)


class _Piece(NamedTuple):
    """The unnormalised log posterior of the dimensions from `start` on, and their tilt."""

    start: int
    log_mass: FloatArray
    base: float
    shift: float


class SupportPosterior:
    """The law of S given `nodes` for the log Bayes factors, and log w_k for k = 0, ..., n."""

    def __init__(self, nodes: Nodes, log_weight: FloatArray) -> None:
        self._nodes = nodes
        sizes, spread, mode = scan(nodes, log_weight)
        # Everything is measured against the best model of a likely size, so huge factors cancel.
        reference = nodes.top_weight(mode, slice(None))
        odds = np.full((2, nodes.anchor.size), -np.inf)
        self._pieces: list[_Piece] = []
        position, covered, level = 0, 0, -np.inf
        while position < sizes.size:
            window = _next_window(nodes, sizes[position:], float(spread[position]))
            position = int(np.searchsorted(sizes, window.stop))
            u = nodes.anchor - window.base + window.shift + nodes.offset
            minus_log_p, minus_log_q = softplus(-u), softplus(u)
            k = np.arange(window.start, window.stop + 1)
            tilt = window.shift - window.base
            # Go from the mode to the window's leading size without the tilt, which may be huge.
            lead = int(k[np.argmax(log_weight[k] - tilt * (k - k[0]))])
            top = nodes.top_weight(lead, slice(None))
            gain = (top - reference) @ (nodes.anchor + nodes.offset)
            normaliser = top @ minus_log_p + (nodes.weight - top) @ minus_log_q
            log_scale = log_weight[k] - log_weight[mode] - tilt * (k - lead) + (gain + normaliser)
            # The largest term so far is taken out before anything is added to it.
            if log_scale.max() > level:
                if level > -np.inf:
                    odds -= log_scale.max() - level
                level = float(log_scale.max())
            odds[0] = np.logaddexp(odds[0], window.log_sums(log_scale[1:] - level, u) - minus_log_p)
            odds[1] = np.logaddexp(
                odds[1], window.log_sums(log_scale[:-1] - level, u) - minus_log_q
            )
            log_mass = log_scale + np.log(window.mass[: k.size])
            skip = max(covered - window.start, 0)
            self._pieces.append(
                _Piece(window.start + skip, log_mass[skip:], window.base, window.shift)
            )
            covered = window.stop + 1
        total = sum(np.exp(piece.log_mass - level).sum() for piece in self._pieces)
        self._log_total = level + math.log(total)
        # In or out, every coordinate must account for the same evidence.
        error = np.abs(np.logaddexp(odds[0], odds[1]) - math.log(total)).max()
        if not error < 1e-9 + 2e-15 * nodes.n:
            raise FloatingPointError(f"the posterior failed its own check, by {error:.1e}")
        self._node_log_odds = odds[0] - odds[1]
        self._log_reference = float(log_weight[mode])
        self._mode = mode

    @cached_property
    def log_odds(self) -> FloatArray:
        """The posterior log odds that each coordinate is in S."""
        return self._nodes.expand(self._node_log_odds)

    def log_evidence(self, log_null: FloatArray, log_slab: FloatArray) -> float:
        """Return the log marginal density, given each coordinate's under the spike and the slab."""
        nodes = self._nodes
        order = np.argsort(-nodes.values)
        share = np.zeros(nodes.n)
        node = nodes.at_rank(self._mode)
        first, size = int(nodes.before[node]), int(nodes.size[node])
        share[order[:first]] = 1
        share[order[first : first + size]] = (self._mode - first) / size
        best = (share * log_slab + (1 - share) * log_null).sum()
        return float(best + self._log_reference + self._log_total)

    def dimension_pmf(self) -> FloatArray:
        """Return the posterior probability of each dimension from 0 to n."""
        pmf = np.zeros(self._nodes.n + 1)
        for start, log_mass, _, _ in self._pieces:
            pmf[start : start + log_mass.size] = np.exp(log_mass - self._log_total)
        return pmf / pmf.sum()

    def sample(self, size: int, rng: np.random.Generator) -> tuple[IntArray, IntArray]:
        """Return the draw and the coordinate of each member of `size` independent supports.

        They are made in order of dimension, so they do not depend on where the windows end.
        """
        dimension = rng.choice(self._nodes.n + 1, size=size, p=self.dimension_pmf())
        order = np.argsort(dimension, kind="stable")
        seeds = rng.bit_generator.random_raw(self._nodes.n.bit_length())
        streams = [np.random.default_rng(seed) for seed in seeds]
        draws, members = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for start, log_mass, base, shift in self._pieces:
            first, stop = np.searchsorted(dimension, [start, start + log_mass.size], sorter=order)
            rows = order[first:stop]
            if rows.size:
                log_odds = self._nodes.values - base + shift
                draw, member = conditional_coins(log_odds, dimension[rows], streams)
                draws.append(rows[draw])
                members.append(member)
        return np.concatenate(draws), np.concatenate(members)


def _next_window(nodes: Nodes, sizes: IntArray, sd: float) -> _Window:
    """Return a window that starts at the first of `sizes` and covers as many as it can."""
    start = int(sizes[0])
    last = int(sizes[np.searchsorted(sizes, start + 9 * sd + 12, side="right") - 1])
    lead = int(min(3.3 * sd + 2, (last - start) / 2))
    while True:
        window = _Window(nodes, start + lead, start, last)
        if window.stop > start:
            return window
        if lead == 0:
            raise FloatingPointError(f"no tilt resolves the model size {start}")
        lead = int(min(lead / 2, 3 * window.sd))
