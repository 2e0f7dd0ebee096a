"""Eigenvalue sequences 1 = mu_1 >= mu_2 >= ... >= 0, which describe the components' space."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray
from companion._common.validation import count, finite_array, real
from companion.numerics.search import first_true


class Spectrum(ABC):
    """A component has coefficients theta_k with sum of theta_k^2 / mu_k at most 1.

    Attributes
    ----------
    rank : int or inf
        The number of positive eigenvalues.
    resolution : float
        Eigenvalues below this level are not known. It is 0 unless they come from a kernel.

    Examples
    --------
    >>> Sobolev(1).count_above(0.005)
    14
    """

    rank: float = math.inf
    resolution: float = 0.0

    @abstractmethod
    def log_eigenvalue(self, k: int) -> float:
        """log mu_k, for a positive integer of any size."""

    def eigenvalues(self, k: ArrayLike) -> FloatArray:
        """mu_k for each positive integer in `k`."""
        indexes = np.asarray(k)
        logs = [self.log_eigenvalue(count("k", index)) for index in indexes.ravel().tolist()]
        return np.exp(logs).reshape(indexes.shape)[()]

    def count_above(self, level: float) -> int:
        """The number of eigenvalues above `level`, which may be 0 if the rank is finite."""
        if level == 0:
            return count("rank", self.rank)
        log_level = math.log(level)
        return first_true(lambda k: self.log_eigenvalue(k) <= log_level) - 1


SpectrumLike = Spectrum | ArrayLike | Callable[..., ArrayLike]
"""A spectrum, its eigenvalues, or a kernel on [0, 1]."""


@dataclass(frozen=True)
class Sobolev(Spectrum):
    """mu_k = k^(-2 alpha): functions with `alpha` derivatives.

    Parameters
    ----------
    alpha : float
        The Sobolev smoothness, above 0.

    Examples
    --------
    >>> Sobolev(1).eigenvalues([1, 2, 4]).round(4)
    array([1.    , 0.25  , 0.0625])
    """

    alpha: float

    def __post_init__(self) -> None:
        real("alpha", self.alpha, low=0, strict=True)

    def log_eigenvalue(self, k: int) -> float:
        return -2 * self.alpha * math.log(k)


@dataclass(frozen=True)
class FiniteRank(Spectrum):
    """mu_k = 1 for k <= m and 0 beyond, as for polynomials of degree `m`.

    Parameters
    ----------
    m : int
        The rank.

    Examples
    --------
    >>> FiniteRank(2).eigenvalues([1, 2, 3])
    array([1., 1., 0.])
    """

    m: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "rank", count("m", self.m))

    def log_eigenvalue(self, k: int) -> float:
        return 0.0 if k <= self.rank else -math.inf


@dataclass(frozen=True)
class Exponential(Spectrum):
    """mu_k = exp(-decay (k^power - 1)), as for analytic kernels. The paper's c_2 and gamma.

    Parameters
    ----------
    decay : float, optional
        The speed of decay, above 0.
    power : float, optional
        The power of k in the exponent, above 0.

    Examples
    --------
    >>> Exponential().eigenvalues([1, 2, 3]).round(3)
    array([1.   , 0.368, 0.135])
    """

    decay: float = 1.0
    power: float = 1.0

    def __post_init__(self) -> None:
        real("decay", self.decay, low=0, strict=True)
        real("power", self.power, low=0, strict=True)

    def log_eigenvalue(self, k: int) -> float:
        exponent = self.power * math.log(k)
        return -self.decay * math.expm1(exponent) if exponent < 700 else -math.inf


class Eigenvalues(Spectrum):
    """The given non-increasing eigenvalues, scaled so that mu_1 = 1, and then zeros.

    Parameters
    ----------
    eigenvalues : array_like
        Non-negative and non-increasing, with a positive first entry.

    Examples
    --------
    >>> Eigenvalues([4, 2]).eigenvalues([1, 2, 3]).round(3)
    array([1. , 0.5, 0. ])
    """

    def __init__(self, eigenvalues: ArrayLike) -> None:
        values = finite_array("eigenvalues", eigenvalues, ndim=1)
        rising = np.flatnonzero(np.diff(values) > 0)
        if rising.size:
            raise ValueError(f"eigenvalues must not rise, but do at position {rising[0] + 1}")
        if values[0] <= 0 or values[-1] < 0:
            raise ValueError("eigenvalues must start above 0 and never be negative")
        self._logs = np.log(values[values > 0]) - np.log(values[0])
        self.rank = len(self._logs)

    def log_eigenvalue(self, k: int) -> float:
        return float(self._logs[k - 1]) if k <= len(self._logs) else -math.inf

    def __repr__(self) -> str:
        return f"{type(self).__name__}(<{len(self._logs)} eigenvalues>)"


class Kernel(Eigenvalues):
    """The eigenvalues of a kernel on [0, 1], centred and scaled so that mu_1 = 1.

    Parameters
    ----------
    kernel : callable
        A symmetric, positive semi-definite ``kernel(x, y)``, on numbers or arrays.
    nodes : int, optional
        The size of the midpoint grid, from 64 to 8192.

    Notes
    -----
    Centring subtracts each function's mean, so ``min(x, y)`` gives `Sobolev(1)`. Eigenvalues
    are extrapolated from two grids, and kept while those agree to 2%. If the kept ones end
    on a steady power law, it is continued. Otherwise a result that needs more is refused.

    Examples
    --------
    >>> Kernel(np.minimum, nodes=128).eigenvalues([1, 2, 4]).round(2)
    array([1.  , 0.25, 0.06])
    """

    def __init__(self, kernel: Callable[..., ArrayLike], *, nodes: int = 1024) -> None:
        half = count("nodes", nodes, low=64, high=8192) // 2
        coarse, _ = _centred_eigenvalues(kernel, half)
        fine, noise = _centred_eigenvalues(kernel, 2 * half)
        fine = fine[:half]
        if fine[0] <= noise:
            raise ValueError("kernel is constant, so nothing is left after centring")
        kept = int(np.argmin((fine > noise) & (np.abs(coarse - fine) <= 0.02 * fine)))
        if kept == 0:
            raise ValueError(f"kernel varies too fast for {nodes} nodes")
        super().__init__(np.minimum.accumulate((4 * fine[:kept] - coarse[:kept]) / 3))
        self._slope = _steady_slope(self._logs)
        if self._slope is None:
            self.resolution = max(fine[kept], noise) / fine[0]
        else:
            self.rank = math.inf

    def log_eigenvalue(self, k: int) -> float:
        known = len(self._logs)
        if k <= known or self._slope is None:
            return super().log_eigenvalue(k)
        return float(self._logs[-1]) + self._slope * (math.log(k) - math.log(known))


def _centred_eigenvalues(kernel: Callable[..., ArrayLike], nodes: int) -> tuple[FloatArray, float]:
    """The falling eigenvalues on a midpoint grid, and the level where rounding swamps them."""
    grid = (np.arange(nodes) + 0.5) / nodes
    x, y = np.meshgrid(grid, grid)
    try:
        values = kernel(x, y)
    except (TypeError, ValueError):  # written for numbers, with min() or math.exp()
        values = np.vectorize(kernel, otypes=[float])(x, y)
    gram = np.broadcast_to(finite_array("kernel", values), x.shape) / nodes
    size = np.abs(gram).max() * nodes
    if np.abs(gram - gram.T).max() > 1e-10 * size / nodes:
        raise ValueError("kernel must be symmetric")
    gram = gram - gram.mean(axis=0)
    eigenvalues = np.linalg.eigvalsh(gram - gram.mean(axis=1, keepdims=True))[::-1]
    if eigenvalues[-1] < -1e-10 * size:
        raise ValueError("kernel must be positive semi-definite")
    return eigenvalues, 1e-13 * size


def _steady_slope(logs: FloatArray) -> float | None:
    """The slope of log mu_k in log k on the last octave, if the octave before agrees to 5%."""
    end = len(logs)
    if end < 32:
        return None
    early, late = (
        np.polyfit(np.log(np.arange(stop // 2, stop) + 1), logs[stop // 2 : stop], 1)[0]
        for stop in (end // 2, end)
    )
    return float(late) if late < -1 and abs(early - late) <= 0.05 * abs(late) else None


def as_spectrum(spectrum: SpectrumLike) -> Spectrum:
    """A `Spectrum` as it is, a function as a `Kernel`, and anything else as `Eigenvalues`."""
    if isinstance(spectrum, Spectrum):
        return spectrum
    if isinstance(spectrum, type):
        raise ValueError(f"spectrum must be an instance, such as Sobolev(1), got {spectrum!r}")
    return Kernel(spectrum) if callable(spectrum) else Eigenvalues(spectrum)
