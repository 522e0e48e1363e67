"""The map on the report of ``cluster``."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from mergetree import plot
from mergetree.analysis.charts import Chart
from mergetree.analysis.cluster import Findings
from mergetree.plot.networks import draw_rows, drawn_rows
from mergetree.plot.style import INK, NAMED_CLUSTERS, plain, prepared
from mergetree.report.cluster import title
from mergetree.report.figures import Dots, Picture, picture

_CAPTIONS = {
    "places": "The places.",
    "columns": "The rows in their two columns.",
    "components": "The first two principal components, which hold {share:.0%} of the variance.",
    "sammon": "Sammon's map of the distances, with stress {stress:.2g} (0 is faithful).",
    "neighbours": "A map on which each row lies beside its nearest neighbours. The sizes of its "
    "islands, and the distances between them, mean little.",
    "tree": "The spanning tree with its true edge lengths. Only distances along the lines have a "
    "meaning.",
}


def map_pictures(findings: Findings, most_ringed: int) -> Iterator[Picture]:
    """Draw the map, if the input allows one."""
    groups, colours = findings.groups, findings.colours
    if (chart := findings.chart) is None:
        return
    places, codes = chart.map.points, colours.codes if colours else None
    odd = np.array([outlier.row for outlier in groups.outliers[:most_ringed]], int)
    span = None if chart.kind == "neighbours" else groups.span

    def draw(ax: Axes) -> None:
        if span:
            plot.spanning_tree(
                span, places, groups.labels, color_by=codes, names=findings.names, ax=ax
            )
        else:
            draw_rows(prepared(ax), places, groups.labels, codes, findings.names)
        ax.scatter(places[odd, 0], places[odd, 1], 90, facecolors="none", edgecolors=INK, zorder=3)
        if titles := _axis_titles(findings, chart):
            ax.set(xlabel=titles[0], ylabel=titles[1])
        else:
            ax.set_axis_off()

    rows = np.union1d(drawn_rows(groups.labels), odd)
    names = [
        title(findings, row) + (f" ({colours.values[colours.codes[row]]})" if colours else "")
        for row in rows.tolist()
    ]
    remarks = {
        "Edges between clusters are dotted.": span is not None,
        "Outliers are ringed.": len(odd) > 0,
        "Noise is pale grey.": findings.noise > 0,
        "Clusters after the tenth share one dark grey.": len(findings.sizes) > NAMED_CLUSTERS
        and not colours,
        f"Dots are a sample of {len(rows):,} rows.": len(rows) < len(groups.labels),
    }
    share = 0 if chart.map.explained is None else chart.map.explained.sum()
    caption = _CAPTIONS[chart.kind].format(share=share, stress=chart.map.stress)
    caption = " ".join([caption, *(text for text, holds in remarks.items() if holds)])
    yield picture(draw, caption, Dots(places[rows], names), is_wide=True)


def _axis_titles(findings: Findings, chart: Chart) -> list[str]:
    dataset, origin = findings.dataset, findings.groups.tree.origin
    if chart.kind == "places":
        return ["longitude", "latitude"]
    if chart.kind == "columns":
        floors, scaled = dataset.log_floors or (0, 0), " (scaled)" if origin.scaling else ""
        return [
            plain(f"log {name}" if floor else name, 40) + scaled
            for name, floor in zip(dataset.columns, floors, strict=True)
        ]
    if chart.loadings is None or chart.map.explained is None:
        return []
    titles = []
    for number, (loadings, share) in enumerate(
        zip(chart.loadings, chart.map.explained, strict=True), 1
    ):
        is_named = origin.column_names and share > 1e-9
        leading = np.argsort(-np.abs(loadings), kind="stable")[: 3 if is_named else 0]
        follows = [
            f"{'+' if loadings[k] > 0 else '-'}{plain(origin.column_names[k], 18)}" for k in leading
        ]
        titles.append(f"component {number} ({share:.0%})\n{', '.join(follows)}".strip())
    return titles
