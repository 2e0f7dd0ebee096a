"""The covariance that random effects on all columns give the rows, decomposed once.

If each of the decorrelated columns U has an independent effect, a response has covariance
proportional to I + g K, with K = U U' scaled to a mean eigenvalue of 1. The ratio g is the
variance that the columns explain over that of the noise.
"""

from collections.abc import Iterable

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas, lapack

from companion._common.types import FloatArray
from companion.methods.regression.columns import Columns
from companion.methods.regression.neighbours import (
    Single,
    decorrelation,
    jointly_correlated,
    lagged,
)

LARGEST_RATIO = 999.0
# The likelihood is analytic in log(g + 1 / largest eigenvalue), in a strip of half-width pi, so
# this many Chebyshev nodes give it to about five digits.
_NODES = 20
_ANGLES = (np.arange(_NODES) + 0.5) * np.pi / _NODES
# Neighbours are sought within runs of this many columns, which keeps the time linear in p.
_RUN = 4096
# The most of the target that may stay in K, relative to K's mean eigenvalue.
_LEAK = 0.05


def _gram(blocks: Iterable[Single], n: int) -> Single:
    """Return the lower triangle of the sum of ``block @ block.T``."""
    total = np.zeros((n, n), dtype=np.float32, order="F")
    for block in blocks:
        by_rows = block.flags.c_contiguous
        operand = block.T if by_rows else block
        total = blas.ssyrk(1, operand, 1, total, trans=by_rows, lower=True, overwrite_c=True)
    return total


