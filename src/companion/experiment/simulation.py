"""The one Monte Carlo routine: batched, parallel, and the same for any number of workers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike
from scipy import special

from companion._common.progress import progress
from companion._common.types import FloatArray, Seed
from companion._common.validation import count, finite_array

Sampler = Callable[[np.random.Generator, int], ArrayLike]


@dataclass(frozen=True)
class Estimate:
    """A Monte Carlo mean and its standard error.

    Indexing, and scaling or shifting by exact numbers, give another estimate. So does the sum or
    difference of two estimates, which must come from independent draws.

    Attributes
    ----------
    value, error : ndarray
        The mean and its standard error.
    size : int or None
        The number of draws, if known. Claims then allow for the error being estimated too.

    Examples
    --------
    >>> rest = 1 - Estimate.of([0, 0, 0, 1])
    >>> print(rest.value, rest.error)
    0.75 0.25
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

    @property
    def is_frequency(self) -> Any:
        """Which entries are means of zeros and ones. Only those have a variance of v (1 - v)."""
        value, size = np.asarray(self.value, float), self.size or np.nan
        share = np.clip(value, 0, 1)
        whole = np.abs(share * size - np.rint(share * size)) < 1e-6
        spread = np.abs(self.error * np.sqrt(size - 1) - np.sqrt(share * (1 - share))) < 1e-7
        return (np.abs(value - share) < 1e-9) & whole & spread

    def margins(self, chance: float) -> tuple[FloatArray, FloatArray]:
        """How far below and above `value` the truth lies, but for the given chance on each side.

        They are Clopper and Pearson's for a frequency, and Student's otherwise.
        """
        size, counted = self.size or 10**9, self.is_frequency
        student = -special.stdtrit(size - 1, chance) * np.asarray(self.error)
        hits = np.rint(np.where(counted, self.value, 0) * size)
        below, above = (
            np.where(
                k > 0, k / size - special.betaincinv(np.maximum(k, 1), size - k + 1, chance), 0
            )
            for k in (hits, size - hits)
        )
        return np.where(counted, below, student), np.where(counted, above, student)

    def __getitem__(self, index: Any) -> "Estimate":
        return Estimate(self.value[index], self.error[index], self.size)

    def __mul__(self, factor: ArrayLike) -> "Estimate":
        factor = np.asarray(factor, float)
        return Estimate(self.value * factor, self.error * np.abs(factor), self.size)

    __rmul__ = __mul__

    def __truediv__(self, divisor: ArrayLike) -> "Estimate":
        return self * (1 / np.asarray(divisor, float))

    def __add__(self, other: "ArrayLike | Estimate") -> "Estimate":
        if not isinstance(other, Estimate):
            other = Estimate(np.asarray(other, float), 0.0)
        value, error = self.value + other.value, np.hypot(self.error, other.error)
        size = min(filter(None, (self.size, other.size)), default=None)
        return Estimate(value, np.broadcast_to(error, np.shape(value)), size)

    __radd__ = __add__

    def __neg__(self) -> "Estimate":
        return self * -1

    def __sub__(self, other: "ArrayLike | Estimate") -> "Estimate":
        return -(-self + other)

    def __rsub__(self, other: ArrayLike) -> "Estimate":
        return -self + other


def _batch(sampler: Sampler, rng: np.random.Generator, size: int) -> FloatArray:
    draws = finite_array("the sampler's result", sampler(rng, size))
    if draws.shape[:1] != (size,):
        raise ValueError(f"the sampler must return {size} rows, got shape {draws.shape}")
    return draws


def _batches(
    sampler: Sampler, size: int, batch: int, rng: Seed, n_jobs: int | None
) -> Iterator[FloatArray]:
    size, batch = count("size", size, low=2), count("batch", batch)
    sizes = [min(batch, size - start) for start in range(0, size, batch)]
    streams = np.random.default_rng(rng).spawn(len(sizes))
    jobs = [delayed(_batch)(sampler, *job) for job in zip(streams, sizes, strict=True)]

    def results() -> Iterator[FloatArray]:
        # A few batches for each worker at a time, because not every backend can stream results.
        step = 8 * effective_n_jobs(n_jobs) - 7
        with Parallel(n_jobs=n_jobs) as parallel:
            for start in range(0, len(jobs), step):
                yield from parallel(jobs[start : start + step])

    return iter(progress(results(), total=len(sizes), label="Monte Carlo"))


def simulate(
    sampler: Sampler, *, size: int, batch: int = 1000, rng: Seed = None, n_jobs: int | None = None
) -> FloatArray:
    """All the draws of a simulation, along the first axis.

    Parameters
    ----------
    sampler, size, batch, rng, n_jobs
        As in `monte_carlo`.

    Examples
    --------
    >>> simulate(lambda rng, size: rng.normal(size=(size, 3)), size=2500, rng=0).shape
    (2500, 3)
    """
    return np.concatenate(list(_batches(sampler, size, batch, rng, n_jobs)))


def monte_carlo(
    sampler: Sampler, *, size: int, batch: int = 1000, rng: Seed = None, n_jobs: int | None = None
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

    Examples
    --------
    >>> square = monte_carlo(lambda rng, size: rng.normal(size=size) ** 2, size=10**5, rng=0)
    >>> print(f"{square.value:.1f} ± {square.error:.3f}")
    1.0 ± 0.004
    """
    seen, mean, squares = 0, np.zeros(()), np.zeros(())
    for draws in _batches(sampler, size, batch, rng, n_jobs):
        centre = draws.mean(axis=0)
        share, gap = len(draws) / (seen + len(draws)), centre - mean
        squares = squares + ((draws - centre) ** 2).sum(axis=0) + seen * share * gap**2
        seen, mean = seen + len(draws), mean + share * gap
    return Estimate(mean, np.sqrt(squares / (seen - 1) / seen), seen)
