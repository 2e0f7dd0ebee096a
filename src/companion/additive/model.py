"""The sequence model (5) and its parameter space (6)."""

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray, Seed
from companion._common.validation import count, finite_array, real
from companion.additive.spectra import SpectrumLike, as_spectrum

ROUNDING = 1e-9
"""How far past the ellipsoid's boundary rounding error may put a signal."""


def sample_model(theta: ArrayLike, *, n: float, rng: Seed = None) -> FloatArray:
    """Observe each coefficient of `theta`, an array (..., coefficients, p), with variance 1 / n.

    Parameters
    ----------
    theta : array_like
        The true coefficients.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.
    rng : int or numpy.random.Generator, optional
        The source of randomness.

    Examples
    --------
    >>> sample_model([[0.0, 1.0]], n=1e8, rng=0).round(2) + 0
    array([[0., 1.]])
    """
    theta = finite_array("theta", theta)
    return np.random.default_rng(rng).normal(theta, real("n", n, low=0, strict=True) ** -0.5)


def in_parameter_space(theta: ArrayLike, spectrum: SpectrumLike, *, s: int) -> bool:
    """Whether `theta`, of shape (coefficients, p), lies in the parameter space (6).

    Parameters
    ----------
    theta : array_like, shape (coefficients, p)
        The true coefficients.
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    s : int
        The most components that are active.

    Examples
    --------
    >>> in_parameter_space([[0.5, 0], [0.4, 0]], [1, 0.25], s=1)
    True
    """
    theta = finite_array("theta", theta, ndim=2)
    mu = as_spectrum(spectrum).eigenvalues(np.arange(1, len(theta) + 1))[:, None]
    with np.errstate(divide="ignore", over="ignore"):
        terms = np.divide(theta**2, mu, out=np.zeros_like(theta), where=theta != 0)
    sparse = np.count_nonzero(theta.any(axis=0)) <= count("s", s)
    return bool(sparse and terms.sum(axis=0).max() <= 1 + ROUNDING)
