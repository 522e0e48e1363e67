"""What the figures share: colours, axes, and text that stays text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Array, Flags, Indices

# Okabe and Ito's colours, then some of Paul Tol's. Both sets are safe for colour-blind readers.
_PALETTE = ("0072B2 E69F00 009E73 CC79A7 D55E00 56B4E9 332288 999933 882255 44AA99").split()  # noqa: SIM905
INK, FAINT, OTHERS, BAND = "#333333", "#BBBBBB", "#66717E", "#F0E442"
NAMED_CLUSTERS = 50
"""The first clusters each have their own artists, with the gid ``cluster-<label>``."""


def cluster_color(label: int) -> str:
    """Give a cluster's colour. The first ten have their own, the rest share one; noise is pale."""
    return FAINT if label < 0 else f"#{_PALETTE[label]}" if label < len(_PALETTE) else OTHERS


def by_cluster(labels: Indices) -> Iterator[tuple[Flags, dict[str, Any]]]:
    """Split items by label, noise first, and give the style of each part."""
    capped = np.minimum(labels, NAMED_CLUSTERS)
    for label in sorted(np.unique(capped).tolist(), key=lambda k: (k != NOISE, -k)):
        name = label if 0 <= label < NAMED_CLUSTERS else "other"
        yield capped == label, {"color": cluster_color(label), "gid": f"cluster-{name}"}


def prepared(ax: Axes | None) -> Axes:
    """Use the given axes, or make new ones."""
    if ax is None:
        from matplotlib import pyplot  # It starts a backend, which a caller's own axes never need.

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def expect(value: object, kind: type, source: str) -> None:
    """Refuse another kind of result than the figure draws."""
    if not isinstance(value, kind):
        raise InputError(f"This draws the result of {source}, not a {type(value).__name__}.")


def plain(text: object, most: int = 28) -> str:
    """Shorten a user's text, and keep Matplotlib from reading it as mathematics."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    return (shown if len(shown) <= most else shown[: most - 1] + "…").replace("$", r"\$")


def one_each(what: str, values: Any, n: int) -> Array:
    """Check that there is a value for each row."""
    array = np.asarray(values)
    if array.shape != (n,):
        raise InputError(
            f"{what} must have one entry for each of the {n:,} rows, not {array.shape}."
        )
    return array


def row_labels(labels: Any, n: int) -> Indices:
    """Check the labels. Without any, all rows are one cluster."""
    given = np.zeros(n, int) if labels is None else one_each("labels", labels, n)
    return (
        given.clip(NOISE) if given.dtype.kind in "iu" else np.unique(given, return_inverse=True)[1]
    )


def node_labels(tree: ClusterTree, labels: Indices, nodes: Indices) -> Indices:
    """Give each node the label that nearly all its rows have, or -1."""
    ordered, n = labels[tree.layout.order], tree.n_points
    start, size = tree.layout.start[nodes], tree.nodes.size[nodes]
    middle = ordered[start + size // 2]
    keys = np.sort(ordered.astype(np.int64) * n + np.arange(n))
    first = middle.astype(np.int64) * n + start
    alike = np.searchsorted(keys, first + size) - np.searchsorted(keys, first)
    return np.where(alike >= 0.9 * size, middle, NOISE)


def height_scale(heights: Array) -> dict[str, Any]:
    """Choose a logarithmic scale where a few heights would squash all the others."""
    positive = heights[(heights > 0) & (heights < np.inf)]
    if len(positive) < 20 or heights.min() < 0 or positive.max() < 25 * np.median(positive):
        return {"value": "linear"}
    return {"value": "symlog", "linthresh": 10 ** np.floor(np.log10(np.median(positive)))}


def height_title(tree: ClusterTree) -> str:
    """Say what the tree's heights are."""
    origin = tree.origin
    if origin.kind == "field":
        return "value"
    kind = "distance" if origin.min_samples == 1 else "reachability distance"
    return kind + (
        " (km)" if origin.metric == "haversine" else " (scaled)" if origin.scaling else ""
    )
