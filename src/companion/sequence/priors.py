"""Priors on the mean v, which give lower bounds.

A prior turns the alternative into one law, with likelihood ratio L against the null. Its
`divergence` is the chi-square divergence E_0 (L - 1)^2, and no test has a sum of errors below its
Bayes risk E_0 min(1, L). A divergence past the range of floats is returned as infinity.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion._common.types import FloatArray, Seed
from companion._common.validation import count, real
from companion.numerics.logs import log_cosh, log_expm1
from companion.numerics.search import increasing_root
from companion.numerics.weighted_chi2 import weighted_chi2_sf
from companion.sequence.blocks import aligned, expand, observations
from companion.sequence.norms import log_norm

_LOG_HEIGHTS = np.linspace(-30, 30, 201)


class ProductPrior(ABC):
    """Independent coordinates, each active with some chance and 0 otherwise."""

    _signs: tuple[int, ...]

    def __init__(
        self, amplitude: ArrayLike, chance: ArrayLike = 1, *, repeats: ArrayLike = 1
    ) -> None:
        self.repeats, self.amplitude, self.chance = aligned(
            repeats, amplitude=amplitude, chance=chance
        )
        if self.chance.min() < 0 or self.chance.max() > 1:
            raise ValueError("chance must lie between 0 and 1")

    @abstractmethod
    def _log_active_divergence(self, square: FloatArray) -> FloatArray:
        """The log divergence of one coordinate that is always active, from z^2."""

    @abstractmethod
    def _log_active_ratio(self, product: FloatArray) -> FloatArray:
        """The log of the mean of exp(sign * z x), from z x."""

    @property
    def factor_divergences(self) -> FloatArray:
        """The squared norm of one coordinate's prior, for each block."""
        with np.errstate(divide="ignore", over="ignore"):
            square = np.minimum(self.amplitude**2, 1e300)
            return np.exp(2 * np.log(self.chance) + self._log_active_divergence(square))

    @property
    def norm(self) -> float:
        """The root of the sum of the coordinates' divergences."""
        with np.errstate(over="ignore"):
            return math.sqrt(self.repeats @ self.factor_divergences)

    @property
    def divergence(self) -> float:
        """The chi-square divergence of the whole mixture from the null."""
        with np.errstate(over="ignore"):
            return float(np.expm1(self.repeats @ np.log1p(self.factor_divergences)))

    def log_likelihood_ratio(self, x: ArrayLike) -> FloatArray:
        """Return log L for each sequence along the last axis of `x`."""
        data = observations(x, self.repeats.sum())
        z, h = expand(self.amplitude, self.repeats), expand(self.chance, self.repeats)
        active = self._log_active_ratio(z * data) - z**2 / 2
        if h.min() == 1:
            return active.sum(axis=-1)
        with np.errstate(divide="ignore"):
            return np.logaddexp(np.log1p(-h), np.log(h) + active).sum(axis=-1)

    def sample(self, size: int, *, rng: Seed = None) -> FloatArray:
        """Draw `size` mean vectors, one in each row."""
        rng = np.random.default_rng(rng)
        z, h = expand(self.amplitude, self.repeats), expand(self.chance, self.repeats)
        shape = (count("size", size), z.size)
        return z * rng.choice(self._signs, shape) * (rng.random(shape) < h)


class TwoPointPrior(ProductPrior):
    """Each coordinate is z with chance h, and otherwise 0, independently.

    Parameters
    ----------
    amplitude, chance : array_like
        The size z of an active coordinate and the chance h of being active, for each block.
    repeats : array_like
        The number of coordinates in each block.

    Examples
    --------
    >>> round(TwoPointPrior(1).divergence, 3)
    1.718
    """

    _signs = (1,)

    def _log_active_divergence(self, square: FloatArray) -> FloatArray:
        return log_expm1(square)

    def _log_active_ratio(self, product: FloatArray) -> FloatArray:
        return product


