"""The binomial upper tail in logarithms, which is also the law of a uniform order statistic."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from companion._common.types import FloatArray


def log_binomial_tail(k: ArrayLike, n: float, log_chance: ArrayLike) -> FloatArray:
    """Return log P(Binomial(n, chance) >= k) for 1 <= k <= n, at any depth.

    This is the chance that the k-th smallest of n uniform variables is at most `chance`.
    """
    ranks, logs = np.broadcast_arrays(np.atleast_1d(k).astype(float), log_chance)
    tail = special.betainc(ranks, n - ranks + 1, np.exp(logs))
    deep = (tail < 1e-200) | (logs < -700)
    result = np.log(np.where(deep, 1.0, tail))
    result[deep] = [_deep_tail(*pair, n) for pair in zip(ranks[deep], logs[deep], strict=True)]
    return result


def _deep_tail(k: float, log_chance: float, n: float) -> float:
    """Sum the masses from k upwards; far above the mean they fall at least geometrically."""
    log_miss = math.log1p(-math.exp(log_chance))
    odds = math.exp(log_chance - log_miss)
    first_ratio = max(odds * (n - k) / (k + 1), 1e-300)
    above = k + np.arange(min(n - k, math.ceil(-40 / math.log(first_ratio))))
    series = np.cumprod(odds * (n - above) / (above + 1)).sum()
    log_choices = -special.betaln(k, n - k + 1) - math.log(k)
    return log_choices + float(k) * float(log_chance) + (n - k) * log_miss + math.log1p(series)


def draw_binomial(rng: np.random.Generator, trials: ArrayLike, chance: float) -> NDArray[np.int64]:
    """Exact binomial draws that are the same for one seed in every numpy since 2.0.

    numpy 2.5 changed its sampler for means above 30. Such a draw is cut down here instead: the
    uniform of about the mean's rank is a beta variable, and settles all trials on one side of it.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    trials : array_like of int
        The number of trials in each draw.
    chance : float
        The chance of success in each trial.

    Examples
    --------
    >>> (draw_binomial(np.random.default_rng(0), [10**12], 0.5) / 1e12).round(3)
    array([0.5])
    """
    left = np.array(trials, np.int64, ndmin=1)
    chances, settled = np.full(left.shape, chance), np.zeros_like(left)
    while (large := left * np.minimum(chances, 1 - chances) > 25).any():
        size, q = left[large], chances[large]
        rank = (size * q).astype(np.int64)
        uniform = rng.beta(rank, size + 1 - rank)
        below = uniform <= q
        settled[large] += rank * below
        left[large] = np.where(below, size - rank, rank - 1)
        chances[large] = np.where(below, (q - uniform) / (1 - uniform), q / uniform)
    return settled + rng.binomial(left, chances)
