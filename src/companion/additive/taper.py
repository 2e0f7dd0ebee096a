"""The hardest component of a given norm, and the weights that detect it best.

Minimising the sum of theta_k^4 over the ellipsoid, at a given norm, makes theta_k^2
proportional to w_k = max(0, 1 - floor / mu_k). The same weights serve the test: every
component of squared norm rho^2 in the ellipsoid has sum of w_k theta_k^2 >= rho^2 - floor.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from companion._common.types import FloatArray
from companion.additive.spectra import Spectrum
from companion.numerics.search import increasing_root

BANDS = 32
_HIGHEST = 1 - 1e-9


@dataclass(frozen=True)
class Taper:
    """The coefficients with mu_k above `floor`, in bands of like weight.

    Parameters
    ----------
    floor : float
        The squared norm that a component can hide from the weights.
    counts : ndarray
        The number of coefficients in each band.
    first, last : ndarray
        Each band's largest and smallest eigenvalue.
    bend : float, optional
        Makes the signal's theta_k^2 proportional to w_k / (1 + bend (1 - w_k)), which has a longer
        tail. That hides coefficients better when they are not small beside the noise.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> Taper.above(Sobolev(1), 1 / 10).weights
    array([0.9, 0.6, 0.1])
    """

    floor: float
    counts: FloatArray
    first: FloatArray
    last: FloatArray
    bend: float = 0.0

    @classmethod
    def above(
        cls, spectrum: Spectrum, floor: float, bands: int = BANDS, bend: float = 0
    ) -> "Taper":
        """The taper with a given floor, from 0 (for a finite rank) to just below 1."""
        levels = floor / (1 - (1 - floor) * np.arange(bands) / bands)
        edges = sorted({0, *map(spectrum.count_above, levels.tolist())})
        first = np.exp([spectrum.log_eigenvalue(k + 1) for k in edges[:-1]])
        last = np.exp([spectrum.log_eigenvalue(k) for k in edges[1:]])
        return cls(floor, np.diff(np.array(edges, float)), first, last, bend)

    @classmethod
    def matching(
        cls, spectrum: Spectrum, squared_norm: float, bands: int = BANDS, bend: float = 0
    ) -> "Taper":
        """The taper whose signal of this squared norm just fits in the ellipsoid."""
        if spectrum.rank < np.inf and (flat := cls.above(spectrum, 0)).capacity >= squared_norm:
            return flat
        tried = []

        def slack(floor: float) -> float:
            tried.append(cls.above(spectrum, floor, bands, bend))
            return tried[-1].capacity - squared_norm

        increasing_root(slack, squared_norm, ceiling=_HIGHEST)
        # The capacity jumps where a band splits, so the root itself may not fit.
        return min(tried, key=lambda taper: (taper.capacity < squared_norm, taper.floor))

    @property
    def weights(self) -> FloatArray:
        """The test's weight in each band: the largest w_k there, so that the bound holds."""
        return 1 - self.floor / self.first

    @property
    def _shape(self) -> FloatArray:
        shape = np.maximum(1 - self.floor / self.last, 1e-12)
        shape /= 1 + self.bend * (1 - shape)
        return shape / (self.counts @ shape)

    @cached_property
    def capacity(self) -> float:
        """The largest squared norm at which the tapered signal is in the ellipsoid."""
        return float(1 / (self.counts @ (self._shape / self.last)))

    def squares(self, squared_norm: float) -> FloatArray:
        """theta_k^2 in each band of a component of this squared norm, or of the most that fits."""
        return self._shape * min(squared_norm, self.capacity)