class ThreePointPrior(ProductPrior):
    """Each coordinate is z or -z with chance h / 2 each, and otherwise 0, independently.

    Parameters
    ----------
    amplitude, chance : array_like
        The size z of an active coordinate and the chance h of being active, for each block.
    repeats : array_like
        The number of coordinates in each block.

    Examples
    --------
    >>> round(ThreePointPrior(1e-3, repeats=2e12).norm, 3)
    1.0
    """

    _signs = (-1, 1)

    def _log_active_divergence(self, square: FloatArray) -> FloatArray:
        return 2 * log_expm1(square) - square - math.log(2)  # log(2 sinh(z^2 / 2)^2)

    def _log_active_ratio(self, product: FloatArray) -> FloatArray:
        return log_cosh(product)


class SphericalPrior:
    """The uniform law on a sphere round 0.

    Parameters
    ----------
    n : int
        The dimension.
    radius : float
        The radius, up to 1e4.

    Examples
    --------
    >>> round(SphericalPrior(10, 3).bayes_risk(), 3)
    0.444
    """

    def __init__(self, n: int, radius: float) -> None:
        self.n, self.radius = count("n", n, high=1e15), real("radius", radius, low=0, high=1e4)

    @property
    def divergence(self) -> float:
        """The chi-square divergence of the mixture from the null."""
        with np.errstate(over="ignore"):
            return float(np.expm1(self._log_mean_exp(np.array(self.radius**2))))

    def log_likelihood_ratio(self, x: ArrayLike) -> FloatArray:
        """Return log L for each sequence along the last axis of `x`."""
        lengths = np.linalg.norm(observations(x, self.n), axis=-1)
        return self._log_mean_exp(self.radius * lengths) - self.radius**2 / 2

    def sample(self, size: int, *, rng: Seed = None) -> FloatArray:
        """Draw `size` mean vectors, one in each row."""
        draws = np.random.default_rng(rng).standard_normal((count("size", size), self.n))
        return self.radius * draws / np.linalg.norm(draws, axis=1, keepdims=True)

    def bayes_threshold(self) -> float:
        """Return the value of |x|^2 above which L exceeds 1."""
        if self.radius < 1e-6:
            return float(self.n)

        def log_ratio(energy: float) -> float:
            product = np.array(self.radius * math.sqrt(energy))
            return float(self._log_mean_exp(product)) - self.radius**2 / 2

        return increasing_root(log_ratio, self.n + self.radius**2 / 4, rtol=1e-14, step=1.1)

    def bayes_risk(self) -> float:
        """Return the least sum of the two errors."""
        energy = self.bayes_threshold()
        miss = weighted_chi2_sf(-energy, -1, df=self.n, noncentrality=self.radius**2)
        return float(weighted_chi2_sf(energy, 1, df=self.n) + miss)

    def _log_mean_exp(self, lengths: FloatArray) -> FloatArray:
        """Return log E exp(length * U_1) for U uniform on the unit sphere.

        It is a Bessel function, but library routines underflow for large
        n; this sums the power series 0F1(n / 2; length^2 / 4) over the terms near the largest.
        """
        half, squares = self.n / 2, np.maximum(lengths[..., None] ** 2 / 4, 1e-300)
        peaks = np.floor(2 * squares / (half + np.sqrt(half**2 + 4 * squares)))
        if peaks.max() > 1e9:
            raise ValueError("radius times the length of x must be below 1e9")
        reach = int(9 * math.sqrt(peaks.max())) + 20
        first = np.maximum(peaks - reach, 0)
        k = first + np.arange(2 * reach)
        # The rising factorial half (half + 1) ... over `first` factors, then term by term.
        some = np.maximum(first, 1)
        rising = np.where(first > 0, special.gammaln(some) - special.betaln(half, some), 0)
        start = first * np.log(squares) - special.gammaln(first + 1) - rising
        later = special.logsumexp(np.cumsum(np.log(squares / ((k + 1) * (half + k))), axis=-1), -1)
        return start[..., 0] + special.softplus(later)


