"""A companion to four works on minimax detection and sparse inference.

Chapters and methods load on first use, so that ``import companion`` is instant.
"""

from typing import TYPE_CHECKING

from companion._common.exports import lazy

if TYPE_CHECKING:
    from companion import additive, files, methods, posterior, regression, sequence
    from companion.methods import (
        additive_test,
        coefficient_interval,
        sequence_test,
        sparse_posterior,
    )

__version__ = "0.2.0"
__all__ = [
    "additive",
    "additive_test",
    "coefficient_interval",
    "files",
    "methods",
    "posterior",
    "regression",
    "sequence",
    "sequence_test",
    "sparse_posterior",
]
_PACKAGES = ("additive", "files", "methods", "posterior", "regression", "sequence")
__getattr__ = lazy(__name__, {name: name if name in _PACKAGES else "methods" for name in __all__})


def __dir__() -> list[str]:
    return sorted(__all__)
