"""Files that hold an array."""

import zlib
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array
from mergetree.runtime.memory import require_memory

# NumPy reads the header of a file as Python source.
_DAMAGE = ValueError, EOFError, OverflowError, SyntaxError, TokenError, TypeError


def load_array(path: Path, content: bytes | None) -> Array:
    """Map the file, unless it is read already."""
    try:
        return np.load(path, mmap_mode="r") if content is None else np.load(BytesIO(content))
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or is not an array of numbers: {error}") from error


def load_archived(path: Path, content: bytes) -> Array:
    """Take the one array of rows and columns from an archive of several."""
    try:
        with np.load(BytesIO(content)) as archive:
            tables = {name: array for name, array in archive.items() if array.ndim == 2}
    except (*_DAMAGE, OSError, BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged, or holds more than numbers: {error}") from error
    if len(tables) != 1:
        raise InputError(
            f"{path} must hold one array of rows and columns, not {len(tables)}. Save it as .npy."
        )
    return next(iter(tables.values()))


def load_matrix_market(path: Path, content: bytes) -> Any:
    """Read a sparse or dense matrix, as single-cell tools write it."""
    from scipy.io import mminfo, mmread  # Slow to import.

    try:
        rows, columns, entries, form, *_ = mminfo(BytesIO(content))
        require_memory(
            48 * (entries if form == "coordinate" else rows * columns) + 16 * rows,
            f"Reading {path}",
        )
        return mmread(BytesIO(content), spmatrix=False)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is a damaged Matrix Market file: {error}") from error
