"""Three tests for a given (p, s, n), each with a certificate of its risk.

Each is tuned against one signal, with the same shift in `s` columns. A poor choice there can
cost power but never validity, since the certificate covers every signal.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from companion._common.types import FloatArray
from companion.additive.certificate import Certificate
from companion.additive.taper import Taper
from companion.additive.weighted import ScoreTest, SumTest, TaperedTest
from companion.numerics.fourier import ComplexArray, transform_less_one

_CELLS, _POINTS = 1024, 2048  # for a column's energy, and for the total score
_ALONE = 0.003  # The share of the risk spent on columns that reject alone, in the sum of scores.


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
    return special.log1p(transform_less_one(angles, masses / masses.sum(), _POINTS // 2 + 1))


def _invert(logs: ComplexArray, first: float) -> FloatArray:
    """The masses at first, first + 1, ... of the law with this log characteristic function."""
    turns = first % _POINTS / _POINTS * np.arange(len(logs))
    return fft.irfft(np.exp(logs.conj() + 2j * np.pi * turns))


def _scores(
    energy: _Energy, p: int, s: int, risk: float, odds: float, power: float
) -> tuple[FloatArray, float, float, FloatArray, float]:
    """Scores log(1 + (odds L)^power) of the likelihood ratio L; cutoff, level, gains and budget.

    If G is the distribution function of the idle columns' total score, and A the others' total,
    the type II error is E G(cutoff - A) <= sup_y [G(y) exp(-tilt y)] E exp(tilt (cutoff - A)).
    """
    size = np.count_nonzero(p * energy.null > _ALONE * risk) + 1
    null, active = _masses(energy.null[:size]), _masses(energy.active[:size])
    ratio = np.divide(active, null, out=np.zeros(size), where=energy.null[:size] < 1 - 1e-6)
    scores = np.log1p((odds * np.maximum.accumulate(ratio)) ** power)
    log_quiet, null = math.log1p(-energy.null[size - 1]), null / null.sum()

    # The unit of score makes the total's range fit the circle. If the total's law is not smooth
    # on that scale, whole scores make the transform exact.
    sd = math.sqrt(p * null @ (scores - null @ scores) ** 2)
    unit = (24 * sd + 3 * scores[-1]) / _POINTS
    scores, sd = scores / unit, sd / unit
    logs = _log_transform(null, scores)
    if (p - s) * logs.real[_POINTS // 4 :].max() > math.log(1e-4 * risk):
        scores = np.rint(scores)
        logs = _log_transform(null, scores)
    first = max(math.floor(p * null @ scores - 10 * sd), 0)
    below = np.cumsum(_invert(p * logs, first))
    level = 1 - math.exp(p * log_quiet) * below

    # The tilt and the cutoff are chosen with the law of all p columns in place of the idle ones'.
    usable = np.flatnonzero((below > 1e-6) & (level > 0.05 * risk))
    tilts = np.geomspace(0.1 / sd, max(10 / sd, 4 * unit), 24)[:, None]
    lost = -np.expm1(-tilts * scores)
    factors = np.log(np.maximum(np.exp(-tilts * scores) @ active, 1e-300))[:, None]
    peaks = np.maximum.accumulate(np.log(below[usable]) - tilts * usable, axis=1)
    log_miss = peaks + tilts * (usable + s * null @ scores) + s * factors
    row, column = divmod(int(_risks(level[usable], log_miss, risk).argmin()), len(usable))
    tilt, cutoff, alpha = tilts[row, 0], first + usable[column], level[usable[column]]

    # G(y) exp(-tilt y) is the tilted law smoothed by exp(-tilt y), and so is computed stably.
    tilted = null * np.exp(-tilt * scores)
    first = max(math.floor((p - s) * (tilted @ scores) / tilted.sum() - 10 * sd), 0)
    smoothing = np.log(1 - np.exp(2j * np.pi / _POINTS * np.arange(len(logs)) - tilt))
    smoothed = _invert((p - s) * _log_transform(tilted, scores) - smoothing, first)
    log_moment = log_quiet + math.log1p(-null @ lost[row])
    log_null_miss = p * log_moment + tilt * cutoff + math.log(smoothed.max())

    rises = np.correlate(np.diff(np.append(lost[row], np.ones(size))), null, "valid")
    gains = np.append(0, np.cumsum(rises)) / rises.sum()
    return scores, cutoff + 0.5, alpha, gains, log_null_miss - math.log(risk - alpha)


def candidates(
    taper: Taper, p: int, s: int, n: float, risk: float, share: float, thorough: bool
) -> Iterator[tuple[SumTest | ScoreTest, Certificate]]:
    """A sum, a maximum and a sum of scores, tuned for `share` of squared norm in each column.

    If `thorough`, two more kinds of score follow.
    """
    counts, weights = taper.counts, taper.weights
    column, profile = TaperedTest(p, counts, weights), counts * weights**2
    shifts = n * (share - taper.floor) * profile / profile.sum()
    hidden, most = n * taper.floor, n * (1 - taper.floor)

    if s * s > p / 100:  # The sum is the maximum of one long column.
        energy = _Energy.of(column, p, s * shifts, risk / 100)
        edge, _, gains, budget = _maximum(energy, 1, 1, risk)
        yield (
            SumTest(p, counts, weights, energy.edges[edge]),
            Certificate(gains, energy.step, weights, s * hidden, s * most, 1, budget),
        )
    if s * s > 400 * p or s == p:  # The sum is then all but optimal.
        return
    energy = _Energy.of(column, 1, shifts, _ALONE * risk / p)
    edge, level, gains, budget = _maximum(energy, p, s, risk)
    yield (
        ScoreTest(p, counts, weights, energy.edges[[edge]], np.zeros(1), 0.0, level),
        Certificate(gains, energy.step, weights, hidden, most, s, budget),
    )
    if s == 1:
        return
    # The prior's own odds are s / p. Larger ones suit the bound when few columns are active.
    odds = (s - 16 * math.log(risk)) / p
    for factor, power in [(1, 1), (0.3, 1), (3, 0.7)][: 3 if thorough else 1]:
        scores, cutoff, level, gains, budget = _scores(energy, p, s, risk, factor * odds, power)
        yield (
            ScoreTest(p, counts, weights, energy.edges[: len(scores)], scores, cutoff, level),
            Certificate(gains, energy.step, weights, hidden, most, s, budget),
        )
