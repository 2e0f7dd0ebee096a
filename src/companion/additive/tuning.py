"""Choosing the weights and cutoffs of a test for a given (p, s, n).

The choice rests on quick approximations. That can cost a little power but never validity,
since the errors of the chosen test are then computed exactly.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from companion._common.types import FloatArray
from companion.additive.taper import Taper
from companion.additive.weighted import CountTest, SumTest, TaperedTest

_GUARD_SHARE = 0.03  # of the risk


def _needed_shift(
    taper: Taper, columns: float, excess: FloatArray, power: FloatArray
) -> FloatArray:
    """The shift in the first band that passes `excess` with chance `power`, by three moments."""
    weights, df = taper.weights, columns * taper.counts
    second, third = 2 * df @ weights**2, 8 * df @ weights**3
    z = special.ndtri(np.clip(1 - power, 1e-15, 1 - 1e-15))
    shift = np.maximum(excess, 0)
    for _ in range(30):
        variance = second + 4 * weights[0] * shift
        skew = (third + 24 * weights[0] ** 2 * shift) / variance**1.5
        # Wilson and Hilferty's quantile of a gamma law with this skewness.
        u = z - skew / 6
        quantile = np.sqrt(variance) * u * (1 + u * skew / 6 + (u * skew) ** 2 / 108)
        shift = np.maximum((shift + excess - quantile) / 2, 0)
    return shift


def _needed_power(
    p: int, s: int, needed: FloatArray, null: FloatArray, miss: FloatArray
) -> FloatArray:
    """Each active column's chance of passing that leaves the count short with chance `miss`."""
    power = np.full(needed.shape, 0.5)
    for halving in range(2, 42):
        mean = (p - s) * null + s * power
        variance = (p - s) * null * (1 - null) + s * power * (1 - power)
        short = np.where(
            needed == 1,
            np.exp((p - s) * np.log1p(-null) + s * np.log1p(-power)),
            special.ndtr((needed - 0.5 - mean) / np.sqrt(variance)),
        )
        power += np.where(short > miss, 1, -1) * 0.5**halving
    return np.where(power > 0.999, np.nan, power)


def _null_excess(test: TaperedTest, chances: FloatArray) -> FloatArray:
    """The excess that one null column passes with each chance, by interpolation."""
    u = -math.log(chances.min())
    top = 2 * math.sqrt(u * test.counts @ test.weights**2) + 2 * u * test.weights[0]  # Lemma 16
    grid = top * np.linspace(0, 1, 48) ** 1.5
    scores = -special.ndtri(np.maximum(test.tail(grid), 1e-300))
    return np.interp(-special.ndtri(chances), scores, grid)


def candidates(
    tapers: Sequence[Taper], p: int, s: int, n: float, risk: float
) -> Iterator[tuple[float, Taper, TaperedTest]]:
    """The best sum, maximum and count tests, each after its approximate squared norm a column."""
    norms = []
    for taper in tapers:
        cutoff = -special.ndtri(risk / 2) * math.sqrt(2 * p * taper.counts @ taper.weights**2)
        shift = _needed_shift(taper, p, np.array(cutoff), np.array(1 - risk / 2))
        norms.append(taper.floor + float(shift) / (n * s))
    taper = tapers[int(np.argmin(norms))]
    yield min(norms), taper, SumTest.at_level(p, taper.counts, taper.weights, risk / 2)
    if s * s > 400 * p:  # the sum is then all but optimal
        return

    sizes = np.unique(np.geomspace(1, np.clip(p / 4, 1, 1e10), 60).round()).astype(np.float64)
    needed, level = (a.ravel() for a in np.meshgrid(sizes, risk * np.linspace(0.15, 0.65, 6)))
    guard_level = np.where(needed > 1, _GUARD_SHARE * risk, 0)
    z = -special.ndtri(level)
    null = np.where(
        needed < 1e4,
        special.betaincinv(np.minimum(needed, 1e4), p - np.minimum(needed, 1e4) + 1, level),
        (needed - z * np.sqrt(needed * (1 - needed / p))) / p,
    )
    power = _needed_power(p, s, needed, null, risk - level - guard_level)
    rows = []
    for taper in tapers:
        chances = np.append(null, _GUARD_SHARE * risk / p)
        excess = _null_excess(TaperedTest(p, taper.counts, taper.weights), chances)
        norm = taper.floor + _needed_shift(taper, 1, excess[:-1], power) / n
        rows.append((np.nan_to_num(norm, nan=np.inf), excess))
    for family in (needed == 1, needed > 1):
        table = np.array([np.where(family, norm, np.inf) for norm, _ in rows])
        which, best = divmod(int(table.argmin()), len(needed))
        if np.isfinite(table[which, best]):
            taper, excess = tapers[which], rows[which][1]
            cutoff = TaperedTest(p, taper.counts, taper.weights).null_quantile(null[best])
            guard = cutoff if needed[best] == 1 else max(excess[-1], cutoff)
            test = CountTest(p, taper.counts, taper.weights, cutoff, int(needed[best]), guard)
            yield table[which, best], taper, test
