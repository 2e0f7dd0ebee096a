"""The chapters, and the order in which to read their notebooks."""

import re
from pathlib import Path
from typing import Any

from companion.pipeline import storage

CHAPTERS = {
    "gaussian_sequence": "Ingster and Suslina: testing in Gaussian models",
    "sparse_additive": "Kotekal and Gao: detection in sparse additive models",
    "dense_regression": "Bradic, Fan and Zhu: testability with dense coefficients",
    "sparse_posterior": "Castillo and van der Vaart: sparse posteriors",
    "connections": "Across the four works",
    "open_problems": "Open problems",
    "your_data": "Your own data",
}
Records = dict[str, dict[str, Any]]


def natural(name: str) -> list[Any]:
    """A sort key that puts theorem_2 before theorem_10."""
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def reading_order(folder: Path) -> list[str]:
    """A chapter's introduction, then the notebooks that it links under "Reading order"."""
    if not (folder / "introduction.ipynb").exists():
        return []
    cells = storage.sources(storage.read(folder / "introduction.ipynb"))
    listing = "\n".join(text for _, _, text in cells).partition("## Reading order")[2]
    return list(dict.fromkeys(["introduction", *re.findall(r"\]\((\w+)\.ipynb", listing)]))


def load(root: Path) -> dict[str, Records]:
    """The records of the project in `root`, by chapter and notebook, in reading order."""
    found = {path.parent.name for path in root.glob("figures/*/*.json")}
    chapters = {}
    for chapter in [*(c for c in CHAPTERS if c in found), *sorted(found - set(CHAPTERS))]:
        paths = {path.stem: path for path in (root / "figures" / chapter).glob("*.json")}
        order = [*reading_order(root / "notebooks" / chapter), *sorted(paths, key=natural)]
        chapters[chapter] = {stem: storage.read(paths[stem]) for stem in order if stem in paths}
    return chapters
