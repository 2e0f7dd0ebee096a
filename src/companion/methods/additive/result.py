"""What `additive_test` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from companion._common.tabular import listing
from companion._common.types import FloatArray, IntArray
from companion.methods.additive.components import FittedEffect

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MEANINGS = {
    "no_effect": "no column changes the mean of y",
    "independence": "y is independent of the columns",
}
_listing = partial(listing, most=5, show=str)


@dataclass(frozen=True, eq=False, repr=False)
class AdditiveTestResult:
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
    column_scores, column_truncations : ndarray
        The score that ranks the columns, and the truncation at which each attains it.
    dropped : dict
        For each column left out, the reason.
    scheme_pvalues : dict
        The "permutation" p-value and, for "no_effect", the "sign_flip" one. `pvalue` is the
        larger, and the statistic, winning cell and evidence come from the same scheme.
    truncations, sparsities : tuple of int
        The grid of the scan.
    evidence : ndarray, shape (truncations, sparsities)
        Minus the log of each cell's own p-value, extrapolated below 0.05.
    components : tuple of FittedEffect
        The fitted effects of the three leading columns.
    n, n_resamples : int
        The numbers of rows and of resamples.
    """

    pvalue: float
    statistic: float
    null: str
    truncation: int
    sparsity: int
    columns: tuple[Hashable, ...]
    column_pvalues: FloatArray
    column_scores: FloatArray
    column_truncations: IntArray
    dropped: dict[Hashable, str]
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

    def plot(self) -> "Figure":
        """Draw the scan and the leading components on a new figure, and return it."""
        from companion.methods.additive.plot import plot_result

        return plot_result(self)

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
            "dropped": _listing([f"{label!r} ({why})" for label, why in self.dropped.items()]),
        }
        body = [f"  {name:<15}{text}" for name, text in lines.items() if text]
        return "\n".join([f"Additive test: n = {self.n}, p = {len(self.columns)}", *body])
