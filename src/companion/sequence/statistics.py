"""The classical tests of v = 0, with exact p-values and power. Each rejects for large values."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion._common.types import FloatArray
from companion._common.validation import probability, real
from companion.numerics import chi2
from companion.numerics.logs import log_union
from companion.numerics.search import increasing_root
from companion.numerics.weighted_chi2 import weighted_chi2_logsf
from companion.sequence.blocks import aligned, expand, observations
from companion.sequence.power_sums import log_folded_tail, power_sum_logsf


class WeightedTest(ABC):
    """A test that gives each coordinate a weight.

    Parameters
    ----------
    weights : array_like
        One for each block of coordinates. Only their ratios matter; 0 leaves a block out.
    repeats : array_like
        The number of coordinates in each block. A signal has one mean per block, so power can be
        computed for far more coordinates than fit in memory.
    """

    _signed = False
    _term_variance = 1.0

    def __init__(self, weights: ArrayLike = 1, *, repeats: ArrayLike = 1) -> None:
        self.repeats, raw = aligned(repeats, weights=weights)
        if not raw.any():
            raise ValueError("weights are all zero")
        if raw.min() < 0 and not self._signed:
            raise ValueError(f"weights must not be negative, got {raw.min():g}")
        self.weights = self._normalised(raw / np.abs(raw).max())
        self._critical_values: dict[float, float] = {}

    def _normalised(self, weights: FloatArray) -> FloatArray:
        """Scale the weights so that the statistic has variance 1 under the null."""
        return weights / math.sqrt(self._term_variance * self.repeats @ weights**2)

    @abstractmethod
    def _statistic(self, x: FloatArray, weights: FloatArray) -> FloatArray: ...

    @abstractmethod
    def _log_tail(self, threshold: float, signal: FloatArray) -> float: ...

    def statistic(self, x: ArrayLike) -> FloatArray:
        """Return the statistic of each sequence along the last axis of `x`."""
        data = observations(x, self.repeats.sum())
        return self._statistic(data, expand(self.weights, self.repeats))

    def log_tail(self, threshold: float, signal: ArrayLike = 0) -> float:
        """Return log P(statistic > threshold) at a signal; by default, the log p-value."""
        means = aligned(self.repeats, signal=signal)[1]
        if means.size != self.weights.size:
            raise ValueError(f"signal must have one mean per weight, got {means.size}")
        return self._log_tail(real("threshold", threshold), means)

    def critical_value(self, alpha: float = 0.05) -> float:
        """Return the threshold that gives the test size `alpha`."""
        alpha = probability("alpha", alpha)
        if alpha not in self._critical_values:
            low = -math.sqrt(alpha / (1 - alpha))  # by Cantelli's inequality
            self._critical_values[alpha] = low + increasing_root(
                lambda x: math.log(alpha) - self.log_tail(low + x), 2, rtol=1e-10, step=1.3
            )
        return self._critical_values[alpha]

    def power(self, signal: ArrayLike, *, alpha: float = 0.05) -> float:
        """Return the chance that the test of size `alpha` rejects at a signal."""
        return math.exp(self.log_tail(self.critical_value(alpha), signal))

    def detectable_multiple(
        self, signal: ArrayLike, *, alpha: float = 0.05, power: float = 0.8
    ) -> float:
        """Return the multiple of `signal` at which the test reaches the given power."""
        shape = aligned(self.repeats, signal=signal)[1]
        power = real("power", power, low=probability("alpha", alpha), high=1, strict=True)
        if not (top := float(np.abs(shape).max())):
            return math.inf
        multiple = increasing_root(
            lambda c: self.power(c * shape / top, alpha=alpha) - power, 1, ceiling=1e8, rtol=1e-10
        )
        return multiple / top if multiple < 0.99e8 else math.inf


class LinearTest(WeightedTest):
    """The sum of w_i x_i. Weights may have either sign.

    Parameters
    ----------
    weights, repeats : array_like
        For each block of coordinates, their weight and how many they are.

    Examples
    --------
    >>> round(LinearTest(repeats=100).power(0.25), 2)
    0.8
    """

    _signed = True

    def _statistic(self, x: FloatArray, weights: FloatArray) -> FloatArray:
        return x @ weights

    def _log_tail(self, threshold: float, signal: FloatArray) -> float:
        return float(special.log_ndtr(self.repeats @ (self.weights * signal) - threshold))


class ChiSquareTest(WeightedTest):
    """The sum of w_i (x_i^2 - 1).

    Parameters
    ----------
    weights, repeats : array_like
        For each block of coordinates, their weight and how many they are.

    Examples
    --------
    >>> round(ChiSquareTest(repeats=100).power(0.65), 1)
    0.8
    """

    _term_variance = 2.0
    _slope = 0.0

    @cached_property
    def _distinct(self) -> tuple[FloatArray, np.ndarray]:
        return np.unique(self.weights, return_inverse=True)

    def _statistic(self, x: FloatArray, weights: FloatArray) -> FloatArray:
        return (x * (x + self._slope) - 1) @ weights

    def _log_tail(self, threshold: float, signal: FloatArray) -> float:
        centre = self._slope / 2  # x^2 + slope x - 1 = (x + centre)^2 - (1 + centre^2)
        weights, groups = self._distinct
        df = np.bincount(groups, self.repeats)
        shift = np.bincount(groups, self.repeats * (signal + centre) ** 2)
        q = threshold + (1 + centre**2) * weights @ df
        return float(weighted_chi2_logsf(q, weights, df=df, noncentrality=shift))


class ChiPlusTest(ChiSquareTest):
    """The sum of w_i (x_i^2 + x_i - 1), for means that are not negative.

    Parameters
    ----------
    weights, repeats : array_like
        For each block of coordinates, their weight and how many they are.

    Examples
    --------
    >>> ChiPlusTest(repeats=100).power(0.4) > ChiSquareTest(repeats=100).power(0.4)
    True
    """

    _term_variance = 3.0
    _slope = 1.0


class ChiPowerTest(WeightedTest):
    """The sum of w_i (|x_i|^p - E|Z|^p), for 0.5 <= p <= 8.

    Its law is computed for up to 5000 distinct pairs of weight and mean and 1e15 coordinates,
    with a relative error of about 1e-6. A p-value below 1e-300 is an upper bound; for p > 2 and
    thousands of coordinates, one below 1e-20 may be.

    Parameters
    ----------
    weights, repeats : array_like
        For each block of coordinates, their weight and how many they are.
    p : float
        The power.

    Examples
    --------
    >>> round(ChiPowerTest(p=2, repeats=100).power(0.65), 1)
    0.8
    """

    def __init__(self, weights: ArrayLike = 1, *, p: float, repeats: ArrayLike = 1) -> None:
        self.p = real("p", p, low=0.5, high=8)
        self._centre, square = (
            2 ** (k / 2) * math.gamma((k + 1) / 2) / math.sqrt(math.pi) for k in (p, 2 * p)
        )
        self._term_variance = square - self._centre**2
        super().__init__(weights, repeats=repeats)
        if self.repeats.sum() > 1e15:
            raise ValueError("the chi^p law handles up to 1e15 coordinates")

    def _statistic(self, x: FloatArray, weights: FloatArray) -> FloatArray:
        return (np.abs(x) ** self.p - self._centre) @ weights

    def _log_tail(self, threshold: float, signal: FloatArray) -> float:
        used = self.weights > 1e-100
        weights, repeats, p = self.weights[used], self.repeats[used], self.p
        q = threshold + self._centre * float(weights @ repeats)
        log_tail = power_sum_logsf(q, p, weights, signal[used], repeats)
        if log_tail > -700 or signal.any():
            return log_tail
        # The sum is at most a multiple of |x|^p, which bounds the tail at any depth.
        n = repeats.sum()
        energy = (q / weights.max() / n ** max(1 - p / 2, 0)) ** (2 / p)
        return min(log_tail, float(chi2.log_sf(energy, n)))


class SupremumTest(WeightedTest):
    """The largest w_i |x_i|, with the largest weight scaled to 1.

    At a threshold T it rejects when some |x_i| exceeds T_i = T / w_i.

    Parameters
    ----------
    weights, repeats : array_like
        For each block of coordinates, their weight and how many they are.

    Examples
    --------
    >>> round(SupremumTest(repeats=1000).critical_value(0.05), 2)
    4.05
    """

    def _normalised(self, weights: FloatArray) -> FloatArray:
        return weights

    def _statistic(self, x: FloatArray, weights: FloatArray) -> FloatArray:
        return (np.abs(x) * weights).max(axis=-1)

    def _log_tail(self, threshold: float, signal: FloatArray) -> float:
        if threshold <= 0:
            return 0.0
        used = self.weights > 0
        with np.errstate(over="ignore"):
            levels = threshold / self.weights[used]
        return float(log_union(log_folded_tail(levels, signal[used]), self.repeats[used]))
