"""The tail of a sum of terms w |Z + v|^p, for independent standard normal Z.

For p > 2 the sum has no moment generating function. So each term is cut off where it would carry
the sum past the threshold by itself, an event of known probability. The terms that remain are
tilted towards the threshold, and the product of their characteristic functions is inverted.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from companion._common.types import FloatArray
from companion.numerics.logs import log1mexp, log_union
from companion.numerics.search import increasing_root
from companion.sequence.norms import log_norm

_MAX_DISTINCT = 5000
_RANGE = 42.0  # |Z| passes this with a chance below exp(-880).
_DEEP = math.log(1e-20)
_DEEPEST = -700.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_STENCIL = np.arange(-3, 5)


@dataclass(frozen=True)
class _Term:
    """The variable weight * |Z + mean|^p, given that |Z + mean| <= end."""

    weight: float
    mean: float
    p: float
    end: float

    def law(self, spacing: float = math.inf) -> tuple[FloatArray, FloatArray]:
        """Return quadrature values and log masses; no panel spans more than `spacing` in value."""
        start = max(self.mean - _RANGE, 0)
        edges: list[np.ndarray] = [
            np.linspace(start, self.end, math.ceil(2 * (self.end - start)) + 1)
        ]
        if start == 0:
            edges.append(min(self.end, 0.5) * 0.5 ** np.arange(1, 37))
        if spacing < math.inf:
            low, high = self.weight * start**self.p, self.weight * self.end**self.p
            edges.append((np.arange(low, high, spacing)[1:] / self.weight) ** (1 / self.p))
        cuts = np.unique(np.concatenate(edges))
        half = np.diff(cuts)[:, None] / 2
        x = (cuts[:-1, None] + half * (1 + _NODES)).ravel()
        logs = np.log(half * _WEIGHTS).ravel() - (x - self.mean) ** 2 / 2
        logs += np.log1p(np.exp(-2 * x * self.mean))
        return self.weight * x**self.p, logs - log_norm(logs, 1)

    def tilted(self, tilt: float, spacing: float) -> tuple[FloatArray, FloatArray, float]:
        """Return the values, their tilted masses and the log moment generating function."""
        values, logs = self.law(spacing)
        logs += tilt * values
        growth = np.log(np.maximum(-np.expm1(-tilt * values), 1e-300))
        cumulant = float(special.softplus(log_norm(logs + growth, 1)))
        return values, np.exp(logs - cumulant), cumulant


def log_folded_tail(x: FloatArray, mean: FloatArray) -> FloatArray:
    """Return log P(|Z + mean| > x) for x >= 0."""
    return np.logaddexp(special.log_ndtr(mean - x), special.log_ndtr(-mean - x))


def power_sum_logsf(
    q: float, p: float, weights: FloatArray, means: FloatArray, repeats: FloatArray
) -> float:
    """Return log P(sum of w |Z + v|^p > q), with each pair (w > 0, v) repeated as given.

    The probability has a relative error of about 1e-6. It is an upper bound below 1e-300, and for
    p > 2 with thousands of terms it may be one below 1e-20.
    """
    pairs, groups = np.unique(weights + 1j * np.abs(means), return_inverse=True)
    if pairs.size > _MAX_DISTINCT:
        raise ValueError(f"the chi^p law handles {_MAX_DISTINCT} distinct weights and means")
    weights, means, repeats = pairs.real, pairs.imag, np.bincount(groups, repeats).astype(float)
    if means.max() > 1e8:
        raise ValueError("the chi^p law handles means up to 1e8")

    # A sum of positive terms has a Gaussian lower tail, so it stays above `floor`.
    laws = [_Term(w, v, p, v + _RANGE).law() for w, v in zip(weights, means, strict=True)]
    first, second = np.array([[y @ np.exp(m), y**2 @ np.exp(m)] for y, m in laws]).T
    floor = max(0.0, repeats @ first - first.max() - 8 * math.sqrt(repeats @ second))
    if q <= floor:
        return 0.0
    with np.errstate(over="ignore"):
        alone = np.minimum(((q - floor) / weights) ** (1 / p), means + _RANGE)
    # Cutting a little further out keeps the resulting kink in the law away from q.
    margin = 1 + 8 / max(80, np.maximum(alone - means, 0).min() ** 2)
    ends = np.minimum(alone * margin ** (1 / p), means + _RANGE)
    log_cut = float(log_union(log_folded_tail(ends, means), repeats))
    terms = [_Term(w, v, p, end) for w, v, end in zip(weights, means, ends, strict=True)]
    if log_cut > -1e-12 or repeats @ (weights * ends**p) <= q:
        return log_cut
    log_uncut = float(log1mexp(log_cut))
    log_rest = log_uncut + _cut_logsf(q, terms, repeats, log_cut - log_uncut)
    return min(0.0, float(np.logaddexp(log_cut, log_rest)))


def _cut_logsf(q: float, terms: list[_Term], repeats: FloatArray, log_beside: float) -> float:
    """Return the log tail of the cut terms' sum, accurately once exp(log_beside) is added."""
    tilt, spread, chernoff = _saddle(q, [term.law() for term in terms], repeats)
    if chernoff < max(_DEEPEST, log_beside - 25):
        return chernoff
    widest = max(term.weight * term.end**term.p for term in terms)
    period = max(30 * spread + min(4 * widest, 100 * spread), (35 - chernoff) / tilt)
    period = max(period, 4 * widest) if terms[0].p > 2 else period
    for size in (4**k for k in range(6, 12)):
        step, modes = period / size, size // 10
        frequencies = 2 * np.pi / period * np.arange(modes)
        logs, cumulant = -1j * frequencies * q, -tilt * q
        for term, copies in zip(terms, repeats, strict=True):
            values, masses, own = term.tilted(tilt, max(6 * step, widest / size))
            logs += copies * _log_characteristic(values / step, masses, size, modes)
            cumulant += copies * own
        series = 2 * (np.exp(logs) / (tilt + 1j * frequencies)).real / period
        series[0] /= 2
        # A smooth taper sums the series fast wherever the law is smooth.
        fine, coarse = (series @ np.exp(-30 * (k * np.arange(modes) / modes) ** 8) for k in (1, 2))
        if abs(fine - coarse) < 1e-6 * (fine + math.exp(min(log_beside - cumulant, 700))):
            return cumulant + math.log(fine) if fine > 0 else -math.inf
    if chernoff < _DEEP:  # No one tilt serves both one huge term and many moderate ones.
        return chernoff
    raise ArithmeticError("the inversion of the chi^p law did not converge")


