"""The saved-tree format."""

from dataclasses import asdict
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.nodes import Nodes, complete_nodes
from mergetree.runtime.archives import Contents
from mergetree.runtime.arrays import Floats, Indices
from mergetree.space.origin import Origin

VERSION = 2
"""Version 1 lacks the origin's last three fields, whose defaults hold for it."""


def packed(nodes: Nodes, origin: Origin) -> Contents:
    """Give what is saved of a tree."""
    header: dict[str, Any] = {"n_points": nodes.n_points, "origin": asdict(origin)}
    return Contents(header, {"parent": nodes.parent, "birth": nodes.birth})


def unpacked(contents: Contents) -> tuple[Nodes, Origin]:
    """Check what was saved, and put it together."""
    header, arrays = contents
    parent = arrays["parent"].astype(np.int32, casting="equiv")
    birth = arrays["birth"].astype(np.float64, casting="equiv")
    _check_tree(parent, birth, header["n_points"])
    return complete_nodes(parent, birth, header["n_points"]), Origin.from_saved(header["origin"])


def _check_tree(parent: Indices, birth: Floats, n_points: int) -> None:
    """Kernels check no bounds, so nothing may reach them that is not a hierarchy."""
    node = np.arange(len(parent))
    child = parent != node
    if not (
        parent.shape == birth.shape == node.shape
        and isinstance(n_points, int)
        and 0 < n_points <= len(node)
        and ((parent >= np.maximum(node, n_points)) & (parent < len(node)))[child].all()
        and (np.bincount(parent[child], minlength=len(node))[n_points:] >= 2).all()
        and (birth <= birth[parent]).all()
        and np.isfinite(birth[n_points:]).all()
        and (np.diff(birth[n_points:]) >= 0).all()
    ):
        raise InputError("its nodes do not form a hierarchy")
