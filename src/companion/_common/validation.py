"""Argument checks. Each raises a ValueError that names the argument and the cause."""

import math
import numbers
from typing import Any

import numpy as np

from companion._common.types import FloatArray


def real(
    name: str, value: Any, *, low: float = -math.inf, high: float = math.inf, strict: bool = False
) -> float:
    """Return `value` as a finite float in [low, high], or in (low, high) if `strict`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError(f"{name} must be a number, got {value!r}")
    try:
        number = float(value)
    except OverflowError:
        raise ValueError(f"{name} must be below 1.8e308") from None
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, got {number}")
    if not (low < number < high if strict else low <= number <= high):
        above, below = ("above", "below") if strict else ("at least", "at most")
        limits = [f"{w} {x:g}" for w, x in ((above, low), (below, high)) if math.isfinite(x)]
        raise ValueError(f"{name} must be {' and '.join(limits)}, got {number:g}")
    return number


def count(name: str, value: Any, *, low: int = 1, high: float = math.inf) -> int:
    """Return `value` as an int in [low, high]. Whole floats such as 1e6 are accepted."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        value = real(name, value)
        if not value.is_integer():
            raise ValueError(f"{name} must be a whole number, got {value!r}")
    whole = int(value)
    if whole < low:
        raise ValueError(f"{name} must be at least {low}, got {whole}")
    if whole > high:
        raise ValueError(f"{name} must be at most {high:g}")
    return whole


def probability(name: str, value: Any) -> float:
    """Return `value` as a float strictly between 0 and 1."""
    return real(name, value, low=0, high=1, strict=True)


def finite_array(name: str, values: Any, *, ndim: int | None = None) -> FloatArray:
    """Return `values` as a non-empty float64 array with no NaN, infinity or masked entry."""
    if np.ma.is_masked(values):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex")
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if ndim is not None and array.ndim != ndim:
        raise ValueError(f"{name} must be {ndim}-D, got shape {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} is empty")
    finite = np.isfinite(array)
    if not finite.all():
        index = tuple(int(i) for i in np.unravel_index(np.argmin(finite), array.shape))
        cause = "NaN" if np.isnan(array[index]) else "infinity"
        where = f" at position {index[0] if array.ndim == 1 else index}" if index else ""
        raise ValueError(f"{name} has {cause}{where}")
    return array
