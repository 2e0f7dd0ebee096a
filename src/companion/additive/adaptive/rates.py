"""The adaptive squared rates of Sections 3 and 4. p, s and n may be integers of any size."""

import math
from dataclasses import dataclass

import numpy as np

from companion._common.validation import real
from companion.additive.adaptive.grids import adaptation_cost, least_dense, log_log
from companion.additive.rates import check_sizes, log_search_cost, log_size, separation_rate
from companion.additive.spectra import SpectrumLike, as_spectrum


@dataclass(frozen=True)
class Rate:
    """A squared rate. `log_squared` stays finite where `squared` overflows or underflows.

    Parameters
    ----------
    log_squared : float
        The log of the squared rate.

    Examples
    --------
    >>> Rate(0.0).squared
    1.0
    """

    log_squared: float

    @property
    def squared(self) -> float:
        return math.exp(self.log_squared)


def _sparsity_rate(spectrum: SpectrumLike, p: int, s: int, n: float, *, lower: bool) -> Rate:
    spectrum, (p, s), log_n = as_spectrum(spectrum), check_sizes(p, s), log_size(n)
    a = adaptation_cost(spectrum, p=p, n=n)
    parts, log_cost = separation_rate(spectrum, p=p, s=s, n=n, a=a), log_search_cost(p, s, a)
    column = parts.log_gamma if lower else (math.log(parts.truncation) + log_cost) / 2 - log_n
    if s < least_dense(p, a):
        column = max(column, log_cost - log_n)
    return Rate(math.log(s) + column)


def adaptive_lower_rate(spectrum: SpectrumLike, *, p: int, s: int, n: float) -> Rate:
    """The squared rate (19) of Theorem 2, for unknown sparsity.

    Parameters
    ----------
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    p : int
        The number of components.
    s : int
        The most components that are active.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> print(f"{adaptive_lower_rate(Sobolev(1), p=10**6, s=10**4, n=1e4).squared:.3f}")
    1.493
    """
    return _sparsity_rate(spectrum, p, s, n, lower=True)


def adaptive_upper_rate(spectrum: SpectrumLike, *, p: int, s: int, n: float) -> Rate:
    """The squared rate (21) of Theorem 3. By Lemma 2 it is within sqrt(2) of (19).

    Parameters
    ----------
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    p : int
        The number of components.
    s : int
        The most components that are active.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> print(f"{adaptive_upper_rate(Sobolev(1), p=10**6, s=10**4, n=1e4).squared:.3f}")
    1.503
    """
    return _sparsity_rate(spectrum, p, s, n, lower=False)


def log_dense_signal(p: int, s: int, n: float) -> float:
    """log(n s / sqrt(p log log(n p))), the effective sample size in (25)."""
    log_p, log_n = math.log(p), log_size(n)
    return log_n + math.log(s) - (log_p + math.log(log_log(log_n + log_p))) / 2


def sparse_cost(p: int, n: float) -> float:
    """log(p log log n), the search cost in (27), and 1 where that is less."""
    return max(math.log(p) + math.log(log_log(log_size(n))), 1)


def _sobolev_rate(alpha: float, s: int, log_signal: float, log_search: float = -math.inf) -> Rate:
    power = 4 * real("alpha", alpha, low=0, strict=True) / (4 * alpha + 1)
    return Rate(math.log(s) + float(np.logaddexp(log_search, -power * log_signal)))


def dense_adaptive_rate(alpha: float, *, p: int, s: int, n: float) -> Rate:
    """The squared rate (25) of Theorems 4 and 5, for unknown smoothness and large `s`.

    Parameters
    ----------
    alpha : float
        The Sobolev smoothness, above 0.
    p : int
        The number of components.
    s : int
        The most components that are active.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.

    Examples
    --------
    >>> print(f"{dense_adaptive_rate(1, p=10**6, s=10**4, n=1e4).squared:.3f}")
    1.580
    """
    p, s = check_sizes(p, s)
    return _sobolev_rate(alpha, s, log_dense_signal(p, s, n))


def sparse_adaptive_rate(alpha: float, *, p: int, s: int, n: float) -> Rate:
    """The squared rate (27) of Theorem 6: a lower bound for unknown smoothness and small `s`.

    Parameters
    ----------
    alpha : float
        The Sobolev smoothness, above 0.
    p : int
        The number of components.
    s : int
        The most components that are active.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.

    Examples
    --------
    >>> print(f"{sparse_adaptive_rate(1, p=10**6, s=10, n=1e4).squared:.3f}")
    0.033
    """
    (p, s), log_n = check_sizes(p, s), log_size(n)
    log_cost = math.log(sparse_cost(p, n))
    return _sobolev_rate(alpha, s, log_n - log_cost / 2, log_cost - log_n)


def ingster_lepski_rate(alpha: float, *, p: int, s: int, n: float) -> Rate:
    """The squared rate (23): an upper bound for unknown smoothness and small `s`.

    Parameters
    ----------
    alpha : float
        The Sobolev smoothness, above 0.
    p : int
        The number of components.
    s : int
        The most components that are active.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.

    Examples
    --------
    >>> print(f"{ingster_lepski_rate(1, p=10**6, s=10, n=1e4).squared:.3f}")
    0.033
    """
    (p, s), log_n = check_sizes(p, s), log_size(n)
    log_p = max(math.log(p), 1)
    cost = max(math.log(p) + math.log(max(log_n, 1)), 1)
    return _sobolev_rate(alpha, s, log_n - math.log(cost) / 2, math.log(log_p) - log_n)
