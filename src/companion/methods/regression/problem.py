"""The choice of a method for each column, and the work that all columns share."""

import math
from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy as np

from companion._common.types import FloatArray, IntArray
from companion.methods.regression import discrete
from companion.methods.regression.allowance import Allowance, after_selection
from companion.methods.regression.columns import Columns
from companion.methods.regression.design import Design
from companion.methods.regression.errors import Errors, Slope
from companion.methods.regression.fits import RandomEffectsFit, SlopeFit
from companion.methods.regression.fixed import Fixed
from companion.methods.regression.least_squares import LinearFit, Regression, Reproduced
from companion.methods.regression.likelihood import Likelihood
from companion.methods.regression.result import ColumnFit
from companion.methods.regression.selection import Search
from companion.methods.regression.spectrum import Spectrum

_FEWEST_ROWS_TO_SELECT = 10
# A column that scores this much above 2 log p is unlikely to have passed by chance.
_MARGIN = 3


class Problem:
    """The checked data."""

    def __init__(self, design: Design, y: FloatArray, clusters: IntArray | None) -> None:
        n, self._design = len(y), design
        if n < 3:
            raise ValueError(f"X needs at least 3 rows, got {n}")
        fixed = Fixed(n, factors=list(design.factors.values()))
        if design.controls:
            forced = Columns(design.values[:, design.controls])
            numeric = forced.take(slice(None))
            fixed = Fixed(n, numeric, list(design.factors.values()), forced.tolerance)
        self.always = (*design.factors, *self.named(design.controls))
        if n - fixed.rank < 2:
            raise ValueError(f"the controls use up {fixed.rank} of the {n} rows, leaving too few")
        self.columns, self._response = Columns(design.values, fixed), Columns(y[:, None], fixed)
        if not self._response.varying[0]:
            cause = "constant" if self._response.constant[0] else "reproduced by the controls"
            raise ValueError(f"y is {cause}")
        self._y, self._cases = self._response.take([0])[:, 0], discrete.indicator(y)
        self._errors = Errors(fixed, clusters, discrete.smallest_jump(y) / self._response.scale[0])
        self._varying = np.flatnonzero(self.columns.varying).tolist()

    def named(self, positions: Iterable[int]) -> tuple[Hashable, ...]:
        """Return the labels of these columns."""
        return tuple(self._design.labels[j] for j in sorted(positions))

    @cached_property
    def _everything(self) -> Regression:
        return Regression(self.columns, self._varying, self._y)

    @cached_property
    def _search(self) -> Search:
        return Search(self.columns, self._response)

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum(self.columns)

    def fit(self, target: int, sparsity: int | None, share: float | None) -> ColumnFit:
        """Use least squares on all columns where it is affordable, whatever the values are."""
        n, p = self.columns.rows, len(self._varying)
        if n < min(p + 2, _FEWEST_ROWS_TO_SELECT):
            least = min(p + 2, _FEWEST_ROWS_TO_SELECT) + self.columns.n - n
            raise ValueError(f"X needs at least {least} rows for {p} columns, got {self.columns.n}")
        # With up to n / 2 columns, adjusting for all lengthens the interval by sqrt(2) at most.
        # It is also worth as much length as the allowance for a sparsity would add.
        price = 1 + (sparsity or 0) * math.log(p) / (2 * math.sqrt(n))
        if p <= n - 2 and (n <= max(2, price**2) * (n - p) or n < _FEWEST_ROWS_TO_SELECT):
            slope = self._coefficient(self._everything, target).slope(self._errors)
            return self._report(target, "least squares", SlopeFit(slope, Allowance()), p - 1, None)
        self._check_identified(target)
        if sparsity is not None:
            return self._select(target, sparsity)
        fit = self.random_effects(target, share, self._spectrum, target)
        seen = fit.fit.default_share if isinstance(fit.fit, RandomEffectsFit) else 0
        if self._spectrum.leans_on(target, seen):
            return self.random_effects(target, share, Spectrum(self.columns.without(target)), None)
        return fit

    def _check_identified(self, target: int) -> None:
        """Refuse a column that is reproduced by others, each too weakly for the search to see."""
        columns, log_p = self.columns, self._search.log_p
        regressions = [self._everything] if len(self._varying) <= columns.rows - 2 else []
        for others in columns.exclusive_with(target):
            if 0 < len(others) <= columns.rows // 2:
                regressions.append(Regression(columns, [*others, target], self._y))
        for regression in regressions:
            try:
                regression.coefficient(target)
            except Reproduced as error:
                # Columns with only a row or two of their own can add up to anything by chance.
                worth = [discrete.affordable_columns(columns.raw(j), log_p) for j in error.args[0]]
                if sum(worth) >= len(worth):
                    raise

    def _coefficient(self, regression: Regression, target: int) -> LinearFit:
        """Return the target's coefficient, adjusted also for any logistic means.

        A probability is seldom linear in the controls. If neither the column's mean nor y's is,
        what the two linear fits leave over is correlated, and passes for an effect.
        """
        plain = fit = regression.coefficient(target)
        fixed = self.columns.fixed
        for cases in (discrete.indicator(self.columns.raw(target)), self._cases):
            if cases is None:
                continue
            always, others = fixed.predictors(cases), plain.others()
            room = discrete.logistic_room(cases) - always.shape[1]
            if 0 <= room < others.shape[1] and 2 * regression.rank > len(self._varying):
                found = self._search.controls(target, [2 * self._search.log_p])
                others = np.linalg.qr(self.columns.take(found.sets[0]))[0]
            if -always.shape[1] < others.shape[1] <= room:
                mean = discrete.logistic_mean(cases, np.hstack([always, others]))
                if np.any(np.abs(cases - mean) > 0.5):  # separated cases have no logistic model
                    fit = fit.adjusted_for(fixed.remove(mean), self.columns.rows)
        return fit

    def random_effects(
        self, target: int, share: float | None, spectrum: Spectrum, position: int | None
    ) -> ColumnFit:
        """Adjust for the columns that stand out, and treat the effects of the rest as random.

        `position` is the target's place among the columns of `spectrum`, if it is one of them.
        """
        columns, log_p = self.columns, self._search.log_p
        thresholds = sorted([2 * log_p + _MARGIN, 4 * log_p])
        found = self._search.controls(target, thresholds, spectrum.correlated)
        likelihoods, others = [], len(self._varying) - 1
        for controls in found.sets:
            fit = self._coefficient(Regression(columns, [*controls, target], self._y), target)
            if np.linalg.norm(fit.residual) < columns.tolerance:  # no remainder is left to model
                exact = SlopeFit(fit.slope(self._errors), Allowance())
                return self._report(target, "least squares", exact, others, controls)
            likelihoods.append(Likelihood.of(fit, self._errors, spectrum, position, columns.rows))
        model = RandomEffectsFit(tuple(likelihoods))
        share = model.default_share if share is None else share
        return self._report(target, "random effects", model, others, found.sets[0], share)

    def _select(self, target: int, sparsity: int) -> ColumnFit:
        log_p = self._search.log_p
        found = self._search.controls(target, (2 * log_p, 2 * log_p + _MARGIN))
        regressions = [Regression(self.columns, [*kept, target], self._y) for kept in found.sets]
        slopes = [self._coefficient(each, target).slope(self._errors) for each in regressions]
        # A column that barely passed is as likely noise as signal. Averaging the fits with and
        # without such columns is steadier than either.
        estimate, error = np.mean([(slope.estimate, slope.error) for slope in slopes], axis=0)
        slope, allowance = after_selection(
            Slope(float(estimate), float(error), slopes[0].df),
            *regressions[0].squared_t(target),
            n=self.columns.rows,
            log_p=log_p,
            collinearity=found.collinearity,
        )
        fit = SlopeFit(slope, allowance)
        return self._report(target, "selection", fit, sparsity, found.sets[0])

    def fit_with_precision(self, target: int, row: FloatArray) -> ColumnFit:
        """Use ``X @ row``, which is uncorrelated with every other column, as an instrument."""
        columns = self.columns
        row = row / row[target]
        size = np.abs(row) * np.where(columns.varying, columns.scale, 0) / columns.scale[target]
        size[target] = 0
        # Adjusting for the row's largest entries takes their noise out of the estimate.
        support = np.flatnonzero(size > 1e-9)
        controls = support[np.argsort(-size[support])][: columns.rows // 4].tolist()
        linear = Regression(columns, controls, self._y).instrumented(
            columns.take([target])[:, 0], columns.combine(row) / columns.scale[target]
        )
        fit = SlopeFit(linear.slope(self._errors), Allowance())
        return self._report(target, "known precision", fit, len(support), controls)

    def _report(
        self,
        target: int,
        method: str,
        fit: SlopeFit | RandomEffectsFit,
        sparsity: int,
        controls: list[int] | None,
        share: float = 1.0,
    ) -> ColumnFit:
        unit = float(self._response.scale[0]) / float(self.columns.scale[target])
        named = () if controls is None else (*self.always, *self.named(controls))
        return ColumnFit(self._design.labels[target], method, fit, unit, sparsity, share, named)
