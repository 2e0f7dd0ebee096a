"""The figures' one style, and their rendering to small, reproducible PNG files."""

import io
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE_DPI = 100
# For a reader's labels in scripts that the main font lacks, where these are installed.
_FALLBACKS = ("Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei", "Arial Unicode MS")


def use_theme() -> None:
    """Switch to the companion's seaborn theme, whose colours are safe for colour-blind readers.

    Examples
    --------
    >>> use_theme()
    """
    import seaborn
    from matplotlib.font_manager import get_font_names

    installed = get_font_names()
    style = {
        "font.family": ["DejaVu Sans", *(name for name in _FALLBACKS if name in installed)],
        "grid.color": "0.9",
        "legend.fontsize": 8,
        "legend.framealpha": 0.85,
        "lines.markersize": 4,
        "lines.linewidth": 1.5,
    }
    seaborn.set_theme("paper", "whitegrid", "colorblind", rc=style)


def subplots(
    rows: int = 1, columns: int = 1, *, figsize: tuple[float, float] | None = None, **options: Any
) -> tuple["Figure", Any]:
    """Like ``matplotlib.pyplot.subplots``, in the companion's theme and sizes.

    Parameters
    ----------
    rows, columns : int
        The grid of axes.
    figsize : pair of float, optional
        Inches. By default it grows with the grid, up to the width of a page.
    **options
        As in ``matplotlib.figure.Figure.subplots``.

    Examples
    --------
    >>> figure, (left, right) = subplots(1, 2, sharey=True)
    """
    from matplotlib.figure import Figure

    use_theme()
    size = figsize or (min(3.6 * columns + 1.6, 10.4), 3.0 * rows + 0.4)
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def render(figure: "Figure", density: int = 2) -> bytes:
    """The figure as a palette PNG with no metadata, `density` times as wide as on the page."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    # Where points are in line to within rounding error, as a power law is on log axes, that error
    # decides how Agg joins them. Seven digits keep it out of the picture.
    for line in (line for ax in figure.axes for line in ax.lines):
        fractions, exponents = np.frexp(np.transpose(line.get_xydata()))
        line.set_data(*np.ldexp(fractions.astype(np.float32).astype(float), exponents))
    figure.set_dpi(PAGE_DPI * density)
    with warnings.catch_warnings():
        # A letter that no installed font has shows as a box, which says as much as the warning.
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from font|Matplotlib currently does not"
        )
        pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    png = io.BytesIO()
    image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(png, "PNG")
    return png.getvalue()
