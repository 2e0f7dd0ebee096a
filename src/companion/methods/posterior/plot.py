"""The picture of a sparse posterior."""

from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

if TYPE_CHECKING:
    from companion.methods.posterior.result import SparsePosterior

_MOST_LABELS = 8


def plot_posterior(posterior: "SparsePosterior", level: float, ax: Axes | None) -> Axes:
    """Draw on `ax`, or on a new figure, and return the axes."""
    low, high = posterior.interval(level)
    if ax is None:
        ax = plt.subplots(figsize=(8, 4), layout="constrained")[1]
    x, median = posterior.x, posterior.median
    shown = np.flatnonzero(posterior.log_odds > 0)
    many = x.size > 5000
    ax.plot(x, ".", color="0.65", markersize=2 if many else 4, rasterized=many, label="observation")
    ax.axhline(0, color="0.3", linewidth=0.8)
    ax.vlines(
        shown,
        low[shown],
        high[shown],
        color="C0",
        alpha=0.6,
        rasterized=many,
        label=f"{100 * level:g}% credible interval",
    )
    label = "posterior median, if inclusion > 1/2"
    ax.plot(shown, median[shown], "o", color="C0", markersize=4, rasterized=many, label=label)
    if posterior.index is not None:
        strongest = shown[np.argsort(-posterior.log_odds[shown])[:_MOST_LABELS]]
        _label(ax, [(str(posterior.index[i]), i, median[i]) for i in strongest])
    ax.set(xlabel="position", ylabel="value")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small")
    return ax


def _label(ax: Axes, points: list[tuple[str, float, float]]) -> None:
    """Name the points in turn, skipping a name that would overlap an earlier one."""
    ax.autoscale_view()
    taken: list[Bbox] = []
    for name, x, y in points:
        text = ax.annotate(
            name, (x, y), (4, 4), textcoords="offset points", fontsize="small", parse_math=False
        )
        box = text.get_window_extent().padded(2)
        if any(box.overlaps(other) for other in taken):
            text.remove()
        else:
            taken.append(box)
