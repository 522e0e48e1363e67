"""The table itself, with its rows in the order of the dendrogram."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, require_tree
from mergetree.plot import style
from mergetree.plot.colours import FAINT
from mergetree.space.numbers import as_table, column_names

MOST_NAMED_COLUMNS = 40


def heatmap(
    tree: ClusterTree,
    X: Any,
    labels: Any = None,
    *,
    names: Any = None,
    columns: Sequence[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw each value in standard deviations from its column's mean. A missing one is grey.

    Parameters
    ----------
    tree, X
        The tree that orders the rows, and their values.
    labels
        Clusters, shown as a strip at the left.
    names, columns
        Names for the rows and the columns.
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
    order, values = require_tree(tree).layout.order, np.ma.masked_invalid(as_table(X).astype(float))
    (n, d), columns = values.shape, columns or column_names(X)
    if n != len(order):
        raise InputError(f"The tree has {len(order):,} rows, and X has {n:,}.")
    ax = style.prepared(ax)
    scores = (values - values.mean(axis=0)) / values.std(axis=0).filled(1).clip(1e-300)
    look: dict[str, Any] = {"vmin": -2.5, "vmax": 2.5, "aspect": "auto", "interpolation": "nearest"}
    image = ax.imshow(scores[order], "RdBu_r", **look)
    title = "standard deviations from the mean"
    ax.figure.colorbar(image, ax=ax, location="top", shrink=0.6, aspect=25, pad=0.01, label=title)
    width = 0.0 if labels is None else d / 30
    if labels is not None:
        left, right = -0.5 - width, -0.5 - width / 5
        for part, cluster in style.by_cluster(style.row_labels(labels, n)[order]):
            runs = np.flatnonzero(np.diff(part, prepend=False, append=False)).reshape(-1, 2) - 0.5
            bars = [[(left, a), (left, b), (right, b), (right, a)] for a, b in runs]
            ax.add_collection(PolyCollection(bars, linewidths=0, **cluster))
    shown = range(0, d, -(-d // MOST_NAMED_COLUMNS)) if len(columns) else ()
    headings = style.distinct_texts([columns[k] for k in shown], 30)
    ax.set_xticks(shown, headings, rotation=90, fontsize="small")
    texts = [] if names is None else style.distinct_texts(style.one_each("names", names, n)[order])
    ax.set_yticks(range(len(texts)), texts, fontsize="small")
    ax.set(xlim=(-0.5 - width, d - 0.5), facecolor=FAINT if values.mask.any() else "none")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax
