"""The result of `sequence_test`: in words, as a table and as a picture."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy import special

from companion._common.types import FloatArray
from companion.methods.result import Result, axes
from companion.methods.sequence.description import Signal, describe

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_ASSUMED = {
    "any": "any correlation",
    "independent": "independent errors",
    "given": "the given correlation",
}
_SENTENCES = {
    "any": "It assumes normal errors, and allows any correlation between them.",
    "independent": "It assumes independent normal errors; correlation would count as signal.",
    "given": "It assumes normal errors with the given correlation.",
}
_SIGNALS = {
    "few large": "The signal looks like a few large means.",
    "many small": "The signal looks like many small means.",
    "many large": "The signal looks like many large means.",
    "unclear": "The data do not tell a few large means from many small ones.",
}
_DRAWN = 2000
_NAMED = 3


@dataclass(frozen=True, repr=False)
class SequenceTestResult(Result):
    """The outcome of `sequence_test`. Print it for the conclusion and what it assumes.

    Attributes
    ----------
    statistic : float
        Large values are evidence against the null. The sums are scaled to null variance 1.
    pvalue : float
        Exact for a single test, and conservative for a combination.
    log_pvalue : float
        Its natural logarithm, which stays finite where `pvalue` underflows to 0.
    method : str
        The method asked for.
    component : str or None
        For a combination, the test in it that gave the strongest evidence.
    correlation : {"any", "independent", "given"}
        What the p-value assumes of the errors.
    ordered : bool
        Whether tests of the first entries took part.
    independent_pvalue : float
        The p-value that the same method gives if the errors are taken to be independent.
    estimates, sigma, scores : ndarray
        The data, and their z scores.
    labels : pandas.Index or None
        The data's row labels.

    Examples
    --------
    >>> from companion import sequence_test
    >>> result = sequence_test([0.3, -1.2, 0.8, 0.1, -0.5, 4.9, 0.2, -0.7], sigma=1)
    >>> result.correlation, result.signal
    ('any', 'few large')
    >>> int(result.to_frame()["pvalue"].idxmin())
    5
    """

    statistic: float
    pvalue: float
    log_pvalue: float
    method: str
    component: str | None
    correlation: Literal["any", "independent", "given"]
    ordered: bool
    independent_pvalue: float
    estimates: FloatArray = field(compare=False)
    sigma: FloatArray = field(compare=False)
    scores: FloatArray = field(compare=False)
    labels: "pd.Index | None" = field(compare=False)

    @cached_property
    def signal(self) -> Signal:
        """The form that fits best: "few large", "many small", "many large" or "unclear".

        Few is at most sqrt(n) means, and large is above 3 standard errors. It describes a signal
        that the test has found, and is itself no test: correlated noise can look like many means.
        """
        return describe(self.scores)

    def __repr__(self) -> str:
        n = self.scores.size
        question = "the mean is" if n == 1 else f"all {n:,} means are"
        test = self.method if self.component is None else f"{self.method}; {self.component}"
        lines = [
            f"Test that {question} zero: p {_stated(self.pvalue)} ({test}).",
            _SENTENCES[self.correlation],
        ]
        if self.ordered:
            lines.append("It also assumes that the order of the rows was fixed before the data.")
        if self.correlation != "independent":
            lines.append(f"Independent errors would give p {_stated(self.independent_pvalue)}.")
        if self.pvalue <= 0.05 and n > 1:
            lines.append(_SIGNALS[self.signal])
        return "\n".join(lines)

    def to_frame(self) -> "pd.DataFrame":
        """Return each row's estimate, sigma, z score and own two-sided p-value, unadjusted."""
        import pandas as pd

        columns = {"estimate": self.estimates, "sigma": self.sigma, "z": self.scores}
        pvalues = 2 * special.ndtr(-np.abs(self.scores))
        return pd.DataFrame({**columns, "pvalue": pvalues}, index=self.labels)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the sorted abs(z) against those of noise, and name the largest that stand out.

        A few large means lift the right end off the line; many small ones tilt the whole curve.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        """
        ax = axes(ax)
        n = self.scores.size
        order = np.argsort(-np.abs(self.scores))
        ranks = (
            np.arange(n) if n <= _DRAWN else np.unique(np.geomspace(1, n, _DRAWN).astype(int)) - 1
        )
        expected = -special.ndtri((ranks + 0.5) / (2 * n))
        observed = np.abs(self.scores[order[ranks]])
        alone = -special.ndtri(0.05 / (2 * n))
        ax.plot([0, expected[0]], [0, expected[0]], color="0.4", lw=1, label="noise")
        ax.axhline(alone, color="0.4", lw=1, ls=":", label="Bonferroni, 5%")
        ax.plot(expected, observed, "o", ms=4, label="data")
        for rank in np.flatnonzero(observed[:_NAMED] > alone):
            row = order[rank]
            ax.annotate(
                f"row {row}" if self.labels is None else str(self.labels[row])[:30],
                (expected[rank], observed[rank]),
                xytext=(0.7, 0.95 - 0.07 * rank),
                textcoords="axes fraction",
                arrowprops={"arrowstyle": "-", "color": "0.6", "lw": 0.6, "relpos": (1, 0.5)},
                ha="right",
                va="center",
                fontsize="small",
                parse_math=False,
                usetex=False,
            )
        title = f"p {_stated(self.pvalue)}, under {_ASSUMED[self.correlation]}"
        ax.set(xlabel="|z| expected of noise", ylabel="|z| observed", title=title)
        ax.legend(loc="upper left", fontsize="small")
        return ax


def _stated(pvalue: float) -> str:
    return f"= {pvalue:.3g}" if pvalue > 1e-300 else "< 1e-300"
