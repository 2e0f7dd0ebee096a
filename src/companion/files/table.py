"""A user's table: finding its columns, and reading them as numbers or categories."""

import contextlib
import difflib
import re
import unicodedata
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from companion._common.tabular import listing
from companion.files.grid import as_text, read_cells, split_header
from companion.files.numbers import MISSING, decimal_mark, looks_measured, looks_numeric, parse

_IDENTIFIER = re.compile(
    r"(?i:|#|id|no\.?|nr|key|index|obs|row ?(names?)?|unnamed: 0"
    r"|(.*[\W_])(id|no\.?|nr|key)|id[\W_].*"
    r"|(subject|patient|participant|sample|case|record)[\W_]?(id|number)?)|.*[a-z](ID|Id)"
)
_WHOLE = re.compile(r"\d{1,18}([.,]0+)?")
_FEWEST_TO_COUNT = 8  # fewer consecutive integers than this could be a coincidence


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def _word(level: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", level).casefold().rstrip(".").split())


class Table:
    """Cells of text under a header, with each row labelled by its line in the file.

    Attributes
    ----------
    names : list of str
        The column names.
    notes : list of str
        Everything that was left out or respelt so far, and why. Show them to the user.
    """

    def __init__(self, cells: pd.DataFrame, *, decimal: str = "", separator: str = "") -> None:
        if decimal not in ("", ".", ","):
            raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
        rows, title = split_header(as_text(cells))
        self.names: list[str] = rows.columns.tolist()
        self.notes = [f"Read as a title above the header: line {listing(title)}."] if title else []
        self._lines, text = rows.index, rows.to_numpy()
        self._cells = dict(zip(self.names, text.T, strict=True))
        sample = text[:: len(text) // 200 + 1, :: len(self.names) // 200 + 1]
        self._mark = decimal or decimal_mark(sample.ravel(), separator)

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Table":
        """The table that saving `frame` without its index would give."""
        rows = np.vstack([frame.columns.to_numpy(object), frame.to_numpy(object)])
        return cls(pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object), decimal=".")

    def find(self, name: str) -> str:
        """The column with this name, up to letter case and spacing."""
        if name in self._cells:
            return name
        found = [other for other in self.names if _plain(other) == _plain(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(f"{name!r} could mean any of the columns {listing(found)}")
        close = difflib.get_close_matches(name, self.names, 1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(
            f"there is no column {name!r}.{hint} The columns are {listing(self.names)}"
        )

    def identifiers(self) -> dict[str, str]:
        """The columns that name rows rather than measure them, each with the sign of it."""
        signs = {name: self._identifies(name) for name in self.names}
        return {name: sign for name, sign in signs.items() if sign}

    def _identifies(self, name: str) -> str:
        cells = self._cells[name]
        given = cells[cells != ""]
        whole = all(map(_WHOLE.fullmatch, given))
        if not whole and self._is_numeric(name):
            return ""
        distinct = len(set(given))
        if distinct > 2 and _IDENTIFIER.fullmatch(name):
            return "its name" if name else "it has no name"
        if len(given) < _FEWEST_TO_COUNT:
            return ""
        if not whole:
            return "text that differs on most rows" if 2 * distinct > len(given) else ""
        counts = distinct == len(given) == np.ptp([int(re.split("[.,]", c)[0]) for c in given]) + 1
        return "it numbers the rows" if counts else ""

    def _is_numeric(self, name: str) -> bool:
        cells = self._cells[name]
        given = [cell for cell in cells[:: len(cells) // 15 + 1] if cell.casefold() not in MISSING]
        return 2 * sum(map(looks_measured, given)) >= len(given)

    def predictors(self, *, besides: Iterable[str], keep: Iterable[str] = ()) -> list[str]:
        """Every column but `besides` and the identifiers, unless they are in `keep`."""
        others, kept = set(map(self.find, besides)), set(map(self.find, keep))
        skipped = {k: v for k, v in self.identifiers().items() if k not in others | kept}
        self.notes += [f"Left out column {k!r} as an identifier ({v})." for k, v in skipped.items()]
        names = [name for name in self.names if name not in others and name not in skipped]
        if empty := [name for name in names if not self._cells[name].any()]:
            self.notes.append(f"Left out the empty columns {listing(empty)}.")
            names = [name for name in names if self._cells[name].any()]
        if not names:
            raise ValueError(" ".join(["no column is left to be a predictor.", *self.notes]))
        return names

    def select(
        self,
        names: Iterable[str],
        *,
        numeric: Iterable[str] = (),
        categorical: Iterable[str] = (),
        drop_incomplete: bool = False,
    ) -> pd.DataFrame:
        """Columns as floats or, if they hold words, as categories.

        Parameters
        ----------
        names : list of str
            The columns to read.
        numeric, categorical : list of str, optional
            Those that must be numbers, and those to take as categories exactly as written.
        drop_incomplete : bool, optional
            Leave out, with a note, each row with a missing value. By default it is an error.
        """
        numbers, categories = set(map(self.find, numeric)), set(map(self.find, categorical))
        columns = {}
        for name in map(self.find, names):
            if name in numbers or (name not in categories and self._is_numeric(name)):
                columns[name] = self._numbers(name)
            else:
                columns[name] = self._categories(name, exact=name in categories)
        frame = pd.DataFrame(columns, self._lines)
        missing = frame.isna().to_numpy()
        lines = self._lines[missing.any(axis=1)].tolist()
        if lines and (not drop_incomplete or len(lines) == len(frame)):
            name = frame.columns[np.argwhere(missing)[0, 1]]
            raise ValueError(
                f"line {lines[0]} has no value in column {name!r}, and {len(lines)} of "
                f"{len(frame)} rows are incomplete. Fill them in, exclude the column, or set "
                "drop_incomplete=True"
            )
        if lines:
            self.notes.append(f"Left out {len(lines)} incomplete rows: line {listing(lines)}.")
        return frame.drop(lines)

    def estimates(
        self, name: str, sigma: str, *, drop_incomplete: bool = False
    ) -> tuple["pd.Series[float]", Any]:
        """A column of estimates, labelled by the first identifier or else by line, and its noise.

        `sigma` is "mad", which is passed on; a number; or the name of a column of standard errors.
        """
        level = sigma if sigma == "mad" else parse(str(sigma), ".")
        names = [self.find(name), *([self.find(sigma)] if level is None else [])]
        frame = self.select(names, numeric=names, drop_incomplete=drop_incomplete)
        label = next((other for other in self.identifiers() if other not in names), None)
        frame = frame.rename_axis("line")
        if label is not None:
            frame.index = pd.Index(self._cells[label][self._lines.isin(frame.index)], name=label)
        return frame[names[0]], frame[names[1]] if level is None else level

    def summary(self, frame: pd.DataFrame) -> str:
        """What was read into `frame`, and the notes, as text for the user."""
        lines = [f"Using {len(frame)} rows."]
        for kind, dtype in [("Numbers", "number"), ("Categories", "category")]:
            if names := frame.select_dtypes(dtype).columns.tolist():
                lines.append(f"{kind}: {listing(names)}.")
        return "\n".join(lines + self.notes)

    def _numbers(self, name: str) -> Any:
        cells = self._cells[name]
        text = "\0".join(cells)
        # The quick way, where nothing groups digits. Python itself would read 1_0 as 10.
        if self._mark and not any(mark in text for mark in {"_", ".", ","} - {self._mark}):
            with contextlib.suppress(ValueError):
                values = np.array(text.replace(",", ".").split("\0"), float)
                if np.isfinite(values).all():
                    return values
        return np.array(
            [self._number(name, *pair) for pair in zip(self._lines, cells, strict=True)]
        )

    def _number(self, name: str, line: int, cell: str) -> float:
        if cell.casefold() in MISSING:
            return np.nan
        readings = {parse(cell, mark) for mark in self._mark or ".,"} - {None}
        value = readings.pop() if len(readings) == 1 else None
        if value is not None and np.isfinite(value):
            return value
        where = f"line {line} has {cell!r} in column {name!r}"
        if value is None and looks_numeric(cell):
            raise ValueError(
                f"{where}, and the decimal mark is unclear. "
                "Use one mark, and set decimal=. or decimal=,"
            )
        raise ValueError(
            f"{where}, which is not a plain number. Correct it, exclude the column, or list the "
            "column as categorical"
        )

    def _categories(self, name: str, *, exact: bool) -> Any:
        cells = self._cells[name]
        missing = {""} if exact else MISSING
        levels = [level for level in dict.fromkeys(cells) if level.casefold() not in missing]
        if not exact and sum(map(looks_numeric, levels)) > max(2, len(levels) // 2):
            return self._numbers(name)  # mostly words by count, but numbers by kind
        firsts: dict[str, str] = {}
        spelling = {x: x if exact else firsts.setdefault(_word(x), x) for x in levels}
        for level, first in spelling.items():
            if level != first and len(level) == 2 and level.casefold() != "no":  # Aa is not aa
                raise ValueError(
                    f"column {name!r} has both {first!r} and {level!r}. Spell them alike, or "
                    "list the column as categorical to keep them apart"
                )
            if level != first:
                self.notes.append(f"Read {level!r} as {first!r} in column {name!r}.")
        return pd.Categorical(
            [spelling.get(cell) for cell in cells], list(dict.fromkeys(spelling.values()))
        )


def read_table(
    path: str | PathLike[str], *, decimal: str = "", sheet: str = "", encoding: str = "utf-8-sig"
) -> Table:
    """Read a CSV, TSV or xlsx file with a header, as people and spreadsheets save them.

    Parameters
    ----------
    path : str or path
        A file of at most 200 MB. Cells may be separated by commas, semicolons, tabs or bars.
        Empty rows and columns, and a title above the header, are passed over.
    decimal : {"", ".", ","}, optional
        The decimal mark. By default it is taken from the numbers, and doubt is an error.
    sheet : str, optional
        The sheet to read, if a workbook has data in several.
    encoding : str, optional
        That of a text file.

    Returns
    -------
    Table
    """
    cells, separator = read_cells(Path(path).expanduser(), sheet=sheet, encoding=encoding)
    return Table(cells, decimal=decimal, separator=separator)
