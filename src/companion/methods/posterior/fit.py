"""The entry point: check the arguments and compute the posterior."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from companion._common.tabular import VectorLike, check_aligned, labelled, row_index
from companion._common.types import FloatArray
from companion._common.validation import finite_array
from companion.methods.moderation import degrees_of_freedom, moderate, t_to_z
from companion.methods.posterior.learning import learn_slab
from companion.methods.posterior.result import Noise, SparsePosterior
from companion.posterior.coordinates import Coordinates
from companion.posterior.laws import Distribution
from companion.posterior.priors import DimensionPrior, EmpiricalBayes, check_prior

# The median absolute deviation of n normal values is as precise as a sample sd with 0.3675 n df.
_MAD_EFFICIENCY = 0.3675
_FEWEST_FOR_MAD = 30
_STRAY = 1e-3  # The chance that any null row is taken to be surely nonzero.


def sparse_posterior(
    x: VectorLike,
    *,
    sigma: 'VectorLike | Literal["mad"]',
    df: "VectorLike | None" = None,
    dimension_prior: DimensionPrior | EmpiricalBayes | None = None,
    slab: Distribution | None = None,
) -> SparsePosterior:
    """Compute the spike-and-slab posterior of many normal means.

    The model is ``x[i] ~ Normal(theta[i], sigma[i]**2)``, independently. The number of nonzero
    means follows `dimension_prior`, their positions are uniform, and their values are independent
    draws from `slab`. Whichever of the two is left out is learned from the data. The posterior
    under the resulting prior is exact.

    Parameters
    ----------
    x : array_like of shape (n,)
        Finite estimates or z-scores: an array, or a pandas, polars or pyarrow column. A pandas
        index labels the result.
    sigma : float, array_like of shape (n,), or "mad"
        The noise level, or one standard error for each entry. Where it is zero the mean equals x,
        and where it is infinite x is ignored. ``"mad"`` is the median absolute deviation of `x`,
        scaled for normal noise; it needs 30 values, and assumes that most means are zero.
    df : float or array_like of shape (n,), optional
        The degrees of freedom of `sigma`, if it was estimated. Unequal standard errors are then
        moderated across the rows, and each is widened to allow for Student's tails. A standard
        error of zero is then an estimate like any other.
    dimension_prior : object with a vectorised ``logpmf(k)``, optional
        It is restricted to 0, ..., n and normalised. `BetaBinomial`, `Binomial`,
        `ComplexityPrior`, `EmpiricalBayes` and discrete scipy distributions all serve. By default
        it is a `Binomial` whose weight is learned, leaning towards few nonzero means.
    slab : continuous scipy distribution, optional
        In the units of `x`, such as ``stats.laplace(scale=2)`` or ``stats.Normal(sigma=3)``. By
        default it is a mixture of normals learned from the data, with a heavy tail.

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
    estimates, errors, degrees = labelled(x, sigma, df)
    values = finite_array("x", _column(estimates), ndim=1).copy()
    noise = _noise(values, errors, degrees)
    columns = {"x": estimates, "sigma": errors, "df": degrees}
    check_aligned(**{name: column for name, column in columns.items() if np.ndim(column)})
    if not isinstance(dimension_prior, EmpiricalBayes | None):
        check_prior(dimension_prior, values.size)
    coordinates = Coordinates(values, noise.sigma, slab, learn_slab)
    return SparsePosterior(coordinates, dimension_prior, noise, row_index(estimates))


def _column(data: ArrayLike) -> ArrayLike:
    """Return a table with a single column as that column, and anything else as it is."""
    try:
        shape = np.shape(data)
    except ValueError:  # It is ragged, which the caller reports.
        return data
    return np.ma.asarray(data)[:, 0] if len(shape) == 2 and shape[1] == 1 else data


def _noise(x: FloatArray, sigma: ArrayLike, df: ArrayLike | None) -> Noise:
    """Return the noise level to use, and where it came from."""
    if isinstance(sigma, str) and sigma == "mad":
        if df is not None:
            raise ValueError('df is for standard errors that you give, not for sigma="mad"')
        deviation = _median_deviation(x)
        source = f"{deviation:.3g}, from the median absolute deviation"
        return Noise(np.asarray(deviation), np.asarray(deviation), _MAD_EFFICIENCY * x.size, source)
    given = _standard_errors(_column(sigma), x)
    if df is None:
        return Noise(given, given, math.inf, "taken as known")
    pooled = moderate(np.broadcast_to(given, x.shape), degrees_of_freedom(df, x.size))
    if (flat := (pooled.sigma == 0) & np.isfinite(pooled.df)).any():
        raise ValueError(
            f"sigma is an estimate of 0 at position {flat.argmax()}, and there are no unequal "
            "positive ones to moderate it with"
        )
    source = "estimated, and widened to allow for it"
    if pooled.prior_df:
        source = f"moderated towards {pooled.prior_sigma:.3g} by {pooled.prior_df:.3g} more df"
    return Noise(pooled.sigma * _widening(x, pooled.sigma, pooled.df), *pooled[:2], source)


def _widening(x: FloatArray, error: FloatArray, df: FloatArray) -> FloatArray:
    """Return the factors that make estimated standard errors serve as known ones.

    Each turns its t statistic into a normal score. That would blur a very large effect, so past
    the point that no null row should reach, it falls to the factor of an ordinary 95% t interval.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        t = np.clip(np.nan_to_num(np.abs(x / error)), 1e-4, None)
    kinds, kind = np.unique(df, return_inverse=True)
    sure, usual = (-stdtrit(kinds, tail)[kind] for tail in (_STRAY / 2 / x.size, 0.025))
    held = np.minimum(t, sure)
    factor = held / t_to_z(held, df) * (held / t)
    return np.where(t > sure, np.maximum(factor, usual / ndtri(0.975)), factor)


def _median_deviation(x: FloatArray) -> float:
    if x.size < _FEWEST_FOR_MAD:
        raise ValueError(
            f'sigma="mad" needs at least {_FEWEST_FOR_MAD} values, and x has {x.size}: from fewer '
            "it is often far too small, which turns noise into discoveries; give sigma"
        )
    deviation = np.median(np.abs(x - np.median(x)))
    if deviation == 0:
        raise ValueError('sigma="mad" is zero, as most entries of x are equal; give a number')
    return float(deviation / ndtri(0.75))


def _standard_errors(sigma: ArrayLike, x: FloatArray) -> FloatArray:
    """Return sigma as an array of shape () or (n,), with values in [0, inf]."""
    usage = 'sigma must be a number, one number for each entry of x, or "mad"'
    if sigma is None or isinstance(sigma, str | bool) or np.iscomplexobj(sigma):
        raise ValueError(f"{usage}, got {sigma!r}")
    try:
        noise = np.array(sigma, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{usage}: {error}") from None
    if noise.shape not in ((), x.shape):
        raise ValueError(f"{usage}; x has shape {x.shape} and sigma {noise.shape}")
    if isinstance(sigma, np.ma.MaskedArray):
        noise[np.ma.getmaskarray(sigma)] = np.nan
    if not (noise >= 0).all():
        position = int(np.argmin(noise >= 0))
        cause = "NaN" if np.isnan(noise.flat[position]) else "negative"
        raise ValueError(f"sigma is {cause}" + (f" at position {position}" if noise.ndim else ""))
    return noise
