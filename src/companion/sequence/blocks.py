"""Sequences stored as blocks of equal coordinates, so that their length can be astronomical."""

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray
from companion._common.validation import finite_array

_MAX_EXPANDED = 10**8


def aligned(repeats: ArrayLike, **values: ArrayLike) -> list[FloatArray]:
    """Return the block sizes and then each of `values`, as 1-D arrays of one length."""
    arrays = {name: finite_array(name, x) for name, x in {"repeats": repeats, **values}.items()}
    size = max(array.size for array in arrays.values())
    for name, array in arrays.items():
        if array.shape not in ((), (1,), (size,)):
            raise ValueError(f"{name} must be one number or {size} of them, got {array.shape}")
    if (arrays["repeats"] < 1).any() or (arrays["repeats"] != np.rint(arrays["repeats"])).any():
        raise ValueError("repeats must be whole numbers, at least 1")
    return [np.full(size, array) for array in arrays.values()]


def expand(values: FloatArray, repeats: FloatArray) -> FloatArray:
    """Return one entry per coordinate."""
    if repeats.sum() > _MAX_EXPANDED:
        raise ValueError(f"cannot hold {repeats.sum():g} coordinates; the limit is {_MAX_EXPANDED}")
    return np.repeat(values, repeats.astype(np.intp))


def observations(x: ArrayLike, size: float) -> FloatArray:
    """Return `x` checked to hold sequences of `size` coordinates along its last axis."""
    array = finite_array("x", x)
    if array.shape[-1:] != (size,):
        raise ValueError(f"x must have {size:g} entries along its last axis, got {array.shape}")
    return array
