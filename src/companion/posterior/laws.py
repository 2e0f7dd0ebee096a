"""A user's scipy distribution, old style or new, and the best way to use it as a slab."""

import math
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray
from companion.posterior.general_slabs import CauchySlab, QuadratureSlab
from companion.posterior.mixture import MixtureSlab
from companion.posterior.quadrature import Frozen
from companion.posterior.slabs import LaplaceSlab, NormalSlab, Slab


class Distribution(Protocol):
    """A continuous scipy distribution, such as ``stats.t(3)`` or ``stats.Normal(sigma=2)``."""

    def pdf(self, x: ArrayLike, /) -> FloatArray:
        """Return the density."""

    def cdf(self, x: ArrayLike, /) -> FloatArray:
        """Return the distribution function."""


class Recognised(NamedTuple):
    """A slab's implementation, with its centre and its scale."""

    slab: Slab
    loc: float
    scale: float


def frozen(law: Any) -> Frozen:
    """Return a continuous distribution under the method names of a frozen one."""
    from scipy import stats

    family = getattr(law, "dist", law)
    if isinstance(family, stats.rv_continuous) and not (family is law and family.numargs):
        return law
    # The new classes have no public base class. Their discrete members have mass at the median.
    new = hasattr(law, "icdf") and not isinstance(law, type)
    if new and not (hasattr(law, "pmf") and np.any(law.pmf(law.median()) > 0)):
        same = ("logpdf", "cdf", "support", "median", "mean")
        renamed = {"ppf": law.icdf, "sf": law.ccdf, "std": law.standard_deviation}
        return SimpleNamespace(**{name: getattr(law, name) for name in same}, **renamed)
    raise ValueError(
        "slab must be a frozen continuous scipy distribution, such as "
        f"scipy.stats.laplace(scale=2) or scipy.stats.Normal(sigma=2), got {law!r}"
    )


def recognise(law: Any) -> Recognised:
    """Return the best implementation of a distribution, or of a mixture that is already one."""
    if isinstance(law, MixtureSlab):
        return Recognised(law, float(np.abs(law.loc).max()), float(law.scale.min()))
    from scipy import stats

    methods, kind = frozen(law), type(getattr(law, "dist", None))
    if isinstance(law, stats.Mixture) and all(isinstance(c, stats.Normal) for c in law.components):
        rows = np.array([recognise(part)[1:] for part in law.components])[law.weights > 0]
        return recognise(MixtureSlab(law.weights[law.weights > 0], *rows.T))
    if isinstance(law, stats.Normal):
        kind, loc, scale = type(stats.norm), law.mean(), law.standard_deviation()
    elif kind in (type(stats.laplace), type(stats.norm), type(stats.cauchy)):
        given = {"loc": 0, "scale": 1} | dict(zip(("loc", "scale"), law.args, strict=False))
        loc, scale = ((given | law.kwds)[name] for name in ("loc", "scale"))
    else:
        with np.errstate(invalid="ignore"):
            loc, scale = methods.median(), (methods.ppf(0.75) - methods.ppf(0.25)) / 2
    if np.ndim(loc) or np.ndim(scale):
        raise ValueError("slab must be one distribution, but its parameters are arrays")
    loc, scale = float(loc), float(scale)
    if not (math.isfinite(loc) and 0 < scale < math.inf):
        raise ValueError("slab has invalid parameters: it needs a finite centre and positive scale")
    slab: Slab
    if kind is type(stats.laplace):
        slab = LaplaceSlab(loc, scale)
    elif kind is type(stats.norm):
        slab = NormalSlab(loc, scale)
    elif kind is type(stats.cauchy):
        slab = CauchySlab(methods, loc, scale)
    else:
        slab = QuadratureSlab(methods)
    return Recognised(slab, loc, scale)


def as_distribution(mixture: MixtureSlab) -> Distribution:
    """Return a mixture as scipy's."""
    from scipy import stats

    pairs = zip(mixture.loc, mixture.scale, strict=True)
    return stats.Mixture([stats.Normal(mu=m, sigma=s) for m, s in pairs], weights=mixture.weight)
