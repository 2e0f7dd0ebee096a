"""The four methods for real data. Each is also ``companion.<name>``."""

from typing import TYPE_CHECKING

from companion._common.exports import lazy

if TYPE_CHECKING:
    from companion.methods.additive import AdditiveTestResult, additive_test
    from companion.methods.posterior import CredibleInterval, SparsePosterior, sparse_posterior
    from companion.methods.regression import CoefficientInterval, coefficient_interval
    from companion.methods.sequence import SequenceTestResult, sequence_test

__all__ = [
    "AdditiveTestResult",
    "CoefficientInterval",
    "CredibleInterval",
    "SequenceTestResult",
    "SparsePosterior",
    "additive_test",
    "coefficient_interval",
    "sequence_test",
    "sparse_posterior",
]
_FOLDERS = {
    "additive": ("additive_test", "AdditiveTestResult"),
    "posterior": ("sparse_posterior", "SparsePosterior", "CredibleInterval"),
    "regression": ("coefficient_interval", "CoefficientInterval"),
    "sequence": ("sequence_test", "SequenceTestResult"),
}
__getattr__ = lazy(
    __name__, {name: f"methods.{folder}" for folder, names in _FOLDERS.items() for name in names}
)
