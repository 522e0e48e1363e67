"""Figures as inline SVG, whose clusters the page can highlight and whose dots it can name."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mergetree.runtime.arrays import Floats

_POINTS_PER_INCH = 72
_STYLE: Any = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.formatter.limits": (-3, 6),
    "font.family": "sans-serif",
    "text.usetex": False,
    "text.parse_math": True,  # So that the escaped $ of a user's text shows as $.
    "agg.path.chunksize": 20_000,
}


class Dots(NamedTuple):
    """Places in a figure's data coordinates, and what to call each."""

    places: Floats
    names: Sequence[str]


class Picture(NamedTuple):
    """A figure, with each named dot as x and y in the SVG's coordinates, and its name."""

    svg: Markup
    caption: str
    dots: list[tuple[float, float, str]]
    is_wide: bool


def picture(
    draw: Callable[[Axes], object], caption: str, dots: Dots | None = None, *, is_wide: bool = False
) -> Picture:
    """Draw one figure."""
    size, text = (8.4, 5.2) if is_wide else (4.6, 3.7), io.StringIO()
    with mpl.rc_context(_STYLE | {"svg.hashsalt": caption}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser sets the text, in its own fonts.
        figure = Figure(size, _POINTS_PER_INCH, layout="constrained")
        ax = figure.subplots()
        draw(ax)
        figure.savefig(
            text,
            format="svg",
            dpi=170,
            metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")),
        )
    svg = text.getvalue()
    svg = re.sub(r'<g id="cluster-(\w+)"', r'<g data-cluster="\1"', svg[svg.index("<svg") :])
    svg = re.sub(r'<g id="[\w.]+"', "<g", svg)  # They would repeat from figure to figure.
    named = []
    if dots is not None:
        x, y = ax.transData.transform(dots.places).T
        named = list(
            zip(
                x.round(1).tolist(),
                np.round(size[1] * _POINTS_PER_INCH - y, 1).tolist(),
                dots.names,
                strict=True,
            )
        )
    return Picture(Markup(svg), caption, named, is_wide)
