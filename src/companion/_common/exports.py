"""Names that a module offers but loads only on first use."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy(module: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """A ``__getattr__`` for `module` that takes each name from its home, a module of the package.

    A name whose home is the module of that name stands for the module itself.
    """

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        home = import_module(f"companion.{homes[name]}")
        return home if homes[name] == name else getattr(home, name)

    return find
