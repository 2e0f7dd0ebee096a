"""Rows and values that look like data and are not: totals, and codes for a missing value."""

import re
import statistics
from decimal import Decimal

import numpy as np
import pandas as pd

from companion._common.types import FloatArray

_SUMMARY = re.compile(
    r"(?i)(.* |sub-?)?totals?\W*(\(.*)?|(sum|mean|average|median|overall)\W*(\(.*)?"
)
_CODES = [-9, *(sign * (10**digits - 1) for sign in (-1, 1) for digits in range(2, 9))]
_END = 5  # summaries stand among this many rows at either end
_CHANCE = 1e-4


def _last_digit(value: float) -> float:
    return 10.0 ** min(int(Decimal(f"{value:.10g}").as_tuple().exponent), 0)


def _oddly_labelled(column: pd.Series) -> set[int]:
    """The rows at either end whose labels break the others' pattern, such as P1, P2, P3."""
    n = len(column)
    ends, rest = {*range(n)[:_END], *range(n)[-_END:]}, range(n)[_END : -_END : n // 99 + 1]
    shapes = {i: re.sub(r"\d+", "0", str(column.iat[i])) for i in sorted({*ends, *rest})}
    usual = statistics.mode(shapes.values())
    odd = {i for i, shape in shapes.items() if shape != usual}
    return odd if "0" in usual and odd <= ends and 2 * len(odd) < n else set()


def _computed_row(values: FloatArray, odd: set[int]) -> int | None:
    """A row that is the others' sum or mean in every column, more closely than chance allows.

    For the rows in `odd`, which are suspect already, it need only be closer than most rows are.
    """
    n, given = len(values), np.isfinite(values)
    values[~given] = 0
    total, count = values.sum(axis=0), given.sum(axis=0)
    # Each block of rows that might all be summaries, and among how many it was sought.
    sizes = range(1, min(_END, n - 4) + 1)
    blocks = [(range(n)[part], 1) for k in sizes for part in (slice(-k, n), slice(k))]
    for target in (total / 2, total / np.maximum(count, 1)) if sizes else ():
        i = int(np.argmin(sum(abs(values[:, j] - target[j]) for j in range(min(len(target), 3)))))
        blocks.append((range(i, i + 1), n))
    for rows, among in blocks:
        block, filled = values[rows.start : rows.stop], given[rows.start : rows.stop]
        rest, others = total - block.sum(axis=0), np.maximum(count - filled.sum(axis=0), 1)
        gaps = np.minimum(abs(block - rest), abs(block - rest / others)) * filled
        for i, row, gap in zip(rows, block.tolist(), gaps.tolist(), strict=True):
            if all(off <= _last_digit(x) for x, off in zip(row, gap, strict=True)):
                sample = np.sort(values[:: n // 99 + 1], axis=0)
                steps, spread = np.diff(sample, axis=0), np.median(abs(sample - row), axis=0)
                # A match is no closer than the steps in which its column moves, unless it has
                # more digits than any other value.
                digits = np.vectorize(_last_digit, [float])(np.vstack([row, sample]))
                finest = (digits[1:] <= digits[0]).sum(axis=0) <= 1
                step = np.where(finest, digits[0], steps.min(0, initial=np.inf, where=steps > 0))
                near, chance = np.maximum(2 * np.array(gap), step), 1 if i in odd else _CHANCE
                with np.errstate(divide="ignore"):
                    if among * np.minimum(near / spread, 1)[given[i]].prod() < chance:
                        return i
    return None


def refuse_summaries(frame: pd.DataFrame, measures: list[str], label: str | None) -> None:
    """Stop at a row that sums up the others, by its label, its lack of one, or its values."""
    found, odd = [], set() if label is None else _oddly_labelled(frame[label])
    for _, column in frame.iloc[:, :3].select_dtypes(exclude="number").items():
        for line, cell in [*column.iloc[:_END].items(), *column.iloc[-_END:].items()]:
            if _SUMMARY.fullmatch(str(cell).strip()) and (column == cell).sum() == 1:
                found.append(
                    (line, f"it is labelled {cell!r}. Relabel it if it is data, or else delete it")
                )
    if (i := _computed_row(frame[measures[:6]].to_numpy(float, copy=True), odd)) is not None:
        advice = "Label it like them if it is data, or else delete it" if i in odd else "Delete it"
        found.append((frame.index[i], f"it is the sum or mean of the other rows. {advice}"))
    if label is not None and len(bare := frame.index[frame[label].isna()]) == 1:
        found += [
            (line, f"it alone has no {label or 'label'!r}. Label it, or delete it")
            for line in bare
            if line in frame.index[[0, -1]]
        ]
    if found:
        line, sign = found[0]
        raise ValueError(f"line {line} looks like a summary, not data: {sign}, with any like it")


def refuse_extremes(frame: pd.DataFrame, *, ask: bool) -> None:
    """Stop at infinity, and if `ask`, at a -999 or its like that lies far from the other values."""
    for ends in (frame.min().to_numpy(), frame.max().to_numpy()):
        for j in np.flatnonzero(np.isinf(ends) | (np.isin(ends, _CODES) & ask)):
            column, code = frame.iloc[:, j].to_numpy(), ends[j]
            found = f"line {frame.index[column == code][0]} has {code:.0f}"
            found += f" in column {frame.columns[j]!r}"
            if np.isinf(code):
                raise ValueError(f"{found}, which is not finite. Correct it")
            rest = column[np.isfinite(column) & ~np.isin(column, _CODES)]
            if rest.size and np.abs(rest - code).min() > max(np.ptp(rest), abs(code) / 4):
                raise ValueError(
                    f"{found}, far from its other values. Set missing={code:.0f} if "
                    "that marks a missing value. If it is a real one, list NA in missing="
                )
