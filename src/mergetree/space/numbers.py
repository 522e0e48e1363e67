"""Read arrays, lists and frames as float64 without losing what float64 cannot hold."""

from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Flags, Floats, Indices, array_of
from mergetree.runtime.memory import require_memory
from mergetree.runtime.sorting import ascending
from mergetree.space.frames import collected, named_columns

MAX_ROWS = 2**30 - 1  # Rows and the nodes above them are numbered in int32.
_EXACT_INTEGERS = 2**53
_LEXSORTED_COLUMNS = 8


class Numbers(NamedTuple):
    """Finite rows. The input is ``offset + values + leftovers``, exactly."""

    values: Floats
    leftovers: Floats | None
    offset: Floats
    names: tuple[str, ...]
    """A frame's column names, or nothing."""


def read_numbers(data: Any, *, may_shift: bool) -> Numbers:
    """Check and convert rows. ``may_shift`` allows an offset, where only differences matter."""
    if is_sparse(data):
        raise InputError("This needs dense rows. Pass X.toarray() if it fits in memory.")
    data = collected(data)
    columns, names = named_columns(data), column_names(data)
    if columns and all(_is_like(column, columns[0][1]) for _, column in columns):
        data, columns = np.array([column for _, column in columns]).T, []  # One block is quicker.
    blocks = [as_table(column, str(name)) for name, column in columns] or [as_table(data)]
    if len({len(block) for block in blocks}) > 1:
        raise InputError("The columns differ in length. Give each column the same rows.")
    require_memory(bytes_to_read(*blocks), f"Reading {len(blocks[0]):,} rows")
    values, leftovers, offsets = zip(*(_split(block, may_shift) for block in blocks), strict=True)
    rows = values[0] if len(values) == 1 else np.vstack([block.T for block in values]).T
    rows = np.ascontiguousarray(rows)
    check_finite(rows, names)
    rest = None
    if any(part is not None for part in leftovers):
        pairs = zip(values, leftovers, strict=True)
        rest = np.hstack([np.zeros_like(block) if part is None else part for block, part in pairs])
    return Numbers(rows, rest, np.concatenate(offsets), names)


def bytes_to_read(*blocks: Array) -> int:
    """Give the least memory that these columns take as rows. Float64 is used where it lies."""
    is_ready = len(blocks) == 1 and blocks[0].dtype == float and blocks[0].flags.c_contiguous
    return (2 if is_ready else 10) * sum(block.size for block in blocks)


def _is_like(column: Any, first: Any) -> bool:
    is_plain = type(column) is np.ndarray and column.dtype == float and column.ndim == 1
    return is_plain and len(column) == len(first)


def read_floats(data: Any) -> Floats:
    """Check dense rows, and round them to float64."""
    return read_numbers(data, may_shift=False).values


def read_with_missing(data: Any) -> tuple[Floats, tuple[str, ...]] | None:
    """Give dense rows and their columns' names if they hold NaN, and otherwise None."""
    blocks = [as_table(c, str(name)) for name, c in named_columns(data)] or [as_table(data)]
    has_gaps = any(block.dtype.kind == "f" and np.isnan(block.min()) for block in blocks)
    if not has_gaps or len({len(block) for block in blocks}) > 1:
        return None
    return np.hstack(blocks, dtype=float), column_names(data)


def canonical_order(rows: Array) -> Indices:
    """Sort rows by value, so that what follows does not depend on the order they came in."""
    first = np.ascontiguousarray(rows[:, 0])
    order = ascending(first)
    first = first.take(order)
    repeats = np.concatenate([[False], first[1:] == first[:-1]])
    places = np.flatnonzero(repeats | np.roll(repeats, -1))
    tied = rows[order[places]] + 0  # That turns -0.0 into 0.0.
    if rows.shape[1] <= _LEXSORTED_COLUMNS:
        order[places] = order[places][np.lexsort(tied.T[::-1])]
    else:  # The bytes order them as well, in one pass and not one for each column.
        by_bytes = tied.view(f"V{tied.itemsize * rows.shape[1]}").ravel().argsort()
        order[places] = order[places][by_bytes[tied[by_bytes, 0].argsort(kind="stable")]]
    return order


