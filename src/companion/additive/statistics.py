"""The test statistics of Section 2.4 of Kotekal and Gao.

A coefficient array ``x`` has shape (..., coefficients, p), with ``x[k, j]`` distributed as
N(theta[k, j], 1 / n). Leading axes index independent data sets. Results are float32 if ``x`` is,
and float64 otherwise.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from companion._common.types import FloatArray
from companion._common.validation import count, finite_array, real
from companion.numerics.chi2 import tail_mean

Array = NDArray[np.floating[Any]]

DENSE = -math.inf
"""The value of ``r`` that marks a cell with no threshold: the dense statistic less its mean."""


def conditional_mean(d: ArrayLike, r: ArrayLike) -> FloatArray:
    """Return alpha_r(d) = E[chi2_d | chi2_d >= d + r^2], equation (13). Arguments broadcast.

    Parameters
    ----------
    d : array_like
        The truncation.
    r : array_like
        The threshold, at least 0.

    Examples
    --------
    >>> conditional_mean(2, [0, 3]).round(6)
    array([ 4., 13.])
    """
    d, r = finite_array("d", d), finite_array("r", r)
    if (d <= 0).any():
        raise ValueError(f"d must be above 0, got {d.min():g}")
    if (r < 0).any():
        raise ValueError(f"r must be at least 0, got {r.min():g}")
    return tail_mean(d + r**2, d)


def energies(x: ArrayLike, *, n: float, d: int) -> Array:
    """Return E_j(d) = n (x[1, j]^2 + ... + x[d, j]^2), with shape (..., p).

    Parameters
    ----------
    x : array_like, shape (..., coefficients, p)
        The observed coefficients. Leading axes index data sets.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.
    d : int
        The truncation: how many coefficients of each column are read.

    Examples
    --------
    >>> energies([[1.0, 2.0], [1.0, 0.0]], n=10, d=2)
    array([20., 40.])
    """
    ((_, energy),) = running_energies(x, n=n, truncations=[d])
    return energy


def dense_statistic(x: ArrayLike, *, n: float, d: int) -> Array:
    """Return the sum of the energies, with shape (...). Under the null it is chi2 with p d df.

    Parameters
    ----------
    x : array_like, shape (..., coefficients, p)
        The observed coefficients. Leading axes index data sets.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.
    d : int
        The truncation: how many coefficients of each column are read.

    Examples
    --------
    >>> float(dense_statistic([[1.0, 2.0], [1.0, 0.0]], n=10, d=2))
    60.0
    """
    return energies(x, n=n, d=d).sum(axis=-1)


def thresholded_statistic(x: ArrayLike, *, n: float, d: int, r: float) -> Array:
    """Return T_r(d), equation (12), with shape (...).

    It sums E_j(d) - alpha_r(d) over the columns with E_j(d) >= d + r^2, and has null mean 0.

    Parameters
    ----------
    x : array_like, shape (..., coefficients, p)
        The observed coefficients. Leading axes index data sets.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.
    d : int
        The truncation: how many coefficients of each column are read.
    r : float
        A column counts when its energy is at least d + r^2.

    Examples
    --------
    >>> print(f"{thresholded_statistic([[1.0, 2.0], [1.0, 0.0]], n=10, d=2, r=5):.1f}")
    11.0
    """
    return Scan(count("d", d), real("r", r, low=0))(x, n=n)[..., 0][()]


def running_energies(
    x: ArrayLike, *, n: float, truncations: Iterable[int]
) -> Iterator[tuple[int, Array]]:
    """Yield (d, E(d)) for each distinct truncation d, in increasing order, reading `x` once.

    Each E(d) is a new array of shape (..., p), which the caller must not modify.
    """
    n = real("n", n, low=0, strict=True)
    x = _coefficients(x)
    stops = sorted({count("d", d) for d in truncations})
    if stops and stops[-1] > x.shape[-2]:
        raise ValueError(f"d is {stops[-1]}, but x has only {x.shape[-2]} coefficients a column")
    start, previous = 0, None
    for d in stops:
        rows = x[..., start:d, :]
        with np.errstate(over="ignore"):
            energy = np.einsum("...kj,...kj->...j", rows, rows)
            if n != 1:
                energy *= n
            if previous is not None:
                energy += previous
        if not np.isfinite(energy.max()):
            finite_array("x", x)
            raise ValueError(f"n x^2 overflows {x.dtype}")
        yield d, energy
        start, previous = d, energy


class Scan:
    """The statistics T_r(d) of many cells (d, r), computed in one pass over the data.

    Parameters
    ----------
    d, r : array_like
        Truncation and threshold of each cell. They broadcast against each other, and cells may
        come in any order. A cell with ``r = DENSE`` gives the dense statistic less its mean p d.

    Attributes
    ----------
    d, r, threshold, centre : ndarray
        One entry a cell: the arguments, d + r^2 and alpha_r(d). A dense cell has threshold 0
        and centre d.

    Examples
    --------
    >>> scan = Scan(d=[1, 2, 2], r=[1.0, 1.5, DENSE])
    >>> scan(np.zeros((10, 2, 50)), n=100).shape
    (10, 3)
    """

    def __init__(self, d: ArrayLike, r: ArrayLike) -> None:
        orders, radii = np.broadcast_arrays(finite_array("d", d), np.asarray(r, dtype=np.float64))
        self.d = np.array([count("d", order) for order in orders.ravel()])
        self.r = radii.flatten()
        dense = self.r == DENSE
        radii = np.where(dense, 0.0, self.r)
        self.centre: FloatArray = np.where(dense, self.d, conditional_mean(self.d, radii))
        self.threshold: FloatArray = np.where(dense, 0.0, self.d + radii**2)
        rising = np.argsort(self.threshold, kind="stable")
        self._cells = {int(order): rising[self.d[rising] == order] for order in np.unique(self.d)}

    def __len__(self) -> int:
        return len(self.d)

    def __call__(self, x: ArrayLike, *, n: float) -> Array:
        """Return every cell's statistic, with shape (..., cells)."""
        return self.from_energies(running_energies(x, n=n, truncations=self._cells))

    def from_energies(self, running: Iterable[tuple[int, Array]]) -> Array:
        """Return every cell's statistic from the pairs (d, E(d)) of `running_energies`."""
        columns: dict[int, Array] = {}
        for d, energy in running:
            cells = self._cells.get(d, np.empty(0, dtype=int))
            sums = _thresholded_sums(energy, self.threshold[cells], self.centre[cells])
            columns.update(zip(cells, sums, strict=True))
        return np.stack([columns[cell] for cell in range(len(self))], axis=-1)


