"""Writing a notebook's table of results."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from companion._common.writing import write


def _inert(cell: Any) -> Any:
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell


def write_table(frame: pd.DataFrame, name: str) -> Path:
    """Write `frame` and its index as ``<name>.csv`` beside the executed notebook, or in build/.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    safe = frame.map(_inert).rename(index=_inert, columns=_inert)
    path = Path(os.environ.get("COMPANION_TABLES", "build"), f"{name}.csv")
    write(path, safe.rename_axis(_inert(frame.index.name)).to_csv().encode("utf-8-sig"))
    return path
