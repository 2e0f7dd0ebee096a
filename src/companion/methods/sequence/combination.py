"""Tests that need no knowledge of the signal: one rejection among many simple tests.

Tests of sizes 1 - (1 - alpha)^share, with shares that sum to 1, together have size at most alpha
if their acceptances are positively correlated (Sidak's rule). What is known of the noise decides
which tests take part.

- Independent: each rejects for large values of an increasing function of the |z_i|, and Harris's
  inequality gives the positive correlation.
- A given correlation: each accepts on a symmetric convex set, and the Gaussian correlation
  inequality gives it.
- Any correlation: each is Simes's test, whose level is then measured and not proved.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion._common.types import FloatArray, IntArray
from companion.methods.sequence.correlation import log_maximum_tail, square_sum_test
from companion.numerics import chi2
from companion.numerics.binomial import log_binomial_tail
from companion.numerics.logs import log1mexp

Noise: TypeAlias = FloatArray | Literal["any", "independent"]


@dataclass(frozen=True)
class _Family:
    """Tests indexed by a size. The j-th has a share of the level proportional to 1 / j."""

    label: str
    sizes: ArrayLike
    log_pvalues: ArrayLike

    def best(self) -> tuple[float, str]:
        """Return the least log(-log(1 - p) / share) and the test that attains it."""
        sizes, logs = np.atleast_1d(self.sizes, self.log_pvalues)
        shares = 1 / np.arange(1, sizes.size + 1)
        scores = np.where(logs < -40, logs, np.log(-log1mexp(np.clip(logs, -40, 0))))
        scores -= np.log(shares / shares.sum())
        return float(scores.min()), self.label.format(sizes[scores.argmin()])


def log_two_sided(z: FloatArray) -> FloatArray:
    """Return log P(|Z| >= |z|) for a standard normal Z."""
    return np.minimum(math.log(2) + special.log_ndtr(-np.abs(z)), 0)


def _simes(z: FloatArray) -> tuple[int, float]:
    """Return the rank k at which n p_(k) / k is least, and the logarithm of that value."""
    ranked = np.sort(-np.abs(z))
    ranks = np.arange(1, z.size + 1)
    if ranked[0] > -30:  # Nothing underflows, and logarithms would double the time.
        best = int((special.ndtr(ranked) / ranks).argmin())
    else:
        best = int((special.log_ndtr(ranked) - np.log(ranks)).argmin())
    return best + 1, float(log_two_sided(ranked[best])) + math.log(z.size / (best + 1))


def _dense(z: FloatArray, noise: Noise) -> _Family:
    label = "dense: sum of all {} squares"
    if isinstance(noise, np.ndarray):
        return _Family(label, z.size, square_sum_test(z, noise)[1])
    return _Family(label, z.size, chi2.log_sf(z @ z, z.size))


def _sparse(z: FloatArray, noise: Noise) -> _Family:
    """Under independence, the k-th largest |z_i| for k = 1, 2, 4, ... up to 4 sqrt(n)."""
    label = "sparse: entry of rank {} by size"
    if isinstance(noise, np.ndarray):
        return _Family(label, 1, log_maximum_tail(float(np.abs(z).max()), noise))
    if noise == "any":
        return _Family("Simes: entry of rank {} by size", *_simes(z))
    n = z.size
    ranks = 2 ** np.arange(min(n, math.isqrt(16 * n)).bit_length())
    largest = np.sort(np.partition(np.abs(z), n - ranks[-1])[n - ranks[-1] :])[-ranks]
    return _Family(label, ranks, log_binomial_tail(ranks, n, log_two_sided(largest)))


def _smooth(z: FloatArray, noise: Noise) -> _Family:
    """The first m entries for m = 1, 2, 4, ... below n."""
    label = "smooth: sum of the first {} squares"
    sizes: IntArray = 2 ** np.arange(max(z.size - 1, 1).bit_length())
    if isinstance(noise, np.ndarray):
        return _Family(label, sizes, [square_sum_test(z[:m], noise[:m, :m])[1] for m in sizes])
    if noise == "any":
        return _Family("smooth: Simes on the first {}", sizes, [_simes(z[:m])[1] for m in sizes])
    sums = np.cumsum(np.add.reduceat(z[: sizes[-1]] ** 2, sizes // 2))
    return _Family(label, sizes, chi2.log_sf(sums, sizes))


_FAMILIES: dict[str, Callable[[FloatArray, Noise], _Family]] = {
    "dense": _dense,
    "sparse": _sparse,
    "smooth": _smooth,
}


def adaptive_families(noise: Noise, *, ordered: bool) -> list[str]:
    """Return the default's families. A sum of squares has no law until the correlation is known."""
    known = isinstance(noise, np.ndarray) or noise == "independent"
    return ["dense"] * known + ["sparse"] + ["smooth"] * ordered


def combined_test(z: FloatArray, noise: Noise, families: Sequence[str]) -> tuple[float, float, str]:
    """Return the statistic, its log p-value and the strongest component.

    The named families share the level equally. The statistic is minus the log of the least
    -log(1 - p) / share, so that the p-value is 1 - exp(-exp(-statistic)).
    """
    if z.size == 1:  # All the families are then one test.
        families = families[:1]
    score, component = min(_FAMILIES[name](z, noise).best() for name in families)
    score = min(score + math.log(len(families)), math.log(40))  # Beyond, the p-value rounds to 1.
    return -score, score if score < -40 else float(log1mexp(-math.exp(score))), component
