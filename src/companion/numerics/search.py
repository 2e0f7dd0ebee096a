"""Searches along a monotone function, with no bracket given."""

import math
from collections.abc import Callable

from scipy import optimize


def increasing_root(
    function: Callable[[float], float],
    guess: float,
    *,
    ceiling: float = math.inf,
    rtol: float = 1e-6,
    step: float = 2,
) -> float:
    """The x in (0, ceiling] where an increasing function crosses zero.

    The search runs on a log scale from `guess`, by a factor `step` that grows. It returns
    `ceiling` if the function is still negative there, and 0 if it is never negative.

    Parameters
    ----------
    function : callable
        An increasing function of a positive number.
    guess, ceiling : float
        Where the search starts, and the largest x that it tries.
    rtol, step : float
        The root's relative error, and the first factor by which the search moves.

    Examples
    --------
    >>> round(increasing_root(lambda x: x**3 - 1e30, 1) / 1e10, 4)
    1.0
    """
    values: dict[float, float] = {}

    def at(log_x: float) -> float:
        if log_x not in values:
            values[log_x] = float(function(min(math.exp(log_x), ceiling)))
            if math.isnan(values[log_x]):
                raise ValueError(f"the function is NaN at {math.exp(log_x):g}")
        return values[log_x]

    top, bottom, stride = min(math.log(ceiling), 709), -744, math.log(step)
    low = high = min(math.log(guess), top)
    while at(high) < 0:
        if high == top:
            return ceiling
        low, high, stride = high, min(high + stride, top), 1.5 * stride
    while at(low) >= 0:
        if low == bottom:
            return 0.0
        high, low, stride = low, max(low - stride, bottom), 1.5 * stride
    return min(math.exp(optimize.brentq(at, low, high, xtol=rtol)), ceiling)


def first_true(predicate: Callable[[int], bool], start: int = 1) -> int:
    """The smallest integer from `start` on where a predicate that turns true for good holds.

    Parameters
    ----------
    predicate : callable
        False up to some integer, and true from there on.
    start : int
        The first integer to try.

    Examples
    --------
    >>> first_true(lambda k: k * k >= 1000)
    32
    """
    low, high = start - 1, start
    while not predicate(high):
        low, high = high, high + 2 * (high - low)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if predicate(middle) else (middle, high)
    return high
