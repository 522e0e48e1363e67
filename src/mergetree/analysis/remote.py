"""Build the tree of a large file on Dask."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.analysis.options import Dask
from mergetree.datasets.advice import refuse_options
from mergetree.datasets.chunks import npy_array, parquet_array
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.measurements import measured_values
from mergetree.datasets.options import Labelling, Reading
from mergetree.datasets.preparing import prepare
from mergetree.datasets.roles import assign_roles
from mergetree.datasets.units import with_chosen_units
from mergetree.distributed.clients import connected
from mergetree.distributed.driver import LOCAL_NOTE, is_for_one_machine, spanning_tree
from mergetree.errors import InputError
from mergetree.hierarchy.tree import cluster_tree
from mergetree.space.numbers import as_table
from mergetree.space.scaling import SCALINGS
from mergetree.tables.parquet import first_rows, parquet_files

_JUDGED_ROWS = 2000


def read_remotely(
    given: Any,
    reading: Reading,
    labelling: Labelling,
    dask: Dask,
    min_samples: int,
    *,
    keeps_units: bool = False,
) -> Dataset:
    """Give a data set that holds only its tree, unless one machine is the better place for it."""
    if dask.scheduler is not None and dask.workers is not None:
        raise InputError("Give either `scheduler` or `workers`.")
    if not isinstance(given, str | os.PathLike):
        raise InputError("Dask's workers read a file for themselves. Give the path of one.")
    dataset, array = _open(Path(given), reading)
    if is_for_one_machine(dataset.n_rows, len(dataset.columns), dataset.metric):
        local = prepare(given, reading, labelling)
        return (local if keeps_units else with_chosen_units(local, reading)).noting(LOCAL_NOTE)
    unusable = (
        "smiles",
        "values",
        "short",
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
    refuse_options(replace(reading, log=reading.log or None), "a Dask cluster", unusable)
    if not keeps_units:
        dataset = with_chosen_units(dataset, reading)
    if dataset.scale or reading.scale in SCALINGS:
        raise InputError(
            "The columns need scaling, which a Dask cluster does not do. Scale them first, or "
            "give `scale='none'` to use them as they are."
        )
    with connected(dask.scheduler, dask.workers) as client:
        span = spanning_tree(
            array,
            client,
            dataset.metric,
            min_samples if reading.min_samples is None else reading.min_samples,
        )
    span = replace(span, origin=replace(span.origin, column_names=dataset.columns))
    return replace(
        dataset,
        data=cluster_tree(span),
        span=span,
        notes=(*dataset.notes, "The tree was built on Dask."),
    )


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
            raise InputError(
                f"A Dask cluster reads numbers in .npy or Parquet, and {path} is neither. Convert "
                "it, or leave out `workers` and `scheduler`."
            ) from error
        rows = as_table(mapped)
        columns, sample = (
            tuple(map(str, range(rows.shape[1]))),
            rows[:: len(rows) // _JUDGED_ROWS + 1],
        )
        array = npy_array(path, (len(rows), rows.shape[1]), rows.dtype)
    metric, n = reading.metric or "euclidean", len(array)
    return Dataset(
        str(path), sample, n, np.arange(n), metric, columns=columns, columns_left_out=left_out
    ), array
