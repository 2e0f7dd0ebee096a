"""Fourier sums between scattered points and an even grid of frequencies.

Writing the frequency index as k = 'coarse' * width + 'fine' turns each sum into one matrix
product, with about 2 sqrt(size) exponentials a point in place of `size`.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import NDArray

from companion._common.types import FloatArray

ComplexArray = NDArray[np.complex128]
_NODES, _WEIGHTS = leggauss(48)
PANEL_PHASE = 110.0
"""The most radians that an integrand may turn within one panel of `gauss_panels`."""


def gauss_panels(edges: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Gauss-Legendre nodes and weights on each interval between `edges`."""
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (_NODES + 1)).ravel(), (half * _WEIGHTS).ravel()


def _powers_less_one(angles: FloatArray, size: int) -> ComplexArray:
    """exp(i k angle) - 1 for k < size, with no cancellation at small angles."""
    table = np.zeros((size, len(angles)), complex)
    done = 1
    while done < size:
        jump = -2 * np.sin(done / 2 * angles) ** 2 + 1j * np.sin(done * angles)
        block = table[done : 2 * done]
        np.multiply(table[: len(block)], 1 + jump, out=block)
        block += jump
        done *= 2
    return table


def _factors(angles: FloatArray, size: int) -> tuple[ComplexArray, ComplexArray]:
    width = math.isqrt(size - 1) + 1
    return _powers_less_one(angles * width, -(-size // width)), _powers_less_one(angles, width)


def transform_less_one(angles: FloatArray, weights: FloatArray, size: int) -> ComplexArray:
    """The sum over j of weights_j (exp(i k angles_j) - 1), for k = 0, ..., size - 1.

    Parameters
    ----------
    angles, weights : ndarray
        The points of a discrete law, and their masses.
    size : int
        The number of frequencies.

    Examples
    --------
    >>> transform_less_one(np.array([np.pi]), np.array([1.0]), 2).real.round(9) + 0
    array([ 0., -2.])
    """
    total: Any = 0j
    for start in range(0, len(angles), 512):  # blocks that stay in cache
        coarse, fine = _factors(angles[start : start + 512], size)
        block = weights[start : start + 512]
        coarse *= block
        total = total + coarse @ fine.T + coarse.sum(axis=1)[:, None] + fine @ block
    return np.ravel(total)[:size]


def series(coefficients: ComplexArray, angles: FloatArray) -> ComplexArray:
    """The sum over k of coefficients_k exp(i k angle), at each angle."""
    sums = np.empty(len(angles), complex)
    for start in range(0, len(angles), 4096):
        coarse, fine = _factors(angles[start : start + 4096], len(coefficients))
        table = np.zeros((len(coarse), len(fine)), complex)
        table.flat[: len(coefficients)] = coefficients
        sums[start : start + 4096] = ((1 + coarse) * (table @ (1 + fine))).sum(axis=0)
    return sums
