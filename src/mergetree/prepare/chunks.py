"""Files as Dask arrays, which the workers read for themselves."""

from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from pyarrow import parquet

from mergetree.datasets.inputs import Input
from mergetree.datasets.recipe import Recipe
from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.prepare.steps import KnownRows, apply_recipe
from mergetree.runtime.arrays import Array
from mergetree.tables.arrow import table_of_arrow
from mergetree.tables.parquet import naming_damage

_CHUNK_CELLS = 2**21


def npy_array(path: Path, shape: tuple[int, int], dtype: Any) -> Any:
    """Read a ``.npy`` file by ranges of rows."""
    step, name = _CHUNK_CELLS // shape[1] + 1, str(path.resolve())
    ranges = [(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]
    chunks = [(dask.delayed(_read_npy)(name, a, b), b - a) for a, b in ranges]
    return _stacked(chunks, shape[1], dtype)


def parquet_array(files: list[Path], recipe: Recipe) -> Any:
    """Read Parquet files by row groups, each by the recipe."""
    chunks = []
    for file in files:
        metadata = parquet.read_metadata(file)
        for group in range(metadata.num_row_groups):
            chunk = dask.delayed(_read_group)(str(file.resolve()), group, recipe)
            chunks.append((chunk, metadata.row_group(group).num_rows))
    return _stacked([chunk for chunk in chunks if chunk[1]], len(recipe.columns), float)


def _stacked(chunks: list[tuple[Any, int]], columns: int, dtype: Any) -> Any:
    return da.concatenate(
        [da.from_delayed(chunk, (rows, columns), dtype) for chunk, rows in chunks]
    )


def _read_npy(name: str, start: int, stop: int) -> Array:
    return np.array(np.load(name, mmap_mode="r")[start:stop]).reshape(stop - start, -1)


def _read_group(name: str, group: int, recipe: Recipe) -> Array:
    with naming_damage(Path(name)):
        table = table_of_arrow(name, parquet.ParquetFile(name).read_row_group(group))
    if lacking := [each.name for each in recipe.formats if each.name not in table.names]:
        raise InputError(f"{name} lacks the column {lacking[0]!r}, which the first file has.")
    dataset = apply_recipe(recipe, KnownRows(None), Input(name, table, Options(), table))
    if len(dataset.used) < len(table):
        raise InputError(f"{name} has rows with missing values, which Dask cannot leave out.")
    return dataset.values()
