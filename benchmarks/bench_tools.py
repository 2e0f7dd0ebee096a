"""A simulation beside the bare call, and a notebook's fixed cost beside plain papermill's."""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nbformat
import numpy as np
from harness import Case

from companion.experiment import monte_carlo

# What every notebook pays for, whatever it computes.
SMALLEST = """from scipy import stats
from companion.experiment import Report, subplots
report = Report()
figure, ax = subplots()
ax.plot(stats.norm.pdf([0, 1, 2]))
report.figure(figure, "line", "A line")
report.identity("one", 1, 1)
report.finish()"""


def draw(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.normal(size=(size, 100)).max(axis=1)


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for size in (1000, 1_000_000):
        run = partial(monte_carlo, draw, size=size, rng=0)
        yield Case("monte_carlo", f"{size:,} draws", run, partial(draw, rng, size), "one bare call")


def processor_time(folder: str, *arguments: object) -> float:
    """The seconds that ``python -m`` and its children take."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", *map(str, arguments)]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    cells = [nbformat.v4.new_markdown_cell("# Small"), nbformat.v4.new_code_cell(SMALLEST)]
    for count in (1, 3, 20):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "notebooks/small").mkdir(parents=True)
            for k in range(count):
                notebook = nbformat.v4.new_notebook(cells=cells)
                nbformat.write(notebook, Path(folder, f"notebooks/small/{k}.ipynb"))
            ours = processor_time(folder, "companion.pipeline", "build") / count
            plain = ["notebooks/small/0.ipynb", "out.ipynb", "-k", "python3", "-l", "python"]
            theirs = processor_time(folder, "papermill", *plain)
            print(f"{count} to build: {ours:.2f} s each; plain papermill {theirs:.2f} s")
