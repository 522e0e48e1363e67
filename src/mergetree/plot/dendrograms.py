"""The dendrogram, condensed where there are many points."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from mergetree.certificates.certificate import Certificate
from mergetree.hierarchy.cuts import NOISE, top_nodes
from mergetree.hierarchy.tree import ClusterTree, require_tree
from mergetree.plot import style
from mergetree.plot.colours import BAND, FAINT, INK, cluster_color
from mergetree.runtime.arrays import Flags, Floats, Indices

MOST_NAMED_TIPS, _CONDENSED_TIPS, _BANDS = 200, 40, 12


class _Branches(NamedTuple):
    """Runs of shown nodes without a fork, with children before parents."""

    tops: Indices
    bottoms: Floats
    parent: Indices
    x: Floats
    tips: Indices
    """The branches without children, from left to right."""


def dendrogram(
    tree: ClusterTree,
    labels: Any = None,
    *,
    certificate: Certificate | None = None,
    names: Any = None,
    support: Any = None,
    max_tips: int | None = None,
    sideways: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the tree, with multiway merges and the clusters' colours.

    Parameters
    ----------
    tree, labels, names
        The tree, and a cluster and a name for each row.
    certificate
        Draws a band that shows how far its error can move the largest merges.
    support
        From ``branch_support``. It is written on each branch in per cent.
    max_tips
        With more points than this, only the larger branches and clusters are drawn, each with its
        size. By default all of up to 200 points are drawn, and otherwise about 40 tips.
    sideways
        Whether the tips go down the side. By default they do if they are many and ``ax`` is not
        given, and the figure then grows to hold their names.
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
    >>> tree = mt.cluster_tree([0, 9, 1])
    >>> ax = mt.plot.dendrogram(tree, names=list("abc"), ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['b', 'a', 'c']
    """
    nodes, sign, n = require_tree(tree).nodes, tree.origin.sign, tree.n_points
    labels = style.row_labels(labels, n)
    max_tips = max_tips or (MOST_NAMED_TIPS if n <= MOST_NAMED_TIPS else _CONDENSED_TIPS)
    branches = _branches(tree, _shown_nodes(tree, labels, max_tips), labels)
    texts = _tip_texts(tree, branches.tops[branches.tips], labels, names)
    if sideways is None:
        sideways = ax is None and len(texts) > _CONDENSED_TIPS + 20
    ax = style.prepared(ax, sideways_size(texts) if sideways else None)
    turn = -1 if sideways else 1  # As a slice's step, it swaps x and y.
    x, deaths = branches.x, nodes.death[branches.tops]
    finite = np.concatenate([branches.bottoms, deaths[deaths < np.inf]])
    ceiling = finite.max() + 0.06 * (np.ptp(finite) or 1)
    heights = sign * np.column_stack([branches.bottoms, np.minimum(deaths, ceiling)])
    across = np.column_stack([x, x, x[branches.parent]])
    lines = np.stack([across, heights[:, [0, 1, 1]]][::turn], axis=2)
    owners = style.node_labels(tree, labels, branches.tops)
    widths = 0.8 + 2.2 * np.sqrt(nodes.size[branches.tops] / n)
    if n > max_tips:
        widths[owners != NOISE] += 1
    for part, look in style.by_cluster(owners):
        look["color"] = INK if look["color"] == FAINT else look["color"]
        ax.add_collection(LineCollection(list(lines[part]), linewidths=widths[part], **look))
    if certificate is not None:
        # The bands of all merges would cover the tree, so those of the largest stand for them.
        merges = np.flatnonzero(deaths < np.inf)
        merges = merges[np.argsort(-nodes.size[branches.tops[merges]], kind="stable")[:_BANDS]]
        low, high = certificate.interval(heights[merges, 1])
        sides = [across[merges][:, [1, 2, 2, 1]], np.column_stack([low, low, high, high])]
        bands = list(np.stack(sides[::turn], axis=2))
        ax.add_collection(PolyCollection(bands, facecolors=BAND, alpha=0.45, zorder=0))
    if (shares := tree.node_values("support", support)) is not None:
        for branch in np.flatnonzero((branches.tops >= n) & (deaths < np.inf)):
            # A branch may be a run of nodes, and the top one is the group that merges.
            node = branches.tops[branch]
            one, two = (x[branch], sign * nodes.birth[node])[::turn]
            text = f"{100 * shares[node]:.0f}"
            ax.annotate(text, (one, two), (2, 2), textcoords="offset points", fontsize="small")
    ground, tips = sign * finite.min() if sign < 0 else 0, branches.tips
    draw_stems = ax.hlines if sideways else ax.vlines
    colours = [cluster_color(owner) for owner in owners[tips]]
    draw_stems(x[tips], ground, heights[tips, 0], colours, ":", linewidth=0.7, zorder=0)
    _label_axes(ax, tree, texts, is_whole=bool((branches.tops[tips] < n).all()), sideways=sideways)
    return ax


def sideways_size(names: Any) -> tuple[float, float]:
    """Give the size in inches at which a dendrogram on its side shows all these names."""
    longest = max(map(len, style.distinct_texts(names)))
    return max(4.1, 3 + 0.075 * longest), max(2.4, 0.8 + 0.135 * len(names))


