"""The entry point: check the arguments and compute the posterior."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from companion._common.tabular import check_aligned, row_index
from companion._common.types import FloatArray
from companion._common.validation import finite_array
from companion.methods.posterior.result import SparsePosterior
from companion.posterior.coordinates import Coordinates
from companion.posterior.priors import BetaBinomial


def sparse_posterior(
    x: ArrayLike, *, sigma: ArrayLike | str, dimension_prior: Any = None, slab: Any = None
) -> SparsePosterior:
    """Compute the exact spike-and-slab posterior of many normal means.

    The model is ``x[i] ~ Normal(theta[i], sigma[i]**2)``, independently. The number of nonzero
    means follows `dimension_prior`, their positions are uniform, and their values are independent
    draws from `slab`.

    Parameters
    ----------
    x : array_like of shape (n,)
        Finite estimates or z-scores. The index of a pandas Series labels the result.
    sigma : float, array_like of shape (n,), or "mad"
        The noise level, or one standard error for each entry. ``"mad"`` is the median absolute
        deviation of `x`, scaled for normal noise; it assumes that most means are zero. Where
        sigma is zero the mean equals x, and where it is infinite x is ignored.
    dimension_prior : object with a vectorised ``logpmf(k)``, optional
        It is restricted to 0, ..., n and normalised. `BetaBinomial`, `Binomial`,
        `ComplexityPrior`, `EmpiricalBayes` and frozen scipy distributions all serve. The default
        is ``BetaBinomial(n, a=1, b=n + 1)``.
    slab : frozen continuous scipy distribution, optional
        In the units of `x`. The default is Laplace with scale twice the median of the positive,
        finite values of sigma, or scale 2 if there is none.

    Returns
    -------
    SparsePosterior
        Inclusion probabilities, estimates, intervals and draws, each computed when first used.

    Raises
    ------
    ValueError
        If an argument is invalid, or the prior gives the data no mass.
    FloatingPointError
        If an internal accuracy check fails, rather than return a rough answer.

    References
    ----------
    I. Castillo and A. van der Vaart, supplement to "Needles and Straw in a Haystack: Posterior
    concentration for possibly sparse sequences".

    Examples
    --------
    >>> posterior = sparse_posterior([0.3, -1.1, 6.2, 0.4, -5.0], sigma=1)
    >>> posterior.discoveries(0.05)
    array([2, 4])
    """
    values = finite_array("x", x, ndim=1).copy()
    noise = _noise_level(sigma, values)
    if noise.ndim:
        check_aligned(x=x, sigma=sigma)
    prior = BetaBinomial(values.size) if dimension_prior is None else dimension_prior
    return SparsePosterior(Coordinates(values, noise, slab), prior, row_index(x))


def _noise_level(sigma: Any, x: FloatArray) -> FloatArray:
    """Return sigma as an array of shape () or (n,), with values in [0, inf]."""
    usage = 'sigma must be a number, one number for each entry of x, or "mad"'
    if isinstance(sigma, str) and sigma == "mad":
        deviation = np.median(np.abs(x - np.median(x)))
        if deviation == 0:
            raise ValueError('sigma="mad" is zero, as most entries of x are equal; give a number')
        return np.asarray(deviation / ndtri(0.75))
    if sigma is None or isinstance(sigma, str | bool) or np.iscomplexobj(sigma):
        raise ValueError(f"{usage}, got {sigma!r}")
    try:
        noise = np.array(sigma, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{usage}: {error}") from None
    if noise.shape not in ((), x.shape):
        raise ValueError(f"{usage}; x has shape {x.shape} and sigma {noise.shape}")
    if np.ma.is_masked(sigma):
        noise[np.ma.getmaskarray(sigma)] = np.nan
    if not (noise >= 0).all():
        position = int(np.argmin(noise >= 0))
        cause = "NaN" if np.isnan(noise.flat[position]) else "negative"
        raise ValueError(f"sigma is {cause}" + (f" at position {position}" if noise.ndim else ""))
    return noise
