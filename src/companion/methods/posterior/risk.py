"""Signals, losses and repeated fits, for measuring how the posterior behaves."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray
from companion._common.validation import count, real
from companion.methods.posterior.fit import sparse_posterior
from companion.methods.posterior.result import SparsePosterior


def needles(n: int, sparsity: int, amplitude: float) -> FloatArray:
    """Return `n` means, of which the first `sparsity` equal `amplitude` and the rest are zero."""
    truth = np.zeros(count("n", n))
    truth[: count("sparsity", sparsity, low=0, high=n)] = real("amplitude", amplitude)
    return truth


def distance(theta: FloatArray, truth: FloatArray, q: float) -> FloatArray:
    """Return d_q, the sum of ``|theta - truth| ** q`` along the last axis. No root is taken."""
    gap = np.abs(theta - truth)
    return np.power(gap, real("q", q, low=0, strict=True), out=gap, where=gap > 0).sum(axis=-1)


def worst_case(
    measure: Callable[[SparsePosterior, FloatArray], ArrayLike],
    truths: Iterable[FloatArray],
    *,
    repeats: int,
    rng: Any = None,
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
