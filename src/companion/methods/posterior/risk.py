"""Signals, losses and risks, simulated or integrated, for measuring how the posterior behaves."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, optimize, special

from companion._common.types import FloatArray, Seed
from companion._common.validation import count, finite_array, real
from companion.methods.posterior.fit import sparse_posterior
from companion.methods.posterior.result import SparsePosterior
from companion.posterior.priors import Binomial

_STEP = 0.1
_NOISE_REACH = 9
_MOST_MEANS, _LARGEST_MEAN = 1e80, 300


def needles(n: int, sparsity: int, amplitude: float) -> FloatArray:
    """Return `n` means, of which the first `sparsity` equal `amplitude` and the rest are zero.

    Parameters
    ----------
    n, sparsity : int
        The number of means, and of nonzero ones.
    amplitude : float
        Their common value.

    Examples
    --------
    >>> needles(4, 1, 5.0)
    array([5., 0., 0., 0.])
    """
    truth = np.zeros(count("n", n))
    truth[: count("sparsity", sparsity, low=0, high=n)] = real("amplitude", amplitude)
    return truth


def distance(theta: FloatArray, truth: FloatArray, q: float) -> FloatArray:
    """Return d_q, the sum of ``|theta - truth| ** q`` along the last axis. No root is taken.

    Parameters
    ----------
    theta, truth : ndarray
        Vectors of means, or rows of them.
    q : float
        A positive power.

    Examples
    --------
    >>> float(distance(np.array([4.0, 9.0]), np.zeros(2), 0.5))
    5.0
    """
    gap = np.abs(theta - truth)
    return np.power(gap, real("q", q, low=0, strict=True), out=gap, where=gap > 0).sum(axis=-1)


def worst_case(
    measure: Callable[[SparsePosterior, FloatArray], ArrayLike],
    truths: Iterable[FloatArray],
    *,
    repeats: int,
    rng: Seed = None,
    **model: Any,
) -> FloatArray:
    """Simulate the posterior under each truth, and keep the worst for each measurement.

    Parameters
    ----------
    measure : callable
        ``measure(posterior, truth)`` returns a number or a list of numbers.
    truths : iterable of ndarray
        The true means. Data are these plus standard normal noise.
    repeats : int
        The number of data sets for each truth.
    rng : int or numpy.random.Generator, optional
        The source of the noise.
    **model
        `dimension_prior` and `slab`, as in `sparse_posterior`.

    Returns
    -------
    ndarray of shape (repeats,) or (repeats, measurements)
        Each measurement's values under the truth that gave it the largest average.

    Examples
    --------
    >>> from scipy import stats
    >>> def error(posterior, truth):
    ...     return distance(posterior.mean, truth, 2)
    >>> truths = [needles(100, 5, amplitude) for amplitude in (3, 8)]
    >>> model = {"dimension_prior": stats.geom(0.5, loc=-1), "slab": stats.laplace()}
    >>> worst_case(error, truths, repeats=4, rng=0, **model).shape
    (4,)
    """
    rng, repeats = np.random.default_rng(rng), count("repeats", repeats)

    def once(truth: FloatArray) -> ArrayLike:
        x = truth + rng.standard_normal(truth.size)
        return measure(sparse_posterior(x, sigma=1, **model), truth)

    values = np.array([[once(truth) for _ in range(repeats)] for truth in truths], dtype=float)
    if not values.size:
        raise ValueError("truths is empty")
    worst = values.mean(axis=1, keepdims=True).argmax(axis=0, keepdims=True)
    return np.take_along_axis(values, worst, axis=0)[0]


class ManyMeans:
    """The posterior's average behaviour when the nonzero means are many, with no simulation.

    The posterior dimension then concentrates at some k, and the coordinates become independent,
    with prior odds equal to the prior's price for one more mean, w(k + 1) / w(k), where
    w(k) = pi(k) / C(n, k). At those odds the expected dimension must be k again. Every risk is
    then an integral over one observation, so n may be astronomical. The error falls with the
    number of nonzero means, down to about 1% from the grid of observations.

    Parameters
    ----------
    means, counts : array_like
        The distinct true means, at most 300 in size, and how many coordinates have each. The
        counts sum to n, at most 1e80.
    dimension_prior : object with a vectorised ``logpmf(k)``
        It must be smooth in k, and take large whole numbers as floats.
    slab : continuous scipy distribution
        For the risk of a draw, its tails must be no lighter than Laplace's.

    Attributes
    ----------
    dimension : float
        The expected number of nonzero means in a posterior draw.
    log_odds : float
        The prior log odds of inclusion under which independent coordinates mimic the posterior.

    Examples
    --------
    >>> from scipy import stats
    >>> model = {"dimension_prior": stats.geom(0.5, loc=-1), "slab": stats.laplace()}
    >>> limit = ManyMeans([30, 0], [1e6, 1e30], **model)
    >>> print(f"{limit.dimension:.2e} {limit.risk(2, of='median'):.2e}")
    2.00e+06 2.00e+06
    """

    def __init__(
        self, means: ArrayLike, counts: ArrayLike, *, dimension_prior: Any, slab: Any
    ) -> None:
        levels, sizes = finite_array("means", means, ndim=1), finite_array("counts", counts, ndim=1)
        if levels.size != sizes.size or sizes.min() < 0:
            raise ValueError("counts must give a number of coordinates for each of the means")
        n = real("the sum of counts", sizes.sum(), low=3, high=_MOST_MEANS)
        largest = real("the largest mean", np.abs(levels).max(), high=_LARGEST_MEAN)
        reach = math.ceil((max(largest, math.sqrt(2 * math.log(n))) + _NOISE_REACH) / _STEP)
        self._x, self._levels = _STEP * np.arange(-reach, reach + 1), levels[:, None]
        self._slab = slab
        # The expected number of coordinates with each true mean, at each observed value.
        self._numbers = np.exp(_log_normal(self._x - self._levels)) * sizes[:, None] * _STEP
        self._log_factors = self._fit(0.5).log_odds
        visible = sizes[np.abs(levels) > 1].sum()
        self.dimension, self.log_odds = self._solve(dimension_prior, n, visible)

    def _fit(self, weight: float) -> SparsePosterior:
        prior = Binomial(self._x.size, weight)
        return sparse_posterior(self._x, sigma=1, dimension_prior=prior, slab=self._slab)

    @cached_property
    def _posterior(self) -> SparsePosterior:
        if not -700 < self.log_odds < 36:
            raise ValueError(f"log odds of {self.log_odds:.3g} are too extreme for an estimate")
        return self._fit(float(special.expit(self.log_odds)))

    @cached_property
    def _draws(self) -> FloatArray:
        """The expected number of slab draws at each grid value, for each true mean."""
        # Given x and inclusion, a draw t has the density g(t) phi(x - t) / (R(x) phi(x)).
        log_inclusion = special.log_expit(self.log_odds + self._log_factors)
        scale = np.exp(log_inclusion - self._log_factors - _log_normal(self._x))
        kernel = _STEP * np.exp(_log_normal(np.arange(-_NOISE_REACH, _NOISE_REACH + 0.01, _STEP)))
        smoothed = ndimage.convolve1d(self._numbers * scale, kernel, mode="constant")
        return smoothed * self._slab.pdf(self._x)

    def _solve(self, prior: Any, n: float, visible: float) -> tuple[float, float]:
        """Return the self-consistent dimension with the most posterior mass, and its log odds."""
        numbers = self._numbers.sum(axis=0)

        def log_odds(k: FloatArray) -> FloatArray:
            whole = np.floor(k)
            step = np.maximum(np.floor(1e-6 * whole), 1)
            low, high = prior.logpmf(np.array([whole, whole + step]))
            return (high - low) / step + np.log((k + 1) / (n - k))

        def expected(k: FloatArray) -> FloatArray:
            return special.expit(log_odds(k)[..., None] + self._log_factors) @ numbers

        def log_mass(k: FloatArray) -> FloatArray:
            tilts, whole = log_odds(k), np.round(k)
            choices = -special.betaln(whole + 1, n - whole + 1)
            evidence = special.softplus(tilts[:, None] + self._log_factors) @ numbers
            return prior.logpmf(whole) - choices + evidence - tilts * whole

        # A steep prior can allow two solutions: nearly all of the signal, or nearly none. The grid
        # steps over the number of visible means, where rounding would decide the sign.
        top = min(n - 2, 0.999 * n)
        near = np.linspace(0, min(1.01 * visible, top), 24)
        grid = np.unique(np.r_[np.geomspace(1, top, 24), near])
        rising = expected(grid) > grid
        roots = [
            optimize.brentq(lambda k: expected(k) - k, *grid[j : j + 2], rtol=1e-5, maxiter=500)
            for j in np.flatnonzero(rising[:-1] & ~rising[1:])
        ]
        found = np.array(roots + [0.0] * (not rising[0]) + [top] * bool(rising[-1]))
        best = found[log_mass(found).argmax()]
        return float(best), float(log_odds(best))

    def risk(self, q: float, *, of: Literal["draw", "mean", "median"] = "draw") -> float:
        """Return the expected d_q from the truth to a posterior draw, the mean or the median."""
        q = real("q", q, low=0, strict=True)
        if of in ("mean", "median"):
            losses = np.abs(getattr(self._posterior, of) - self._levels) ** q
            return float((self._numbers * losses).sum())
        if of != "draw":
            raise ValueError(f"of must be 'draw', 'mean' or 'median', got {of!r}")
        in_spike = self._numbers @ special.expit(-self.log_odds - self._log_factors)
        in_slab = self._draws * np.abs(self._x - self._levels) ** q
        return float(in_spike @ np.abs(self._levels[:, 0]) ** q + in_slab.sum())


def _log_normal(x: ArrayLike) -> FloatArray:
    return -(np.square(x) + math.log(2 * math.pi)) / 2
