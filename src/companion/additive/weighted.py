"""Tests on weighted energies, and their exact errors.

Column j's weighted energy is Q_j = n sum_k w_k x_kj^2. A signal raises its mean by the
column's shift, n sum_k w_k theta_kj^2.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion._common.types import FloatArray
from companion._common.validation import finite_array, real
from companion.numerics.search import increasing_root
from companion.numerics.weighted_chi2 import weighted_chi2_sf

_NORMAL_DF = 1e10  # Past it a normal law is right to 1e-5, and the exact one loses digits.


@dataclass(frozen=True, eq=False)
class TaperedTest:
    """A test of p columns in which `counts[b]` coefficients in a row have weight `weights[b]`."""

    p: int
    counts: FloatArray
    weights: FloatArray

    def rejects(self, x: ArrayLike, *, n: float) -> Any:
        """Whether the test rejects on `x`, of shape (..., coefficients, p)."""
        x, d = finite_array("x", x), int(self.counts.sum())
        if x.ndim < 2 or x.shape[-2] < d or x.shape[-1] != self.p:
            raise ValueError(f"x must have shape (..., at least {d}, {self.p}), got {x.shape}")
        weights = real("n", n, low=0, strict=True) * np.repeat(
            self.weights, self.counts.astype(int)
        )
        return self._rejects(weights @ x[..., :d, :] ** 2 - self.counts @ self.weights)

    def _rejects(self, excesses: FloatArray) -> Any:
        raise NotImplementedError

    def tail(self, excess: ArrayLike, shifts: ArrayLike = 0, columns: float = 1) -> Any:
        """P(the sum of `columns` weighted energies is over `excess` above its null mean).

        `shifts` holds their total shift from each band.
        """
        df, shifts = columns * self.counts, np.broadcast_to(shifts, self.weights.shape)
        if df.sum() > _NORMAL_DF:
            variance = 2 * df @ self.weights**2 + 4 * self.weights @ shifts
            return special.ndtr((shifts.sum() - np.asarray(excess)) / math.sqrt(variance))
        noncentrality = shifts / self.weights
        q = df @ self.weights + np.asarray(excess)
        return weighted_chi2_sf(q, self.weights, df=df, noncentrality=noncentrality)

    def null_quantile(self, chance: float, columns: float = 1) -> float:
        """The excess at which `tail` equals `chance` under the null."""
        df = columns * self.counts
        scale, z = math.sqrt(2 * df @ self.weights**2), -special.ndtri(chance)
        # The search is over positive numbers, so it measures from below any useful excess.
        start = -min(float(df @ self.weights), 10 * scale)

        def margin(gap: float) -> float:
            return (
                -special.ndtri(np.clip(self.tail(start + gap, columns=columns), 1e-300, 1 - 1e-16))
                - z
            )

        return start + increasing_root(margin, max(z, 0) * scale - start, step=1.1, rtol=1e-10)


@dataclass(frozen=True, eq=False)
class SumTest(TaperedTest):
    """Reject when the sum of the weighted energies is over `cutoff` above its null mean."""

    cutoff: float

    @classmethod
    def at_level(cls, p: int, counts: FloatArray, weights: FloatArray, level: float) -> "SumTest":
        """The test with a given type I error."""
        return cls(p, counts, weights, TaperedTest(p, counts, weights).null_quantile(level, p))

    @property
    def level(self) -> float:
        """The type I error."""
        return float(self.tail(self.cutoff, columns=self.p))

    def miss(self, shifts: FloatArray, numbers: FloatArray, shape: FloatArray) -> float:
        """The type II error when `numbers[i]` columns have `shifts[i]`.

        `shape` holds the fraction of a column's shift that comes from each band.
        """
        return 1 - float(self.tail(self.cutoff, shifts @ numbers * shape, self.p))

    def _rejects(self, excesses: FloatArray) -> Any:
        return excesses.sum(axis=-1) > self.cutoff


@dataclass(frozen=True, eq=False)
class ScoreTest(TaperedTest):
    """Give each column a score for its weighted energy, and reject when they sum to over `cutoff`.

    Attributes
    ----------
    edges, scores : ndarray
        An energy from ``edges[i - 1]`` to ``edges[i]`` above its null mean scores ``scores[i]``.
        One past the last edge rejects alone, so with a single edge this tests the maximum.
    level : float
        The type I error.
    """

    edges: FloatArray
    scores: FloatArray
    cutoff: float
    level: float

    def _rejects(self, excesses: FloatArray) -> Any:
        scores = np.append(self.scores, np.inf)[np.searchsorted(self.edges, excesses)]
        return scores.sum(axis=-1) > self.cutoff
