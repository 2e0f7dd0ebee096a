"""A progress bar for long runs that someone is watching."""

import os
import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], *, total: int, label: str) -> Iterable[T]:
    """Wrap `items` in a bar that appears after two seconds, in a terminal or a live notebook.

    The runner and the tests set COMPANION_BATCH, which keeps bars out of stored outputs.
    """
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not watched or os.environ.get("COMPANION_BATCH"):
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, desc=label, delay=2, leave=False)
