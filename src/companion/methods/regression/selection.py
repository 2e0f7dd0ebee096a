"""Stepwise choice of the columns to adjust for.

Leaving out column j moves the least-squares coefficient of Z by about t_z t_y / sqrt(n) standard
errors, where t_z and t_y are the column's t statistics in the regressions of Z, and of y given Z.
A column is therefore scored by the likelihood ratio for both regressions at once, about
t_z^2 + t_y^2. For a useless column this is chi-square with two degrees of freedom, so about one
of p useless columns passes 2 log p, and a column that fails has |t_z t_y| below log p.
"""

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from companion._common.types import FloatArray
from companion.methods.regression.columns import Columns
from companion.methods.regression.discrete import affordable_columns

# Steps taken past the best model so far. Correlated columns of opposite signs hide each other,
# and show their worth only once several are in.
_PATIENCE = 16
# Squared lengths are found by subtraction, so smaller ones than this are rounding error.
_SPANNED = 1e-12


class Found(NamedTuple):
    """What a search found.

    Attributes
    ----------
    sets : list of lists
        The columns that pass each threshold. A set equal to the one before it is left out.
    collinearity : float
        The typical squared partial correlation between a column on the border of being chosen
        and its closest neighbour.
    exact : bool
        Whether the columns reproduce the target, or with it reproduce y.
    """

    sets: list[list[int]]
    collinearity: float
    exact: bool


class Search:
    """Finds the columns that predict a target column or the `response`."""

    def __init__(self, columns: Columns, response: Columns) -> None:
        self.columns, self._y = columns, response.take([0])[:, 0]
        self.log_p = float(np.log(max(columns.varying.sum(), 3)))
        self._y_products = columns.products(self._y)
        self._y_budget = affordable_columns(response.raw(0), self.log_p)

    def controls(self, target: int, thresholds: Sequence[float], correlated: bool = True) -> Found:
        """Let columns enter greedily, then leave one at a time until all pass each threshold.

        The thresholds must rise. Columns that are not `correlated` cannot hide each other, and
        the search then stops sooner.
        """
        responses = np.array([self.columns.take([target])[:, 0], self._y])
        chosen, closest, exact = self._forward(target, responses, _PATIENCE if correlated else 1)
        if exact or not chosen:
            return Found([chosen], 0.0, exact)
        sets = list(_backward(self.columns, chosen, responses, thresholds))
        distinct = [kept for i, kept in enumerate(sets) if kept not in sets[:i]]
        return Found(distinct, statistics.median(closest[-_PATIENCE:]), False)

    def _forward(
        self, target: int, responses: FloatArray, patience: int
    ) -> tuple[list[int], list[float], bool]:
        """Return the columns entered, their collinearities, and whether a fit is exact."""
        columns, n = self.columns, self.columns.rows
        # Past n / log(p) columns the search fits noise so well that useless ones pass.
        limit = min(n // 3, int(n / self.log_p) + 1, columns.p - 1)
        # A response with few cases stops choosing columns before it can be fitted by chance.
        budgets = [affordable_columns(columns.raw(target), self.log_p), self._y_budget]
        choosing = [True, True]
        # Orthonormal directions that span the chosen columns, and their products with all columns.
        basis, overlaps = np.empty((limit, columns.n)), np.empty((limit, columns.p))
        residuals = responses.copy()
        products = np.array([columns.correlations(target), self._y_products])
        # The squared length of each column outside the basis; infinite once it cannot enter.
        remaining = np.where(columns.varying, 1, np.inf)
        remaining[target] = np.inf
        chosen: list[int] = []
        closest: list[float] = []
        shortfall, stale = 0.0, 0
        while True:
            z, y = residuals
            z_length = np.sqrt(z @ z)
            slope = z @ y / max(z_length, columns.tolerance) ** 2
            y_length = np.linalg.norm(y - slope * z)
            for length, chose in zip((z_length, y_length), choosing, strict=True):
                if length < columns.tolerance:
                    return (chosen, closest, True) if chose else (chosen[:-1], closest, False)
            step, choosing = len(chosen), [budget >= 1 for budget in budgets]
            for_z = (products[0] * (choosing[0] / z_length)) ** 2
            for_y = ((products[1] - slope * products[0]) * (choosing[1] / y_length)) ** 2
            explained = (for_z + for_y) / remaining
            # Among copies of one column, rounding error must not decide which enters.
            best = int(np.argmax(explained >= explained.max() * (1 - 1e-10)))
            if step == limit or stale == patience or explained[best] == 0:
                return chosen, closest, False
            budgets[int(for_y[best] > for_z[best])] -= 1
            score = -(n - step - 3) * np.log(max(1 - explained[best], 1e-300))
            shortfall = max(shortfall + 2 * self.log_p - score, 0)
            stale = stale + 1 if shortfall else 0

            direction = columns.take([best])[:, 0]
            shared = basis[:step] @ direction
            direction -= shared @ basis[:step]
            length = np.sqrt(direction @ direction)
            if length > 0.05:  # the correlations serve other targets too
                basis[step] = direction / length
                overlaps[step] = (columns.correlations(best) - shared @ overlaps[:step]) / length
            else:  # that subtraction would lose digits
                direction -= (basis[:step] @ direction) @ basis[:step]
                direction = columns.fixed.remove(direction)
                basis[step] = direction / np.linalg.norm(direction)
                overlaps[step] = columns.products(basis[step])
            loadings = (residuals @ basis[step])[:, None]
            residuals -= loadings * basis[step]
            products -= loadings * overlaps[step]
            squares = overlaps[step] ** 2
            before, remaining = remaining, remaining - squares
            remaining[best] = np.inf
            remaining[remaining < _SPANNED] = np.inf
            closest.append(float(np.max(squares / before, where=remaining < np.inf, initial=0)))
            chosen.append(best)


def _backward(
    columns: Columns, chosen: list[int], responses: FloatArray, thresholds: Sequence[float]
) -> Iterator[list[int]]:
    """Drop the weakest of the `chosen` until all pass, for each of the rising `thresholds`."""
    k = len(chosen)
    triangle = linalg.qr(np.column_stack([columns.take(chosen), responses.T]), mode="raw")[1]
    inverse = linalg.solve_triangular(triangle[:k, :k], np.eye(k), check_finite=False)
    # In these coordinates the two residuals start orthonormal, however close y is to Z.
    slopes = inverse @ triangle[:k, k:] @ np.linalg.inv(triangle[k:, k:])
    scatter = np.eye(2)
    kept = list(chosen)
    for threshold in thresholds:
        while kept:
            variances = np.einsum("ij,ij->i", inverse, inverse)
            loss = np.einsum("ij,ij->i", slopes @ np.linalg.inv(scatter), slopes) / variances
            j = int(np.argmin(loss))
            if (columns.rows - len(kept) - 2) * np.log1p(loss[j]) > threshold:
                break
            scatter += np.outer(slopes[j], slopes[j]) / variances[j]
            weights = inverse @ inverse[j] / variances[j]
            rest = np.arange(len(kept)) != j
            slopes = (slopes - weights[:, None] * slopes[j])[rest]
            inverse = (inverse - weights[:, None] * inverse[j])[rest]
            del kept[j]
        yield list(kept)
