"""The overlap K of two independent uniform subsets of p items.

The chi-square divergence of a prior with a random support is an expectation over K.
"""

import math

import numpy as np
from scipy import special

from companion._common.types import FloatArray
from companion._common.validation import count

_MOST_TERMS = 2**17


def _log_falling(top: int, k: FloatArray) -> FloatArray:
    """log(top - k), for an integer of any size."""
    return math.log(top) + np.log1p(-k * (1 / top))


def log_pmf(p: int, s: int, other: int | None = None) -> FloatArray:
    """log P(K = k) for k = 0, ..., min(s, other); `other` is the second size, s by default.

    `p` may be an integer of any size. The cost is linear in the smaller size, at most 1e7.

    Parameters
    ----------
    p, s, other : int
        The number of items, and the sizes of the two subsets.

    Examples
    --------
    >>> np.exp(log_pmf(4, 2)).round(3)
    array([0.167, 0.667, 0.167])
    """
    p = count("p", p)
    s, other = sorted((count("s", s, high=p), count("other", other or s, high=p)))
    count("s", s, high=1e7)
    least = max(0, s + other - p)
    k = np.arange(s - least, dtype=float)
    steps = _log_falling(s - least or 1, k) + _log_falling(other - least or 1, k)
    steps -= np.log(least + k + 1) + _log_falling(p - s - other + least + 1, -k)
    weights = np.concatenate([np.full(least, -np.inf), [0], np.cumsum(steps)])
    return weights - special.logsumexp(weights)


def log_mgf(p: int, s: int, other: int | None = None, *, log_excess: float) -> float:
    """log E (1 + u)^K, where `log_excess` is log u. The sizes may be integers of any size.

    Sums the factorial moments, E C(K, k) u^k. They are positive and die out soon after k
    passes the result, so the cost does not depend on the sizes. A result above about 1e5 may
    be returned as infinity.

    Parameters
    ----------
    p : int
        The number of items.
    s : int
        The size of the first subset.
    other : int, optional
        The size of the second, by default `s`.
    log_excess : float
        log u.

    Examples
    --------
    >>> print(f"{math.exp(log_mgf(10, 1, log_excess=0)):.2f}")
    1.10
    """
    p = count("p", p)
    s, other = sorted((count("s", s, high=p), count("other", other or s, high=p)))
    terms = 64
    while terms <= _MOST_TERMS:
        k = np.arange(min(s, terms), dtype=float)
        steps = _log_falling(s, k) + _log_falling(other, k) - _log_falling(p, k) - np.log1p(k)
        moments = np.cumsum(steps + log_excess)
        if s <= terms or moments[-1] <= moments.max() - 50:
            return float(special.softplus(np.logaddexp.reduce(moments)))
        terms *= 2
    return math.inf
