"""Saddle points of the elementary symmetric polynomials, and the model sizes that matter.

With Bayes factors R and a tilt t, let p = expit(t + log R). Then e_k(R) e^(tk) / prod(1 + e^t R)
is the chance that independent coins with these probabilities show k heads. It is at most one,
which bounds e_k for every k at once, and it is not small when k is near its mean.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from companion._common.types import FloatArray, IntArray
from companion.posterior.chunks import CHUNK, chunks
from companion.posterior.compression import Nodes


class Saddles(NamedTuple):
    """Tilts ``shift - base``, the variance of the heads, and log e_k's bound at the mean."""

    base: FloatArray
    shift: FloatArray
    variance: FloatArray
    bound: FloatArray


class Survey(NamedTuple):
    """The sizes j that matter, a guess of the coins' sd at each, and a likely dimension."""

    sizes: IntArray
    spread: FloatArray
    mode: int


def reach(n: int) -> float:
    """Return the distance from a tilt's base beyond which n coins are all certain."""
    return 40 + 2 * math.log(2 * n)


def saddles(nodes: Nodes, sizes: IntArray) -> Saddles:
    """Find for each size j the tilt under which the mean number of heads is j + 1/2.

    Parameters
    ----------
    nodes : Nodes
        The coordinates' log Bayes factors, as the log odds of coins.
    sizes : ndarray of int
        Sizes from 0 to n - 1.

    Examples
    --------
    >>> found = saddles(Nodes(np.zeros(101)), np.array([50]))
    >>> found.variance.round(2)  # that of 101 fair coins
    array([25.25])
    """
    mean = sizes.astype(float) + 0.5
    base = nodes.anchor[nodes.at_rank(mean)]
    start, stop = nodes.near(base, reach(nodes.n))
    width = (stop - start).max()
    index = np.minimum(start, nodes.anchor.size - width)[:, None] + np.arange(width)
    top = nodes.top_weight(mean[:, None], index)
    rest = nodes.weight[index] - top
    odds = np.exp(np.clip(nodes.anchor[index] - base[:, None] + nodes.offset[index], -300, 300))
    shift = np.zeros(sizes.size)
    # The mean is right when the tails expected among the top j + 1/2 coins equal the heads
    # expected among the rest. The log of their ratio has a slope between 0.4 and 2.
    for _ in range(100):
        tilted = odds * np.exp(shift)[:, None]
        q = 1 / (1 + tilted)
        p = tilted * q
        pq = p * q
        tails, heads = np.vecdot(top, q), np.vecdot(rest, p)
        top_variance, rest_variance = np.vecdot(top, pq), np.vecdot(rest, pq)
        variance = top_variance + rest_variance
        if ((heads - tails) ** 2 < 0.01 * variance).all():
            excess = np.vecdot(top, np.log1p(1 / tilted)) + np.vecdot(rest, np.log1p(tilted))
            return Saddles(base, shift, variance, nodes.top_sum(mean) + excess)
        slope = top_variance / tails + rest_variance / heads
        shift -= np.log(heads / tails) / np.maximum(slope, 0.9)
    raise FloatingPointError("the search for a saddle point did not converge")


def scan(nodes: Nodes, log_weight: FloatArray) -> Survey:
    """Find the sizes j of the rest of the model that matter to some coordinate's log odds.

    The odds of coordinate i are R_i sum_j w_(j+1) e_j' / sum_j w_j e_j', where e' leaves out i and
    lies within a factor of two of min(e_j, e_(j+1) / R_i). So j is dropped once its terms in e_j
    and in e_(j+1) are both negligible beside those of one other size. As log e_j is concave,
    chords between saddle points bound it below and tangents above. Saddle points are added where
    the two differ.

    Parameters
    ----------
    nodes : Nodes
        The coordinates' log Bayes factors, as the log odds of coins.
    log_weight : ndarray
        The log prior probability w_k of one support of each size k = 0, ..., n.

    Examples
    --------
    >>> sizes = scan(Nodes(np.zeros(1000)), np.zeros(1001)).sizes
    >>> 500 in sizes, 100 in sizes
    (True, False)
    """
    n = nodes.n
    sizes = np.arange(n)
    ends = n ** np.linspace(0, 1, 9)
    new = np.unique(np.concatenate([ends - 1, n - ends[:4], np.linspace(0, n - 1, 6)]).astype(int))
    table = np.empty((4, 0))
    batch = 12
    while new.size:
        found = [saddles(nodes, new[block]) for block in chunks(new.size, 64)]
        base, shift, variance, bound = np.concatenate(found, axis=1)
        table = np.concatenate([table, [new, base - shift, bound, variance]], axis=1)
        table = table[:, np.argsort(table[0])]
        if sizes.size > CHUNK:  # Most sizes lose to a neighbour or a saddle point: save memory.
            rivals = table[0].astype(int)
            parts = [
                _prune(np.append(sizes[block], rivals), log_weight, table, rivals.size)[0]
                for block in chunks(sizes.size)
            ]
            sizes = np.concatenate(parts)
        sizes, gap, mode = _prune(sizes, log_weight, table)
        loose = np.setdiff1d(sizes[gap > 15], table[0].astype(int), assume_unique=True)
        new = loose[np.linspace(0, loose.size - 1, min(batch, loose.size)).astype(int)]
        batch *= 2
    return Survey(sizes, np.sqrt(np.interp(sizes, table[0], table[3])), mode)


def _prune(
    sizes: IntArray, log_weight: FloatArray, table: FloatArray, rivals: int = 0
) -> tuple[IntArray, FloatArray, int]:
    """Return the sizes that may matter, the gap between their bounds, and a likely dimension.

    The rows of `table` begin with the saddle points' sizes, slopes and bounds. The last `rivals`
    sizes only serve for comparison.
    """
    knots, slope, bound = table[:3]
    rounding = 1e-14 * (np.abs(bound) + np.abs(slope))
    where = sizes.astype(float)
    lower = [np.interp(where, knots, bound + side * slope - rounding) for side in (-0.5, 0.5)]
    # Between two saddle points, the tangents exceed the chord by less than this tent.
    corners, heights = np.repeat(knots, 2)[:-1], np.repeat(2 * rounding, 2)[:-1]
    corners[1::2] += np.diff(knots) / 2
    heights[1::2] += np.abs(np.diff(slope)) * np.diff(knots) / 2 + 2 * rounding[1:]
    gap = np.interp(where, corners, heights)
    margin = 33 + 1.5 * math.log(log_weight.size)
    outside, inside = log_weight.take(sizes), log_weight[1:].take(sizes)
    keep = _matters(outside, lower, gap, margin) | _matters(inside, lower, gap, margin)
    keep[sizes.size - rivals :] = False
    outside += lower[0]
    inside += lower[1]
    mode = sizes[outside.argmax()] if outside.max() > inside.max() else sizes[inside.argmax()] + 1
    return sizes[keep], gap[keep], int(mode)


def _matters(
    log_weight: FloatArray, lower: list[FloatArray], gap: FloatArray, margin: float
) -> NDArray[np.bool_]:
    """Mark the sizes that neither of the two leading sizes outweighs in both terms."""
    first, second = log_weight + lower[0], log_weight + lower[1]
    leaders = [(first[j] - margin, second[j] - margin) for j in (first.argmax(), second.argmax())]
    first += gap
    second += gap
    keep = log_weight > -np.inf
    for first_floor, second_floor in leaders:
        keep &= (first >= first_floor) | (second >= second_floor)
    return keep