def _saddle(
    q: float, laws: list[tuple[FloatArray, FloatArray]], repeats: FloatArray
) -> tuple[float, float, float]:
    """Return the tilt c with K'(c) = q + 1 / c, the tilted spread, and K(c) - c q."""
    values, logs = (np.concatenate(part) for part in zip(*laws, strict=True))
    sizes = np.array([len(law[0]) for law in laws])
    starts = np.cumsum(sizes) - sizes

    def moments(tilt: float) -> FloatArray:
        exponents = logs + tilt * values
        tops = np.maximum.reduceat(exponents, starts)
        masses = np.exp(exponents - np.repeat(tops, sizes))
        total = np.add.reduceat(masses, starts)
        mean = np.add.reduceat(masses * values, starts) / total
        variance = np.add.reduceat(masses * (values - np.repeat(mean, sizes)) ** 2, starts) / total
        return np.array([mean, variance, tops + np.log(total)]) @ repeats

    def excess(tilt: float) -> float:
        return math.asinh(tilt * (moments(tilt)[0] - q) - 1)

    guess = 1 / math.sqrt(moments(0)[1])
    tilt = increasing_root(excess, guess, ceiling=1e6 * guess, rtol=1e-4)
    _, variance, cumulant = moments(tilt)
    return tilt, math.sqrt(variance + tilt**-2), cumulant - tilt * q


def _log_characteristic(
    positions: FloatArray, masses: FloatArray, size: int, modes: int
) -> NDArray[np.complex128]:
    """Return log E exp(2 pi i k position / size) for k < modes, with a small relative error.

    Lagrange weights move each mass to the nearest integers. Summing by parts then gives the
    transform minus 1 without cancellation, which matters when it is raised to a huge power.
    """
    cells = np.floor(positions)
    offsets = (positions - cells)[None, :] - _STENCIL[:, None]
    length = int(cells.max()) + _STENCIL.size
    lattice = np.zeros(length)
    for k, node in enumerate(_STENCIL):
        others = node != _STENCIL
        shares = masses * offsets[others].prod(axis=0) / (node - _STENCIL[others]).prod()
        lattice += np.bincount(cells.astype(np.intp) + k, shares, length)
    zero = -_STENCIL[0]
    tails = np.r_[-np.cumsum(lattice[:zero]), np.cumsum(lattice[:zero:-1])[::-1]]
    wrapped = np.bincount((np.arange(tails.size) - zero) % size, tails, size)
    turns = special.expm1(2j * np.pi / size * np.arange(modes))
    logs = special.log1p(turns * np.fft.rfft(wrapped)[:modes].conj())
    return np.clip(logs.real, -745, 0) + 1j * logs.imag
