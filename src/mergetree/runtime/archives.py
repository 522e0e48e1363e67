"""NumPy ``.npz`` archives whose first entry is a JSON header. They are read without pickle."""

import json
import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin
from zipfile import ZipFile

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array
from mergetree.runtime.files import replacing

Result = TypeVar("Result")
TREE_ENTRY, MODEL_ENTRY = "mergetree", "mergetree_model"


class Contents(NamedTuple):
    """The header, which holds the format's version, and arrays of numbers."""

    header: dict[str, Any]
    arrays: dict[str, Array]


def write_archive(
    path: str | os.PathLike[str], entry: str, header: dict[str, Any], arrays: dict[str, Array]
) -> None:
    """Save to exactly this path. The header's entry has a name that tells the kind of file."""
    text = np.frombuffer(
        json.dumps(header, default=lambda value: value.tolist()).encode(), np.uint8
    )
    with replacing(path) as stream:
        np.savez(stream, allow_pickle=False, **{entry: text}, **arrays)


def is_archive(path: Path, entry: str) -> bool:
    """Recognise an archive by its first entry, so that a damaged one is recognised too."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(30 + len(entry) + len(".npy"))
    return start.startswith(b"PK") and start.endswith(f"{entry}.npy".encode())


def read_archive(
    path: str | os.PathLike[str],
    entry: str,
    newest: int,
    what: str,
    build: Callable[[Contents], Result],
) -> Result:
    """Read a file of any version up to the newest, and build what it holds."""
    with Path(path).open("rb") as stream:
        try:
            unpacked = sum(each.file_size for each in ZipFile(stream).infolist())
            if unpacked > 100 * Path(path).stat().st_size:
                raise InputError("it would unpack to far more than its size")
            arrays = dict(np.lib.npyio.NpzFile(stream, allow_pickle=False))
            if entry not in arrays:
                raise InputError("it is an archive of something else")
            header = json.loads(arrays.pop(entry).tobytes())
            if any(array.dtype.kind not in "biuf" for array in arrays.values()):
                raise InputError("it holds something other than numbers")
            if header["version"] in range(1, newest + 1):
                return build(Contents(header, arrays))
        # Damage can surface as nearly any error, in zipfile, NumPy, json or the builder.
        except Exception as error:
            raise InputError(f"{path} is not {what}, or is damaged: {error}") from error
    raise InputError(
        f"{path} has format version {header['version']!r}, and this mergetree reads up to "
        f"{newest}. "
        "Upgrade mergetree."
    )


def check_fields(value: Any) -> None:
    """Refuse a dataclass that was filled from JSON, unless each field has its declared type."""
    for field in fields(value):
        if not _has_type(getattr(value, field.name), field.type):
            raise InputError(f"its entry {field.name!r} is of the wrong kind")


def _has_type(value: Any, kind: Any) -> bool:
    outer, inner = get_origin(kind), get_args(kind)
    if outer is UnionType:
        return any(_has_type(value, each) for each in inner)
    if outer is None:
        return isinstance(value, int | float if kind is float else kind)
    if not isinstance(value, outer):
        return False
    items = value.values() if outer is dict else value
    return all(_has_type(item, inner[outer is dict]) for item in items)
