"""The map of ``cluster``: its words, and its figure for a file."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from mergetree.analysis.charts import Chart
from mergetree.analysis.cluster import Findings
from mergetree.plot.colours import FAINT, INK, OTHERS, class_colours, cluster_color
from mergetree.plot.networks import draw_edges, draw_rows
from mergetree.plot.style import plain, prepared
from mergetree.report.figures import Drawing
from mergetree.runtime.arrays import Floats

_NAMED = 20
_TITLES = {
    "places": "geography",
    "columns": "two columns",
    "components": "principal components",
    "sammon": "Sammon's map",
    "neighbours": "neighbours",
    "tree": "spanning tree",
}
_CAPTIONS = {
    "places": "The places.",
    "columns": "The rows in two of their columns.",
    "components": "The first two principal components, which hold {share:.0%} of the variance.",
    "sammon": "Sammon's map of the distances, with stress {stress:.2g} (0 is faithful).",
    "neighbours": "A map on which each row lies beside its nearest neighbours. The sizes of its "
    "islands, and the distances between them, mean little.",
    "tree": "The spanning tree with its true edge lengths. "
    "Only distances along the lines have a meaning.",
}


def title_of(chart: Chart) -> str:
    """Name the kind of map."""
    return _TITLES[chart.kind]


def caption_of(chart: Chart) -> str:
    """Say how to read it."""
    share = 0 if chart.map.explained is None else chart.map.explained.sum()
    return _CAPTIONS[chart.kind].format(share=share, stress=chart.map.stress)


def axis_titles(findings: Findings, chart: Chart) -> list[str]:
    """Name the axes, if they have a meaning."""
    names = findings.partition.origin.column_names
    if chart.loadings is None or chart.map.explained is None:
        return list(chart.axes)
    titles = []
    components = zip(chart.loadings, chart.map.explained, strict=True)
    for number, (loadings, share) in enumerate(components, 1):
        leading = np.argsort(-np.abs(loadings), kind="stable")[: 2 if names and share > 1e-9 else 0]
        follows = [f"{'high' if loadings[k] > 0 else 'low'} {names[k]}" for k in leading]
        titles.append(", ".join([f"component {number} ({share:.0%})", *follows]))
    return titles


def map_drawings(findings: Findings) -> Iterator[Drawing]:
    """Draw the maps that the input allows."""
    for number, chart in enumerate(findings.charts):
        draw = partial(_draw, findings, chart)
        yield Drawing("geography" if number else "map", draw, caption_of(chart), (9.0, 5.4))


def _draw(findings: Findings, chart: Chart, ax: Axes) -> None:
    clustering, classes, places = findings.partition, findings.colours, chart.map.points
    named, legend = findings.level.descriptions[:_NAMED], {}
    for label, each in enumerate(named):
        name = plain(findings.level.names[label], 44)
        number = findings.level.numbering.number(label)
        legend[f"{number} ({len(each.members):,}) {name}"] = cluster_color(number)
    if findings.level.noise:
        legend["noise"] = FAINT
    colours = None
    if classes:
        palette = [*class_colours(), OTHERS]
        colours = np.array(palette)[classes.codes.clip(max=len(palette) - 1)]
        legend = dict(zip(map(plain, classes.values), palette[:-1], strict=False))
    if chart.kind == "tree" and clustering.span:
        draw_edges(ax, clustering.span, places, findings.level.numbers)
    draw_rows(prepared(ax), places, findings.level.numbers, colours, findings.row_names)
    far = [outlier.row for outlier in findings.outliers[:50]]
    ax.scatter(places[far, 0], places[far, 1], 90, facecolors="none", edgecolors=INK, zorder=3)
    if findings.level.is_split:
        for label, each in enumerate(named):
            _number_cluster(ax, findings.level.numbering.number(label), places[each.members])
    handles = [ax.scatter([], [], 30, color=colour) for colour in legend.values()]
    title = plain(classes.column) if classes else "cluster (rows)"
    ax.figure.legend(
        handles,
        legend,
        title=title,
        frameon=False,
        fontsize="small",
        loc="outside right upper",
        alignment="left",
    )
    ax.set_aspect(chart.stretch, "datalim")
    if titles := axis_titles(findings, chart):
        ax.set(xlabel=plain(titles[0], 80), ylabel=plain(titles[1], 70))
    else:
        ax.set_axis_off()


def _number_cluster(ax: Axes, label: int, places: Floats) -> None:
    centre = places[np.linalg.norm(places - np.median(places, axis=0), axis=1).argmin()]
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none", "alpha": 0.75}
    ax.annotate(str(label), centre, ha="center", va="center", weight="bold", bbox=box, zorder=4)
