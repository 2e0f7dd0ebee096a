"""The tests of Propositions 2 to 4, which know the sparsity and the spectrum."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray
from companion._common.validation import count, finite_array, probability, real
from companion.additive.law import thresholded_law
from companion.additive.rates import check_sizes, separation_rate
from companion.additive.spectra import SpectrumLike, as_spectrum
from companion.additive.statistics import dense_statistic, thresholded_statistic
from companion.additive.terms import term_moments
from companion.additive.weighted import SumTest
from companion.additive.worst_case import Miss, hardest_total
from companion.numerics import chi2

Kind = Literal["auto", "bulk", "tail", "dense"]
_null_law = lru_cache(maxsize=16)(thresholded_law)  # simulations ask for the same one many times


@dataclass(frozen=True)
class DetectionResult:
    """A test's result.

    Attributes
    ----------
    statistic : float
        T_r(d), or the sum of the energies for the dense test.
    pvalue, log_pvalue : float
        The exact null chance of a statistic this large. The first underflows below 1e-308.
    d : int
        The truncation.
    r : float or None
        The threshold; None for the dense test.

    Examples
    --------
    >>> x = np.zeros((4, 100))
    >>> x[0, :2] = 0.6
    >>> result = minimax_test(x, [1, 1], s=2, n=100)
    >>> result.d, result.pvalue < 1e-6
    (2, True)
    """

    statistic: float
    pvalue: float
    log_pvalue: float
    d: int
    r: float | None


def tune(
    spectrum: SpectrumLike, *, p: int, s: int, n: float, kind: Kind = "auto"
) -> tuple[int, float | None]:
    """The truncation d and threshold r of a test; r is None for the dense test.

    d is nu of Definition 3, or the rank if that is less. With L = log(1 + p / s^2), the bulk
    test has r = 2 (d L)^(1/4) and the tail test r = 2 sqrt(L): in each one's regime, K_2 = 2
    lets at most s^2 null columns pass on average, by (14). "auto" is the dense test if
    s^2 >= p, and otherwise has r^2 = 2 sqrt(d L) + 2 L, which does the same with less to spare.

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
    kind : {"auto", "bulk", "tail", "dense"}, optional
        Which test.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> tune(Sobolev(1), p=10_000, s=1000, n=1000)
    (40, None)
    """
    spectrum, (p, s) = as_spectrum(spectrum), check_sizes(p, s)
    rate = separation_rate(spectrum, p=p, s=s, n=n)
    d, cost = int(min(rate.truncation, spectrum.rank)), rate.search_cost
    if kind == "dense" or (kind == "auto" and s * s >= p):
        return d, None
    bulk, tail = 2 * math.sqrt(d * cost), 2 * cost
    squares = {"bulk": 2 * bulk, "tail": 2 * tail, "auto": bulk + tail}
    if kind not in squares:
        raise ValueError(f"kind must be 'auto', 'bulk', 'tail' or 'dense', got {kind!r}")
    return d, math.sqrt(squares[kind])


def minimax_test(
    x: ArrayLike, spectrum: SpectrumLike, *, s: int, n: float, kind: Kind = "auto"
) -> DetectionResult:
    """Test for no signal in a coefficient matrix, at the minimax rate.

    Parameters
    ----------
    x : array_like, shape (coefficients, p)
        Observed coefficients, each with noise of variance 1 / n.
    spectrum : Spectrum, array_like or callable
        The components' space.
    s : int
        The most columns that may be active. The p-value is valid for any value.
    n : float
        The sample size.
    kind : {"auto", "bulk", "tail", "dense"}, optional
        Which test; see `tune`. If `x` has fewer rows than its truncation, all are used.

    Returns
    -------
    DetectionResult

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> x = np.zeros((4, 100))
    >>> x[0, :2] = 0.6
    >>> minimax_test(x, Sobolev(2), s=2, n=100).pvalue < 1e-6
    True
    """
    x, spectrum = finite_array("x", x, ndim=2), as_spectrum(spectrum)
    rows, p = x.shape
    if rows < spectrum.rank:
        spectrum = as_spectrum(spectrum.eigenvalues(np.arange(1, rows + 1)))
    d, r = tune(spectrum, p=p, s=s, n=n, kind=kind)
    if r is None:
        statistic = float(dense_statistic(x, n=n, d=d))
        log_pvalue = float(chi2.log_sf(statistic, p * d))
    else:
        statistic = float(thresholded_statistic(x, n=n, d=d, r=r))
        log_pvalue = float(_null_law(p=p, d=d, r=r).log_pvalue(statistic))
    return DetectionResult(statistic, math.exp(log_pvalue), log_pvalue, d, r)


def bulk_test(x: ArrayLike, spectrum: SpectrumLike, *, s: int, n: float) -> DetectionResult:
    """The test of Proposition 2: `minimax_test` with ``kind="bulk"``.

    Parameters
    ----------
    x : array_like, shape (coefficients, p)
        The observed coefficients, lowest frequency first.
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    s : int
        The most components that are active.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.

    Examples
    --------
    >>> x = np.zeros((4, 100))
    >>> x[0, :2] = 0.6
    >>> print(f"{bulk_test(x, [1, 1], s=2, n=100).statistic:.1f}")
    43.6
    """
    return minimax_test(x, spectrum, s=s, n=n, kind="bulk")


def tail_test(x: ArrayLike, spectrum: SpectrumLike, *, s: int, n: float) -> DetectionResult:
    """The test of Proposition 3: `minimax_test` with ``kind="tail"``.

    Parameters
    ----------
    x : array_like, shape (coefficients, p)
        The observed coefficients, lowest frequency first.
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    s : int
        The most components that are active.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.

    Examples
    --------
    >>> x = np.zeros((4, 100))
    >>> x[0, :2] = 0.6
    >>> print(f"{tail_test(x, [1, 1], s=2, n=100).statistic:.1f}")
    37.9
    """
    return minimax_test(x, spectrum, s=s, n=n, kind="tail")


def dense_test(x: ArrayLike, spectrum: SpectrumLike, *, s: int, n: float) -> DetectionResult:
    """The test of Proposition 4: `minimax_test` with ``kind="dense"``.

    Parameters
    ----------
    x : array_like, shape (coefficients, p)
        The observed coefficients, lowest frequency first.
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    s : int
        The most components that are active.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.

    Examples
    --------
    >>> x = np.zeros((4, 100))
    >>> x[0, :2] = 0.6
    >>> print(f"{dense_test(x, [1, 1], s=2, n=100).statistic:.1f}")
    72.0
    """
    return minimax_test(x, spectrum, s=s, n=n, kind="dense")


def detection_radius(
    spectrum: SpectrumLike,
    *,
    p: int,
    s: int,
    n: float,
    d: int,
    r: float | None,
    level: float = 0.1,
    miss: float = 0.1,
) -> float:
    """The squared radius above which a test with flat weights detects the worst signal found.

    Parameters
    ----------
    spectrum, p, s, n
        As in `separation_rate`.
    d, r
        The test's truncation and threshold, with r = None for the dense test.
    level, miss : float, optional
        The type I and type II errors allowed. Their sum must be below 1.

    Returns
    -------
    float
        At most `s`, the largest squared norm in the parameter space.

    Notes
    -----
    Each of s columns can hide mu_(d+1) of squared norm just past the truncation. What is left
    is shared among the columns in each of the ways that `worst_case.sharings` lists.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> print(f"{detection_radius(Sobolev(1), p=10_000, s=10, n=1000, d=12, r=5):.2f}")
    0.30
    """
    spectrum, (p, s), d = as_spectrum(spectrum), check_sizes(p, s), count("d", d)
    n, level = real("n", n, low=0, strict=True), probability("level", level)
    miss = real("miss", miss, low=0, high=1 - level, strict=True)
    missed: Miss
    if r is None:
        test = SumTest.at_level(p, np.array([float(d)]), np.ones(1), level)
        guess = 2 * abs(test.cutoff) + 1

        def missed(energies: FloatArray, counts: FloatArray) -> float:
            return test.miss(energies, counts, np.ones(1))
    else:
        cutoff = float(thresholded_law(p=p, d=d, r=r).isf(level))
        guess = s * (r * r + math.sqrt(d)) / 2

        def missed(energies: FloatArray, counts: FloatArray) -> float:
            # Chebyshev's inequality settles strong signals, whose law might be refused.
            mean, variance = term_moments(d, r, np.append(np.minimum(energies, 1e12), 0))
            columns = np.append(counts, max(p - counts.sum(), 0))
            if columns @ mean - cutoff > math.sqrt(columns @ np.abs(variance) / miss):
                return 0.0
            if energies.max() > 1e12:
                raise ValueError("n must be at most 1e12 for a thresholded test of this size")
            law = thresholded_law(p=p, d=d, r=r, energies=energies, counts=counts)
            return float(law.cdf(cutoff))

    total = hardest_total([missed], s, allowed=miss, guess=guess, most=n)
    hidden = math.exp(spectrum.log_eigenvalue(d + 1))
    return s * hidden + (1 - hidden) * total / n
