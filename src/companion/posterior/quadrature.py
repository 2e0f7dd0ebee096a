"""Adaptive quadrature of slab times likelihood, for many observations at once.

The variable is y = (theta - mode) / sigma, and the integrand is kept on the log scale, so a peak
is found and resolved wherever it lies. Panels use the Clenshaw-Curtis rule: it includes the ends,
so it sees a peak at a breakpoint, and its series gives an error estimate and the quantiles.
"""

from typing import Any, Protocol

import numpy as np
from numpy.polynomial.chebyshev import chebint, chebpts2, chebval, chebvander
from numpy.typing import ArrayLike

from companion._common.types import FloatArray, IntArray
from companion.posterior.chunks import chunks
from companion.posterior.slabs import LOG_ROOT_2PI

_NODES = chebpts2(25)
_TRANSFORM = np.linalg.inv(chebvander(_NODES, _NODES.size - 1)).T
_INTEGRAL = chebint(np.eye(_NODES.size), lbnd=-1, axis=1)
_WEIGHTS = _TRANSFORM @ _INTEGRAL.sum(axis=1)
_FIT_NODES = chebpts2(96)
_EPS = np.finfo(float).eps
_ULPS = 64 * _EPS  # The relative width below which rounding hides a panel's shape.
_TOLERANCE = 1e-12
_MOST_PANELS = 4000


class Frozen(Protocol):
    """The methods of a frozen scipy distribution that a slab needs."""

    def logpdf(self, x: ArrayLike, /) -> FloatArray: ...
    def cdf(self, x: ArrayLike, /) -> FloatArray: ...
    def sf(self, x: ArrayLike, /) -> FloatArray: ...
    def ppf(self, q: ArrayLike, /) -> FloatArray: ...
    def support(self) -> tuple[float, float]: ...
    def median(self) -> float: ...
    def mean(self) -> float: ...
    def std(self) -> float: ...


class Density:
    """A frozen scipy distribution, with the points at which its shape may change."""

    def __init__(self, law: Frozen) -> None:
        self.law = law
        self.low, self.high = (float(end) for end in law.support())
        self.landmarks = np.asarray(law.ppf([0.001, 0.25, 0.5, 0.75, 0.999]), dtype=float)
        self.median = float(self.landmarks[2])
        self.spread = float(self.landmarks[3] - self.landmarks[1])
        self.margin = 1e-100 * self.spread
        self._inside = (
            np.nextafter(self.low + self.margin, np.inf),
            np.nextafter(self.high - self.margin, -np.inf),
        )

    def log(self, theta: FloatArray) -> FloatArray:
        """Return the log density, with poles made finite and the support's ends moved inside."""
        with np.errstate(all="ignore"):
            values = self.law.logpdf(np.clip(theta, *self._inside))
        if np.isnan(values).any():
            # Some formulas give 0 * inf where the density vanishes at an end of its support.
            at_end = np.minimum(theta - self.low, self.high - theta) < 1e-12 * self.spread
            values = np.where(np.isnan(values) & at_end, -np.inf, values)
        if np.isnan(values).any():
            raise ValueError(f"slab.logpdf is NaN at {theta[np.isnan(values)][0]:g}")
        return np.where(values == np.inf, 40 - np.log(self.spread), values)

    def mass(self, low: FloatArray, high: FloatArray) -> FloatArray:
        """Return the probability of each interval, from the nearer tail."""
        law = self.law
        return np.where(low < self.median, law.cdf(high) - law.cdf(low), law.sf(low) - law.sf(high))


