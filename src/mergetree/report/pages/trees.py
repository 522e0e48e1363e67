"""The figures of ``cluster`` that show its tree."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mergetree import plot
from mergetree.analysis.cluster import Findings
from mergetree.analysis.levels import Level
from mergetree.hierarchy.dots import mergegram_nodes
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.plot.colours import INK
from mergetree.plot.dendrograms import MOST_NAMED_TIPS, sideways_size
from mergetree.plot.heatmaps import MOST_NAMED_COLUMNS
from mergetree.report.cluster import title
from mergetree.report.descriptions import shortened
from mergetree.report.figures import SMALL, Dots, Drawing
from mergetree.runtime.arrays import Array

_NAMED_DOTS, _HEAT_ROWS, _HEAT_NAMES = 1000, 1000, 60
_LONGEST_ON_A_PHONE, _COLUMNS_ON_A_PHONE = 18, 16
_CONDENSED = SMALL[0], 5.8


def dendrogram_of(findings: Findings, level: Level) -> Drawing:
    """Draw the dendrogram in the colours of a level."""
    clustering = findings.partition
    names = findings.dataset.used if findings.row_names is None else findings.row_names
    return dendrogram_drawing(
        "dendrogram",
        clustering.tree,
        level.numbers,
        names,
        clustering.height,
        certificate=_certificate(findings),
    )


def _certificate(findings: Findings) -> Any:
    survival = findings.survival if findings.errors else None
    return survival.certificate if survival and survival.tree is findings.partition.tree else None


def specialist_drawings(findings: Findings) -> Iterator[Drawing]:
    """Draw the mergegram, and the lengths of the edges where they were tested."""
    tree, certificate = findings.partition.tree, _certificate(findings)
    units = "value" if tree.origin.kind == "field" else "distance"
    nodes, dots = mergegram_nodes(tree.nodes), tree.mergegram(units).dots
    lives = np.abs(dots[:, 1] - dots[:, 0])
    longest = np.argsort(-np.where(lives < np.inf, lives, -1), kind="stable")
    longest = longest[: min(_NAMED_DOTS, int((lives < np.inf).sum()))]
    caption = (
        "The mergegram: a dot for each group in the tree, at the heights where it forms (birth) "
        "and where it merges (death). The further from the diagonal, the more isolated. "
        "Larger dots stand for several."
    )
    if certificate:
        caption += " Those in the yellow band may vanish within the stated error."
    yield Drawing(
        "mergegram",
        lambda ax: plot.mergegram(
            tree, labels=findings.level.numbers, certificate=certificate, units=units, ax=ax
        ),
        caption,
        dots=Dots(dots[longest], [_node_title(findings, node) for node in nodes[longest].tolist()]),
    )
    if (tendency := findings.tendency) and tendency.rows_tested:
        caption = (
            "Edge lengths, beside those of two kinds of data without clusters. Shorter edges show "
            "unevenness, which is not yet clusters."
        )
        yield Drawing("edge_lengths", lambda ax: plot.edge_lengths(tendency, ax=ax), caption)


def dendrogram_drawing(
    name: str,
    tree: ClusterTree,
    labels: Array | None,
    names: Array,
    height: float | None = None,
    **options: Any,
) -> Drawing:
    """Turn a tree on its side, and let it grow with its tips."""
    is_whole = tree.n_points <= MOST_NAMED_TIPS

    def draw(tips: Any, ax: Axes) -> None:
        plot.dendrogram(tree, labels, names=tips, sideways=True, ax=ax, **options)
        if height is not None and np.isfinite(height):
            ax.axvline(height, color=INK, linewidth=0.7, linestyle="--")

    caption = "The dendrogram: the distance at which branches merge."
    if not is_whole:
        caption += " Only the larger branches are drawn, so a cluster has more rows than they hold."
    if height is not None:
        caption += " The dashed line is the cut."
    if options.get("certificate"):
        caption += " Yellow shows how far the stated error can move a merge."
    if not is_whole:
        return Drawing(name, partial(draw, None), caption, _CONDENSED)
    narrow = partial(draw, [shortened(str(each), _LONGEST_ON_A_PHONE) for each in names])
    return Drawing(name, partial(draw, names), caption, sideways_size(names), draw_narrow=narrow)


def heat_map(findings: Findings) -> Iterator[Drawing]:
    """Draw a small table, cell by cell."""
    dataset, clustering = findings.dataset, findings.partition
    n, d = len(dataset.used), len(dataset.columns)
    if (
        not dataset.has_dense_rows
        or dataset.recipe.holds_vectors
        or dataset.recipe.box
        or dataset.metric in ("haversine", "cosine")
        or not (2 < n <= _HEAT_ROWS and d > 1)
    ):
        return
    values, level = dataset.rows_for("A heat map").values(), findings.level
    tree, ordering = clustering.tree, "the tree"
    if tree.origin.kind != "linkage":
        tree, ordering = cluster_tree(values, scale="zscore", linkage="ward"), "Ward's linkage"
    caption = (
        f"The table. Each cluster is kept together, and its rows are ordered by {ordering}. "
        "The bars at the left show the clusters and any known classes."
    )
    if dataset.missing is not None:
        values = np.where(dataset.missing, np.nan, values)
        caption += " Grey cells are missing."
    names = findings.row_names if n <= _HEAT_NAMES else None
    classes = {each.column: np.array(each.values, object)[each.codes] for each in level.classes[:2]}
    entries = min(len(level.sizes), 12) + sum(
        min(len(each.values), 12) for each in level.classes[:2]
    )
    width, height = (3.4, 4.2) if names is None else sideways_size(names)
    width = max(width + 0.14 * min(d, MOST_NAMED_COLUMNS) - 1, width, 5.6)
    height += 1.2 + 0.07 * min(max(map(len, dataset.columns)), 30) + 0.09 * entries
    options: dict[str, Any] = {
        "names": names,
        "columns": dataset.columns,
        "classes": classes,
        "cluster_names": level.numbering.spread(level.names, ""),
    }
    short = [shortened(name, _LONGEST_ON_A_PHONE) for name in dataset.columns]
    narrow: dict[str, Any] = {"columns": short, "most_named": _COLUMNS_ON_A_PHONE}
    yield Drawing(
        "heatmap",
        lambda ax: plot.heatmap(tree, values, level.numbers, ax=ax, **options),
        caption,
        (width, height),
        draw_narrow=lambda ax: plot.heatmap(tree, values, level.numbers, ax=ax, **narrow),
    )


def _node_title(findings: Findings, node: int) -> str:
    members = findings.partition.tree.members(node)
    first = title(findings, members[0])
    return first if len(members) == 1 else f"{len(members):,} rows, among them {first}"
