"""Read and write Parquet."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import parquet

from mergetree.errors import InputError
from mergetree.runtime.memory import require_memory
from mergetree.tables.arrow import table_of_arrow
from mergetree.tables.sources import MAX_CELLS, too_large
from mergetree.tables.table import Table


def read_parquet(path: Path, content: bytes | None) -> Table:
    """Read a file, or a folder with the columns that its subfolders' names stand for."""
    with naming_damage(path):
        sources = parquet_files(path) if content is None else [pa.BufferReader(content)]
        files = [parquet.read_metadata(source) for source in sources]  # Each is closed again.
        groups = [f.row_group(k) for f in files for k in range(f.num_row_groups)]
        values = sum(
            group.column(k).num_values for group in groups for k in range(group.num_columns)
        )
        if values > MAX_CELLS:
            raise too_large(path)
        stored_bytes = sum(group.total_byte_size for group in groups)
        require_memory(32 * values + stored_bytes, f"Reading {path}")
        if not path.is_dir():
            return _checked(path, parquet.ParquetFile(sources[0]).read())
        from pyarrow import dataset  # Slow to import.

        where = {"partitioning": "hive", "partition_base_dir": str(path)}
        names, stored = list(map(str, sources)), [parquet.read_schema(each) for each in sources]
        schema = pa.unify_schemas(stored, promote_options="permissive")
        found = dataset.dataset(names, **where).schema
        keys = [key for key in found if key.name not in schema.names]
        whole = pa.schema([*schema, *keys], schema.metadata)
        arrow = dataset.dataset(names, whole, **where).to_table()
        return _checked(path, arrow, [key.name for key in keys])


def _checked(path: Path, arrow: Any, keys: Sequence[str] = ()) -> Table:
    arrow.validate(full=True)  # Arrow takes a file's text for UTF-8 without looking.
    return table_of_arrow(str(path), arrow, keys)


def parquet_files(path: Path) -> list[Path]:
    """List a folder's files, with part 2 before part 10. A file stands for itself.

    As in Arrow, what starts with a point or an underscore is no part of the data.
    """
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part[0] in "._" for part in file.relative_to(path).parts)
    ]
    files = [
        file for file in files if file.suffix.lower() == ".parquet" or _starts_as_parquet(file)
    ]
    if not files:
        raise InputError(f"{path} is a folder without Parquet files.")
    return sorted(
        files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))
    )


def _starts_as_parquet(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def first_rows(files: list[Path], count: int) -> Table:
    """Check that the files open, and read only the start."""
    batches: list[Any] = []
    for path in files:
        with naming_damage(path), parquet.ParquetFile(path) as file:
            if not batches:
                batches += islice(file.iter_batches(count), 1)
    arrow = pa.Table.from_batches(batches, None if batches else pa.schema([]))
    return table_of_arrow(str(files[0]), arrow)


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    """Turn Arrow's errors into one that names the file."""
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as Parquet, or is damaged: {error}") from error


def arrow_of(columns: dict[str, Sequence[object]], beside: Any = None) -> Any:
    """Make an Arrow table of the columns, after those of another if one is given."""
    names, arrays = ([], []) if beside is None else (beside.column_names, beside.columns)
    arrays = [*arrays, *map(_as_array, columns.values())]
    metadata = None if beside is None else beside.schema.metadata
    return pa.table(arrays, names=[*names, *columns], metadata=metadata)


def write_parquet(stream: IO[bytes], columns: dict[str, Sequence[object]], beside: Any) -> None:
    """Write the columns, after those of an Arrow table if one is given."""
    parquet.write_table(arrow_of(columns, beside), stream)


def _as_array(values: Sequence[object]) -> Any:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # A column has one type, and these are of several.
        return pa.array([None if value is None else str(value) for value in values])
