"""The reference: every public name, and every other one that a notebook takes from the package."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from importlib import import_module
from pkgutil import resolve_name

from companion.experiment.records import Notebook
from companion.pipeline import storage

PAGES = {
    "methods": "The four methods",
    "sequence": "Gaussian sequences",
    "additive": "Sparse additive models",
    "additive.adaptive": "Adaptive tests",
    "regression": "Regression with dense coefficients",
    "posterior": "Sparse posteriors",
    "files": "Files",
    "experiment": "Experiments",
}
_EXTRA = "building_blocks"


def used_by(notebook: Notebook) -> set[str]:
    """The dotted names of the package's functions and classes that a notebook uses."""
    code = "\n".join(text for kind, _, text in storage.sources(notebook) if kind == "code")
    nodes, aliases = list(ast.walk(ast.parse(code))), {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            aliases |= {a.asname or a.name: prefix + a.name for a in node.names}
    aliases = {alias: name for alias, name in aliases.items() if name.split(".")[0] == "companion"}

    def dotted(node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute) and (parent := dotted(node.value)):
            return f"{parent}.{node.attr}" if inspect.ismodule(resolve_name(parent)) else None
        return aliases.get(node.id) if isinstance(node, ast.Name) else None

    return {name for node in nodes if (name := dotted(node)) and callable(resolve_name(name))}


def entries(notebooks: Iterable[Notebook]) -> dict[object, tuple[str, str]]:
    """The page and dotted name of each documented object."""
    names = [
        (page, f"companion.{page}.{name}")
        for page in PAGES
        for name in import_module(f"companion.{page}").__all__
    ]
    names += [(_EXTRA, name) for name in sorted(set().union(*map(used_by, notebooks)))]
    found: dict[object, tuple[str, str]] = {}
    for page, name in names:
        if callable(member := resolve_name(name)):
            found.setdefault(member, (page, name))
    return found


def pages(found: dict[object, tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """The name and reStructuredText of each page."""
    for page, title in {**PAGES, _EXTRA: "Building blocks of the notebooks"}.items():
        summary = (
            "The notebooks take these from inside the package. They may change between versions."
            if page == _EXTRA
            else f".. automodule:: companion.{page}\n   :no-members:"
        )
        lines = [title, "=" * len(title), "", summary, ""]
        listed = [(member, name) for member, (home, name) in found.items() if home == page]
        for member, name in sorted(listed, key=lambda pair: inspect.isclass(pair[0])):
            if inspect.isclass(member):
                lines += [
                    f".. autoclass:: {name}",
                    "   :inherited-members: BaseException, tuple",
                    "",
                ]
            else:
                lines += [f".. autofunction:: {name}", ""]
        yield page, "\n".join(lines)