class Mesh:
    """Panels that resolve the conditional law of each mean, sorted by observation and position."""

    def __init__(self, density: Density, x: FloatArray, sigma: FloatArray) -> None:
        self._density, self._x, self._sigma = density, x, sigma
        self._mode = mode = _find_mode(density, x, sigma)
        self._pull = (x - mode) / sigma
        self._fit_large_logs()
        marks = (np.append(density.landmarks, 0) - mode[:, None]) / sigma[:, None]
        cuts = np.column_stack([marks, self._pull, np.tile([-10, -4, 0, 4, 10], (x.size, 1))])
        cuts = np.column_stack([cuts, cuts.min(axis=1) - 10, cuts.max(axis=1) + 10])
        special = np.array([density.median, 0, density.low, density.high])
        special = (special[:, None, None] - mode[:, None]) / sigma[:, None]
        # Beside a pole, a panel whose nodes all round to one theta would pass for a smooth one.
        rounding = np.minimum(_ULPS * (np.abs(mode / sigma)[:, None] + np.abs(cuts)), 1)
        rounding += density.margin / sigma[:, None]
        for point in special:
            cuts = np.where(np.abs(cuts - point) < rounding, point, cuts)
        cuts = np.sort(np.clip(cuts, *special[2:]), axis=1)
        owner, column = np.nonzero(np.diff(cuts, axis=1) > 0)
        self._refine(owner, cuts[owner, column], cuts[owner, column + 1])

    def _fit_large_logs(self) -> None:
        """Where log g is so large that its rounding would move the mean, fit it on a wide span."""
        density, mode, sigma = self._density, self._mode, self._sigma
        self._level = np.nan_to_num(density.log(mode), neginf=0)
        self._noise = _EPS * np.abs(self._level)
        self._span, self._powers = np.zeros(mode.size), np.zeros((10, mode.size))
        large = np.flatnonzero(self._noise > 1e-12)
        if not large.size:
            return
        span = 0.05 * np.abs(mode[large] - density.median)
        values = density.log(mode[large, None] + span[:, None] * _FIT_NODES)
        values = np.maximum(values - self._level[large, None], -1e300)
        powers = np.polynomial.polynomial.polyfit(_FIT_NODES, values.T, 9)
        residual = np.abs(np.polynomial.polynomial.polyval(_FIT_NODES, powers) - values).max(axis=1)
        smooth = residual < 8 * self._noise[large]
        fitted = large[smooth]
        self._span[fitted] = span[smooth] / sigma[fitted]
        self._powers[1:, fitted] = powers[1:, smooth]

    def _log_integrand(self, owner: IntArray, y: FloatArray) -> FloatArray:
        """Return the log of slab times likelihood, relative to its value at the mode."""
        theta = self._mode[owner, None] + self._sigma[owner, None] * y
        log_slab = self._density.log(theta) - self._level[owner, None]
        result = log_slab + y * (self._pull[owner, None] - y / 2)
        rows = np.flatnonzero(np.abs(y[:, [0, -1]]).max(axis=1) < self._span[owner])
        if rows.size:
            span, powers = self._span[owner[rows], None], self._powers[:, owner[rows], None]
            t = y[rows] / span
            slope = powers[1] / span + self._pull[owner[rows], None]
            curve = np.polynomial.polynomial.polyval(t, powers[2:], tensor=False)
            result[rows] = y[rows] * (slope - y[rows] / 2) + t**2 * curve
        # Many scipy densities underflow near exp(-745), which would pass for the end of the slab.
        edge = (log_slab + self._level[owner, None] < -700) & (result > -30)
        if edge.any():
            for row in np.flatnonzero(edge.any(axis=1) & np.isinf(log_slab).any(axis=1)):
                self._refuse(owner[row], "slab.logpdf underflows there")
        return result

    def _panels(self, owner: IntArray, low: FloatArray, high: FloatArray) -> list[Any]:
        """Return the arguments, then the panels' log scales, scaled values and scaled errors."""
        radius = (high - low) / 2
        logs = self._log_integrand(owner, (low + radius)[:, None] + radius[:, None] * _NODES)
        peak = np.maximum(logs.max(axis=1), -1e300)
        values = np.exp(logs - peak[:, None])
        error = np.abs(values @ _TRANSFORM[:, -3:]).max(axis=1)
        scale = peak + np.log(radius)
        # On a sliver around a pole or a jump the likelihood is flat, and the slab's cdf is exact.
        sigma, mode, pull = self._sigma[owner], self._mode[owner], self._pull[owner]
        unit = np.minimum(1 / (1 + np.abs(pull - low)), self._density.spread / sigma)
        least = 1e-9 * unit + _ULPS * (np.abs(mode) / sigma + np.abs(low))
        sliver = np.flatnonzero((radius < least) & (error > 1e-6))
        if sliver.size:
            ends = self._positions(owner[sliver], np.array([low[sliver], high[sliver]]))
            with np.errstate(divide="ignore"):
                log_mass = np.log(np.maximum(self._density.mass(*ends), 0) / sigma[sliver] / 2)
            y = (low + radius)[sliver]
            log_mass += y * (pull[sliver] - y / 2) - self._level[owner[sliver]]
            scale[sliver], values[sliver] = np.maximum(log_mass, -1e300), 1
        error[radius < least] = 0
        return [owner, low, high, scale, values, error]

    def _positions(self, owner: IntArray, y: FloatArray) -> FloatArray:
        """Return theta, exact at zero and at the support's ends: a pole has mass within an ulp."""
        mode, sigma = self._mode[owner], self._sigma[owner]
        marks = [
            y == (point - mode) / sigma for point in (self._density.low, self._density.high, 0)
        ]
        return np.select(marks, [-np.inf, np.inf, 0], mode + sigma * y)

    def _refine(self, owner: IntArray, low: FloatArray, high: FloatArray) -> None:
        """Halve panels until each one's error is negligible beside its observation's total."""
        size = self._x.size
        panels = self._panels(owner, low, high)
        tolerance = np.where(self._span > 0, _TOLERANCE, _TOLERANCE + 4 * self._noise)
        while True:
            owner, low, high, scale, values, error = panels
            peak = np.full(size, -np.inf)
            np.maximum.at(peak, owner, scale)
            factor = np.exp(scale - peak[owner])
            mass = factor * (values @ _WEIGHTS)
            total = np.bincount(owner, mass, size)
            if not (total > 0).all():
                self._refuse(int(total.argmin()), "slab.logpdf shows no mass nearby")
            rough = factor * error > (tolerance * total)[owner]
            if not rough.any():
                break
            if np.bincount(owner).max() > _MOST_PANELS:
                self._refuse(int(np.bincount(owner).argmax()), "the quadrature does not converge")
            middle = (low[rough] + high[rough]) / 2
            halves = self._panels(
                np.tile(owner[rough], 2),
                np.concatenate([low[rough], middle]),
                np.concatenate([middle, high[rough]]),
            )
            panels = [
                np.concatenate([old[~rough], new]) for old, new in zip(panels, halves, strict=True)
            ]
        order = np.lexsort((low, owner))
        order = order[mass[order] > 0]
        self._owner, self._radius = owner[order], (high - low)[order] / 2
        self._centre = low[order] + self._radius
        self._values = values[order] * (factor / total[owner])[order, None]
        self._log_total = peak + np.log(total)

    def _refuse(self, index: int, cause: str) -> None:
        raise ValueError(f"the slab cannot be integrated at x = {self._x[index]:g}: {cause}")

    def summary(self) -> FloatArray:
        """Return rows of log Bayes factor, log marginal, mean / sigma, log sd, P(mean < 0)."""
        owner, sigma, size = self._owner, self._sigma, self._x.size
        y = self._centre[:, None] + self._radius[:, None] * _NODES
        mean = np.bincount(owner, (self._values * y) @ _WEIGHTS, size)
        variance = np.bincount(
            owner, (self._values * (y - mean[owner, None]) ** 2) @ _WEIGHTS, size
        )
        rough = (self._span == 0) & (self._noise**2 * variance > 1e-16)
        if rough.any():
            self._refuse(int(rough.argmax()), "slab.logpdf has too few digits there")
        origin = self._mode / sigma
        negative = np.bincount(
            owner, (self._values @ _WEIGHTS) * (self._centre < -origin[owner]), size
        )
        log_integral = self._log_total + self._level
        return np.array(
            [
                log_integral + np.log(sigma) + origin * (self._pull + origin / 2),
                log_integral - self._pull**2 / 2 - LOG_ROOT_2PI,
                origin + mean,
                np.log(np.maximum(variance, 1e-300)) / 2 + np.log(sigma),
                negative,
            ]
        )

    def quantile(self, index: IntArray, level: FloatArray) -> FloatArray:
        """Return the quantile of observation ``index[i]`` at ``level[i]``."""
        series = self._values @ _TRANSFORM
        mass = self._values @ _WEIGHTS
        first = np.searchsorted(self._owner, np.arange(self._x.size + 1))
        column = np.arange(mass.size) - first[self._owner]
        table = np.zeros((self._x.size, column.max() + 2))
        table[self._owner, column + 1] = mass
        table = np.cumsum(table, axis=1)
        result = np.empty(index.size)
        for block in chunks(index.size, 2048):
            owner = index[block]
            place = (table[owner, 1:] < level[block, None]).sum(axis=1)
            panel = np.minimum(first[owner] + place, first[owner + 1] - 1)
            target = np.clip(level[block] - table[owner, column[panel]], 0, mass[panel])
            t = _invert(series[panel], target, mass[panel])
            y = self._centre[panel] + self._radius[panel] * t
            result[block] = self._mode[owner] + self._sigma[owner] * y
        return np.clip(result, self._density.low, self._density.high)


