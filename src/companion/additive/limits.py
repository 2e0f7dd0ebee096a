"""Detection limits with constants: a radius that no test beats, and one that a test attains."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from companion._common.validation import count, real
from companion.additive.priors import MOST_COLUMNS, SparsePrior, tapered_prior
from companion.additive.rates import check_sizes, separation_rate
from companion.additive.spectra import Spectrum, as_spectrum
from companion.additive.taper import Taper
from companion.additive.tuning import candidates
from companion.additive.weighted import TaperedTest
from companion.additive.worst_case import hardest_total
from companion.numerics.search import increasing_root

_FLOORS = (2, 1.4, 1, 0.7, 0.4, 0.15, 0.03)  # tried for the test, as multiples of the prior's


@dataclass(frozen=True)
class DetectionLimits:
    """Squared radii that bracket the minimax detection radius.

    Attributes
    ----------
    lower : float
        At or below it, no test has type I plus worst-case type II error under the risk.
    upper : float
        Above it, `test` has, in the worst case found. It is `s`, the largest squared norm in
        the parameter space, if no test found does.
    rate : float
        The paper's squared rate (9), for comparison.
    prior : SparsePrior
        The prior, of squared norm `lower`, whose Bayes risk proves the lower limit.
    test : SumTest, CountTest or None
        The test that attains the upper limit. Apply it with ``test.rejects(x, n=n)``.
    """

    lower: float
    upper: float
    rate: float
    prior: SparsePrior = field(repr=False)
    test: TaperedTest | None = field(repr=False)


def detection_limits(
    spectrum: Any, *, p: int, s: int, n: float, risk: float = 0.2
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
    The lower limit is a proof, up to numerical error. The upper one rests on a search: over
    how the signal is shared among columns, and where it lies among a column's coefficients.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> limits = detection_limits(Sobolev(1), p=10_000, s=10, n=1000)
    >>> print(f"{limits.lower:.2f} {limits.upper:.2f}")
    0.21 0.23
    """
    spectrum, (p, s) = as_spectrum(spectrum), check_sizes(p, s)
    count("p", p, high=MOST_COLUMNS)
    n = real("n", real("n", n, low=0, strict=True), high=1e30)
    risk = real("risk", risk, low=0.001, high=0.9)
    rate = separation_rate(spectrum, p=p, s=s, n=n).squared

    def prior_at(squared_norm: float) -> SparsePrior:
        return tapered_prior(spectrum, p=p, s=s, squared_norm=squared_norm)

    def margin(squared_norm: float) -> float:
        return risk - prior_at(squared_norm).bayes_risk(n)

    # Each root is found to 1e-4 and then moved that far to its safe side.
    root = increasing_root(margin, 2 * rate, ceiling=s, rtol=1e-4, step=1.4)
    prior = prior_at(root if root == s else root * (1 - 2e-4))
    upper, test = _best_test(spectrum, p, s, n, risk, root / s) if root < s else (s, None)
    return DetectionLimits(min(prior.squared_norm, s), float(upper), rate, prior, test)


def _best_test(
    spectrum: Spectrum, p: int, s: int, n: float, risk: float, share: float
) -> tuple[float, TaperedTest | None]:
    """The test with the smallest squared radius among the candidates, after that radius."""
    floor = Taper.matching(spectrum, share).floor
    floors = {floor * factor for factor in _FLOORS if floor * factor < 1}
    if math.isfinite(spectrum.rank):
        floors.add(0.0)
    tapers = [Taper.above(spectrum, floor) for floor in sorted(floors)]
    upper, best = float(s), None
    for rough, taper, test in sorted(candidates(tapers, p, s, n, risk), key=lambda c: c[0]):
        if s * rough > 1.05 * upper:
            break
        total = hardest_total(
            [partial(test.miss, shape=shape) for shape in taper.extreme_shapes(rough)],
            s,
            allowed=risk - test.level,
            guess=n * s * max(rough - taper.floor, 0.01 * rough),
            most=n * (1 - taper.floor),
        )
        squared = (s * taper.floor + total / n) * (1 + 2e-5)
        if squared < upper:
            upper, best = squared, test
    return upper, best
