"""Read and write Parquet."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats
from mergetree.runtime.memory import require_memory
from mergetree.tables.assembly import distinct_names
from mergetree.tables.cells import TEXT
from mergetree.tables.sources import MAX_CELLS, too_large
from mergetree.tables.table import Table


def read_parquet(path: Path, content: bytes | None) -> Table:
    """Read a file or a folder. A column of equally long lists, as of embeddings, becomes many."""
    with _naming_damage(path):
        sources = parquet_files(path) if content is None else [pa.BufferReader(content)]
        files = [parquet.ParquetFile(source) for source in sources]
        groups = [f.metadata.row_group(k) for f in files for k in range(f.num_row_groups)]
        values = sum(
            group.column(k).num_values for group in groups for k in range(group.num_columns)
        )
        if values > MAX_CELLS:
            raise too_large(path)
        require_memory(
            60 * values + sum(group.total_byte_size for group in groups), f"Reading {path}"
        )
        return _as_table(
            path, pa.concat_tables([f.read() for f in files], promote_options="permissive")
        )


def parquet_files(path: Path) -> list[Path]:
    """List a folder's Parquet files, with part 2 before part 10. A file stands for itself."""
    if not path.is_dir():
        return [path]
    files = [file for file in path.rglob("*.parquet") if file.is_file()]
    if not files:
        raise InputError(f"{path} is a folder without Parquet files.")
    return sorted(
        files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))
    )


def first_rows(files: list[Path], count: int) -> Table:
    """Check that the files open, and read only the start."""
    batches: list[Any] = []
    for path in files:
        with _naming_damage(path), parquet.ParquetFile(path) as file:
            batches += islice(file.iter_batches(count), int(not batches))
    return _as_table(files[0], pa.Table.from_batches(batches, None if batches else pa.schema([])))


def numbers_of(path: Path, arrow: Any, names: tuple[str, ...]) -> Floats:
    """Take these columns as rows of floats, with NaN where a value is missing."""
    columns = dict(flat_columns(arrow))
    if missing := [name for name in names if name not in columns]:
        raise InputError(f"{path} lacks the column {missing[0]!r}, which the first file has.")
    with _naming_damage(path):
        return np.column_stack([columns[name].cast(pa.float64()).to_numpy() for name in names])


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet, or is damaged: {error}") from error


def _as_table(path: Path, arrow: Any) -> Table:
    columns = list(flat_columns(arrow))
    if not len(arrow) or not columns:
        raise InputError(f"{path} is empty: there are no rows.")
    cells, titles = np.empty((len(arrow), len(columns)), TEXT), [name for name, _ in columns]
    for place, (_, column) in enumerate(columns):
        cells[:, place] = ["" if value is None else str(value) for value in column.to_pylist()]
    return Table(
        distinct_names(titles),
        tuple(titles),
        cells,
        None,
        np.ones(len(arrow), np.bool_),
        arrow=arrow,
    )


def flat_columns(arrow: Any) -> Iterator[tuple[str, Any]]:
    """Yield each column with its name, and each place of a column of lists as one."""
    for name, column in zip(arrow.column_names, arrow.columns, strict=True):
        is_list = (
            pa.types.is_list(column.type)
            or pa.types.is_large_list(column.type)
            or pa.types.is_fixed_size_list(column.type)
        )
        lengths = compute.unique(compute.list_value_length(column).drop_null()) if is_list else []
        if len(lengths) == 1:
            yield from (
                (f"{name}_{k}", compute.list_element(column, k)) for k in range(lengths[0].as_py())
            )
        else:
            yield name, column


def write_parquet(
    stream: IO[bytes], columns: dict[str, Sequence[object]], beside: Any = None
) -> None:
    """Write the columns, after those of an Arrow table if one is given."""
    names, arrays = ([], []) if beside is None else (beside.column_names, beside.columns)
    arrays = [*arrays, *map(_as_array, columns.values())]
    metadata = None if beside is None else beside.schema.metadata
    parquet.write_table(pa.table(arrays, names=[*names, *columns], metadata=metadata), stream)


def _as_array(values: Sequence[object]) -> Any:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # A column has one type, and these are of several.
        return pa.array([None if value is None else str(value) for value in values])
