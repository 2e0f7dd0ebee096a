"""Lists of discoveries: the posterior's own, and those that the p-values support."""

import numpy as np
from scipy.special import expit, ndtr, ndtri, stdtr

from companion._common.types import FloatArray, IntArray

_MOST_SLACK = 1.5


def extension(log_odds: FloatArray, fdr: float, listed: FloatArray) -> IntArray:
    """Return the most entries that can join a list and leave its expected nulls within `fdr`.

    `listed` holds the log odds of the list so far. Tied entries join together or not at all.
    """
    doubt = np.sort(-log_odds)
    nulls = expit(-listed).sum() + np.cumsum(expit(doubt))
    allowed = nulls <= fdr * (listed.size + np.arange(1, doubt.size + 1))
    allowed[:-1] &= doubt[1:] > doubt[:-1]
    if not allowed.any():
        return np.empty(0, np.intp)
    return np.flatnonzero(log_odds >= -doubt[allowed][-1])


def supported(t: FloatArray, df: FloatArray, fdr: float) -> tuple[IntArray, IntArray]:
    """Return Benjamini and Hochberg's list for t statistics, and the entries just beyond it.

    Their rate is `fdr` times the share of nulls, so it can be raised when many means are nonzero.
    A learned prior cannot say by how much, as it takes correlated noise for signal. Instead, a
    list that holds the share q of the entries raises the rate by the factor 1 + 4 q, up to 1.5.
    """
    size = np.abs(t)
    near = np.flatnonzero(size >= -ndtri(min(_MOST_SLACK * fdr, 1) / 2))
    tails = ndtr(-size[near]) if np.isinf(df).all() else stdtr(df[near], -size[near])
    order, pvalues = near[np.argsort(tails)], 2 * np.sort(tails)
    rates = np.minimum.accumulate((pvalues * t.size / np.arange(1, order.size + 1))[::-1])[::-1]
    found = np.count_nonzero(rates <= fdr)
    slack = min(1 + 4 * found / max(t.size, 1), _MOST_SLACK)
    return order[:found], order[found : np.count_nonzero(rates <= slack * fdr)]
