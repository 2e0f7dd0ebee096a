"""Reading an executed notebook's record and figures, and laying claims out as a table."""

import base64
import html
import json
from collections.abc import Iterator
from typing import Any

RECORD_TYPE = "application/vnd.companion.record+json"
Notebook = dict[str, Any]


def _outputs(notebook: Notebook, mime: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    for cell in notebook["cells"]:
        for output in cell.get("outputs", ()):
            if mime in output.get("data", ()):
                yield output["data"][mime], output["metadata"]


def title(notebook: Notebook) -> str:
    """The heading on the notebook's first line."""
    return "".join(notebook["cells"][0]["source"]).splitlines()[0].lstrip("# ")


def record(notebook: Notebook) -> dict[str, Any]:
    """The title, results covered, figure captions and claims of an executed notebook."""
    found = [data for data, _ in _outputs(notebook, RECORD_TYPE)]
    if len(found) != 1:
        raise ValueError("the notebook did not reach report.finish() exactly once")
    return {"title": title(notebook), **found[0]}


def files(notebook: Notebook, stem: str) -> dict[str, bytes]:
    """The names and contents of the files that an executed notebook stands for."""
    text = json.dumps(record(notebook), indent=1, ensure_ascii=False, sort_keys=True) + "\n"
    images = {
        f"{stem}-{metadata['panel']}.png": base64.b64decode("".join(png))
        for png, metadata in _outputs(notebook, "image/png")
        if "panel" in metadata
    }
    return {**images, f"{stem}.json": text.encode()}


def claims_table(claims: list[dict[str, Any]]) -> str:
    """The claims as an HTML table in which all text stays text."""

    def row(tag: str, cells: list[str]) -> str:
        texts = (html.escape(cell, quote=False) for cell in cells)
        return (
            "<tr>" + "".join(f'<{tag} style="text-align:left">{t}</{tag}>' for t in texts) + "</tr>"
        )

    rows = [row("th", ["Statement", "Check", "Predicted", "Measured", "Tolerance", "Verdict"])]
    for c in claims:
        statement = f"Control: {c['statement']}" if c["control"] else c["statement"]
        check = f"{c['kind']}, {c['method']}" + (f", {c['cases']} cases" if c["cases"] > 1 else "")
        rows.append(
            row(
                "td",
                [statement, check, c["predicted"], c["measured"], c["tolerance"], c["verdict"]],
            )
        )
    opening = '<table class="dataframe tex2jax_ignore mathjax_ignore">'
    return "\n".join([opening, *rows, "</table>"])
