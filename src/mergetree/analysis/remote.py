"""Run the searches on Dask."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.analysis.options import Dask
from mergetree.datasets.advice import refuse_options
from mergetree.datasets.chunks import npy_array, parquet_array
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.measurements import measured_values
from mergetree.datasets.options import Reading
from mergetree.datasets.roles import assign_roles
from mergetree.datasets.units import with_chosen_units
from mergetree.distributed.clients import connected
from mergetree.distributed.driver import LOCAL_NOTE, is_for_one_machine, span_on, spanning_tree
from mergetree.errors import InputError
from mergetree.hierarchy.tree import cluster_tree
from mergetree.runtime.memory import fits_in_memory
from mergetree.space.numbers import as_table
from mergetree.space.scaling import SCALINGS
from mergetree.tables.parquet import first_rows, parquet_files

_JUDGED_ROWS = 2000
_BYTES_PER_CELL, _BYTES_PER_ROW = 28, 1500
_TREE_ALONE = (
    "The rows do not fit this machine, so only their tree was built, on Dask. Clusters come from "
    "that tree alone, without evidence, levels, stability or outliers."
)


@contextmanager
def on_dask(
    given: Any,
    reading: Reading,
    dask: Dask,
    read: Callable[[], Dataset],
    min_samples: int,
    *,
    keeps_units: bool = False,
) -> Iterator[Dataset]:
    """Yield what ``read`` gives, with Dask for its searches, or only a tree if it is too large."""
    if dask.scheduler is not None and dask.workers is not None:
        raise InputError("Give either `scheduler` or `workers`.")
    refuse_options(reading, "a Dask cluster", ["short"])
    if opened := _too_large(given, reading):
        yield _only_the_tree(*opened, reading, dask, min_samples, keeps_units=keeps_units)
        return
    dataset = read()
    dataset.rows_for("Dask")
    if dataset.columns and is_for_one_machine(dataset.n_rows, len(dataset.columns), dataset.metric):
        yield dataset.noting(LOCAL_NOTE)
        return
    with connected(dask.scheduler, dask.workers) as client:
        yield replace(dataset, spanner=partial(span_on, client)).noting(
            "Dask is used for large searches among rows of numbers or bits. All else runs here."
        )


def _too_large(given: Any, reading: Reading) -> tuple[Dataset, Any] | None:
    """Open a file that the workers can read for themselves, if its rows would not fit here."""
    with suppress(InputError, OSError):  # Then it is for the usual reader to take or refuse.
        if isinstance(given, str | os.PathLike) and (Path(given).is_file() or Path(given).is_dir()):
            dataset, array = _open(Path(given), reading)
            size = dataset.n_rows * (_BYTES_PER_CELL * len(dataset.columns) + _BYTES_PER_ROW)
            return None if fits_in_memory(size) else (dataset, array)
    return None


def _only_the_tree(
    dataset: Dataset,
    array: Any,
    reading: Reading,
    dask: Dask,
    min_samples: int,
    *,
    keeps_units: bool,
) -> Dataset:
    unusable = (
        "smiles",
        "values",
        "log",
        "sheet",
        "header",
        "encoding",
        "decimal",
        "transform",
        "transpose",
        "weights",
        "metadata",
    )
    switched_on = replace(reading, log=reading.log or None)
    refuse_options(switched_on, "rows that fit no one machine", unusable)
    if not keeps_units:
        dataset = with_chosen_units(dataset, reading)
    if dataset.scale or reading.scale in SCALINGS:
        raise InputError(
            "The columns need scaling, and are too large to scale here. Scale them first, or "
            "give `scale='none'` to use them as they are."
        )
    if reading.min_samples is not None:
        min_samples = reading.min_samples
    with connected(dask.scheduler, dask.workers) as client:
        span = spanning_tree(array, client, dataset.metric, min_samples)
    span = replace(span, origin=replace(span.origin, column_names=dataset.columns))
    return replace(dataset, data=cluster_tree(span), span=span).noting(_TREE_ALONE)


def _open(path: Path, reading: Reading) -> tuple[Dataset, Any]:
    """Describe the file by its first rows, and give all of it as a Dask array."""
    left_out: dict[str, str] = {}
    if path.is_dir() or path.suffix.lower() == ".parquet":
        files = parquet_files(path)
        head = first_rows(files, _JUDGED_ROWS)
        roles = assign_roles(head, reading)
        (columns, sample, *_), left_out = measured_values(head, roles), roles.left_out
        array = parquet_array(files, [head.names[column] for column in roles.used], len(columns))
    else:
        refuse_options(reading, "a .npy file", ("columns", "exclude"))
        try:
            mapped = np.lib.format.open_memmap(path, mode="r")
        except ValueError as error:
            raise InputError(f"{path} is neither .npy nor Parquet.") from error
        rows = as_table(mapped)
        columns = tuple(map(str, range(rows.shape[1])))
        sample = rows[:: len(rows) // _JUDGED_ROWS + 1]
        array = npy_array(path, (len(rows), rows.shape[1]), rows.dtype)
    metric, n = reading.metric or "euclidean", len(array)
    dataset = Dataset(
        str(path), sample, n, np.arange(n), metric, columns=columns, columns_left_out=left_out
    )
    return dataset, array
