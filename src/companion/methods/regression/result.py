"""The result of `coefficient_interval`."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from companion._common.tabular import listing
from companion._common.validation import count
from companion.methods.regression.allowance import Allowance, two_sided_tail
from companion.methods.regression.least_squares import Slope

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_TABLE = (
    "estimate",
    "low",
    "high",
    "pvalue",
    "standard_error",
    "bias_allowance",
    "sparsity",
    "method",
)
_MOST_PLOTTED = 10


@dataclass(frozen=True)
class ColumnFit:
    """One column's estimate in the user's units, and what it rests on."""

    label: Hashable
    method: str
    slope: Slope
    allowance: Allowance
    sparsity: int
    controls: tuple[Hashable, ...]

    def summary(self, alpha: float) -> dict[str, Any]:
        """Return this column's entry of each field of the result."""
        slope, bias = self.slope, self.allowance.bias(self.sparsity)
        half_width = self.allowance.half_width(slope, self.sparsity, alpha)
        pvalue = two_sided_tail(abs(slope.estimate) / slope.error, bias, slope.df)
        return {
            "estimate": slope.estimate,
            "low": slope.estimate - half_width,
            "high": slope.estimate + half_width,
            "pvalue": min(max(pvalue, float(np.finfo(float).tiny)), 1.0),
            "standard_error": slope.error,
            "bias_allowance": bias * slope.error,
            "sparsity": self.sparsity,
            "method": self.method,
            "column": self.label,
            "controls": self.controls,
        }


@dataclass(frozen=True, eq=False)
class CoefficientInterval:
    """Confidence intervals for regression coefficients.

    For a list of columns, the attributes from `estimate` to `method` are arrays, and `column`
    and `controls` are lists, with one entry a column.

    Attributes
    ----------
    estimate, low, high : float
        The coefficient and its interval, in units of y per unit of the column.
    pvalue : float
        For a zero coefficient, allowing for the same bias as the interval.
    standard_error : float
        The estimate's random error.
    bias_allowance : float
        The bias that the interval can absorb and still keep its level.
    sparsity : int
        The assumed number of other columns that predict this one.
    method : str
        "selection", "least squares" (on all columns) or "known precision".
    column : label
        The column's label, or its position in an array.
    controls : tuple
        The columns adjusted for. Empty for "least squares", which adjusts for all.
    confidence_level : float
        The level of each interval, taken on its own.
    dropped : tuple
        The constant columns, which were left out.
    """

    estimate: Any
    low: Any
    high: Any
    pvalue: Any
    standard_error: Any
    bias_allowance: Any
    sparsity: Any
    method: Any
    column: Any
    controls: Any
    confidence_level: float
    dropped: tuple[Hashable, ...]
    _fits: tuple[ColumnFit, ...] = field(repr=False)

    @classmethod
    def _of(
        cls, fits: list[ColumnFit], several: bool, level: float, dropped: tuple[Hashable, ...]
    ) -> "CoefficientInterval":
        rows = [fit.summary(1 - level) for fit in fits]
        fields = rows[0]
        if several:
            fields = {name: [row[name] for row in rows] for name in fields}
            fields |= {name: np.array(fields[name]) for name in _TABLE}
        return cls(**fields, confidence_level=level, dropped=dropped, _fits=tuple(fits))

    def to_frame(self) -> "pd.DataFrame":
        """Return a table with one row a column."""
        import pandas as pd

        index = pd.Index([fit.label for fit in self._fits], name="column", tupleize_cols=False)
        return pd.DataFrame({name: np.atleast_1d(getattr(self, name)) for name in _TABLE}, index)

    def __repr__(self) -> str:
        table = self.to_frame().to_string(float_format="{:.4g}".format, max_rows=20)
        lines = [f"{100 * self.confidence_level:.10g}% confidence intervals", table]
        if self.dropped:
            lines.append(f"Constant columns dropped: {listing(self.dropped)}")
        return "\n".join(lines)

    def plot(self, ax: "Axes | None" = None, *, max_sparsity: int | None = None) -> "Axes":
        """Draw the interval against the sparsity assumed, and mark the one reported.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; a new figure by default.
        max_sparsity : int, optional
            The end of the horizontal axis; by default twice the sparsity assumed, or 10.

        Returns
        -------
        matplotlib Axes
        """
        from matplotlib.ticker import MaxNLocator

        if len(self._fits) > _MOST_PLOTTED:
            raise ValueError(f"plot draws at most {_MOST_PLOTTED} columns, got {len(self._fits)}")
        if max_sparsity is None:
            max_sparsity = max(10, 2 * int(np.max(self.sparsity)))
        grid = np.unique(np.linspace(0, count("max_sparsity", max_sparsity), 101).round())
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        alpha, marks = 1 - self.confidence_level, []
        for number, fit in enumerate(self._fits):
            centre, colour = fit.slope.estimate, f"C{number}"
            half = np.array([fit.allowance.half_width(fit.slope, int(s), alpha) for s in grid])
            ax.fill_between(grid, centre - half, centre + half, color=colour, alpha=0.2, lw=0)
            ax.plot(grid[[0, -1]], [centre, centre], color=colour, lw=1)
            reported = fit.allowance.half_width(fit.slope, fit.sparsity, alpha)
            marks.append(ax.errorbar(fit.sparsity, centre, reported, fmt="o", c=colour, capsize=4))
        ax.axhline(0, color="0.3", lw=0.8, ls=":")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_xlabel("sparsity assumed: other columns that predict this one")
        ax.set_ylabel(f"coefficient, with {100 * self.confidence_level:.10g}% interval")
        names = [f"column {fit.label} ({fit.method})" for fit in self._fits]
        for text in ax.legend(marks, names).get_texts():
            text.set_parse_math(False)
        return ax
