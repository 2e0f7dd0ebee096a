"""The minimax separation rate of Kotekal and Gao, equation (9)."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from companion._common.validation import count, real
from companion.additive.spectra import Spectrum, SpectrumLike, as_spectrum
from companion.numerics.search import first_true

Regime = Literal["trivial", "tail", "bulk", "dense"]


@dataclass(frozen=True, repr=False)
class SeparationRate:
    """The rate and its parts. The logarithms stay finite where the values overflow.

    Attributes
    ----------
    squared, log_squared : float
        The squared rate (9), with L = log(1 + p / s^2) for both of its logarithms.
    gamma, log_gamma : float
        Gamma of Definition 2, the largest min(mu_k, sqrt(k L) / n).
    truncation : int
        nu of Definition 3, the first k with mu_k <= sqrt(k L) / n.
    regime : {"trivial", "tail", "bulk", "dense"}
        Trivial if L > n / 2; else dense if s^2 >= p; else tail if L > nu; else bulk.
    search_cost : float
        L, the price of not knowing which columns are active.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> rate = separation_rate(Sobolev(1), p=10_000, s=10, n=1000)
    >>> rate.truncation, rate.regime
    (12, 'bulk')
    """

    log_squared: float
    log_gamma: float
    truncation: int
    regime: Regime
    search_cost: float

    @property
    def squared(self) -> float:
        return math.exp(self.log_squared)

    @property
    def gamma(self) -> float:
        return math.exp(self.log_gamma)

    def __repr__(self) -> str:
        squared = (
            f"{self.squared:.6g}" if self.log_squared < 709 else f"exp({self.log_squared:.6g})"
        )
        return (
            f"SeparationRate(squared={squared}, gamma={self.gamma:.6g}, "
            f"truncation={self.truncation}, regime={self.regime!r})"
        )


def check_sizes(p: float, s: float) -> tuple[int, int]:
    """`p` and `s` as integers with 1 <= s <= p."""
    p, s = count("p", p), count("s", s)
    if s > p:
        raise ValueError("s must be at most p")
    return p, s


def log_size(n: float) -> float:
    """log n, for a positive float or an integer of any size."""
    return math.log(n if isinstance(n, int) and n > 1 else real("n", n, low=0, strict=True))


def log_search_cost(p: int, s: int, a: float = 1.0) -> float:
    """log log(1 + p a / s^2), for integers of any size."""
    ratio = math.log(p) + math.log(a) - 2 * math.log(s)
    return ratio if ratio < -40 else math.log(special.softplus(ratio))


def crossing(spectrum: Spectrum, log_level: float) -> int:
    """The first k with mu_k <= level sqrt(k). Definition 3 has level = sqrt(L) / n."""
    k = first_true(lambda k: spectrum.log_eigenvalue(k) <= log_level + math.log(k) / 2)
    if spectrum.resolution and log_level + math.log(k) / 2 < math.log(spectrum.resolution):
        raise ValueError(
            f"spectrum: the kernel's eigenvalues are known only down to {spectrum.resolution:.1e}, "
            "and this n needs smaller ones. Give the eigenvalues, or a named spectrum."
        )
    return k


def separation_rate(
    spectrum: SpectrumLike, *, p: int, s: int, n: float, a: float = 1.0
) -> SeparationRate:
    """The order of the smallest detectable squared norm of a sparse additive signal.

    Parameters
    ----------
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    p, s : int
        The number of components, and the most that are active. Integers of any size.
    n : float
        The sample size: each coefficient is seen with variance 1 / n. Integers of any size.
    a : float, optional
        The cost of adaptation, which replaces p by p a as in Definitions 4 and 5.

    Returns
    -------
    SeparationRate

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> separation_rate(Sobolev(1), p=10_000, s=10, n=1000)
    SeparationRate(squared=0.117402, gamma=0.00712505, truncation=12, regime='bulk')
    """
    spectrum, (p, s) = as_spectrum(spectrum), check_sizes(p, s)
    log_n = log_size(n)
    log_cost = log_search_cost(p, s, real("a", a, low=0, strict=True))
    log_level = log_cost / 2 - log_n
    truncation = crossing(spectrum, log_level)
    before = log_level + math.log(truncation - 1) / 2 if truncation > 1 else -math.inf
    log_gamma = max(spectrum.log_eigenvalue(truncation), before)
    numerator, denominator = float(a).as_integer_ratio()
    sparse = s * s * denominator < p * numerator
    per_column = float(np.logaddexp(log_cost - log_n, log_gamma)) if sparse else log_gamma
    regime: Regime = "tail" if log_cost > math.log(truncation) else "bulk"
    if log_cost > log_n - math.log(2):
        regime = "trivial"
    elif not sparse:
        regime = "dense"
    log_squared = math.log(s) + min(per_column, 0)
    return SeparationRate(log_squared, log_gamma, truncation, regime, math.exp(log_cost))
