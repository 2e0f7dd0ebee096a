"""What nbval cannot see: a notebook that is unexecuted, claims nothing or ignores a parameter."""

import ast
import copy
import re
from pathlib import Path

import pytest

from companion.pipeline import gallery, index, parameters, records, runner

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*/*.ipynb"))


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
    controls = {claim["control"] for claim in records.record(notebook)["claims"]}
    if controls != {False, True}:
        yield "lacks a claim or a control"
    files = records.files(notebook, stem)
    if len(files) < 2:
        yield "has no figure"
    if files[f"{stem}.json"] != (figures / f"{stem}.json").read_bytes():
        yield "differs from its record"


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


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_stored_notebook_has_no_fault(path):
    assert not list(faults(runner.read(path), path.stem, ROOT / "figures" / path.parent.name))


def test_each_fault_is_caught():
    path = NOTEBOOKS[0]
    good = runner.read(path)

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
    assert "lacks" in after(lambda code, claims: [c.update(control=False) for c in claims])
    assert "differs" in after(lambda code, claims: claims[0].update(measured="-50"))


def test_figures_holds_just_what_the_notebooks_make():
    made = {
        f"{path.parent.name}/{name}"
        for path in NOTEBOOKS
        for name in records.files(runner.read(path), path.stem)
    }
    assert {f"{f.parent.name}/{f.name}" for f in ROOT.glob("figures/*/[!.]*")} == made
    assert (ROOT / "figures/README.md").read_bytes().decode() == gallery.page(ROOT / "figures")


def test_the_index_is_up_to_date_and_reaches_every_notebook():
    path = ROOT / "notebooks/index.ipynb"
    assert path.read_bytes() == index.updated(path, ROOT / "figures")
    text = path.read_text()
    assert not [f for f in NOTEBOOKS if f"({f.parent.name}/{f.name})" not in text]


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
        for link in re.findall(r"\]\(([\w./-]+\.(?:md|ipynb|png))[)#]", page.read_text())
    ]
    assert links and not [pair for pair in links if not (pair[0].parent / pair[1]).exists()]
