"""Reading a file and running a simulation, each beside the bare library call."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Case

from companion.experiment import monte_carlo
from companion.files import read_table


def load(path: Path) -> pd.DataFrame:
    table = read_table(path)
    return table.select(table.predictors(besides=[]))


def draw(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.normal(size=(size, 100)).max(axis=1)


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for n, p, mark in [
            (100, 10, "."),
            (200_000, 10, "."),
            (200, 10_000, "."),
            (200_000, 10, ","),
        ]:
            path, style = Path(folder, "table.csv"), {"sep": ";", "decimal": mark}
            frame = pd.DataFrame(rng.normal(size=(n, p)).round(4)).add_prefix("x")
            frame.to_csv(path, index=False, **style)
            size = f"{n:,} x {p:,}" + (", decimal commas" if mark == "," else "")
            bare = partial(pd.read_csv, path, **style)
            yield Case(
                "read_table, select", size, partial(load, path), bare, "read_csv, told the format"
            )
    for size in (1000, 1_000_000):
        run = partial(monte_carlo, draw, size=size, rng=0)
        yield Case("monte_carlo", f"{size:,} draws", run, partial(draw, rng, size), "one bare call")