def _thresholded_sums(energy: Array, thresholds: FloatArray, centres: FloatArray) -> list[Array]:
    """Sum E - centre over E >= threshold along the last axis, for each rising threshold.

    Each threshold looks only at the energies that passed the one before it.
    """
    batch, p = energy.shape[:-1], energy.shape[-1]
    values, owners = energy.ravel(), None
    sums = []
    for threshold, centre in zip(thresholds.tolist(), centres.tolist(), strict=True):
        if threshold == 0:
            total = np.einsum("...j->...", energy - centre)
        else:
            passed = np.flatnonzero(values >= min(threshold, float(np.finfo(values.dtype).max)))
            values = values.take(passed)
            owners = passed // p if owners is None else owners.take(passed)
            excess = np.subtract(values, centre, dtype=np.float64)
            total = np.bincount(owners, excess, minlength=math.prod(batch)).reshape(batch)
        sums.append(np.asarray(total, dtype=energy.dtype))
    return sums


def _coefficients(x: Any) -> Array:
    """Return `x` as a float array. Float input is not read here: its energies are checked."""
    if not (type(x) is np.ndarray and x.dtype in (np.float32, np.float64) and x.size):
        x = finite_array("x", x)
    if x.ndim < 2:
        raise ValueError(f"x must have shape (..., coefficients, p), got {x.shape}")
    return x
