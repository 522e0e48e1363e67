"""The Newick text format."""

import re
from collections.abc import Iterable

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.layout import Layout
from mergetree.hierarchy.nodes import Nodes
from mergetree.runtime.arrays import Floats

_BARE = re.compile(r"[A-Za-z0-9.\-]+")  # Readers turn a bare underscore into a space.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def newick_of(
    nodes: Nodes,
    layout: Layout,
    ground: float,
    names: Iterable[object] | None,
    support: Floats | None,
) -> str:
    """Write each tree of the forest on a line, with all tips on the ground."""
    n = nodes.n_points
    tips = [_quoted(str(name)) for name in (range(n) if names is None else names)]
    if len(tips) != n:
        raise InputError(f"The tree has {n:,} points, but {len(tips):,} names were given.")
    starts = np.append(np.full(n, ground), nodes.birth[n:])
    lengths = (nodes.death - np.where(starts < np.inf, starts, 0)).tolist()
    opening = np.bincount(layout.start[n:], minlength=n)[layout.start[:n]].tolist()
    ends = layout.start + nodes.size
    is_last = (ends == ends[nodes.parent]).tolist()
    parts = []
    for node in np.argsort(ends, kind="stable").tolist():  # Postorder.
        parts.append("(" * opening[node] + tips[node] if node < n else ")")
        if lengths[node] == np.inf:
            parts.append(";\n")
        else:
            parts.append(f"{support[node]:.3g}" if support is not None and node >= n else "")
            parts.append(f":{lengths[node]!r}" + ("" if is_last[node] else ","))
    return "".join(parts).rstrip()


def _quoted(name: str) -> str:
    if _BARE.fullmatch(name):
        return name
    return "'" + _CONTROL.sub(" ", name).replace("'", "''") + "'"
