"""Files as Dask arrays, which the workers read for themselves."""

from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from pyarrow import parquet

from mergetree.runtime.arrays import Array
from mergetree.tables.parquet import numbers_of

_CHUNK_CELLS = 2**21


def npy_array(path: Path, shape: tuple[int, int], dtype: Any) -> Any:
    """Read a ``.npy`` file by ranges of rows."""
    step, name = _CHUNK_CELLS // shape[1] + 1, str(path.resolve())
    ranges = [(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]
    return _stacked(
        [(dask.delayed(_read_npy)(name, a, b), b - a) for a, b in ranges], shape[1], dtype
    )


def parquet_array(files: list[Path], columns: tuple[str, ...]) -> Any:
    """Read these columns of Parquet files, by row groups."""
    chunks = []
    for file in files:
        metadata = parquet.read_metadata(file)
        for group in range(metadata.num_row_groups):
            chunk = dask.delayed(_read_group)(str(file.resolve()), group, columns)
            chunks.append((chunk, metadata.row_group(group).num_rows))
    return _stacked([chunk for chunk in chunks if chunk[1]], len(columns), float)


def _stacked(chunks: list[tuple[Any, int]], columns: int, dtype: Any) -> Any:
    return da.concatenate(
        [da.from_delayed(chunk, (rows, columns), dtype) for chunk, rows in chunks]
    )


def _read_npy(name: str, start: int, stop: int) -> Array:
    return np.array(np.load(name, mmap_mode="r")[start:stop]).reshape(stop - start, -1)


def _read_group(name: str, group: int, columns: tuple[str, ...]) -> Array:
    return numbers_of(Path(name), parquet.ParquetFile(name).read_row_group(group), columns)
