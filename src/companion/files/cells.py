"""Numbers, dates, missing values and the names of identifiers, as people write them."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable

import pandas as pd
from pandas.tseries.api import guess_datetime_format

Names = str | Iterable[str]
MISSING = {"", "na", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", "-", "--", "–", "—", ".", "?"}
IDENTIFIER = re.compile(
    r"(?i:|#|id|no\.?|nr|key|index|obs|row ?(names?)?|unnamed: 0"
    r"|(.*[\W_])(id|no\.?|nr|key)|id[\W_].*"
    r"|(subject|patient|participant|sample|case|record)[\W_]?(id|number)?)|.*[a-z](ID|Id)"
)
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=\{mark}?\d)(\d*|[1-9]\d{{0,2}}([{group}'’\s]\d{{3}})+)(\{mark}\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in [(".", ","), (",", ".")]
}
# A number, alone or with a sign of currency, a comparison, brackets or a unit.
_MEASURE = re.compile(
    r"([^\w\s]{0,3}|[A-Z]{3}\s)\s?[.,]?\d[\d.,'’\s]*([eE][+-]?\d+)?(\D{0,20}|\D{0,9}m[23])"
)
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?|(19|20)\d\d-(0\d|1[012])"
    rf"|\d\d?\W*{_MONTH}\W*\d{{2,4}}|{_MONTH}\W+(\d\d?\W+)?\d{{4}}|\d{{4}}\W+{_MONTH})([ T]\d.*)?"
)


def number(cell: str, mark: str) -> float | None:
    """The number in a cell whose decimal mark is `mark`, or None if there is none."""
    cell = cell.replace("−", "-").replace("–", "-")
    if not _NUMBER[mark].fullmatch(cell):
        return None
    return float(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(",", "."))


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return any(pattern.fullmatch(cell.lstrip("−–")) for pattern in _NUMBER.values())


def decimal_mark(cells: Iterable[str], separator: str = "") -> str:
    """The mark that most cells show, if any. 1,234 shows none, and 1,2 may be a list."""
    votes: Counter[str] = Counter()
    for cell in cells:
        marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell.lstrip("−–"))]
        if len(marks) == 1 and (separator == ";" or not re.fullmatch("[1-9],[1-9]", cell)):
            votes[marks[0]] += 1
    return max(votes, key=votes.__getitem__, default="")


def kind(sample: set[str]) -> str:
    """Whether a column with these texts is meant as a "date", a "number" or a "category"."""
    if 2 * sum(bool(_DATE.fullmatch(cell)) for cell in sample) > len(sample):
        return "date"
    units = [re.sub(r"[\d.,+−\s-]", "", cell) for cell in sample if _MEASURE.fullmatch(cell)]
    # 1st, 2nd and 3rd share no unit, as 7 kg and 9 kg do.
    shared = "" in units or 2 * len(set(units)) <= len(units)
    return "number" if shared and 2 * len(units) > len(sample) else "category"


def date_readings(cells: "pd.Series[str]", form: str) -> list["pd.Series[pd.Timestamp]"]:
    """The distinct readings of dates that leave the fewest unread. `form` is a strptime format."""
    first = cells.dropna().iloc[0]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        guesses = sorted({guess_datetime_format(first, flag) or "ISO8601" for flag in (0, 1)})
    forms = ["ISO8601"] if re.match(r"\d{4}[-/.]\d", first) else [form] if form else guesses
    found = [pd.to_datetime(cells, format=f, errors="coerce", utc=True) for f in forms]
    most = max(dates.count() for dates in found)
    best = [dates.dt.tz_localize(None) for dates in found if dates.count() == most]
    return best[:1] if best[0].equals(best[-1]) else best
