"""Sparse rows of features, such as TF-IDF."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline
from mergetree.runtime.memory import require_memory
from mergetree.space.norms import HALF, PLAIN, ROOT, SQUARES, Norm, fold_gap
from mergetree.space.numbers import as_real, check_shape, not_finite
from mergetree.space.origin import Origin
from mergetree.space.points import FOLDS, squares_fit, to_unit_length


class Compressed(NamedTuple):
    """Row i holds the entries ``starts[i]`` to ``starts[i + 1]``, by ascending column."""

    starts: Indices
    columns: Indices
    values: Floats


@dataclass(frozen=True)
class SparseRows:
    """Sparse rows, multiplied by ``2 ** -exponent``, over the ``width`` columns that are in use."""

    rows: Compressed
    width: int
    norm: Norm
    exponent: int
    origin: Origin

    def __len__(self) -> int:
        return len(self.rows.starts) - 1

    def take(self, rows: Indices) -> "SparseRows":
        """Keep only these rows."""
        entries, places = entries_of(self.rows, rows)
        starts = np.searchsorted(places, np.arange(len(rows) + 1))
        kept = Compressed(starts, self.rows.columns[entries], self.rows.values[entries])
        return replace(self, rows=kept)


def entries_of(rows: Compressed, chosen: Indices) -> tuple[Indices, Indices]:
    """List the entries of the chosen rows, and for each the place of its row among them."""
    counts = rows.starts[chosen + 1] - rows.starts[chosen]
    places = np.repeat(np.arange(len(chosen)), counts)
    return np.arange(len(places)) + (rows.starts[chosen + 1] - counts.cumsum())[places], places


def make_sparse_rows(data: Any, metric: str) -> SparseRows:
    """Check a SciPy sparse matrix of features."""
    check_shape(data.shape)
    require_memory(48 * data.nnz + 16 * data.shape[0], f"Reading {data.nnz:,} stored values")
    table = data.reshape(data.shape[0], -1).tocsr(copy=True)
    table.sum_duplicates()
    table.eliminate_zeros()
    starts, values = table.indptr.astype(np.intp), as_real(table.data).astype(float)
    if not np.isfinite(values).all():
        entry = int(np.isfinite(values).argmin())
        row = int(np.searchsorted(starts, entry, side="right")) - 1
        raise not_finite(values[entry], row, table.indices[entry])
    sizes = np.abs(values)
    smallest, largest = float(sizes.min(initial=np.inf)), float(sizes.max(initial=0))
    shortest, exponent = 0.0, 0
    if metric == "cosine":
        (values, shortest), norm = to_unit_length(values, starts), Norm(SQUARES, HALF)
    else:
        norm = Norm(FOLDS[metric], ROOT if metric == "euclidean" else PLAIN)
        exponent = 0 if squares_fit(smallest, largest) else int(np.frexp(largest)[1]) - 480
        values = np.ldexp(values, -exponent)
        is_rounded = (table.data != table.data.astype(float).astype(table.dtype)).any()
        if is_rounded or not squares_fit(np.abs(values).min(initial=np.inf), 0):
            raise InputError(
                f"Sparse values from {smallest:g} to {largest:g} cannot be measured exactly. "
                "Round them to float64 and drop the tiniest, or pass a dense array."
            )
    in_use, columns = np.unique(table.indices, return_inverse=True)
    origin = Origin("exact", metric, 1, None, table.shape[1], (), shortest, largest)
    return SparseRows(Compressed(starts, columns, values), len(in_use), norm, exponent, origin)


@inline
def sparse_key(norm: Norm, rows: Compressed, i: int, j: int) -> float:
    """Fold the gaps in column order. Zeros add nothing, so this equals the dense key."""
    starts, columns, values = rows
    a, b, total = starts[i], starts[j], 0.0
    while a < starts[i + 1] or b < starts[j + 1]:
        column_a = columns[a] if a < starts[i + 1] else len(columns)
        column_b = columns[b] if b < starts[j + 1] else len(columns)
        ours = values[a] if column_a <= column_b else 0.0
        theirs = values[b] if column_b <= column_a else 0.0
        total = fold_gap(norm.fold, total, abs(ours - theirs))
        a, b = a + (column_a <= column_b), b + (column_b <= column_a)
    return total
