"""Detection limits with constants: a radius that no test beats, and one that a test attains."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import special

from companion._common.validation import count, real
from companion.additive.bayes import block_bayes_risk
from companion.additive.priors import MOST_COLUMNS, MOST_ON_A_SPHERE, SparsePrior, tapered_prior
from companion.additive.rates import check_sizes, separation_rate
from companion.additive.spectra import Spectrum, SpectrumLike, as_spectrum
from companion.additive.taper import BANDS, Taper
from companion.additive.tuning import candidates
from companion.additive.weighted import ScoreTest, SumTest
from companion.numerics.search import first_true, increasing_root

_FLOORS = (0.75, 1, 0.55, 0.3)  # tried for the test, as multiples of the prior's
_FEWER_BANDS = (8, 3)  # tried for the prior: larger spheres hide large coefficients better
_MOST_BEND = 12
_CLOSE = 1e-8  # the relative error of the search for the lower limit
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
    guess = min(_separation(risk) * rate, s)
    _, prior = _last_hard(spectrum, p, s, risk, lambda norm: (n, norm), guess, ceiling=s)
    lower = min(prior.squared_norm, s)
    upper, test = _best_test(spectrum, p, s, n, risk, lower / s)
    return DetectionLimits(lower, float(min(upper, s)), rate, prior, test if upper < s else None)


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
    rate = partial(separation_rate, spectrum, p=p, s=s)
    guess = first_true(lambda n: _separation(risk) * rate(n=n).squared <= norm)
    if guess > _MOST_ROWS / 1000:
        raise ValueError(
            f"squared_norm is too small: it needs n near {_MOST_ROWS / 1000:g} or more"
        )
    too_few, _ = _last_hard(spectrum, p, s, risk, lambda n: (n, norm), guess, ceiling=math.inf)
    enough = {}

    def margin(n: float) -> float:
        upper, test = _best_test(spectrum, p, s, n, risk, norm / s / _DESIGN)
        if upper < norm:
            enough[n] = test
        return math.log(norm / upper)

    increasing_root(margin, too_few)
    upper = min(enough)
    rate(n=upper)  # refuses a kernel that is not resolved so far
    return SampleSize(math.floor(too_few) + 1, math.ceil(upper), enough[upper])


def _checked(
    spectrum: SpectrumLike, p: int, s: int, risk: float
) -> tuple[Spectrum, int, int, float]:
    p, s = check_sizes(p, s)
    count("p", p, high=MOST_COLUMNS)
    return as_spectrum(spectrum), p, s, real("risk", risk, low=0.001, high=0.9)


def _last_hard(
    spectrum: Spectrum,
    p: int,
    s: int,
    risk: float,
    problem: Callable[[float], tuple[float, float]],
    guess: float,
    ceiling: float,
) -> tuple[float, SparsePrior]:
    """The largest x at which a tapered prior's Bayes risk, less its error, is at least `risk`.

    ``problem(x)`` is a sample size and a squared norm, one of which is x. The prior follows x.
    """
    hard: dict[float, SparsePrior] = {}

    def margin(bands: int, x: float) -> float:
        n, norm = problem(x)
        # About n theta_1^2, if the norm is spread over the eigenvalues above half of it.
        energy = n * norm / s / spectrum.count_above(norm / s / 2)
        bend = min(2 * energy, _MOST_BEND) * bands / BANDS  # Wide bands suit less of it.
        prior = tapered_prior(spectrum, p=p, s=s, squared_norm=norm, bands=bands, bend=bend)
        prior = replace(prior, spheres=bool(prior.counts.max() <= MOST_ON_A_SPHERE))
        amplitudes = np.sqrt(n * prior.squares)
        bayes, error = block_bayes_risk(p, s, prior.counts, amplitudes, prior.spheres)
        excess = math.log(_separation((bayes - error) / (1 + _ALLOWANCE)) / _separation(risk))
        if excess <= 0:
            hard[x] = prior
        miss = excess + _CLOSE  # The search aims just inside the hard side, and a zero ends it.
        return miss if abs(miss) > _CLOSE else 0

    search = partial(increasing_root, ceiling=ceiling, rtol=_CLOSE)
    search(partial(margin, BANDS), guess)
    for bands in _FEWER_BANDS:
        if len(hard[max(hard)].counts) > 1 and margin(bands, max(hard)) < 0:
            search(partial(margin, bands), max(hard))
    return max(hard), hard[max(hard)]


def _separation(risk: float) -> float:
    """The distance between two unit normal laws with this Bayes risk, which is nearly linear."""
    return -2 * float(special.ndtri(max(risk, 1e-12) / 2))


def _best_test(
    spectrum: Spectrum, p: int, s: int, n: float, risk: float, share: float
) -> tuple[float, SumTest | ScoreTest]:
    """The smallest squared radius that is certified for any candidate, and that candidate."""
    matching, design = Taper.matching(spectrum, share).floor, min(_DESIGN * share, 1)
    floors = [matching * factor for factor in _FLOORS] + [0.0] * math.isfinite(spectrum.rank)
    radius = math.inf
    for floor in dict.fromkeys(floors):
        taper = Taper.above(spectrum, floor)
        for test, proof in candidates(taper, p, s, n, risk * (1 - _ALLOWANCE), design):
            total = proof.total(rival=n * (radius - s * floor))
            if (found := s * floor + total / n) < radius:
                radius, best = found, test
    return radius, best
