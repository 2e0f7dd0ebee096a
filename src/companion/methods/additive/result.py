"""What `additive_test` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from companion._common.tabular import listing
from companion._common.types import FloatArray, IntArray
from companion._common.validation import probability
from companion.methods.additive.components import FittedEffect
from companion.methods.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MEANINGS = {
    "no_effect": "no column changes the mean of y",
    "independence": "y is independent of the columns",
}
_listing = partial(listing, most=5, show=str)


@dataclass(frozen=True, eq=False, repr=False)
class AdditiveTestResult(Result):
    """The result of `additive_test`.

    Attributes
    ----------
    pvalue : float
        For the null that no column matters. It is at least 1 / (1 + n_resamples).
    statistic : float
        Minus the log of the weighted harmonic mean of the cells' p-values.
    null : str
        The null tested, "no_effect" or "independence".
    truncation, sparsity : int
        The cell that adds most to the statistic. A sparsity equal to the number of columns is the
        dense sum. They describe the evidence, and do not estimate the number of active columns.
    columns : tuple
        The labels of the columns tested, in their order in X.
    column_pvalues : ndarray
        For the null that a column has no effect when taken alone, with familywise error control.
    marginal_pvalues : ndarray
        The same without that control, from the resampled scores of all the columns pooled.
    column_scores, column_truncations : ndarray
        The score that ranks the columns, and the truncation at which each attains it.
    dropped : dict
        For each column left out, the reason.
    adjusted : tuple of str
        What was adjusted for, in words.
    scheme_pvalues : dict
        The p-value of each way of resampling: "permutation"; "score_flip" with covariates; for
        "no_effect", "sign_flip", and "weighted_permutation" if the noise's size follows a column.
        `pvalue` is the largest. The statistic, winning cell and evidence come from that scheme.
    truncations, sparsities : tuple of int
        The grid of the scan.
    evidence : ndarray, shape (truncations, sparsities)
        Minus the log of each cell's own p-value, extrapolated below 0.05.
    components : tuple of FittedEffect
        The fitted effects of the three leading columns.
    n, n_resamples : int
        The numbers of rows and of resamples drawn.

    Examples
    --------
    >>> from companion import additive_test
    >>> X = np.random.default_rng(0).normal(size=(200, 20))
    >>> result = additive_test(X, X[:, 3] ** 2, rng=0)
    >>> result.pvalue, int(result.to_frame().index[0])
    (0.001, 3)
    """

    pvalue: float
    statistic: float
    null: str
    truncation: int
    sparsity: int
    columns: tuple[Hashable, ...]
    column_pvalues: FloatArray
    marginal_pvalues: FloatArray
    column_scores: FloatArray
    column_truncations: IntArray
    dropped: dict[Hashable, str]
    adjusted: tuple[str, ...]
    scheme_pvalues: dict[str, float]
    truncations: tuple[int, ...]
    sparsities: tuple[int, ...]
    evidence: FloatArray
    components: tuple[FittedEffect, ...]
    n: int
    n_resamples: int

    def _ranking(self) -> IntArray:
        return np.lexsort((-self.column_scores, self.column_pvalues))

    def to_frame(self) -> "pd.DataFrame":
        """Return one row for each column tested, strongest first."""
        import pandas as pd

        values = {
            "pvalue": self.column_pvalues,
            "score": self.column_scores,
            "truncation": self.column_truncations,
        }
        index = pd.Index(self.columns, name="column", tupleize_cols=False)
        return pd.DataFrame(values, index=index).iloc[self._ranking()]

    def discoveries(self, fdr: float = 0.05) -> "pd.DataFrame":
        """List the columns that have an effect when taken alone, at a false discovery rate.

        This is Benjamini and Hochberg's procedure on `marginal_pvalues`. It draws no resample.

        Parameters
        ----------
        fdr : float
            The expected share of the list that is unrelated to y.

        Returns
        -------
        DataFrame
            The rows of `to_frame` that make the list, with `qvalue`, the least rate at which each
            does. They are in its order, and those that tie are in order of their scores.

        Examples
        --------
        >>> from companion import additive_test
        >>> X = np.random.default_rng(0).normal(size=(200, 20))
        >>> additive_test(X, 2 * X[:, 5] + X[:, 3], rng=0).discoveries(0.01).index.tolist()
        [5, 3]
        """
        from scipy import stats

        fdr = probability("fdr", fdr)
        qvalues = stats.false_discovery_control(self.marginal_pvalues)
        frame = self.to_frame().assign(qvalue=np.atleast_1d(qvalues)[self._ranking()])
        return frame[frame.qvalue <= fdr].sort_values(["qvalue", "score"], ascending=[True, False])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the evidence in each cell of the scan.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw it. By default it goes in a new figure, beside the leading effects.

        Returns
        -------
        Axes
            Those of the scan.
        """
        from companion.methods.additive import plot

        if ax is None:
            leading = self.column_pvalues[self._ranking()[: len(self.components)]]
            ax = plot.draw_components(self.components, leading.tolist())
        winner = self.truncation, self.sparsity
        plot.draw_scan(ax, self.evidence, self.truncations, self.sparsities, winner)
        ax.set_title(f"scan: p = {self.pvalue:.3g}")
        return ax

    def __repr__(self) -> str:
        floor = " (the smallest possible)" if self.pvalue < 1.5 / (1 + self.n_resamples) else ""
        dense = " (dense)" if self.sparsity == len(self.columns) > 1 else ""
        found = [
            f"{self.columns[i]!r} (p = {self.column_pvalues[i]:.3g})"
            for i in self._ranking()
            if self.column_pvalues[i] <= 0.05
        ]
        lines = {
            "null": f"{self.null}: {_MEANINGS[self.null]}",
            "p-value": f"{self.pvalue:.3g} from {self.n_resamples} resamples{floor}",
            "statistic": f"{self.statistic:.3g}",
            "winning cell": f"truncation {self.truncation}, sparsity {self.sparsity}{dense}",
            "columns at 5%": _listing(found) or "none, after familywise correction",
            "adjusted for": _listing(self.adjusted, most=12),
            "dropped": _listing([f"{label!r} ({why})" for label, why in self.dropped.items()]),
        }
        body = [f"  {name:<15}{text}" for name, text in lines.items() if text]
        return "\n".join([f"Additive test: n = {self.n}, p = {len(self.columns)}", *body])
