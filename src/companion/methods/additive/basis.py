"""Expand columns in orthonormal functions, and measure responses' energies in them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import DTypeLike, NDArray

from companion._common.types import FloatArray, IntArray
from companion.additive.statistics import Array, running_energies
from companion.methods.additive.adjustment import Adjustment, Groups
from companion.methods.scaling import rescaled
from companion.numerics.chi2 import log_sf

Gaps = Mapping[int, NDArray[np.bool_]]

_FENCE = 3.0
_NEW_SHARE = 1e-6
# The relative error of an energy is about this many times the rounding error.
_SINGLE_STRETCH = 1000


def raw_functions(
    columns: FloatArray, size: int, gaps: Gaps | None = None, dtype: DTypeLike = np.float64
) -> Array:
    """Evaluate up to `size` functions of each row of `columns`: shape (functions, columns, n).

    The first is the column itself, with far outliers pulled in. Function k is cos(pi k u), where
    u in [0, 1] is the average of an entry's midrank and its place in the column's range: ranks
    resolve the bulk of a skewed column, and the range its tails. A column with `gaps` has their
    indicator as its second function.
    """
    width, n = columns.shape
    columns = rescaled(columns)
    ordered, ranks = doubled_midranks(columns)
    distinct = 1 + int(np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1).max())
    size = min(size, distinct + bool(gaps))
    place = _place_in_range(columns, ordered).astype(dtype, copy=False)
    functions = np.empty((size, width, n), dtype)
    # Chebyshev's recurrence gives every cosine from the first.
    functions[0] = np.cos(np.pi / 2 * ((ranks.astype(dtype) + 1) / (2 * n) + place))
    twice = 2 * functions[0]
    for k in range(1, size):
        np.multiply(twice, functions[k - 1], out=functions[k])
        functions[k] -= functions[k - 2] if k > 1 else 1
    functions[0] = place
    for i, absent in (gaps or {}).items():
        functions[0, i, absent] = place[i, ~absent].mean()
        functions[2:, i] = functions[1:-1, i].copy()
        functions[1:2, i] = absent
    return functions


def orthonormal_functions(
    columns: FloatArray, size: int, adjustment: Adjustment, gaps: Gaps | None = None
) -> Array:
    """Return `raw_functions` adjusted, then made orthonormal in their order, as float32.

    A column with few distinct values has fewer functions, and is padded with zeros. The work is
    done in single precision, and again in double for the columns where that lost too many digits.
    """
    n = columns.shape[1]
    functions, mixing = _orthonormal(raw_functions(columns, size, gaps, np.float32), adjustment)
    stretch = n * np.vecdot(mixing, mixing)
    again = np.flatnonzero(((stretch == 0) | (stretch > _SINGLE_STRETCH)).any(axis=1))
    if len(again):
        left = {i: gaps[j] for i, j in enumerate(again.tolist()) if gaps and j in gaps}
        exact, _ = _orthonormal(raw_functions(columns[again], size, left), adjustment)
        functions[len(exact) :, again] = 0
        functions[: len(exact), again] = exact
        while len(functions) > 1 and not functions[-1].any():
            functions = functions[:-1]
    return functions


def _orthonormal(raw: Array, adjustment: Adjustment) -> tuple[Array, FloatArray]:
    """Return the orthonormal functions, and for each column the matrix that made them."""
    functions = np.empty_like(raw)
    raw = adjustment.remove(raw).transpose(1, 0, 2)
    mixing = _gram_schmidt(raw @ raw.transpose(0, 2, 1))
    np.matmul(mixing.astype(raw.dtype), raw, out=functions.transpose(1, 0, 2))
    return functions, mixing


def doubled_midranks(rows: FloatArray, *, tolerance: float = 0) -> tuple[FloatArray, IntArray]:
    """Return the sorted rows, and twice each entry's midrank, counting from 0.

    Neighbours that differ by `tolerance` or less are tied.
    """
    n = rows.shape[1]
    order = rows.argsort(axis=1)
    order += np.arange(0, rows.size, n)[:, None]
    ordered = rows.take(order)
    starts = np.ones(rows.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] > ordered[:, :-1] + tolerance
    ranks = np.empty(rows.size, dtype=np.intp)
    if starts.all():
        ranks[order] = np.arange(0, 2 * n, 2)
    else:
        first = np.flatnonzero(starts)
        lengths = np.diff(first, append=rows.size)
        ranks[order.ravel()] = np.repeat(2 * (first % n) + lengths - 1, lengths)
    return ordered, ranks.reshape(rows.shape)


def _place_in_range(columns: FloatArray, ordered: FloatArray) -> FloatArray:
    """Map each row to [0, 1], clipping at `_FENCE` times the span of its middle 80% outside it."""
    tenth = ordered.shape[1] // 10
    least, low, high, most = ordered[:, [0, tenth, -1 - tenth, -1]].T[..., None]
    margin = np.where(high > low, _FENCE * (high - low), np.inf)
    least, most = np.maximum(least, low - margin), np.minimum(most, high + margin)
    return (np.clip(columns, least, most) - least) / (most - least)


def _gram_schmidt(gram: Array) -> FloatArray:
    """Return matrices that turn functions with these Gram matrices into orthonormal ones.

    A function that adds nothing to the earlier ones is skipped, and zero rows come last.
    """
    width, size, _ = gram.shape
    work = np.zeros((size, 2 * size, width))
    work[:, :size] = gram.transpose(1, 2, 0)
    for k in range(size):
        live = slice(k, size + k + 1)
        row = work[k, live]
        row[-1] = 1
        row -= np.einsum("iw,ijw->jw", work[:k, k], work[:k, live])
        row /= np.sqrt(np.where(row[0] > _NEW_SHARE, row[0], np.inf))
    mixing = work[:, size:].transpose(2, 0, 1)
    order = np.argsort(~mixing.any(axis=2), axis=1, kind="stable")
    return mixing[np.arange(width)[:, None], order]


def chi2_scale(share: Array, d: int, freedom: int) -> Array:
    """Turn the share of a response's variance that d functions explain into an energy.

    The share is Beta distributed under Gaussian noise. This is Bartlett's transformation of it to
    chi-square with d degrees of freedom.
    """
    energy = np.minimum(share, 0.9999)
    np.log1p(np.negative(energy, out=energy), out=energy)
    energy *= 1 + d / 2 - freedom
    return energy


def numeric_energies(
    functions: Array, responses: Array, truncations: Sequence[int], freedom: int
) -> Iterator[tuple[int, Array]]:
    """Yield (d, energies of shape (responses, columns)) for responses of norm 1."""
    size, width, n = functions.shape
    coefficients = (functions.reshape(-1, n) @ responses.T).reshape(size, -1)
    shares = dict(running_energies(coefficients, n=1, truncations=np.minimum(truncations, size)))
    for d in truncations:
        yield d, chi2_scale(shares[min(d, size)], d, freedom).reshape(width, -1).T


def categorical_energies(
    columns: Sequence[Groups], responses: Array, truncations: Sequence[int], freedom: int
) -> Iterator[tuple[int, Array]]:
    """Yield the same for categorical columns.

    Levels have no order to truncate. So at every d a column gets the energy that is as rare under
    chi-square with d degrees of freedom as its whole between-level energy is under its own law.
    """
    by_row = np.ascontiguousarray(responses.T)
    energies = np.empty((len(truncations), len(responses), len(columns)), dtype=np.float32)
    grid = np.geomspace(1e-4, 20 * freedom, 400)
    rarities: dict[int, FloatArray] = {}
    for j, levels in enumerate(columns):
        own = min(len(levels), freedom) - 1
        for d in {own, *truncations} - rarities.keys():
            rarities[d] = -log_sf(grid, d)
        share = (1 / levels.sizes) @ (levels.members @ by_row) ** 2
        rarity = np.interp(chi2_scale(share, own, freedom), grid, rarities[own])
        energies[:, :, j] = [np.interp(rarity, rarities[d], grid) for d in truncations]
    return zip(truncations, energies, strict=True)
