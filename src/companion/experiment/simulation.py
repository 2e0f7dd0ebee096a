"""The one Monte Carlo routine: batched, parallel, and the same for any number of workers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike

from companion.numerics.progress import progress
from companion.numerics.validation import FloatArray, count, finite_array

Sampler = Callable[[np.random.Generator, int], ArrayLike]


@dataclass(frozen=True)
class Estimate:
    """A Monte Carlo mean and its standard error.

    Indexing, and scaling or shifting by exact numbers, give another estimate.

    Attributes
    ----------
    value, error : ndarray
        The mean and its standard error.
    size : int or None
        The number of draws, if known. Claims then allow for the error being estimated too.
    """

    value: Any
    error: Any
    size: int | None = None

    __array_ufunc__ = None

    @classmethod
    def of(cls, draws: ArrayLike) -> "Estimate":
        """The mean of independent draws along the first axis."""
        values = finite_array("draws", draws)
        size = count("the number of draws", len(values), low=2)
        return cls(values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(size), size)

    @classmethod
    def stack(cls, estimates: Iterable["Estimate"]) -> "Estimate":
        """Several estimates as one, along a new first axis."""
        values, errors, sizes = zip(*((e.value, e.error, e.size) for e in estimates), strict=True)
        return cls(np.array(values), np.array(errors), min(filter(None, sizes), default=None))

    def __getitem__(self, index: Any) -> "Estimate":
        return Estimate(self.value[index], self.error[index], self.size)

    def __mul__(self, factor: ArrayLike) -> "Estimate":
        factor = np.asarray(factor, float)
        return Estimate(self.value * factor, self.error * np.abs(factor), self.size)

    __rmul__ = __mul__

    def __truediv__(self, divisor: ArrayLike) -> "Estimate":
        return self * (1 / np.asarray(divisor, float))

    def __add__(self, shift: ArrayLike) -> "Estimate":
        value = self.value + np.asarray(shift, float)
        return Estimate(value, np.broadcast_to(self.error, value.shape), self.size)

    def __sub__(self, shift: ArrayLike) -> "Estimate":
        return self + -np.asarray(shift, float)


def _batch(sampler: Sampler, rng: np.random.Generator, size: int) -> FloatArray:
    draws = finite_array("the sampler's result", sampler(rng, size))
    if draws.shape[:1] != (size,):
        raise ValueError(f"the sampler must return {size} rows, got shape {draws.shape}")
    return draws


def _batches(
    sampler: Sampler, size: int, batch: int, rng: Any, n_jobs: int | None
) -> Iterator[FloatArray]:
    size, batch = count("size", size, low=2), count("batch", batch)
    sizes = [min(batch, size - start) for start in range(0, size, batch)]
    streams = np.random.default_rng(rng).spawn(len(sizes))
    jobs = (delayed(_batch)(sampler, *job) for job in zip(streams, sizes, strict=True))
    results = Parallel(n_jobs=n_jobs, return_as="generator")(jobs)
    return iter(progress(results, total=len(sizes), label="Monte Carlo"))


def simulate(
    sampler: Sampler, *, size: int, batch: int = 1000, rng: Any = None, n_jobs: int | None = None
) -> FloatArray:
    """All the draws of a simulation, along the first axis. Arguments are as in `monte_carlo`."""
    return np.concatenate(list(_batches(sampler, size, batch, rng, n_jobs)))


def monte_carlo(
    sampler: Sampler, *, size: int, batch: int = 1000, rng: Any = None, n_jobs: int | None = None
) -> Estimate:
    """Estimate a mean by simulation, holding one batch at a time.

    Parameters
    ----------
    sampler : callable
        ``sampler(rng, size)`` returns `size` independent draws along its first axis.
    size : int
        The number of draws.
    batch : int, optional
        Draws per call of the sampler. Each batch has its own random stream, so the result
        depends on `batch` but not on the workers.
    rng : int or numpy.random.Generator, optional
        The source of randomness. A generator gives fresh streams on each call.
    n_jobs : int, optional
        joblib workers. By default one, or as set by ``joblib.parallel_config``.

    Returns
    -------
    Estimate
    """
    seen, mean, squares = 0, np.zeros(()), np.zeros(())
    for draws in _batches(sampler, size, batch, rng, n_jobs):
        centre = draws.mean(axis=0)
        share, gap = len(draws) / (seen + len(draws)), centre - mean
        squares = squares + ((draws - centre) ** 2).sum(axis=0) + seen * share * gap**2
        seen, mean = seen + len(draws), mean + share * gap
    return Estimate(mean, np.sqrt(squares / (seen - 1) / seen), seen)
