"""What a file's first lines show: its separator, its header and its decimal mark."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from typing import TextIO

from companion._common.tabular import listing
from companion.files.cells import IDENTIFIER, MISSING, decimal_mark, is_number

_LABEL = re.compile("(?i)name|label|gene|symbol|snp|marker|probe|term")
_MEASURE = re.compile("(?i)(base)?mean|log2?\\W?(fc|fold.*)|estimate|beta|coef")


@dataclass
class Layout:
    """`top` is the header's line, and `mark` is empty where the decimal mark is in doubt."""

    separator: str
    top: int
    names: list[str]
    mark: str
    groups_digits: bool
    notes: list[str]


def _split(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The rows that are not empty, by line. A comment's # is joined to its first word."""
    text = (re.sub(r"^#+ +(?![,;|])", "#", x.strip() if separator == " " else x) for x in lines)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, list(map(str.strip, row))) for row in reader]
    return {line: row for line, row in rows if any(row)}


def _separator(body: list[str], decimal: str) -> str:
    """Of those on most lines, the one that sets the most numbers apart; or else spaces."""
    if not body or re.search(r'\w" "\w', body[0]):  # as R writes by default
        return " "
    last = body[len(body) // 2 :]
    marks = [mark for mark in "\t;|," if 2 * sum(mark in line for line in last) > len(last)]
    if decimal == "," and not any(',"' in line or '",' in line for line in last):
        marks = [mark for mark in marks if mark != ","]
    if not marks:
        grouped = " " not in body[0].strip() and all(is_number(line.strip()) for line in last)
        return " " if all(" " in line.strip() for line in last[:3]) and not grouped else "\t"
    rows = {mark: _split(last[:5], mark).values() for mark in marks}
    return max(marks, key=lambda m: sum(is_number(cell) for row in rows[m] for cell in row[:20]))


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.casefold() in MISSING - {""}


def _header(rows: dict[int, list[str]]) -> int:
    """The line of the first row that spans the table. One with a # must also have data below."""
    cells = list(rows.values())
    used = sorted({j for row in cells[len(cells) // 2 :] for j, cell in enumerate(row) if cell})
    for (line, row), below in zip(rows.items(), cells[1:], strict=False):
        filled = {j for j, cell in enumerate(row) if cell}
        data = below[0][:1] != "#" and any(map(_is_value, below))
        # Over one column, or over R's unnamed row names, only the data below tell it from a title.
        lone = len(used) == 1 or len(used) - len(row) == 1
        spans = len(filled) > 2 or (data if lone else filled >= set(used[1:]))
        if spans and (data or row[0][:1] != "#"):
            return line
    return min(rows)


def _has_row_names(names: list[str], rows: list[list[str]], separator: str) -> bool:
    labels = [row[0] for row in rows if len(row) == len(names) + 1]
    if len(set(labels)) <= max(1, 0.9 * len(rows)):
        return False
    if any(row[-1] for row in rows if len(row) > len(names)):
        return all(label.isdigit() or not is_number(label) for label in labels)
    # Either each row ends in a separator, or R wrote a last column that is empty.
    named, words = (
        IDENTIFIER.fullmatch(names[0]) or _LABEL.search(names[0]),
        not is_number(labels[0]),
    )
    if words and _MEASURE.fullmatch(names[0]):
        return True
    if separator == "\t" and not named and (words or labels[:2] == ["1", "2"]):
        raise ValueError(
            f"the rows end in a tab and the header does not, so {labels[0]!r} may be a row's name "
            f"or a value of {names[0]!r}. If it is a value, add a tab at the end of the header. "
            "If it is a name, add one at the start"
        )
    return False


def survey(file: TextIO, decimal: str, separator: str) -> Layout:
    """The layout of a file. A decimal mark or separator that is given is taken as it is."""
    lines: list[str] = []
    body: list[str] = []
    while len(body) < (40 if not body or len(body[-1]) < 5000 else 12) and (
        line := file.readline()
    ):
        if "\0" in line:
            raise UnicodeError("it has NUL characters")
        lines.append(line)
        body += [line] * (line[0] != "#" and bool(line.strip(",;|\t \r\n")))
    separator = separator or _separator(body, decimal)
    if not (numbered := _split(lines, separator)):
        raise ValueError("the file is empty")
    top = _header(numbered)
    names, rows = numbered[top], [row for line, row in numbered.items() if line > top]
    title = [line for line in numbered if line < top]
    notes = [f"Passed over the text above the header: line {listing(title)}."] * bool(title)
    if all(is_number(name) for name in names if name):
        raise ValueError(f"line {top} holds numbers, not names; add a header")
    if not rows:
        raise ValueError(f"there are no rows under the header on line {top}")
    lone = len(names) == 1 or (", " in lines[top - 1] and ", " not in body[-1])
    pairs = all(re.fullmatch(r"-?\d+(,\d+)?|NA", ",".join(row)) for row in rows)
    if separator == "," and lone and pairs and not decimal:
        raise ValueError(
            f"line {max(numbered)} has {','.join(rows[-1])!r}: set decimal=, if that is one "
            "number, or decimal=. if it is two"
        )
    if lines[top - 1].startswith("# "):
        names[0] = names[0][1:] or "#"
    if _has_row_names(names, rows, separator):
        notes.append("The header is one name short, so each row starts with its label.")
        names = ["", *names]
    bare = [
        line for line in lines[top:] if separator != " " and not line.strip(" \r\n" + separator)
    ]
    width = max([*map(len, rows), *(line.count(separator) + 1 for line in bare)])
    names = [unicodedata.normalize("NFC", name) for name in names] + [""] * (width - len(names))
    sample = [
        cell for row in rows for cell in row[:: width // 20 + 1] if "." in cell or "," in cell
    ]
    # With no mark in sight, 1.234 is in doubt only in the files that decimal commas call for.
    mark = decimal or decimal_mark(sample, separator) or "." * (separator != ";")
    grouped = any("." in cell and "," in cell and is_number(cell) for cell in sample)
    return Layout(separator, top, names, mark, grouped, notes)
