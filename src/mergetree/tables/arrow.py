"""Arrow tables, and with them all frames, as typed columns."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, time, timedelta
from functools import partial
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
from pyarrow import compute, types

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array
from mergetree.space.frames import has_items, named_columns
from mergetree.tables.assembly import distinct_names
from mergetree.tables.cells import TEXT
from mergetree.tables.table import Column, Kind, Table


def table_of_arrow(name: str, arrow: Any, keys: Sequence[str] = ()) -> Table:
    """Wrap an Arrow table. The index that pandas stores in one counts among the keys."""
    if not arrow.num_rows or not arrow.num_columns:
        lacking = "columns" if arrow.num_rows else "rows"
        raise InputError(f"{name} is empty: there are no {lacking}.")
    titles = arrow.column_names
    stored = (arrow.schema.pandas_metadata or {}).get("index_columns", [])
    columns = tuple(_stored_column(arrow, place) for place in range(len(titles)))
    index = [key for key in stored if key in titles]
    return Table(
        distinct_names(titles),
        tuple(titles),
        columns,
        np.ones(arrow.num_rows, np.bool_),
        keys=(*index, *keys),
        row_names=columns[titles.index(index[0])] if index else None,
        arrow=arrow,
    )


def table_of_frame(name: str, frame: Any) -> Table:
    """Wrap a frame, or a dict of columns."""
    if not (given := named_columns(frame)) and not has_items(frame):
        raise InputError(f"Expected a frame with columns, not {type(frame).__name__}.")
    if not all(hasattr(values, "__len__") for _, values in given):
        raise InputError("Each column must be a list of values, not a single one.")
    if len({len(values) for _, values in given}) > 1:
        raise InputError("The columns differ in length. Give each column the same rows.")
    titles = [
        " ".join(map(str, title)) if isinstance(title, tuple) else str(title) for title, _ in given
    ]
    converted = [_converted(values) for _, values in given]
    table = table_of_arrow(name, pa.table([array for array, _ in converted], names=titles))
    columns = tuple(column for _, column in converted)
    index = frame.index if hasattr(type(frame), "index") else range(len(table))
    names = Column(Kind.TEXT, lambda: np.array([*map(str, index)], TEXT))
    is_counting = np.asarray(index).dtype.kind in "iu" and np.array_equal(index, range(len(table)))
    keys = tuple(title for title, _ in given)
    return replace(
        table, columns=columns, row_names=None if is_counting else names, frame_keys=keys
    )


def column_of_objects(values: Sequence[object], text: Array) -> Column:
    """Type a column whose cells each have their own type, as in a spreadsheet."""
    kinds = {type(value) for value in values} - {type(None)}
    if kinds and all(issubclass(kind, date | time | timedelta) for kind in kinds):
        return Column(Kind.DATE, lambda: text)
    numbers = np.array([float(v) if isinstance(v, Real | np.bool_) else np.nan for v in values])
    if kinds and kinds <= {bool, np.bool_}:
        return Column(Kind.BOOLEAN, lambda: text, numbers)
    is_typed = all(issubclass(kind, Real) for kind in kinds)
    return Column(Kind.NUMBER if is_typed else Kind.TEXT, lambda: text, numbers)


def python_values(column: Any, read: Column) -> list[object]:
    """Give the cells as a spreadsheet can hold them: no nanoseconds, time zones or lists."""
    if types.is_timestamp(column.type):
        local = compute.local_timestamp(column) if column.type.tz else column
        return local.cast(pa.timestamp("us"), safe=False).to_pylist()
    if read.kind in (Kind.NUMBER, Kind.BOOLEAN) or types.is_date(column.type):
        return [None if value != value else value for value in column.to_pylist()]
    return [cell or None for cell in read.text.tolist()]


def _converted(values: Any) -> tuple[Any, Column]:
    if isinstance(values, nw.Series):
        has_arrow_type = values.dtype not in (nw.Object, nw.Int128, nw.UInt128)
        values = values.to_arrow() if has_arrow_type else values.to_list()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values, _column(values)
    try:
        array = pa.array(values, from_pandas=True)
    except UnicodeEncodeError:  # A text from the web may end in half of an emoji.
        return _converted([_encodable(cell) if isinstance(cell, str) else cell for cell in values])
    except (pa.ArrowException, OverflowError, TypeError):  # Arrow has no type that holds them all.
        cells = [None if str(value) in ("nan", "<NA>", "NaT") else value for value in values]
        text = np.array(["" if cell is None else _encodable(str(cell)) for cell in cells], TEXT)
        return pa.array(text.tolist()), column_of_objects(cells, text)
    if _is_of_pandas(array.type):
        return array, Column(Kind.DATE, partial(_shown_by_pandas, values))
    return array, _column(array)


def _encodable(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_of_pandas(kind: Any) -> bool:
    return getattr(kind, "extension_name", "").startswith("pandas.")


def _stored_column(arrow: Any, place: int) -> Column:
    """pandas stores periods and intervals as bare numbers, which only it can spell."""
    field = arrow.field(place)
    extension = (field.metadata or {}).get(b"ARROW:extension:name", b"")
    if not (_is_of_pandas(field.type) or extension.startswith(b"pandas.")):
        return _column(arrow[place])

    def show() -> Array:
        try:
            import pandas  # noqa: F401
        except ImportError as error:
            raise InputError(
                f"Only pandas can spell the column {field.name!r}. Install it."
            ) from error
        return _shown_by_pandas(arrow.select([place]).to_pandas().reset_index()[field.name])

    return Column(Kind.DATE, show)


def _shown_by_pandas(values: Any) -> Array:
    return np.array(values.astype(str).where(values.notna(), "").tolist(), TEXT)


def _column(array: Any) -> Column:
    kind, show = array.type, partial(_shown, array)
    if types.is_integer(kind) and not array.null_count:
        return Column(Kind.NUMBER, show, array.to_numpy(zero_copy_only=False))
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return Column(Kind.NUMBER, show, _floats(array))
    if types.is_boolean(kind):
        return Column(Kind.BOOLEAN, show, _floats(array))
    if types.is_temporal(kind):
        return Column(Kind.DATE, show)
    if _is_list(kind) and (vectors := _vectors(array)) is not None:
        return Column(Kind.VECTOR, show, vectors)
    if types.is_dictionary(kind):
        whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        levels = tuple(map(str, whole.dictionary.to_pylist()))
        own = Kind.TEXT if _is_text(kind.value_type) else Kind.CATEGORY
        return Column(own, show, None, levels, kind.ordered)
    if _is_text(kind):
        return Column(Kind.TEXT, show)
    return Column(Kind.EMPTY if types.is_null(kind) else Kind.OTHER, show)


def _is_list(kind: Any) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def _is_text(kind: Any) -> bool:
    return types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)


def _floats(array: Any) -> Array:
    return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _vectors(array: Any) -> Array | None:
    """Give lists of numbers as rows, if they are equally long. An empty list is a missing one."""
    lengths = compute.list_value_length(array).fill_null(0).to_numpy(zero_copy_only=False)
    values, width = compute.list_flatten(array), lengths.max()
    if not width or (lengths % width).any():
        return None
    if _column(values).kind not in (Kind.NUMBER, Kind.BOOLEAN):
        return None
    if lengths.all():
        return _floats(values).reshape(-1, width)
    rows = np.full((len(lengths), width), np.nan)
    rows[lengths > 0] = _floats(values).reshape(-1, width)
    return rows


def _shown(array: Any) -> Array:
    if types.is_temporal(array.type) and not types.is_interval(array.type):
        array = array.cast(pa.string())  # Python's own dates hold no nanoseconds.
    return np.array(["" if value is None else str(value) for value in array.to_pylist()], TEXT)
