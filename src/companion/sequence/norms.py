"""The norms that define alternatives, and the widths of an ellipsoid."""

import math

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray
from companion._common.validation import count, finite_array, real


def exponent(name: str, value: float) -> float:
    """Return the exponent of a norm, checked to be positive; infinity is allowed."""
    return math.inf if value == math.inf else real(name, value, low=0, strict=True)


def log_norm(logs: FloatArray, p: float) -> FloatArray:
    """Return the log of the l_p norm along the last axis, from the logs of the entries' sizes."""
    top = logs.max(axis=-1)
    if p == math.inf:
        return top
    shifted = logs - np.where(np.isfinite(top), top, 0)[..., None]
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(p * shifted).sum(axis=-1)) / p


def _log_sizes(name: str, values: ArrayLike) -> FloatArray:
    with np.errstate(divide="ignore"):
        return np.log(np.abs(np.atleast_1d(finite_array(name, values))))


def power_norm(v: ArrayLike, *, r: float = 0, p: float = 2) -> FloatArray:
    """Return the l_p norm of i^r v_i, for i = 1, 2, ... along the last axis; 0 < p <= inf.

    Parameters
    ----------
    v : array_like
        Sequences along the last axis.
    r, p : float
        The power of the index, and the norm's exponent.

    Examples
    --------
    >>> print(power_norm([3, 2], r=1).round(6))
    5.0
    """
    logs = _log_sizes("v", v)
    weights = real("r", r) * np.log(np.arange(1, logs.shape[-1] + 1))
    return np.exp(log_norm(logs + weights, exponent("p", p)))


def besov_norm(v: ArrayLike, *, r: float = 0, p: float = 2, h: float = 2) -> FloatArray:
    """Return the l_h norm, over levels j, of 2^(j r) times the l_p norm of level j.

    The last axis is in the order of ``to_sequence(..., basis="haar")``: level 0 is the first two
    entries, and level j >= 1 the next 2^j. The last level may be incomplete.

    Parameters
    ----------
    v : array_like
        Wavelet coefficients along the last axis.
    r, p, h : float
        The levels' growth, and the exponents within and across levels.

    Examples
    --------
    >>> print(besov_norm([3, 4, 0, 6], r=1, h=1).round(6))
    17.0
    """
    logs, r, p = _log_sizes("v", v), real("r", r), exponent("p", p)
    starts = [2**j for j in range(1, (logs.shape[-1] - 1).bit_length())]
    levels = np.split(logs, starts, axis=-1)
    terms = [j * r * math.log(2) + log_norm(level, p) for j, level in enumerate(levels)]
    return np.exp(log_norm(np.stack(terms, axis=-1), exponent("h", h)))


def sobolev_norm(
    values: ArrayLike, *, order: int = 1, p: float = 2, seminorm: bool = False
) -> FloatArray:
    """Return the L_p norm of a function on (0, 1) plus that of its derivative of given order.

    Parameters
    ----------
    values : array_like
        The function at the midpoints of equal cells, along the last axis. Derivatives are finite
        differences, so the cells must resolve the function.
    order : int
        The order of the derivative.
    p : float
        The exponent, 0 < p <= inf.
    seminorm : bool
        Return the derivative's norm alone. With ``order=0`` that is the function's L_p norm.

    Examples
    --------
    >>> t = (np.arange(1000) + 0.5) / 1000
    >>> print(sobolev_norm(3 * t, p=1).round(6))
    4.5
    """
    f, p = np.atleast_1d(finite_array("values", values)), exponent("p", p)
    cells = f.shape[-1]
    order = count("order", order, low=0, high=min(cells - 1, 8))
    derivative = np.diff(f, order) * float(cells) ** order
    rough = power_norm(derivative, p=p) / derivative.shape[-1] ** (1 / p)
    return rough if seminorm else rough + power_norm(f, p=p) / cells ** (1 / p)


def inner_radii(semi_axes: ArrayLike) -> FloatArray:
    """Return the radius of the largest n-dimensional ball in an ellipsoid, for n = 1, 2, ...

    Parameters
    ----------
    semi_axes : array_like
        The ellipsoid's semi-axes, in any order.

    Examples
    --------
    >>> inner_radii([1, 3, 2])
    array([3., 2., 1.])
    """
    axes = finite_array("semi_axes", semi_axes, ndim=1)
    if axes.min() < 0:
        raise ValueError("semi_axes must not be negative")
    return np.sort(axes)[::-1]


def kolmogorov_diameters(semi_axes: ArrayLike) -> FloatArray:
    """Return how far an ellipsoid reaches from its best subspace of dimension n = 1, 2, ...

    Parameters
    ----------
    semi_axes : array_like
        The ellipsoid's semi-axes, in any order.

    Examples
    --------
    >>> kolmogorov_diameters([1, 3, 2])
    array([2., 1., 0.])
    """
    return np.append(inner_radii(semi_axes)[1:], 0.0)
