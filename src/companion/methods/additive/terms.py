"""Functions of the covariates, in groups that an adjustment can take or leave."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from companion._common.types import FloatArray, IntArray
from companion.methods.additive.adjustment import Adjustment
from companion.methods.additive.columns import Predictors
from companion.methods.scaling import rescaled

MAX_TERMS = 1000
_MAX_SPLINE = 100
_MAX_CROSSED_LEVELS = 12


@dataclass(eq=False)
class Term:
    """Some functions as rows, their description, and the one covariate that they describe."""

    name: str
    rows: FloatArray
    owner: int | None = None

    @cached_property
    def gram(self) -> FloatArray:
        """The inner products of the rows."""
        return self.rows @ self.rows.T


def dummies(codes: IntArray) -> FloatArray:
    """Return the indicator of each level."""
    return (codes == np.arange(codes.max() + 1)[:, None]).astype(np.float64)


class Variable:
    """A covariate, or an index made of several, and the functions of it that can be fitted."""

    def __init__(self, name: str, values: FloatArray | IntArray, owner: int | None = None) -> None:
        self.name, self.owner = name, owner
        self.ordered = values.dtype.kind == "f"
        self.levels, self.codes = np.unique(values, return_inverse=True)
        self.continuous = self.ordered and len(self.levels) > 4
        self.order = np.argsort(values)

    def spline(self, pieces: int, *, crowded: bool = False) -> FloatArray:
        """Return a cubic spline's basis, or dummies if there are no more levels than it has rows.

        Knots are at equally spaced quantiles, or `crowded` towards the extreme ones, where values
        are far apart and a fit is worst.
        """
        from scipy.interpolate import BSpline

        if not self.ordered or len(self.levels) <= pieces + 3:
            return dummies(self.codes)
        levels, places = rescaled(self.levels.astype(np.float64)), np.linspace(0, 1, pieces + 1)
        if crowded:
            places = (1 - np.cos(np.pi * places)) / 2
        places = np.concatenate([[0] * 3, places, [1] * 3]) * (len(levels) - 1)
        knots = np.interp(places, np.arange(len(levels)), levels)
        # Each level is in four of the functions.
        basis = BSpline.design_matrix(levels, knots, 3, extrapolate=True)
        which, values = (part.reshape(-1, 4)[self.codes] for part in (basis.indices, basis.data))
        rows = np.zeros((pieces + 3, len(self.codes)))
        np.put_along_axis(rows, which.T, values.T, axis=0)
        return rows

    def refinements(self, room: int) -> Iterator[Term]:
        """Yield splines of ever more pieces, while they fit in `room`."""
        pieces = round(len(self.codes) ** (1 / 3)) + 1
        while pieces + 3 <= min(room, _MAX_SPLINE) and pieces < 2 * len(self.levels):
            yield Term(f"a finer curve in {self.name}", self.spline(pieces), self.owner)
            pieces *= 2

    def steps(self, targets: FloatArray, adjustment: Adjustment) -> Iterator[Term]:
        """Yield the step that explains most of each target, which must be adjusted already."""
        cuts = np.flatnonzero(np.diff(self.codes[self.order]))
        # Running sums give the squared norm that each step keeps after the adjustment.
        strata = adjustment.strata
        own = strata.codes[self.order]
        grouped = np.argsort(own, kind="stable")
        earlier = np.empty(len(own))
        earlier[grouped] = (
            np.arange(len(own)) - (strata.sizes.cumsum() - strata.sizes)[own[grouped]]
        )
        overlaps = adjustment.basis.take(self.order, axis=1).cumsum(axis=1)
        left = np.cumsum(1 - (2 * earlier + 1) / strata.sizes[own])
        left = (left - np.einsum("ki,ki->i", overlaps, overlaps))[cuts]
        gains = targets[:, self.order].cumsum(axis=1)[:, cuts] ** 2 / np.maximum(left, 1e-6)
        for cut in dict.fromkeys(gains.argmax(axis=1).tolist()):
            rows = (self.codes > cut)[None].astype(np.float64)
            yield Term(f"a step in {self.name} above {self.levels[cut]:.4g}", rows, self.owner)

    def factors(self, count: int) -> FloatArray:
        """Return about `count` smooth functions, to multiply with those of another variable."""
        if not self.ordered:
            return dummies(self.codes)[1:]
        if count > 2:
            return self.spline(count - 2)[1:]
        tail = len(self.codes) // 200
        ends = self.codes[self.order[[tail, -1 - tail]]]
        codes = self.codes.clip(*ends) if np.ptp(ends) else self.codes
        values = rescaled(self.levels[codes].astype(np.float64))
        return np.cumprod([values - values.mean()] * count, axis=0)

    @property
    def crossable(self) -> bool:
        """Whether products with it are few enough to try."""
        return len(self.levels) > 1 and (self.ordered or len(self.levels) <= _MAX_CROSSED_LEVELS)


def interaction(first: Variable, second: Variable, factors: Sequence[FloatArray]) -> Term:
    """Return the products of some functions of one variable with some of the other."""
    rows = (factors[0][:, None] * factors[1]).reshape(-1, len(first.codes))
    return Term(f"the interaction of {first.name} and {second.name}", rows)


def surfaces(first: Variable, second: Variable, room: int) -> Iterator[Term]:
    """Yield ever finer interactions, from a plain product on, while they fit in `room`."""
    last = 0
    for count in (1, 2, 4, 7):
        factors = first.factors(count), second.factors(count)
        if last < (size := len(factors[0]) * len(factors[1])) <= room:
            last = size
            yield interaction(first, second, factors)


def read_variables(covariates: Predictors) -> list[Variable]:
    """Return one variable for each column."""
    variables = []
    for j, label in enumerate(covariates.labels):
        codes = covariates.codes.get(j)
        if codes is not None and codes.max() + 1 > min(covariates.n / 2, MAX_TERMS):
            raise ValueError(
                f"covariates column {label!r} has {codes.max() + 1} categories in "
                f"{covariates.n} rows, which is too many. If they are groups of rows, pass them "
                "as strata"
            )
        values = covariates.values(np.array([j]))[0] if codes is None else codes
        name = repr(label) if isinstance(label, str) else f"covariate {label}"
        variables.append(Variable(name, values, j))
    return variables


def starting_terms(variables: list[Variable], room: int) -> list[Term]:
    """Return dummies and cubic splines. The splines shrink to fit in half of `room` rows."""
    fixed = sum(len(one.levels) - 1 for one in variables if not one.ordered)
    needs = np.array([len(one.levels) - 1 for one in variables if one.ordered])
    size = round(len(variables[0].codes) ** (1 / 3)) + 3
    while size > 3 and np.minimum(needs, size).sum() > (min(room, MAX_TERMS) - fixed) / 2:
        size -= 1
    total = fixed + int(np.minimum(needs, size).sum())
    if total > MAX_TERMS:
        raise ValueError(f"the covariates need {total} spline and dummy terms, over {MAX_TERMS}")
    return [Term(one.name, one.spline(size - 2, crowded=True), one.owner) for one in variables]
