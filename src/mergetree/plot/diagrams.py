"""Mergegrams and persistence diagrams."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from mergetree.certificates.certificate import Certificate
from mergetree.diagrams.bottleneck import bottleneck_matching
from mergetree.diagrams.diagram import Diagram
from mergetree.errors import InputError
from mergetree.hierarchy.dots import mergegram_nodes
from mergetree.hierarchy.tree import ClusterTree
from mergetree.plot import style
from mergetree.plot.colours import BAND, FAINT, INK, cluster_color
from mergetree.runtime.arrays import Floats, Indices

_COLOURED = 30
"""Each coloured cluster brings its own dots, most of which lie under the others'."""
_CELLS, _MATCHES_DRAWN, _COUNTS_WRITTEN = 90, 300, 40


def mergegram(
    first: Any,
    second: Any = None,
    *,
    labels: Any = None,
    certificate: Certificate | None = None,
    units: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mergegram of a tree, or any diagram. A larger dot stands for several.

    A ``second`` is drawn with the best matching. ``labels`` colour a tree's dots. Dots in a
    certificate's band may vanish within its error.

    Parameters
    ----------
    first, second
        A tree or a diagram, and perhaps another to compare it with.
    labels, certificate
        A cluster for each row of the first tree, and what ``certify`` gave for it.
    units
        As in ``ClusterTree.mergegram``.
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
    >>> ax = mt.plot.mergegram(mt.cluster_tree([0, 1, 3, 7, 10]), ax=Figure().subplots())
    """
    diagrams = _diagrams(first, second, ClusterTree.mergegram, units)
    colours = None
    if labels is not None:
        if not isinstance(first, ClusterTree):
            raise InputError("labels colour the dots of a tree, not those of a bare diagram.")
        labels = style.row_labels(labels, first.n_points)
        colours = style.node_labels(first, labels, mergegram_nodes(first.nodes))
    return _draw(style.prepared(ax), diagrams, colours, certificate)


def persistence(
    first: Any,
    second: Any = None,
    *,
    certificate: Certificate | None = None,
    units: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the persistence diagram of a tree, as ``mergegram`` draws its own.

    Parameters
    ----------
    first, second, certificate, units, ax
        As in ``mergegram``.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import mergetree as mt
    >>> from matplotlib.figure import Figure
    >>> ax = mt.plot.persistence(mt.cluster_tree([0, 1, 3, 7, 10]), ax=Figure().subplots())
    """
    diagrams = _diagrams(first, second, ClusterTree.persistence, units)
    return _draw(style.prepared(ax), diagrams, None, certificate)


def _diagrams(first: Any, second: Any, of_tree: Any, units: str | None) -> list[Diagram]:
    diagrams = []
    for given in (first, second):
        if isinstance(given, ClusterTree):
            diagrams.append(of_tree(given, units))
        elif isinstance(given, Diagram):
            diagrams.append(given)
        elif given is not None:
            diagrams.append(Diagram(given, units or "radius"))
    return diagrams


def _draw(
    ax: Axes, diagrams: list[Diagram], colours: Indices | None, certificate: Certificate | None
) -> Axes:
    values = np.concatenate([diagram.dots.ravel() for diagram in diagrams])
    units = diagrams[0].units
    finite = values[np.isfinite(values)]
    low, high = finite.min(initial=0), finite.max(initial=0)
    margin = 0.08 * (high - low or 1)
    clouds = [diagram.dots.clip(low - margin, high + margin) for diagram in diagrams]
    ax.plot([low, high], [low, high], color=FAINT, linewidth=1, zorder=0)
    for edge in np.unique(values[np.isinf(values)]).clip(low - margin, high + margin):
        ax.axhline(edge, color=FAINT, linewidth=0.8, linestyle="--", zorder=0)
        ax.annotate("never dies", (low, edge), (0, 2), textcoords="offset points", fontsize="small")
    if certificate is not None:
        factor, births = 2 if units == "radius" else 1, np.linspace(low, high, 100)
        side = 0 if units == "value" else 1
        reach = certificate.interval(certificate.interval(factor * births)[side])[side] / factor
        reach = reach.clip(low - margin, high + margin)
        ax.fill_between(births, births, reach, color=BAND, alpha=0.6, linewidth=0, zorder=0)
    scale = {"value": "linear"} if units == "value" else style.height_scale(diagrams[0].dots[:, 0])
    ax.set_xscale(**scale)
    ax.set_yscale(**scale)
    cell = (np.ptp(ax.xaxis.get_transform().transform(np.array([low, high]))) or 1) / _CELLS
    if colours is not None:
        capped = np.where(colours < _COLOURED, colours, style.NAMED_CLUSTERS)
        for part, look in style.by_cluster(capped):
            _scatter(ax, clouds[0][part], cell, look, len(clouds[0]))
    else:
        for number, (dots, marker) in enumerate(zip(clouds, "oD", strict=False)):
            _scatter(ax, dots, cell, {"color": cluster_color(number), "marker": marker}, len(dots))
    if len(diagrams) == 2:
        _draw_matching(ax, diagrams, clouds)
    ax.set(xlabel=f"birth ({units})", ylabel=f"death ({units})")
    return ax


def _scatter(ax: Axes, dots: Floats, cell: float, look: dict[str, Any], total: int) -> None:
    """Draw dots that would cover each other as one, so that a million of them stay a few."""
    is_few = total <= _COUNTS_WRITTEN
    scaled = ax.xaxis.get_transform().transform(dots.ravel()).reshape(-1, 2)
    keys = dots @ [1, 1j] if is_few else np.rint(scaled / cell) @ [8 * _CELLS, 1]
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    sizes = 30 * (1 + np.log2(counts)) if is_few else 9 * (1 + np.rint(np.log2(counts) / 1.5) / 2)
    # In SVG, dots of one size share their shape, and take a fifth of the room.
    for size in np.unique(sizes):
        x, y = dots[first[sizes == size]].T
        ax.scatter(x, y, size, alpha=0.75, linewidths=0, **look)
    if not is_few:
        return
    for dot, count in zip(dots[first], counts, strict=True):
        if count > 1:
            text = f"\N{MULTIPLICATION SIGN}{count}"
            ax.annotate(text, tuple(dot), (5, 0), textcoords="offset points", fontsize="small")


def _draw_matching(ax: Axes, diagrams: list[Diagram], clouds: list[Floats]) -> None:
    matching = bottleneck_matching(*diagrams)
    lines = []
    for pair in matching.pairs[np.argsort(-matching.costs, kind="stable")[:_MATCHES_DRAWN]]:
        ends = [cloud[dot] for cloud, dot in zip(clouds, pair, strict=True) if dot >= 0]
        lines.append([ends[0], ends[1] if len(ends) == 2 else np.full(2, ends[0].mean())])
    ax.add_collection(LineCollection(lines[1:], colors=FAINT, linewidths=0.7, zorder=0))
    ax.add_collection(LineCollection(lines[:1], colors=INK, linewidths=2))
    if lines and matching.value:  # That line may be far too short to see.
        x, y = np.mean(lines[0], axis=0)
        ax.plot(x, y, "o", color=INK, markersize=16, fillstyle="none", zorder=4)
