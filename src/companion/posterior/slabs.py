"""The law of a mean given its observation and that it is nonzero, for slabs with closed forms.

Every method takes arrays `x` and `sigma` of one length, with sigma positive and finite.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import erfcx, expit, log_ndtr, ndtr, ndtri, ndtri_exp

from companion._common.types import FloatArray, IntArray
from companion.posterior.chunks import chunks

LOG_ROOT_2PI = math.log(2 * math.pi) / 2
_ROOT_HALF = math.sqrt(0.5)


class Update(NamedTuple):
    """The log Bayes factor of the slab against the spike, and the mean under the slab."""

    log_factor: FloatArray
    mean: FloatArray


class Slab(Protocol):
    """What the posterior needs of a slab."""

    def update(self, x: FloatArray, sigma: FloatArray) -> Update:
        """Return the log Bayes factor and the conditional mean."""

    def log_marginal(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        """Return the log density of x under the slab."""

    def sd(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        """Return the conditional standard deviation."""

    def signs(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        """Return two rows: the conditional probabilities of a negative and a positive mean."""

    def quantile(
        self, x: FloatArray, sigma: FloatArray, index: IntArray, level: FloatArray
    ) -> FloatArray:
        """Return the conditional quantile of coordinate ``index[i]`` at ``level[i]``."""


def log_null(x: FloatArray, sigma: FloatArray) -> FloatArray:
    """Return the log density of x under the spike."""
    return -((x / sigma) ** 2) / 2 - np.log(sigma) - LOG_ROOT_2PI


@dataclass(frozen=True)
class NormalSlab:
    """A normal slab, under which the mean stays normal."""

    loc: float
    scale: float

    def _mean(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        total = np.hypot(sigma, self.scale)
        return x * (self.scale / total) ** 2 + self.loc * (sigma / total) ** 2

    def update(self, x: FloatArray, sigma: FloatArray) -> Update:
        total = np.hypot(sigma, self.scale)
        z, standard = x / sigma, (x - self.loc) / total
        # z - standard, without the cancellation that a narrow slab would cause.
        difference = z * (self.scale / total) * (self.scale / (total + sigma)) + self.loc / total
        return Update(difference * (z + standard) / 2 + np.log(sigma / total), self._mean(x, sigma))

    def log_marginal(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        return log_null(x - self.loc, np.hypot(sigma, self.scale))

    def sd(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        return sigma * (self.scale / np.hypot(sigma, self.scale))

    def signs(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        score = self._mean(x, sigma) / self.sd(x, sigma)
        return ndtr([-score, score])

    def quantile(
        self, x: FloatArray, sigma: FloatArray, index: IntArray, level: FloatArray
    ) -> FloatArray:
        x, sigma = x[index], sigma[index]
        return self._mean(x, sigma) + self.sd(x, sigma) * ndtri(level)


@dataclass(frozen=True)
class LaplaceSlab:
    """A Laplace slab, under which the mean is one of two truncated normals.

    With z = (x - loc) / sigma and a = sigma / scale, the distance from `loc` in units of sigma is
    the overshoot of a standard normal beyond a - z on the right, and beyond a + z on the left.
    Each side has a weight proportional to Mills' ratio at that cut.
    """

    loc: float
    scale: float

    def _cuts(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        z, rate = (x - self.loc) / sigma, sigma / self.scale
        return np.array([rate + z, rate - z])

    def _sides(self, x: FloatArray, sigma: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the cuts and the probabilities of the left and right sides."""
        cuts = self._cuts(x, sigma)
        left, right = _log_mills(cuts)
        return cuts, expit([left - right, right - left])

    def update(self, x: FloatArray, sigma: FloatArray) -> Update:
        log_factor, mean = np.empty(x.size), np.empty(x.size)
        for block in chunks(x.size):
            s, centred = sigma[block], x[block] - self.loc
            z, rate = np.abs(centred) / s, s / self.scale
            cut = (rate - z) * _ROOT_HALF
            # Below -25, erfcx(cut) is 2 exp(cut^2) to rounding, and would soon overflow.
            held = np.maximum(cut, -25)
            toward, away = erfcx(held), erfcx((rate + z) * _ROOT_HALF)
            total = toward + away
            log_factor[block] = np.log(total * rate * math.sqrt(math.pi / 8))
            log_factor[block] += (cut - held) * (cut + held)
            mean[block] = self.loc + np.copysign(s * (z - rate * (toward - away) / total), centred)
        if self.loc:
            log_factor += self.loc / sigma * (x - self.loc / 2) / sigma
        if sigma.max() > 30 * self.scale:  # The mean above is then a small difference.
            noisy = sigma > 30 * self.scale
            cuts, sides = self._sides(x[noisy], sigma[noisy])
            left, right = sides * _overshoot_moments(cuts)[0]
            mean[noisy] = self.loc + sigma[noisy] * (right - left)
        return Update(log_factor, mean)

    def log_marginal(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        z, rate = np.abs(x - self.loc) / sigma, sigma / self.scale
        toward = np.where(
            z > rate,
            rate * (rate / 2 - z) + log_ndtr(z - rate),
            _log_mills(np.abs(rate - z)) - z**2 / 2 - LOG_ROOT_2PI,
        )
        away = _log_mills(rate + z) - z**2 / 2 - LOG_ROOT_2PI
        return np.logaddexp(toward, away) - math.log(2 * self.scale)

    def sd(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        sd = np.empty(x.size)
        for block in chunks(x.size):
            cuts, sides = self._sides(x[block], sigma[block])
            mean, variance = _overshoot_moments(cuts)
            between = sides[0] * sides[1] * (mean[0] + mean[1]) ** 2
            sd[block] = sigma[block] * np.sqrt((sides * variance).sum(axis=0) + between)
        return sd

    def signs(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        signs = np.empty((2, x.size))
        side = int(self.loc < 0)  # The side of loc on which zero lies.
        for block in chunks(x.size):
            cuts, sides = self._sides(x[block], sigma[block])
            if self.loc:
                log_beyond = _overshoot_log_tail(cuts[side], abs(self.loc) / sigma[block])
                sides[1 - side] -= sides[side] * np.expm1(log_beyond)
                sides[side] *= np.exp(log_beyond)
            signs[:, block] = sides
        return signs

    def quantile(
        self, x: FloatArray, sigma: FloatArray, index: IntArray, level: FloatArray
    ) -> FloatArray:
        quantile = np.empty(index.size)
        for block in chunks(index.size):
            s, u = sigma[index[block]], level[block]
            cuts, sides = self._sides(x[index[block]], s)
            left = u < sides[0]
            tail = np.where(left, u, 1 - u) / np.where(left, *sides)
            distance = _overshoot_quantile(
                np.where(left, cuts[0], cuts[1]), np.log(np.minimum(tail, 1))
            )
            quantile[block] = self.loc + s * np.where(left, -distance, distance)
        return quantile


def _log_mills(cut: FloatArray) -> FloatArray:
    """Return log(P(Z > cut) / density(cut)) for a standard normal Z."""
    held = np.maximum(cut, -35)
    return np.log(erfcx(held * _ROOT_HALF) * math.sqrt(math.pi / 2)) + (cut**2 - held**2) / 2


def _overshoot_moments(cut: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean and variance of Z - cut given Z > cut."""
    hazard = math.sqrt(2 / math.pi) / erfcx(np.maximum(cut, -35) * _ROOT_HALF)
    mean = hazard - cut
    variance = 1 - hazard * mean
    far = cut > 12
    if far.any():  # Both differences cancel there; Laplace's continued fraction does not.
        large = cut[far]
        fraction = np.zeros(large.size)
        for term in range(16, 1, -1):
            fraction = term / (large + fraction)
        mean[far] = 1 / (large + fraction)
        variance[far] = mean[far] * (fraction - mean[far])
    return mean, variance


def _overshoot_log_tail(cut: FloatArray, distance: FloatArray) -> FloatArray:
    """Return log P(Z > cut + distance | Z > cut)."""
    return np.where(
        cut > 0,
        _log_mills(cut + distance) - _log_mills(cut) - distance * (cut + distance / 2),
        log_ndtr(-cut - distance) - log_ndtr(-cut),
    )


def _overshoot_quantile(cut: FloatArray, log_tail: FloatArray) -> FloatArray:
    """Invert `_overshoot_log_tail` in the distance."""
    distance = -ndtri_exp(log_tail + log_ndtr(-cut)) - cut
    far = cut > 30
    if far.any():  # The difference cancels there. The law is nearly exponential: use Newton.
        large, target = cut[far], log_tail[far]
        guess = -target / large
        for _ in range(5):
            miss = _overshoot_log_tail(large, guess) - target
            guess += miss * np.exp(_log_mills(large + guess))
        distance[far] = guess
    return np.maximum(distance, 0)
