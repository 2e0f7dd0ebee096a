"""Detection limits with constants: a radius that no test beats, and one that a test attains."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy import special

from companion._common.validation import count, real
from companion.additive.bayes import block_bayes_risk
from companion.additive.model import ROUNDING
from companion.additive.priors import MOST_COLUMNS, MOST_ON_A_SPHERE, SparsePrior, tapered_prior
from companion.additive.rates import check_sizes, separation_rate
from companion.additive.spectra import Spectrum, SpectrumLike, as_spectrum
from companion.additive.taper import BANDS, Taper
from companion.additive.tuning import candidates
from companion.additive.weighted import ScoreTest, SumTest
from companion.numerics.search import first_true, increasing_root

_FLOORS = (1, 0.6, 0.25, 1.4, 0.05)  # tried for the test, as multiples of the prior's
_FEWER_BANDS = (8, 3)  # tried for the prior: larger spheres hide large coefficients better
_DESIGN = 1.08  # Tests are tuned for this multiple of the lower limit.
_MOST_ROWS = 1e30
_ALLOWANCE = 0.003  # The share of the risk that each limit sets aside for numerical error.


@dataclass(frozen=True)
class DetectionLimits:
    """Squared radii that bracket the minimax detection radius.

    Attributes
    ----------
    lower : float
        At or below it, no test has type I plus worst-case type II error under the risk.
    upper : float
        Above it, `test` has, for every signal in the parameter space. It is `s`, the largest
        squared norm in that space, if no test is shown to.
    rate : float
        The paper's squared rate (9), for comparison.
    prior : SparsePrior
        The prior, of squared norm `lower`, whose Bayes risk proves the lower limit.
    test : SumTest, ScoreTest or None
        The test that attains the upper limit. Apply it with ``test.rejects(x, n=n)``.
    """

    lower: float
    upper: float
    rate: float
    prior: SparsePrior = field(repr=False)
    test: SumTest | ScoreTest | None = field(repr=False)


def detection_limits(
    spectrum: SpectrumLike, *, p: int, s: int, n: float, risk: float = 0.2
) -> DetectionLimits:
    """Bracket the smallest squared norm at which a sparse additive signal can be detected.

    Parameters
    ----------
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    p, s : int
        The number of components, at most 1e14, and the most that are active.
    n : float
        The sample size, at most 1e30.
    risk : float, optional
        The type I plus type II error to reach, from 0.001 to 0.9.

    Returns
    -------
    DetectionLimits

    Notes
    -----
    Both limits are bounds. Searches choose the prior and the test, and so affect only the gap.
    The integrals are in floating point, and each limit sets 0.3% of the risk aside for them.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> limits = detection_limits(Sobolev(1), p=10_000, s=10, n=1000)
    >>> print(f"{limits.lower:.2f} {limits.upper:.2f}")
    0.21 0.23
    """
    spectrum, p, s, risk = _checked(spectrum, p, s, risk)
    n = real("n", real("n", n, low=0, strict=True), high=_MOST_ROWS)
    rate = separation_rate(spectrum, p=p, s=s, n=n).squared
    prior = _hardest_prior(spectrum, p, s, n, risk, 1.25 * _separation(risk) ** 0.7 * rate)
    lower = min(prior.squared_norm, s)
    upper, test = _best_test(spectrum, p, s, n, risk, lower / s)
    return DetectionLimits(lower, float(upper), rate, prior, test)


@dataclass(frozen=True)
class SampleSize:
    """Sample sizes that bracket the least at which a signal of a given norm can be detected.

    Attributes
    ----------
    lower : int
        Below it, no test has type I plus worst-case type II error under the risk.
    upper : int
        From it on, `test` has at most that error, for every signal of that norm or more.
    test : SumTest or ScoreTest
        Apply it with ``test.rejects(x, n=n)``.
    """

    lower: int
    upper: int
    test: SumTest | ScoreTest = field(repr=False)


def sample_size(
    spectrum: SpectrumLike, *, p: int, s: int, squared_norm: float, risk: float = 0.2
) -> SampleSize:
    """Bracket the smallest sample size at which a sparse additive signal can be detected.

    Parameters
    ----------
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    p, s : int
        The number of components, at most 1e14, and the most that are active.
    squared_norm : float
        The signal's variance over the noise's, R^2 / (1 - R^2) in a regression. At most `s`.
    risk : float, optional
        The type I plus type II error to reach, from 0.001 to 0.9.

    Returns
    -------
    SampleSize

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> size = sample_size(Sobolev(1), p=10_000, s=10, squared_norm=0.1)
    >>> round(size.lower, -2), round(size.upper, -2)
    (2400, 2700)
    """
    spectrum, p, s, risk = _checked(spectrum, p, s, risk)
    norm = real("squared_norm", squared_norm, low=0, strict=True)
    if norm > s:
        raise ValueError("squared_norm must be at most s: no signal is larger")
    guess = first_true(lambda n: 2 * separation_rate(spectrum, p=p, s=s, n=n).squared <= norm)
    if guess > _MOST_ROWS / 1000:
        raise ValueError(
            f"squared_norm is too small: it needs n near {_MOST_ROWS / 1000:g} or more"
        )
    too_few, enough = [0.0], {}

    def undetectable(n: float) -> float:
        lower = _hardest_prior(spectrum, p, s, n, risk, norm).squared_norm * (1 + ROUNDING)
        if lower >= norm:
            too_few.append(n)
        return math.log(norm / lower)

    def detectable(n: float) -> float:
        upper, test = _best_test(spectrum, p, s, n, risk, norm / s / _DESIGN)
        if test is None:
            return math.log(norm / s) - 0.1
        if upper <= norm:
            enough[n] = test
        return math.log(norm / upper)

    root = increasing_root(undetectable, guess, rtol=0.003, step=1.5)
    increasing_root(detectable, 1.05 * root, rtol=0.003, step=1.1)
    upper = min(enough)
    separation_rate(spectrum, p=p, s=s, n=upper)  # refuses a kernel that is not resolved so far
    return SampleSize(math.floor(max(too_few)) + 1, math.ceil(upper), enough[upper])


def _checked(
    spectrum: SpectrumLike, p: int, s: int, risk: float
) -> tuple[Spectrum, int, int, float]:
    p, s = check_sizes(p, s)
    count("p", p, high=MOST_COLUMNS)
    return as_spectrum(spectrum), p, s, real("risk", risk, low=0.001, high=0.9)


def _hardest_prior(
    spectrum: Spectrum, p: int, s: int, n: float, risk: float, guess: float
) -> SparsePrior:
    """The tapered prior of largest norm whose Bayes risk, less its error, is at least `risk`."""
    hard: list[SparsePrior] = []
    first = tapered_prior(spectrum, p=p, s=s, squared_norm=min(guess, s)).squares[0]
    bend = min(2 * n * float(first), 12)

    @cache
    def margin(bands: int, norm: float) -> float:
        bent = bend * bands / BANDS  # Wide bands suit less of it.
        prior = tapered_prior(spectrum, p=p, s=s, squared_norm=norm, bands=bands, bend=bent)
        if n * prior.squares[0] > 0.5 and 1 < prior.counts.max() <= MOST_ON_A_SPHERE:
            prior = replace(prior, spheres=True)
        amplitudes = np.sqrt(n * prior.squares)
        bayes, error = block_bayes_risk(p, s, prior.counts, amplitudes, prior.spheres)
        if (assured := (bayes - error) / (1 + _ALLOWANCE)) >= risk:
            hard.append(prior)
        excess = math.log(_separation(min(assured, 0.999)) / _separation(risk)) + 5e-4
        return excess * (abs(excess) > 5e-4)  # A zero ends the search.

    def best() -> SparsePrior:
        return max(hard, key=lambda prior: prior.squared_norm)

    increasing_root(partial(margin, BANDS), guess, ceiling=s, rtol=1e-3, step=1.4)
    for bands in _FEWER_BANDS if n * best().squares[0] > 1 and best().counts.sum() > 1 else ():
        start = min(math.exp(math.log(1.007 * best().squared_norm)), s)
        if margin(bands, start) < 0:
            increasing_root(partial(margin, bands), start, ceiling=s, rtol=0.005, step=1.04)
    return best()


def _separation(risk: float) -> float:
    """The distance between two unit normal laws with this Bayes risk, which is nearly linear."""
    return -2 * float(special.ndtri(max(risk, 1e-12) / 2))


class _Candidate(NamedTuple):
    radius: float  # certified on a coarse grid
    floor: float
    total: Callable[[float], float]  # the certified sum of shifts, to a given tolerance
    test: SumTest | ScoreTest


def _best_test(
    spectrum: Spectrum, p: int, s: int, n: float, risk: float, share: float
) -> tuple[float, SumTest | ScoreTest | None]:
    """The candidate with the smallest certified squared radius, after that radius."""
    matching, design = Taper.matching(spectrum, share).floor, min(_DESIGN * share, 1)

    def tried(floors: set[float], thorough: bool) -> Iterator[_Candidate]:
        for floor in sorted(floor for floor in floors if floor < 0.999 * design):
            taper = Taper.above(spectrum, floor)
            for test, proof in candidates(
                taper, p, s, n, risk * (1 - _ALLOWANCE), design, thorough
            ):
                total = partial(proof.total, n * (design - floor) * s / proof.columns)
                yield _Candidate(s * floor + total(0.01) / n, floor, total, test)

    floors = {matching * factor for factor in _FLOORS}
    radius = attrgetter("radius")
    best = min(tried(floors | {0.0} if math.isfinite(spectrum.rank) else floors, False), key=radius)
    if best.radius > 1.15 * s * share:
        near = {best.floor * factor for factor in (0.75, 1, 1.3)}
        best = min(best, *tried(near, True), key=radius)
    upper = s * best.floor + best.total(0.001) / n
    return (upper, best.test) if upper < s * (1 - 1e-9) else (s, None)
