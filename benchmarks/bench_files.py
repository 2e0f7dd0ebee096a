"""Reading a file beside pandas, and the command beside papermill.

Run as a script, it prints the reader's peak memory and the command's time.
"""

import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Case

from companion.files import read_table


def predictors(path: Path) -> object:
    table = read_table(path)
    return table.select(table.predictors(besides=[]))


def estimates(path: Path) -> object:
    return read_table(path).estimates("x0", sigma="se")


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)

    def numbers(n: int, p: int) -> pd.DataFrame:
        return pd.DataFrame(rng.normal(size=(n, p)).round(4)).add_prefix("x")

    long, n = numbers(200_000, 10), 200_000
    mixed = long.assign(id=np.arange(n), arm=rng.choice(["drug", "placebo"], n))
    markers = long.assign(snp=[f"rs{k}" for k in range(n)], se=rng.uniform(1, 2, n).round(4))
    with tempfile.TemporaryDirectory() as folder:
        for size, frame, load, name, style in [
            ("100 x 10", numbers(100, 10), predictors, "a.csv", {}),
            ("200,000 x 10", long, predictors, "a.csv", {}),
            ("200 x 10,000", numbers(200, 10_000), predictors, "a.csv", {}),
            ("decimal commas", long, predictors, "a.csv", {"sep": ";", "decimal": ","}),
            ("with identifiers and words", mixed, predictors, "a.csv", {}),
            ("labelled estimates, gzip", markers, estimates, "a.tsv.gz", {"sep": "\t"}),
        ]:
            path = Path(folder, name)
            frame.to_csv(path, index=False, **style)
            bare = partial(pd.read_csv, path, **style)
            yield Case("read_table", size, partial(load, path), bare, "read_csv, told the format")


def megabytes(function: Callable[[], object]) -> float:
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def clocks(folder: str, *arguments: object) -> str:
    """A command's processor time, its children's included, and its time on the clock."""
    before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    command = [sys.executable, "-m", *map(str, arguments)]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return f"{used:.1f} s of processor, {time.perf_counter() - start:.1f} s in all"


if __name__ == "__main__":
    from companion.pipeline.command import METHODS, notebook

    for case in cases():
        print(
            f"{case.size}: {megabytes(case.run):.1f} MB, read_csv {megabytes(case.baseline):.1f} MB"
        )
    with tempfile.TemporaryDirectory() as folder:
        data = pd.DataFrame(
            np.random.default_rng(0).normal(size=(200, 11)), columns=[*"abcdefghijy"]
        )
        data.to_csv(Path(folder, "a.csv"), index=False)
        for method in METHODS:
            noise = method in ("sequence_test", "sparse_posterior")
            ours = clocks(
                folder, "companion.pipeline.command", method, "a.csv", *["sigma=1"] * noise
            )
            plain = ["-p", "data", "a.csv", *["-p", "sigma", "1"] * noise]
            theirs = clocks(folder, "papermill", notebook(method), "out.ipynb", *plain)
            print(f"{method}: {ours}; papermill {theirs}")
