"""The dendrogram, condensed where there are many points."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from mergetree.certificates.certificate import Certificate
from mergetree.hierarchy.cuts import NOISE, top_nodes
from mergetree.hierarchy.tree import ClusterTree, require_tree
from mergetree.plot import style
from mergetree.runtime.arrays import Flags, Floats, Indices

_LABELLED_TIPS, _BANDS = 45, 12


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
    max_tips: int = 60,
    ax: Axes | None = None,
) -> Axes:
    """Draw the tree, with multiway merges, the clusters' colours and a certificate's band.

    With more points than ``max_tips``, only the larger branches are drawn, each down to the
    height at which it gets small, and the tips show their sizes in place of ``names``.
    ``support``, from ``branch_support``, is written on each branch in per cent.
    """
    ax, nodes, sign = style.prepared(ax), require_tree(tree).nodes, tree.origin.sign
    labels = style.row_labels(labels, tree.n_points)
    branches = _branches(tree, _shown_nodes(tree, labels, max_tips))
    x, deaths = branches.x, nodes.death[branches.tops]
    finite = np.concatenate([branches.bottoms, deaths[deaths < np.inf]])
    ceiling = finite.max() + 0.06 * (np.ptp(finite) or 1)
    heights = sign * np.column_stack([branches.bottoms, np.minimum(deaths, ceiling)])
    across = np.column_stack([x, x, x[branches.parent]])
    lines = np.stack([across, heights[:, [0, 1, 1]]], axis=2)
    widths = 0.8 + 2.2 * np.sqrt(nodes.size[branches.tops] / tree.n_points)
    for part, look in style.by_cluster(style.node_labels(tree, labels, branches.tops)):
        look["color"] = style.INK if look["color"] == style.FAINT else look["color"]
        ax.add_collection(LineCollection(list(lines[part]), linewidths=widths[part], **look))
    if certificate is not None:
        # The bands of all merges would cover the tree, so those of the largest stand for them.
        merges = np.flatnonzero(deaths < np.inf)
        merges = merges[np.argsort(-nodes.size[branches.tops[merges]], kind="stable")[:_BANDS]]
        low, high = certificate.interval(heights[merges, 1])
        corners = np.stack(
            [across[merges][:, [1, 2, 2, 1]], np.column_stack([low, low, high, high])], axis=2
        )
        ax.add_collection(
            PolyCollection(list(corners), facecolors=style.BAND, alpha=0.45, zorder=0)
        )
    if (shares := tree.node_values("support", support)) is not None:
        for branch in np.flatnonzero((branches.tops >= tree.n_points) & (deaths < np.inf)):
            # A branch may be a run of nodes, and the top one is the group that merges.
            node = branches.tops[branch]
            place, text = (x[branch], sign * nodes.birth[node]), f"{100 * shares[node]:.0f}"
            ax.annotate(text, place, (2, 2), textcoords="offset points", fontsize="x-small")
    ground = sign * finite.min() if sign < 0 else 0
    guides = branches.tips
    ax.vlines(x[guides], ground, heights[guides, 0], style.FAINT, ":", linewidth=0.5, zorder=0)
    ax.set_yscale(**style.height_scale(sign * nodes.birth))
    ax.autoscale_view()
    ax.set(xlim=(-1, len(branches.tips)), ylabel=style.height_title(tree))
    _label_tips(ax, tree, branches.tops[branches.tips], names)
    return ax


def _shown_nodes(tree: ClusterTree, labels: Indices, max_tips: int) -> Flags:
    nodes = tree.nodes
    is_child, largest_child = nodes.death < np.inf, np.zeros_like(nodes.size)
    np.maximum.at(largest_child, nodes.parent[is_child], nodes.size[is_child])
    # A node is a tip for each least size above its largest child's, up to its own.
    bins = tree.n_points + 2
    tips = (
        np.bincount(largest_child + 1, minlength=bins) - np.bincount(nodes.size + 1, minlength=bins)
    ).cumsum()
    least = min(np.flatnonzero(tips > max_tips).max(initial=0) + 1, nodes.size.max())
    is_shown = (nodes.size >= least) & (nodes.birth < np.inf)
    # A cluster that is smaller than that is drawn all the same, as its largest node.
    small = np.flatnonzero(~is_shown & (nodes.size > 1))
    small = small[np.argsort(-nodes.size[small], kind="stable")]
    found, first = np.unique(style.node_labels(tree, labels, small), return_index=True)
    is_missing = (found != NOISE) & (found < style.NAMED_CLUSTERS)
    is_missing &= ~np.isin(found, style.node_labels(tree, labels, np.flatnonzero(is_shown)))
    for node in small[first[is_missing]].tolist():
        while not is_shown[node]:
            is_shown[node], node = True, nodes.parent[node]
    return is_shown if is_shown.any() else nodes.size == nodes.size.max()


def _branches(tree: ClusterTree, is_shown: Flags) -> _Branches:
    nodes, is_child = tree.nodes, tree.nodes.death < np.inf
    children = np.bincount(nodes.parent[is_shown & is_child], minlength=len(is_shown))
    runs_on = is_child & (children[nodes.parent] == 1)
    tops, lowest = np.flatnonzero(is_shown & ~runs_on), np.flatnonzero(is_shown & (children != 1))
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


def _label_tips(ax: Axes, tree: ClusterTree, tips: Indices, names: Any) -> None:
    sizes, is_whole = tree.nodes.size[tips], bool((tips < tree.n_points).all())
    if is_whole:
        names = (
            np.arange(tree.n_points)
            if names is None
            else style.one_each("names", names, tree.n_points)
        )
        texts = [style.plain(name, 20) for name in names[tips]]
    else:
        texts = [f"{size:,}" for size in sizes]
    is_legible = len(tips) <= _LABELLED_TIPS
    ax.set_xticks(
        range(len(tips) * is_legible), texts * is_legible, rotation=90, fontsize="x-small"
    )
    ax.set_xlabel(
        "" if is_whole else "tips of the larger branches" + ", with their rows" * is_legible
    )
    ax.tick_params(axis="x", length=0)
    ax.spines["bottom"].set_visible(False)
