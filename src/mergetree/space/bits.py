"""Rows of bits, packed 64 to a word."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Indices, frozen_view
from mergetree.runtime.memory import require_memory
from mergetree.space.numbers import as_table, check_shape, column_names, is_sparse, not_finite
from mergetree.space.origin import Origin

_CHUNK_CELLS = 2**22


@dataclass(frozen=True)
class Bits:
    """Packed rows under Jaccard or Hamming distance, and the number of bits set in each."""

    rows: Array
    counts: Indices
    origin: Origin

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices) -> "Bits":
        """Keep only these rows."""
        return replace(self, rows=frozen_view(self.rows[rows]), counts=self.counts[rows])


class NotBitsError(InputError):
    """A value is neither 0 nor 1."""


def make_bits(data: Any, metric: str) -> Bits:
    """Pack rows of 0 and 1, a few at a time, so that they are never held as floats."""
    names = column_names(data)
    if is_sparse(data):
        table = data.tocsr()
    else:
        table = as_table(np.transpose(list(data.values())) if type(data) is dict else data)
    check_shape(table.shape)
    n, width = table.shape
    words = -(-width // 64)
    require_memory(16 * n * words, f"Packing {n:,} rows of {width:,} bits")
    packed, step = np.zeros((n, 8 * words), np.uint8), _CHUNK_CELLS // width + 1
    for start in range(0, n, step):
        chunk = table[start : start + step]
        chunk = chunk.toarray() if is_sparse(chunk) else chunk
        is_set = chunk != 0
        odd = is_set & (chunk != 1)
        if odd.any():
            row, column = divmod(int(odd.argmax()), width)
            raise _no_bit(chunk[row, column], start + row, repr(names[column]) if names else column)
        packed[start : start + step, : -(-width // 8)] = np.packbits(is_set, axis=1)
    rows = frozen_view(packed.view(np.int64))
    counts = np.bitwise_count(packed.view(np.uint64)).sum(axis=1, dtype=np.int64)
    return Bits(rows, counts, Origin("exact", metric, 1, None, width, names, float(counts.min())))


def _no_bit(value: float, row: int, column: object) -> InputError:
    if not np.isfinite(value):
        return not_finite(value, row, column)
    return NotBitsError(
        f"Bits must be 0 or 1, but row {row}, column {column} holds {value}. "
        "Unpack packed bits, or compare counts with 0 first.",
        row,
    )
