"""The tests of Propositions 2 to 4 on raw data, against the signal that hides best from them."""

from collections.abc import Callable

import numpy as np

from companion._common.types import FloatArray
from companion._common.validation import count, real
from companion.additive.model import sample_model
from companion.additive.rates import check_sizes
from companion.additive.spectra import SpectrumLike, as_spectrum
from companion.additive.statistics import Array, dense_statistic, thresholded_statistic


def hiding_signal(
    spectrum: SpectrumLike, *, p: int, s: int, d: int, squared_norm: float
) -> FloatArray:
    """The signal in `s` equal columns that leaves least in the first `d` coefficients.

    Each active column puts as much as its ellipsoid allows in coefficient d + 1, and the rest
    in the first.

    Parameters
    ----------
    spectrum : Spectrum, array_like or callable
        The components' space.
    p, s, d : int
        The numbers of columns, of active columns, and of coefficients that the test reads.
    squared_norm : float
        The signal's squared norm, at most `s`.

    Returns
    -------
    ndarray, shape (d + 1, p)

    Examples
    --------
    >>> hiding_signal([1, 0.25], p=3, s=1, d=1, squared_norm=0.4)[:, 0] ** 2
    array([0.2, 0.2])
    """
    (p, s), d = check_sizes(p, s), count("d", d)
    count("p d", p * d, high=1e9)
    share = real("squared_norm", squared_norm, low=0, high=s) / s
    room = float(as_spectrum(spectrum).eigenvalues(d + 1))
    seen = (share - room) / (1 - room) if share > room else 0
    theta = np.zeros((d + 1, p))
    theta[[0, d], :s] = np.sqrt([[seen], [max(share - seen, 0)]])
    return theta


def paired_statistics(
    theta: FloatArray, *, n: float, d: int, r: float | None
) -> Callable[[np.random.Generator, int], Array]:
    """A sampler of a test's statistic with no signal, and with `theta` added to the same noise.

    Parameters
    ----------
    theta : ndarray, shape (coefficients, p)
        The signal.
    n : float
        The sample size.
    d, r
        The test's truncation and threshold, with r = None for the dense test.

    Returns
    -------
    callable
        ``sampler(rng, size)`` has shape (size, 2), for `companion.experiment.simulate`.

    Examples
    --------
    >>> sampler = paired_statistics(np.ones((2, 5)), n=10, d=2, r=1)
    >>> sampler(np.random.default_rng(0), 100).shape
    (100, 2)
    """

    def sampler(rng: np.random.Generator, size: int) -> Array:
        noise = sample_model(np.zeros((size, *theta.shape)), n=n, rng=rng)
        pair = np.stack([noise, noise + theta], axis=1)
        if r is None:
            return dense_statistic(pair, n=n, d=d)
        return thresholded_statistic(pair, n=n, d=d, r=r)

    return sampler
