"""Build the static site from the stored notebooks, the gallery and docs/: ``book.py [folder]``."""

import json
import re
import shutil
import sys
from importlib.resources import files
from pathlib import Path

import book_notebooks
import book_reference
from sphinx.cmd.build import main as sphinx

from companion._common.writing import write
from companion.pipeline import contents, storage

ROOT = Path(__file__).parents[1]
METHODS = ("sequence_test", "sparse_posterior", "additive_test", "coefficient_interval")
BACK_MATTER = ("glossary", "errata", "bibliography")


def toctree(pages: list[str], caption: str = "", hidden: bool = True) -> str:
    """A table of contents, which sets the sidebar and the order of Next and Previous."""
    options = [":titlesonly:", *[":hidden:"] * hidden, *[f":caption: {caption}"] * bool(caption)]
    return "\n".join(["", "```{toctree}", *options, *pages, "```", ""])


def _chapter(source: Path, chapter: str, notebooks: dict[str, dict]) -> str:
    """Write a chapter's pages, and return the sidebar's entry for it."""
    title, stems = contents.CHAPTERS.get(chapter, chapter), list(notebooks)
    if stems[0] == "introduction":
        listing = {
            "cell_type": "markdown",
            "id": "toc",
            "metadata": {},
            "source": toctree(stems[1:]),
        }
        notebooks[stems[0]]["cells"].append(listing)
    elif len(stems) > 1:
        text = f"# {title}\n{toctree(stems, hidden=False)}"
        write(source / f"notebooks/{chapter}/introduction.md", text.encode())
    for stem, notebook in notebooks.items():
        write(source / f"notebooks/{chapter}/{stem}.ipynb", json.dumps(notebook).encode())
    return f"{title} <notebooks/{chapter}/{'introduction' if len(stems) > 1 else stems[0]}>"


def assemble(source: Path, site: Path) -> None:
    """Lay the pages out as in the checkout, so that the same relative links work in both."""
    for folder, unused in [("figures", ()), ("docs", ("site",))]:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns(".*", *unused)
        )
    for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "notebooks/index.ipynb"):
        write(source / name, (ROOT / name).read_bytes())
    chapters = contents.load(ROOT)
    stored = {
        (chapter, stem): storage.read(ROOT / f"notebooks/{chapter}/{stem}.ipynb")
        for chapter in chapters
        for stem in chapters[chapter]
    }
    entries = book_reference.entries(stored.values())
    reference = dict(book_reference.pages(entries))
    for name, text in reference.items():
        write(source / f"reference/{name}.rst", text.encode())
    write(
        source / "reference/index.md",
        f"# Reference\n{toctree([*reference], hidden=False)}".encode(),
    )
    book = ["notebooks/index"]
    for chapter, stems in chapters.items():
        pages = {s: book_notebooks.page(stored[chapter, s], chapter, s, entries) for s in stems}
        book.append(_chapter(source, chapter, pages))
    with (source / "figures/README.md").open("a", encoding="utf-8") as gallery:
        gallery.write(toctree([f"{chapter}/README" for chapter in chapters]))
    shutil.copytree(ROOT / "docs/site", source, dirs_exist_ok=True)
    for name in ("LICENSE", "CITATION.cff"):
        shutil.copy(ROOT / name, source)
    listed = re.findall(r"\(docs/(\w+)\.md", (ROOT / "README.md").read_text("utf-8"))
    manual = dict.fromkeys(
        ["your_data", *METHODS, *listed, *sorted(f.stem for f in ROOT.glob("docs/*.md"))]
    )
    with (source / "index.md").open("a", encoding="utf-8") as landing:
        landing.write(toctree(book, "The book"))
        landing.write(toctree([*(f"docs/{x}" for x in BACK_MATTER), "figures/README"], "Look up"))
        pages = [
            f"{name} <docs/{name}>" if name in METHODS else f"docs/{name}"
            for name in manual
            if name not in BACK_MATTER
        ]
        landing.write(toctree(["Install and run <README>", *pages, "reference/index"], "Manual"))
        landing.write(toctree(["citing", "CHANGELOG", "CONTRIBUTING"], "Project"))

    # What the pages load or offer, beside what Sphinx writes.
    for folder, pattern in [("figures", "*/*.png"), ("notebooks", "**/*.ipynb")]:
        for path in (ROOT / folder).glob(pattern):
            if ".ipynb_checkpoints" not in path.parts:
                write(site / path.relative_to(ROOT), path.read_bytes())
    write(
        site / "_static/plotly.min.js",
        (files("plotly") / "package_data/plotly.min.js").read_bytes(),
    )
    covers = {
        f"notebooks/{chapter}/{stem}": record["covers"]
        for chapter in chapters
        for stem, record in chapters[chapter].items()
    }
    with (source / "scorer.js").open("a", encoding="utf-8") as scorer:
        scorer.write(f"var COVERS = {json.dumps(covers)};\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "build"
    source, site = folder / "book-source", folder / "book"
    for old in (source, site):
        shutil.rmtree(old, ignore_errors=True)
    assemble(source, site)
    trees = ["--doctree-dir", str(source / ".doctrees")]
    status = sphinx(["--quiet", "--fail-on-warning", *trees, str(source), str(site)])
    if status == 0:
        print(f"Open {site / 'index.html'}")
    sys.exit(status)
