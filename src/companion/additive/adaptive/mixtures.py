"""The mixture priors of Theorems 2, 5 and 6, and their exact divergence from the null.

Everything is held in logarithms or integers, because iterated logarithms move only at sizes
far past floating point.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from companion._common.types import FloatArray
from companion._common.validation import count, probability, real
from companion.additive.adaptive.grids import (
    LOG_2,
    PAST_TIE,
    Octaves,
    adaptation_cost,
    least_dense,
    truncation_grid,
)
from companion.additive.adaptive.rates import log_dense_signal, sparse_cost
from companion.additive.model import ROUNDING
from companion.additive.priors import SparsePrior, flat_prior
from companion.additive.rates import check_sizes, log_size, separation_rate
from companion.additive.spectra import Sobolev, Spectrum, SpectrumLike, as_spectrum
from companion.numerics.logs import log_cosh, log_expm1
from companion.numerics.overlap import log_mgf
from companion.numerics.search import increasing_root

_MOST_COMPONENTS = 20_000
_STEPS = 32  # of the upper sum for the ellipsoid norm


@dataclass(frozen=True, repr=False)
class Component:
    """A flat prior: random signs in the first `d` coefficients of `s` random columns.

    At scale 1 each active column has squared norm exp(`log_share`). It should lie in the
    ellipsoid of `spectrum`.

    Parameters
    ----------
    s : int
        The number of active columns.
    d : int
        The number of coefficients in each.
    log_share : float
        The log of one column's squared norm.
    spectrum : Spectrum
        The space in which a column should lie.

    Examples
    --------
    >>> print(f"{math.exp(Component(10, 4, math.log(0.01), Sobolev(1)).log_squared_norm):.2f}")
    0.10
    """

    s: int
    d: int
    log_share: float
    spectrum: Spectrum

    @property
    def log_squared_norm(self) -> float:
        """The log squared norm of every draw, at scale 1."""
        return math.log(self.s) + self.log_share

    def log_ellipsoid_norm(self, spectrum: Spectrum | None = None) -> float:
        """log of the sum of theta_k^2 / mu_k at scale 1; an upper bound if `d` is over 32."""
        steps, spectrum = min(self.d, _STEPS), spectrum or self.spectrum
        edges = [self.d * step // steps for step in range(steps + 1)]
        pairs = zip(edges, edges[1:], strict=False)
        logs = [math.log(b - a) - spectrum.log_eigenvalue(b) for a, b in pairs]
        return float(np.logaddexp.reduce(logs)) + self.log_share - math.log(self.d)


@dataclass(frozen=True, repr=False)
class MixturePrior:
    """A prior that first picks one of its `components` uniformly.

    Every method takes a `scale`, which multiplies all squared norms: the paper's c^2.

    Parameters
    ----------
    p : int
        The number of components.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.
    components : sequence of Component
        The flat priors, in rising order of truncation.

    Examples
    --------
    >>> prior = MixturePrior(100, 1000, [Component(10, 4, math.log(0.001), Sobolev(1))])
    >>> print(f"{prior.log_second_moment(1):.3f}")
    0.130
    """

    p: int
    n: float
    components: Sequence[Component]

    def __post_init__(self) -> None:
        _check_components(len(self.components))

    def __repr__(self) -> str:
        return f"MixturePrior(<{len(self.components)} components>)"

    @cached_property
    def largest_scale(self) -> float:
        """The scale up to which every draw is sure to lie in its component's parameter space."""
        return math.exp(-max(part.log_ellipsoid_norm() for part in self.components))

    def lies_in_space(self, scale: float) -> bool:
        """Whether `scale` is at most `largest_scale`."""
        return real("scale", scale, low=0) <= self.largest_scale * (1 + ROUNDING)

    def priors(self, scale: float) -> list[SparsePrior]:
        """The components as priors that can be sampled. Their sizes must fit in floats."""
        scale = real("scale", scale, low=0)
        count("p d", self.p * max(c.d for c in self.components), high=1e300)
        return [
            flat_prior(p=self.p, s=c.s, d=c.d, squared_norm=scale * c.s * math.exp(c.log_share))
            for c in self.components
        ]

    @cached_property
    def _logs(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """log s, log d, and log(sqrt(n) |theta|) at scale 1."""
        rows = [(math.log(c.s), math.log(c.d), c.log_share) for c in self.components]
        log_s, log_d, log_share = np.array(rows).T
        return log_s, log_d, (log_size(self.n) + log_share - log_d) / 2

    def log_second_moment(self, scale: float) -> float:
        """log(1 + chi2), for the chi-square divergence of the data's law from the null.

        It is the mean, over pairs of components, of E cosh(n theta theta')^(min(d, d') K),
        where K is the overlap of their supports. Above 1e5 it may be returned as infinity.
        """
        log_scale, size = math.log(real("scale", scale, low=0, strict=True)), len(self.components)
        log_s, log_d, log_z = self._logs
        # Once both z and s z^2 only fall, and d only rises, no lag adds more than the one before.
        gains = np.diff([log_z, log_s + 2 * log_z, -log_d]).max(axis=0) > 0
        total, fading = -math.inf, np.flatnonzero(gains).max(initial=0)
        for lag in range(size):
            logs = self._pair_moments(lag, log_scale)
            if logs.max() == math.inf:
                return math.inf
            excess = special.logsumexp(log_expm1(logs)) + (LOG_2 if lag else 0)
            total = float(np.logaddexp(total, excess))
            if lag > fading and excess < total - 32:
                break
        return float(special.softplus(total - 2 * math.log(size)))

    def _pair_moments(self, lag: int, log_scale: float) -> FloatArray:
        """log E (1 + u)^K for the pairs of components `lag` apart."""
        log_s, log_d, log_z = self._logs
        first, second = slice(len(log_s) - lag), slice(lag, None)
        log_x = log_scale + log_z[first] + log_z[second]
        log_log_cosh = _from_log(lambda x: np.log(log_cosh(x)), log_x, order=2)
        log_column = np.minimum(log_d[first], log_d[second]) + log_log_cosh
        log_u = _from_log(log_expm1, log_column, order=1)
        log_mean = log_u + log_s[first] + log_s[second] - math.log(self.p)
        # K is nearly Poisson where the mean is far below both sparsities: two terms give 1e-9.
        series = log_mean - np.minimum(log_s[first], log_s[second]) < -11
        mean = np.exp(np.minimum(log_mean, 300))
        a, b, c = np.exp(-log_s[first]), np.exp(-log_s[second]), 1 / self.p
        spread = (a + b - a * b - c) / (1 - c) if self.p > 1 else 1
        logs = mean - mean**2 * spread / 2
        known: dict[tuple[int, int, float], float] = {}
        for i in np.flatnonzero(~series).tolist():
            key = self.components[i].s, self.components[i + lag].s, round(float(log_u[i]), 9)
            if key not in known:
                known[key] = log_mgf(self.p, key[0], key[1], log_excess=float(log_u[i]))
            logs[i] = known[key]
        return logs

    def critical_scale(self, risk: float = 0.2) -> float:
        """The scale up to which the divergence proves a total error of at least `risk`.

        By Lemma 27 every test has total error at least 1 - sqrt(chi2) / 2. The result is at
        most `largest_scale`, so the prior lies in the parameter space.
        """
        target = math.log1p(4 * (1 - probability("risk", risk)) ** 2)

        def excess(scale: float) -> float:
            return math.log(np.clip(self.log_second_moment(scale), 1e-300, 1e5) / target)

        return increasing_root(excess, 1.0, ceiling=self.largest_scale, rtol=1e-10, step=1.3)


def _from_log(log_f: Callable[[Any], FloatArray], log_x: FloatArray, order: int) -> FloatArray:
    """log f(x) from log x, for a rising f that goes as x^`order` near 0. It levels off at e^600."""
    raised = np.maximum(log_x, -40)
    return log_f(np.exp(np.minimum(raised, 600))) + order * (log_x - raised)


def _whole(log_x: float) -> int:
    """The integer part of exp(`log_x`), to a float's precision at any size."""
    shift = max(int(log_x / LOG_2) - 60, 0)
    return int(math.exp(log_x - shift * LOG_2)) << shift


def _check_components(size: int) -> None:
    if count("the number of components", size) > _MOST_COMPONENTS:
        raise ValueError(f"p and n give {size} components, over the limit of {_MOST_COMPONENTS}")


def sparsity_mixture(spectrum: SpectrumLike, *, p: int, n: float) -> MixturePrior:
    """The prior of Theorem 2, at the rate (19) for scale 1.

    It has a component for each truncation 2^k in the grid (20): the least sparsity s >=
    sqrt(p A) whose nu(s, A) is above 2^(k-1), with Gamma(s, A) spread evenly over nu - 1
    coefficients. `p` and `n` may be integers of any size, up to 20,000 components.

    Parameters
    ----------
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    p : int
        The number of components.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.

    Examples
    --------
    >>> [part.d for part in sparsity_mixture(Sobolev(1), p=10**6, n=1000).components]
    [17, 32, 64, 128]
    """
    spectrum, p, log_n = as_spectrum(spectrum), count("p", p), log_size(n)
    a, octaves = adaptation_cost(spectrum, p=p, n=n), Octaves(spectrum, log_n)
    least = least_dense(p, a)
    exponents = truncation_grid(spectrum, p=p, n=n, a=a, least=least).tolist()
    _check_components(len(exponents))
    if exponents[0] == 0:
        raise ValueError("n is too small: Theorem 2 needs log(1 + p A) <= n / 2")
    components = []
    for k in exponents:
        s = least
        if k > exponents[0]:
            edge = (math.log(p) + math.log(a) - octaves.entry(k - 1)) / 2
            s = min(_whole(edge + PAST_TIE) + 1, p)
        if s > max(least, 1e9):  # the step past the edge is lost in rounding
            d, log_share = 1 << (k - 1), spectrum.log_eigenvalue(1 << (k - 1))
        else:
            rate = separation_rate(spectrum, p=p, s=s, n=n, a=a)
            d, log_share = rate.truncation - 1, rate.log_gamma
        components.append(Component(s, d, log_share, spectrum))
    return MixturePrior(p, n, components)


def _smoothness_mixture(alphas: Any, p: int, s: int, n: float, log_signal: float) -> MixturePrior:
    """A component for each d = 2^k that is signal^(2 / (4 alpha + 1)) for an allowed alpha."""
    if np.shape(alphas) != (2,):
        raise ValueError(f"alphas must be a pair (least, most), got {alphas!r}")
    least = real("the least of alphas", alphas[0], low=0, strict=True)
    most = real("the most of alphas", alphas[1], low=least, strict=True)
    low, high = (2 * log_signal / (4 * alpha + 1) / LOG_2 for alpha in (most, least))
    exponents = range(max(math.ceil(low), 1), math.floor(high) + 1)
    if not exponents:
        raise ValueError("no power of two suits alphas: widen them, or raise n")
    _check_components(len(exponents))
    components = []
    for k in exponents:
        alpha = (2 * log_signal / (k * LOG_2) - 1) / 4
        components.append(Component(s, 1 << k, -2 * alpha * k * LOG_2, Sobolev(alpha)))
    return MixturePrior(p, n, components)


def dense_mixture(alphas: tuple[float, float], *, p: int, s: int, n: float) -> MixturePrior:
    """The prior of Theorem 5, at the rate (25) for scale 1.

    It draws one Sobolev smoothness, between the two `alphas`, for all of its `s` columns.
    `p`, `s` and `n` may be integers of any size, up to 20,000 components.

    Parameters
    ----------
    alphas : pair of float
        The least and the most Sobolev smoothness.
    p : int
        The number of components.
    s : int
        The most components that are active.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.

    Examples
    --------
    >>> [part.d for part in dense_mixture((1, 2), p=8, s=8, n=1e6).components]
    [32, 64, 128, 256]
    """
    p, s = check_sizes(p, s)
    return _smoothness_mixture(alphas, p, s, n, log_dense_signal(p, s, n))


def sparse_mixture(alphas: tuple[float, float], *, p: int, s: int, n: float) -> MixturePrior:
    """The prior of Theorem 6: `dense_mixture` at the second term of the rate (27).

    Parameters
    ----------
    alphas : pair of float
        The least and the most Sobolev smoothness.
    p : int
        The number of components.
    s : int
        The most components that are active.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.

    Examples
    --------
    >>> [part.d for part in sparse_mixture((1, 2), p=100, s=2, n=1e6).components]
    [32, 64, 128]
    """
    p, s = check_sizes(p, s)
    return _smoothness_mixture(alphas, p, s, n, log_size(n) - math.log(sparse_cost(p, n)) / 2)
