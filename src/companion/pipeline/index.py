"""The table from each numbered result to its notebook, kept in notebooks/index.ipynb."""

import json
from pathlib import Path

from companion.pipeline import gallery, storage

_FIRST = ("Theorem", "Proposition", "Corollary", "Lemma", "Example")


def _order(result: str) -> tuple[int, list[object]]:
    kind = result.split()[0]
    return _FIRST.index(kind) if kind in _FIRST else len(_FIRST), gallery.natural(result)


def table(figures: Path) -> str:
    """Markdown with a table for each chapter, from what its notebooks say they cover."""
    lines = ["## Every result and its notebook"]
    for chapter, notebooks in gallery.load(figures).items():
        links: dict[str, list[str]] = {}
        for stem, record in notebooks.items():
            for result in record["covers"]:
                links.setdefault(result, []).append(f"[{record['title']}]({chapter}/{stem}.ipynb)")
        if links:
            lines += ["", f"### {gallery.CHAPTERS.get(chapter, chapter)}", ""]
            lines += ["| Result | Notebook |", "|---|---|"]
            lines += [
                f"| {name} | {'; '.join(links[name])} |" for name in sorted(links, key=_order)
            ]
    return "\n".join(lines)


def updated(index: Path, figures: Path) -> bytes:
    """The index notebook, with the table as its cell tagged ``results``."""
    notebook = storage.read(index)
    for cell in notebook["cells"]:
        if "results" in cell["metadata"].get("tags", ()):
            cell["source"] = table(figures).splitlines(keepends=True)
    return (json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n").encode()
