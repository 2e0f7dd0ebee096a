"""Exact laws of sample moments of pure noise, at any size."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from companion._common.types import FloatArray
from companion._common.validation import count, probability, real
from companion.numerics.logs import log_union
from companion.numerics.search import increasing_root


@lru_cache(maxsize=8)
def mean_square_nodes(n: int) -> tuple[FloatArray, FloatArray]:
    """Return quadrature nodes and weights for the mean square of n standard normal values.

    Parameters
    ----------
    n : int
        The number of values.

    Returns
    -------
    squares, weights : ndarray
        They are cached, so do not change them.

    Examples
    --------
    >>> squares, weights = mean_square_nodes(10)
    >>> round(float(weights @ squares**2), 6)
    1.2
    """
    scores = np.linspace(-8, 8, 641)
    if n > 10**6:  # Wilson and Hilferty's cube is then exact to about 1e-9
        squares = (1 - 2 / (9 * n) + scores * math.sqrt(2 / (9 * n))) ** 3
    else:
        squares = special.gammaincinv(n / 2, special.ndtr(scores)) / (n / 2)
    return squares, special.softmax(-(scores**2) / 2)


def noise_exceedance(threshold: float, *, n: int, columns: int) -> float:
    """The chance that some column of pure noise has a sample covariance above `threshold`.

    The covariance is ``abs(mean(W[:, j] * e))``, where all entries of W and e are independent and
    standard normal. Given e, the columns' covariances are independent and normal.

    Parameters
    ----------
    threshold : float
        The value to exceed.
    n, columns : int
        The shape of W. Each is at most 1e300.

    Returns
    -------
    float

    Examples
    --------
    >>> round(noise_exceedance(0.4, n=100, columns=1000), 3)
    0.09
    """
    n, columns = count("n", n, high=1e300), count("columns", columns, high=1e300)
    squares, weights = mean_square_nodes(n)
    scores = real("threshold", threshold, low=0) * math.sqrt(n) / np.sqrt(squares)
    log_one = math.log(2) + special.log_ndtr(-scores)
    return float(weights @ np.exp(log_union(log_one[:, None], float(columns))))


def noise_threshold(chance: float, *, n: int, columns: int) -> float:
    """The threshold at which `noise_exceedance` equals `chance`.

    Parameters
    ----------
    chance : float
        The chance that some column exceeds the threshold.
    n, columns : int
        The shape of W. Each is at most 1e300.

    Returns
    -------
    float

    Examples
    --------
    >>> round(noise_threshold(0.5, n=100, columns=1000), 2)
    0.34
    """
    chance = probability("chance", chance)
    return increasing_root(
        lambda t: chance - noise_exceedance(t, n=n, columns=columns),
        count("n", n, high=1e300) ** -0.5,
        rtol=1e-12,
    )
