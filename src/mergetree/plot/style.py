"""What the figures share: colours, axes, and text that stays text."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE
from mergetree.hierarchy.tree import ClusterTree
from mergetree.plot.colours import OTHERS, cluster_color
from mergetree.runtime.arrays import Array, Flags, Indices, array_of
from mergetree.runtime.wording import cut_short

NAMED_CLUSTERS = 100
"""The first clusters each have their own artists, with the gid ``cluster-<label>``."""


def by_cluster(labels: Indices) -> Iterator[tuple[Flags, dict[str, Any]]]:
    """Split items by label, noise first, and give the style of each part."""
    capped = np.minimum(labels, NAMED_CLUSTERS)
    for label in sorted(np.unique(capped).tolist(), key=lambda k: (k != NOISE, -k)):
        name = label if 0 <= label < NAMED_CLUSTERS else "other"
        colour = cluster_color(label) if label < NAMED_CLUSTERS else OTHERS
        yield capped == label, {"color": colour, "gid": f"cluster-{name}"}


def prepared(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """Use the given axes, or make new ones."""
    if ax is None:
        from matplotlib import pyplot  # It starts a backend, which a caller's own axes never need.

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def expect(value: object, kind: type, source: str) -> None:
    """Refuse another kind of result than the figure draws."""
    if not isinstance(value, kind):
        raise InputError(f"This draws the result of {source}, not a {type(value).__name__}.")


def plain(text: object, most: int = 28) -> str:
    """Shorten a user's text, and keep Matplotlib from reading it as mathematics."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    return cut_short(shown, most).replace("$", r"\$")


def distinct_texts(names: Iterable[object], most: int = 60) -> list[str]:
    """Shorten long names in the middle, unless two would then look alike."""
    whole = [str(name) for name in names]
    short = [
        name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"
        for name in whole
    ]
    sources = Counter(dict(zip(whole, short, strict=True)).values())
    return [
        plain(name if sources[text] > 1 else text, 10**6)
        for name, text in zip(whole, short, strict=True)
    ]


def one_each(what: str, values: Any, n: int) -> Array:
    """Check that there is a value for each row."""
    array = array_of(values)
    if array.shape != (n,):
        raise InputError(
            f"{what} must have one entry for each of the {n:,} rows, not {array.shape}."
        )
    return array


def row_labels(labels: Any, n: int) -> Indices:
    """Check the labels. Without any, all rows are one cluster."""
    given = np.zeros(n, int) if labels is None else one_each("labels", labels, n)
    if given.dtype.kind == "f":  # As a frame holds them, with NaN for a row that was left out.
        whole = np.nan_to_num(given, nan=NOISE)
        given = whole.astype(int) if (whole % 1 == 0).all() else given
    if given.dtype.kind in "iu":
        return given.clip(NOISE)
    return np.unique(given, return_inverse=True)[1]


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
    if origin.metric == "haversine":
        return f"{kind} (km)"
    return f"{kind} (scaled)" if origin.scaling else kind
