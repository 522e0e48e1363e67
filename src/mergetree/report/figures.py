"""Figures: as files, and as inline SVG in which a page can mark clusters and name dots."""

import io
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mergetree.runtime.arrays import Floats
from mergetree.runtime.choices import choose
from mergetree.runtime.files import protect_inputs, replacing
from mergetree.runtime.wording import listed

SMALL, WIDE = (4.1, 3.4), (7.6, 4.6)
"""Sizes in inches. The small one fits a phone, and a column of a journal."""
_POINTS_PER_INCH = 72
_STYLE: Any = {
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 10,
    "axes.formatter.limits": (-3, 6),
    "font.family": "sans-serif",
    "text.usetex": False,
    "text.parse_math": True,  # So that the escaped $ of a user's text shows as $.
    "agg.path.chunksize": 20_000,
}
_UNDATED: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
    "png": {},
}


class Dots(NamedTuple):
    """Places in a figure's data coordinates, and what to call each."""

    places: Floats
    names: Sequence[str]


class Drawing(NamedTuple):
    """A figure that is yet to be drawn. Its name is that of its file."""

    name: str
    draw: Callable[[Axes], object]
    caption: str
    size: tuple[float, float] = SMALL
    dots: Dots | None = None
    draw_narrow: Callable[[Axes], object] | None = None
    """For a phone, if a wide figure needs more than less width."""


class Picture(NamedTuple):
    """A drawing as SVG, with each named dot as x and y in the SVG's coordinates, and its name."""

    svg: Markup
    dots: list[tuple[float, float, str]]
    screens: str = ""
    """Wide or narrow, if it is only for those."""


def pictures(drawing: Drawing) -> list[Picture]:
    """Draw a figure for a page. Shrunk to a phone, a wide one would have unreadable text."""
    if drawing.size[0] <= SMALL[0]:
        return [_picture(drawing)]
    narrow = drawing._replace(
        name=f"narrow {drawing.name}",
        draw=drawing.draw_narrow or drawing.draw,
        size=(SMALL[0], drawing.size[1]),
    )
    return [_picture(drawing)._replace(screens="wide"), _picture(narrow)._replace(screens="narrow")]


def _picture(drawing: Drawing) -> Picture:
    text = io.StringIO()
    with _drawn(drawing, "svg") as (figure, ax):
        # Left to itself, savefig would lay the figure out twice, and draw it twice.
        FigureCanvasSVG(figure)
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(text, format="svg", dpi=170, metadata=_UNDATED["svg"])
    svg = text.getvalue()
    svg = re.sub(r'<g id="cluster-(\w+)"', r'<g data-cluster="\1"', svg[svg.index("<svg") :])
    svg = re.sub(r'<g id="[\w.]+"', "<g", svg)  # They would repeat from figure to figure.
    if drawing.dots is None:
        return Picture(Markup(svg), [])
    x, y = ax.transData.transform(drawing.dots.places).round(1).T
    y = np.round(drawing.size[1] * _POINTS_PER_INCH - y, 1)
    return Picture(Markup(svg), list(zip(x.tolist(), y.tolist(), drawing.dots.names, strict=True)))


def write_figures(
    folder: str | os.PathLike[str], form: str, drawings: Iterable[Drawing], inputs: Sequence[Path]
) -> list[Path]:
    """Write each figure as a file, once all have been drawn."""
    form, files = choose("figure format", form, _UNDATED), {}
    for drawing in drawings:
        with _drawn(drawing, form) as (figure, _):
            figure.savefig(content := io.BytesIO(), format=form, dpi=300, metadata=_UNDATED[form])
        files[Path(folder, f"{drawing.name}.{form}")] = content
    for path in files:
        protect_inputs(path, inputs)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        with replacing(path) as stream:
            stream.write(content.getvalue())
    return list(files)


def figure_lines(paths: list[Path]) -> list[str]:
    """Say what was written."""
    return ["", f"Wrote {listed([path.name for path in paths])} in {paths[0].parent}."]


@contextmanager
def _drawn(drawing: Drawing, form: str) -> Iterator[tuple[Figure, Axes]]:
    with mpl.rc_context(_STYLE | {"svg.hashsalt": drawing.name}), warnings.catch_warnings():
        if form == "svg":  # Its reader sets the text, in its own fonts.
            warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(drawing.size, _POINTS_PER_INCH, layout="constrained")
        drawing.draw(ax := figure.subplots())
        yield figure, ax
