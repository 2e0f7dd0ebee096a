"""Build the static site in build/book from the stored notebooks, the gallery and docs/."""

import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import main as sphinx

from companion.pipeline import gallery

ROOT = Path(__file__).parents[1]
SOURCE, SITE = ROOT / "build/book-source", ROOT / "build/book"


def toctree(caption: str, pages: list[str]) -> str:
    """A hidden table of contents, which furo shows in the sidebar."""
    return "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```", ""])


if __name__ == "__main__":
    shutil.rmtree(SOURCE, ignore_errors=True)
    # The same layout as the checkout, so that the same relative links work in both.
    for folder in ("notebooks", "figures", "docs"):
        shutil.copytree(
            ROOT / folder, SOURCE / folder, ignore=shutil.ignore_patterns(".*", "build")
        )
    page = (ROOT / "README.md").read_text() + toctree(
        "Start", ["notebooks/index", "figures/README"]
    )
    index = (ROOT / "notebooks/index.ipynb").read_text()
    for chapter, notebooks in gallery.load(ROOT / "figures").items():
        caption = gallery.CHAPTERS.get(chapter, chapter).partition(":")[0]
        # In the order in which the index first links to them, which is the reading order.
        stems = sorted(notebooks, key=lambda stem: index.find(f"({chapter}/{stem}.ipynb)"))
        page += toctree(caption, [f"notebooks/{chapter}/{stem}" for stem in stems])
    manual = sorted(
        f"docs/{path.stem}" for path in ROOT.glob("docs/*") if path.suffix in (".md", ".rst")
    )
    (SOURCE / "index.md").write_text(page + toctree("Manual", manual))
    trees = ["--doctree-dir", str(SOURCE / ".doctrees"), "--conf-dir", str(ROOT / "docs")]
    status = sphinx(["--quiet", "--fail-on-warning", *trees, str(SOURCE), str(SITE)])
    if status == 0:
        print(f"Open {SITE.relative_to(ROOT)}/index.html")
    sys.exit(status)