class OrthogonalPrior:
    """One coordinate, chosen at random, has a positive mean; the others have mean 0.

    Parameters
    ----------
    amplitude : array_like
        The chosen coordinate's mean, for each block of coordinates.
    odds : array_like
        A coordinate's chance of being chosen is proportional to its block's odds.
    repeats : array_like
        The number of coordinates in each block.

    Examples
    --------
    >>> np.round(OrthogonalPrior(4, repeats=16).risk_bracket(), 2)
    array([0.11, 0.15])
    """

    def __init__(
        self, amplitude: ArrayLike, odds: ArrayLike = 1, *, repeats: ArrayLike = 1
    ) -> None:
        self.repeats, self.amplitude, odds = aligned(repeats, amplitude=amplitude, odds=odds)
        if odds.min() <= 0 or not 1e-100 < self.amplitude.min() <= self.amplitude.max() < 1e100:
            raise ValueError("odds must be above 0, and amplitude between 1e-100 and 1e100")
        self._log_chance = np.log(odds) - special.logsumexp(np.log(odds) + np.log(self.repeats))

    @property
    def divergence(self) -> float:
        """The chi-square divergence of the mixture from the null."""
        square = self.amplitude**2
        logs = np.log(self.repeats) + 2 * self._log_chance + square
        with np.errstate(over="ignore"):
            return float(np.exp(logs) @ -np.expm1(-square))

    def log_likelihood_ratio(self, x: ArrayLike) -> FloatArray:
        """Return log L for each sequence along the last axis of `x`."""
        data = observations(x, self.repeats.sum())
        u, log_chance = expand(self.amplitude, self.repeats), expand(self._log_chance, self.repeats)
        return log_norm(u * data + (log_chance - u**2 / 2), 1)

    def sample(self, size: int, *, rng: Seed = None) -> FloatArray:
        """Draw `size` mean vectors, one in each row."""
        u, log_chance = expand(self.amplitude, self.repeats), expand(self._log_chance, self.repeats)
        chosen = np.random.default_rng(rng).choice(
            u.size, count("size", size), p=np.exp(log_chance)
        )
        return u * (np.arange(u.size) == chosen[:, None])

    def risk_bracket(self) -> tuple[float, float]:
        """Return a lower and an upper bound on the Bayes risk.

        Both cut each term of L at a common height, the best for that bound from exp(-30) to
        exp(30). The lower bound uses the mean and variance of what remains. The upper is the risk
        of rejecting when a term is cut.
        """
        u, log_chance = self.amplitude, self._log_chance
        log_shares = np.log(self.repeats) + log_chance
        shares, log_squares = np.exp(log_shares), log_shares + log_chance + u**2
        at_one = u / 2 - log_chance / u  # A term is 1 where its x_i is this.

        def minus_lower(log_heights: FloatArray) -> FloatArray:
            cuts = at_one + log_heights[:, None] / u
            kept = special.ndtr(cuts - u)
            mean = kept @ shares
            second = np.exp(np.minimum(log_squares + special.log_ndtr(cuts - 2 * u), 100))
            variance = second.sum(axis=-1) - kept**2 @ (shares**2 / self.repeats)
            return (np.sqrt(np.maximum(variance, 0) + (1 - mean) ** 2) - 1 - mean) / 2

        def upper(log_heights: FloatArray) -> FloatArray:
            cuts = at_one + log_heights[:, None] / u
            log_quiet = np.maximum(special.log_ndtr(cuts), -745)
            all_quiet = log_quiet @ self.repeats
            misses = np.exp(all_quiet[:, None] - log_quiet) * special.ndtr(cuts - u)
            return misses @ shares - np.expm1(all_quiet)

        with np.errstate(over="ignore"):
            return max(0.0, -_least(minus_lower)), min(_least(upper), 1.0)


def _least(function: Callable[[FloatArray], FloatArray]) -> float:
    """Return the minimum over log heights, from grids that close in on it."""
    centre, offsets = 0.0, _LOG_HEIGHTS
    while True:
        values, spacing = function(centre + offsets), offsets[1] - offsets[0]
        if spacing < 1e-4:
            return float(values.min())
        centre, offsets = centre + offsets[values.argmin()], offsets * (spacing / offsets[-1])
