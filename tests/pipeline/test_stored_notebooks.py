"""What nbval cannot see: a notebook that is unexecuted, claims nothing or ignores a parameter."""

import ast
import copy
import re
from pathlib import Path

import pytest

from companion.experiment import records
from companion.experiment.pictures import same_picture
from companion.pipeline import contents, gallery, index, parameters, storage

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*/*.ipynb"))
WORKS = list(contents.CHAPTERS)[:4]
each_notebook = pytest.mark.parametrize(
    "path", NOTEBOOKS, ids=lambda f: f"{f.parent.name}/{f.stem}"
)


def faults(notebook, stem, figures):
    """Each way in which a stored notebook falls short."""
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    if [cell["execution_count"] for cell in code] != list(range(1, len(code) + 1)):
        yield "not executed in order"
    outputs = [output for cell in code for output in cell["outputs"]]
    if any(o["output_type"] == "error" or o.get("name") == "stderr" for o in outputs):
        yield "stores an error or a warning"
    if any("NBVAL" in "".join(c["source"]) or "nbval" in str(c["metadata"]) for c in code):
        yield "hides a cell from nbval"
    rest = [cell for cell in code if "parameters" not in cell["metadata"].get("tags", ())]
    tree = ast.parse("\n".join("".join(cell["source"]) for cell in rest))
    for name in parameters.defaults(notebook):
        uses = list(global_uses(tree, name))
        if not uses or any(isinstance(use.ctx, ast.Store) for use in uses):
            yield f"ignores or overwrites the parameter {name}"
    record = records.record(notebook)
    wrong = [claim for claim in record["claims"] if claim["role"] in records.WRONG_ROLES]
    right = [claim for claim in record["claims"] if claim not in wrong]
    if not right or not (wrong or any(claim["rivals"] for claim in right)):
        yield "lacks a claim or a control"
    if records.unsettled(record):
        yield "has a claim that is short of holding"
    for claim in right:
        if any(rival.startswith("the rate to the power") for rival in claim["rivals"]):
            yield f"names no rival of: {claim['statement']}"
    files = records.files(notebook, stem)
    if len(files) < 2:
        yield "has no figure"
    if files[f"{stem}.json"] != (figures / f"{stem}.json").read_bytes():
        yield "differs from its record"
    for name in records.pictures(notebook, stem):
        if not same_picture(files[name], (figures / name).read_bytes()):
            yield f"differs from {name}"


def global_uses(node, name):
    """The uses of a global name, leaving out scopes that have their own."""
    if isinstance(node, ast.Name) and node.id == name:
        yield node
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        bound = [n.arg for n in ast.walk(node.args) if isinstance(n, ast.arg)]
        bound += [
            n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        ]
        children = node.args.defaults if name in bound else children
    elif generators := getattr(node, "generators", None):
        bound = [n.id for g in generators for n in ast.walk(g.target) if isinstance(n, ast.Name)]
        children = [generators[0].iter] if name in bound else children
    for child in children:
        yield from global_uses(child, name)


@each_notebook
def test_stored_notebook_has_no_fault(path):
    assert not list(faults(storage.read(path), path.stem, ROOT / "figures" / path.parent.name))


@each_notebook
def test_notebook_is_ready_for_the_book(path):
    notebook = storage.read(path)
    record, cells = records.record(notebook), storage.sources(notebook)
    assert "$" not in record["title"]
    assert all(words["alt"] not in ("", words["caption"]) for words in record["figures"].values())
    if path.parent.name in WORKS and path.stem != "introduction":
        exercises = [text for _, tags, text in cells if "exercise" in tags]
        assert len(exercises) >= 2 and any("<details>" in text for text in exercises)
        solutions = [cell for cell in notebook["cells"] if "solution" in storage.tags(cell)]
        assert solutions and all(cell["outputs"] for cell in solutions)
        assert any("checks" in tags for _, tags, _ in cells)


@pytest.mark.parametrize("chapter", [*WORKS, "open_problems"])
def test_the_reading_order_has_every_notebook(chapter):
    folder = ROOT / "notebooks" / chapter
    assert sorted(contents.reading_order(folder)) == sorted(f.stem for f in folder.glob("*.ipynb"))


def test_each_fault_is_caught(tmp_path):
    path = NOTEBOOKS[0]
    good = storage.read(path)

    def after(edit):
        notebook = copy.deepcopy(good)
        code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
        edit(code, records.record(notebook)["claims"])
        return " ".join(faults(notebook, path.stem, ROOT / "figures" / path.parent.name))

    def add_parameter(code, claims):
        next(c for c in code if c["metadata"].get("tags"))["source"].append("\nunused = 1")

    name = next(iter(parameters.defaults(good)))
    assert "not executed" in after(lambda code, claims: code[0].update(execution_count=None))
    assert "parameter unused" in after(add_parameter)
    assert f"parameter {name}" in after(lambda code, _: code[-1]["source"].append(f"\n{name} = 1"))
    assert "lacks" in after(lambda code, claims: [c.update(role="control") for c in claims])
    assert "short of" in after(lambda code, claims: claims[0].update(verdict="inconclusive"))
    assert "differs" in after(lambda code, claims: claims[0].update(measured="-50"))
    for name, content in records.files(good, path.stem).items():
        (tmp_path / name).write_bytes(content if name.endswith("json") else b"junk")
    assert ".png" in " ".join(faults(good, path.stem, tmp_path))


def test_figures_holds_just_what_the_notebooks_make():
    made = {
        f"{path.parent.name}/{name}"
        for path in NOTEBOOKS
        for name in records.files(storage.read(path), path.stem)
    }
    assert {f"{f.parent.name}/{f.name}" for f in ROOT.glob("figures/*/[!.R]*")} == made
    assert all(path.read_bytes().decode() == text for path, text in gallery.pages(ROOT).items())


def test_the_index_is_up_to_date_and_reaches_every_notebook():
    assert (ROOT / index.PATH).read_bytes() == index.updated(ROOT)
    text = (ROOT / index.PATH).read_text("utf-8")
    for path in NOTEBOOKS:
        stem = "introduction" if path.stem in contents.reading_order(path.parent) else path.stem
        assert f"({path.parent.name}/{stem}.ipynb)" in text


def test_relative_links_lead_somewhere():
    pages = [
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/*.md"),
        ROOT / "notebooks/index.ipynb",
        *NOTEBOOKS,
    ]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\(([\w./-]+\.(?:md|ipynb|png))[)#]", page.read_text("utf-8"))
    ]
    assert links and not [pair for pair in links if not (pair[0].parent / pair[1]).exists()]
