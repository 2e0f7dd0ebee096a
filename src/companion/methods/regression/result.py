"""The result of `coefficient_interval`."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from companion._common.tabular import listing
from companion._common.types import FloatArray, IntArray
from companion._common.validation import count
from companion.methods.regression.fits import RandomEffectsFit, SlopeFit
from companion.methods.result import Result, axes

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
    "max_share",
    "method",
)
_MOST_PLOTTED = 10


@dataclass(frozen=True)
class ColumnFit:
    """One column's fit, the `unit` that takes it to the user's scale, and what it rests on."""

    label: Hashable
    method: str
    fit: SlopeFit | RandomEffectsFit
    unit: float
    sparsity: int
    max_share: float
    controls: tuple[Hashable, ...]

    def numbers(self, alpha: float, sparsity: int, share: float) -> dict[str, float]:
        """Return the interval and its companions under an assumption, in the user's units."""
        assumed = share if isinstance(self.fit, RandomEffectsFit) else sparsity
        answer = self.fit.answer(assumed, alpha)
        numbers = {name: self.unit * value for name, value in answer._asdict().items()}
        if not (math.isfinite(numbers["high"] - numbers["low"]) and numbers["standard_error"] > 0):
            raise ValueError(
                f"the coefficient of X column {self.label!r} is out of range; rescale it"
            )
        return numbers | {"pvalue": min(max(answer.pvalue, float(np.finfo(float).tiny)), 1.0)}

    def summary(self, alpha: float) -> dict[str, Any]:
        """Return this column's entry of each field of the result."""
        return {
            **self.numbers(alpha, self.sparsity, self.max_share),
            "sparsity": self.sparsity,
            "max_share": self.max_share,
            "method": self.method,
            "column": self.label,
            "controls": self.controls,
        }


