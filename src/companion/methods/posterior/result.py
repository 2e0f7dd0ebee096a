"""The posterior that `sparse_posterior` returns."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from companion._common.types import FloatArray, IntArray, Seed
from companion._common.validation import count, probability
from companion.methods.posterior.discoveries import extension, supported
from companion.methods.posterior.learning import EXTRA_ZEROS, resolution
from companion.methods.posterior.plot import plot_posterior
from companion.methods.result import Result, axes
from companion.posterior.compression import Nodes
from companion.posterior.coordinates import Coordinates
from companion.posterior.laws import Distribution
from companion.posterior.priors import (
    Binomial,
    DimensionPrior,
    EmpiricalBayes,
    fit_weight,
    log_weights,
)
from companion.posterior.support import SupportPosterior

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_DRAWN = 10**9


class CredibleInterval(NamedTuple):
    """The ends of one closed interval for each coordinate.

    Parameters
    ----------
    low, high : ndarray of shape (n,)
        The lower and upper ends.

    Examples
    --------
    >>> from companion import sparse_posterior
    >>> low, high = sparse_posterior([0.3, -1.1, 9.0], sigma=1).interval(0.9)
    >>> low > 0
    array([False, False,  True])
    """

    low: FloatArray
    high: FloatArray


class Noise(NamedTuple):
    """The noise levels, with their origin in words. `x / error` is Student's with `df` if null."""

    sigma: FloatArray
    error: FloatArray
    df: FloatArray | float
    source: str


def _frozen(values: FloatArray) -> FloatArray:
    """Return `values` read-only: other summaries are computed from it later."""
    values.flags.writeable = False
    return values


