"""Imports point one way, and the base install holds what the methods import."""

import ast
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/companion"
CHAPTERS = {"additive", "posterior", "regression", "sequence"}
BELOW = {
    "_common": set(),
    "numerics": set(),
    "files": set(),
    "experiment": set(),
    "pipeline": {"experiment"},
    "methods": {"numerics", *CHAPTERS},
    **{chapter: {"numerics"} for chapter in CHAPTERS},
}


def imported(folder):
    """Each (file, dotted name) that the folder's modules import, wherever the statement stands."""
    for path in (PACKAGE / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def test_every_folder_has_a_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(BELOW)


@pytest.mark.parametrize("layer", BELOW)
def test_a_layer_imports_only_those_below(layer):
    allowed = {layer, "_common", "__version__", *BELOW[layer]}
    ours = [(path, name) for path, name in imported(layer) if name.startswith("companion.")]
    assert not [(path, name) for path, name in ours if name.split(".")[1] not in allowed]


def test_the_base_install_is_what_the_methods_import():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    used = {
        name.partition(".")[0]
        for layer in ("methods", "_common", "numerics", *CHAPTERS)
        for path, name in imported(layer)
        if path.name != "lasso.py"  # the paper's estimators, which no method calls
    }
    needed = used - {"companion", *sys.stdlib_module_names}
    assert needed == {Requirement(line).name for line in project["dependencies"]}
