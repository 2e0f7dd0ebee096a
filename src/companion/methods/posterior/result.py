"""The posterior that `sparse_posterior` returns."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import expit

from companion._common.types import FloatArray, IntArray
from companion._common.validation import count, probability
from companion.posterior.compression import Nodes
from companion.posterior.coordinates import Coordinates
from companion.posterior.priors import EmpiricalBayes, fit_weight, log_weights
from companion.posterior.support import SupportPosterior

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_DRAWN = 10**9


class CredibleInterval(NamedTuple):
    """The ends of one closed interval for each coordinate."""

    low: FloatArray
    high: FloatArray


def _frozen(values: FloatArray) -> FloatArray:
    """Return `values` read-only: other summaries are computed from it later."""
    values.flags.writeable = False
    return values


class SparsePosterior:
    """The posterior of n sparse means. Summaries are computed on first use, and are read-only.

    Attributes
    ----------
    x, sigma : ndarray
        The data and the noise level of each coordinate.
    dimension_prior
        The prior used; for `EmpiricalBayes`, the fitted `Binomial`.
    index : pandas.Index or None
        The labels of `x`, if it was a Series.
    """

    def __init__(self, coordinates: Coordinates, prior: Any, index: Any) -> None:
        self._coordinates, self.index = coordinates, index
        self.x, self.sigma = _frozen(coordinates.x), coordinates.sigma
        n, exact = self.x.size, coordinates.exact
        # Coordinates seen without noise are known to be in or out, and only shift the prior.
        self._known = exact[self.x[exact] != 0]
        self._free = np.flatnonzero(self.sigma > 0) if exact.size else slice(None)
        known, free = self._known.size, n - exact.size
        nodes = Nodes(coordinates.log_factor[self._free]) if free else None
        if isinstance(prior, EmpiricalBayes):
            prior = fit_weight(nodes, n, exact.size - known, known)
        self.dimension_prior = prior
        weights, edges = log_weights(prior, n)
        weights = weights[known : known + free + 1]
        if exact.size and weights.max() == -np.inf:
            raise ValueError(
                f"dimension_prior has no mass on {known}, ..., {known + free}, the dimensions "
                "that the entries with sigma = 0 allow"
            )
        self._support = None if nodes is None else SupportPosterior(nodes, weights)
        self._log_known_weight = float(weights[0])
        for k in edges:
            if self.dimension_pmf[k] > 1e-12:
                raise ValueError(
                    f"dimension_prior.logpmf underflows next to k = {k}, where the posterior has "
                    "mass; give a prior that works on the log scale"
                )

    def __repr__(self) -> str:
        return (
            f"SparsePosterior(n={self.x.size}, expected nonzero={self.inclusion.sum():.4g}, "
            f"with inclusion above 1/2={np.count_nonzero(self.log_odds > 0)})"
        )

    @property
    def slab(self) -> Any:
        """The slab used, as a frozen scipy distribution."""
        return self._coordinates.law

    @cached_property
    def log_odds(self) -> FloatArray:
        """The log odds that each mean is nonzero. They stay exact where `inclusion` rounds to 1."""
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
            return known + self._log_known_weight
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

        An end that falls in the atom at zero is exactly zero, so a coordinate that is very
        probably null gets the interval [0, 0]. These are not confidence intervals: a small nonzero
        mean is often missed.
        """
        tail = (1 - probability("level", level)) / 2
        return CredibleInterval(self._quantile(tail, 1 - tail), self._quantile(1 - tail, tail))

    def sample(self, size: int = 1, *, rng: Any = None) -> FloatArray:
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
        """Return the positions of the longest list whose expected share of nulls is at most `fdr`.

        The strongest come first. Tied coordinates enter together or not at all. The expectation is
        under the posterior, so it rests on the model and on sigma.
        """
        fdr = probability("fdr", fdr)
        null = expit(np.sort(-self.log_odds))
        allowed = np.cumsum(null) <= fdr * np.arange(1, null.size + 1)
        allowed[:-1] &= null[1:] > null[:-1]
        if not allowed.any():
            return np.empty(0, np.intp)
        chosen = np.flatnonzero(expit(-self.log_odds) <= null[allowed][-1])
        return chosen[np.argsort(-self.log_odds[chosen], kind="stable")]

    def to_frame(self, *, level: float = 0.95) -> "pd.DataFrame":
        """Return a table with one row for each coordinate, and intervals at `level`."""
        import pandas as pd

        names = ("x", "sigma", "inclusion", "log_odds", "mean", "sd", "median", "lfsr")
        columns = {name: getattr(self, name) for name in names}
        return pd.DataFrame(columns | self.interval(level)._asdict(), index=self.index)

    def plot(self, *, level: float = 0.95, ax: "Axes | None" = None) -> "Axes":
        """Draw the data by position, with medians and intervals for the means probably nonzero."""
        from companion.methods.posterior.plot import plot_posterior

        return plot_posterior(self, level, ax)
