"""The functional model dX = s(t) dt + epsilon dW on (0, 1), reduced to a sequence."""

import math

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray
from companion._common.validation import count, finite_array


def to_sequence(values: ArrayLike, *, basis: str, size: int | None = None) -> FloatArray:
    """Return the coefficients of a function on (0, 1) in an orthonormal basis.

    Parameters
    ----------
    values : array_like
        The function on N equal cells, along the last axis: N times the increments of X, or
        regression data at the cells' midpoints. Independent normal noise of standard deviation
        sigma becomes independent normal noise of standard deviation epsilon = sigma / sqrt(N).
    basis : {"fourier", "haar", "histogram"}
        Fourier is 1, sqrt(2) cos(2 pi t), sqrt(2) sin(2 pi t), and so on by frequency. Haar is 1
        and then the wavelets from coarse to fine; N must be a power of 2. Histogram is the scaled
        indicators of `size` equal bins; `size` must divide N.
    size : int, optional
        The number of coefficients, N by default.

    Examples
    --------
    >>> to_sequence([3, 3, 1, 1], basis="haar")
    array([2., 1., 0., 0.])
    """
    f = np.atleast_1d(finite_array("values", values))
    cells = f.shape[-1]
    size = cells if size is None else count("size", size, high=cells)
    if basis == "fourier":
        return _fourier(f)[..., :size]
    if basis == "haar":
        return _haar(f)[..., :size]
    if basis != "histogram":
        raise ValueError(f"basis must be 'fourier', 'haar' or 'histogram', got {basis!r}")
    if cells % size:
        raise ValueError(f"size must divide the {cells} cells, got {size}")
    return f.reshape(*f.shape[:-1], size, -1).mean(axis=-1) / math.sqrt(size)


def _fourier(f: FloatArray) -> FloatArray:
    cells = f.shape[-1]
    spectrum = np.fft.rfft(f) / cells
    waves = math.sqrt(2) * spectrum * np.exp(-1j * np.pi * np.arange(spectrum.shape[-1]) / cells)
    result = np.empty(f.shape)
    result[..., 0] = spectrum[..., 0].real
    result[..., 1::2] = waves[..., 1:].real
    result[..., 2::2] = -waves[..., 1 : (cells + 1) // 2].imag
    if cells % 2 == 0:  # At the top frequency the cosine vanishes and the sine is +1, -1, ...
        result[..., -1] = spectrum[..., -1].real
    return result


def _haar(f: FloatArray) -> FloatArray:
    cells = f.shape[-1]
    if cells & (cells - 1):
        raise ValueError(f"the Haar basis needs a power of 2 of cells, got {cells}")
    result, means = np.empty(f.shape), f
    while (half := means.shape[-1] // 2) >= 1:
        left, right = means[..., ::2], means[..., 1::2]
        result[..., half : 2 * half] = (left - right) / (2 * math.sqrt(half))
        means = (left + right) / 2
    result[..., :1] = means
    return result
