"""Each coordinate's law given that it is nonzero, with noise levels of zero and infinity."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from companion._common.types import FloatArray, IntArray
from companion.posterior.general_slabs import CauchySlab, QuadratureSlab
from companion.posterior.slabs import LaplaceSlab, NormalSlab, Slab, log_null

# Ratios of x, sigma and the slab's scale stay below this, so that their squares are finite.
LARGEST_RATIO = 1e50


def _recognise(law: Any) -> tuple[Slab, float, float]:
    """Return the best implementation of a frozen distribution, its centre and its scale."""
    from scipy import stats

    family = getattr(law, "dist", law)
    if not isinstance(family, stats.rv_continuous) or (family is law and family.numargs):
        raise ValueError(
            "slab must be a frozen continuous scipy distribution, such as "
            f"scipy.stats.laplace(scale=2), got {law!r}"
        )
    kind: type | None = type(family)
    if kind in (type(stats.laplace), type(stats.norm), type(stats.cauchy)) and family is not law:
        given = {"loc": 0, "scale": 1} | dict(zip(("loc", "scale"), law.args, strict=False))
        loc, scale = ((given | law.kwds)[name] for name in ("loc", "scale"))
    else:
        kind = None
        with np.errstate(invalid="ignore"):
            loc, scale = law.median(), (law.ppf(0.75) - law.ppf(0.25)) / 2
    if np.ndim(loc) or np.ndim(scale):
        raise ValueError("slab must be one distribution, but its parameters are arrays")
    loc, scale = float(loc), float(scale)
    if not (math.isfinite(loc) and 0 < scale < math.inf):
        raise ValueError("slab has invalid parameters: it needs a finite centre and positive scale")
    if kind is type(stats.laplace):
        return LaplaceSlab(loc, scale), loc, scale
    if kind is type(stats.norm):
        return NormalSlab(loc, scale), loc, scale
    if kind is type(stats.cauchy):
        return CauchySlab(law, loc, scale), loc, scale
    return QuadratureSlab(law), loc, scale


class Coordinates:
    """The conditional laws of all n means under the slab `law`, or the default if it is None."""

    def __init__(self, x: FloatArray, sigma: FloatArray, law: Any) -> None:
        self.x, self._given = x, law
        self.exact = np.flatnonzero(np.broadcast_to(sigma == 0, x.shape))
        self._blank = np.flatnonzero(np.broadcast_to(sigma == np.inf, x.shape))
        self._noisy: IntArray | slice = slice(None)
        self.sigma = np.broadcast_to(sigma, x.shape)
        if self.exact.size or self._blank.size:
            self._noisy = np.flatnonzero((self.sigma > 0) & (self.sigma < np.inf))
            sigma = self.sigma[self._noisy]
        self._data = x[self._noisy], self.sigma[self._noisy]
        if law is None:
            self._scale = 2 * float(np.median(sigma)) if sigma.size else 2.0
            self._slab: Slab = LaplaceSlab(0, self._scale)
            loc = 0.0
        else:
            self._slab, loc, self._scale = _recognise(law)
        self.log_factor, self._mean = np.zeros(x.size), np.zeros(x.size)
        if sigma.size:
            self._check_ratios(sigma, loc)
            log_factor, mean = self._slab.update(*self._data)
            if isinstance(self._noisy, slice):
                self.log_factor, self._mean = log_factor, mean
            else:
                self.log_factor[self._noisy], self._mean[self._noisy] = log_factor, mean
        if self.exact.size:
            self._mean[self.exact] = x[self.exact]
            self.log_factor[self.exact] = np.where(x[self.exact] == 0, -np.inf, np.inf)
            low, high = (-np.inf, np.inf) if law is None else law.support()
            seen = x[self.exact]
            outside = self.exact[(seen != 0) & ((seen < low) | (seen > high))]
            if outside.size:
                raise ValueError(
                    f"x is outside the slab at position {outside[0]}, where sigma is 0"
                )

    def _check_ratios(self, sigma: FloatArray, loc: float) -> None:
        with np.errstate(over="ignore"):
            far = np.abs(self._data[0]) > LARGEST_RATIO * sigma
        if far.any():
            position = np.arange(self.x.size)[self._noisy][far.argmax()]
            raise ValueError(f"|x| / sigma is above {LARGEST_RATIO:g} at position {position}")
        least, most = float(sigma.min()), float(sigma.max())
        if max(max(self._scale, abs(loc)) / least, most / self._scale) > LARGEST_RATIO:
            raise ValueError(f"sigma and the slab's scale differ by more than {LARGEST_RATIO:g}")

    @cached_property
    def law(self) -> Any:
        """The slab as a frozen scipy distribution."""
        if self._given is not None:
            return self._given
        from scipy import stats

        return stats.laplace(scale=self._scale)

    def _assemble(
        self, noisy: Callable[..., FloatArray], exact: Any, blank: Callable[[], Any]
    ) -> FloatArray:
        """Gather a quantity over the three kinds of coordinate."""
        if isinstance(self._noisy, slice):
            return noisy(*self._data)
        result = np.empty(self.x.size)
        if self._noisy.size:
            result[self._noisy] = noisy(*self._data)
        result[self.exact] = exact
        if self._blank.size:
            result[self._blank] = blank()
        return result

    @cached_property
    def mean(self) -> FloatArray:
        """The conditional means."""
        if self._blank.size:
            mean = float(self.law.mean())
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
            self._slab.sd, 0, lambda: np.nan_to_num(self.law.std(), nan=np.inf, posinf=np.inf)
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
            result[:, blank] = [[self.law.cdf(0)], [self.law.sf(0)]]
        return result

    def log_densities(self) -> tuple[FloatArray, FloatArray]:
        """Return log densities under the spike and the slab; both are 0 if sigma is infinite."""
        seen = self.x[self.exact]
        if isinstance(self._slab, LaplaceSlab):  # scipy's logpdf underflows in the tails.
            slab = -np.abs(seen - self._slab.loc) / self._scale - math.log(2 * self._scale)
        else:
            slab = self.law.logpdf(seen)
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
            result[blank] = self.law.ppf(level[blank])
        return result
