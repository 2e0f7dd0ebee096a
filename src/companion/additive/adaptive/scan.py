"""The cells that an adaptive test scans, their shares of the level, and their null laws."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion._common.types import FloatArray, Seed
from companion._common.validation import count, finite_array, probability
from companion.additive.adaptive.grids import (
    adaptation_cost,
    smoothness_grid,
    sparsity_grid,
    truncation_grid,
)
from companion.additive.known_sparsity import detection_radius
from companion.additive.law import thresholded_law
from companion.additive.rates import check_sizes, log_search_cost, separation_rate
from companion.additive.spectra import SpectrumLike, as_spectrum
from companion.additive.statistics import DENSE, Scan
from companion.numerics import chi2
from companion.numerics.logs import log1mexp, log_expm1

_SHORTLIST = 8
_MOST_DRAWS = 1e10
_BATCH = 2**18  # energies held at a time, so that they stay in the cache


def cell_thresholds(
    d: ArrayLike, sparsities: Sequence[int], *, p: int, cost: float, log_rows: float
) -> FloatArray:
    """Each cell's r, where r^2 = 2 sqrt(d L) + 2 L and L = max(log(1 + p a / s^2), log K / s).

    The second term lets s columns carry a cell's share of the level. It decides only when there
    are more than about p^s truncations, and gives the test the cost log p + (log log n) / s.

    Parameters
    ----------
    d : array_like
        The truncations, broadcast against `sparsities`.
    sparsities : sequence of int
        The values of s.
    p : int
        The number of components.
    cost : float
        The cost of adaptation, a.
    log_rows : float
        The logarithm of K, the number of truncations scanned.

    Examples
    --------
    >>> cell_thresholds(4, [1, 8], p=100, cost=2.0, log_rows=1.0).round(2)
    array([4.45, 2.76])
    """
    costs = np.array([max(math.exp(log_search_cost(p, s, cost)), log_rows / s) for s in sparsities])
    return np.sqrt(2 * np.sqrt(np.asarray(d, float) * costs) + 2 * costs)


class AdaptiveScan:
    """A table of cells: a row for each truncation and a column for each sparsity.

    A cell of sparsity s holds T_r(d) with r^2 = 2 sqrt(d L) + 2 L (see `cell_thresholds`).
    The last column, of sparsity p, holds the dense sum less its mean. Make one with
    `sparsity_scan` or `smoothness_scan`.

    Parameters
    ----------
    p : int
        The number of components.
    truncations : sequence of int
        The rising truncations, one for each row.
    cost : float
        The cost of adaptation, a.
    sparse : bool
        Whether to include the thresholded cells.

    Attributes
    ----------
    p : int
        The number of components.
    cost : float
        The cost of adaptation, a.
    truncations, sparsities : tuple of int
        The rows and the columns.
    r : ndarray, shape (rows, columns)
        The thresholds, with minus infinity for a dense cell.
    shares : ndarray, shape (rows, columns)
        Each cell's share of the level. They sum to 1.

    Examples
    --------
    >>> AdaptiveScan(100, [1, 2, 4], 2.0, sparse=True).sparsities
    (1, 2, 4, 8, 100)
    """

    def __init__(self, p: int, truncations: Sequence[int], cost: float, *, sparse: bool) -> None:
        self.p, self.cost = count("p", p, high=1e300), cost
        self.truncations = tuple(truncations)
        count("the largest truncation", self.truncations[-1], high=1e300 / self.p)
        small = [2**k for k in sparsity_grid(p=p, a=cost) if sparse and 2**k < self.p]
        self.sparsities = (*small, self.p)
        self._d = np.array(self.truncations, float)[:, None]
        log_rows = math.log(len(self._d))
        thresholds = cell_thresholds(self._d, small, p=self.p, cost=cost, log_rows=log_rows)
        self.r: FloatArray = np.hstack([thresholds, np.full_like(self._d, DENSE)])
        # Equal shares would charge log log p for scanning s. The j-th column from the dense end
        # can afford any fixed power of j, so half of the level goes in proportion to 1 / j^2.
        falling = np.arange(len(self.sparsities), 0, -1) ** -2.0
        columns = (falling / falling.sum() + 1 / len(falling)) / 2
        self.shares: FloatArray = np.tile(columns / len(self._d), (len(self._d), 1))

    def __repr__(self) -> str:
        return f"AdaptiveScan({len(self.truncations)} truncations, {self.r.shape[1]} sparsities)"

    @cached_property
    def _kernel(self) -> Scan:
        return Scan(self._d, self.r)

    def _table(self, cells: Any) -> FloatArray:
        return np.asarray(cells, float).reshape(*cells.shape[:-1], *self.r.shape)

    def statistics(self, x: ArrayLike, *, n: float) -> FloatArray:
        """Every cell's statistic in one pass: (..., coefficients, p) to (..., rows, columns)."""
        if np.shape(x)[-1:] != (self.p,):
            raise ValueError(f"x must have {self.p} columns, got shape {np.shape(x)}")
        with np.errstate(over="ignore"):
            cells = self._kernel(x, n=n)
        if not np.isfinite(cells).all():
            raise ValueError(f"the sum of n x^2 overflows {cells.dtype}")
        return self._table(cells)

    def null_statistics(self, size: int, *, rng: Seed = None) -> FloatArray:
        """`size` tables of statistics under the null, from one chi-square a row and component."""
        rng, size = np.random.default_rng(rng), count("size", size)
        if size * self.p * len(self.truncations) > _MOST_DRAWS:
            raise ValueError(f"the simulation needs over {_MOST_DRAWS:.0e} random numbers")
        # With a stream for each row, the draws do not depend on how they are cut into batches.
        streams = np.random.default_rng(rng.bit_generator.random_raw()).spawn(len(self._d))
        widths = np.diff(self._d.ravel(), prepend=0)

        def running(batch: int) -> Iterator[tuple[int, FloatArray]]:
            energy = np.zeros((batch, self.p))
            for d, width, stream in zip(self.truncations, widths, streams, strict=True):
                if width == 1:  # numpy's gamma sampler is slow below shape 1
                    energy = energy + stream.standard_normal(energy.shape) ** 2
                else:
                    energy = energy + stream.chisquare(width, energy.shape)
                yield d, energy

        step = max(_BATCH // self.p, 1)
        batches = (running(min(step, size - start)) for start in range(0, size, step))
        return self._table(np.concatenate([self._kernel.from_energies(b) for b in batches]))

    def cell(self, row: int, column: int) -> tuple[int, float | None]:
        """A cell's truncation d and threshold r, with None for a dense cell."""
        r = float(self.r[row, column])
        return self.truncations[row], None if r == DENSE else r

    def _log_pvalue(self, row: int, column: int, statistic: Any) -> Any:
        d, r = self.cell(row, column)
        if r is None:
            return chi2.log_sf(statistic + self.p * d, self.p * d)
        return thresholded_law(p=self.p, d=d, r=r).log_pvalue(statistic)

    def log_pvalues(self, statistics: ArrayLike) -> FloatArray:
        """Each cell's own exact log p-value, for statistics of shape (..., rows, columns)."""
        values = finite_array("statistics", statistics)
        if values.shape[-2:] != self.r.shape:
            raise ValueError(f"statistics must end in shape {self.r.shape}, got {values.shape}")
        logs = np.empty_like(values)
        for row, column in np.ndindex(self.r.shape):
            logs[..., row, column] = self._log_pvalue(row, column, values[..., row, column])
        return logs

    def scores(self, statistics: ArrayLike) -> FloatArray:
        """log(p-value / share) for each cell. The least is the log of the union bound's p-value."""
        return self.log_pvalues(statistics) - np.log(self.shares)

    def shortlisted_scores(self, statistics: FloatArray) -> FloatArray:
        """`scores` for one table, but infinite where Chernoff's bound ranks a cell low.

        Leaving a cell out can only raise the p-value.
        """
        logs = np.full(self.r.shape, np.inf)
        degrees = self.p * self._d[:, 0]
        logs[:, -1] = chi2.log_sf(statistics[:, -1] + degrees, degrees)
        ranking = self._chernoff(statistics[:, :-1]) - np.log(self.shares[:, :-1])
        for place in np.argsort(ranking, axis=None, kind="stable")[:_SHORTLIST]:
            row, column = divmod(int(place), ranking.shape[1])
            logs[row, column] = self._log_pvalue(row, column, statistics[row, column])
        return logs - np.log(self.shares)

    def _chernoff(self, statistics: FloatArray) -> FloatArray:
        """A bound on log P(T >= statistic) for each thresholded cell, over a grid of tilts."""
        threshold = self._table(self._kernel.threshold)[:, :-1]
        centre = self._table(self._kernel.centre)[:, :-1]
        log_scale = np.geomspace(1e-6, 16, 64)[:, None, None]
        tilt = -np.expm1(-log_scale) / 2
        log_miss = log1mexp(chi2.log_sf(threshold, self._d))
        log_odds = chi2.log_tilted_sf(threshold, self._d, log_scale) - tilt * centre - log_miss
        growth = self.p * special.softplus(np.maximum(log_odds, -700))
        # The atom at 0 is taken out of the moment generating function.
        bounds = self.p * log_miss + log_expm1(growth) - tilt * statistics
        return np.where(statistics > 0, bounds.min(axis=0), 0)

    def radius(
        self, spectrum: SpectrumLike, *, s: int, n: float, level: float = 0.1, miss: float = 0.1
    ) -> float:
        """A squared radius above which the union-bound test detects the worst signal found.

        The test rejects when any cell does. This is the lesser `detection_radius` of two cells,
        each at its share of `level`: the one that the proofs use for this `spectrum` and `s`,
        and the dense cell of its row. The other cells can only help.
        """
        spectrum, (p, s) = as_spectrum(spectrum), check_sizes(self.p, s)
        level = probability("level", level)
        wanted = separation_rate(spectrum, p=p, s=s, n=n, a=self.cost).truncation
        row = sum(d < wanted for d in self.truncations[:-1])
        columns = {sum(guess < s for guess in self.sparsities), len(self.sparsities) - 1}
        return min(
            detection_radius(
                spectrum, p=p, s=s, n=n, d=d, r=r, level=level * self.shares[row, j], miss=miss
            )
            for j in columns
            for d, r in [self.cell(row, j)]
        )


def _powers(exponents: Any, *limits: float | None) -> list[int]:
    """The distinct powers of two, with the least of the `limits` in place of those above it."""
    most = min((limit for limit in limits if limit is not None), default=math.inf)
    return sorted({int(min(1 << int(k), most)) for k in exponents[:1100]})  # floats end at 2^1024


def sparsity_scan(
    spectrum: SpectrumLike, *, p: int, n: float, coefficients: int | None = None
) -> AdaptiveScan:
    """The cells of Theorem 3: the grid (16) by the grid (22).

    No truncation exceeds the spectrum's rank, or `coefficients` if that is given.

    Parameters
    ----------
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    p : int
        The number of components.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.
    coefficients : int, optional
        The number of rows in the data, which no truncation may exceed.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> sparsity_scan(Sobolev(1), p=10_000, n=1000).truncations
    (16, 32, 64, 128)
    """
    spectrum = as_spectrum(spectrum)
    rows = None if coefficients is None else count("coefficients", coefficients)
    cost = adaptation_cost(spectrum, p=p, n=n)
    exponents = truncation_grid(spectrum, p=p, n=n, a=cost)
    return AdaptiveScan(p, _powers(exponents, spectrum.rank, rows), cost, sparse=True)


def smoothness_scan(
    *,
    p: int,
    n: float,
    alpha_min: float | None = None,
    coefficients: int | None = None,
    sparse: bool = True,
) -> AdaptiveScan:
    """Cells at the truncations 1, 2, 4, ..., for unknown Sobolev smoothness.

    They stop at `coefficients`, or at the end of the grid (26) for `alpha_min` if that comes
    first. With ``sparse=False`` they are only the dense cells of Theorem 4.

    Parameters
    ----------
    p : int
        The number of components.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.
    alpha_min : float, optional
        The least Sobolev smoothness to look for.
    coefficients : int, optional
        The number of rows in the data, which no truncation may exceed.
    sparse : bool, optional
        Whether to include the thresholded cells.

    Examples
    --------
    >>> smoothness_scan(p=100, n=1000, coefficients=12).truncations
    (1, 2, 4, 8, 12)
    """
    rows = None if coefficients is None else count("coefficients", coefficients)
    if alpha_min is not None:
        exponents = smoothness_grid(p=p, n=n, alpha_min=alpha_min)
    elif rows is not None:
        exponents = range(rows.bit_length() + 1)
    else:
        raise ValueError("give alpha_min or coefficients, to say where the truncations stop")
    truncations = _powers(exponents, rows)
    return AdaptiveScan(p, truncations, 1 + math.log(len(truncations)), sparse=sparse)
