"""The saved-tree format."""

from dataclasses import asdict
from typing import Any

from mergetree.errors import InputError
from mergetree.hierarchy.nodes import Nodes, checked_nodes
from mergetree.runtime.archives import Contents
from mergetree.space.origin import Origin

VERSION = 3
"""Version 2 lacks the origin's box, and version 1 three more fields. Their defaults hold."""


def packed(nodes: Nodes, origin: Origin) -> Contents:
    """Give what is saved of a tree."""
    header: dict[str, Any] = {"n_points": nodes.n_points, "origin": asdict(origin)}
    return Contents(header, {"parent": nodes.parent, "birth": nodes.birth})


def unpacked(contents: Contents) -> tuple[Nodes, Origin]:
    """Check what was saved, and put it together."""
    header, arrays = contents
    nodes = checked_nodes(arrays["parent"], arrays["birth"], header["n_points"])
    origin, skipped = Origin.from_saved(header["origin"]), header["origin"].get("skipped_rows", [])
    if len(set(skipped) & set(range(nodes.n_points + len(skipped)))) < len(skipped):
        raise InputError("the rows that it left out are not among its file's")
    if origin.kind != "field" and nodes.birth.min() < 0:
        raise InputError("it has negative heights")
    return nodes, origin
