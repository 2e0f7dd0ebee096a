"""Undoing the correlation between neighbouring columns, by a sparse triangular transformation.

Effects of alternating sign on correlated columns nearly cancel, and their sum looks like noise.
Once each column is replaced by its residual on its neighbours, no direction is special.

A correlation far too faint to be told from chance among all pairs still hides much of such a sum.
So pairs that are close in the table are also judged together, where there are few to choose from.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from scipy.sparse import csgraph

from companion._common.types import FloatArray, IntArray

Single = NDArray[np.float32]

_PARENTS = 8
# Keeps a near copy from being replaced by its magnified rounding error.
_RIDGE = 0.002
# A false edge costs little and a missed one much, so the rule is lenient.
_FALSE_EDGES = 0.6
_FAINTEST = 2.75  # in standard errors
_STRIPE = 512


def lagged(block: Single, lag: int) -> Single:
    """Return the size of each column's product with the one `lag` further on."""
    return np.abs(np.einsum("ij,ij->j", block[:, :-lag], block[:, lag:]))


def jointly_correlated(sizes: Single, spread: float) -> bool:
    """Tell whether the correlations that are too faint to show alone are too large together.

    Unrelated columns give squares of mean 1 and variance 2, in units of their `spread`.
    """
    scores = sizes[(sizes > 0) & (sizes < np.tanh(_FAINTEST * spread))] / spread
    return bool(np.sum(scores**2 - 1) > 3 * np.sqrt(2 * np.count_nonzero(sizes)))


def _clear_pairs(rows: Single, df: int) -> tuple[IntArray, IntArray, FloatArray, float]:
    """Return the pairs that pass Benjamini and Hochberg's rule, and the spread that it used."""
    p, spread, found = len(rows), 0.0, []
    for start in range(0, p, _STRIPE):
        sizes = np.abs(rows[start : start + _STRIPE] @ rows[start:].T)
        if not spread:  # that of Fisher's z for unrelated columns, which real tables exceed
            typical = np.median(sizes.ravel()[:: (sizes.size // 5000) | 1])
            spread = max(np.arctanh(min(typical, 0.9)) / 0.6745, max(df - 2, 1) ** -0.5)
        i, j = np.divmod(
            np.flatnonzero(sizes > np.float32(np.tanh(_FAINTEST * spread))), sizes.shape[1]
        )
        i, j = i[i < j], j[i < j]
        found.append((i + start, j + start, sizes[i, j].astype(np.float64)))
    i, j, size = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(-size)
    tails = 2 * special.ndtr(-np.arctanh(np.minimum(size[order], 1 - 1e-6)) / spread)
    passed = tails * p * (p - 1) / 2 <= _FALSE_EDGES * np.arange(1, len(size) + 1)
    order = order[: np.max(np.flatnonzero(passed), initial=-1) + 1]
    return i[order], j[order], size[order], spread


def _edges(rows: Single, order: IntArray, df: int) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the correlated pairs, the closest first. Row k is the table's column ``order[k]``.

    They are those that are clear alone, and all pairs 1, 2, ... columns apart for as long as
    these are jointly correlated.
    """
    i, j, size, spread = _clear_pairs(rows, df)
    place = np.argsort(order)
    table = rows[place].T
    for lag in range(1, _PARENTS + 1):
        if not jointly_correlated(sizes := lagged(table, lag), spread):
            break
        others = np.abs(order[i] - order[j]) != lag
        i, j = np.append(i[others], place[:-lag]), np.append(j[others], place[lag:])
        size = np.append(size[others], sizes)
    ranked = np.argsort(-size, kind="stable")
    return i[ranked], j[ranked], size[ranked]


def _parents(i: IntArray, j: IntArray, size: FloatArray, p: int) -> IntArray:
    """Return each column's closest neighbours among those before it on a spanning tree, or -1."""
    # A root joined weakly to every column makes the forest one tree.
    ends = np.array([np.append(i, np.arange(p)), np.append(j, np.full(p, p))], dtype=np.int32)
    graph = sparse.coo_array((np.append(2 - size, np.full(p, 3)), tuple(ends)), (p + 1, p + 1))
    tree = csgraph.minimum_spanning_tree(graph)
    place = np.argsort(csgraph.breadth_first_order(tree, p, False, False))
    child, parent = np.where(place[i] > place[j], (i, j), (j, i))
    order = np.argsort(child, kind="stable")
    child, parent = child[order], parent[order]
    slot = np.arange(len(child)) - np.searchsorted(child, child)
    table, near = np.full((p, _PARENTS), -1), slot < _PARENTS
    table[child[near], slot[near]] = parent[near]
    return table


def decorrelation(block: Single, df: int) -> sparse.csr_array:
    """Return the sparse T for which the rows of ``T @ block.T`` are the decorrelated columns."""
    p = block.shape[1]
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->j", block, block)), 1e-3)
    # Sorting by kurtosis keeps ties and samples from depending on the order of the columns.
    squares = block * block
    order = np.argsort(np.einsum("ij,ij->j", squares, squares) / lengths**4, kind="stable")
    rows = block.T[order]
    rows /= lengths[order, None]
    table = _parents(*_edges(rows, order, df), p)
    family = np.column_stack([np.arange(p), table])
    weights = np.zeros(family.shape, dtype=np.float32)
    weights[:, 0] = (1 + _RIDGE) ** -0.5
    counts = np.sum(table >= 0, axis=1)
    for k in range(1, _PARENTS + 1):
        members = rows[family[counts == k, : k + 1]]
        gram = np.vecdot(members[:, :, None], members[:, None]).astype(np.float64)
        slopes = np.linalg.solve(gram[:, 1:, 1:] + _RIDGE * np.eye(k), gram[:, 1:, :1])[:, :, 0]
        own = np.column_stack([np.ones(len(slopes)), -slopes])
        left = np.einsum("ci,cij,cj->c", own, gram, own)
        weights[counts == k, : k + 1] = own / np.sqrt(left + _RIDGE)[:, None]
    child, slot = np.nonzero(family >= 0)
    source = order[family[child, slot]]
    entries = weights[child, slot] / lengths[source]
    return sparse.csr_array((entries, (order[child], source)), (p, p))
