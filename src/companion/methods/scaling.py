"""Centre and scale vectors along the last axis, at any magnitude."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from companion._common.types import FloatArray

Float = TypeVar("Float", bound=np.floating)


def rescaled(rows: FloatArray) -> FloatArray:
    """Scale each row into (-1, 1) by a power of two, which rounds nothing."""
    exponents = np.frexp(np.abs(rows).max(axis=-1, keepdims=True))[1]
    # A product is faster than `ldexp`. The bound keeps the factor finite for subnormal rows.
    return rows * np.ldexp(1.0, -np.maximum(exponents, -1022))


def standardised(rows: FloatArray) -> FloatArray:
    """Centre each row and scale it to norm 1. A constant row becomes 0."""
    rows = rescaled(rows)
    rows -= rows[..., :1].copy()
    rows -= rows.mean(axis=-1, keepdims=True)
    return normalise(rows)


def normalise(rows: NDArray[Float], *, floor: float = 0) -> NDArray[Float]:
    """Scale each row to norm 1 in place. Rows of norm `floor` or less become 0."""
    norm = np.sqrt(np.vecdot(rows, rows))[..., None]
    rows /= np.where(norm > floor, norm, np.inf)
    return rows