def _shown_nodes(tree: ClusterTree, labels: Indices, max_tips: int) -> Flags:
    nodes = tree.nodes
    is_child, largest_child = nodes.death < np.inf, np.zeros_like(nodes.size)
    np.maximum.at(largest_child, nodes.parent[is_child], nodes.size[is_child])
    # A node is a tip for each least size above its largest child's, up to its own.
    bins = tree.n_points + 2
    starts = np.bincount(largest_child + 1, minlength=bins)
    stops = np.bincount(nodes.size + 1, minlength=bins)
    tips = (starts - stops).cumsum()
    drawn = min(int((np.bincount(labels + 1)[1:] > 1).sum()), max_tips // 2)
    room = max_tips if tree.n_points <= max_tips else max_tips - drawn
    least = min(np.flatnonzero(tips > room).max(initial=0) + 1, nodes.size.max())
    is_shown = (nodes.size >= least) & (nodes.birth < np.inf)
    # A cluster that is smaller than that is drawn all the same, as its largest node.
    small = np.flatnonzero(~is_shown & (nodes.size > 1))
    small = small[np.argsort(-nodes.size[small], kind="stable")]
    found, first = np.unique(style.node_labels(tree, labels, small), return_index=True)
    largest = np.argsort(-np.bincount(labels + 1)[1:], kind="stable")[:drawn]
    is_missing = np.isin(found, largest)
    has_shown_child = np.bincount(nodes.parent[is_shown & is_child], minlength=len(is_shown)) > 0
    shown_tips = np.flatnonzero(is_shown & ~has_shown_child)
    is_missing &= ~np.isin(found, style.node_labels(tree, labels, shown_tips))
    for node in small[first[is_missing]].tolist():
        while not is_shown[node]:
            is_shown[node], node = True, nodes.parent[node]
    return is_shown if is_shown.any() else nodes.size == nodes.size.max()


def _branches(tree: ClusterTree, is_shown: Flags, labels: Indices) -> _Branches:
    nodes, is_child = tree.nodes, tree.nodes.death < np.inf
    children = np.bincount(nodes.parent[is_shown & is_child], minlength=len(is_shown))
    # A cluster ends its branch, or the rows that join it later would take its colour away.
    owners = np.full(len(is_shown), NOISE)
    owners[is_shown] = style.node_labels(tree, labels, np.flatnonzero(is_shown))
    is_top = (owners != NOISE) & (owners != owners[nodes.parent])
    runs_on = is_shown & is_child & (children[nodes.parent] == 1) & ~is_top
    is_lowest = is_shown.copy()
    is_lowest[nodes.parent[runs_on]] = False
    tops, lowest = np.flatnonzero(is_shown & ~runs_on), np.flatnonzero(is_lowest)
    top_of = top_nodes(nodes, runs_on)
    bottoms = np.empty(len(tops))
    bottoms[np.searchsorted(tops, top_of[lowest])] = np.nan_to_num(nodes.birth[lowest], posinf=0)
    parent = np.searchsorted(tops, top_of[nodes.parent[tops]])
    tips = np.setdiff1d(np.arange(len(tops)), parent[parent != np.arange(len(tops))])
    tips = tips[tree.layout.start[tops[tips]].argsort()]
    x, left, right = np.empty(len(tops)), np.full(len(tops), np.inf), np.full(len(tops), -np.inf)
    left[tips] = right[tips] = np.arange(len(tips))
    for branch, above in enumerate(parent.tolist()):
        x[branch] = (left[branch] + right[branch]) / 2
        left[above], right[above] = min(left[above], x[branch]), max(right[above], x[branch])
    return _Branches(tops, bottoms, parent, x, tips)


def _tip_texts(tree: ClusterTree, tips: Indices, labels: Indices, names: Any) -> list[str]:
    if (tips >= tree.n_points).any():
        if labels.min() == labels.max():
            return [f"{size:,}" for size in tree.nodes.size[tips]]
        # The tips hold only some of a cluster's rows, so its largest bears the size of the whole.
        texts, sizes = [""] * len(tips), np.bincount(labels + 1)[1:]
        owners = style.node_labels(tree, labels, tips)
        order = np.argsort(-tree.nodes.size[tips], kind="stable")
        for place in order[np.unique(owners[order], return_index=True)[1]]:
            if owners[place] != NOISE:
                texts[place] = f"cluster {owners[place]} ({sizes[owners[place]]:,})"
        return texts
    if names is None:
        return style.distinct_texts(tips)
    return style.distinct_texts(style.one_each("names", names, tree.n_points)[tips])


def _label_axes(
    ax: Axes, tree: ClusterTree, texts: list[str], *, is_whole: bool, sideways: bool
) -> None:
    along, up = (ax.yaxis, ax.xaxis) if sideways else (ax.xaxis, ax.yaxis)
    set_height_scale = ax.set_xscale if sideways else ax.set_yscale
    set_height_scale(**style.height_scale(tree.origin.sign * tree.nodes.birth))
    ax.autoscale_view()
    if sideways:
        ax.set_ylim(len(texts), -1)
    else:
        ax.set_xlim(-1, len(texts))
    points = (ax.figure.bbox.height if sideways else ax.bbox.width) * 72 / ax.figure.dpi
    size = min(8.5, points / (len(texts) + 1))
    named = [place for place, text in enumerate(texts) if text or is_whole]  # Each tick is slow.
    along.set_ticks(
        named, [texts[place] for place in named], rotation=0 if sideways else 90, fontsize=size
    )
    along.set_label_text("" if is_whole else "the larger branches (numbers of rows)")
    along.set_tick_params(length=0)
    up.set_label_text(style.height_title(tree))
    ax.spines["left" if sideways else "bottom"].set_visible(False)
