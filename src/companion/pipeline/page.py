"""An executed notebook for someone who wants the answer: as plain text, and as one HTML file.

What cells tagged ``summary`` print comes first. Cells tagged ``notebook-only`` are left out.
"""

import re
from collections.abc import Iterator
from html import escape
from typing import Any

import companion
from companion.experiment import records
from companion.pipeline import parameters, storage

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2024; max-width: 52rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
h1 { line-height: 1.2 } h2 { margin-top: 2rem; border-bottom: 1px solid #d8dde2 }
pre { font-size: 0.85rem; overflow-x: auto; background: #f5f6f8; padding: 0.7rem }
.summary { background: #eef5fa; border-left: 4px solid #0173b2; padding: 0.1rem 1rem }
.summary + .summary { background: #f5f6f8; border-color: #98a2ab }
.summary p { white-space: pre-wrap } .summary pre { background: none; padding: 0 }
figure { margin: 1rem 0 } img { max-width: 100% } figcaption, small, footer { color: #535c64 }
table { border-collapse: collapse } .verdict, th { overflow-wrap: normal }
td, th { text-align: left; vertical-align: top; padding: 0.25rem 1rem 0.25rem 0 }
footer { margin-top: 2rem; font-size: 0.85rem }
"""


def _printed(cell: dict[str, Any], stream: str) -> str:
    """What a cell printed, with any control character spelt out so that no terminal obeys it."""
    parts = ["".join(out["text"]) for out in cell.get("outputs", ()) if out.get("name") == stream]
    return re.sub(r"[\0-\t\v-\x1f\x7f-\x9f]", lambda m: repr(m[0])[1:-1], "".join(parts)).rstrip()


def _summaries(notebook: records.Notebook) -> list[str]:
    cells = notebook["cells"]
    said = [_printed(cell, "stdout") for cell in cells if "summary" in storage.tags(cell)]
    return [text for text in said + [_printed(cell, "stderr") for cell in cells if said] if text]


def summary(notebook: records.Notebook) -> str:
    """What was read, the conclusion, and any warning. Empty if the notebook marks no summary."""
    return "\n\n".join(_summaries(notebook))


def _prose(text: str) -> str:
    import mistune

    # A link to another file of the project would lead nowhere from here.
    return str(mistune.create_markdown()(re.sub(r"\[([^\]]*)\]\((?!https?:)[^)]*\)", r"\1", text)))


def _outputs(cell: dict[str, Any]) -> Iterator[str]:
    if text := _printed(cell, "stdout"):
        yield f"<pre>{escape(text)}</pre>"
    for output in cell["outputs"]:
        data = output.get("data", {})
        if records.RECORD_TYPE in data:
            yield records.claims_table(data[records.RECORD_TYPE])
        elif "panel" in output.get("metadata", {}):
            shown, png = output["metadata"]["image/png"], "".join(data["image/png"])
            source = f'src="data:image/png;base64,{png}" width="{shown["width"]}"'
            caption = f"<figcaption>{escape(''.join(data['text/plain']))}</figcaption>"
            yield f'<figure><img {source} alt="{escape(shown["alt"])}">{caption}</figure>'


def _paragraph(text: str) -> str:
    tag = "pre" if "   " in text else "p"  # runs of spaces line up a table
    return f"<{tag}>{escape(text)}</{tag}>"


def _table(rows: dict[str, Any]) -> str:
    cells = (f"<tr><th>{escape(k)}</th><td>{escape(str(v))}</td></tr>" for k, v in rows.items())
    return f"<table>{''.join(cells)}</table>"


def render(notebook: records.Notebook, origin: dict[str, str], values: dict[str, Any]) -> str:
    """The report, with no code, no script and no need of another file."""
    title, summaries = escape(records.title(notebook)), _summaries(notebook)
    paragraphs = ["".join(map(_paragraph, text.split("\n\n"))) for text in summaries]
    reading = paragraphs[:1]  # the first says what was read, and matters less than the answer
    body = [
        f"<h1>{title}</h1>",
        _table({name.capitalize(): text or "the defaults" for name, text in origin.items()}),
        *(f'<div class="summary">{text}</div>' for text in paragraphs[1:] + reading),
    ]
    for index, cell in enumerate(notebook["cells"]):
        if {"summary", "notebook-only"} & set(storage.tags(cell)):
            continue
        if cell["cell_type"] == "markdown":
            text = "".join(cell["source"])
            body.append(_prose(text if index else "## The method\n" + text.partition("\n")[2]))
        else:
            body += _outputs(cell)
    settings = {name: repr(x) for name, x in (parameters.defaults(notebook) | values).items()}
    body += [f"<details><summary>Every setting</summary>{_table(settings)}</details>"]
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"<title>{title}</title><style>{_STYLE}</style></head><body><main>",
            *body,
            f"</main><footer>Made by companion {companion.__version__}.</footer></body></html>\n",
        ]
    )
