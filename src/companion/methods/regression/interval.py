"""A confidence interval for one coefficient, when the other coefficients may be dense."""

import math
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from companion._common import tabular
from companion._common.progress import progress
from companion._common.types import FloatArray
from companion._common.validation import count, finite_array, probability
from companion.methods.regression.allowance import Allowance, after_selection
from companion.methods.regression.columns import Columns
from companion.methods.regression.least_squares import Regression, Reproduced, Slope
from companion.methods.regression.result import CoefficientInterval, ColumnFit
from companion.methods.regression.selection import Search

_FEWEST_ROWS_TO_SELECT = 10


def coefficient_interval(
    X: Any,
    y: Any,
    column: Any,
    *,
    confidence_level: float = 0.95,
    sparsity: int | None = None,
    precision: Any = None,
    rng: Any = None,
) -> CoefficientInterval:
    """Confidence interval for a coefficient in the linear regression of `y` on all of `X`.

    The other coefficients may all be non-zero, and X may have more columns than rows. What is
    assumed instead is that few other columns predict `column`. The method adjusts for those it
    finds, and widens the interval for those it may have missed. When rows are plentiful it uses
    least squares on all columns, which needs no such assumption. A constant is always fitted.

    Parameters
    ----------
    X : array_like or DataFrame, shape (n, p)
        Numeric columns, in any units. Constant ones are dropped and reported.
    y : array_like or Series, shape (n,)
        The response.
    column : label, int, or a list of them
        The coefficients wanted. A list shares its work. Labels take priority over positions.
    confidence_level : float, optional
        The level of each interval.
    sparsity : int, optional
        A bound on the number of other columns that predict `column`: the non-zero entries off
        the diagonal in its row of the precision matrix. Give 0 for a randomised treatment. By
        default a cautious value is taken from the data, and reported.
    precision : array_like, DataFrame or Series, optional
        The inverse of the population covariance of X, if known: the (p, p) matrix, or the row
        of a single `column`. No sparsity is then assumed, and no bias allowed for.
    rng : int or numpy.random.Generator, optional
        Has no effect on the result: the method neither splits nor resamples the rows.

    Returns
    -------
    CoefficientInterval

    Raises
    ------
    ValueError
        If the data hold NaN or infinity, the rows of X and y do not match, y or the column is
        constant, or other columns are found to reproduce the column exactly.

    Notes
    -----
    Theorem 7 of Bradic, Fan and Zhu shows that no interval can adapt to the sparsity. The
    default's coverage is therefore measured and not proved: many weak predictors of the column
    can defeat it. ``result.plot()`` shows how much a conclusion depends on the value assumed.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((200, 500))
    >>> X[:, 0] += 0.5 * X[:, 1:5].sum(axis=1)
    >>> y = X[:, 0] + 0.05 * X[:, 1:].sum(axis=1) + rng.standard_normal(200)
    >>> result = coefficient_interval(X, y, 0)
    >>> result.low < 1 < result.high
    True
    """
    level = probability("confidence_level", confidence_level)
    if sparsity is not None:
        sparsity = count("sparsity", sparsity, low=0, high=1e15)
        if precision is not None:
            raise ValueError("give sparsity or precision, not both: precision needs no sparsity")
    tabular.check_aligned(X=X, y=y)
    table, labels = tabular.numeric_table("X", X)
    column = column.tolist() if isinstance(column, np.ndarray) else column
    several = isinstance(column, Iterable) and not isinstance(column, str | bytes)
    if isinstance(column, tuple) and column in labels:
        several = False
    targets = [tabular.column_position("X", labels, c) for c in (column if several else [column])]
    if not targets:
        raise ValueError("column is an empty list")

    problem = _Problem(table, tabular.numeric_vector("y", y), labels)
    fits = []
    for target in progress(targets, total=len(targets), label="Columns"):
        name = f"X column {labels[target]!r}"
        if not problem.columns.varying[target]:
            raise ValueError(f"{name} is constant, so it has no coefficient")
        try:
            if precision is None:
                fits.append(problem.fit(target, sparsity, 1 - level))
            else:
                row = _precision_row(precision, labels, target, len(targets), tabular.is_frame(X))
                fits.append(problem.fit_with_precision(target, row))
        except Reproduced as error:
            raise ValueError(
                f"{name} is reproduced exactly by other columns "
                f"({tabular.listing(problem.named(error.args[0]))}), "
                "so its coefficient is not defined"
            ) from None
    dropped = problem.named(np.flatnonzero(~problem.columns.varying))
    return CoefficientInterval._of(fits, several, level, dropped)


