"""The table from each numbered result to its notebook, kept in notebooks/index.ipynb."""

import json
from pathlib import Path

from companion.pipeline import contents, gallery, storage

PATH = Path("notebooks/index.ipynb")
_FIRST = ("Theorem", "Proposition", "Corollary", "Lemma", "Definition", "Example")


def _order(result: str) -> tuple[int, list[object]]:
    kind = result.split()[0]
    return _FIRST.index(kind) if kind in _FIRST else len(_FIRST), contents.natural(result)


def table(root: Path) -> str:
    """Markdown with a table for each chapter, from what its notebooks say they cover."""
    lines = ["## Every result and its notebook"]
    for chapter, notebooks in contents.load(root).items():
        links: dict[str, list[str]] = {}
        for stem, record in notebooks.items():
            for result in record["covers"]:
                link = f"[{gallery.escape(record['title'])}]({chapter}/{stem}.ipynb)"
                links.setdefault(result, []).append(link)
        if links:
            lines += ["", f"### {contents.CHAPTERS.get(chapter, chapter)}", ""]
            lines += ["| Result | Notebook |", "|---|---|"]
            lines += [
                f"| {name} | {'; '.join(links[name])} |" for name in sorted(links, key=_order)
            ]
    return "\n".join(lines)


def updated(root: Path) -> bytes:
    """The index notebook, with the table as its cell tagged ``results``."""
    notebook = storage.read(root / PATH)
    for cell in notebook["cells"]:
        if "results" in cell["metadata"].get("tags", ()):
            cell["source"] = table(root).splitlines(keepends=True)
    return (json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n").encode()
