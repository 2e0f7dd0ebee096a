"""From a file to a grid of text: the header and the rows under it, labelled by line."""

import csv
import io
import unicodedata
import zipfile
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from companion.files.numbers import MISSING, looks_numeric

MOST_BYTES = 200_000_000
_SEPARATORS = "\t;|,"  # in order of preference, since commas also occur within numbers and names
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise ValueError(f"the file holds over {MOST_BYTES // 10**6} MB; load it in Python instead")


def _read_sheet(path: Path, sheet: str) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (zipfile.BadZipFile, KeyError):
        raise ValueError("the file is not an xlsx workbook; save it as one, or as CSV") from None
    names = [name for name, cells in sheets.items() if cells.size]
    chosen = [name for name in names if not sheet or name.casefold() == sheet.casefold()]
    if len(chosen) > 1:  # a sheet of remarks has no numbers
        chosen = [
            name
            for name in chosen
            if any(looks_numeric(str(c)) for c in sheets[name].to_numpy().flat)
        ]
    if len(chosen) != 1:
        raise ValueError(f"choose a sheet with sheet=NAME; those with data are {names}")
    return sheets[chosen[0]]


def _read_text(path: Path, encoding: str) -> tuple[pd.DataFrame, str]:
    try:
        text = path.read_text(encoding)
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"the file is not {encoding.removesuffix('-sig')} text ({error}); save it as CSV UTF-8 "
            "or xlsx, or name its encoding, such as encoding=cp1252"
        ) from None
    if "\0" in text:
        raise ValueError("the file has NUL characters; save it as CSV UTF-8, or name its encoding")
    if not text.strip():
        raise ValueError("the file is empty")
    try:
        widths = {
            mark: Counter(
                map(len, islice(filter(None, csv.reader(io.StringIO(text), delimiter=mark)), 200))
            )
            for mark in _SEPARATORS
            if mark in text or mark == ","
        }
        # The separator is the one that cuts the most lines into the same number of cells.
        agreeing = {
            mark: max((lines for width, lines in seen.items() if width > 1), default=0)
            for mark, seen in widths.items()
        }
        separator = max(agreeing, key=agreeing.__getitem__) if any(agreeing.values()) else ","
        cells = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            names=range(max(widths[separator])),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=separator != "\t",
        )
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(f"a line has a stray quote or too many cells: {error}".strip()) from None
    return cells, separator


def read_cells(path: Path, *, sheet: str, encoding: str) -> tuple[pd.DataFrame, str]:
    """Every cell of a file, labelled by line, and its separator, which a workbook lacks."""
    if not path.is_file():
        raise ValueError(f"there is no file {str(path)!r} (looked from {Path.cwd()})")
    _check_size(path.stat().st_size)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path.suffix} files are not read; save the table as xlsx or CSV")
    workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    cells, separator = (_read_sheet(path, sheet), "") if workbook else _read_text(path, encoding)
    return cells.set_axis(range(1, len(cells) + 1)), separator


def as_text(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells as trimmed text, less the rows and columns that are wholly empty."""
    text = np.frompyfunc(lambda cell: unicodedata.normalize("NFC", str(cell)).strip(), 1, 1)(
        cells.to_numpy(object)
    )
    filled = text != ""
    return pd.DataFrame(text, cells.index, dtype=object).loc[filled.any(axis=1), filled.any(axis=0)]


def split_header(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
    """The rows under the header, with its names, and the lines of any title above it."""
    if cells.empty:
        raise ValueError("the file is empty")
    text, lines = cells.to_numpy(), cells.index.tolist()
    filled = text != ""
    # The table's own columns are those that are filled past its first lines.
    wide = filled[len(text) // 2 :].any(axis=0)
    if wide.sum() == 1:
        column = text[:, wide].ravel()
        values = (
            i for i, cell in enumerate(column) if looks_numeric(cell) or cell.casefold() in MISSING
        )
        top = max(next(values, 1) - 1, 0)
    else:
        # A title has its text at the left, while a header may lack only its first name.
        inner = filled[:, wide]
        top = int(np.argmax((inner[:, 1:].all(axis=1)) | (inner.sum(axis=1) > 2)))
    used = filled[top:].any(axis=0)
    names, rows = text[top, used].tolist(), text[top + 1 :, used]
    where = f"line {lines[top]}"
    if all(looks_numeric(name) for name in names if name):
        raise ValueError(
            f"{where} holds numbers, not names; add a header with a name for each column"
        )
    if "" in names[1:]:
        position = names.index("", 1)
        line = lines[top + 1 + int(np.argmax(rows[:, position] != ""))]
        raise ValueError(
            f"line {line} has a value in column {position + 1}, "
            f"which the header on {where} does not name"
        )
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(f"the header on {where} has the name {repeated[0]!r} more than once")
    if not len(rows):
        raise ValueError(f"there are no rows under the header on {where}")
    for column in rows.T[:3]:
        if column[-1].casefold().rstrip(":") in _SUMMARIES and column[-1] not in column[:-1]:
            raise ValueError(f"line {lines[-1]} is a summary ({column[-1]!r}), not data; delete it")
    return pd.DataFrame(rows, lines[top + 1 :], names, dtype=object), lines[:top]
