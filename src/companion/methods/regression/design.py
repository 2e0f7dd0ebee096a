"""A user's table as numbers: categorical columns become fixed effects, or dummies."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from companion._common import tabular
from companion._common.types import IntArray


@dataclass(frozen=True)
class Design:
    """The numeric table, and the part that each of its columns plays.

    Attributes
    ----------
    values, labels : ndarray, sequence
        The numeric columns and dummies.
    targets, controls : list of int
        Positions in `values`: the columns wanted, and those always adjusted for.
    factors : dict
        The level numbers of each categorical column that is always adjusted for.
    several : bool
        Whether the result has one entry a target, in place of plain numbers.
    """

    values: NDArray[np.floating]
    labels: Sequence[Hashable]
    targets: list[int]
    controls: list[int]
    factors: dict[Hashable, IntArray]
    several: bool


def levels(name: str, column: Any) -> tuple[IntArray, list[Any]]:
    """Return each row's level number, and the levels that occur, in order."""
    import pandas as pd

    if np.ndim(column) == 2 and np.shape(column)[1] == 1:
        column = column.iloc[:, 0] if tabular.is_frame(column) else np.asarray(column)[:, 0]
    if np.ndim(column) != 1:
        raise ValueError(f"{name} must be 1-D, got shape {np.shape(column)}")
    column = column if hasattr(column, "dtype") else pd.Series(column)
    tabular.check_complete(name, column)
    codes, names = pd.factorize(column, sort=True)
    return codes.astype(np.intp), list(names)


def _categorical(X: Any) -> list[int]:
    """Return the columns declared categorical, or that hold only text.

    Text among numbers is more likely a mistake, and is reported as one later.
    """
    if not tabular.is_frame(X):
        return []
    from pandas.api.types import infer_dtype

    candidates = [j for j, dtype in enumerate(X.dtypes) if dtype.kind in "OU"]
    return [j for j in candidates if infer_dtype(X.iloc[:, j]) in ("string", "categorical")]


def _positions(labels: Sequence[Hashable], wanted: Any) -> tuple[list[int], bool]:
    """Return the positions of one column or a list of them, and whether it was a list."""
    wanted = wanted.tolist() if isinstance(wanted, np.ndarray) else wanted
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str | bytes)
    if isinstance(wanted, tuple) and wanted in labels:
        several = False
    each = wanted if several else [wanted]
    return [tabular.column_position("X", labels, column) for column in each], several


def read_design(X: Any, column: Any, controls: Any) -> Design:
    """Check X, and find the columns named."""
    labels = tabular.column_labels("X", X)
    targets, several = _positions(labels, column)
    forced = [] if controls is None else _positions(labels, controls)[0]
    if not targets:
        raise ValueError("column is an empty list")
    if both := sorted({*targets} & {*forced}):
        raise ValueError(f"X column {labels[both[0]]!r} is given both as column and in controls")
    coded = {j: levels(f"X column {labels[j]!r}", X.iloc[:, j]) for j in _categorical(X)}
    if not coded:
        return Design(tabular.numeric_table("X", X)[0], labels, targets, forced, {}, several)

    n, optional = len(X), [j for j in coded if j not in forced]
    for j in optional:
        if len(coded[j][1]) > max(n / 2, 2):
            raise ValueError(
                f"X column {labels[j]!r} has {len(coded[j][1])} levels in {n} rows, like a name or "
                "numbers held as text; drop it, convert it, or list it in controls"
            )
    # Fixed effects need no assumption. If they would use up the rows, they compete as dummies.
    affordable = 2 * sum(len(coded[j][1]) - 1 for j in coded if j not in targets) <= n
    expanded = [j for j in optional if j in targets or not affordable or len(coded[j][1]) == 1]
    numeric = [j for j in range(len(labels)) if j not in coded]
    blocks = [tabular.numeric_table("X", X.iloc[:, numeric])[0]] if numeric else []
    names, places = [labels[j] for j in numeric], {j: [at] for at, j in enumerate(numeric)}
    for j in expanded:
        codes, found = coded[j]
        blocks.append(codes[:, None] == np.arange(1, max(len(found), 2)))
        places[j] = list(range(len(names), len(names) + blocks[-1].shape[1]))
        names += [f"{labels[j]}[{level}]" for level in found[1:]] or [labels[j]]
    targets = [at for j in targets for at in places[j]]
    return Design(
        np.hstack(blocks, dtype=np.result_type(np.float32, *blocks) if numeric else np.float64),
        names,
        targets,
        [places[j][0] for j in forced if j in places],
        {labels[j]: codes for j, (codes, _) in coded.items() if j not in places},
        several or len(targets) > 1,
    )
