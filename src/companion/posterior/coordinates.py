"""Each coordinate's law given that it is nonzero, with noise levels of zero and infinity."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray, IntArray
from companion.posterior.laws import Distribution, as_distribution, frozen, recognise
from companion.posterior.mixture import MixtureSlab
from companion.posterior.quadrature import Frozen
from companion.posterior.slabs import LaplaceSlab, log_null

# Ratios of x, sigma and the slab's scale stay below this, so that their squares are finite.
LARGEST_RATIO = 1e50


Learner = Callable[[FloatArray, FloatArray], MixtureSlab]


class Coordinates:
    """The conditional laws of all n means under a slab.

    If `law` is None, `learn` finds the slab, `learned`, from the entries with usable noise.
    """

    def __init__(
        self, x: FloatArray, sigma: FloatArray, law: Distribution | None, learn: Learner
    ) -> None:
        self.x, self.sigma = x, np.broadcast_to(sigma, x.shape)
        self.exact = self._blank = np.empty(0, np.intp)
        self.noisy: IntArray | slice = slice(None)
        if sigma.min() == 0 or sigma.max() == np.inf:
            self.exact = np.flatnonzero(self.sigma == 0)
            self._blank = np.flatnonzero(self.sigma == np.inf)
            self.noisy = np.flatnonzero((self.sigma > 0) & (self.sigma < np.inf))
            sigma = self.sigma[self.noisy]
        self._data = x[self.noisy], self.sigma[self.noisy]
        with np.errstate(over="ignore"):
            far = np.abs(self._data[0]) > LARGEST_RATIO * sigma
        if far.any():
            position = np.arange(x.size)[self.noisy][far.argmax()]
            raise ValueError(f"|x| / sigma is above {LARGEST_RATIO:g} at position {position}")
        self._given, self.learned = law, learn(*self._data) if law is None else None
        self._slab, loc, self._scale = recognise(self.learned or law)
        self.log_factor, self._mean = np.zeros(x.size), np.zeros(x.size)
        if sigma.size:
            least, most = float(sigma.min()), float(sigma.max())
            ratio = max(max(self._scale, abs(loc)) / least, most / self._scale)
            if law is not None and ratio > LARGEST_RATIO:
                raise ValueError(
                    f"sigma and the slab's scale differ by more than {LARGEST_RATIO:g}"
                )
            log_factor, mean = self._slab.update(*self._data)
            if isinstance(self.noisy, slice):
                self.log_factor, self._mean = log_factor, mean
            else:
                self.log_factor[self.noisy], self._mean[self.noisy] = log_factor, mean
        if self.exact.size:
            self._mean[self.exact] = x[self.exact]
            self.log_factor[self.exact] = np.where(x[self.exact] == 0, -np.inf, np.inf)
            low, high = self._law.support()
            seen = x[self.exact]
            outside = self.exact[(seen != 0) & ((seen < low) | (seen > high))]
            if outside.size:
                raise ValueError(
                    f"x is outside the slab at position {outside[0]}, where sigma is 0"
                )

    @cached_property
    def distribution(self) -> Distribution:
        """The slab as a scipy distribution."""
        return cast(Distribution, as_distribution(self.learned) if self.learned else self._given)

    @cached_property
    def _law(self) -> Frozen:
        return frozen(self.distribution)

    def _assemble(
        self, noisy: Callable[..., FloatArray], exact: ArrayLike, blank: Callable[[], ArrayLike]
    ) -> FloatArray:
        """Gather a quantity over the three kinds of coordinate."""
        if isinstance(self.noisy, slice):
            return noisy(*self._data)
        result = np.empty(self.x.size)
        if self.noisy.size:
            result[self.noisy] = noisy(*self._data)
        result[self.exact] = exact
        if self._blank.size:
            result[self._blank] = blank()
        return result

    @cached_property
    def mean(self) -> FloatArray:
        """The conditional means."""
        if self._blank.size:
            mean = float(self._law.mean())
            if not math.isfinite(mean):
                raise ValueError(
                    f"the slab has no mean, so neither has position {self._blank[0]}, where sigma "
                    "is infinite; use the median"
                )
            self._mean[self._blank] = mean
        return self._mean

    def sd(self) -> FloatArray:
        """Return the conditional standard deviations."""
        return self._assemble(
            self._slab.sd, 0, lambda: np.nan_to_num(self._law.std(), nan=np.inf, posinf=np.inf)
        )

    def signs(self, index: IntArray) -> FloatArray:
        """Return two rows: the conditional probabilities of a negative and a positive mean."""
        x, sigma = self.x[index], self.sigma[index]
        noisy, blank = (sigma > 0) & (sigma < np.inf), sigma == np.inf
        if noisy.all():
            return self._slab.signs(x, sigma)
        result = np.array([x < 0, x > 0], dtype=float)
        if noisy.any():
            result[:, noisy] = self._slab.signs(x[noisy], sigma[noisy])
        if blank.any():
            result[:, blank] = [[self._law.cdf(0)], [self._law.sf(0)]]
        return result

    def log_densities(self) -> tuple[FloatArray, FloatArray]:
        """Return log densities under the spike and the slab; both are 0 if sigma is infinite."""
        seen = self.x[self.exact]
        if isinstance(self._slab, LaplaceSlab):  # scipy's logpdf underflows in the tails.
            slab = -np.abs(seen - self._slab.loc) / self._scale - math.log(2 * self._scale)
        else:
            slab = self._law.logpdf(seen) if seen.size else seen
        return (
            self._assemble(log_null, 0, lambda: 0),
            self._assemble(self._slab.log_marginal, slab, lambda: 0),
        )

    def quantile(self, index: IntArray, level: FloatArray) -> FloatArray:
        """Return the conditional quantile of coordinate ``index[i]`` at ``level[i]``."""
        level = np.clip(level, 1e-300, 1 - 2**-53)
        result, sigma = self.x[index], self.sigma[index]
        noisy, blank = (sigma > 0) & (sigma < np.inf), sigma == np.inf
        result[noisy] = self._slab.quantile(self.x, self.sigma, index[noisy], level[noisy])
        if blank.any():
            result[blank] = self._law.ppf(level[blank])
        return result
