"""Figures with a slider, over curves that a notebook has already computed."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from companion.experiment.figures import subplots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Curves = Mapping[str, tuple[ArrayLike, ArrayLike]]
Style = Literal["line", "dashed", "points", "area"]

_MOST_NUMBERS = 20_000
_MATPLOTLIB = {"line": "-", "dashed": "--", "points": "o", "area": "-"}
_PLOTLY: dict[str, dict[str, Any]] = {
    "line": {"mode": "lines"},
    "dashed": {"mode": "lines", "line": {"dash": "dash"}},
    "points": {"mode": "markers", "marker": {"size": 6}},
    "area": {"mode": "lines", "fill": "toself"},
}


def _rounded(values: ArrayLike) -> list[float | None]:
    return [float(f"{x:.4g}") if np.isfinite(x) else None for x in np.ravel(values)]


@dataclass(frozen=True)
class Explorer:
    """Curves that change with a slider. Show it with `Report.explorer`.

    Parameters
    ----------
    slider : str
        What the slider sets. All text is plain, with no TeX.
    frames : dict
        For each position's label, the curves as ``{name: (x, y)}``, with the same names in each.
    xlabel, ylabel : str
        The axes' labels.
    start : str, optional
        The position shown first and in the still picture. By default the middle one.
    styles : dict, optional
        "line", "dashed", "points" or "area" (a closed outline) for a curve's name.
    xscale, yscale : {"linear", "log"}
        The axes' scales.
    xlim, ylim : pair of float, optional
        The axes' ends. By default they hold every frame, so that the axes stay still.

    Examples
    --------
    >>> x = np.linspace(0, 1, 20)
    >>> frames = {str(k): {"curve": (x, x**k)} for k in (1, 2, 3)}
    >>> Explorer("power", frames, xlabel="x", ylabel="y").still().axes[0].get_title()
    'power: 2'
    """

    slider: str
    frames: Mapping[str, Curves]
    _: KW_ONLY
    xlabel: str
    ylabel: str
    start: str | None = None
    styles: Mapping[str, Style] = field(default_factory=dict)
    xscale: str = "linear"
    yscale: str = "linear"
    xlim: tuple[float, float] | None = None
    ylim: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if len({tuple(curves) for curves in self.frames.values()}) != 1:
            raise ValueError("every frame needs the same curves, in the same order")
        if self._start not in self.frames:
            raise ValueError(f"start must be one of {list(self.frames)}, got {self.start!r}")
        size = sum(np.size(y) for curves in self.frames.values() for _, y in curves.values())
        if 2 * size > _MOST_NUMBERS:
            raise ValueError(f"an explorer stores at most {_MOST_NUMBERS} numbers, got {2 * size}")

    @property
    def _start(self) -> str:
        return list(self.frames)[len(self.frames) // 2] if self.start is None else self.start

    def still(self) -> "Figure":
        """The starting frame, as a matplotlib figure."""
        figure, ax = subplots(figsize=(6.4, 3.6))
        ax.set(xlabel=self.xlabel, ylabel=self.ylabel, xscale=self.xscale, yscale=self.yscale)
        for name, (x, y) in self.frames[self._start].items():
            style = self.styles.get(name, "line")
            (line,) = ax.plot(x, y, _MATPLOTLIB[style], label=name)
            if style == "area":
                ax.fill(x, y, color=line.get_color(), alpha=0.3)
        for curves in self.frames.values():
            for x, y in curves.values():
                ax.update_datalim(np.column_stack([np.ravel(x), np.ravel(y)]))
        ax.autoscale_view()
        ax.set(title=f"{self.slider}: {self._start}", xlim=self.xlim, ylim=self.ylim)
        figure.legend(loc="outside lower center", ncols=3)
        return figure

    def plotly(self) -> dict[str, Any]:
        """All the frames as plotly's JSON, with the still picture's axes and colours."""
        from matplotlib.colors import to_hex

        ax = self.still().axes[0]

        def axis(label: str, scale: str, ends: tuple[float, float]) -> dict[str, Any]:
            shown = _rounded(np.log10(ends) if scale == "log" else ends)
            options = {"automargin": True, "exponentformat": "power", "zeroline": False}
            return {"title": {"text": label}, "type": scale, "range": shown, **options}

        def points(label: str) -> dict[str, list[Any]]:
            pairs = self.frames[label].values()
            return {key: [_rounded(pair[k]) for pair in pairs] for k, key in enumerate("xy")}

        first = points(self._start)
        data = [
            {"name": name, "x": x, "y": y, **_PLOTLY[self.styles.get(name, "line")]}
            for name, x, y in zip(self.frames[self._start], first["x"], first["y"], strict=True)
        ]
        slider = {
            "active": list(self.frames).index(self._start),
            "currentvalue": {"prefix": f"{self.slider}: "},
            "pad": {"t": 45},
            "steps": [{"label": k, "method": "restyle", "args": [points(k)]} for k in self.frames],
        }
        layout = {
            "xaxis": axis(self.xlabel, self.xscale, ax.get_xlim()),
            "yaxis": axis(self.ylabel, self.yscale, ax.get_ylim()),
            "colorway": [to_hex(line.get_color()) for line in ax.lines],
            "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
            "margin": {"l": 10, "r": 20, "t": 30, "b": 10},
            "height": 480,
            "sliders": [slider],
        }
        return {"data": data, "layout": layout, "config": {"displayModeBar": False}}
