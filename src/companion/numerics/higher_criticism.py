"""Higher criticism and its null law, for independent uniform p-values.

The statistic reaches h when some sorted p-value p_(j) is at most a bound b_j. Let N(b) count the
p-values up to b, and call N(b_j) = j a hit. Given a hit at j, the chance r_j that it is the first
solves

    sum over i <= j of r_i * Binomial(i; j, b_i / b_j) = 1,

a triangular system that involves no small probability. A path that crosses the bounds either ends
above the last rank or has a first hit, so the p-value is a sum of positive terms in the r_j. As r_j
is smooth in j, a polynomial stands for it on each long run of ranks, and the cost is linear.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike
from scipy import special

from companion._common.types import FloatArray, IntArray
from companion._common.validation import count, finite_array, real
from companion.numerics.binomial import log_binomial_tail

_MAX_RANKS = 10**7
_SHORT_RUN = 64
_DEGREE = 13
_BLOCK = 4096


def higher_criticism(pvalues: ArrayLike, *, first: int = 1, last: int | None = None) -> float:
    """Return the largest sqrt(n) (i/n - p_(i)) / sqrt(p_(i) (1 - p_(i))) over the ranks i.

    Parameters
    ----------
    pvalues : array_like
        The n p-values, in any order; p_(i) is the i-th smallest.
    first, last : int
        The range of ranks, counted from 1. By default it is the smaller half.

    Returns
    -------
    float
        The statistic; infinite if a p-value in the range is 0.

    Examples
    --------
    >>> round(higher_criticism([0.001, 0.02, 0.3, 0.5, 0.7, 0.9]), 2)
    12.84
    """
    values = np.sort(finite_array("pvalues", pvalues, ndim=1))
    if values[0] < 0 or values[-1] > 1:
        raise ValueError("pvalues must lie between 0 and 1")
    n = values.size
    first, last = _ranks(n, first, last)
    p = values[first - 1 : last]
    excess = np.arange(first, last + 1) / n - p
    with np.errstate(divide="ignore"):
        scores = np.divide(excess, np.sqrt(p * (1 - p)), out=np.zeros(p.size), where=excess != 0)
    return math.sqrt(n) * float(scores.max())


def higher_criticism_sf(
    statistic: float, n: int, *, first: int = 1, last: int | None = None
) -> float:
    """Return the p-value of `higher_criticism` on n independent uniform p-values.

    It uses no asymptotics and no simulation. The relative error is below 1e-7, for up to 1e7
    ranks.

    Parameters
    ----------
    statistic : float
        The value of `higher_criticism`.
    n : int
        The number of p-values.
    first, last : int
        The range of ranks that the statistic used.

    Examples
    --------
    >>> round(higher_criticism_sf(12.84, 6), 4)
    0.0061
    """
    return math.exp(higher_criticism_logsf(statistic, n, first=first, last=last))


def higher_criticism_logsf(
    statistic: float, n: int, *, first: int = 1, last: int | None = None
) -> float:
    """Return the logarithm of `higher_criticism_sf`, which does not underflow.

    Parameters
    ----------
    statistic, n, first, last
        As in `higher_criticism_sf`.

    Examples
    --------
    >>> round(higher_criticism_logsf(1e200, 1000), 1)
    -921.0
    """
    n = count("n", n, high=1e15)
    first, last = _ranks(n, first, last)
    if last > _MAX_RANKS:
        raise ValueError(f"the exact p-value handles ranks up to {_MAX_RANKS:g}, got last={last}")
    if isinstance(statistic, float) and math.isinf(statistic):
        return -math.inf if statistic > 0 else 0.0
    h = max(real("statistic", statistic), -1e50)
    if h > 1e50:  # Only the first rank still matters.
        return float(log_binomial_tail(first, n, 2 * math.log(first / h) - math.log(n))[0])

    ranks = np.arange(first, last + 1)
    bounds = _bounds(h, ranks / n, n)
    ends = float(log_binomial_tail(ranks[[0, -1]], n, np.log(bounds[[0, -1]])).max())
    if ends > -1e-12 or first == last:
        return ends
    log_factorials = special.gammaln(np.arange(last + 1) + 1.0)
    log_falling = _running_sums(np.log1p(-np.arange(last) / n))[first - 1 :]
    log_hits = log_falling - log_factorials[first:] + ranks * np.log(n * bounds)
    log_hits += (n - ranks) * np.log1p(-bounds)
    log_above = log_binomial_tail(last + 1, n, math.log(bounds[-1]))[0] if last < n else -np.inf
    shares = _first_hit_chances(ranks, bounds, n, log_factorials) * _ends_below(ranks, bounds, n)
    top = max(log_hits.max(), log_above)
    return min(0.0, top + math.log(shares @ np.exp(log_hits - top) + math.exp(log_above - top)))


def _running_sums(terms: FloatArray) -> FloatArray:
    """Return the cumulative sums, with the rounding error of each addition carried forward."""
    sums = np.cumsum(terms)
    return sums + np.cumsum(terms - np.diff(sums, prepend=0))


def _ranks(n: int, first: int, last: int | None) -> tuple[int, int]:
    last = max(1, n // 2) if last is None else count("last", last, high=n)
    return count("first", first, high=last), last


def _bounds(h: float, fractions: FloatArray, n: int) -> FloatArray:
    """Return the p-value at which each rank's score equals h: a root of a quadratic."""
    g = h * h / n
    total = 2 * fractions + g + np.sqrt(g * (g + 4 * fractions * (1 - fractions)))
    return np.minimum(2 * fractions**2 / total if h > 0 else total / (2 + 2 * g), 1.0)