class SparsePosterior(Result):
    """The posterior of n sparse means. Summaries are computed on first use, and are read-only.

    It is made by `sparse_posterior`, not directly.

    Attributes
    ----------
    x, sigma : ndarray
        The data, and the noise level used for each coordinate, after any allowance for `df`.
    dimension_prior
        The prior used. If it was learned, or was `EmpiricalBayes`, it is the fitted `Binomial`.
    learned : tuple of str
        Those of "dimension_prior" and "slab" that were left out, and learned from the data.
    index : pandas.Index or None
        The labels of `x`, if it had any.

    Examples
    --------
    >>> from companion import sparse_posterior
    >>> posterior = sparse_posterior([0.3, -1.1, 9.0], sigma=1)
    >>> posterior.learned
    ('dimension_prior', 'slab')
    >>> posterior.median.round()
    array([0., 0., 9.])
    """

    def __init__(
        self,
        coordinates: Coordinates,
        prior: DimensionPrior | EmpiricalBayes | None,
        noise: Noise,
        index: "pd.Index | None",
    ) -> None:
        self._coordinates, self._noise, self.index = coordinates, noise, index
        self.x, self.sigma = _frozen(coordinates.x), coordinates.sigma
        self.learned = ("dimension_prior",) * (prior is None) + ("slab",) * bool(
            coordinates.learned
        )
        n, exact = self.x.size, coordinates.exact
        # Coordinates seen without noise are known to be in or out, and only shift the prior.
        self._known = exact[self.x[exact] != 0]
        self._free = np.flatnonzero(self.sigma > 0) if exact.size else slice(None)
        if prior is None or isinstance(prior, EmpiricalBayes):
            zeros = exact.size - self._known.size + EXTRA_ZEROS * (prior is None)
            prior = fit_weight(self._nodes, n, zeros, self._known.size)
        self.dimension_prior: DimensionPrior = prior
        if not isinstance(prior, Binomial):
            self._check_prior()

    @cached_property
    def _nodes(self) -> Nodes | None:
        factors = self._coordinates.log_factor[self._free]
        return Nodes(factors) if factors.size else None

    @cached_property
    def _weights(self) -> tuple[FloatArray, list[int]]:
        """The log prior of a support of each size among the free coordinates, and its edges."""
        weights, edges = log_weights(self.dimension_prior, self.x.size)
        known, free = self._known.size, self.x.size - self._coordinates.exact.size
        return weights[known : known + free + 1], edges

    @cached_property
    def _support(self) -> SupportPosterior | None:
        return None if self._nodes is None else SupportPosterior(self._nodes, self._weights[0])

    def _check_prior(self) -> None:
        (weights, edges), known = self._weights, self._known.size
        if self._coordinates.exact.size and weights.max() == -np.inf:
            raise ValueError(
                f"dimension_prior has no mass on {known}, ..., {known + weights.size - 1}, the "
                "dimensions that the entries with sigma = 0 allow"
            )
        for k in edges:
            if self.dimension_pmf[k] > 1e-12:
                raise ValueError(
                    f"dimension_prior.logpmf underflows next to k = {k}, where the posterior has "
                    "mass; give a prior that works on the log scale"
                )

    def __repr__(self) -> str:
        prior, slab = "given", "given"
        if isinstance(self.dimension_prior, Binomial):
            prior = "learned" if "dimension_prior" in self.learned else "binomial"
            prior += f"; each mean is nonzero with probability {self.dimension_prior.weight:.3g}"
        if self._coordinates.learned:
            low, high = self._coordinates.learned.central_range(0.9)
            slab = f"learned; 90% of it lies from {low:.3g} to {high:.3g}, with a heavy tail"
        return (
            f"Sparse posterior of {self.x.size:,} means: {self.discoveries(0.05).size:,} "
            "discovered at a false discovery rate of 5%.\n"
            f"  expected nonzero: {self.inclusion.sum():,.1f}, and "
            f"{np.count_nonzero(self.log_odds > 0):,} are more likely nonzero than not\n"
            f"  dimension prior: {prior}\n"
            f"  slab: {slab}\n"
            f"  sigma: {self._noise.source}"
        )

    @property
    def slab(self) -> Distribution:
        """The slab used. If it was learned, it is a ``scipy.stats.Mixture`` of normals."""
        return self._coordinates.distribution

    @cached_property
    def resolution(self) -> float:
        """The sd of effects that the data cannot tell from zero, or 0 if nothing was learned."""
        noisy = self._coordinates.noisy
        return resolution(self.x[noisy], self.sigma[noisy]) if self.learned else 0.0

    @cached_property
    def log_odds(self) -> FloatArray:
        """The log odds that each mean is nonzero. They stay exact where `inclusion` rounds to 1."""
        if isinstance(self.dimension_prior, Binomial):  # The coordinates are then independent.
            return _frozen(self._coordinates.log_factor + logit(self.dimension_prior.weight))
        if self._support is not None and isinstance(self._free, slice):
            return _frozen(self._support.log_odds)
        log_odds = self._coordinates.log_factor.copy()
        if self._support is not None:
            log_odds[self._free] = self._support.log_odds
        return _frozen(log_odds)

    @cached_property
    def inclusion(self) -> FloatArray:
        """The probability that each mean is nonzero."""
        return _frozen(expit(self.log_odds))

    @cached_property
    def mean(self) -> FloatArray:
        """The posterior mean of each coordinate."""
        return _frozen(self.inclusion * self._coordinates.mean)

    @cached_property
    def sd(self) -> FloatArray:
        """The posterior standard deviation of each coordinate."""
        between = np.sqrt(expit(-self.log_odds)) * self._coordinates.mean
        spread = np.where(self.inclusion > 0, np.hypot(self._coordinates.sd(), between), 0)
        return _frozen(np.sqrt(self.inclusion) * spread)

    @cached_property
    def median(self) -> FloatArray:
        """The posterior median of each coordinate, exactly zero for most."""
        return _frozen(self._quantile(0.5, 0.5))

    @cached_property
    def lfsr(self) -> FloatArray:
        """The local false sign rate: the smaller of P(mean <= 0) and P(mean >= 0)."""
        wrong_side = self.inclusion * self._coordinates.signs(np.arange(self.x.size)).min(axis=0)
        return _frozen(np.minimum(expit(-self.log_odds) + wrong_side, 1))

    @cached_property
    def dimension_pmf(self) -> FloatArray:
        """The probability of 0, ..., n nonzero means. Entries below 1e-14 may be given as 0."""
        free = np.ones(1) if self._support is None else self._support.dimension_pmf()
        known = self._known.size
        return _frozen(np.pad(free, (known, self.x.size + 1 - known - free.size)))

    @cached_property
    def log_evidence(self) -> float:
        """The log marginal density of x, leaving out the entries with infinite sigma."""
        null, slab = self._coordinates.log_densities()
        known = float(slab[self._known].sum())
        if self._support is None:
            return known + float(self._weights[0][0])
        return known + self._support.log_evidence(null[self._free], slab[self._free])

    def _quantile(self, below: float, above: float) -> FloatArray:
        """Return the quantile with the probabilities `below` and `above`, which add up to one."""
        result = np.zeros(self.x.size)
        index = np.flatnonzero(self.inclusion > min(below, above))
        if not index.size:
            return result
        inclusion = self.inclusion[index]
        negative, positive = self._coordinates.signs(index) * inclusion
        left = negative > below
        moved = left | (positive > above)
        level = np.where(left, below / inclusion, 1 - above / inclusion)
        result[index[moved]] = self._coordinates.quantile(index[moved], level[moved])
        return result

    def interval(self, level: float = 0.95) -> CredibleInterval:
        """Return equal-tailed credible intervals, each with probability at least `level`.

        An end that falls in the atom at zero is exactly zero, so under a given prior a coordinate
        that is very probably null gets [0, 0]. A learned atom also stands for effects too small to
        detect, so an interval that holds zero is then widened to hold those: see `resolution`.
        Coverage is an average over the coordinates, not a promise for each.
        """
        tail = (1 - probability("level", level)) / 2
        low, high = self._quantile(tail, 1 - tail), self._quantile(1 - tail, tail)
        if self.resolution:
            rows = np.flatnonzero((low <= 0) & (high >= 0) & (self.sigma > 0))
            kept = 1 / np.hypot(1, self.sigma[rows] / self.resolution)
            centre = kept**2 * self.x[rows]
            radius = -ndtri(tail) / np.hypot(1 / self.resolution, 1 / self.sigma[rows])
            low[rows] = np.minimum(low[rows], centre - radius)
            high[rows] = np.maximum(high[rows], centre + radius)
        return CredibleInterval(low, high)

    def sample(self, size: int = 1, *, rng: Seed = None) -> FloatArray:
        """Return independent exact draws from the joint posterior, of shape (size, n).

        `rng` is a seed or a generator. At most 1e9 numbers are returned by one call.
        """
        size = count("size", size, low=0, high=max(_MOST_DRAWN // self.x.size, 1))
        rng = np.random.default_rng(rng)
        draws = np.zeros((size, self.x.size))
        draws[:, self._known] = self.x[self._known]
        if self._support is not None:
            row, member = self._support.sample(size, rng)
            if not isinstance(self._free, slice):
                member = self._free[member]
            draws[row, member] = self._coordinates.quantile(member, rng.random(member.size))
        return draws

    def discoveries(self, fdr: float = 0.05) -> IntArray:
        """Return the positions of the means found to be nonzero, at the false discovery rate `fdr`.

        The strongest come first, and tied coordinates enter together or not at all. Under a given
        prior, this is the longest list whose posterior expected share of nulls is at most `fdr`.
        If any of the prior was learned, the list draws only on entries whose p-values support it:
        Benjamini and Hochberg's list, and a few beyond. If all was learned, it starts from theirs.
        """
        fdr, odds = probability("fdr", fdr), self.log_odds
        listed, pool = np.empty(0, np.intp), np.arange(self.x.size)
        if self.learned:
            rows = pool[self._coordinates.noisy]
            error, df = (np.broadcast_to(a, self.x.shape)[rows] for a in self._noise[1:3])
            found, beyond = supported(self.x[rows] / error, df, fdr)
            listed, pool = np.append(self._known, rows[found]), rows[beyond]
            if len(self.learned) == 1:
                listed, pool = self._known, np.append(rows[found], pool)
        chosen = np.sort(np.append(listed, pool[extension(odds[pool], fdr, odds[listed])]))
        return chosen[np.argsort(-odds[chosen], kind="stable")]

    def to_frame(self, *, level: float = 0.95) -> "pd.DataFrame":
        """Return a table with one row for each coordinate, and intervals at `level`."""
        import pandas as pd

        names = ("x", "sigma", "inclusion", "log_odds", "mean", "sd", "median", "lfsr")
        columns = {name: getattr(self, name) for name in names}
        return pd.DataFrame(columns | self.interval(level)._asdict(), index=self.index)

    def plot(self, ax: "Axes | None" = None, *, level: float = 0.95) -> "Axes":
        """Draw the data by position, with medians and intervals for the means probably nonzero.

        A learned prior is drawn in the margin.
        """
        interval = self.interval(level)
        return plot_posterior(axes(ax), self, interval, level)
