"""Tests on weighted energies, and their exact errors.

Column j's weighted energy is Q_j = n sum_k w_k x_kj^2. A signal raises its mean by the
column's shift, n sum_k w_k theta_kj^2.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion._common.types import FloatArray
from companion._common.validation import finite_array, real
from companion.numerics.search import increasing_root
from companion.numerics.weighted_chi2 import weighted_chi2_sf

# Past these sizes a normal law is right to 1e-5 and 1e-4, and the exact ones lose digits or time.
_NORMAL_DF, _NORMAL_VARIANCE = 1e10, 1e6


@dataclass(frozen=True, eq=False)
class TaperedTest:
    """A test of p columns in which `counts[b]` coefficients in a row have weight `weights[b]`."""

    p: int
    counts: FloatArray
    weights: FloatArray

    @property
    def level(self) -> float:
        """The type I error."""
        return 1 - self.miss(np.zeros(1), np.ones(1), np.zeros_like(self.weights))

    def miss(self, shifts: FloatArray, numbers: FloatArray, shape: FloatArray) -> float:
        """The type II error when `numbers[i]` columns have `shifts[i]`.

        `shape` holds the fraction of a column's shift that comes from each band.
        """
        raise NotImplementedError

    def rejects(self, x: ArrayLike, *, n: float) -> Any:
        """Whether the test rejects on `x`, of shape (..., coefficients, p)."""
        x, d = finite_array("x", x), int(self.counts.sum())
        if x.ndim < 2 or x.shape[-2] < d or x.shape[-1] != self.p:
            raise ValueError(f"x must have shape (..., at least {d}, {self.p}), got {x.shape}")
        weights = real("n", n, low=0, strict=True) * np.repeat(
            self.weights, self.counts.astype(int)
        )
        return self._rejects(weights @ x[..., :d, :] ** 2 - self.counts @ self.weights)

    def _rejects(self, excesses: FloatArray) -> Any:
        raise NotImplementedError

    def tail(self, excess: ArrayLike, shifts: ArrayLike = 0, columns: float = 1) -> Any:
        """P(the sum of `columns` weighted energies is over `excess` above its null mean).

        `shifts` holds their total shift from each band.
        """
        df, shifts = columns * self.counts, np.broadcast_to(shifts, self.weights.shape)
        if df.sum() > _NORMAL_DF:
            variance = 2 * df @ self.weights**2 + 4 * self.weights @ shifts
            return special.ndtr((shifts.sum() - np.asarray(excess)) / math.sqrt(variance))
        noncentrality = shifts / self.weights
        q = df @ self.weights + np.asarray(excess)
        return weighted_chi2_sf(q, self.weights, df=df, noncentrality=noncentrality)

    def null_quantile(self, chance: float, columns: float = 1) -> float:
        """The excess at which `tail` equals `chance` under the null."""
        df = columns * self.counts
        scale, z = math.sqrt(2 * df @ self.weights**2), -special.ndtri(chance)
        # The search is over positive numbers, so it measures from below any useful excess.
        start = -min(float(df @ self.weights), 10 * scale)

        def margin(gap: float) -> float:
            return (
                -special.ndtri(np.clip(self.tail(start + gap, columns=columns), 1e-300, 1 - 1e-16))
                - z
            )

        return start + increasing_root(margin, max(z, 0) * scale - start, step=1.1, rtol=1e-10)


@dataclass(frozen=True, eq=False)
class SumTest(TaperedTest):
    """Reject when the sum of the weighted energies is over `cutoff` above its null mean."""

    cutoff: float

    @classmethod
    def at_level(cls, p: int, counts: FloatArray, weights: FloatArray, level: float) -> "SumTest":
        """The test with a given type I error."""
        return cls(p, counts, weights, TaperedTest(p, counts, weights).null_quantile(level, p))

    def miss(self, shifts: FloatArray, numbers: FloatArray, shape: FloatArray) -> float:
        return 1 - float(self.tail(self.cutoff, shifts @ numbers * shape, self.p))

    def _rejects(self, excesses: FloatArray) -> Any:
        return excesses.sum(axis=-1) > self.cutoff


@dataclass(frozen=True, eq=False)
class CountTest(TaperedTest):
    """Reject when `needed` weighted energies are over `cutoff` above their null mean.

    One that is over `guard` above it is enough alone, which catches a signal in few columns.
    """

    cutoff: float
    needed: int
    guard: float

    @cached_property
    def _null_tails(self) -> FloatArray:
        return self.tail([self.cutoff, self.guard])

    def miss(self, shifts: FloatArray, numbers: FloatArray, shape: FloatArray) -> float:
        tails = [self.tail([self.cutoff, self.guard], shift * shape) for shift in shifts]
        passing, alone = np.array([*tails, self._null_tails]).T
        if alone[:-1].max() > 1 - 1e-12:
            return 0.0
        numbers = np.append(numbers, self.p - numbers.sum())
        chances = np.clip((passing - alone) / (1 - alone), 0, 1)
        return math.exp(numbers @ np.log1p(-alone)) * _at_most(self.needed - 1, numbers, chances)

    def _rejects(self, excesses: FloatArray) -> Any:
        enough = (excesses > self.cutoff).sum(axis=-1) >= self.needed
        return enough | (excesses.max(axis=-1) > self.guard)


def _at_most(most: int, trials: FloatArray, chances: FloatArray) -> float:
    """P(a sum of independent binomials is at most `most`)."""
    from scipy.stats import binom

    means = trials * chances
    variances = means * (1 - chances)
    if most == 0:
        return math.exp(special.xlog1py(trials, -chances).sum())
    if variances.sum() > _NORMAL_VARIANCE:
        return float(special.ndtr((most + 0.5 - means.sum()) / math.sqrt(variances.sum())))
    *narrow, widest = np.argsort(variances)
    totals, masses = np.zeros(1), np.ones(1)
    for i in narrow:
        # The summand is smooth on the scale of the sd, so a stride of half of it loses nothing.
        sd = math.sqrt(variances[i])
        stride, reach = max(int(sd / 2), 1), 8 * sd + 8
        k = np.arange(max(int(means[i] - reach), 0), min(means[i] + reach, trials[i]) + 1, stride)
        totals = np.add.outer(totals, k).ravel()
        masses = np.outer(masses, stride * binom.pmf(k, trials[i], chances[i])).ravel()
    return float(masses @ binom.cdf(most - totals, trials[widest], chances[widest]))
