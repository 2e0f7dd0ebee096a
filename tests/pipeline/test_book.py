"""The static site, built once, and the reference behind it."""

import inspect
import re
import subprocess
import sys
from html.parser import HTMLParser
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from companion.pipeline import contents, storage

ROOT = Path(__file__).parents[2]
ORDER = [f"{chapter}/{stem}" for chapter, stems in contents.load(ROOT).items() for stem in stems]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], path.read_text("utf-8")
        self.feed(self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.append({"tag": tag, **dict(attributes)})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, ROOT / "tools/book.py", folder]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return folder / "book"


@pytest.fixture(scope="module")
def pages(site):
    return {path: Page(path) for path in site.rglob("*.html") if "_static" not in path.parts}


def test_every_link_and_picture_leads_to_a_file(pages):
    for path, page in pages.items():
        links = {urlsplit(tag.get("href") or tag.get("src") or "") for tag in page.tags}
        local = [unquote(link.path) for link in links if not link.scheme]
        assert not [name for name in local if not (path.parent / name).exists()], path


def test_next_follows_the_reading_order(site, pages):
    path, seen = site / "notebooks/index.html", []
    while path.is_relative_to(site / "notebooks"):
        seen.append(f"{path.parent.name}/{path.stem}")
        link = next(tag["href"] for tag in pages[path].tags if tag.get("rel") == "next")
        path = (path.parent / link).resolve()
    assert [name for name in seen if name in ORDER] == ORDER


def test_a_notebook_page_has_its_download_licence_captions_and_references(site, pages):
    for name in ORDER:
        text = pages[site / f"notebooks/{name}.html"].text
        stored = f"notebooks/{name}.ipynb"
        assert (site / stored).read_bytes() == (ROOT / stored).read_bytes()
        assert f'{Path(name).name}.ipynb" download' in text and "how to cite" in text
        assert "<figcaption" in text and "reference/experiment.html#companion" in text, name
        assert not re.search(r"<title>[^<]*[$\\]", text), name
    assert sum('class="explorer"' in page.text for page in pages.values()) >= 6


def test_every_function_in_the_reference_has_parameters_and_an_example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    notebooks = [storage.read(ROOT / f"notebooks/{name}.ipynb") for name in ORDER]
    lacking = []
    for member, (_, name) in import_module("book_reference").entries(notebooks).items():
        wanted = [""]
        if not inspect.isclass(member):
            wanted = [
                "Examples\n---",
                *["Parameters\n---"] * bool(inspect.signature(member).parameters),
            ]
        if not member.__doc__ or not all(part in inspect.getdoc(member) for part in wanted):
            lacking.append(name)
    assert not lacking
