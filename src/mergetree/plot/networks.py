"""The spanning tree, over a map or laid out on its own."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE
from mergetree.plot import style
from mergetree.plot.colours import FAINT, INK, OTHERS, cluster_color, cluster_colours
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.spanning.tree import SpanningTree

_MOST_DOTS, _MOST_NAMES, _MOST_VECTOR_EDGES = 6000, 30, 3000


def spanning_tree(
    span: SpanningTree,
    points: Any = None,
    labels: Any = None,
    *,
    color_by: Any = None,
    names: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the tree, with the edges between clusters dotted.

    Without ``points`` the tree is laid out with its true edge lengths.

    Parameters
    ----------
    span
        A ``SpanningTree``.
    points
        A place in two dimensions for each row.
    labels, color_by, names
        For each row its cluster, a class or number to colour it by, and its name.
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
    >>> X = [[0, 0], [3, 4], [3, 5]]
    >>> ax = mt.plot.spanning_tree(mt.spanning_tree(X), X, ax=Figure().subplots())
    """
    style.expect(span, SpanningTree, "spanning_tree")
    ax, n = style.prepared(ax), span.n_points
    places = tree_layout(span) if points is None else np.asarray(points, float)
    if places.shape != (n, 2):
        raise InputError(f"points must be {n:,} rows of 2 columns, not {places.shape}.")
    labels = style.row_labels(labels, n)
    draw_edges(ax, span, places, labels)
    colours = None if color_by is None else _colours(ax, style.one_each("color_by", color_by, n))
    draw_rows(ax, places, labels, colours, names)
    if points is None:
        ax.set_axis_off()
    return ax


def draw_edges(ax: Axes, span: SpanningTree, places: Floats, labels: Indices) -> None:
    """Draw the tree's edges."""
    ours, theirs = labels[span.edges].T
    is_cut = (ours != theirs) | ((ours == NOISE) & ((labels != NOISE).mean() > 0.5))
    lines = places[span.edges]
    if span.origin.metric == "haversine":  # An edge over the date line would cross the whole map.
        lines[np.ptp(lines[:, :, 0], axis=1) > 180] = np.nan
    is_many = span.n_points > _MOST_VECTOR_EDGES
    width = 0.3 if is_many else 0.8
    for part, dashes, colour in ((~is_cut, "-", FAINT), (is_cut, ":", FAINT if is_many else INK)):
        breaks = np.full((part.sum(), 1, 2), np.nan)
        path = np.concatenate([lines[part], breaks], axis=1).reshape(-1, 2)
        ax.plot(*path.T, dashes, color=colour, linewidth=width, zorder=1, rasterized=is_many)


def drawn_rows(labels: Indices) -> Indices:
    """Choose the rows that get a dot: all of them, or a sample with some of each larger cluster."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    named = range(min(labels.max() + 1, style.NAMED_CLUSTERS))
    some = [shuffled[labels[shuffled] == label][:30] for label in named]
    return np.unique(np.concatenate([shuffled[:_MOST_DOTS], *some]))


def draw_rows(
    ax: Axes, places: Floats, labels: Indices, colours: Array | None = None, names: Any = None
) -> None:
    """Draw the rows as dots, in their clusters' colours or in those given. Many become an image."""
    n, size = len(labels), float(np.clip(7000 / len(labels), 0.6, 36))
    for part, look in style.by_cluster(labels):
        if colours is not None:
            look["color"] = colours[part]
        elif look["color"] == OTHERS:
            palette = to_rgba_array(cluster_colours())
            look["color"] = palette[labels[part] % len(palette)]
        x, y = places[part, 0], places[part, 1]
        ax.scatter(x, y, size, linewidths=0, zorder=2, rasterized=n > _MOST_DOTS, **look)
    if names is not None and n <= _MOST_NAMES:
        _name_dots(ax, places, style.one_each("names", names, n))
    ax.set_aspect("equal", "datalim")


def _colours(ax: Axes, values: Array) -> Array:
    if values.dtype.kind != "f":
        classes = style.row_labels(values, len(values))
        return np.array([cluster_color(k) for k in classes.tolist()])
    scale = ScalarMappable(Normalize(np.nanmin(values), np.nanmax(values)), "viridis")
    ax.figure.colorbar(scale, ax=ax)
    return np.asarray(scale.to_rgba(values))


def _name_dots(ax: Axes, places: Floats, names: Any) -> None:
    """Write each name on the first side of its dot that is not crowded."""
    shares, taken = places / (np.ptp(places, axis=0).max() or 1), list[Floats]()
    for name, place, share in zip(style.distinct_texts(names, 24), places, shares, strict=True):
        for x, y in (1, 1), (-1, 1), (1, -1), (-1, -1):
            centre = share + np.array([0.07 * x, 0.015 * y])
            if not any((np.abs(centre - other) < [0.13, 0.028]).all() for other in taken):
                break
        taken.append(centre)
        sides = {"ha": "left" if x > 0 else "right", "va": "bottom" if y > 0 else "top"}
        offset = 3 * x, 2 * y
        text = ax.annotate(name, tuple(place), offset, textcoords="offset points", fontsize="small")
        text.set(**sides)


def tree_layout(span: SpanningTree) -> Floats:
    """Give each subtree a wedge in proportion to its rows, so that no two edges cross."""
    n, edges = span.n_points, span.edges
    pieces = connected_components(_adjacency(edges, n), directed=False)[1]
    firsts = np.unique(pieces, return_index=True)[1]
    # The trees of a forest hang on links that are not drawn.
    edges = np.vstack([edges, np.column_stack([firsts[1:], np.full(len(firsts) - 1, firsts[0])])])
    lengths = np.append(span.weights, np.full(len(firsts) - 1, 2 * span.weights.max(initial=0.5)))
    sizes = _rooted(edges, n, 0)[2]
    order, parent, sizes = _rooted(edges, n, int(np.where(2 * sizes > n, sizes, n + 1).argmin()))
    length = np.zeros(n)
    length[np.where(parent[edges[:, 0]] == edges[:, 1], edges[:, 0], edges[:, 1])] = lengths
    free, places = np.zeros(n), np.zeros(n, complex)
    for row in order[1:].tolist():
        free[row] = free[parent[row]]
        free[parent[row]] += sizes[row]
        direction = np.exp(2j * np.pi * (free[row] + sizes[row] / 2) / n)
        places[row] = places[parent[row]] + length[row] * direction
        free[row] += 0.5
    spokes = (places - places.mean()) / (lengths.max(initial=0) or 1)
    places *= np.exp(-0.5j * np.angle(np.square(spokes).sum()))  # Longest across.
    return np.column_stack([places.real, places.imag])


def _adjacency(edges: Indices, n: int) -> Any:
    return coo_array((np.ones(len(edges)), tuple(edges.T.astype(np.int32))), shape=(n, n)).tocsr()


def _rooted(edges: Indices, n: int, root: int) -> tuple[Indices, Indices, Indices]:
    order, parent = breadth_first_order(_adjacency(edges, n), root, directed=False)
    sizes = np.ones(n, int)
    for row in order[:0:-1].tolist():
        sizes[parent[row]] += sizes[row]
    return order, parent, sizes