class _Tridiagonal:
    """A symmetric matrix as Q T Q'. That costs a third of what its eigenvectors would."""

    def __init__(self, lower: Single) -> None:
        work = 32 * len(lower)
        packed, d, e, self._tau, _ = lapack.ssytrd(lower, lower=True, lwork=work, overwrite_a=True)
        self._reflectors = np.asfortranarray(packed[1:, :-1])
        self.diagonal, self.beside = d.astype(np.float64), e.astype(np.float64)

    def rotate(self, block: FloatArray, back: bool = False) -> FloatArray:
        """Return ``Q.T @ block``, or ``Q @ block`` on the way `back`."""
        operands = self._reflectors, self._tau, block[1:].astype(np.float32)
        rest = lapack.sormqr("L", "N" if back else "T", *operands, lwork=block.shape[1])[0]
        return np.vstack([block[:1], rest])

    def factors(self, rank: int) -> tuple[FloatArray, FloatArray]:
        """Return the eigenpairs beyond twice the upper decile of the top `rank` eigenvalues."""
        n, bands = len(self.diagonal), (self.diagonal, self.beside)
        decile = (n - 1 - rank // 10,) * 2
        edge = 2 * linalg.eigvalsh_tridiagonal(*bands, select="i", select_range=decile)[0]
        # A table of low rank has no bulk for factors to stand out from.
        edge = max(edge, 2 * self.diagonal.sum() / rank)
        values, vectors = linalg.eigh_tridiagonal(*bands, select="v", select_range=(edge, np.inf))
        return values, np.linalg.qr(self.rotate(vectors, back=True))[0] if values.size else vectors


class Spectrum:
    """Generalised least squares under I + g K, at a grid of ratios g, for any target column.

    Attributes
    ----------
    correlated : bool
        Whether the columns are more correlated than independent ones would be.
    factors : ndarray
        Orthonormal columns for the leading factors of the table.
    dimension : int
        The rows, less the fixed space and the leading factors, which are adjusted for exactly.
    """

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        n, df, p = columns.n, columns.rows - 1, int(columns.varying.sum())
        self._strengths, self.factors = np.empty(0), np.empty((n, 0))
        adjacent = []

        def standardised(run: slice) -> Single:
            block = columns.take(run).astype(np.float32)
            adjacent.append(lagged(block, 1))
            return block

        kernel = _Tridiagonal(_gram(map(standardised, columns.blocks()), n))
        # The squared correlations sum to the trace of K^2. With independent columns that has
        # mean p + p (p - 1) / df, and standard deviation 2 p / df.
        squares = kernel.diagonal @ kernel.diagonal + 2 * kernel.beside @ kernel.beside
        self.correlated = bool(squares > p + p * (p - 1 + 6) / df)
        self.correlated |= jointly_correlated(np.concatenate(adjacent), df**-0.5)
        self._transform = sparse.eye_array(columns.p, format="csr")
        if self.correlated:
            self._strengths, self.factors = kernel.factors(min(df, p))
            kernel = self._decorrelate()
        self._uses = self._transform.tocsc()
        self._kernel, self.dimension = kernel, df - self.factors.shape[1]
        self._unit = self.dimension / max(kernel.diagonal.sum(), 1)
        self._shift = 1 / max(
            self._unit * (kernel.diagonal.max() + 2 * abs(kernel.beside).max()), 1
        )
        self._ratios = self._shift * np.expm1(self._span * (1 + np.cos(_ANGLES)) / 2)
        # The matrices I + g T, one after another, make one long tridiagonal matrix.
        weights = self._unit * self._ratios[:, None]
        beside = (weights * np.append(kernel.beside, 0)).ravel()[:-1]
        *self._factorised, _ = lapack.dpttrf((1 + weights * kernel.diagonal).ravel(), beside)
        self._log_determinants = np.log(self._factorised[0]).reshape(_NODES, n).sum(axis=1)

    @property
    def _span(self) -> float:
        return float(np.log1p(LARGEST_RATIO / self._shift))

    def _without_factors(self, block: FloatArray) -> FloatArray:
        if self.factors.size:
            block -= self.factors @ (self.factors.T @ block)
        return block

    def _decorrelate(self) -> _Tridiagonal:
        columns, parts = self._columns, []

        def decorrelated(run: slice) -> Single:
            block = self._without_factors(columns.take(run)).astype(np.float32)
            parts.append(decorrelation(block, columns.rows - 1 - self.factors.shape[1]))
            return (parts[-1] @ block.T).T

        width = -(-columns.p // -(-columns.p // _RUN))
        kernel = _Tridiagonal(_gram(map(decorrelated, columns.blocks(width)), columns.n))
        self._transform = sparse.block_diag(parts, "csr")
        return kernel

    def leans_on(self, target: int, share: float) -> bool:
        """Tell whether the target has too large a part in the factors to be taken out afterwards.

        Removing a factor that holds some of the target puts some of the target into every column.
        That shows if little else is left of them, as in a table of nearly low rank, or if they may
        explain a `share` near 1 of the target.
        """
        if not self._strengths.size:
            return False
        loadings = (self._columns.take([target])[:, 0] @ self.factors) ** 2
        leaked = np.sum(loadings / self._strengths) * (1 - loadings.sum())
        left = self._columns.varying.sum() - self._strengths.sum() - (1 - loadings.sum())
        return bool(leaked > min(_LEAK, (1 - share) / 4) * left / self.dimension)

    def _removal(self, target: int) -> tuple[FloatArray, FloatArray]:
        """Return columns V and signs for which K + V diag(signs) V' does not hold the target.

        The columns that were decorrelated against the target go back in as they came.
        """
        if not self.correlated:
            return self._columns.take([target]), -np.ones(1)
        users = self._uses.indices[self._uses.indptr[target] : self._uses.indptr[target + 1]]
        rows = self._transform[users]
        sources, place = np.unique(rows.indices, return_inverse=True)
        weights = np.zeros((len(sources), len(users)))
        weights[place, np.repeat(np.arange(len(users)), np.diff(rows.indptr))] = rows.data
        block = self._without_factors(self._columns.take(sources))
        back = block[:, np.searchsorted(sources, users[users != target])]
        back /= np.maximum(np.linalg.norm(back, axis=0), 1e-3)
        return np.hstack([block @ weights, back]), np.repeat([-1, 1], [len(users), len(users) - 1])

    def scatter(self, data: FloatArray, target: int | None) -> "Scatter":
        """Return the residual scatter of the last two columns of `data` on the others.

        `target` is the column of the table to leave out of K, if it is in the table.
        """
        update, signs = (data[:, :0], np.empty(0)) if target is None else self._removal(target)
        block = self._kernel.rotate(np.hstack([update, self._without_factors(data.copy())]))
        n, k = block.shape
        solved = lapack.dpttrs(*self._factorised, np.tile(block.T, _NODES).T, overwrite_b=True)[0]
        products = (solved.T.reshape(k * _NODES, n) @ block).reshape(k, _NODES, k).swapaxes(0, 1)
        # By Woodbury's identity, the update is eliminated like a control with a ridge of sign / g.
        at, weights = np.arange(len(signs)), self._unit * self._ratios
        products[:, at, at] += signs / weights[:, None]
        corner, side = products[:, :-2, :-2], products[:, :-2, -2:]
        left = products[:, -2:, -2:] - side.swapaxes(1, 2) @ np.linalg.solve(corner, side)
        volume = self._log_determinants + np.linalg.slogdet(corner)[1] + len(at) * np.log(weights)
        slope = left[:, 0, 1] / left[:, 0, 0]
        squares = np.log([left[:, 0, 0], left[:, 1, 1] - slope * left[:, 0, 1]])
        return Scatter(np.array([*squares, slope, volume]), self._shift, self._span)


class Scatter:
    """The generalised scatter of (z, y) and the restricted log determinant, as functions of g."""

    def __init__(self, values: FloatArray, shift: float, span: float) -> None:
        self._series = values @ np.cos(_ANGLES[:, None] * np.arange(_NODES)) * (2 / _NODES)
        self._series[:, 0] /= 2
        self._shift, self._span = shift, span

    def __call__(self, ratios: FloatArray) -> FloatArray:
        """Return the rows zz, zy, yy and the log determinant."""
        place = np.minimum(2 * np.log1p(ratios / self._shift) / self._span - 1, 1)
        values = self._series @ np.cos(np.arange(_NODES)[:, None] * np.arccos(place))
        zz, rest = np.exp(values[:2])
        return np.array([zz, values[2] * zz, rest + values[2] ** 2 * zz, values[3]])
