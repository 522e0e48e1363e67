"""The table itself, with its rows in the order of the dendrogram."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch

from mergetree.errors import InputError
from mergetree.hierarchy.cuts import members_of
from mergetree.hierarchy.tree import ClusterTree, cluster_tree, require_tree
from mergetree.plot import style
from mergetree.plot.colours import FAINT, INK, class_colours, cluster_color
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.space.numbers import as_table, column_names

MOST_NAMED_COLUMNS = 40
_MOST_IN_LEGEND = 12
_BAR = 0.05
"""The width of a bar of clusters or classes, as a share of the table's."""


def heatmap(
    tree: ClusterTree,
    X: Any,
    labels: Any = None,
    *,
    names: Any = None,
    columns: Sequence[str] = (),
    classes: Mapping[str, Any] | None = None,
    cluster_names: Sequence[str] = (),
    most_named: int = MOST_NAMED_COLUMNS,
    ax: Axes | None = None,
) -> Axes:
    """Draw each value in standard deviations from its column's mean. A missing one is grey.

    Parameters
    ----------
    tree, X
        The tree that orders the rows, and their values.
    labels
        Clusters, shown as a bar at the left. Each stays together: where the tree would scatter
        one, it orders only the rows inside, and the clusters are joined by their means.
    names, columns
        Names for the rows and the columns.
    classes, cluster_names
        A known class for each row under each title, shown as more bars, and a name for each cluster
        in the legend.
    most_named
        Of more columns, only an even sample gets its names.
    ax
        The Matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import mergetree as mt
    >>> from matplotlib.figure import Figure
    >>> X = [[0, 5], [9, 1], [1, 4]]
    >>> ax = mt.plot.heatmap(mt.cluster_tree(X), X, names=list("abc"), ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['b', 'a', 'c']
    """
    values = np.ma.masked_invalid(as_table(X).astype(float))
    (n, d), columns = values.shape, columns or column_names(X)
    if n != require_tree(tree).n_points:
        raise InputError(f"The tree has {tree.n_points:,} rows, and X has {n:,}.")
    ax = style.prepared(ax)
    scores = (values - values.mean(axis=0)) / values.std(axis=0).filled(1).clip(1e-300)
    clusters = style.row_labels(labels, n)
    order, row_gaps = _rows_by_cluster(tree, clusters, scores.filled(0))
    # The order of a long series, such as a spectrum, is itself the information.
    is_series = d > MOST_NAMED_COLUMNS and _follow_each_other(scores.filled(0))
    column_order, column_gaps = (
        (np.arange(d), np.empty(0)) if is_series else _linked(scores.filled(0).T)
    )
    look: dict[str, Any] = {"vmin": -2.5, "vmax": 2.5, "aspect": "auto", "interpolation": "nearest"}
    image = ax.imshow(scores[order][:, column_order], "RdBu_r", **look)
    legend: list[Patch] = []
    titles = []
    if labels is not None:
        _draw_bar(ax, 0, d, style.by_cluster(clusters[order]))
        titles.append("cluster")
        for label in np.unique(clusters)[:_MOST_IN_LEGEND].tolist():
            name = cluster_names[label] if 0 <= label < len(cluster_names) else ""
            text = "noise" if label < 0 else f"{label} {style.plain(name, 34)}"
            legend.append(Patch(color=cluster_color(label), label=text))
    colours = cycle(class_colours())
    for title, given in (classes or {}).items():
        cells = style.one_each(title, given, n).astype(np.dtypes.StringDType())[order]
        kinds, counts = np.unique(cells, return_counts=True)
        shown = dict(
            zip(kinds[np.argsort(-counts, kind="stable")][:_MOST_IN_LEGEND], colours, strict=False)
        )
        _draw_bar(ax, len(titles), d, [(cells == kind, {"color": c}) for kind, c in shown.items()])
        titles.append(style.plain(title, 30))
        legend += [
            Patch(color=c, label=style.plain(f"{title}: {kind}", 36)) for kind, c in shown.items()
        ]
    named = np.arange(0, d, -(-d // most_named))[: d if len(columns) else 0]
    headings = style.distinct_texts([columns[k] for k in column_order[named]], 30)
    bars = -0.5 - d * _BAR * (np.arange(len(titles)) + 0.6)
    ax.set_xticks([*named, *bars], headings + titles, rotation=90, fontsize="small")
    texts = [] if names is None else style.distinct_texts(style.one_each("names", names, n)[order])
    ax.set_yticks(range(len(texts)), texts, fontsize="small")
    ax.yaxis.tick_right()
    ax.set(xlim=(-0.5 - d * _BAR * len(titles), d - 0.5), ylim=(n - 0.5, -0.5))
    ax.set_facecolor(FAINT if values.mask.any() else "none")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    _draw_brackets(ax, row_gaps, is_beside=True)
    _draw_brackets(ax, column_gaps, is_beside=False)
    title = "standard deviations from the mean"
    ax.figure.colorbar(
        image, ax=ax, location="bottom", shrink=0.6, aspect=25, pad=0.01, label=title
    )
    if legend:
        is_managed = isinstance(ax.figure.get_layout_engine(), ConstrainedLayoutEngine)
        place: Any = "outside lower center" if is_managed else "lower center"
        ax.figure.legend(handles=legend, loc=place, ncols=2, frameon=False, fontsize="small")
    return ax


def _linked(rows: Floats) -> tuple[Indices, Floats]:
    """Order rows by Ward's tree, and give the height at which each meets the next."""
    layout = cluster_tree(rows, linkage="ward").layout
    return layout.order, layout.gaps


def _follow_each_other(scores: Floats) -> bool:
    return bool(np.median((scores[:, 1:] * scores[:, :-1]).mean(axis=0)) > 0.5)


def _rows_by_cluster(tree: ClusterTree, labels: Indices, scores: Floats) -> tuple[Indices, Floats]:
    order = tree.layout.order
    kinds, codes = np.unique(labels, return_inverse=True)
    if np.count_nonzero(np.diff(labels[order])) < len(kinds):
        return order, tree.layout.gaps
    cluster_order, cluster_gaps = _linked(
        np.array([scores[rows].mean(axis=0) for rows in members_of(codes)])
    )
    order = order[np.argsort(cluster_order.argsort()[codes[order]], kind="stable")]
    gaps, is_border = tree.merge_height(order[:-1], order[1:]), np.diff(labels[order]) != 0
    top = gaps[~is_border & (gaps < np.inf)].max(initial=0) or 1.0
    gaps = gaps.clip(max=top)
    gaps[is_border] = top * (1.1 + 0.6 * cluster_gaps / (cluster_gaps.max() or 1))
    return order, gaps


def _draw_bar(
    ax: Axes, place: int, width: int, parts: Iterable[tuple[Flags, dict[str, Any]]]
) -> None:
    left, right = (-0.5 - width * _BAR * (place + side) for side in (1, 0.2))
    for part, look in parts:
        runs = np.flatnonzero(np.diff(part, prepend=False, append=False)).reshape(-1, 2) - 0.5
        bars = [[(left, a), (left, b), (right, b), (right, a)] for a, b in runs]
        ax.add_collection(PolyCollection(bars, linewidths=0, **look))


def _draw_brackets(ax: Axes, gaps: Floats, *, is_beside: bool) -> None:
    """Draw a dendrogram in the margin, from the height at which each tip meets the next."""
    if not len(gaps):
        return
    top = gaps[gaps < np.inf].max(initial=0) or 1.0
    heights = np.minimum(gaps / top, 1.1)
    other_end = list(range(len(gaps) + 1))
    summit = {tip: (float(tip), 0.0) for tip in other_end}
    lines = []
    for gap in np.argsort(heights, kind="stable").tolist():
        first, last = other_end[gap], other_end[gap + 1]
        (a, below_a), (b, below_b), height = summit[first], summit[gap + 1], heights[gap]
        lines.append([(a, below_a), (a, height), (b, height), (b, below_b)])
        other_end[first], other_end[last] = last, first
        summit[first] = (a + b) / 2, height
    if is_beside:
        margin = ax.inset_axes((-0.2, 0, 0.195, 1), xlim=(1.12, 0), ylim=ax.get_ylim())
    else:
        margin = ax.inset_axes((0, 1.005, 1, 0.1), xlim=ax.get_xlim(), ylim=(0, 1.12))
    corners = np.array(lines)[..., :: -1 if is_beside else 1]
    margin.add_collection(LineCollection(list(corners), colors=INK, linewidths=0.6))
    margin.set_axis_off()
