"""The picture of a sparse posterior."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from companion._common.types import FloatArray
from companion.posterior.laws import Distribution

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.transforms import Bbox

_MOST_LABELS = 8


class Drawn(Protocol):
    """What the picture needs of a posterior."""

    x: FloatArray
    index: "pd.Index | None"
    learned: tuple[str, ...]

    @property
    def median(self) -> FloatArray: ...
    @property
    def log_odds(self) -> FloatArray: ...
    @property
    def inclusion(self) -> FloatArray: ...
    @property
    def slab(self) -> Distribution: ...


def plot_posterior(
    ax: "Axes", posterior: Drawn, interval: tuple[FloatArray, FloatArray], level: float
) -> "Axes":
    """Draw on `ax`, and return it."""
    x, median, (low, high) = posterior.x, posterior.median, interval
    shown = np.flatnonzero(posterior.log_odds > 0)
    many = x.size > 5000
    ax.plot(x, ".", color="0.65", markersize=2 if many else 4, rasterized=many, label="observation")
    ax.axhline(0, color="0.3", linewidth=0.8)
    ax.vlines(
        shown,
        low[shown],
        high[shown],
        color="C0",
        alpha=0.6 if shown.size < 200 else 0.15,
        rasterized=many,
        label=f"{100 * level:g}% interval",
    )
    label = "median, if inclusion > 1/2"
    size = 4 if shown.size < 200 else 2
    ax.plot(shown, median[shown], "o", color="C0", markersize=size, rasterized=many, label=label)
    if posterior.index is not None:
        strongest = shown[np.argsort(-posterior.log_odds[shown])[:_MOST_LABELS]]
        _label(ax, [(str(posterior.index[i]), i, median[i]) for i in strongest])
    ax.set(xlabel="position", ylabel="value")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small")
    if posterior.learned:
        _draw_prior(ax, posterior)
    return ax


def _draw_prior(ax: "Axes", posterior: Drawn) -> None:
    """Draw the slab sideways in the right margin, on the scale of the values."""
    ends = ax.get_ylim()
    edges = np.linspace(*ends, 201)
    side = ax.inset_axes((1.02, 0, 0.16, 1), sharey=ax)
    # Masses, unlike densities at points, cannot miss a narrow peak. The root keeps tails in view.
    height = np.sqrt(np.maximum(np.diff(posterior.slab.cdf(edges)), 0))
    side.fill_betweenx((edges[1:] + edges[:-1]) / 2, height, color="C1", alpha=0.7, linewidth=0)
    side.set(xticks=[], ylim=ends, xlim=(0, None))
    origin = "learned" if "slab" in posterior.learned else "given"
    share = 100 * posterior.inclusion.mean()
    side.set_xlabel(f"{origin} slab\n(root of density)\n{share:.3g}% nonzero", fontsize="small")
    side.tick_params(left=False, labelleft=False)


def _label(ax: "Axes", points: list[tuple[str, float, float]]) -> None:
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
