"""Null laws of statistics of a standard normal vector with a known correlation matrix."""

import math
from typing import Any

import numpy as np
from scipy import special

from companion._common.tabular import is_frame, numeric_table
from companion._common.types import FloatArray
from companion.numerics.logs import log_union
from companion.numerics.weighted_chi2 import weighted_chi2_logsf

_ROUNDING = 0.005  # The most that printing to two decimals moves an entry.


def correlation_matrix(table: Any, n: int, labels: Any) -> FloatArray:
    """Return a user's matrix as a symmetric array, or say why it is no correlation matrix."""
    if np.shape(table) != (n, n):
        raise ValueError(
            f"correlation must be None, 'independent' or a matrix of shape {(n, n)}, "
            f"got shape {np.shape(table)}"
        )
    reordered = is_frame(table) and not table.columns.equals(labels)
    if reordered and set(table.columns) == set(labels):
        raise ValueError("correlation has its columns in another order than its rows")
    # Labels may repeat, as those of x may, so the table is read by position.
    positional = table.set_axis(range(n), axis=1) if is_frame(table) else table
    matrix = np.asarray(numeric_table("correlation", positional)[0], dtype=np.float64)
    if np.abs(matrix.diagonal() - 1).max() > _ROUNDING:
        raise ValueError(
            "correlation must have ones on its diagonal; for a covariance matrix C, "
            "pass sigma = sqrt(diag(C)) and correlation = C / outer(sigma, sigma)"
        )
    if np.abs(matrix).max() > 1 + _ROUNDING:
        raise ValueError("correlation has an entry outside -1 to 1")
    if np.abs(matrix - matrix.T).max() > 2 * _ROUNDING:
        raise ValueError("correlation is not symmetric")
    matrix = np.clip((matrix + matrix.T) / 2, -1, 1)
    np.fill_diagonal(matrix, 1)
    # Independent rounding errors move an eigenvalue by about 1.2 sqrt(n) times their bound.
    try:
        np.linalg.cholesky(matrix + 2 * _ROUNDING * math.sqrt(n) * np.eye(n))
    except np.linalg.LinAlgError:
        raise ValueError(
            f"correlation has the negative eigenvalue {np.linalg.eigvalsh(matrix)[0]:.3g}, more "
            "than rounding explains; compute all its entries from the same complete rows"
        ) from None
    return matrix


def square_sum_test(
    z: FloatArray, matrix: FloatArray, weights: FloatArray | None = None
) -> tuple[float, float]:
    """Return the sum of w_i z_i^2, scaled to null mean 0 and variance 1, and its log p-value.

    The sum is one of independent chi-square variables, weighted by eigenvalues.
    """
    if weights is not None:
        roots = np.sqrt(weights)
        z, matrix = roots * z, matrix * np.outer(roots, roots)
    # Rounding can leave a singular matrix negative eigenvalues. Dropping them is conservative.
    eigenvalues = np.maximum(np.linalg.eigvalsh(matrix), 0)
    total = float(z @ z)
    statistic = (total - eigenvalues.sum()) / math.sqrt(2 * eigenvalues @ eigenvalues)
    return float(statistic), float(weighted_chi2_logsf(total, eigenvalues))


def linear_test(z: FloatArray, matrix: FloatArray, weights: FloatArray) -> tuple[float, float]:
    """Return the sum of w_i z_i, scaled to null variance 1, and its one-sided log p-value."""
    variance = float(weights @ matrix @ weights)
    if variance < 1e-10 * (weights @ weights):
        raise ValueError("under this correlation the weighted sum has no variance")
    statistic = float(weights @ z) / math.sqrt(variance)
    return statistic, float(special.log_ndtr(-statistic))


def log_maximum_tail(threshold: float, matrix: FloatArray) -> float:
    """Bound log P(max |Z_i| > threshold) by the lesser of two bounds.

    Sidak's treats the entries as independent. Hunter and Worsley's joins them in a tree, and adds
    for each the chance that it passes the threshold while its parent does not.
    """
    log_single = math.log(2) + float(special.log_ndtr(-threshold))
    sidak = float(log_union(log_single, len(matrix)))
    if threshold > 30:  # Owen's function would soon underflow.
        return sidak
    links = _strongest_tree(matrix)
    slopes = np.sqrt((1 - links) / (1 + links))
    with np.errstate(divide="ignore"):
        owen = special.owens_t(threshold, slopes) + special.owens_t(threshold, 1 / slopes)
    single = math.exp(log_single)
    return min(sidak, math.log(single + np.maximum(4 * owen - single, 0).sum()))


def _strongest_tree(matrix: FloatArray) -> FloatArray:
    """Return the absolute correlations along a maximum spanning tree, by Prim's algorithm.

    scipy's routine is for sparse graphs: it sorts all the edges and reads a zero as no edge.
    """
    strengths = np.abs(matrix)
    reach, links = np.full(len(strengths), -np.inf), np.empty(len(strengths) - 1)
    newest = 0
    for edge in range(links.size):
        strengths[:, newest] = reach[newest] = -np.inf
        np.maximum(reach, strengths[newest], out=reach)
        newest = int(reach.argmax())
        links[edge] = reach[newest]
    return links
