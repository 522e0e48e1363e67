"""An array of rows or of distances, in memory or in a ``.npy`` file."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.datasets.matrices import is_matrix, matrix_distances
from mergetree.datasets.options import Reading
from mergetree.errors import InputError
from mergetree.runtime.arrays import Array
from mergetree.runtime.memory import require_memory
from mergetree.runtime.wording import counted
from mergetree.space.given import condensed_side
from mergetree.space.numbers import as_real, as_table, is_sparse


def load_array(path: Path, content: bytes | None) -> Array:
    """Map the file, unless it is read already."""
    try:
        return np.load(path, mmap_mode="r") if content is None else np.load(BytesIO(content))
    except (ValueError, EOFError, OverflowError) as error:
        raise InputError(f"{path} is damaged, or is not an array of numbers: {error}") from error


def read_array(source: str, given: Any, reading: Reading) -> Dataset:
    """Rows with NaN are left out, as a table's are."""
    metric = reading.metric
    if is_sparse(given):
        return Dataset(
            source, given, given.shape[0], np.arange(given.shape[0]), metric or "euclidean"
        )
    values = as_real(given)
    if metric == "precomputed" or reading.values or (metric is None and is_matrix(values)):
        n = len(as_table(values)) if values.ndim != 1 else condensed_side(len(values))
        values, note = matrix_distances(values, reading.values)
        return Dataset(source, values, n, np.arange(n), "precomputed", notes=(note,))
    rows = as_table(values)
    if metric not in ("jaccard", "hamming"):  # Bits are packed a few rows at a time.
        require_memory(16 * rows.size, f"Reading {len(rows):,} rows of {source}")
    n, used = len(rows), np.flatnonzero(~np.isnan(rows.max(axis=1)))
    if not len(used):
        raise InputError(f"No rows are left: each row of {source} holds NaN.")
    notes = (f"Left out {counted(n - len(used), 'row')} with NaN.",) if len(used) < n else ()
    columns = tuple(map(str, range(rows.shape[1])))
    rows = rows[used] if notes else rows
    return Dataset(source, rows, n, used, metric or "euclidean", columns=columns, notes=notes)
