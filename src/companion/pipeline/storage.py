"""Notebooks and records as files."""

import json
from pathlib import Path
from typing import Any

from companion.experiment.records import Notebook

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
# What JupyterLab folds away in a code cell with each tag.
_FOLDED = {
    "checks": {"source_hidden": True},
    "drawing": {"source_hidden": True},
    "solution": {"source_hidden": True, "outputs_hidden": True},
}


def read(path: Path) -> dict[str, Any]:
    """A notebook or record as plain JSON."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def tags(cell: dict[str, Any]) -> list[str]:
    """The cell's tags."""
    return list(cell["metadata"].get("tags", ()))


def sources(notebook: Notebook) -> list[tuple[str, list[str], str]]:
    """Each cell's type, tags and text: all that its author wrote."""
    return [(cell["cell_type"], tags(cell), "".join(cell["source"])) for cell in notebook["cells"]]


def serialise(notebook: Notebook) -> bytes:
    """The notebook without what changes between identical runs."""
    import nbformat

    notebook = nbformat.from_dict({**notebook, "metadata": _METADATA})
    for cell in notebook["cells"]:
        kept: dict[str, Any] = {"tags": tags(cell)} if tags(cell) else {}
        for tag in tags(cell):
            if tag in _FOLDED and cell["cell_type"] == "code":
                kept["jupyter"] = _FOLDED[tag]
        cell["metadata"] = kept
    return (nbformat.writes(notebook) + "\n").encode()
