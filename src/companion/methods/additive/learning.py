"""Learn from the data which functions of the covariates to remove."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from companion._common.types import FloatArray, IntArray
from companion.methods.additive import terms
from companion.methods.additive.adjustment import EXPLAINED, Adjustment, Groups
from companion.methods.additive.links import fitted_index, links_for
from companion.methods.additive.response import residual_of, scores_of
from companion.methods.additive.terms import Term, Variable
from companion.methods.scaling import normalise, standardised

_MAX_ROUNDS = 25
_MAX_CROSSED = 5
_MAX_KEPT = 2**16
# A term must lower the deviance by 2 for each function, as in AIC, and by this much more.
_ENTRY = 3.0
# What y may still hide is a few standard errors. Through a term that explains less than this
# share of a column, it moves that column's z-score by well under 1.
_HARMLESS_SHARE = 0.02


class Learner:
    """Forward selection of terms, for y and for the columns most like it.

    It starts from a spline or dummies for each covariate. The fitted mean under each link that
    suits y is always included. Each round then adds the step, finer spline, interaction or curve
    in the fitted index that best explains what is left of any target.

    Attributes
    ----------
    adjustment : Adjustment
        The projection away from everything chosen so far.
    """

    def __init__(
        self,
        y: FloatArray,
        strata: Adjustment,
        variables: list[Variable],
        clusters: IntArray | None,
    ) -> None:
        self._y, self._strata, self._variables = y, strata, variables
        self._clusters = None if clusters is None else Groups(clusters)
        self._links = links_for(y)
        self._terms = terms.starting_terms(variables, strata.freedom)
        self._chosen = strata.extended(np.vstack([term.rows for term in self._terms]))
        self._chosen.check_freedom()
        self._most = min(strata.freedom // 2, terms.MAX_TERMS)
        self._indexes = [np.zeros(len(y)) for _ in self._links]
        self._refit()
        self._offers: dict[tuple[Variable, ...], list[Term]] = {}
        self._batches = Variable("the strata", strata.strata.codes)

    @property
    def description(self) -> list[str]:
        """What is adjusted for, in words."""
        scales = [f"their sum on the {link.name} scale" for link, _ in self._links]
        names = [term.name for term in self._terms]
        start = len(self._variables)
        return list(dict.fromkeys(names[:start] + scales * self._linked + names[start:]))

    def _refit(self) -> None:
        self._indexes = indexes = [
            fitted_index(link, y, self._chosen, start)
            for (link, y), start in zip(self._links, self._indexes, strict=True)
        ]
        means = [link.mean(index) for (link, _), index in zip(self._links, indexes, strict=True)]
        self.adjustment = self._chosen.extended(np.array(means))
        self._linked = self.adjustment.freedom < self._chosen.freedom
        y = standardised(self._y)
        self._index = indexes[0] if indexes else y - self._chosen.remove(y.copy())

    def learn(self, columns: FloatArray) -> None:
        """Add terms until none helps to explain y, its scores, or the rows of `columns`."""
        for _ in range(_MAX_ROUNDS):
            y, now = self._y, self.adjustment
            if now.explains(y):
                return
            responses = np.array([residual_of(y, now), scores_of(y, now)])
            others = normalise(now.remove(columns.copy()), floor=EXPLAINED**0.5)
            # The columns may use half of the room, so that y's own structure always finds some.
            others = others[: len(others) * (2 * len(now.basis) < self._most)]
            # Structure too faint to show in y or in a column alone does harm if they share it.
            # Looking for it costs power, and so waits until the first fit has proved too plain.
            shared = normalise(responses[0] + np.sign(others @ responses[0])[:, None] * others)
            shared = shared[: len(shared) * (len(self._terms) > len(self._variables))]
            harmless = np.repeat([0, _HARMLESS_SHARE * now.freedom], [2 + len(shared), len(others)])
            best = self._best(np.vstack([responses, shared, others]), harmless)
            if best is None:
                return
            self._terms.append(best)
            self._chosen = self._chosen.extended(best.rows)
            self._refit()

    def _best(self, targets: FloatArray, harmless: FloatArray) -> Term | None:
        """Return the candidate whose deviance clears its bar by most, if any does."""
        room = self._most - len(self.adjustment.basis)
        found = []
        for term, entry in self._candidates(targets, room) if room > 0 else ():
            shares, size = self._explained(term, targets)
            deviances = (size / 2 - self.adjustment.freedom) * np.log1p(-shares.clip(max=1 - 1e-12))
            bars = 2 * size + entry + harmless
            if 0 < size <= room and (deviances > bars).any():
                found.append((deviances, bars, term))
        best, record = None, 0.0
        for deviances, bars, term in sorted(found, key=lambda one: (one[1] - one[0]).min()):
            if (deviances - bars).max() > record:
                merit = (deviances / self._inflation(term.rows, targets) - bars).max()
                if merit > record:
                    best, record = term, merit
        return best

    def _explained(self, term: Term, targets: FloatArray) -> tuple[FloatArray, int]:
        """Return the share of each target that a term explains, and the dimension that it adds."""
        from scipy.linalg import lapack

        strata, rows = self._strata.strata, term.rows
        overlaps, sums = rows @ self.adjustment.basis.T, strata.sums(rows)
        norms = np.sqrt(term.gram.diagonal())[:, None] + 1e-300
        gram = (term.gram - overlaps @ overlaps.T - sums / strata.sizes @ sums.T) / norms / norms.T
        if gram.diagonal().max() < 1e-9:
            return np.zeros(len(targets)), 0
        factor, pivots, size, _ = lapack.dpstrf(gram, tol=1e-9, lower=True)
        projections = (rows @ targets.T / norms)[pivots[:size] - 1]
        solved, _ = lapack.dtrtrs(factor[:size, :size], projections, lower=True)
        return (solved**2).sum(axis=0), size

    def _inflation(self, rows: FloatArray, targets: FloatArray) -> FloatArray:
        """Return the factor by which unequal variance and clusters raise each target's deviance."""
        new = self.adjustment.novel(rows)
        left = normalise(targets - targets @ new.T @ new)
        if self._clusters is None:
            variances = left**2 @ (new**2).sum(axis=0)
        else:
            sums = self._clusters.sums
            # A term that fits a few clusters leaves them no residual, so the usual size is a floor.
            usual = (sums(new) ** 2).sum() * ((sums(left) / self._clusters.sizes) ** 2).mean(axis=1)
            variances = np.maximum(usual, [(sums(new * one) ** 2).sum() for one in left])
        return np.maximum(variances * len(self._y) / max(len(new), 1), 1)

    def _candidates(self, targets: FloatArray, room: int) -> Iterator[tuple[Term, float]]:
        """Yield each term on offer, with the entry fee that its deviance must pay."""
        leading: dict[Variable, FloatArray] = {}
        for one in (one for one in self._variables if one.continuous):
            yield from ((term, _ENTRY) for term in self._kept((one,), one.refinements(room)))
            # A step is the best of as many as there are levels, and pays for the search.
            for term in one.steps(targets, self.adjustment):
                leading.setdefault(one, term.rows)
                yield term, 2 * np.log(len(one.levels))
        if len(self._variables) == len(self._batches.levels) == 1:
            return
        effects = self._effects()
        crossed = [one for one in self._variables if one.crossable]
        crossed.sort(key=lambda one: -float(effects[one.owner] @ effects[one.owner]))
        crossed = crossed[:_MAX_CROSSED] + [self._batches] * self._batches.crossable
        shapes = {one: self._shapes(one, effects) for one in crossed}
        # Each pair pays for the search among pairs.
        entry = _ENTRY + 2 * np.log(max(len(crossed) * (len(crossed) - 1) / 2, 1))
        for pair in itertools.combinations(sorted(crossed, key=lambda one: one.name), 2):
            surfaces = self._kept(pair, terms.surfaces(*pair, room))
            fitted = terms.interaction(*pair, [shapes[one] for one in pair])
            yield from ((term, entry) for term in [fitted, *surfaces])
            for one, other in (pair, pair[::-1]):
                if one in leading:
                    heights = np.vstack([np.ones(len(self._y)), other.factors(1)])
                    modified = terms.interaction(*pair, [leading[one], heights])
                    yield modified, entry + 2 * np.log(len(one.levels))
        index = Variable("their sum", standardised(self._index).round(9))
        for pieces in (1, 5):
            yield Term("a curve in their sum", index.spline(pieces)), _ENTRY

    def _shapes(self, variable: Variable, effects: dict[int | None, FloatArray]) -> FloatArray:
        """Return what another covariate may modify: its slope, its fitted effect and its steps."""
        rows = [variable.factors(1)]
        if variable.ordered:
            found = self._terms[len(self._variables) :]
            steps = [
                one.rows for one in found if one.owner == variable.owner and len(one.rows) == 1
            ]
            rows += [effects[variable.owner], *steps[:_MAX_CROSSED]]
        return np.vstack(rows)

    def _kept(self, key: tuple[Variable, ...], offers: Iterator[Term]) -> Iterable[Term]:
        """Return `offers`, and keep them for later rounds if the covariates are small."""
        if key not in self._offers and len(self._y) * len(self._variables) <= _MAX_KEPT:
            self._offers[key] = list(offers)
        return self._offers.get(key, offers)

    def _effects(self) -> dict[int | None, FloatArray]:
        """Split the fitted index into a function of each covariate."""
        own = [term for term in self._terms if term.owner is not None]
        rows = np.vstack([term.rows for term in own])
        owners = np.concatenate([np.full(len(term.rows), term.owner) for term in own])
        centred = self._strata.remove(rows.copy())
        gram = centred @ centred.T + 1e-3 * np.eye(len(rows))
        slopes = np.linalg.solve(gram, centred @ self._index)
        fits = {
            one.owner: slopes[at] @ rows[at]
            for one in self._variables
            for at in [owners == one.owner]
        }
        return {owner: fit - fit.mean() for owner, fit in fits.items()}
