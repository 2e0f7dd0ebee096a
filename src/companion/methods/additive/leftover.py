"""Look for structure in the covariates that the adjustment did not remove."""

import numpy as np

from companion._common.types import FloatArray, IntArray
from companion.methods.additive.terms import Variable

_LIMIT = 4.0
_MAX_JOINT = 4


def check_leftover(
    residual: FloatArray, variables: list[Variable], clusters: IntArray | None
) -> None:
    """Refuse residuals that are alike in rows with nearly the same covariates."""
    from scipy.spatial import KDTree

    n = len(residual)
    units = np.arange(n) if clusters is None else clusters
    # Ties are broken in an order that has nothing to do with how the file was sorted.
    jitter = np.random.default_rng(0).random(n)
    ordered = [one for one in variables if one.continuous]
    neighbours, ranks = {}, []
    for one in ordered:
        order = np.argsort(one.codes + jitter)
        neighbours[one.name] = order[:-1], order[1:]
        ranks.append(np.argsort(order) + jitter)
    if 1 < len(ordered) <= _MAX_JOINT:
        points = np.column_stack(ranks)
        nearest = KDTree(points).query(points, [2])[1][:, 0]
        neighbours[" and ".join(neighbours) + " together"] = np.arange(n), nearest
    for name, (first, second) in neighbours.items():
        if _likeness(residual, first, second, units) > _LIMIT:
            raise ValueError(
                f"y depends on {name} in a way that the adjustment cannot remove, so any column "
                "that does too would look like an effect. Add the missing terms as covariates, "
                "pass narrow bands of it as strata, or pass dependent rows as clusters"
            )


def _likeness(residual: FloatArray, first: IntArray, second: IntArray, units: IntArray) -> float:
    """Return the z-score of the products of paired residuals, for independent units."""
    low, high = np.sort([units[first], units[second]], axis=0)
    pairs = np.unique(low * len(units) + high, return_inverse=True)[1]
    sums = np.bincount(pairs, residual[first] * residual[second] * (low != high))
    return float(sums.sum() / max(np.linalg.norm(sums), 1e-300))