def _precision_row(
    precision: Any, labels: Sequence[Hashable], target: int, targets: int, by_label: bool
) -> FloatArray:
    """Return the target's row of the precision matrix, in the order of X's columns."""
    p, shape = len(labels), np.shape(precision)
    if shape != (p, p) and (shape != (p,) or targets > 1):
        raise ValueError(
            f"precision must have shape {(p, p)}, or {(p,)} for a single column, got {shape}"
        )
    if by_label and tabular.row_index(precision) is not None:
        if any(set(axis) != set(labels) for axis in precision.axes):
            raise ValueError("precision must be labelled by the columns of X")
        row = precision.iloc[precision.index.get_loc(labels[target])] if shape[1:] else precision
        row = row.reindex(labels)
    else:
        row = np.asarray(precision)[target] if shape[1:] else precision
    row = finite_array("precision", row)
    if row[target] <= 0:
        raise ValueError(f"precision must be positive on the diagonal, at {labels[target]!r}")
    return row


class _Problem:
    """The checked data, and the work that all target columns share."""

    def __init__(self, table: Any, y: FloatArray, labels: Sequence[Hashable]) -> None:
        if len(y) < 3:
            raise ValueError(f"X needs at least 3 rows, got {len(y)}")
        response = Columns(y[:, None])
        if not response.varying[0]:
            raise ValueError("y is constant")
        self.columns, self._labels = Columns(table), labels
        self._y, self._y_scale = response.take([0])[:, 0], float(response.scale[0])
        self._varying = np.flatnonzero(self.columns.varying).tolist()

    def named(self, positions: Iterable[Any]) -> tuple[Hashable, ...]:
        return tuple(self._labels[j] for j in sorted(positions))

    @cached_property
    def _everything(self) -> Regression:
        return Regression(self.columns, self._varying, self._y)

    @cached_property
    def _search(self) -> Search:
        return Search(self.columns, self._y)

    def fit(self, target: int, sparsity: int | None, alpha: float) -> ColumnFit:
        """Use least squares on all columns where it is affordable, and selection otherwise."""
        n, p = self.columns.n, len(self._varying)
        if p > n - 2:
            if n < _FEWEST_ROWS_TO_SELECT:
                least = min(p + 2, _FEWEST_ROWS_TO_SELECT)
                raise ValueError(f"X needs at least {least} rows for {p} columns, got {n}")
            self._check_dummies(target)
            return self._select(target, sparsity)
        slope = self._everything.slope(target)
        full = self._fit(target, "least squares", slope, Allowance(default=p - 1), None, [])
        # With up to n / 2 columns, adjusting for all lengthens the interval by sqrt(2) at most.
        if 2 * self._everything.rank <= n or n < _FEWEST_ROWS_TO_SELECT:
            return full
        return min(
            (full, self._select(target, sparsity)),
            key=lambda fit: fit.allowance.half_width(fit.slope, fit.sparsity, alpha),
        )

    def _check_dummies(self, target: int) -> None:
        """Refuse one of a full set of dummies. Each predicts it too weakly for the search."""
        for others in self.columns.exclusive_with(target):
            if 0 < len(others) <= self.columns.n // 2:
                Regression(self.columns, [*others, target], self._y).slope(target)

    def _select(self, target: int, sparsity: int | None) -> ColumnFit:
        controls, strict, collinearity = self._search.controls(target)
        regression = Regression(self.columns, [*controls, target], self._y)
        slope = regression.slope(target)
        if len(strict) < len(controls):
            # A column that barely passed is as likely noise as signal. Averaging the fits with
            # and without such columns is steadier than either.
            other = Regression(self.columns, [*strict, target], self._y).slope(target)
            estimate, error = (slope.estimate + other.estimate) / 2, (slope.error + other.error) / 2
            slope = Slope(estimate, error, slope.df)
        slope, allowance = after_selection(
            slope,
            *regression.squared_t(target),
            n=self.columns.n,
            log_p=self._search.log_p,
            collinearity=collinearity,
        )
        return self._fit(target, "selection", slope, allowance, sparsity, controls)

    def fit_with_precision(self, target: int, row: FloatArray) -> ColumnFit:
        """Use ``X @ row``, which is uncorrelated with every other column, as an instrument."""
        columns = self.columns
        row = row / row[target]
        size = np.abs(row) * np.where(columns.varying, columns.scale, 0) / columns.scale[target]
        size[target] = 0
        # Adjusting for the row's largest entries takes their noise out of the estimate.
        support = np.flatnonzero(size > 1e-9)
        controls = support[np.argsort(-size[support])][: columns.n // 4].tolist()
        slope = Regression(columns, controls, self._y).instrumented_slope(
            columns.take([target])[:, 0], columns.combine(row) / columns.scale[target]
        )
        allowance = Allowance(default=len(support))
        return self._fit(target, "known precision", slope, allowance, None, controls)

    def _fit(
        self,
        target: int,
        method: str,
        slope: Slope,
        allowance: Allowance,
        sparsity: int | None,
        controls: list[int],
    ) -> ColumnFit:
        label, unit = self._labels[target], self._y_scale / float(self.columns.scale[target])
        slope = Slope(slope.estimate * unit, slope.error * unit, slope.df)
        if not (math.isfinite(slope.estimate) and 0 < slope.error < math.inf):
            raise ValueError(f"the coefficient of X column {label!r} is out of range; rescale it")
        sparsity = allowance.default if sparsity is None else sparsity
        return ColumnFit(label, method, slope, allowance, sparsity, self.named(controls))
