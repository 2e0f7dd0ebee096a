"""Checks on a user's table X and response y, given as arrays or data frames.

`labelled` comes first: it turns polars and pyarrow data into pandas objects, which the rest take.
Errors name the column and the row, by label for pandas objects and by position otherwise.
`numeric_table` and `numeric_vector` do the whole job for numeric data. The other functions are
their parts, for methods that also take categorical columns.
"""

import numbers
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from companion._common.types import FloatArray

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame, IntoSeries

TableLike: TypeAlias = "ArrayLike | IntoDataFrame"
VectorLike: TypeAlias = "ArrayLike | IntoSeries | IntoDataFrame"


def labelled(*data: Any) -> list[Any]:
    """Return the arguments, with any polars or pyarrow table or column as a pandas one.

    Those libraries have no row labels, so their rows pair by position with a pandas argument's.
    """
    indexes = [index for item in data if (index := row_index(item)) is not None]
    return [_as_pandas(item, indexes) for item in data]


def _as_pandas(data: Any, indexes: list[Any]) -> Any:
    if type(data).__module__.partition(".")[0] in ("builtins", "numpy", "pandas"):
        return data
    import narwhals as nw
    import pandas as pd

    def values(column: Any) -> Any:
        if column.dtype in (nw.Categorical, nw.Enum):
            return pd.Categorical(column.to_list())
        plain = column.dtype.is_numeric() or column.dtype in (nw.Datetime, nw.Duration)
        if column.dtype == nw.Date:
            return column.cast(nw.Datetime).to_numpy()
        return column.to_numpy() if plain else pd.Series(column.to_list()).array

    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise ValueError("a lazy table holds no data yet; pass table.collect()")
    if not isinstance(wrapped, nw.DataFrame | nw.Series) or row_index(data) is not None:
        return data
    index = next((index for index in indexes if len(index) == len(wrapped)), None)
    if isinstance(wrapped, nw.Series):
        return pd.Series(values(wrapped), index, name=wrapped.name or None)
    return pd.DataFrame({column.name: values(column) for column in wrapped.iter_columns()}, index)


def is_frame(data: Any) -> bool:
    """Tell whether `data` is a pandas DataFrame, without importing pandas."""
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def is_series(data: Any) -> bool:
    """Tell whether `data` is a pandas Series, without importing pandas."""
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].Series)


def row_index(data: Any) -> Any:
    """Return the index of a pandas object, or None for anything else."""
    return data.index if is_frame(data) or is_series(data) else None


def listing(items: Sequence[Any], *, most: int = 8, show: Callable[[Any], str] = repr) -> str:
    """Return the first few items as text for a message, and how many more there are."""
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(show, items[:most])) + rest


def _plain(label: Any) -> Any:
    """Unwrap a numpy scalar, so that a message shows 3 and not np.int64(3)."""
    return label.item() if isinstance(label, np.generic) else label


def _row(data: Any, position: int) -> str:
    index = row_index(data)
    return f"row {position if index is None else _plain(index[position])!r}"


def _shape(name: str, data: Any) -> tuple[int, ...]:
    if hasattr(data, "toarray"):
        raise ValueError(f"{name} is sparse; pass {name}.toarray()")
    try:
        return tuple(np.shape(data))
    except ValueError:
        raise ValueError(f"{name} has rows of unequal lengths") from None


def check_aligned(**data: Any) -> int:
    """Return the common number of rows of the arguments, skipping any that is None.

    All must have the same length, and the pandas objects among them the same index in the same
    order: pairing rows by position would otherwise silently mix up observations.
    """
    given = {name: value for name, value in data.items() if value is not None}
    lengths = {}
    for name, value in given.items():
        shape = _shape(name, value)
        if not shape:
            raise ValueError(f"{name} must have one entry per row, got {type(value).__name__}")
        lengths[name] = shape[0]
    first, n = next(iter(lengths.items()))
    for name, length in lengths.items():
        if length != n:
            raise ValueError(f"{first} has {n} rows but {name} has {length}")
    indexed = [(name, value) for name, value in given.items() if row_index(value) is not None]
    for name, value in indexed[1:]:
        first, reference = indexed[0]
        if not reference.index.equals(value.index):
            pairs = zip(reference.index, value.index, strict=True)
            at = next((i for i, (a, b) in enumerate(pairs) if repr(a) != repr(b)), 0)
            raise ValueError(
                f"{first} and {name} have different indexes: position {at} is "
                f"{_row(reference, at)} of {first} but {_row(value, at)} of {name}"
            )
    return n