def _runs(size: int, horizon: float) -> Iterator[tuple[int, int, IntArray]]:
    """Split range(size) into runs no longer than their distance from 0 or from `horizon`.

    Yield each run's ends and interpolation nodes; in a short run every index is a node.
    """
    start = 0
    while start < size:
        stop = min(size, start + max(_SHORT_RUN, int(min(start, (horizon - start) / 2))))
        if stop - start <= _SHORT_RUN:
            yield start, stop, np.arange(start, stop)
        else:
            spread = (chebyshev.chebpts2(_DEGREE + 1) + 1) / 2 * (stop - 1 - start)
            yield start, stop, start + np.rint(spread).astype(np.intp)
        start = stop


def _unit_interval(indices: IntArray, start: int, stop: int) -> FloatArray:
    return (2 * indices - (start + stop - 1)) / (stop - 1 - start)


def _first_hit_chances(
    ranks: IntArray, bounds: FloatArray, n: int, log_factorials: FloatArray
) -> FloatArray:
    """Solve the triangular system for r, one run of ranks at a time."""
    own = ranks * np.log(bounds) - log_factorials[ranks]

    def kernel(rows: IntArray, columns: IntArray) -> FloatArray:
        lag = rows[:, None] - columns
        ahead = np.maximum(lag, 0)
        distance = np.maximum(bounds[rows, None] - bounds[columns], 1e-300)
        logs = own[columns] - own[rows, None] + ahead * np.log(distance) - log_factorials[ahead]
        return np.exp(np.where(lag < 0, -np.inf, logs))

    def blocks(start: int, stop: int) -> Iterator[IntArray]:
        return (np.arange(i, min(i + _BLOCK, stop)) for i in range(start, stop, _BLOCK))

    chances = np.empty(ranks.size)
    for start, stop, nodes in _runs(ranks.size, n - ranks[0]):
        rest = np.ones(nodes.size) - sum(kernel(nodes, i) @ chances[i] for i in blocks(0, start))
        if nodes.size == stop - start:
            chances[nodes] = np.linalg.solve(kernel(nodes, nodes), rest)
            continue
        system = sum(
            kernel(nodes, i) @ chebyshev.chebvander(_unit_interval(i, start, stop), _DEGREE)
            for i in blocks(start, stop)
        )
        coefficients = np.linalg.solve(system, rest)
        for i in blocks(start, stop):
            chances[i] = chebyshev.chebval(_unit_interval(i, start, stop), coefficients)
    return chances


def _ends_below(ranks: IntArray, bounds: FloatArray, n: int) -> FloatArray:
    """Return P(N(b_last) <= last) given a hit at each rank."""
    last = ranks[-1]
    chances = np.ones(ranks.size)
    if last == n:
        return chances
    for start, stop, lags in _runs(ranks.size, last):
        bound = bounds[-1 - lags]
        values = special.betaincc(lags + 1, n - last, (bounds[-1] - bound) / (1 - bound))
        if lags.size < stop - start:
            fit = chebyshev.chebfit(_unit_interval(lags, start, stop), values, _DEGREE)
            values = chebyshev.chebval(_unit_interval(np.arange(start, stop), start, stop), fit)
        chances[start:stop] = values
    return chances[::-1]