def _invert(series: FloatArray, target: FloatArray, mass: FloatArray) -> FloatArray:
    """Find where the integral from -1 of each series reaches `target`, by bracketed Newton."""
    integral = series @ _INTEGRAL
    result = 2 * target / mass - 1
    active = np.arange(target.size)
    low, high = np.full(target.size, -1.0), np.ones(target.size)
    for _ in range(60):
        t = result[active]
        miss = chebval(t, integral[active].T, tensor=False) - target[active]
        slope = np.maximum(chebval(t, series[active].T, tensor=False), 1e-300)
        low, high = np.where(miss < 0, t, low), np.where(miss < 0, high, t)
        step = t - miss / slope
        result[active] = np.where((step >= low) & (step <= high), step, (low + high) / 2)
        moving = np.abs(result[active] - t) > 1e-11
        active, low, high = active[moving], low[moving], high[moving]
        if not active.size:
            break
    return result


def _find_mode(density: Density, x: FloatArray, sigma: FloatArray) -> FloatArray:
    """Return a point near the peak of slab times likelihood, between x and the slab's median."""
    best = np.clip(x, density.low, density.high)
    start, stop = best.copy(), np.full(x.size, density.median)
    active = np.arange(x.size)
    fractions = np.linspace(0, 1, 9)
    for _ in range(200):
        grid = start[:, None] + (stop - start)[:, None] * fractions
        # Measured from the start, the log likelihood keeps its digits as the bracket shrinks.
        y = (grid - start[:, None]) / sigma[active, None]
        height = density.log(grid) + y * (((x[active] - start) / sigma[active])[:, None] - y / 2)
        rows = np.arange(active.size)
        peak = 8 - height[:, ::-1].argmax(axis=1)
        best[active] = grid[rows, peak]
        before, after = np.maximum(peak - 1, 0), np.minimum(peak + 1, 8)
        start, stop = grid[rows, before], grid[rows, after]
        flat = np.minimum(height[rows, before], height[rows, after]) > height[rows, peak] - 2
        width = np.abs(stop - start)
        fine = width < 1e-6 * np.minimum(sigma[active], density.spread) + 4 * _EPS * np.abs(start)
        going = ~(fine | (flat & (width < 4 * sigma[active])))
        active, start, stop = active[going], start[going], stop[going]
        if not active.size:
            break
    return best
