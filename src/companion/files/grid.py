"""From a file to its rows and columns. pandas decompresses, parses and types them."""

import csv
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from companion._common.tabular import listing
from companion.files.cells import MISSING, is_number
from companion.files.layout import survey

MOST_BYTES = 200_000_000
_SPELLINGS = [*MISSING, *map(str.upper, MISSING), "NaN"]
_FOOTNOTE = re.compile(r"[#*`]|.*\w(:|\s\w+\s)")


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise ValueError(f"the file holds over {MOST_BYTES // 10**6} MB; load it in Python instead")


def sheet_as_text(path: Path, sheet: str, mark: str) -> bytes:
    """A workbook's sheet as tab-separated text, with `mark` as its numbers' decimal mark."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
        book = pd.read_excel(path, None, header=None, dtype=object, na_filter=False)
    except (zipfile.BadZipFile, KeyError):
        raise ValueError("the file is not an xlsx workbook; save it as one, or as CSV") from None
    names = [name for name in book if name.casefold() == sheet.casefold() or not sheet]
    if len(names) > 1:  # a sheet of remarks has no numbers
        names = [name for name in names if any(is_number(str(c)) for c in book[name].values.flat)]
    if len(names) != 1:
        raise ValueError(f"choose a sheet with sheet=NAME, among {listing(list(book))}")
    cells = book[names[0]].map(lambda c: str(c).replace(".", mark) if type(c) is float else str(c))
    return cells.replace("nan", "NA").to_csv(sep="\t", header=False, index=False).encode()


class Grid:
    """A file's `layout`, and its rows as a `frame` that is labelled by line."""

    def __init__(self, source: Path | bytes, encoding: str, decimal: str, separator: str) -> None:
        self._source, self._encoding = source, encoding
        try:
            with self._open("rb") as file:
                file.handle.seek(MOST_BYTES)
                _check_size(MOST_BYTES + len(file.handle.read(1)))
            with self._open("r") as file:
                self.layout = survey(file.handle, decimal, separator)
            frame = self._read(na_values=_SPELLINGS, decimal=self.layout.mark or "\1")
        except (UnicodeError, LookupError) as error:
            raise ValueError(
                f"the file is not {encoding.removesuffix('-sig')} text ({error}). Save it as CSV "
                "UTF-8, or set encoding=cp1252 for Excel's CSV or encoding=utf-16 for Unicode Text"
            ) from None
        except (csv.Error, pd.errors.ParserError) as error:
            why = re.sub(r"line (\d+)", lambda m: f"line {int(m[1]) + self.layout.top}", str(error))
            raise ValueError(f"a line has a stray quote or too many cells: {why.strip()}") from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise ValueError(f"the file cannot be read: {error}") from None
        if frame.shape[1] > 100:  # pandas is slow on many columns unless they are stored together
            columns, lines = {j: column.values for j, column in frame.items()}, frame.index
            del frame
            frame = pd.DataFrame(columns, lines)
            del columns
        self.frame = self._data_rows(self._named_columns(frame))

    def _open(self, mode: str) -> Any:
        source = io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source
        options = {"encoding": self._encoding, "compression": "infer", "is_text": mode == "r"}
        return get_handle(source, mode, **options)

    def _read(self, **options: Any) -> pd.DataFrame:
        with self._open("r") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed columns are reread
            list(islice(file.handle, self.layout.top))
            options |= {"keep_default_na": False, "skip_blank_lines": False}
            options |= {"sep": self.layout.separator.replace(" ", r"\s+"), "skipinitialspace": True}
            frame = pd.read_csv(file.handle, names=range(len(self.layout.names)), **options)
        frame.index += self.layout.top + 1
        return frame

    def _named_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        names, header = self.layout.names, f"the header on line {self.layout.top}"
        kept = [j for j, name in enumerate(names) if name or frame[j].count()]
        for j in [j for j in kept[1:] if not names[j]]:
            line = frame[j].first_valid_index()
            raise ValueError(f"line {line} has a value in column {j + 1}, which {header} lacks")
        [(name, times)] = Counter(names[j] for j in kept).most_common(1)
        if times > 1:
            raise ValueError(f"{header} has the name {name!r} more than once")
        self._positions = {names[j]: j for j in kept}
        frame = frame if len(kept) == len(names) else frame[kept]
        frame.columns = pd.Index(self._positions, dtype=object)
        return frame

    def _data_rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        given = frame.notna().to_numpy()
        rows, wide = given.any(axis=1), frame.shape[1] > 1
        for i in np.flatnonzero(rows)[:-9:-1] if wide else ():
            if given[i].sum() > 1 or not _FOOTNOTE.match(str(frame.iat[i, 0])):
                break
            rows[i] = False
            self.layout.notes.append(f"Passed over the footnote on line {frame.index[i]}.")
        if (self.layout.separator == " " or not wide) and not given[:, -1].all():
            filled = self.written([frame.columns[-1]]).to_numpy()[:, 0] != ""
            for line in frame.index[rows & ~filled]:
                raise ValueError(f"line {line} has too few cells; write NA for a missing value")
            rows = rows if wide else filled
        for _, column in frame.select_dtypes(exclude="number").items() if wide else ():
            long = column[column.astype(str).str.contains("\n", regex=False)]
            for line, cell in long.items():
                if cell.count(self.layout.separator) >= max(frame.shape[1] - 1, 2):
                    raise ValueError(f"line {line} has a stray quote, which takes in other lines")
        if not rows.any():
            raise ValueError("every value is missing")
        return frame if rows.all() else frame[rows]

    def written(self, names: list[str]) -> pd.DataFrame:
        """These columns as the text in the file, on all its lines."""
        text = self._read(dtype=object, usecols=[self._positions[name] for name in names])
        return text.rename(columns=self.layout.names.__getitem__).fillna("")

    def transposed(self) -> "Grid":
        """The grid with its first column as the header."""
        cells = self.written(list(self.frame)).loc[self.frame.index].T
        text = cells.to_csv(sep=self.layout.separator.replace(" ", "\t"), header=False)
        grid = Grid(
            text.encode(), "utf-8", self.layout.mark, self.layout.separator.replace(" ", "\t")
        )
        grid.layout.notes = [*self.layout.notes, "Transposed: a line here is a column of the file."]
        return grid
