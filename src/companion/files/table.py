"""A user's table: finding its columns, and reading them as numbers, dates or categories."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from companion._common.tabular import listing
from companion.files import cells, suspects
from companion.files.cells import Names
from companion.files.estimates import estimates
from companion.files.grid import Grid, sheet_as_text

_SEVERAL = 8  # fewer rows, or levels, than this show no pattern


def _listed(names: Any) -> list[str]:
    many = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(name) for name in names] if many else [str(names)] * (names != "")


def _plain(name: str) -> str:
    return re.sub(r"[][\s_#-]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


class Table:
    """The columns of a file, from `read_table`. Each row is labelled by its line.

    Wherever a method takes a list of names, one name will do.

    Parameters
    ----------
    grid, decimal, missing, dates
        As `read_table` gives them. Call that, or `Table.of`, to make a table.

    Attributes
    ----------
    names : list of str
        The column names.
    notes : list of str
        Everything that was left out or respelt so far, and why. Show them to the user.

    Examples
    --------
    >>> table = Table.of(pd.DataFrame({"id": [7, 8, 9], "y": [1.5, 2, 4], "Arm": ["a", "b", "A"]}))
    >>> print(table.summary(table.select(table.predictors(besides="y"))))
    Using 3 rows.
    Categories: 'Arm'.
    Left out column 'id' as an identifier (its name).
    Read 'A' as 'a' in column 'Arm'.
    """

    def __init__(
        self, grid: Grid, *, decimal: str = "", missing: Names = (), dates: str = ""
    ) -> None:
        self._grid, self._frame, self._decimal, self._dates = grid, grid.frame, decimal, dates
        self._missing = {word.casefold() for word in _listed(missing)}
        self.names: list[str] = grid.frame.columns.tolist()
        self.notes = grid.layout.notes
        self._types = dict(zip(self.names, (t.kind for t in grid.frame.dtypes), strict=True))
        self._kinds = {name: self._kind(name) for name in self.names}
        self._signs = {name: sign for name in self.names if (sign := self._identifies(name))}
        typed = [x for x in self.names if self._types[x] in "iuf" and x not in self._signs]
        suspects.refuse_summaries(grid.frame, typed, next(iter(self._signs), None))

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Table":
        """The table that saving `frame` without its index would give."""
        return cls(Grid(frame.to_csv(sep="\t", index=False).encode(), "utf-8", ".", "\t"))

    def _kind(self, name: str) -> str:
        if self._types[name] in "iuf":
            return "number"
        given = self._frame[name].dropna()
        return cells.kind({str(cell).strip() for cell in given.array[:: len(given) // 50 + 1]})

    def _identifies(self, name: str) -> str:
        if cells.IDENTIFIER.fullmatch(name):
            given = self._frame[name].dropna()
            sample = given.iloc[:: len(given) // 200 + 1].astype(str)
            fractions = sample.str.fullmatch(r"\W?\d*[.,]0*[1-9]\d*").any()
            if not fractions and sample.nunique() > 2:
                return "its name" if name else "it has no name"
        if self._kinds[name] == "category" and (rows := self._frame[name].count()) >= _SEVERAL:
            differs = 2 * len(self._frame[name].unique()) > rows + 2 * self._frame[name].hasnans
            return "text that differs on most rows" if differs else ""
        return ""

    def find(self, name: str) -> str:
        """The column with this name, up to letter case and spacing."""
        if name in self._kinds:
            return name
        found = [other for other in self.names if _plain(other) == _plain(str(name))]
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(f"{name!r} could mean any of the columns {listing(found)}")
        first = self._frame.iloc[:, 0].astype(str).str.strip().str.casefold()
        hints = [
            f" It names the row on line {line}: set transpose=True if rows are variables."
            for line in first.index[first == str(name).casefold()]
        ]
        hints += [f" Did you mean {x!r}?" for x in difflib.get_close_matches(str(name), self.names)]
        hint = "".join(hints[:1])
        raise ValueError(
            f"there is no column {name!r}.{hint} The columns are {listing(self.names)}"
        )

    def find_all(self, *names: Names) -> list[str]:
        """The columns with these names, each once."""
        return list(dict.fromkeys(self.find(name) for some in names for name in _listed(some)))

    def identifiers(self) -> dict[str, str]:
        """The columns that name rows rather than measure them, each with the sign of it."""
        return dict(self._signs)

    def predictors(self, *, besides: Names, keep: Names = ()) -> list[str]:
        """Every column but `besides` and the identifiers, unless they are in `keep`."""
        others, kept = set(self.find_all(besides)), set(self.find_all(keep))
        skipped = {k: v for k, v in self._signs.items() if k not in others and k not in kept}
        self.notes += [f"Left out column {k!r} as an identifier ({v})." for k, v in skipped.items()]
        names = [name for name in self.names if name not in others and name not in skipped]
        top = dict(zip(self.names, self._frame.iloc[:2].to_numpy().T.tolist(), strict=True))
        for name in names if len(self._frame) >= _SEVERAL else ():
            if (
                top[name] in ([0, 1], [1, 2])
                and name not in kept
                and self._types[name] in "iuf"
                and (np.diff(self._frame[name]) == 1).all()
            ):
                raise ValueError(
                    f"column {name!r} counts the rows. Name it in keep= if it is a predictor, "
                    "or in exclude= if it is not"
                )
        if empty := [x for x in names if top[x][0] != top[x][0] and not self._frame[x].count()]:
            self.notes.append(f"Left out the empty columns {listing(empty)}.")
        if len(empty) == len(names):
            raise ValueError(" ".join(["no column is left to be a predictor.", *self.notes]))
        return [name for name in names if name not in empty]

    def ask_about_clusters(self, *, besides: Names) -> None:
        """Stop at a column of many repeated labels, such as schools, unless it is in `besides`."""
        answered = set(self.find_all(besides))
        for name in self.names:
            if name not in answered and (name in self._signs or self._kinds[name] == "category"):
                levels, rows = self._frame[name].nunique(), self._frame[name].count()
                if _SEVERAL <= levels <= 0.9 * rows:
                    raise ValueError(
                        f"column {name!r} repeats {levels} labels over {rows} rows. Name it in "
                        "clusters= if rows that share a label are related. If they are "
                        "independent, name it in keep= to use it, or in exclude="
                    )

    def select(
        self,
        names: Names,
        *,
        numeric: Names = (),
        categorical: Names = (),
        drop_incomplete: bool = False,
        may_lack: Names = (),
    ) -> pd.DataFrame:
        """Columns as floats, dates or, if they hold words, categories.

        Parameters
        ----------
        names : list of str
            The columns to read.
        numeric, categorical : list of str, optional
            Those that must be numbers, and those to take as categories exactly as written.
        drop_incomplete : bool, optional
            Leave out, with a note, each row with a missing value. By default it is an error.
        may_lack : list of str, optional
            Those whose missing values stay, as NaN.
        """
        names = self.find_all(names)
        kinds = self._kinds | dict.fromkeys(self.find_all(categorical), "as written")
        kinds |= dict.fromkeys(self.find_all(numeric), "number")
        frame = self._frame[names]
        if texts := [x for x in names if kinds[x] != "number" or self._types[x] not in "iuf"]:
            read = {
                name: self._column(text, kinds[name]) for name, text in self._text(texts).items()
            }
            frame = pd.concat([frame.drop(columns=texts), pd.DataFrame(read, frame.index)], axis=1)
        numbers = frame[[name for name in names if kinds[name] == "number"]].astype(float)
        if codes := [x for word in self._missing if (x := cells.number(word, ".")) is not None]:
            numbers = numbers.mask(np.isin(numbers, codes))
        suspects.refuse_extremes(numbers, ask="na" not in self._missing)
        others = frame.drop(columns=numbers.columns)
        frame = pd.concat([numbers, others], axis=1)[names] if texts else numbers
        missing = frame.isna().to_numpy() & ~frame.columns.isin(self.find_all(may_lack))
        if not missing.any():
            return frame
        lines = frame.index[missing.any(axis=1)].tolist()
        if not drop_incomplete or len(lines) == len(frame):
            raise ValueError(
                f"line {lines[0]} has no value in column {names[np.argwhere(missing)[0, 1]]!r}, "
                f"and {len(lines)} of {len(frame)} rows are incomplete. Fill them in, exclude the "
                "column, or set drop_incomplete=True"
            )
        self.notes.append(
            f"Left out {len(lines)} incomplete rows: line {listing(lines, most=100)}."
        )
        return frame.drop(lines)

    estimates = estimates

    def labels(self, *, besides: Names = ()) -> pd.Series:
        """Each line's label: its first identifier, or a first column of words, or its number."""
        first = self.names[0]
        words = [first] * (self._kinds[first] == "category" and self._frame[first].is_unique)
        names = [name for name in [*self._signs, *words] if name not in self.find_all(besides)]
        lines = self._frame.index.to_series(name="line")
        return self._text(names[:1]).iloc[:, 0].str.strip() if names else lines

    def summary(self, frame: pd.DataFrame) -> str:
        """What was read into `frame`, and the notes, as text for the user."""
        lines = [f"Using {len(frame)} rows."]
        kinds = {"Numbers": "number", "Dates": "datetime", "Categories": "category"}
        for kind, dtype in kinds.items():
            if names := frame.select_dtypes(dtype).columns.tolist():
                lines.append(f"{kind}: {listing(names)}.")
        return "\n".join(lines + self.notes)

    def _text(self, names: list[str]) -> pd.DataFrame:
        typed = self._frame[names]
        intact = all(pd.api.types.is_string_dtype(c) and not c.hasnans for _, c in typed.items())
        return typed if intact else self._grid.written(names).loc[typed.index]

    def _refuse(self, column: pd.Series, why: str) -> NoReturn:
        raise ValueError(
            f"line {column.index[0]} has {column.iloc[0]!r} in column {column.name!r}, {why}"
        )

    def _column(self, column: pd.Series, kind: str) -> Any:
        """Read each distinct text once, under the line where it first stands."""
        codes, distinct = pd.factorize(column)
        tidy = [unicodedata.normalize("NFC", cell).strip() for cell in distinct.tolist()]
        missing = (cells.MISSING - {"-"} if "+" in tidy else cells.MISSING) | self._missing
        lines = column.index[np.unique(codes, return_index=True)[1]]
        levels = pd.Series(tidy, lines, object, column.name)
        given = levels[[cell.casefold() not in missing for cell in tidy]]
        mostly = kind == "category" and sum(map(cells.is_number, given)) > max(2, len(given) // 2)
        if kind == "number" or mostly:  # such as a few readings among many of "not detected"
            values = self._numbers(given)
        elif kind == "date":
            values = self._read_dates(given)
        else:
            values = (given if kind == "as written" else self._respelt(given)).astype(object)
            values = values.astype(pd.CategoricalDtype(values.unique()))
        return values.reindex(lines).array[codes]

    def _numbers(self, given: pd.Series) -> pd.Series:
        layout = self._grid.layout
        shown = self._decimal or layout.mark * layout.groups_digits
        shown = shown or cells.decimal_mark(given.iloc[:1000], layout.separator)
        mark = layout.mark or shown or "."
        values = pd.Series([cells.number(cell, mark) for cell in given], given.index, float)
        # 1,234 is a thousand only if the user, its own column or a 1,234.5 elsewhere says so.
        bad = values.isna() | (shown != mark) & given.str.fullmatch(r"\W?[1-9]\d{0,2}[.,]\d{3}")
        if bad.any():
            why = "which is not a plain number. Correct it, exclude the column"
            if cells.is_number(given[bad].iloc[0]):
                why = "and the decimal mark is unclear. Use one mark and set decimal=. or decimal=,"
            self._refuse(given[bad], f"{why}; or name the column in categorical=")
        return values

    def _read_dates(self, given: pd.Series) -> pd.Series:
        first, *other = cells.date_readings(given, self._dates)
        bad = first.isna() if not other or first.hasnans else first != other[0]
        if bad.any():
            why = "whose day and month are in doubt" if other else "which is not clear as a date"
            advice = "Set its format, such as dates=%d/%m/%Y or dates=%m/%d/%y"
            self._refuse(given[bad], f"{why}. {advice}")
        return first

    def _respelt(self, given: pd.Series) -> pd.Series:
        firsts: dict[str, str] = {}
        spelt = [firsts.setdefault(" ".join(x.casefold().rstrip(".").split()), x) for x in given]
        for level, first in dict(zip(given, spelt, strict=True)).items():
            if level != first and len(level) == 2 and level.casefold() != "no":  # Aa is not aa
                raise ValueError(
                    f"column {given.name!r} has both {first!r} and {level!r}. Spell them alike, "
                    "or name the column in categorical= to keep them apart"
                )
            if level != first:
                self.notes.append(f"Read {level!r} as {first!r} in column {given.name!r}.")
        return pd.Series(spelt, given.index)


def read_table(
    path: str | PathLike[str],
    *,
    decimal: str = "",
    sheet: str = "",
    encoding: str = "utf-8-sig",
    missing: Names = (),
    dates: str = "",
    transpose: bool = False,
) -> Table:
    """Read a text or xlsx file with a header, as people, spreadsheets and R save them.

    Parameters
    ----------
    path : str or path
        A file, perhaps compressed, that holds at most 200 MB.
    decimal : {"", ".", ","}, optional
        The decimal mark. By default it is taken from the numbers, and doubt is an error.
    sheet, encoding : str, optional
        The sheet to read, if a workbook has data in several; the encoding of a text file.
    missing : list of str, optional
        Marks of a missing value besides the usual ones, such as -999.
    dates : str, optional
        The format of dates that do not start with the year, such as "%d/%m/%Y".
    transpose : bool, optional
        Whether each row is a variable, named by its first cell.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "a.csv").write_text("Trial\\n\\nDose;y\\n5;0,25\\n10;1,5\\n", "utf-8")
    ...     read_table(Path(folder, "a.csv")).select(["dose", "y"])
       Dose     y
    4   5.0  0.25
    5  10.0  1.50
    """
    path = Path(path).expanduser()
    if decimal not in ("", ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
    if not path.is_file():
        raise ValueError(f"there is no file {str(path)!r} (looked from {Path.cwd()})")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path.suffix} files are not read; save the table as xlsx or CSV")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        grid = Grid(sheet_as_text(path, sheet, decimal or "."), "utf-8", decimal or ".", "\t")
    else:
        grid = Grid(path, encoding, decimal, "")
    grid = grid.transposed() if transpose else grid
    return Table(grid, decimal=decimal, missing=missing, dates=dates)
