"""A slab that is a mixture of normals. Given its observation, each mean is another."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from companion._common.types import FloatArray, IntArray
from companion.posterior.chunks import chunks
from companion.posterior.slabs import LOG_ROOT_2PI, Update

_ENTRIES = 1 << 16
_LEAST_LOG = -500.0  # Products of smaller terms would slow down on their way to zero.


class _Parts(NamedTuple):
    """The conditional law in units of sigma, with a row for each component."""

    share: FloatArray
    mean: FloatArray
    variance: FloatArray
    log_marginal: FloatArray

    def moments(self) -> tuple[FloatArray, FloatArray]:
        mean = _sum(self.share, self.mean)
        return mean, np.sqrt(_sum(self.share, self.variance + (self.mean - mean) ** 2))


def _sum(share: FloatArray, values: FloatArray) -> FloatArray:
    """Return each column's sum of products. `values` may be one column that serves them all."""
    return values[:, 0] @ share if values.shape[1] == 1 else np.einsum("kn,kn->n", share, values)


@dataclass(frozen=True, eq=False)
class MixtureSlab:
    """Normal components with positive weights that add up to one."""

    weight: FloatArray
    loc: FloatArray
    scale: FloatArray

    def _blocks(self, size: int) -> Iterator[slice]:
        return chunks(size, 1 + _ENTRIES // self.weight.size)

    def _weigh(self, x: FloatArray, sigma: FloatArray) -> tuple[FloatArray, ...]:
        """Return the components' terms of the density of x / sigma, scaled, and the log scale.

        Also return how far each component pulls x / sigma.
        """
        precision = self._ratios(sigma)
        precision += 1
        np.reciprocal(precision, out=precision)
        logs = x - self.loc[:, None]
        logs *= 1 / sigma
        pull = logs * precision
        logs *= pull
        logs *= -0.5
        logs += np.log(self.weight[:, None])
        peak = logs.max(axis=0)
        logs -= peak
        terms = np.exp(np.maximum(logs, _LEAST_LOG, out=logs), out=logs)
        terms *= np.sqrt(precision, out=precision)
        return terms, peak - LOG_ROOT_2PI, pull

    def _ratios(self, sigma: FloatArray) -> FloatArray:
        """Return each component's variance over the noise's: one column, if sigma is constant."""
        ratio = self.scale[:, None] * (1 / (sigma[:1] if sigma.min() == sigma.max() else sigma))
        return np.square(ratio, out=ratio)

    def _parts(self, x: FloatArray, sigma: FloatArray) -> _Parts:
        terms, log_scale, _ = self._weigh(x, sigma)
        total, ratio = terms.sum(axis=0), self._ratios(sigma)
        centre, variance = self.loc[:, None] / sigma, ratio / (1 + ratio)
        mean = centre + variance * (x / sigma - centre)
        return _Parts(terms / total, mean, variance, log_scale + np.log(total))

    def central_range(self, mass: float) -> FloatArray:
        """Return the ends of the slab's own equal-tailed interval with probability `mass`."""
        unit = self.scale.min()
        rows = np.array([self.weight, self.loc / unit, (self.scale / unit) ** 2])
        share, mean, variance = np.repeat(rows[..., None], 2, axis=2)
        levels = (1 + np.array([-mass, mass])) / 2
        return unit * _solve(_Parts(share, mean, variance, np.zeros(2)), levels)

    def update(self, x: FloatArray, sigma: FloatArray) -> Update:
        log_factor, mean = np.empty(x.size), np.empty(x.size)
        for block in self._blocks(x.size):
            terms, log_scale, pull = self._weigh(x[block], sigma[block])
            total, z = terms.sum(axis=0), x[block] / sigma[block]
            log_factor[block] = log_scale + np.log(total) + (z * z / 2 + LOG_ROOT_2PI)
            mean[block] = sigma[block] * (z - _sum(terms, pull) / total)
        return Update(log_factor, mean)

    def log_marginal(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        logs = [self._parts(x[b], sigma[b]).log_marginal for b in self._blocks(x.size)]
        return np.concatenate(logs) - np.log(sigma)

    def sd(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        spreads = [self._parts(x[b], sigma[b]).moments()[1] for b in self._blocks(x.size)]
        return sigma * np.concatenate(spreads)

    def signs(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        signs = np.empty((2, x.size))
        for block in self._blocks(x.size):
            share, mean, variance, _ = self._parts(x[block], sigma[block])
            score = mean / np.sqrt(variance)
            far = ndtr(-np.abs(score))
            signs[0, block] = _sum(share, np.where(score > 0, far, 1 - far))
            signs[1, block] = _sum(share, np.where(score > 0, 1 - far, far))
        return np.minimum(signs, 1)

    def quantile(
        self, x: FloatArray, sigma: FloatArray, index: IntArray, level: FloatArray
    ) -> FloatArray:
        quantile = np.empty(index.size)
        for block in self._blocks(index.size):
            s = sigma[index[block]]
            quantile[block] = s * _solve(self._parts(x[index[block]], s), level[block])
        return quantile


def _solve(parts: _Parts, level: FloatArray) -> FloatArray:
    """Return the quantiles, by Halley's method on the normal score of the nearer tail.

    The components' own quantiles bracket the answer, and a poor step gives way to bisection.
    """
    side = np.where(level > 0.5, -1.0, 1.0)
    target = ndtri(np.minimum(level, 1 - level))
    centre, spread = parts.moments()
    share, mean = parts.share, side * parts.mean
    sd = np.broadcast_to(np.sqrt(parts.variance), mean.shape)
    own = mean + sd * target
    low, high = own.min(axis=0), own.max(axis=0)
    result = np.clip(side * centre + spread * target, low, high)
    active, last = np.arange(level.size), np.full(level.size, np.inf)
    for _ in range(500):
        t = result[active]
        u = (t - mean) / sd
        terms = share / sd * np.exp(np.maximum(-u * u / 2, _LEAST_LOG))
        with np.errstate(all="ignore"):
            score = ndtri(np.minimum(_sum(share, ndtr(u)), 1))
            miss, density = score - target[active], terms.sum(axis=0)
            slope = density * np.exp(score * score / 2)
            bend = score * slope - _sum(terms, u / sd) / density
            newton = miss / slope
            step = newton / np.clip(1 - newton * bend / 2, 0.5, 2)
        low, high = np.where(miss < 0, t, low), np.where(miss < 0, high, t)
        good = (t - step >= low) & (t - step <= high) & (np.abs(step) <= last / 2)
        result[active] = np.where(good, t - step, (low + high) / 2)
        last = np.abs(result[active] - t)
        # Halley's error is the cube of the step, on the scale of the narrowest component.
        close = good & (last < 1e-4 * sd.min(axis=0))
        going = ~(close | (high - low <= 4e-16 * np.abs(t)) | (np.abs(miss) < 1e-15))
        if not going.any():
            break
        if not going.all():
            active, low, high, last = active[going], low[going], high[going], last[going]
            share, mean, sd = (rows.compress(going, axis=1) for rows in (share, mean, sd))
    return side * result
