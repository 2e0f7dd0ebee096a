"""Reading an executed notebook's record and figures, and laying claims out as a table."""

import base64
import html
import json
from collections.abc import Iterator
from typing import Any

RECORD_TYPE = "application/vnd.companion.record+json"
PLOTLY = "application/vnd.plotly.v1+json"
HOLDS, FAILS, INCONCLUSIVE, REFUTED = "holds", "fails", "inconclusive", "refuted"
ROLES = {
    "theorem": "Checks of the result",
    "guard": "Guards on our code",
    "self-check": "Checks on these data",
    "control": "Wrong statements, which the same checks must refute",
    "misprint": "Statements as misprinted in the source",
}
WRONG_ROLES = ("control", "misprint")
Notebook = dict[str, Any]


def outputs(notebook: Notebook, mime: str) -> Iterator[dict[str, Any]]:
    """The notebook's outputs that have data of the given type."""
    for cell in notebook["cells"]:
        yield from (out for out in cell.get("outputs", ()) if mime in out.get("data", ()))


def title(notebook: Notebook) -> str:
    """The heading on the notebook's first line."""
    return "".join(notebook["cells"][0]["source"]).splitlines()[0].lstrip("# ")


def record(notebook: Notebook) -> dict[str, Any]:
    """The title, results covered, figure captions and claims of an executed notebook."""
    found = [output["data"][RECORD_TYPE] for output in outputs(notebook, RECORD_TYPE)]
    if len(found) != 1:
        raise ValueError("the notebook did not reach report.finish() exactly once")
    return {"title": title(notebook), **found[0]}


def pictures(notebook: Notebook, stem: str) -> dict[str, dict[str, Any]]:
    """The data of each output that holds a figure, by the figure's file name."""
    return {
        f"{stem}-{output['metadata']['panel']}.png": output["data"]
        for output in outputs(notebook, "image/png")
        if "panel" in output["metadata"]
    }


def files(notebook: Notebook, stem: str) -> dict[str, bytes]:
    """The names and contents of the files that an executed notebook stands for."""
    text = json.dumps(record(notebook), indent=1, ensure_ascii=False, sort_keys=True) + "\n"
    images = {
        name: base64.b64decode("".join(data["image/png"]))
        for name, data in pictures(notebook, stem).items()
    }
    return {**images, f"{stem}.json": text.encode()}


def unsettled(record: dict[str, Any]) -> list[dict[str, Any]]:
    """The claims that do not hold, and the wrong statements that are not refuted."""
    return [claim for claim in record["claims"] if claim["verdict"] not in (HOLDS, REFUTED)]


def failed(record: dict[str, Any]) -> list[dict[str, Any]]:
    """The claims that make a reader's run an error: those that fail, self-checks apart."""
    return [c for c in record["claims"] if c["verdict"] == FAILS and c["role"] != "self-check"]


def _details(claim: dict[str, Any]) -> list[str]:
    """The numbers behind a verdict, as short phrases."""
    labels = {"predicted": "predicted ", "measured": "measured ", "error": ""}
    parts = [label + claim[key] for key, label in labels.items() if claim[key]]
    parts += [f"tolerance {claim['tolerance']}"] * bool(claim["tolerance"])
    parts += [f"{claim['kind']}, {claim['method']}"] * bool(claim["kind"])
    parts += [f"{claim['cases']} cases"] * (claim["cases"] > 1)
    return parts + [f"{claim['left_out']} left out by the hypotheses"] * bool(claim["left_out"])


def describe(claim: dict[str, Any]) -> str:
    """A claim, its verdict and its numbers, in one line."""
    parts = "; ".join(filter(None, [claim["reason"], *_details(claim)]))
    return f"{claim['verdict']} ({claim['role']}): {claim['statement']} [{parts}]"


def sharpness(claim: dict[str, Any]) -> str:
    """What a claim that holds would have caught, or why another is inconclusive."""
    if claim["verdict"] != HOLDS:
        return claim["reason"] and f"{claim['reason'][0].upper()}{claim['reason'][1:]}."
    rivals = f" Rules out: {'; '.join(claim['rivals'])}." * bool(claim["rivals"])
    return f"Would have caught {claim['catches']}.{rivals}"


def claims_table(record: dict[str, Any]) -> str:
    """The claims as an HTML table that fits a narrow screen, and in which text stays text."""
    left = 'style="text-align:left;vertical-align:top"'
    rows = []
    for role, heading in ROLES.items():
        claims = [claim for claim in record["claims"] if claim["role"] == role]
        rows += [f"<tr><th {left}>Verdict</th><th {left}>{heading}</th></tr>"] * bool(claims)
        for claim in claims:
            notes = filter(None, [sharpness(claim), "; ".join(_details(claim))])
            small = "".join(f"<br><small>{html.escape(note)}</small>" for note in notes)
            verdict = (
                f'<td class="verdict {claim["verdict"]}" {left}><b>{claim["verdict"]}</b></td>'
            )
            rows.append(
                f"<tr>{verdict}<td {left}>{html.escape(claim['statement'])}{small}</td></tr>"
            )
    for hypothesis, count in record["left_out"].items():
        note = html.escape(f"Cases that break the hypothesis {hypothesis}: {count}")
        rows.append(f"<tr><td {left}>left out</td><td {left}>{note}</td></tr>")
    return "\n".join(['<table class="claims tex2jax_ignore mathjax_ignore">', *rows, "</table>"])
