"""The fitted effect of one column, for display."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from companion._common.types import FloatArray
from companion.methods.additive.adjustment import Adjustment, Groups
from companion.methods.additive.basis import raw_functions
from companion.methods.additive.columns import Predictors


@dataclass(frozen=True, eq=False)
class FittedEffect:
    """One column's effect on the adjusted response, in standard deviations of that response.

    Attributes
    ----------
    label : hashable
        The column.
    x : ndarray
        Its values, or its level numbers if it has `levels`.
    levels : tuple of str
        The names of a categorical column's levels, and otherwise empty.
    effect, partial : ndarray
        For each row, the fitted effect, and that effect plus the residual. Rows where a numeric
        column is missing are left out.
    """

    label: Hashable
    x: NDArray[Any]
    levels: tuple[str, ...]
    effect: FloatArray
    partial: FloatArray


def fit_component(
    table: Predictors, j: int, d: int, residual: FloatArray, adjustment: Adjustment
) -> FittedEffect:
    """Regress the residual on the first d functions of column j, or on its levels."""
    response = residual * np.sqrt(table.n)
    column = table.column(j)
    levels: Any
    if j in table.codes:
        x = table.codes[j]
        levels = np.asarray(column)[np.unique(x, return_index=True)[1]]
        effect, partial = Groups(x).means(response), response
    else:
        x = table.values(np.array([j]))[0]
        levels = column.cat.categories if hasattr(column, "cat") else ()
        functions = raw_functions(x[None], d, table.missing(np.array([j])))[:, 0]
        adjusted = adjustment.remove(functions.copy())
        slopes = np.linalg.lstsq(adjusted @ adjusted.T, adjusted @ response, rcond=1e-10)[0]
        effect = slopes @ (functions - functions.mean(axis=1, keepdims=True))
        partial = effect + response - slopes @ adjusted
        if column.dtype.kind == "M":
            x = np.array(column)
        if j in table.gaps:
            x, effect, partial = (rows[~table.gaps[j]] for rows in (x, effect, partial))
    return FittedEffect(table.labels[j], x, tuple(map(str, levels)), effect, partial)
