"""An array of rows or of distances, in memory or in a ``.npy`` file."""

import zlib
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np

from mergetree.datasets.advice import refuse_options
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.gaps import with_usable_cells
from mergetree.datasets.matrices import is_matrix, matrix_distances
from mergetree.datasets.options import Reading
from mergetree.errors import InputError
from mergetree.runtime.arrays import Array
from mergetree.runtime.memory import require_memory
from mergetree.space.given import condensed_side
from mergetree.space.numbers import as_real, as_table, bytes_to_read, is_sparse
from mergetree.tables.cells import TEXT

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


def read_array(source: str, given: Any, reading: Reading) -> Dataset:
    """NaN is a missing value, as in a table."""
    metric = reading.metric
    if is_sparse(given):
        given = given.T if reading.transpose else given
        n = given.shape[0]
        return Dataset(source, given, n, np.arange(n), metric or "euclidean")
    values = as_real(given)
    if metric == "precomputed" or reading.values or (metric is None and is_matrix(values)):
        refuse_options(reading, "a matrix of distances", ["transpose"])
        n = len(as_table(values)) if values.ndim != 1 else condensed_side(len(values))
        values, note = matrix_distances(values, reading.values)
        return Dataset(source, values, n, np.arange(n), "precomputed", notes=(note,))
    rows = as_table(values).T if reading.transpose else as_table(values)
    if metric not in ("jaccard", "hamming"):  # Bits are packed a few rows at a time.
        require_memory(bytes_to_read(rows), f"Reading {len(rows):,} rows of {source}")
    n, columns = len(rows), tuple(map(str, range(rows.shape[1])))
    dataset = Dataset(source, rows, n, np.arange(n), metric or "euclidean", columns=columns)
    if reading.transpose:
        dataset = replace(dataset, labels=np.arange(n).astype(TEXT), noun="column")
    return with_usable_cells(dataset, reading)
