"""Read a user's table as numeric and categorical columns, without copying it whole."""

import datetime
import numbers
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from companion._common import tabular
from companion._common.types import FloatArray, IntArray

_CHECKED_AT_ONCE = 2**22


class Predictors:
    """A checked 2-D array or DataFrame. A 1-D input is one column.

    Numbers, booleans, dates and ordered categoricals are numeric. Text and unordered categoricals
    are categorical, and `codes` maps their positions to level numbers.

    With `keep_missing`, missing entries form a further level of a categorical column. In a numeric
    one they take the median's value, and `gaps` maps its position to their mask.
    """

    def __init__(self, name: str, data: Any, *, keep_missing: bool = False) -> None:
        data = _as_table(data)
        self.labels: Sequence[Hashable] = tabular.column_labels(name, data)
        self.n, self.p = data.shape
        self.codes: dict[int, IntArray] = {}
        self.gaps: dict[int, NDArray[np.bool_]] = {}
        self._converted: dict[int, FloatArray] = {}
        self._data = data
        self._frame = tabular.is_frame(data)
        dtypes = list(data.dtypes) if self._frame else [data.dtype]
        plain = [isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes]
        self._plain = np.broadcast_to(plain, self.p) & (not np.ma.is_masked(data))

        suspects = np.flatnonzero(~self._plain).tolist()
        for block in split(np.flatnonzero(self._plain), _CHECKED_AT_ONCE // self.n):
            suspects += block[~np.isfinite(self._read(block)).all(axis=0)].tolist()
        for j in sorted(suspects):
            title, column = f"{name} column {self.labels[j]!r}", self.column(j)
            if keep_missing and (absent := _absent(column)).any():
                values = self._fill(j, title, absent)
            else:
                values = read_column(title, column)
            self._plain[j] = False
            if values.dtype.kind == "f":
                self._converted[j] = values
            else:
                self.codes[j] = values
        self.numeric: IntArray = np.delete(np.arange(self.p), list(self.codes))

    def _fill(self, j: int, title: str, absent: NDArray[np.bool_]) -> NDArray[Any]:
        if absent.all():
            return np.zeros(self.n)
        # Standing a present entry in each gap keeps the row numbers of any error message right.
        rows = np.where(absent, np.argmin(absent), np.arange(self.n))
        values = read_column(title, self.column(j).take(rows))
        if values.dtype.kind != "f" or values.min() == values.max():
            return level_numbers(np.where(absent, -1, level_numbers(values)))
        self.gaps[j] = absent
        return np.where(absent, np.median(values[~absent]), values)

    def column(self, j: int) -> Any:
        """Return column j as the user gave it."""
        return _column(self._data, j)

    def _read(self, positions: IntArray) -> NDArray[Any]:
        consecutive = len(positions) and (np.diff(positions) == 1).all()
        index = slice(positions[0], positions[-1] + 1) if consecutive else positions
        if self._frame:
            return self._data.iloc[:, index].to_numpy(dtype=np.float64)
        return np.asarray(self._data[:, index])

    def values(self, positions: IntArray) -> FloatArray:
        """Return numeric columns as the rows of a new array."""
        plain = self._plain[positions]
        if plain.all():
            return np.array(self._read(positions).T, dtype=np.float64, order="C")
        rows = np.empty((len(positions), self.n))
        if plain.any():
            rows[plain] = self._read(positions[plain]).T
        rows[~plain] = [self._converted[j] for j in positions[~plain]]
        return rows

    def missing(self, positions: IntArray) -> dict[int, NDArray[np.bool_]]:
        """Return the gaps of these columns, by their place among `positions`."""
        return {i: self.gaps[j] for i, j in enumerate(positions.tolist()) if j in self.gaps}


def _absent(column: Any) -> NDArray[np.bool_]:
    import pandas as pd

    masked = np.ma.getmaskarray(column) if np.ma.isMaskedArray(column) else False
    return np.asarray(pd.isna(np.asarray(column)) | masked)


def _as_table(data: Any) -> Any:
    if tabular.is_frame(data):
        return data
    if tabular.is_series(data):
        return data.to_frame()
    if hasattr(data, "categories"):
        import pandas as pd

        return pd.DataFrame({0: data})
    if not np.ma.isMaskedArray(data):
        array = np.asarray(data)
        # numpy turns the numbers of a list into text if any entry is text.
        mixed = array.dtype.kind in "US" and isinstance(data, list | tuple)
        data = np.array(data, dtype=object) if mixed else array
    return data[:, None] if data.ndim == 1 else data


def _column(table: Any, j: int) -> Any:
    return table.iloc[:, j] if tabular.is_frame(table) else table[:, j]


def split(positions: IntArray, width: int) -> list[IntArray]:
    """Cut `positions` into consecutive blocks of at most `width`, and at least one."""
    width = max(width, 1)
    return [positions[start : start + width] for start in range(0, len(positions), width)]


def read_column(name: str, column: Any) -> NDArray[Any]:
    """Return a numeric column as floats, and a categorical one as integer level numbers."""
    tabular.check_complete(name, column)
    if hasattr(column, "cat"):
        if column.cat.ordered:
            return column.cat.codes.to_numpy(dtype=np.float64)
        return level_numbers(np.asarray(column.cat.codes))
    array = np.asarray(column)
    if array.dtype.kind in "mM":
        return array.astype(np.int64).astype(np.float64)
    if array.dtype.kind == "O" and all(map(_is_time, array)):
        times: list[Any] = [getattr(entry, "start_time", entry) for entry in array]
        return np.array([(time - times[0]).total_seconds() for time in times])
    text = array.dtype.kind in "UST" or (
        array.dtype.kind == "O"
        and all(isinstance(entry, Hashable) for entry in array)
        and not any(isinstance(entry, numbers.Number | np.bool_) for entry in array)
    )
    return level_numbers(array) if text else tabular.numeric_vector(name, column)


def _is_time(entry: Any) -> bool:
    """Recognise dates, durations and pandas periods."""
    return isinstance(entry, datetime.date | datetime.timedelta) or hasattr(entry, "start_time")


def level_numbers(values: NDArray[Any]) -> IntArray:
    """Number the distinct values in order of first appearance, so that their names play no part."""
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values.tolist()], dtype=np.intp)


def read_response(y: Any) -> FloatArray:
    """Return y as floats. A categorical y must have two levels, or be ordered."""
    table = _as_table(y)
    if table.ndim != 2 or table.shape[1] != 1:
        raise ValueError(f"y must be 1-D, got shape {table.shape}")
    values = read_column("y", _column(table, 0))
    if values.dtype.kind != "f" and values.max() > 1:
        raise ValueError(f"y must be numeric or binary, but has {values.max() + 1} categories")
    if values.min() == values.max():
        raise ValueError("y is constant")
    return values.astype(np.float64)


def read_groups(name: str, labels: Any) -> IntArray:
    """Return a group number for each row. With several columns, each combination is a group."""
    table = _as_table(labels)
    names = tabular.column_labels(name, table)
    groups = np.zeros(len(table), dtype=np.intp)
    for j, label in enumerate(names):
        column = _column(table, j)
        tabular.check_complete(name if len(names) == 1 else f"{name} column {label!r}", column)
        groups = level_numbers(groups * len(table) + level_numbers(np.asarray(column)))
    return groups
