"""The scoreboard and each chapter's gallery, made from the notebooks' records."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from companion.pipeline import contents

_COLUMNS = {
    "theorem": "Checks of results",
    "guard": "Guards on our code",
    "control": "Rivals refuted",
    "misprint": "Misprints shown",
}
_PREFACE = """# Gallery and scoreboard

`make figures` writes these pages from each notebook's record, and stops unless every claim holds.
A check tests a stated result. A guard tests our own code, or a method on its example data. A rival
is a wrong statement that went through the same check. Each notebook's table has the claims, and the
smallest departure that each would have caught.
"""


def escape(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(text.split()))


def _counts(notebooks: contents.Records) -> list[int]:
    claims = [claim for record in notebooks.values() for claim in record["claims"]]
    counts = Counter(claim["role"].replace("self-check", "guard") for claim in claims)
    counts["control"] += sum(len(claim["rivals"]) for claim in claims)
    return [len(notebooks), *(counts[role] for role in _COLUMNS)]


def _chapter(chapter: str, notebooks: contents.Records) -> str:
    lines = [f"# {contents.CHAPTERS.get(chapter, chapter)}", ""]
    for stem, record in notebooks.items():
        link = quote(f"../../notebooks/{chapter}/{stem}.ipynb")
        lines += [f"**[{escape(record['title'])}]({link})**", ""]
        for panel, words in record["figures"].items():
            picture, caption = quote(f"{stem}-{panel}.png"), escape(words["caption"])
            lines += [f"![{escape(words['alt']) or caption}]({picture})", caption, ""]
    return "\n".join(lines)


def pages(root: Path) -> dict[Path, str]:
    """The text of ``figures/README.md`` and of each chapter's page, by path."""
    chapters = contents.load(root)
    rows: list[list[object]] = [["Gallery", "Notebooks", *_COLUMNS.values()], ["---"] * 6]
    rows += [
        [f"[{contents.CHAPTERS.get(name, name)}]({quote(name)}/README.md)", *_counts(notebooks)]
        for name, notebooks in chapters.items()
    ]
    rows.append(["All", *map(sum, zip(*map(_counts, chapters.values()), strict=True))])
    table = "".join(f"\n| {' | '.join(map(str, row))} |" for row in rows)
    return {root / "figures/README.md": f"{_PREFACE}{table}\n"} | {
        root / "figures" / name / "README.md": _chapter(name, notebooks)
        for name, notebooks in chapters.items()
    }
