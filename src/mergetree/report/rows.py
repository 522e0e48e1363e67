"""The input's rows with what was found for each, as a file or as a frame."""

from pathlib import Path
from typing import Any

import numpy as np

from mergetree.datasets.dataset import Source
from mergetree.errors import InputError
from mergetree.runtime.arrays import Array
from mergetree.runtime.wording import listed
from mergetree.space.frames import has_items, is_arrow
from mergetree.tables.writing import (
    Columns,
    typed_columns,
    unused_name,
    write_beside,
    write_columns,
)


def write_rows(path: Path, dataset: Source, found: dict[str, Array]) -> list[str]:
    """Write a value of each kind for each row, and return the lines that say so."""
    columns = {name: dataset.for_each_row(values) for name, values in found.items()}
    if dataset.whole:
        kept, names = "the input's rows", write_beside(path, dataset.whole, columns)
    else:
        key = _key(dataset)
        write_columns(path, key | {name: values.tolist() for name, values in columns.items()})
        kept, names = f"each {next(iter(key))}", list(columns)
    return ["", f"Wrote {path}: {kept}, with {listed([repr(name) for name in names])}."]


def write_profiles(path: Path, table: dict[str, Array]) -> list[str]:
    """Write the profiles, and return the lines that say so."""
    cells = {name: values.tolist() for name, values in table.items()}
    write_columns(
        path, {name: [c if c == c else None for c in each] for name, each in cells.items()}
    )
    return ["", f"Wrote {path}: each cluster's median or share in each column, beside the rest's."]


def pandas_module() -> Any:
    """Import pandas, which only frames need."""
    try:
        import pandas
    except ImportError as error:
        raise InputError("A frame needs pandas. Run: pip install pandas") from error
    return pandas


def frame_of(given: Any, dataset: Source, found: dict[str, Array]) -> Any:
    """Add the values to a copy of the given frame, or to a pandas frame of any other input."""
    is_rowwise = dataset.table is not None and hasattr(given, "columns")
    if is_rowwise and is_arrow(given):  # narwhals refuses names that repeat.
        for name, values in found.items():
            cells = dataset.for_each_row(values).tolist()
            given = given.append_column(unused_name(name, given.column_names), [cells])
        return given
    if is_rowwise and not has_items(given):
        import narwhals  # Slow to import.

        other = narwhals.from_native(given, eager_only=True)
        added = [
            narwhals.new_series(
                unused_name(name, other.columns),
                dataset.for_each_row(values).tolist(),
                backend=other.implementation,
            )
            for name, values in found.items()
        ]
        return other.with_columns(added).to_native()
    pandas = pandas_module()
    frame = given.copy() if is_rowwise else _pandas_frame(pandas, given, dataset)
    taken, columns = [str(name) for name in frame.columns], {}
    for name, values in found.items():
        kind = {"i": "Int64", "O": object}.get(values.dtype.kind, float)
        cells = values
        if len(values) < dataset.n_rows:
            cells = pandas.array(dataset.for_each_row(values).tolist(), kind)
        columns[unused_name(name, taken)] = cells
    return frame.assign(**columns)


def _pandas_frame(pandas: Any, given: Any, dataset: Source) -> Any:
    table = dataset.whole
    if table is not None and table.arrow is not None:
        return table.arrow.to_pandas()
    if table is not None:
        return pandas.DataFrame(typed_columns(table))
    is_array = (
        isinstance(given, np.ndarray | list)
        and dataset.metric != "precomputed"
        and dataset.noun != "column"
    )
    return pandas.DataFrame(given if is_array else _key(dataset))


def _key(dataset: Source) -> Columns:
    if dataset.own_names is None:
        return {"row": list(range(dataset.n_rows))}
    return {dataset.noun: dataset.own_names.tolist()}
