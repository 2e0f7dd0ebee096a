"""Learn a slab from the data: a mixture of normals with a heavy tail.

The first model is an atom at zero and a ladder of centred normals, so it is symmetric and has one
mode. Each later model adds a normal with a free centre and width. The models are averaged, with a
penalty for each addition, so a second mode appears only as far as the data ask for it.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs
from scipy.optimize import nnls

from companion._common.types import FloatArray
from companion.methods.posterior.histogram import Histogram, histogram
from companion.posterior.coordinates import LARGEST_RATIO
from companion.posterior.mixture import MixtureSlab

# Imagined means equal to zero. They settle in favour of the atom whatever the data leave open.
EXTRA_ZEROS = 9
_TAIL_COUNT = 0.5  # Imagined means from the heavy tail.
_NARROWEST = 0.25  # The ladder's first rung, over the least sigma.
_PENALTY = 2.5  # The log likelihood that a free normal must earn, at the least.
_MOST_FREE = 8
_AS_GOOD = 1.0  # A loss of log likelihood that does not rule a prior out.


class _Model(NamedTuple):
    """The weights of the atom, the ladder and then the free normals, and the shapes of the last."""

    weight: FloatArray
    loc: FloatArray
    variance: FloatArray
    score: float  # The log likelihood, less the free normals' penalties.


def learn_slab(x: FloatArray, sigma: FloatArray) -> MixtureSlab:
    """Return the slab fitted to estimates `x` with positive, finite standard errors `sigma`."""
    if not x.size:  # There is nothing to learn from, not even a unit.
        return MixtureSlab(np.ones(1), np.zeros(1), np.ones(1))
    unit = float(sigma.min())
    if float(sigma.max()) / unit > LARGEST_RATIO:
        raise ValueError(f"the values of sigma differ by more than {LARGEST_RATIO:g}")
    data = histogram(x, sigma, unit)
    ladder = _ladder(data)
    models = _Search(data, ladder).models()
    scores = np.array([model.score for model in models])
    belief = np.exp(scores - scores.max())
    belief[belief < 0.1] = 0
    counts = [x.size * b / belief.sum() * m.weight[1:] for b, m in zip(belief, models, strict=True)]

    # A weight that falls as 1 / scale gives Cauchy's tail, here to beyond every observation.
    typical = math.exp(data.counts @ np.log(data.noise) / x.size / 2)
    rungs = 2 + math.ceil(math.log(1 + np.abs(data.mean).max() / typical, 4))
    tail = 2 * typical * 4.0 ** np.arange(rungs)
    weight = np.concatenate(
        [
            _TAIL_COUNT / tail / (1 / tail).sum(),
            sum(count[: ladder.size] for count in counts),
            *(count[ladder.size :] for count in counts),
        ]
    )
    loc = np.concatenate([np.zeros(tail.size + ladder.size), *(model.loc for model in models)])
    scale = np.concatenate([tail, ladder, *(np.sqrt(model.variance) for model in models)])
    kept = weight > 0
    return MixtureSlab(weight[kept] / weight.sum(), unit * loc[kept], unit * scale[kept])


def resolution(x: FloatArray, sigma: FloatArray) -> float:
    """Return the sd of effects that the data cannot tell from zero.

    It is the largest r for which a prior with no atom, and no part closer to zero than r in root
    mean square, fits nearly as well as the best. The most precise tenth of the rows is left out:
    a few such rows can show that there is an atom, but not how large it is.
    """
    if not x.size:
        return 0.0
    usual = sigma >= np.quantile(sigma, 0.1, method="lower")
    x, sigma = x[usual], sigma[usual]
    unit = float(sigma.min())
    data = histogram(x, sigma, unit)
    ladder = _ladder(data)
    best = max(_Search(data, ladder).models(), key=lambda model: model.score)
    loc = np.append(np.zeros(ladder.size + 1), best.loc)
    variance = np.concatenate([[0], ladder**2, best.variance])

    def log_likelihood(least: float) -> float:
        logs = data.log_density(loc, np.maximum(variance, least**2 - loc**2))
        level = logs.max(axis=0)
        start = 0.99 * best.weight + 0.01 / loc.size
        value = _maximise(np.exp(np.maximum(logs - level, -200)), data.counts, start, 30, 0)[1]
        return value + float(data.counts @ level)

    enough = log_likelihood(0) - _AS_GOOD
    low, high = 0.01, float(ladder[-1])
    while high > 1.05 * low:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if log_likelihood(middle) > enough else (low, middle)
    return unit * high


def _ladder(data: Histogram) -> FloatArray:
    """Return scales a factor of root two apart, near the size of some estimate or its noise."""
    sizes = np.log2(np.maximum(data.mean**2 + data.spread, data.noise))
    near = np.arange(round(2 * math.log2(_NARROWEST)), 2)
    return 2 ** (np.unique(np.unique(np.rint(sizes))[:, None] + near) / 2)


class _Search:
    """Models for `data` with the centred scales `ladder` and ever more free normals."""

    def __init__(self, data: Histogram, ladder: FloatArray) -> None:
        self._data = data
        logs = data.log_density(np.zeros(ladder.size + 1), np.append(0, ladder**2))
        self._level = logs.max(axis=0)
        self._centred = self._scaled(logs)

    def _scaled(self, logs: FloatArray) -> FloatArray:
        return np.exp(np.maximum(logs - self._level, -200))

    def _densities(self, loc: FloatArray, variance: FloatArray) -> FloatArray:
        return np.vstack([self._centred, self._scaled(self._data.log_density(loc, variance))])

    def models(self) -> list[_Model]:
        """Add normals until two in a row fail to earn their penalty."""
        size, none = len(self._centred), np.empty(0)
        weight, value = _maximise(self._centred, self._data.counts, np.full(size, 1 / size), 100)
        models = [_Model(weight, none, none, value)]
        loc, variance = self._candidates()
        densities = self._scaled(self._data.log_density(loc, variance))
        best = models[0]
        while len(models) <= min(best.loc.size + 2, _MOST_FREE):
            last = models[-1]
            ratios = densities / (last.weight @ self._densities(last.loc, last.variance))
            choice, share = _best_addition(ratios, self._data.counts)
            model = self._refine(
                np.append((1 - share) * last.weight, share),
                np.append(last.loc, loc[choice]),
                np.append(last.variance, variance[choice]),
            )
            models.append(model)
            best = max(best, model, key=lambda m: m.score)
        return models

    def _candidates(self) -> tuple[FloatArray, FloatArray]:
        """Return a narrow and a wide normal at each place where there are data."""
        data = self._data
        typical = math.exp(data.counts @ np.log(data.noise) / data.counts.sum() / 2)
        places = data.merged(np.rint(4 * np.arcsinh(data.mean / typical / 4)))
        narrow = np.maximum(places.spread - places.noise, places.noise / 8)
        wide = places.noise + places.mean**2 / 16
        return np.tile(places.mean, 2), np.append(narrow, wide)

    def _refine(self, weight: FloatArray, loc: FloatArray, variance: FloatArray) -> _Model:
        """Improve in turn the free normals, by Fisher scoring, and the weights."""
        data, first = self._data, len(self._centred)
        densities = self._densities(loc, variance)
        value = -math.inf
        for _ in range(12):
            members = densities[first:] * (data.counts / (weight @ densities))
            members /= members.sum(axis=1, keepdims=True)
            total = variance[:, None] + data.noise
            precision = total.min(axis=1, keepdims=True) / total
            pull = members * precision
            loc = pull @ data.mean / pull.sum(axis=1)
            pull *= precision
            excess = (data.mean - loc[:, None]) ** 2 + (data.spread - data.noise)
            # A variance covers the doubt about the centre, and half its own standard error.
            size = np.maximum(weight[first:] * data.counts.sum(), 1.1)
            noise = np.exp(members @ np.log(data.noise))
            least = noise / np.minimum(size - 1, np.sqrt(2 * size))
            variance = np.maximum(np.vecdot(pull, excess) / pull.sum(axis=1), least)
            densities = self._densities(loc, variance)
            before = value
            weight, value = _maximise(densities, data.counts, weight, 2)
            if value < before + 0.1:
                break
        return _Model(weight, loc, variance, value - _penalty(loc, variance + noise).sum())


def _penalty(loc: FloatArray, spread: FloatArray) -> FloatArray:
    """Return what normals must earn: more if far out, or each outlier would get one of its own."""
    return _PENALTY + np.log1p(loc**2 / spread) / 2


def _best_addition(ratios: FloatArray, count: FloatArray) -> tuple[int, float]:
    """Return the candidate that raises the likelihood most when mixed in, and its share."""
    n = count.sum()
    shares = np.geomspace(0.5, 0.5 / n, 2 + round(math.log(n, 8)))
    gains = np.array([np.log(1 - share + share * ratios) @ count for share in shares])
    row, choice = np.unravel_index(gains.argmax(), gains.shape)
    return int(choice), float(shares[row])


def _maximise(
    densities: FloatArray,
    count: FloatArray,
    weight: FloatArray,
    steps: int,
    zeros: int = EXTRA_ZEROS,
) -> tuple[FloatArray, float]:
    """Raise the likelihood of a mixture by Newton's method, with `zeros` more in its first row.

    The weights are only kept from being negative: a term for their sum holds that near one.
    """
    if zeros:
        densities = np.column_stack([densities, np.eye(weight.size, 1)])
        count = np.append(count, zeros)
    n, root, diagonal = count.sum(), np.sqrt(count), np.diag_indices(weight.size)
    fitted = weight @ densities
    value = count @ np.log(fitted)
    for _ in range(steps):
        slopes = densities * (root / fitted)
        hessian, gradient = slopes @ slopes.T, slopes @ root - n
        scale = 1 / np.sqrt(hessian[diagonal] + 1)
        hessian *= np.outer(scale, scale)
        hessian[diagonal] += 1e-10
        factor = dpotrf(hessian)[0]
        aim = factor @ (weight / scale) + dtrtrs(factor, scale * gradient, trans=1)[0]
        target = scale * nnls(factor, aim, maxiter=100 * weight.size)[0]
        promise = gradient @ (target - weight)
        change = target @ densities - fitted
        # The quadratic model is poor where a density collapses, so none may fall by over 3 / 4.
        step = 0.75 / max(0.75, -(change / fitted).min())
        for _ in range(30):
            trial = weight + step * (target - weight)
            total = trial.sum()
            moved = (fitted + step * change) / total
            reached = count @ np.log(moved)
            if reached >= value:
                weight, fitted, value = trial / total, moved, reached
                break
            step /= 2
        if promise < 1e-3:
            break
    return weight, float(value)
