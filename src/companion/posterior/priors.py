"""Priors on the dimension: the number k of nonzero means among n."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, xlogy

from companion._common.types import FloatArray
from companion._common.validation import count, probability, real
from companion.posterior.chunks import chunks
from companion.posterior.compression import Nodes


def _log_products(ratios: FloatArray) -> FloatArray:
    """Return the logs of the running products of `ratios`, from the empty product on.

    A difference of log-gamma values would be off by 1e-9 at n = 1e6 even for small k. Summing
    within rows and then across them keeps the error near one rounding of the result.
    """
    row = min(1024, ratios.size + 1)
    table = np.zeros((ratios.size // row + 1, row))
    np.log(ratios, out=table.ravel()[1 : ratios.size + 1])
    totals = table[:-1].sum(axis=1)
    whole = np.rint(totals)  # These add up exactly, and what is left is small.
    carried = np.cumsum(whole) + np.cumsum(totals - whole)
    np.cumsum(table, axis=1, out=table)
    table[1:] += carried[:, None]
    return table.ravel()[: ratios.size + 1]


def log_binomials(n: int) -> FloatArray:
    """Return log C(n, k) for k = 0, ..., n."""
    k = np.arange(n // 2)
    half = _log_products((n - k) / (k + 1))
    return np.concatenate([half, half[: n - n // 2][::-1]])


class DimensionPrior(Protocol):
    """A prior on the number of nonzero means, such as a discrete scipy distribution."""

    def logpmf(self, k: ArrayLike, /) -> FloatArray:
        """Return the log probability of each dimension in `k`, up to a constant."""


class _SupportPrior:
    """A prior that knows w_k, the probability of one support of size k, in closed form."""

    n: int

    def log_weights(self) -> FloatArray:
        """Return log w_k for k = 0, ..., n."""
        raise NotImplementedError

    def logpmf(self, k: ArrayLike) -> FloatArray:
        """Return the log probability of dimension `k`."""
        table = self.log_weights() + log_binomials(self.n)
        inside = _in_range(k, self.n)
        return np.where(inside, table[np.where(inside, k, 0).astype(int)], -np.inf)


def _in_range(k: ArrayLike, n: int) -> NDArray[np.bool_]:
    size = np.asarray(k)
    return (size >= 0) & (size <= n) & (size == np.floor(size))


@dataclass
class BetaBinomial(_SupportPrior):
    """Each mean is nonzero with one shared probability, which has the law Beta(a, b).

    Parameters
    ----------
    n : int
        The number of means.
    a, b : float
        Positive shapes, 1 and n + 1 by default: the prior then about halves at each step in k.

    Examples
    --------
    >>> np.exp(BetaBinomial(100).logpmf([0, 1, 2])).round(3)
    array([0.502, 0.251, 0.125])
    """

    n: int
    _: KW_ONLY
    a: float = 1.0
    b: float | None = None

    def __post_init__(self) -> None:
        self.n = count("n", self.n)
        self.a = real("a", self.a, low=1e-100, high=1e100)
        self.b = real("b", self.n + 1 if self.b is None else self.b, low=1e-100, high=1e100)

    def log_weights(self) -> FloatArray:
        """Return log w_k = log B(a + k, b + n - k) - log B(a, b) for k = 0, ..., n."""
        k = np.arange(self.n, dtype=float)
        tails = k + (self.b or 0)
        weights = _log_products((self.a + k) / tails[::-1])
        weights -= np.log1p(self.a / tails).sum()
        return weights


@dataclass
class Binomial(_SupportPrior):
    """Each of `n` means is nonzero with the known probability `weight`.

    Parameters
    ----------
    n : int
        The number of means.
    weight : float
        A probability strictly between 0 and 1.

    Examples
    --------
    >>> np.exp(Binomial(2, 0.1).logpmf([0, 1, 2])).round(3)
    array([0.81, 0.18, 0.01])
    """

    n: int
    weight: float

    def __post_init__(self) -> None:
        self.n = count("n", self.n)
        self.weight = probability("weight", self.weight)

    def log_weights(self) -> FloatArray:
        """Return log w_k = k log(weight) + (n - k) log(1 - weight) for k = 0, ..., n."""
        k = np.arange(self.n + 1.0)
        return k * math.log(self.weight) + k[::-1] * math.log1p(-self.weight)


@dataclass
class ComplexityPrior:
    """The prior proportional to exp(-a k log(b n / k)) of Castillo and van der Vaart.

    Parameters
    ----------
    n : int
        The number of means.
    a, b : float
        Positive constants. The prior decreases up to k = n if b is at least e. The theorems ask
        for a >= 1, which shrinks hard; a = 0.1 has a smaller risk at moderate n.

    Examples
    --------
    >>> ComplexityPrior(100).logpmf([0, 1, 2]).round(2)
    array([  0.  ,  -5.7 , -10.02])
    """

    n: int
    _: KW_ONLY
    a: float = 1.0
    b: float = 3.0

    def __post_init__(self) -> None:
        self.n = count("n", self.n)
        self.a = real("a", self.a, low=0, strict=True)
        self.b = real("b", self.b, low=0, strict=True)

    def logpmf(self, k: ArrayLike) -> FloatArray:
        """Return the log probability of dimension `k`, up to a constant."""
        inside = _in_range(k, self.n)
        size = np.where(inside, k, 0.0)
        value = self.a * (xlogy(size, size / self.n) - size * math.log(self.b))
        return np.where(inside, value, -np.inf)


@dataclass(frozen=True)
class EmpiricalBayes:
    """A `Binomial` prior whose weight maximises the marginal likelihood of the data.

    The weight is kept between 1 / (n + 1) and n / (n + 1), so that no coordinate is certain a
    priori. The fitted prior is the result's ``dimension_prior``. It takes no parameters.

    Examples
    --------
    >>> from scipy import stats
    >>> from companion import sparse_posterior
    >>> x = [0.3, -1.1, 6.2, 0.4, -5.0, 0.1]
    >>> fit = sparse_posterior(x, sigma=1, dimension_prior=EmpiricalBayes(), slab=stats.cauchy())
    >>> round(fit.dimension_prior.weight, 2)
    0.79
    """


def fit_weight(nodes: Nodes | None, n: int, zeros: int, nonzeros: int) -> Binomial:
    """Return the empirical Bayes prior, given also the numbers of means known to be zero or not.

    Parameters
    ----------
    nodes : Nodes or None
        The log Bayes factors of the means in doubt, if there are any.
    n : int
        The number of all means.
    zeros, nonzeros : int
        How many are known to be zero, and how many known not to be.

    Examples
    --------
    >>> round(fit_weight(None, 10, 7, 3).weight, 3)
    0.3
    """
    values, weights = np.array([-np.inf, np.inf]), np.array([zeros, nonzeros])
    if nodes is not None:
        values = np.append(values, nodes.anchor + nodes.offset)
        weights = np.append(weights, nodes.weight)
    # The likelihood is concave in the weight, and rises while the posterior exceeds the prior.
    low, high = -math.log(n), math.log(n)
    for _ in range(52):
        middle = (low + high) / 2
        rising = weights @ (expit(middle + values) - expit(middle)) > 1e-15 * n * expit(middle)
        low, high = (middle, high) if rising else (low, middle)
    return Binomial(n, float(expit(low)))


def check_prior(prior: object, n: int) -> None:
    """Refuse what cannot be a prior on the dimension of n means."""
    if isinstance(prior, _SupportPrior | ComplexityPrior) and prior.n != n:
        raise ValueError(f"dimension_prior is for n = {prior.n}, but x has {n} entries")
    if isinstance(prior, type) or not callable(getattr(prior, "logpmf", None)):
        raise ValueError(f"dimension_prior must be an object with a logpmf method, got {prior!r}")


def log_weights(prior: DimensionPrior, n: int) -> tuple[FloatArray, list[int]]:
    """Return log(prior(k) / C(n, k)) for k = 0, ..., n, with the prior normalised on that range.

    Also return the dimensions next to which the prior's `logpmf` seems to underflow.

    Parameters
    ----------
    prior : object with a logpmf method
        The prior on the dimension.
    n : int
        The number of means.

    Examples
    --------
    >>> np.exp(log_weights(Binomial(2, 0.1), 2)[0]).round(3)
    array([0.81, 0.09, 0.01])
    """
    if isinstance(prior, _SupportPrior):
        return prior.log_weights(), []
    table = np.empty(n + 1)
    for block in chunks(n + 1, 1 << 16):
        k = np.arange(block.start, block.stop)
        try:
            with np.errstate(divide="ignore", invalid="ignore"):
                values = np.asarray(prior.logpmf(k), dtype=float)
        except TypeError as error:
            raise ValueError(f"dimension_prior.logpmf(k) failed on an array: {error}") from error
        if values.shape != k.shape:
            raise ValueError(
                f"dimension_prior.logpmf must return one value for each k, got shape {values.shape}"
            )
        table[block] = values
    peak = table.max()
    if not peak < np.inf:
        first = int(np.argmin(table < np.inf))
        cause = "NaN" if np.isnan(table[first]) else "infinity"
        raise ValueError(f"dimension_prior.logpmf is {cause} at k = {first}")
    if peak == -np.inf:
        raise ValueError(f"dimension_prior has no mass on 0, ..., {n}")
    edges = _underflow_edges(prior, table)
    table -= peak
    table -= math.log(np.exp(table[table > -60]).sum())
    table -= log_binomials(n)
    return table, edges


def _underflow_edges(prior: Any, table: FloatArray) -> list[int]:
    """Find where a scipy distribution's mass drops from tiny to zero inside its own support."""
    if not callable(getattr(prior, "support", None)):
        return []
    low, high = prior.support()
    empty = table == -np.inf
    before = np.flatnonzero(empty[:-1] != empty[1:])
    before = before[(before >= low) & (before < high)]
    edges = before + empty[before]
    return [int(k) for k in edges[(table[edges] > -746) & (table[edges] < -400)]]
