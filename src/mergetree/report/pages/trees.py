"""The figures of ``cluster`` that show its tree."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mergetree import plot
from mergetree.analysis.cluster import Findings
from mergetree.hierarchy.dots import mergegram_nodes
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.plot.colours import INK
from mergetree.plot.dendrograms import MOST_NAMED_TIPS, sideways_size
from mergetree.plot.heatmaps import MOST_NAMED_COLUMNS
from mergetree.report.cluster import title
from mergetree.report.figures import WIDE, Dots, Drawing
from mergetree.runtime.arrays import Array

_NAMED_DOTS, _HEAT_ROWS, _HEAT_NAMES = 1000, 1000, 60


def tree_drawings(findings: Findings) -> Iterator[Drawing]:
    """Draw the dendrogram, the heat map of a small table, and the mergegram."""
    if findings.clustering.is_approximate:
        return  # Each states heights, which only the exact tree has.
    clustering, tree, survival = findings.clustering, findings.clustering.tree, findings.survival
    is_certified = survival and findings.errors and survival.tree is tree
    certificate = survival.certificate if survival and is_certified else None
    names = findings.dataset.used if findings.row_names is None else findings.row_names
    yield dendrogram_drawing(
        "dendrogram",
        tree,
        findings.level.numbers,
        names,
        clustering.height,
        certificate=certificate,
    )
    yield from _heat_map(findings)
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
    """Turn a tree with names on its side, and let it grow with them."""
    is_whole = tree.n_points <= MOST_NAMED_TIPS

    def draw(ax: Axes) -> None:
        plot.dendrogram(tree, labels, names=names, sideways=is_whole, ax=ax, **options)
        if height is not None and np.isfinite(height):
            draw_line = ax.axvline if is_whole else ax.axhline
            draw_line(height, color=INK, linewidth=0.7, linestyle="--")

    caption = "The dendrogram: the height at which branches merge."
    if not is_whole:
        caption += " Only the larger branches and clusters are drawn."
    if height is not None:
        caption += " The dashed line is the cut."
    if options.get("certificate"):
        caption += " Yellow shows how far the stated error can move a merge."
    return Drawing(name, draw, caption, sideways_size(names) if is_whole else WIDE)


def _heat_map(findings: Findings) -> Iterator[Drawing]:
    dataset, clustering = findings.dataset, findings.clustering
    n, d = len(dataset.used), len(dataset.columns)
    if (
        not dataset.has_dense_rows
        or dataset.recipe.holds_vectors
        or dataset.recipe.box
        or dataset.metric in ("haversine", "cosine")
        or not (2 < n <= _HEAT_ROWS and d > 1)
    ):
        return
    values, level = dataset.values(), findings.level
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
    classes = {each.column: np.array(each.values)[each.codes] for each in level.classes[:2]}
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
    yield Drawing(
        "heatmap",
        lambda ax: plot.heatmap(tree, values, level.numbers, ax=ax, **options),
        caption,
        (width, height),
    )


def _node_title(findings: Findings, node: int) -> str:
    members = findings.clustering.tree.members(node)
    first = title(findings, members[0])
    return first if len(members) == 1 else f"{len(members):,} rows, among them {first}"
