"""The saved-tree format: a NumPy ``.npz`` archive, read without pickle."""

import json
import os
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.nodes import Nodes, complete_nodes
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.files import replacing
from mergetree.space.origin import Origin
from mergetree.space.scaling import Scaling

VERSION = 1
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, EOFError, BadZipFile, zlib.error)


def write_archive(path: str | os.PathLike[str], nodes: Nodes, origin: Origin) -> None:
    """Save to exactly this path."""
    header = {"version": VERSION, "n_points": nodes.n_points, "origin": asdict(origin)}
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as stream:
        np.savez(stream, mergetree=text, parent=nodes.parent, birth=nodes.birth)


def is_saved_tree(path: Path) -> bool:
    """Recognise the archive by its first entry, so that a damaged one is recognised too."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(43)
    return start.startswith(b"PK") and start.endswith(b"mergetree.npy")


def read_archive(path: str | os.PathLike[str]) -> tuple[Nodes, Origin]:
    """Read and check a saved tree."""
    with Path(path).open("rb") as stream:
        try:
            archive = np.lib.npyio.NpzFile(stream, allow_pickle=False)
            if (
                sum(entry.file_size for entry in ZipFile(stream).infolist())
                > 100 * Path(path).stat().st_size
            ):
                raise ValueError("it would unpack to far more than its size")
            header = json.loads(archive["mergetree"].tobytes())
            if header["version"] == VERSION:
                parent = archive["parent"].astype(np.int32, casting="equiv")
                birth = archive["birth"].astype(np.float64, casting="equiv")
                _check_tree(parent, birth, header["n_points"])
                return complete_nodes(parent, birth, header["n_points"]), _origin(header["origin"])
        except _DAMAGE as error:
            raise InputError(f"{path} is not a saved tree, or is damaged: {error}") from error
    raise InputError(
        f"{path} has format version {header['version']!r}, and this mergetree reads {VERSION}. "
        "Upgrade mergetree."
    )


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
        raise ValueError("its nodes do not form a hierarchy")


def _origin(fields: dict[str, Any]) -> Origin:
    scaling = fields["scaling"] and Scaling(**_with_tuples(fields["scaling"]))
    return Origin(**_with_tuples(fields | {"scaling": scaling}))


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(item) if isinstance(item, list) else item for name, item in fields.items()}
