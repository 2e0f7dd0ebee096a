"""The law of the thresholded statistic T_r(d), with no simulation."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from companion._common.types import FloatArray
from companion._common.validation import count, finite_array, real
from companion.additive.compound import Compound
from companion.additive.exceedance import ActiveExceedance, Exceedance, NullExceedance
from companion.additive.statistics import conditional_mean
from companion.numerics import chi2

_MOST_DISTINCT = 10_000
# A tilt that shifts a term by fewer standard deviations than this is lost in rounding error.
_SLIGHT = 1e-3


class ThresholdedLaw:
    """The law of T_r(d). Make one with `thresholded_law`.

    Attributes
    ----------
    atom : float
        P(T = 0): the chance that no column passes the threshold.

    Examples
    --------
    >>> law = thresholded_law(p=100, d=2, r=3)
    >>> print(f"{law.atom:.3f} {law.sf(5):.3f}")
    0.664 0.012
    """

    def __init__(self, p: int, d: int, r: float, active: dict[float, int]) -> None:
        self._d, self._threshold = d, d + r**2
        self._centre = float(conditional_mean(d, r))
        self._parts: list[Exceedance] = [
            ActiveExceedance(float(number), d, self._threshold, energy)
            for energy, number in active.items()
            if ActiveExceedance.can_pass(number, d, self._threshold, energy)
        ]
        self._null = not active
        self._idle = float(p - sum(active.values()))
        if self._idle:
            self._parts.append(NullExceedance(self._idle, d, self._threshold))
        self._log_atom = sum(part.count * part.log_miss for part in self._parts)
        self.atom = math.exp(self._log_atom)
        # Parts that all but never pass would only widen the window.
        sizes = [math.log(part.count) + part.log_pass for part in self._parts]
        # The mean of an active column's term is known to 1e-13, and counts once for each passing.
        spread = np.logaddexp.reduce(sizes, initial=0) / 2
        if any(
            isinstance(part, ActiveExceedance) and size > spread + math.log(1e8)
            for part, size in zip(self._parts, sizes, strict=True)
        ):
            raise ValueError("counts is too large: rounding error would swamp the law's spread")
        self._common = [part for part, size in zip(self._parts, sizes, strict=True) if size > -40]

    @cached_property
    def _body(self) -> Compound | None:
        several = sum(part.count for part in self._common) > 1
        return Compound(self._common, self._centre) if several else None

    def logsf(self, x: ArrayLike) -> FloatArray:
        """log P(T > x). Below -800 it is Chernoff's upper bound."""
        points = np.asarray(x, float)
        if np.isnan(points).any():
            raise ValueError("x has NaN")
        flat = np.clip(points.ravel(), -1e300, 1e300)
        logs = np.where(flat < 0, self._log_atom, -np.inf)
        for part in self._parts:
            others = self._log_atom - part.log_miss + math.log(part.count)
            logs = np.logaddexp(logs, others + part.log_sf(flat + self._centre))
        several, noise = self._body.log_sf(flat) if self._body else (flat - np.inf, logs + 40)
        if self._null and self._idle > 1:
            self._refine(flat, logs, several, noise)
        logs = np.minimum(np.logaddexp(logs, several), 0)
        return np.where(points == np.inf, -np.inf, logs.reshape(points.shape))[()]

    def sf(self, x: ArrayLike) -> FloatArray:
        """P(T > x)."""
        return np.exp(self.logsf(x))

    def cdf(self, x: ArrayLike) -> FloatArray:
        """P(T <= x)."""
        return -np.expm1(self.logsf(x)) + 0.0

    def log_pvalue(self, x: ArrayLike) -> FloatArray:
        """log P(T >= x), which counts the atom at 0."""
        return self.logsf(np.where(np.asarray(x) == 0, -5e-324, x))

    def isf(self, q: ArrayLike) -> FloatArray:
        """The smallest x with P(T > x) <= q, for 0 < q < 1."""
        levels = finite_array("q", q)
        if levels.min() <= 0 or levels.max() >= 1:
            raise ValueError("q must lie strictly between 0 and 1")
        return np.vectorize(self._quantile, otypes=[float])(levels)[()]

    def _quantile(self, level: float) -> float:
        above, at_least = self.sf([0, -5e-324])
        if above <= level < at_least:
            return 0.0
        sign = 1 if above > level else -1
        width = self._centre - self._threshold
        if self._body:
            width = (self._body.high - self._body.low) / 16

        def excess(x: float) -> float:
            return max(float(self.logsf(x)), -1e3) - math.log(level)

        near = sign * 5e-324
        if self._body and self._body.low > 0:
            near = self._body.low if excess(self._body.low) > 0 else near
        while sign * excess(near + sign * width) > 0:
            near, width = near + sign * width, 1.3 * width
            if abs(near) > 1e200:
                raise ValueError(f"q = {level!r} is closer to 0 or 1 than the law resolves")
        return optimize.brentq(excess, near, near + sign * width, xtol=1e-10 * width)

    def _refine(
        self, x: FloatArray, single: FloatArray, several: FloatArray, noise: FloatArray
    ) -> None:
        """Recompute `several` under a tilt wherever rounding error would show in the total."""
        rough = noise > np.logaddexp(single, several) - 8
        while rough.any():
            first = np.flatnonzero(rough)[np.argmin(x[rough])]
            tilt, bound = self._best_tilt(x[first])
            if bound < max(single[first] - 12, -800):
                several[first] = bound
            else:
                part = NullExceedance(self._idle, self._d, self._threshold, tilt)
                several[rough], noise[rough] = Compound([part], self._centre, tilt).log_sf(x[rough])
                rough &= noise > np.logaddexp(single, several) - 12
            rough[first] = False

    def _best_tilt(self, x: float) -> tuple[float, float]:
        """The tilt that minimises Chernoff's bound for two or more passing, and its log."""
        null, p, d = self._parts[0], self._idle, self._d
        expected = math.exp(math.log(p) + null.log_pass)
        if expected * _SLIGHT > 1:
            spread = math.sqrt(chi2.tail_variance(self._threshold, d))
            shift = float(x) / expected / spread
            if shift < _SLIGHT:
                # The normal law's bound. The last factor covers a skewness of up to 3.
                return shift / spread, -expected * shift * shift / 2 * (1 - shift)

        def bound(log_scale: float) -> float:
            tilt = -math.expm1(-log_scale) / 2
            log_tilted = float(chi2.log_tilted_sf(self._threshold, d, log_scale))
            log_odds = log_tilted - tilt * self._centre - null.log_miss
            log_rate = math.log(p) + log_odds
            if log_rate < -1:
                return self._log_atom + 2 * log_rate - tilt * x
            total = p * float(special.softplus(log_odds))
            return self._log_atom + total + math.log(special.gammainc(2, total)) - tilt * x

        best = optimize.minimize_scalar(
            lambda u: bound(math.exp(u)), bounds=(-25, 3), method="bounded", options={"xatol": 1e-3}
        )
        return -math.expm1(-math.exp(best.x)) / 2, best.fun


