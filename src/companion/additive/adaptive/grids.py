"""The grids that the adaptive tests scan, and the cost of adaptation (15).

Grids are returned as exponents k, for the powers 2^k, because the powers can be huge. The
truncation nu(s, a) and Gamma(s, a) themselves come from ``separation_rate(..., a=a)``.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from companion._common.validation import count, real
from companion.additive.rates import crossing, log_search_cost, log_size
from companion.additive.spectra import Spectrum, SpectrumLike, as_spectrum
from companion.numerics.logs import log_expm1
from companion.numerics.search import first_true

LOG_2 = math.log(2)
PAST_TIE = 1e-10
"""A relative step that takes a value past a tie, whatever the rounding."""

_MOST_EXPONENT = 10**9


def log_log(log_x: float) -> float:
    """log log x from log x, and 1 where that is less, as in the paper."""
    return math.log(max(log_x, math.e))


def least_dense(p: int, a: float) -> int:
    """The smallest s with s^2 >= p a.

    Parameters
    ----------
    p : int
        The number of components.
    a : float
        The cost of adaptation.

    Examples
    --------
    >>> least_dense(100, 2)
    15
    """
    numerator, denominator = real("a", a, low=0, strict=True).as_integer_ratio()
    return math.isqrt(-(-count("p", p) * numerator // denominator) - 1) + 1


class Octaves:
    """The exponent k with 2^(k-1) < nu(s, a) <= 2^k, as a function of log(p a / s^2)."""

    def __init__(self, spectrum: Spectrum, log_n: float) -> None:
        self._spectrum, self._log_n = spectrum, log_n

    def entry(self, k: int) -> float:
        """The least log(p a / s^2) at which nu(s, a) <= 2^k."""
        if k < 0:
            return math.inf
        if k > _MOST_EXPONENT:
            raise ValueError(f"p and n put the truncation above 2^{_MOST_EXPONENT:.0e}")
        log_cost = 2 * (self._log_n + self._spectrum.log_eigenvalue(1 << k)) - k * LOG_2
        if log_cost < -40:
            return log_cost
        return float(log_expm1(math.exp(min(log_cost, 700))))

    def at(self, log_ratio: float) -> int:
        """The exponent where log(p a / s^2) is `log_ratio`."""
        return first_true(lambda k: self.entry(k) <= log_ratio, start=0)


def _landmarks(spectrum: Spectrum, p: int, log_n: float, least: int, a: float) -> list[float]:
    """log(p / s^2) at the four sparsities whose octaves give the whole grid.

    From s >= 3 to s + 1, log(1 + p a / s^2) falls by a factor under 2, so nu at most doubles
    and no octave is skipped. Only the first two sparsities can stand apart.
    """
    if spectrum.resolution:  # refuses if the largest truncation is past the known eigenvalues
        crossing(spectrum, log_search_cost(p, p, a) / 2 - log_n)
    return [math.log(p) - 2 * math.log(min(s, p)) for s in (least, least + 1, least + 2, p)]


def _parts(octaves: Sequence[int]) -> tuple[list[int], range]:
    """The grid from its landmarks' exponents: those that stand apart, and the unbroken run."""
    run = range(octaves[2], octaves[3] + 1)
    return sorted({k for k in octaves[:2] if k not in run}), run


def truncation_grid(
    spectrum: SpectrumLike, *, p: int, n: float, a: float, least: int = 1
) -> NDArray[np.int64]:
    """The grid V_a of Section 3.1: each nu(s, a), rounded up to a power of two.

    Parameters
    ----------
    spectrum : Spectrum, array_like or callable
        The components' space.
    p, n : int and float
        The number of components and the sample size. Integers of any size.
    a : float
        The cost of adaptation. With `adaptation_cost`, the grid is (16).
    least : int, optional
        The smallest sparsity. With `least_dense(p, a)`, the grid is (20).

    Returns
    -------
    ndarray of int
        The rising exponents k of the truncations 2^k.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> 2 ** truncation_grid(Sobolev(1), p=10_000, n=1000, a=1)
    array([ 16,  32,  64, 128])
    """
    spectrum, log_n, a = as_spectrum(spectrum), log_size(n), real("a", a, low=0, strict=True)
    p, least = count("p", p), count("least", least)
    if least > p:
        raise ValueError("least must be at most p")
    octaves = Octaves(spectrum, log_n)
    ratios = _landmarks(spectrum, p, log_n, least, a)
    apart, run = _parts([octaves.at(ratio + math.log(a)) for ratio in ratios])
    return np.concatenate([np.array(apart, np.int64), np.arange(run.start, run.stop)])


def adaptation_cost(spectrum: SpectrumLike, *, p: int, n: float) -> float:
    """The cost A_H of not knowing the sparsity: sup {a >= 1 : log(e |V_a|) >= a}, equation (15).

    `p` and `n` may be integers of any size. The grid's size is a step function of a, with a
    handful of steps, and each is visited.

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
    >>> from companion.additive import Sobolev
    >>> print(f"{adaptation_cost(Sobolev(1), p=10**1000, n=10**6):.2f}")
    7.50
    """
    spectrum, p, log_n = as_spectrum(spectrum), count("p", p), log_size(n)
    octaves, ratios = Octaves(spectrum, log_n), _landmarks(spectrum, p, log_n, 1, 1.0)
    exponents = [octaves.at(ratio) for ratio in ratios]
    ceiling = math.log1p(math.log(exponents[-1] + 1))  # on log a: no later grid is larger
    cost, start = 1.0, 0.0
    while start <= ceiling:
        steps = [octaves.entry(k - 1) - ratio for k, ratio in zip(exponents, ratios, strict=True)]
        stop, level = min(steps), 1 + math.log(sum(map(len, _parts(exponents))))
        if math.log(level) >= start:
            cost = level if math.log(level) < stop else math.exp(stop) * (1 + PAST_TIE)
        start = stop
        exponents = [k - (step == stop) for k, step in zip(exponents, steps, strict=True)]
    return cost


def sparsity_grid(*, p: int, a: float) -> range:
    """The exponents of the powers of two below sqrt(p a). With `p` itself they make (22).

    Parameters
    ----------
    p : int
        The number of components.
    a : float
        The cost of adaptation.

    Examples
    --------
    >>> [2**k for k in sparsity_grid(p=100, a=2)]
    [1, 2, 4, 8]
    """
    return range((least_dense(p, a) - 1).bit_length())


def smoothness_grid(*, p: int, n: float, alpha_min: float) -> range:
    """The exponents of the grid (26), which serves every smoothness from `alpha_min` up.

    Parameters
    ----------
    p : int
        The number of components.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.
    alpha_min : float
        The least Sobolev smoothness to look for.

    Examples
    --------
    >>> smoothness_grid(p=100, n=1000, alpha_min=1)
    range(0, 7)
    """
    log_p, log_n = math.log(count("p", p)), log_size(n)
    log_signal = log_n + (log_p - math.log(log_log(log_n + log_p))) / 2
    power = 2 / (4 * real("alpha_min", alpha_min, low=0) + 1)
    return range(max(math.ceil(power * log_signal / LOG_2), 0) + 1)
