"""Three tests for a given (p, s, n), each with a certificate of its risk.

Each is tuned against one signal, with the same shift in `s` columns. A poor choice there can
cost power but never validity, since the certificate covers every signal.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import fft, special

from companion._common.types import FloatArray
from companion.additive.certificate import MOST_BUDGET, Certificate
from companion.additive.taper import Taper
from companion.additive.weighted import ScoreTest, SumTest, TaperedTest
from companion.numerics.fourier import ComplexArray, transform_less_one

_CELLS, _POINTS = 1024, 2048  # for a column's energy, and for the total score
_HIGH = _POINTS // 4  # A smooth law has nothing left at this frequency or above.
_TILTS = 2 ** np.arange(-10, 1, 0.25)[:, None]  # per unit of score
_ALONE = 0.003  # The share of the risk spent on columns that reject alone, in the sum of scores.
# The prior's own odds are s / p. Larger ones suit the bound when few columns are active.
_EXTRA_ODDS = (7, 30)
_UNRESOLVED = 1e-7  # Chances below it may be rounding error.


@dataclass(frozen=True)
class _Energy:
    """The chances that a weighted energy passes each edge, without and with a shift."""

    edges: FloatArray
    null: FloatArray
    active: FloatArray

    @classmethod
    def of(cls, test: TaperedTest, columns: int, shifts: FloatArray, rarest: float) -> "_Energy":
        """For a sum of `columns` energies, out to a null chance below `rarest`."""
        df, u = columns * test.counts, -math.log(rarest)
        sd = math.sqrt(2 * df @ test.weights**2)
        top = sd * math.sqrt(2 * u) + 2 * u * test.weights[0]  # Lemma 16
        edges = np.linspace(-min(float(df @ test.weights), 8 * sd), top, _CELLS + 1)[1:]
        null = np.maximum(test.tail(edges, columns=columns), 1e-300)
        return cls(edges, null, test.tail(edges, shifts, columns))

    @property
    def step(self) -> float:
        return float(self.edges[1] - self.edges[0])


def _masses(tails: FloatArray) -> FloatArray:
    return np.maximum(-np.diff(tails, prepend=1), 0)


def _risks(level: FloatArray, log_miss: FloatArray, risk: float) -> FloatArray:
    """What a cutoff should make small: the type II error over what its level leaves of the risk."""
    left = np.maximum(risk - level, 1e-300)
    return np.where(level < risk, log_miss - np.log(left), np.inf)


def _maximum(energy: _Energy, p: int, s: int, risk: float) -> tuple[int, float, FloatArray, float]:
    """The best edge for a test of the maximum, with its level, gains and budget."""
    log_quiet = special.xlog1py(1, -energy.null)
    level = -np.expm1(p * log_quiet)
    log_miss = special.xlog1py(s, -energy.active) + special.xlog1py(p - s, -energy.null)
    edge = int(np.argmin(_risks(level, log_miss, risk)))
    passing = np.append(energy.null[edge::-1], 1)
    gains = (passing - passing[0]) / (1 - passing[0])
    return edge, level[edge], gains, p * log_quiet[edge] - math.log(risk - level[edge])


def _log_transform(masses: FloatArray, scores: FloatArray) -> ComplexArray:
    """The log characteristic function of a score, at the frequencies of a circle of `_POINTS`."""
    angles = 2 * np.pi / _POINTS * scores
    return special.log1p(transform_less_one(angles, masses, _POINTS // 2 + 1))


def _distribution(logs: ComplexArray, lowest: float) -> tuple[FloatArray, FloatArray]:
    """Whole numbers from `lowest` on, and the distribution function with this log transform."""
    first = max(math.floor(lowest), 0)
    turns = first % _POINTS / _POINTS * np.arange(len(logs))
    masses = fft.irfft(np.exp(logs.conj() + 2j * np.pi * turns))
    return first + np.arange(_POINTS, dtype=float), np.cumsum(masses)


def _scores(
    energy: _Energy, p: int, s: int, risk: float, odds: float
) -> tuple[FloatArray, float, float, FloatArray, float]:
    """Scores log(1 + odds L) of the likelihood ratio L; cutoff, level, gains and budget.

    If G is the distribution function of the idle columns' total score, and A the others' total,
    the type II error is E G(cutoff - A) <= sup_y [G(y) exp(-tilt y)] E exp(tilt (cutoff - A)).
    The supremum leaves out the y where G is too small to resolve, and the error allows for them.
    """
    size = np.count_nonzero(p * energy.null > _ALONE * risk) + 1
    null, active = _masses(energy.null[:size]), _masses(energy.active[:size])
    resolved = energy.null[:size] < 1 - _UNRESOLVED
    ratio = np.divide(active, null, out=np.zeros(size), where=resolved)
    scores = np.log1p(odds * np.maximum.accumulate(ratio))
    log_quiet, null = math.log1p(-energy.null[size - 1]), null / null.sum()

    # The unit of score makes the total's range fit the circle. If the total's law is not smooth
    # on that scale, whole scores make the transform exact.
    sd = math.sqrt(p * null @ (scores - null @ scores) ** 2)
    unit = (24 * sd + 3 * scores.max()) / _POINTS
    scores, sd = scores / unit, sd / unit
    logs = _log_transform(null, scores)
    if (p - s) * logs.real[_HIGH:].max() > math.log(_UNRESOLVED):
        scores = np.rint(scores)
        logs = _log_transform(null, scores)
    (cutoffs, accepted), (totals, below) = (
        _distribution(columns * (logs + log_quiet), columns * null @ scores - 10 * sd)
        for columns in (p, p - s)
    )

    resolved = below > _UNRESOLVED
    peaks = (np.log(below[resolved]) - _TILTS * totals[resolved]).max(axis=1, keepdims=True)
    factors = np.log(np.maximum(np.exp(-_TILTS * scores) @ active, 1e-300))[:, None]
    ratios = _risks(1 - accepted, peaks + _TILTS * cutoffs, risk - _UNRESOLVED)
    lost = -np.expm1(-_TILTS * scores)
    budgets = ratios + s * (log_quiet + np.log1p(-lost @ null))[:, None]
    misses = np.where(budgets < MOST_BUDGET, ratios + s * factors, np.inf)
    row, column = divmod(int(misses.argmin()), _POINTS)

    rises = np.correlate(np.diff(np.append(lost[row], np.ones(size))), null, "valid")
    gains = np.append(0, np.cumsum(rises)) / rises.sum()
    return scores, cutoffs[column] + 0.5, 1 - accepted[column], gains, budgets[row, column]


def candidates(
    taper: Taper, p: int, s: int, n: float, risk: float, share: float
) -> Iterator[tuple[SumTest | ScoreTest, Certificate]]:
    """Two sums of scores, a maximum and a sum, each with its certificate, where they can be best.

    Parameters
    ----------
    taper : Taper
        The weights.
    p, s, n, risk
        As in `detection_limits`.
    share : float
        The squared norm in each active column that the tests are tuned for, above the floor.

    Examples
    --------
    >>> from companion.additive import FiniteRank
    >>> [(test, proof)] = candidates(Taper.above(FiniteRank(2), 0), 50, 50, 100, 0.2, 0.01)
    >>> print(f"{test.level:.1f} {proof.total() / 100:.1f}")
    0.1 0.4
    """
    counts, weights = taper.counts, taper.weights
    column, profile = TaperedTest(p, counts, weights), counts * weights**2
    shifts = n * (share - taper.floor) * profile / profile.sum()
    hidden, most = n * taper.floor, n * (1 - taper.floor)

    if s * s < 400 * p and s < p:  # Otherwise the sum is all but optimal.
        energy = _Energy.of(column, 1, shifts, _ALONE * risk / p)
        proof = partial(Certificate, energy.step, weights, hidden, most, s)
        for extra in _EXTRA_ODDS if s > 1 else ():
            odds = (s - extra * math.log(risk)) / p
            scores, cutoff, level, gains, budget = _scores(energy, p, s, risk, odds)
            edges = energy.edges[: len(scores)]
            yield ScoreTest(p, counts, weights, edges, scores, cutoff, level), proof(gains, budget)
        edge, level, gains, budget = _maximum(energy, p, s, risk)
        edges = energy.edges[[edge]]
        yield ScoreTest(p, counts, weights, edges, np.zeros(1), 0.0, level), proof(gains, budget)
    if s * s > p / 100:  # The sum is the maximum of one long column.
        energy = _Energy.of(column, p, s * shifts, _ALONE * risk)
        edge, _, gains, budget = _maximum(energy, 1, 1, risk)
        yield (
            SumTest(p, counts, weights, energy.edges[edge]),
            Certificate(energy.step, weights, s * hidden, s * most, 1, gains, budget),
        )