@dataclass(frozen=True, eq=False, repr=False)
class CoefficientInterval(Result):
    """Confidence intervals for regression coefficients.

    For a list of columns, the attributes from `estimate` to `method` are arrays, and `column`
    and `controls` are lists, with one entry a column.

    Attributes
    ----------
    estimate, low, high : float
        The coefficient and its interval, in units of y per unit of the column. Under "random
        effects" the interval need not be symmetric about the estimate.
    pvalue : float
        For a zero coefficient, under the same assumption as the interval.
    standard_error : float
        The estimate's random error, were the effect of the unselected columns known in size.
    bias_allowance : float
        The bias that an interval of this length can absorb and still keep its level.
    sparsity : int
        The assumed number of other columns that predict this one: all, unless you said otherwise.
    max_share : float
        The assumed largest share of the column's variance, given the controls, that unselected
        columns explain. It is 1 for the methods that do not need it.
    method : str
        "least squares", "random effects", "selection" (given a sparsity) or "known precision".
    column : label
        The column's label, or its position in an array.
    controls : tuple
        The columns adjusted for. Empty where "least squares" adjusts for all.
    confidence_level : float
        The level of each interval, taken on its own.
    dropped : tuple
        The constant columns, which were left out.

    Examples
    --------
    >>> import numpy as np
    >>> from companion import coefficient_interval
    >>> X = np.random.default_rng(0).standard_normal((100, 4))
    >>> result = coefficient_interval(X[:, :3], 2 * X[:, 0] + X[:, 3], [0, 1])
    >>> (result.to_frame().low > 0).tolist()
    [True, False]
    """

    estimate: float | FloatArray
    low: float | FloatArray
    high: float | FloatArray
    pvalue: float | FloatArray
    standard_error: float | FloatArray
    bias_allowance: float | FloatArray
    sparsity: int | IntArray
    max_share: float | FloatArray
    method: str | NDArray[np.str_]
    column: Hashable | list[Hashable]
    controls: tuple[Hashable, ...] | list[tuple[Hashable, ...]]
    confidence_level: float
    dropped: tuple[Hashable, ...]
    _fits: tuple[ColumnFit, ...] = field(repr=False)
    _clustered: bool = field(repr=False)

    @classmethod
    def _of(
        cls,
        fits: list[ColumnFit],
        several: bool,
        level: float,
        dropped: tuple[Hashable, ...],
        clustered: bool,
    ) -> "CoefficientInterval":
        rows = [fit.summary(1 - level) for fit in fits]
        fields = rows[0]
        if several:
            fields = {name: [row[name] for row in rows] for name in fields}
            fields |= {name: np.array(fields[name]) for name in _TABLE}
        fields |= {"_fits": tuple(fits), "_clustered": clustered}
        return cls(**fields, confidence_level=level, dropped=dropped)

    def to_frame(self) -> "pd.DataFrame":
        """Return a table with one row a column."""
        import pandas as pd

        index = pd.Index([fit.label for fit in self._fits], name="column", tupleize_cols=False)
        return pd.DataFrame({name: np.atleast_1d(getattr(self, name)) for name in _TABLE}, index)

    def _assumption(self) -> str:
        methods = {fit.method for fit in self._fits}
        if "random effects" in methods:
            shares = [fit.max_share for fit in self._fits if fit.method == "random effects"]
            span = " to ".join(dict.fromkeys(f"{100 * s:.3g}%" for s in (min(shares), max(shares))))
            return f"unselected columns explain at most {span} of the column's remaining variance"
        if "selection" in methods:
            return f"at most {self._fits[0].sparsity} other columns predict the column"
        if "known precision" in methods:
            return "the precision matrix is the one given"
        return "nothing about the other coefficients"

    def __repr__(self) -> str:
        shown = self.to_frame()[["estimate", "low", "high", "pvalue", "method"]]
        lines = [
            f"{100 * self.confidence_level:.10g}% confidence intervals, for a linear model with "
            f"independent {'clusters' if self._clustered else 'rows'}",
            shown.to_string(float_format="{:.4g}".format, max_rows=20),
            f"Assumed: {self._assumption()}.",
        ]
        if self.dropped:
            lines.append(f"Constant columns dropped: {listing(self.dropped)}")
        return "\n".join(lines)

    def plot(self, ax: "Axes | None" = None, *, max_sparsity: int | None = None) -> "Axes":
        """Draw the interval against what is assumed, and mark the one reported.

        The horizontal axis is `max_share`, or the sparsity if the method is "selection". The band
        is flat for the methods that assume neither.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; a new figure by default.
        max_sparsity : int, optional
            The end of an axis of sparsities; by default twice the sparsity assumed, or 10.

        Returns
        -------
        matplotlib Axes
        """
        from matplotlib.ticker import MaxNLocator

        if len(self._fits) > _MOST_PLOTTED:
            raise ValueError(f"plot draws at most {_MOST_PLOTTED} columns, got {len(self._fits)}")
        if max_sparsity is None:
            max_sparsity = max(10, 2 * int(np.max(self.sparsity)))
        by_sparsity = self._fits[0].method == "selection"
        grid = np.linspace(0, 1, 41) ** 2  # the interval grows like the root of a small share
        if by_sparsity:
            grid = np.linspace(0, count("max_sparsity", max_sparsity), 101).round()
        ax, alpha, marks = axes(ax), 1 - self.confidence_level, []
        for number, fit in enumerate(self._fits):
            reported, colour = fit.sparsity if by_sparsity else fit.max_share, f"C{number}"
            x = np.union1d(grid, [reported])
            rows = [fit.numbers(alpha, int(value), float(value)) for value in x]
            low, centre, high = np.array([[r["low"], r["estimate"], r["high"]] for r in rows]).T
            ax.fill_between(x, low, high, color=colour, alpha=0.2, lw=0)
            at = np.searchsorted(x, reported)
            arms = [[centre[at] - low[at]], [high[at] - centre[at]]]
            marks.append(ax.errorbar(reported, centre[at], arms, fmt="o", c=colour, capsize=4))
        ax.axhline(0, color="0.3", lw=0.8, ls=":")
        if by_sparsity:
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
            ax.set_xlabel("sparsity assumed: other columns that predict this one")
        else:
            ax.set_xlabel("largest share of the column that unselected columns explain")
        ax.set_ylabel(f"coefficient, with {100 * self.confidence_level:.10g}% interval")
        names = [f"column {fit.label} ({fit.method})" for fit in self._fits]
        for text in ax.legend(marks, names).get_texts():
            text.set_parse_math(False)
        return ax
