"""Writing a notebook's table of results."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd

from companion._common.writing import write


def _inert(cell: Any) -> Any:
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell


def write_table(frame: pd.DataFrame, name: str) -> Path:
    """Write a table of results, with an apostrophe before text that a spreadsheet would run.

    Under the `companion` command or ``make run`` it goes with the run's other results, and names
    the run's input and settings. Otherwise it goes in build/, and its path is printed.

    Parameters
    ----------
    frame : DataFrame
        Its index is written too.
    name : str
        The file's name, without ".csv".

    Examples
    --------
    >>> write_table(pd.DataFrame({"pvalue": [0.02]}), "results").name
    'results.csv'
    """
    origin = json.loads(os.environ.get("COMPANION_ORIGIN", "{}"))
    texts = {
        label: column.map(_inert) for label, column in frame.select_dtypes(exclude="number").items()
    }
    safe = frame.rename(index=_inert).rename_axis(_inert(frame.index.name))
    for label, column in texts.items():
        safe[label] = column.array
    safe = safe.assign(**{key: _inert(text) for key, text in origin.items()}).rename(columns=_inert)
    folder = os.environ.get("COMPANION_TABLES")
    path = Path(folder or "build", f"{name}.csv").resolve()
    write(path, safe.to_csv().encode("utf-8-sig"))
    if not folder:
        print(f"The table of results is in {path}")
    return path