def repeats_previous(rows: Array) -> Flags:
    """Flag each row that equals the one before it."""
    is_copy = np.zeros(len(rows), np.bool_)
    alike = np.flatnonzero(rows[1:, 0] == rows[:-1, 0])
    is_copy[alike + 1] = (rows[alike + 1] == rows[alike]).all(axis=1)
    return is_copy


def is_sparse(data: Any) -> bool:
    """Recognise SciPy's sparse containers without the cost of importing them."""
    return hasattr(data, "tocsr")


def column_names(data: Any) -> tuple[str, ...]:
    """Return a frame's column names, or nothing."""
    return tuple(str(name) for name, _ in named_columns(data))


def as_table(data: Any, column: str | None = None) -> Array:
    """View the data as a non-empty 2-D array of a real dtype. A flat list is one column."""
    array = as_real(data, column)
    if array.ndim not in (1, 2):
        raise InputError(f"Expected rows by columns, but the data have shape {array.shape}.")
    check_shape(array.shape)
    return array.reshape(len(array), -1)


def as_real(data: Any, column: str | None = None) -> Array:
    """View the data as an array of a real dtype. Missing and masked values become NaN."""
    dtype: Any = getattr(data, "dtype", None)
    is_nullable = getattr(dtype, "na_value", None) is not None  # pandas marks its gaps with NA.
    if np.ma.is_masked(data):
        data = data.astype(float).filled(np.nan)
    elif is_nullable and dtype.kind in "biuf" and data.isna().any():
        data = data.astype(float)
    try:
        array = array_of(data)
    except ValueError as error:
        raise InputError("The rows differ in length. Give each row the same columns.") from error
    if array.dtype.kind in "biuf":
        return array
    if array.ndim == 0:
        raise InputError(f"Expected an array, a list or a frame, not {type(data).__name__}.")
    cells = np.asarray(data, dtype=object) if array.dtype.kind in "US" else array
    for place, cell in np.ndenumerate(cells):
        if isinstance(cell, np.timedelta64) or not isinstance(cell, Real | Decimal | np.bool_):
            name = repr(column) if column is not None else place[-1] if len(place) > 1 else 0
            raise InputError(
                f"The value {cell!r} in row {place[0]}, column {name} is not a real number. "
                "Leave the column out, or convert it.",
                place[0],
            )
    plain = np.array(cells.tolist())
    return plain if plain.dtype.kind in "biuf" else plain.astype(float)


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse data that are empty or too long."""
    if 0 in shape:
        raise InputError(f"The data are empty: there are no {'columns' if shape[0] else 'rows'}.")
    if shape[0] > MAX_ROWS:
        raise InputError(f"The data have {shape[0]:,} rows, and the limit is {MAX_ROWS:,}.")


def check_finite(rows: Array, names: tuple[str, ...] = ()) -> None:
    """Refuse NaN and inf, naming the first."""
    if np.isfinite(rows.min()) and np.isfinite(rows.max()):
        return
    row, column = divmod(int(np.isfinite(rows).argmin()), rows.shape[1])
    raise not_finite(rows[row, column], row, repr(names[column]) if names else column)


def not_finite(value: float, row: int, column: object) -> InputError:
    """Word the error for a NaN or inf coordinate."""
    what = "NaN (a missing value)" if np.isnan(value) else f"{value} (an infinite value)"
    return InputError(f"Found {what} in row {row}, column {column}. Drop or mend that row.", row)


def has_large_integers(rows: Array) -> bool:
    """Say whether float64 would round them. Each set of those is shifted by its own amount."""
    return rows.dtype.kind in "iu" and max(int(rows.max()), -int(rows.min())) > _EXACT_INTEGERS


def _split(block: Array, may_shift: bool) -> tuple[Floats, Floats | None, Floats]:
    offset = np.zeros(block.shape[1])
    if has_large_integers(block):
        if may_shift:
            # Unsigned subtraction wraps to the true difference, whatever the signs.
            least = block.min(axis=0)
            block, offset = block.astype(np.uint64) - least.astype(np.uint64), least.astype(float)
        low = block & (0x7FF if has_large_integers(block) else 0)
        values, rest = (block - low).astype(float), low.astype(float)
    elif block.dtype.itemsize > 8:
        with np.errstate(over="ignore", invalid="ignore"):
            values = block.astype(float)
            rest = (block - values).astype(float)
    else:
        return block.astype(float, order="C", copy=False), None, offset
    return values, rest if rest.any() else None, offset
