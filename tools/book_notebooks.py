"""A stored notebook as a page of the site: folded cells, captioned figures, sliders and links."""

import copy
import json
from html import escape
from pkgutil import resolve_name
from typing import Any

import book_reference

from companion.experiment import records
from companion.pipeline import storage

_FOLDS = {
    "checks": ("hide-input", "the checking code"),
    "drawing": ("hide-input", "the drawing code"),
    "solution": ("hide-cell", "the solution"),
}


def _figure(output: dict[str, Any], address: str, words: dict[str, str]) -> str:
    width = output["metadata"]["image/png"]["width"]
    image = (
        f'<img src="{address}" width="{width}" alt="{escape(words["alt"] or words["caption"])}">'
    )
    body = f'<a class="enlarge" href="{address}" title="Enlarge">{image}</a>'
    if slider := output["data"].get(records.PLOTLY):
        data = json.dumps(slider, separators=(",", ":")).replace("<", r"\u003c")
        body = f'<div class="explorer">{body}<script type="application/json">{data}</script></div>'
    caption = (
        f'<figcaption class="tex2jax_ignore mathjax_ignore">{escape(words["caption"])}</figcaption>'
    )
    return f"<figure>{body}{caption}</figure>"


def _markdown(name: str, text: str) -> dict[str, Any]:
    return {"cell_type": "markdown", "id": name, "metadata": {}, "source": text}


def page(
    notebook: records.Notebook, chapter: str, stem: str, entries: dict[object, tuple[str, str]]
) -> records.Notebook:
    """The notebook as the site shows it."""
    notebook, figures = copy.deepcopy(notebook), records.record(notebook)["figures"]
    for output in list(records.outputs(notebook, "image/png")):
        if panel := output["metadata"].get("panel"):
            html = _figure(output, f"../../figures/{chapter}/{stem}-{panel}.png", figures[panel])
            output.update(data={"text/html": html}, metadata={})
    for output in records.outputs(notebook, records.RECORD_TYPE):
        output["data"] = {"text/html": output["data"]["text/html"]}
    for cell in notebook["cells"]:
        for fold, what in (_FOLDS[tag] for tag in storage.tags(cell) if tag in _FOLDS):
            prompts = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}
            cell["metadata"] = {"tags": [fold], "mystnb": prompts}
    names = sorted({entries[resolve_name(name)][1] for name in book_reference.used_by(notebook)})
    links = ", ".join(f"{{py:obj}}`~{name}`" for name in names)
    notebook["cells"].append(_markdown("reference", f"## In the reference\n\n{links}."))
    return notebook