def column_labels(name: str, table: Any) -> Sequence[Hashable]:
    """Return a DataFrame's labels, which must be distinct, or an array's column positions."""
    shape = _shape(name, table)
    if len(shape) != 2:
        raise ValueError(f"{name} must be 2-D, rows by columns, got shape {shape}")
    if 0 in shape:
        raise ValueError(f"{name} is empty: its shape is {shape}")
    if not is_frame(table):
        return range(shape[1])
    if not table.columns.is_unique:
        label = _plain(table.columns[table.columns.duplicated()][0])
        raise ValueError(f"{name} has more than one column named {label!r}")
    return list(table.columns)


def column_position(name: str, labels: Sequence[Hashable], column: Any) -> int:
    """Return the position of `column`: a label if there is one so named, or else a position."""
    if not isinstance(column, Hashable) or isinstance(column, bool | np.bool_):
        raise ValueError(f"a column must be a label or a position, got {column!r}")
    column = _plain(column)
    if column in labels:
        return labels.index(column)
    if isinstance(column, numbers.Integral):
        # Among whole-number labels, a missing one is a mistake and not a position.
        numbered = isinstance(labels, list) and any(isinstance(x, numbers.Integral) for x in labels)
        if not numbered and -len(labels) <= int(column) < len(labels):
            return int(column) % len(labels)
    raise ValueError(f"{name} has no column {column!r} among its {len(labels)} columns")


def check_complete(name: str, values: Any) -> None:
    """Refuse NaN, infinity and missing entries in one column of any type.

    `name` starts the message: for example "y", or "X column 'age'".
    """
    array = np.asarray(values)
    if np.ma.is_masked(values):
        bad = np.ma.getmaskarray(values)
    elif array.dtype.kind in "fc":
        bad = ~np.isfinite(array)
    elif array.dtype.kind in "OmM":
        import pandas as pd

        bad = np.asarray(pd.isna(array) | pd.Series(array).isin([np.inf, -np.inf]))
    else:
        return
    if bad.any():
        at = int(np.argmax(bad))
        infinite = isinstance(array[at], float | np.floating) and np.isinf(array[at])
        cause = "infinity" if infinite else "a missing value (NaN)"
        raise ValueError(f"{name} has {cause} in {_row(values, at)}")


def numeric_vector(name: str, values: Any) -> FloatArray:
    """Return one column as a finite float64 array. A table with a single column is accepted."""
    shape = _shape(name, values)
    if len(shape) == 2 and shape[1] == 1:
        values = values.iloc[:, 0] if is_frame(values) else np.ma.asarray(values)[:, 0]
    elif len(shape) != 1:
        raise ValueError(f"{name} must be 1-D, got shape {shape}")
    check_complete(name, values)
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        for at, entry in enumerate(array):
            number = isinstance(entry, numbers.Number | np.bool_)
            if not number or isinstance(entry, complex | np.complexfloating | np.timedelta64):
                raise ValueError(
                    f"{name} must hold real numbers, but has {_plain(entry)!r} in "
                    f"{_row(values, at)}"
                )
    return np.asarray(array, dtype=np.float64)


def numeric_table(name: str, table: Any) -> tuple[NDArray[np.floating], Sequence[Hashable]]:
    """Return a table as a finite 2-D float array, with its column labels.

    A float32 or float64 array is returned as it is, and a DataFrame that holds one as a view,
    so the caller must not write to the result. Other types become float64.
    """
    labels = column_labels(name, table)
    if not is_frame(table) and not np.ma.isMaskedArray(table):
        table = np.asarray(table)

    def checked(j: int) -> FloatArray:
        column = table.iloc[:, j] if is_frame(table) else table[:, j]
        return numeric_vector(f"{name} column {labels[j]!r}", column)

    dtypes = set(table.dtypes) if is_frame(table) else {table.dtype}
    if np.ma.is_masked(table) or not all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes
    ):
        return np.array([checked(j) for j in range(len(labels))]).T, labels
    dtype: Any = np.float32 if dtypes == {np.dtype(np.float32)} else np.float64
    array = table.to_numpy(dtype=dtype) if is_frame(table) else np.asarray(table, dtype=dtype)
    # A sum is finite unless its column holds a bad entry or overflows, and needs no n x p mask.
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.ones(len(array), dtype=dtype) @ array
    for j in np.flatnonzero(~np.isfinite(sums)):
        checked(int(j))
    return array, labels
