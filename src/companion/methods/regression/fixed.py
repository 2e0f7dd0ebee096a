"""What is always adjusted for: the constant, the user's controls, and categorical columns."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from companion._common.types import FloatArray, IntArray

# A factor with more levels than this is absorbed: its dummies are never formed.
_MOST_DUMMIES = 16


def _indicators(codes: IntArray) -> sparse.csr_array:
    """Return a factor's dummies, each of unit length."""
    entries = np.bincount(codes)[codes] ** -0.5
    return sparse.csr_array((entries, (np.arange(len(codes)), codes)))


class _Absorbed:
    """Projection off several factors: the largest by its means, the rest by their Gram matrix."""

    def __init__(self, factors: Sequence[IntArray]) -> None:
        self.factors = sorted(factors, key=lambda codes: -codes.max())
        self._first, *rest = map(_indicators, self.factors)
        n = len(factors[0])
        self._rest = sparse.hstack(rest, "csr") if rest else sparse.csr_array((n, 0))
        shared = self._first.T @ self._rest
        values, vectors = np.linalg.eigh((self._rest.T @ self._rest - shared.T @ shared).toarray())
        self._root = vectors[:, values > 1e-10] / np.sqrt(values[values > 1e-10])
        self.rank = self._first.shape[1] + self._root.shape[1]
        self.leverage = self._first.power(2).sum(axis=1)
        for start in range(0, self._root.shape[1], 32):
            directions = self._within(self._rest @ self._root[:, start : start + 32])
            self.leverage += np.einsum("ij,ij->i", directions, directions)

    def _within(self, block: FloatArray) -> FloatArray:
        return block - self._first @ (self._first.T @ block)

    def residual(self, block: FloatArray) -> FloatArray:
        block = self._within(block)
        return block - self._within(
            self._rest @ (self._root @ (self._root.T @ (self._rest.T @ block)))
        )


class Fixed:
    """The space spanned by a constant, the standardised `numeric` columns and the `factors`.

    Attributes
    ----------
    basis : ndarray
        Orthonormal columns for the part of the space that is not absorbed.
    rank : int
        The dimension of the whole space.
    """

    def __init__(
        self,
        n: int,
        numeric: FloatArray | None = None,
        factors: Sequence[IntArray] = (),
        tolerance: float = 1e-9,
    ) -> None:
        large = [codes for codes in factors if codes.max() >= _MOST_DUMMIES]
        self._absorbed = _Absorbed(large) if large else None
        self.basis = np.full((n, 0 if large else 1), n**-0.5)
        dense = [_indicators(codes).toarray() for codes in factors if codes.max() < _MOST_DUMMIES]
        dense += [] if numeric is None else [numeric]
        if dense:
            vectors, sizes, _ = linalg.svd(self.remove(np.hstack(dense)), full_matrices=False)
            self.basis = np.hstack([self.basis, self.remove(vectors[:, sizes > tolerance])])
        self.rank = self.basis.shape[1] + (self._absorbed.rank if self._absorbed else 0)

    def remove(self, block: FloatArray) -> FloatArray:
        """Return the part of a vector or matrix outside the space. `block` may be overwritten."""
        if self._absorbed:
            block = self._absorbed.residual(block)
        loadings = self.basis.T @ block
        # One column is the common case, and broadcasting it is twice as fast as a product.
        constant = self.basis.shape[1] == 1 and not self._absorbed
        block -= self.basis[0, 0] * loadings if constant else self.basis @ loadings
        return block

    def predictors(self, values: FloatArray) -> FloatArray:
        """Return centred unit columns that stand for the space in a model of `values`.

        The absorbed factors are represented by one column: their linear fit to the values.
        """
        if not self._absorbed:
            return self.basis[:, 1:]
        fitted = values - self._absorbed.residual(values) - values.mean()
        return np.column_stack([self.basis, fitted / max(float(np.linalg.norm(fitted)), 1e-6)])

    def absorbed_leverage(self, clusters: IntArray | None = None) -> FloatArray:
        """Return each row's leverage from the absorbed factors.

        A factor nested in the `clusters` does not count: deleting a cluster deletes its levels.
        """
        nested = np.zeros(len(self.basis))
        if not self._absorbed:
            return nested
        for codes in self._absorbed.factors if clusters is not None else ():
            owner = np.empty(codes.max() + 1, dtype=np.intp)
            owner[codes] = clusters
            if np.array_equal(owner[codes], np.asarray(clusters)):
                nested = np.maximum(nested, 1 / np.bincount(codes)[codes])
        return self._absorbed.leverage - nested
