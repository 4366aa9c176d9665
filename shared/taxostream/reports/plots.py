"""Plots as SVG that can stand inside an HTML page."""

import io
import re
import warnings
from collections.abc import Callable

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2166ac", "#d9730d", "#8a929c"

_STYLE = {
    # The browser draws the text, so every script has a font.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e6e8eb",
    "legend.frameon": False,
}


def plot(description: str, draw: Callable[[Axes], None], *, inches: float = 5.4) -> Markup:
    """What `draw` puts on fresh axes, `inches` wide. `description` is for screen readers."""
    drawing = io.StringIO()
    with style.context(["default", _STYLE, {"svg.hashsalt": description}]):
        figure = Figure(figsize=(inches, 3.3), layout="constrained")
        draw(figure.subplots())
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(drawing, format="svg", metadata=metadata, transparent=True)
    svg = drawing.getvalue().partition("<svg ")[2]
    # Group ids would repeat from plot to plot, and the stylesheet would apply to the whole page.
    svg = re.sub(r'(?<=<g) id="[^"]*"|<style.*?</style>', "", svg)
    return Markup('<svg class="plot" role="img" aria-label="{}" ').format(description) + Markup(svg)
