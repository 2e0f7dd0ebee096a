"""Elementary functions in logarithms, accurate from underflow to overflow."""

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray


def log1mexp(x: ArrayLike) -> FloatArray:
    """log(1 - e^x) for x <= 0: the log chance of an event's complement."""
    x = np.asarray(x, float)
    with np.errstate(divide="ignore"):
        return np.where(x < -1, np.log1p(-np.exp(x)), np.log(-np.expm1(x)))[()]


def log_expm1(x: ArrayLike) -> FloatArray:
    """log(e^x - 1) for x >= 0.

    Parameters
    ----------
    x : array_like
        The exponents.

    Examples
    --------
    >>> print(log_expm1(1000))
    1000.0
    """
    x = np.asarray(x, float)
    return x + log1mexp(-x)


def log_cosh(x: ArrayLike) -> FloatArray:
    """log cosh(x).

    Parameters
    ----------
    x : array_like
        Any real numbers.

    Examples
    --------
    >>> print(f"{log_cosh(1e-20):.0e}")
    5e-41
    """
    size = np.abs(np.asarray(x, float))
    near = np.log1p(2 * np.sinh(np.minimum(size, 1) / 2) ** 2)
    return np.where(size < 1, near, np.logaddexp(size, -size) - np.log(2))[()]


def log_union(log_chances: ArrayLike, repeats: ArrayLike = 1) -> FloatArray:
    """The log chance that any of some independent events occurs, at any depth.

    The events lie along the last axis, and each stands `repeats` times.
    """
    logs = np.minimum(np.atleast_1d(log_chances).astype(float), 0)
    with np.errstate(divide="ignore", over="ignore"):
        # Hazards, -log(1 - chance), add. Below 1e-17 a hazard equals its chance.
        hazards = np.where(logs < -40, logs, np.log(-log1mexp(logs))) + np.log(repeats)
        total = np.logaddexp.reduce(hazards, axis=-1)
        return np.where(total < -40, total, log1mexp(-np.exp(total)))[()]
