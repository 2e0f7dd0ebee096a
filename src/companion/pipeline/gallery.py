"""The gallery and scoreboard, made from the notebooks' records."""

import json
import re
from pathlib import Path
from typing import Any

CHAPTERS = {
    "gaussian_sequence": "Ingster and Suslina: testing in Gaussian models",
    "sparse_additive": "Kotekal and Gao: detection in sparse additive models",
    "dense_regression": "Bradic, Fan and Zhu: testability with dense coefficients",
    "sparse_posterior": "Castillo and van der Vaart: sparse posteriors",
    "your_data": "Your own data",
}


def natural(name: str) -> list[Any]:
    """A sort key that puts theorem_2 before theorem_10."""
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def load(figures: Path) -> dict[str, dict[str, dict[str, Any]]]:
    """The records under `figures`, by chapter and notebook."""
    found = {folder.name for folder in figures.iterdir() if any(folder.glob("*.json"))}
    return {
        chapter: {
            path.stem: json.loads(path.read_bytes())
            for path in sorted((figures / chapter).glob("*.json"), key=lambda f: natural(f.stem))
        }
        for chapter in [*(c for c in CHAPTERS if c in found), *sorted(found - set(CHAPTERS))]
    }


def escape(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(text.split()))


def _section(chapter: str, stem: str, record: dict[str, Any]) -> list[str]:
    lines = [f"### {record['title']}", "", f"[Notebook](../notebooks/{chapter}/{stem}.ipynb)", ""]
    for panel, caption in record["figures"].items():
        lines += [f"![{escape(caption)}]({chapter}/{stem}-{panel}.png)", "", escape(caption), ""]
    lines += ["| Result | Prediction | Measurement | Verdict |", "|---|---|---|---|"]
    for c in record["claims"]:
        statement = f"Control: {c['statement']}" if c["control"] else c["statement"]
        cells = statement, c["predicted"], c["measured"], c["verdict"]
        lines.append("| " + " | ".join(map(escape, cells)) + " |")
    return [*lines, ""]


def page(figures: Path) -> str:
    """The text of ``figures/README.md``."""
    chapters = load(figures)
    lines = [
        "# Gallery and scoreboard",
        "",
        "`make figures` writes this page from each notebook's record. A control is a wrong",
        "statement put through the same check as the claim beside it, so it must fail.",
        "",
        "| Chapter | Notebooks | Claims that hold | Controls that fail |",
        "|---|---|---|---|",
    ]
    for chapter, notebooks in chapters.items():
        controls = [c["control"] for record in notebooks.values() for c in record["claims"]]
        counts = f"{len(notebooks)} | {controls.count(False)} | {controls.count(True)}"
        lines.append(f"| {CHAPTERS.get(chapter, chapter)} | {counts} |")
    lines.append("")
    for chapter, notebooks in chapters.items():
        lines += [f"## {CHAPTERS.get(chapter, chapter)}", ""]
        for stem, record in notebooks.items():
            lines += _section(chapter, stem, record)
    return "\n".join(lines)
