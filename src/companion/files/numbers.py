"""Numbers as people write them."""

import re
from collections.abc import Iterable

MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", "-", "--", "–", "—", ".", "?"]
)
_MINUS = str.maketrans("−–", "--")
_WRITTEN = {
    mark: re.compile(
        rf"[+-]?(?=\{mark}?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{3}})+)(?:\{mark}\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, group in [(".", ","), (",", ".")]
}
# A number with a sign of currency, a comparison, brackets or a short unit.
_DECORATED = re.compile(
    r"""(?:[^\w\s]{0,3}|[A-Z]{3}\s)\s?[.,]?\d[\d.,'’\s]*(?:[eE][+-]?\d+)?\s?[^\d\s]{0,5}"""
)


def parse(cell: str, mark: str) -> float | None:
    """The number in a cell whose decimal mark is `mark`, or None if there is none."""
    cell = cell.translate(_MINUS)
    if not _WRITTEN[mark].fullmatch(cell):
        return None
    return float(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(",", "."))


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return any(parse(cell, mark) is not None for mark in _WRITTEN)


def looks_measured(cell: str) -> bool:
    """Whether a cell is a number, alone or with a unit or a sign around it."""
    return looks_numeric(cell) or bool(_DECORATED.fullmatch(cell))


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The decimal mark that the cells show, or nothing where one such as 1,234 leaves it open."""
    votes, doubtful = {".": 0, ",": 0}, False
    for cell in cells:
        point, comma = (parse(cell, mark) for mark in votes)
        if (point is None) != (comma is None):
            votes["," if point is None else "."] += 1
        # 1.234 is in doubt only in the semicolon files that decimal commas call for.
        elif point != comma and ("," in cell or separator == ";"):
            doubtful = True
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    return "" if doubtful else "."
