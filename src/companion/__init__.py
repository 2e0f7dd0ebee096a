"""A companion to four works on minimax detection and sparse inference.

Chapters and methods load on first use, so that ``import companion`` is instant.
"""

from importlib import import_module
from typing import Any

_CHAPTERS = ("additive", "posterior", "regression", "sequence")
_METHODS = {
    "additive_test": "additive.table",
    "coefficient_interval": "regression",
    "sequence_test": "sequence",
    "sparse_posterior": "posterior",
}
__all__ = [*_CHAPTERS, *_METHODS]


def __getattr__(name: str) -> Any:
    if name in _CHAPTERS:
        return import_module(f"{__name__}.{name}")
    if name in _METHODS:
        return getattr(import_module(f"{__name__}.{_METHODS[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
