"""The part of T_r(d)'s law in which two or more columns pass the threshold.

No column passing gives an atom, and one gives a density with a jump. The rest has a
continuous density, so its Fourier series converges quickly.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from companion._common.types import FloatArray
from companion.additive.exceedance import Exceedance, NullExceedance
from companion.numerics.fourier import ComplexArray, series, transform_less_one

_OUTSIDE = 42.0  # the window leaves out a mass of exp(-42)
_RESIDUE = 3e-5  # the size of the transform where it is cut; the error is a tenth of this
_MOST_TERMS = 2**16


class _Terms:
    """The terms E - centre of like columns, as atoms, tilted by exp(tilt * term)."""

    def __init__(self, part: Exceedance, centre: float, tilt: float, frequency: float) -> None:
        points, logs = part.atoms(frequency)
        self.count, self.values, self.weights = part.count, points - centre, np.exp(logs)
        self.log_pass, self.log_miss = part.log_pass, part.log_miss
        self.mean, self.log_mgf = float(self.weights @ self.values), 0.0
        if isinstance(part, NullExceedance):
            # Exactly 0 before the tilt. Rounding error here would be multiplied by p.
            self.mean = 0.0
        if tilt:
            self._tilt(logs, tilt)
        self.chance = math.exp(self.log_pass)
        self.expected = math.exp(math.log(self.count) + self.log_pass)

    def _tilt(self, logs: FloatArray, tilt: float) -> None:
        exponents = tilt * self.values
        if exponents.max() < 1:
            growth = math.log1p(self.weights @ _expm1_less_x(exponents))
            self.mean = float(self.weights @ (self.values * np.expm1(exponents))) / math.exp(growth)
            column = math.log1p(math.exp(self.log_pass) * math.expm1(growth))
        else:
            growth = special.logsumexp(logs + exponents)
            self.mean = np.exp(logs + exponents - growth) @ self.values
            column = float(np.logaddexp(self.log_miss, self.log_pass + growth))
        self.weights = np.exp(logs + exponents - growth)
        self.log_pass, self.log_miss = self.log_pass + growth - column, self.log_miss - column
        self.log_mgf = self.count * column

    def transform_less_one(self, step: float, size: int) -> ComplexArray:
        """The characteristic function of a passing term, less 1, at multiples of `step`."""
        t = step * np.arange(size)
        if t[-1] * np.abs(self.values).max() < 1e-4:
            second, third = (self.weights @ self.values**k for k in (2, 3))
            return np.asarray(1j * t * (self.mean - t**2 * third / 6) - t**2 * second / 2, complex)
        drift = self.mean - self.weights @ self.values
        return transform_less_one(step * self.values, self.weights, size) + 1j * t * drift


def _expm1_less_x(x: FloatArray) -> FloatArray:
    return np.where(np.abs(x) < 1e-4, x * x * (1 / 2 + x / 6), np.expm1(x) - x)


def _window(groups: Sequence[_Terms]) -> tuple[float, float]:
    """Chernoff bounds on the sum, with rare terms made common so that pairs of them fit."""
    boost = max(1.0, 1e-3 / max(sum(g.expected for g in groups), 1e-300))
    rates = [(g, g.expected * boost) for g in groups]
    mean = sum(rate * g.mean for g, rate in rates)
    spreads = [g.weights @ (g.values - g.chance * g.mean) ** 2 for g in groups]
    scale = math.sqrt(sum((rate + 1) * v for (_, rate), v in zip(rates, spreads, strict=True)))
    slopes = np.outer([-1, 1], 1.5 ** np.arange(-5, 10)) / scale
    cumulant = np.zeros_like(slopes)
    with np.errstate(over="ignore", invalid="ignore"):
        for g, rate in rates:
            chance = min(rate / g.count, 1)
            offset = chance * g.mean
            passing = _expm1_less_x(slopes[..., None] * (g.values - offset)) @ g.weights
            missing = _expm1_less_x(-slopes * offset) if chance < 1 - 1e-15 else 0
            cumulant += g.count * np.log1p(chance * passing + (1 - chance) * missing)
    below, above = np.nanmin((cumulant + _OUTSIDE) / np.abs(slopes), axis=1)
    # The series is periodic, so ripples from kinks near the lower end would enter the upper tail.
    return mean - max(below, above / 3), mean + above


def _several(groups: Sequence[_Terms], changes: Sequence[ComplexArray]) -> ComplexArray:
    """The transform of the sum, less its parts with no or one passing column."""
    log_none = sum(g.count * g.log_miss for g in groups)
    pairs = list(zip(groups, changes, strict=True))
    if log_none > -0.1:
        odds = [(g.count, math.exp(g.log_pass - g.log_miss) * (1 + z)) for g, z in pairs]
        whole = special.expm1(sum(count * special.log1p(z) for count, z in odds))
        return math.exp(log_none) * (whole - sum(count * z for count, z in odds))
    with np.errstate(divide="ignore"):  # a column's transform can be 0
        logs = [special.log1p(g.chance * z) for g, z in pairs]
    counts = [g.count for g in groups]
    modulus = np.exp(np.dot(counts, np.real(logs)))
    one = sum(
        math.exp(log_none + math.log(g.count) + g.log_pass - g.log_miss) * (1 + z) for g, z in pairs
    )
    return modulus * np.exp(1j * np.dot(counts, np.imag(logs))) - math.exp(log_none) - one


class Compound:
    """P(T > x, two or more columns pass), by a Fourier series of the tilted law.

    Attributes
    ----------
    low, high : float
        The window outside which the tilted law has no mass to speak of.
    """

    def __init__(self, parts: Sequence[Exceedance], centre: float, tilt: float = 0) -> None:
        self._tilt = tilt
        self.low, self.high = _window([_Terms(part, centre, tilt, 0) for part in parts])
        self._step = 2 * np.pi / (self.high - self.low)
        size = 256
        while True:
            groups = [_Terms(part, centre, tilt, self._step * size) for part in parts]
            changes = [g.transform_less_one(self._step, size) for g in groups]
            transform = _several(groups, changes)
            mass = min(1.0, sum(g.expected for g in groups))
            # With phases removed the transform can only be larger, and cannot revive later.
            with np.errstate(divide="ignore"):
                moduli = [np.expm1(special.log1p(z[size * 3 // 4 :]).real) + 0j for z in changes]
            envelope = _several(groups, moduli)
            excess = np.abs(envelope).max() / (_RESIDUE * max(mass, 1e-300))
            if excess <= 1:
                break
            if size == _MOST_TERMS:
                raise ValueError("the law mixes scales too far apart to be computed to 1e-5")
            # The transform falls at least as the square of the frequency.
            size = min(int(size * min(max(1.1 * math.sqrt(excess), 1.5), 12)), _MOST_TERMS)
        # The terms' rounding errors add up like a random walk, until the series form takes over.
        walk = min(math.sqrt(sum(g.expected for g in groups)), 1e8)
        self._noise = 1e-15 * mass * (10 + walk)
        k = np.arange(size)
        # A smooth cut keeps the error at the density's kinks from ringing into the tails.
        self._coefficients = transform * np.exp(-36 * (k / size) ** 16)
        self._log_mgf = sum(g.log_mgf for g in groups)

    def log_sf(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log probability at each x, and the log of its rounding error."""
        x = np.maximum(x, self.low)
        inside = np.minimum(x, self.high)
        rates = self._tilt + 1j * self._step * np.arange(1, len(self._coefficients))
        terms = np.concatenate([[0], 2 * self._coefficients[1:] / rates])
        sums = series(terms, -self._step * np.append(inside, self.high)).real
        length = self.high - inside
        flat = self._coefficients[0].real * length * special.exprel(-self._tilt * length)
        tail = (
            (flat + sums[:-1] - np.exp(-self._tilt * length) * sums[-1]) * self._step / (2 * np.pi)
        )
        scale = self._log_mgf - self._tilt * x
        with np.errstate(divide="ignore"):
            return scale + np.log(np.maximum(tail, 0)), scale + np.log(self._noise)
