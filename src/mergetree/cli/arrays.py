"""A ``.npy`` file of rows or of distances."""

from io import BytesIO
from pathlib import Path

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.distances import MATRIX_NOTE, looks_like_distances, warn_of_matrix
from mergetree.cli.terminal import counted
from mergetree.errors import InputError
from mergetree.space.given import condensed_side
from mergetree.space.numbers import as_table


def read_array(path: Path, content: bytes | None, metric: str | None) -> Dataset:
    """Map the file unless it is read already. Rows with NaN are left out, as a table's are."""
    try:
        values = np.load(path, mmap_mode="r") if content is None else np.load(BytesIO(content))
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is damaged, or is not an array of numbers: {error}") from error
    if metric == "precomputed" or (metric is None and looks_like_distances(values)):
        n = len(as_table(values)) if values.ndim != 1 else condensed_side(len(values))
        return Dataset(path, values, n, np.arange(n), "precomputed", notes=(MATRIX_NOTE,))
    if looks_like_distances(values):
        warn_of_matrix(metric)
    rows = as_table(values)
    n, used = len(rows), np.flatnonzero(~np.isnan(rows.max(axis=1)))
    if not len(used):
        raise InputError(f"No rows are left: each row of {path} holds NaN.")
    notes = (f"Left out {counted(n - len(used), 'row')} with NaN.",) if len(used) < n else ()
    columns = tuple(map(str, range(rows.shape[1])))
    rows = rows[used] if notes else rows
    return Dataset(path, rows, n, used, metric or "euclidean", columns=columns, notes=notes)
