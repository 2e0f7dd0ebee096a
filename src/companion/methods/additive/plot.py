"""The figure of an `additive_test` result."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from companion._common.types import FloatArray
from companion.methods.additive.components import FittedEffect

_MAX_POINTS = 3000
_MAX_TICKS = 12
_MAX_LABEL = 30


def draw_components(components: Sequence[FittedEffect], pvalues: Sequence[float]) -> Axes:
    """Draw a new figure with a panel for each component, and return an empty one on their left."""
    panels = len(components)
    _, (first, *others) = plt.subplots(
        1,
        1 + panels,
        figsize=(4.2 + 2.8 * panels, 3.3),
        width_ratios=[1.3] + [1] * panels,
        layout="constrained",
    )
    for axes, component, pvalue in zip(others, components, pvalues, strict=True):
        _draw_component(axes, component)
        axes.set_title(f"familywise p = {pvalue:.3g}")
    others[0].set_ylabel("adjusted y, in standard deviations")
    return first


def draw_scan(
    axes: Axes,
    evidence: FloatArray,
    truncations: Sequence[int],
    sparsities: Sequence[int],
    winner: tuple[int, int],
) -> None:
    """Shade each cell by its evidence, and frame the `winner`, a truncation and a sparsity."""
    decades = evidence / np.log(10)
    image = axes.imshow(
        decades, origin="lower", aspect="auto", cmap="Blues", vmin=0, vmax=max(3, decades.max())
    )
    axes.figure.colorbar(image, ax=axes, label="-log10 of the cell's p-value")
    corner = sparsities.index(winner[1]) - 0.5, truncations.index(winner[0]) - 0.5
    axes.add_patch(Rectangle(corner, 1, 1, fill=False, ec="C1", lw=2.5, clip_on=False))
    axes.set_xticks(range(len(sparsities)), [*map(str, sparsities[:-1]), "all"])
    axes.set_yticks(range(len(truncations)), list(map(str, truncations)))
    axes.set(xlabel="sparsity", ylabel="truncation")
    axes.grid(False)


def _draw_component(axes: Axes, component: FittedEffect) -> None:
    x = component.x
    shown = slice(None, None, -(-len(x) // _MAX_POINTS))
    axes.plot(x[shown], component.partial[shown], ".", color="C0", alpha=0.4, markersize=4)
    values, first = np.unique(x, return_index=True)
    if component.levels:
        axes.plot(values, component.effect[first], "D", color="C1")
        ticks = range(0, len(component.levels), -(-len(component.levels) // _MAX_TICKS))
        names = [_short(component.levels[tick]) for tick in ticks]
        axes.set_xticks(ticks, names, rotation=45, ha="right", parse_math=False)
    else:
        axes.plot(values, component.effect[first], color="C1", linewidth=2)
        if x.dtype.kind in "MO":
            axes.tick_params(axis="x", labelrotation=45)
    label = component.label
    axes.set_xlabel(
        _short(label if isinstance(label, str) else f"column {label}"), parse_math=False
    )


def _short(text: str) -> str:
    return text if len(text) <= _MAX_LABEL else text[: _MAX_LABEL - 1] + "…"
