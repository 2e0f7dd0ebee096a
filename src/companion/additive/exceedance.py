"""The law of one column's energy, given that it passes a threshold."""

import math

import numpy as np
from numpy.polynomial import Chebyshev

from companion._common.types import FloatArray
from companion.numerics import chi2
from companion.numerics.fourier import PANEL_PHASE, gauss_panels

# The root of an energy is within 9.5 of its centre, but for a chance below 1e-19.
_REACH = 9.5


def _noncentral_pdf(x: FloatArray, d: int, energy: float) -> FloatArray:
    if d + energy < 1e5:
        from scipy.stats import ncx2

        return ncx2.pdf(x, d, energy)
    # The corrected saddle-point density has relative error near (d + energy)^-2.
    excess, slope = x - d - energy, d + 2 * energy
    u = 2 * excess / (slope + np.sqrt(slope**2 + 4 * energy * excess))
    y = 1 + u
    k2, k3, k4 = (2 * y**2 * (d + 2 * energy * y), 8 * y**3 * (d + 3 * energy * y), 48 * y**4)
    correction = 1 + k4 * (d + 4 * energy * y) / (8 * k2**2) - 5 * k3**2 / (24 * k2**3)
    exponent = d / 2 * (np.log1p(u) - u) - energy / 2 * u**2
    return correction * np.exp(exponent) / np.sqrt(2 * np.pi * k2)


class Exceedance:
    """An energy given that it is at least `threshold`, for `count` like columns.

    Attributes
    ----------
    log_pass, log_miss : float
        The log chances that the energy passes the threshold, and that it does not.
    low, high : float
        The range that holds all but 1e-19 of the conditional law.
    """

    count: float
    log_pass: float
    log_miss: float
    low: float
    high: float

    def log_density(self, x: FloatArray) -> FloatArray:
        """The log density of the energy, up to a constant."""
        raise NotImplementedError

    def log_sf(self, x: FloatArray) -> FloatArray:
        """log P(energy > x, energy >= threshold)."""
        raise NotImplementedError

    def atoms(self, frequency: float) -> tuple[FloatArray, FloatArray]:
        """Points and log probabilities that integrate waves up to `frequency` exactly."""
        panels = 3 + int(frequency * (self.high - self.low) / PANEL_PHASE)
        edges = np.linspace(self.low, self.high, panels + 1)
        # The density may have a pole at 0, so panels shrink towards it.
        graded = self.low * 16.0 ** np.arange(1, math.log(edges[1] / self.low, 16))
        points, weights = gauss_panels(np.concatenate([edges[:1], graded, edges[1:]]))
        logs = self.log_density(points) + np.log(weights)
        logs -= logs.max()
        return points, logs - np.log(np.exp(logs).sum())


class NullExceedance(Exceedance):
    """A central chi-square. Its range covers the law after a tilt by exp(tilt * energy)."""

    def __init__(self, count: float, d: int, threshold: float, tilt: float = 0) -> None:
        self.count, self._d, self._threshold = count, d, threshold
        self.log_pass = float(chi2.log_sf(threshold, d))
        self.log_miss = math.log1p(-math.exp(self.log_pass))
        scale = 1 / (1 - 2 * tilt)
        start = max(math.sqrt(threshold / scale) - math.sqrt(d), 0)
        self.low = threshold
        self.high = scale * (math.sqrt(d) + math.hypot(start, _REACH)) ** 2

    def log_density(self, x: FloatArray) -> FloatArray:
        return chi2.log_pdf(x, self._d)

    def log_sf(self, x: FloatArray) -> FloatArray:
        return chi2.log_sf(np.maximum(x, self._threshold), self._d)


class ActiveExceedance(Exceedance):
    """A noncentral chi-square, through a polynomial in the energy's root."""

    def __init__(self, count: float, d: int, threshold: float, energy: float) -> None:
        self.count = count
        centre = math.sqrt(d + energy)
        root = math.sqrt(threshold)
        ends = max(root, centre - _REACH), centre + math.hypot(max(root - centre, 0), _REACH)
        self.low, self.high = ends[0] ** 2, ends[1] ** 2

        def log_density(y: FloatArray) -> FloatArray:
            return np.log(_noncentral_pdf(y**2, d, energy))

        self._log_density = Chebyshev.interpolate(log_density, 55, ends)
        density = Chebyshev.interpolate(lambda y: 2 * y * np.exp(self._log_density(y)), 95, ends)
        self._sf = -density.integ(lbnd=ends[1])
        if ends[0] > root:
            # It is sure to pass. A miss made of rounding error would stretch the law back to 0.
            self._sf /= self._sf(ends[0])
        chance = min(float(self._sf(ends[0])) if ends[0] == root else 1, 1 - 1e-16)
        self.log_pass, self.log_miss = math.log(chance), math.log1p(-chance)

    @staticmethod
    def can_pass(count: float, d: int, threshold: float, energy: float) -> bool:
        """Whether the chance that any of `count` columns passes may be above 1e-17."""
        gap = math.sqrt(threshold) - math.sqrt(d + energy)
        return gap < math.sqrt(2 * (math.log(count) + 40))

    def log_density(self, x: FloatArray) -> FloatArray:
        return self._log_density(np.sqrt(x))

    def log_sf(self, x: FloatArray) -> FloatArray:
        tail = self._sf(np.sqrt(np.clip(x, self.low, self.high)))
        return np.where(x < self.high, np.log(np.maximum(tail, 1e-300)), -np.inf)
