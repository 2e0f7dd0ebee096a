"""Planted signals and rival tests, for measuring the power of `additive_test`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import interpolate, special

from companion._common.types import FloatArray
from companion.additive.statistics import Array
from companion.additive.table import Cells, resampling_pvalue
from companion.methods.additive import basis
from companion.methods.additive.adjustment import Adjustment
from companion.methods.additive.columns import split
from companion.methods.additive.response import scores_of
from companion.methods.scaling import standardised
from companion.numerics.higher_criticism import higher_criticism

RIVALS = ("max correlation", "sum of squares", "higher criticism", "HSIC", "dCov", "spline F")

SHAPES: dict[str, Callable[[FloatArray, FloatArray], FloatArray]] = {
    "linear": lambda z, u: z,
    "abs": lambda z, u: np.abs(z),
    "sine": lambda z, u: np.sin(3 * np.pi * u),
    "wiggly": lambda z, u: np.sin(7 * np.pi * u),
    "step": lambda z, u: (u > 0.7).astype(float),
    "square": lambda z, u: z**2,
    "exp": lambda z, u: np.exp(3 * u),
    "bump": lambda z, u: np.exp(-((u - 0.3) ** 2) / 0.02),
    "cycle": lambda z, u: np.sin(2 * np.pi * u),
}
"""Effects, as functions of a column's standardised value z or of its quantile u."""


class Signal(NamedTuple):
    """Equal effects of one shape in s columns, together explaining a share r2 of the variance."""

    s: int
    shape: str
    r2: float


SEVEN_SIGNALS = (
    Signal(3, "linear", 0.26),
    Signal(3, "abs", 0.33),
    Signal(3, "sine", 0.33),
    Signal(1, "wiggly", 0.20),
    Signal(20, "abs", 0.80),
    Signal(200, "linear", 0.60),
    Signal(200, "abs", 0.80),
)
"""The signals on which the basis and the weights were chosen, at n = 200 and p = 1000."""


class Design:
    """A numeric table with no constant column, on which many responses are tested at once.

    `quantiles` has the shape of X, and defaults to the columns' midranks.
    """

    def __init__(self, X: FloatArray, quantiles: FloatArray | None = None) -> None:
        self.X = X
        self.n, self.p = X.shape
        self._z = standardised(np.ascontiguousarray(X.T)) * np.sqrt(self.n)
        if quantiles is None:
            quantiles = (basis.doubled_midranks(self._z)[1].T + 1) / (2 * self.n)
        self._u = quantiles.T

    def response(self, signal: Signal, rng: np.random.Generator) -> FloatArray:
        """Plant the signal in random columns with random signs, and add Gaussian noise."""
        active = rng.choice(self.p, min(signal.s, self.p), replace=False)
        effects = standardised(SHAPES[signal.shape](self._z[active], self._u[active]))
        mean = standardised(rng.choice([-1.0, 1.0], len(active)) @ effects) * np.sqrt(self.n)
        return np.sqrt(signal.r2) * mean + np.sqrt(1 - signal.r2) * rng.normal(size=self.n)

    def scan_pvalues(
        self, responses: FloatArray, *, n_resamples: int, rng: np.random.Generator
    ) -> FloatArray:
        """Return the p-value of ``additive_test(X, y, null="independence")`` for each row y.

        Responses without ties have nearly the same scores, so one set of permutations serves all.
        """
        adjustment = Adjustment(np.zeros(self.n, dtype=np.intp))
        cells = Cells(self.p, adjustment.freedom)
        scores = np.array([scores_of(y, adjustment) for y in responses], dtype=np.float32)
        rows = _with_permutations(scores, n_resamples, rng)
        statistics = np.zeros((len(rows), *cells.shape))
        for block in split(np.arange(self.p), 64):
            functions = basis.orthonormal_functions(
                self._z[block], cells.truncations[-1], adjustment
            )
            pairs = basis.numeric_energies(functions, rows, cells.truncations, adjustment.freedom)
            cells.add(statistics, list(pairs))
        null, pvalues = statistics[len(scores) :], []
        for observed in statistics[: len(scores)]:
            combined = cells.combine(cells.evidence(np.concatenate([observed[None], null])))
            pvalues.append(resampling_pvalue(combined[0], combined))
        return np.array(pvalues)

    def rival_pvalues(
        self, responses: FloatArray, *, n_resamples: int, rng: np.random.Generator
    ) -> FloatArray:
        """Return permutation p-values, of shape (responses, `RIVALS`).

        The first three rivals use Pearson correlations. HSIC (Gaussian kernel) and dCov are summed
        over columns, with a linear kernel for y, which suits a signal in the mean. The last is the
        largest F statistic of a cubic spline with 4 degrees of freedom.
        """
        n, p = self.n, self.p
        rows = _with_permutations(standardised(responses), n_resamples, rng)
        squares = (rows @ self._z.T) ** 2 / n
        tails = special.erfc(np.sqrt(-(n - 2.5) * np.log1p(-squares) / 2))
        fits = (rows @ np.hstack([_spline_functions(z) for z in self._z])).reshape(-1, p, 4)
        gaussian, distance = np.zeros((2, n, n), dtype=np.float32)
        for z in self._z.astype(np.float32):
            gaps = np.abs(z[:, None] - z)
            distance -= gaps
            gaussian += np.exp(-gaps * gaps)
        statistics = np.column_stack(
            [
                squares.max(axis=1),
                squares.sum(axis=1),
                [higher_criticism(row) for row in tails],
                np.vecdot(rows @ gaussian, rows),
                np.vecdot(rows @ distance, rows),
                np.einsum("bjk,bjk->bj", fits, fits).max(axis=1),
            ]
        )
        observed, null = np.split(statistics, [len(responses)])
        return (1 + (null >= observed[:, None]).sum(axis=1)) / (1 + n_resamples)


def _with_permutations(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """Append `count` shuffled copies, taking the rows in turn."""
    return np.vstack([rows, rng.permuted(rows[np.arange(count) % len(rows)], axis=1)])


def _spline_functions(z: FloatArray) -> FloatArray:
    knots = np.repeat([z.min(), np.median(np.unique(z)), z.max()], [4, 1, 4])
    design = interpolate.BSpline(knots, np.eye(5), 3)(z)
    left, lengths, _ = np.linalg.svd(design - design.mean(axis=0), full_matrices=False)
    return (left * (lengths > 1e-8))[:, :4]
