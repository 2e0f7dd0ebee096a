"""Tests that need no knowledge of the signal: one rejection among many exact tests.

Every component rejects for large values of an increasing function of the independent |x_i|. By
Harris's inequality their acceptances are then positively correlated, so tests of sizes
1 - (1 - alpha)^share, with shares that sum to 1, together have size at most alpha (Sidak's rule).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from companion._common.types import FloatArray
from companion.numerics import chi2
from companion.numerics.binomial import log_binomial_tail


@dataclass(frozen=True)
class _Family:
    """Tests indexed by a size. The j-th has a share of the level proportional to 1 / j."""

    label: str
    sizes: np.ndarray
    log_pvalues: FloatArray

    def best(self) -> tuple[float, str]:
        """Return the least log(-log(1 - p) / share) and the test that attains it."""
        shares = 1 / np.arange(1, self.sizes.size + 1)
        with np.errstate(divide="ignore"):
            hazards = -np.log1p(-np.exp(np.clip(self.log_pvalues, -40, 0)))
        scores = np.where(self.log_pvalues < -40, self.log_pvalues, np.log(hazards))
        scores -= np.log(shares / shares.sum())
        return float(scores.min()), self.label.format(self.sizes[scores.argmin()])


def _dense(squares: FloatArray) -> _Family:
    sizes = np.array([squares.size])
    return _Family("dense: sum of all {} squares", sizes, chi2.log_sf(squares.sum(), sizes))


def _sparse(squares: FloatArray) -> _Family:
    """The k-th largest |x_i| for k = 1, 2, 4, ..., until k passes 4 sqrt(n)."""
    n = squares.size
    ranks = 2 ** np.arange(min(n, math.isqrt(16 * n)).bit_length())
    largest = np.sort(np.partition(squares, n - ranks[-1])[n - ranks[-1] :])[-ranks]
    log_chances = np.minimum(math.log(2) + special.log_ndtr(-np.sqrt(largest)), 0)
    log_pvalues = log_binomial_tail(ranks, n, log_chances)
    return _Family("sparse: entry of rank {} by size", ranks, log_pvalues)


def _smooth(squares: FloatArray) -> _Family:
    """The sum of the first m squares for m = 1, 2, 4, ... below n."""
    sizes = 2 ** np.arange(max(squares.size - 1, 1).bit_length())
    sums = np.cumsum(np.add.reduceat(squares[: sizes[-1]], sizes // 2))
    return _Family("smooth: sum of the first {} squares", sizes, chi2.log_sf(sums, sizes))


_FAMILIES: dict[str, Callable[[FloatArray], _Family]] = {
    "dense": _dense,
    "sparse": _sparse,
    "smooth": _smooth,
}


def looks_sorted(x: FloatArray, z: FloatArray) -> bool:
    """Return whether the order seems to come from the values, as in a table of results.

    Either x, z or their sizes are monotone, or neighbours are too alike: whatever the means,
    independent noise gives successive |z_i| a mean squared difference of at least 0.72.
    """
    sizes = np.abs(z)
    for values in (z, sizes, x, np.abs(x)):
        before, after = values[:-1], values[1:]
        if (before < after).any() != (before > after).any():
            return True
    steps = np.diff(sizes)
    return z.size >= 30 and float(steps @ steps) / steps.size < min(0.1, 0.3 * float(sizes.var()))


def combined_test(
    z: FloatArray, families: Sequence[str], *, ordered: bool = True
) -> tuple[float, float, str]:
    """Return the statistic, its log p-value and the strongest component.

    The named families share the level equally. The statistic is minus the log of the least
    -log(1 - p) / share, so that the p-value is 1 - exp(-exp(-statistic)). Unless
    `ordered`, the smooth family cannot reject. Its share then goes unused, so the level holds
    even though `ordered` depends on the data.
    """
    squares = z * z
    if z.size == 1:  # All the families are then one test.
        families = families[:1]
    used = [name for name in families if ordered or name != "smooth"]
    score, component = min(_FAMILIES[name](squares).best() for name in used)
    if len(used) < len(families):
        component += " (smooth tests left out: x looks sorted)"
    score = min(score + math.log(len(families)), math.log(40))  # Beyond, the p-value rounds to 1.
    log_pvalue = score if score < -40 else math.log(-math.expm1(-math.exp(score)))
    return -score, log_pvalue, component
