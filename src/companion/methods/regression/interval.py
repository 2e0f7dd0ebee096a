"""A confidence interval for one coefficient, when the other coefficients may be dense."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from companion._common import tabular
from companion._common.progress import progress
from companion._common.tabular import TableLike, VectorLike
from companion._common.types import FloatArray, IntArray
from companion._common.validation import count, finite_array, probability, real
from companion.methods.regression.design import levels, read_design
from companion.methods.regression.least_squares import Reproduced
from companion.methods.regression.problem import Problem
from companion.methods.regression.result import CoefficientInterval


def coefficient_interval(
    X: TableLike,
    y: VectorLike,
    column: Hashable | Iterable[Hashable],
    *,
    confidence_level: float = 0.95,
    controls: Hashable | Iterable[Hashable] | None = None,
    clusters: "VectorLike | None" = None,
    max_share: float | None = None,
    sparsity: int | None = None,
    precision: "TableLike | VectorLike | None" = None,
) -> CoefficientInterval:
    """Confidence interval for a coefficient in the linear regression of `y` on all of `X`.

    The other coefficients may all be non-zero, and X may have more columns than rows. With at
    least two rows a column, the method is least squares. Otherwise it adjusts for the columns
    that stand out, and treats the effects of the rest as random. It then assumes that those
    explain at most a share `max_share` of the variance of `column`. A constant is always fitted.

    Parameters
    ----------
    X : array_like or table, shape (n, p)
        A numpy, pandas, polars or pyarrow table, in any units. Text and categorical columns are
        adjusted for as fixed effects. Constant columns are dropped and reported.
    y : array_like or column, shape (n,)
        The response. If it is binary, the coefficient is a difference in probabilities.
    column : label, int, or a list of them
        The coefficients wanted. A list shares its work. Labels take priority over positions. A
        categorical column gives one interval for each level, against the first.
    confidence_level : float, optional
        The level of each interval.
    controls : label, int, or a list of them, optional
        Columns of X that must be adjusted for, whatever the search finds.
    clusters : array_like or column, shape (n,), optional
        A label for each row. Rows with the same label may be dependent.
    max_share : float, optional
        The largest share of the variance of `column`, given the controls, that the unselected
        columns explain; from 0, for a randomised treatment, to 1. The default is 0.8, or more if
        the column itself shows a large share.
    sparsity : int, optional
        Assume instead that at most this many other columns predict `column`: the non-zero entries
        off the diagonal in its row of the precision matrix.
    precision : array_like, table or column, optional
        Assume instead that the inverse of the population covariance of X is known: the (p, p)
        matrix, or the row of a single `column`.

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
    By Theorem 7 of Bradic, Fan and Zhu, no interval can learn from the data how much it needs to
    assume. ``result.plot()`` shows how much a conclusion depends on the value assumed.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((200, 500))
    >>> X[:, 0] += 0.5 * X[:, 1:5].sum(axis=1)
    >>> y = X[:, 0] + 0.05 * X[:, 1:].sum(axis=1) + rng.standard_normal(200)
    >>> result = coefficient_interval(X, y, 0)
    >>> result.low < 1 < result.high, result.method, result.max_share
    (True, 'random effects', 0.8)
    """
    level = probability("confidence_level", confidence_level)
    assumed = {"max_share": max_share, "sparsity": sparsity, "precision": precision}
    given = [name for name, value in assumed.items() if value is not None]
    if len(given) > 1:
        raise ValueError(f"give {given[0]} or {given[1]}, not both: each replaces the other")
    if sparsity is not None:
        sparsity = count("sparsity", sparsity, low=0, high=1e15)
    if max_share is not None:
        max_share = real("max_share", max_share, low=0, high=1)
    table, response, groups = tabular.labelled(X, y, clusters)
    tabular.check_aligned(X=table, y=response, clusters=groups)
    if tabular.is_series(table):
        table = table.to_frame()
    elif not tabular.is_frame(table) and np.ndim(table) == 1:
        table = np.reshape(table, (-1, 1))
    design = read_design(table, column, controls)
    labels = design.labels
    if precision is not None and list(labels) != list(tabular.column_labels("X", table)):
        raise ValueError("precision needs a numeric X; code its categorical columns as numbers")

    problem = Problem(design, tabular.numeric_vector("y", response), _cluster_numbers(groups))
    fits, wanted = [], len(design.targets)
    for target in progress(design.targets, total=wanted, label="Columns"):
        name = f"X column {labels[target]!r}"
        if problem.columns.constant[target]:
            raise ValueError(f"{name} is constant, so it has no coefficient")
        try:
            if not problem.columns.varying[target]:
                raise Reproduced([])
            if precision is None:
                fits.append(problem.fit(target, sparsity, max_share))
            else:
                row = _precision_row(precision, labels, target, wanted, tabular.is_frame(table))
                fits.append(problem.fit_with_precision(target, row))
        except Reproduced as error:
            causes = tabular.listing(problem.named(error.args[0]) + problem.always)
            raise ValueError(
                f"{name} is reproduced exactly by other columns ({causes}), "
                "so its coefficient is not defined"
            ) from None
    dropped = problem.named(np.flatnonzero(problem.columns.constant).tolist())
    return CoefficientInterval._of(fits, design.several, level, dropped, groups is not None)


def _cluster_numbers(clusters: Any) -> IntArray | None:
    if clusters is None:
        return None
    numbers, names = levels("clusters", clusters)
    if len(names) < 2:
        raise ValueError("clusters has one label for all rows; it needs at least two")
    return numbers


def _precision_row(
    precision: Any, labels: Sequence[Hashable], target: int, targets: int, by_label: bool
) -> FloatArray:
    """Return the target's row of the precision matrix, in the order of X's columns."""
    precision = tabular.labelled(precision)[0]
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