def thresholded_law(
    *, p: int, d: int, r: float, energies: ArrayLike = (), counts: ArrayLike = 1
) -> ThresholdedLaw:
    """The exact law of T_r(d), equation (12) of Kotekal and Gao.

    Parameters
    ----------
    p : int
        The number of columns, at most 1e300. The cost does not grow with it.
    d : int
        The truncation, at most 1e12.
    r : float
        A column counts when its energy is at least d + r^2.
    energies : array_like, optional
        The noncentralities n |theta_j|^2 of the active columns, within their first `d`
        coefficients: at most 10,000 distinct values, each at most 1e12. By default, the null.
    counts : array_like, optional
        How many columns have each of the `energies`.

    Returns
    -------
    ThresholdedLaw
        It has ``sf``, ``logsf``, ``cdf`` and ``isf``. The absolute error is below 1e-5. The
        null's upper tail also has a relative error below 1%, down to 1e-300.

    Examples
    --------
    >>> law = thresholded_law(p=10**9, d=8, r=6)
    >>> print(f"{law.isf(0.05):.1f}")
    90.3
    """
    p, d = count("p", p, high=1e300), count("d", d, high=1e12)
    r = real("r", r, low=0, high=1e6)
    active: dict[float, int] = {}
    if np.size(energies):
        values = finite_array("energies", np.atleast_1d(energies), ndim=1)
        numbers = finite_array("counts", counts)
        if values.min() < 0 or values.max() > 1e12:
            raise ValueError("energies must lie between 0 and 1e12")
        if numbers.shape not in ((), values.shape) or (numbers < 0).any() or (numbers % 1).any():
            raise ValueError("counts must be whole numbers, one for each of the energies")
        distinct, which = np.unique(values, return_inverse=True)
        if len(distinct) > _MOST_DISTINCT:
            raise ValueError(f"energies may have at most {_MOST_DISTINCT} distinct values")
        totals = np.bincount(which, np.broadcast_to(numbers, values.shape))
        if totals.sum() > p:
            raise ValueError(f"energies describes {totals.sum():g} columns, more than p")
        active = {e: int(k) for e, k in zip(distinct.tolist(), totals, strict=True) if e and k}
    return ThresholdedLaw(p, d, r, active)
