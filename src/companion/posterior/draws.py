"""Independent coins conditioned on their number of heads, drawn exactly.

A binary tree holds the law of the heads below each node. All its convolutions are of positive
numbers. A draw splits its count between the two children, from the root down.
"""

import numpy as np
from scipy.special import expit

from companion._common.types import FloatArray, IntArray
from companion.posterior.chunks import chunks

_NEGLIGIBLE = 1e-20


def conditional_coins(
    log_odds: FloatArray, heads: IntArray, streams: list[np.random.Generator]
) -> tuple[IntArray, IntArray]:
    """Return the pairs (draw, coin) that show heads, when draw d has ``heads[d]`` of them.

    Each count must be within a few standard deviations of the unconditional mean. Each level of
    the tree reads its own stream, draw by draw, so several calls give the same pairs as one.

    Parameters
    ----------
    log_odds : ndarray
        Each coin's log odds of heads.
    heads : ndarray of int
        The number of heads in each draw.
    streams : list of Generator
        At least one for each level of a binary tree over the coins.

    Examples
    --------
    >>> streams = np.random.default_rng(0).spawn(8)
    >>> draws, coins = conditional_coins(np.zeros(4), np.array([1, 3]), streams)
    >>> np.bincount(draws).tolist()
    [1, 3]
    """
    draw = np.flatnonzero(heads)
    node, count = np.zeros(draw.size, np.intp), heads[draw]
    if not draw.size:
        return draw, node
    for (pmf, least), rng in zip(reversed(_tree(log_odds)), streams, strict=False):
        width, half = pmf.shape[0], pmf.shape[1] // 2
        steps = np.arange(width)[:, None]
        left = np.empty_like(count)
        for block in chunks(count.size, 1 + (1 << 16) // width):
            first, second = node[block], node[block] + half
            other = count[block] - least[first] - least[second] - steps
            chance = pmf.take(first, axis=1) * pmf.take(other * 2 * half + second, mode="clip")
            chance *= (other >= 0) & (other < width)
            total = np.cumsum(chance, axis=0)
            below = total <= rng.random(first.size) * total[-1]
            left[block] = least[first] + below.sum(axis=0)
        count = np.column_stack([left, count - left]).ravel()
        keep = np.flatnonzero(count)
        parent = keep >> 1
        draw, node, count = draw[parent], node[parent] + half * (keep & 1), count[keep]
    return draw, node


def _tree(log_odds: FloatArray) -> list[tuple[FloatArray, IntArray]]:
    """Return the levels below the root: ``pmf[h, i]`` is P(node i has ``least[i] + h`` heads).

    On a level of 2m nodes, i and i + m are the children of node i of the next.
    """
    pmf = np.array([expit(-log_odds), expit(log_odds)])
    least = np.zeros(log_odds.size, np.intp)
    levels = []
    while least.size > 1:
        if least.size % 2:
            pmf, least = np.hstack([pmf, np.eye(len(pmf), 1)]), np.append(least, 0)
        levels.append((pmf, least))
        width, half = pmf.shape[0], least.size // 2
        first, second = pmf[:, :half], pmf[:, half:]
        joint = np.zeros((2 * width - 1, half))
        if width > 48 or half < width:
            for i in range(half):
                joint[:, i] = np.convolve(first[:, i], second[:, i])
        else:
            for block in chunks(half, 1 + (1 << 15) // width):
                for h in range(width):
                    joint[h : h + width, block] += first[h, block] * second[:, block]
        pmf, least = joint, least[:half] + least[half:]
        if width > 3:
            held = joint > _NEGLIGIBLE
            start, length = held.argmax(axis=0), held.sum(axis=0).max()
            start = np.minimum(start, len(joint) - length)
            pmf = np.take_along_axis(joint, start + np.arange(length)[:, None], axis=0)
            least += start
    return levels
