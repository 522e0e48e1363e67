"""``--scheduler`` and ``--workers``: build the tree of a large file on Dask."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.inputs import read_dataset, refuse_options
from mergetree.cli.options import Dask, Reading
from mergetree.cli.units import choose_units
from mergetree.distributed.clients import connected
from mergetree.distributed.driver import LOCAL_NOTE, is_for_one_machine, spanning_tree
from mergetree.distributed.files import npy_array, parquet_array
from mergetree.errors import InputError
from mergetree.hierarchy.tree import cluster_tree
from mergetree.runtime.choices import choose
from mergetree.space.metrics import metric_name
from mergetree.space.numbers import as_table
from mergetree.tables.columns import Labelling, choose_columns
from mergetree.tables.parquet import first_rows, numbers_of, parquet_files

_JUDGED_ROWS = 2000


def read_remotely(
    path: Path,
    reading: Reading,
    labelling: Labelling,
    dask: Dask,
    min_samples: int,
    *,
    keeps_units: bool = False,
) -> Dataset:
    """Give a data set that holds only its tree, unless one machine is the better place for it."""
    if dask.scheduler is not None and dask.workers is not None:
        raise InputError("Give either --scheduler or --workers.")
    dataset, array = _open(path, reading)
    if is_for_one_machine(dataset.n_rows, len(dataset.columns), dataset.metric):
        local = read_dataset(path, reading, labelling, keeps_units=keeps_units)
        return replace(local, notes=(*local.notes, LOCAL_NOTE))
    refuse_options(
        reading,
        "a Dask cluster",
        ("smiles", "short", "log", "sheet", "header", "encoding", "decimal"),
    )
    scale = choose("scale", reading.scale or "auto", ("auto", "none", "zscore", "range"))
    if not keeps_units:
        dataset = choose_units(dataset, reading.metric is None, scale == "auto")
    if dataset.scale or scale in ("zscore", "range"):
        raise InputError(
            "The columns need scaling, which a Dask cluster does not do. Scale them first, or "
            "give --scale none to use them as they are."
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
        used, left_out = choose_columns(head, reading.columns, reading.exclude)
        columns = tuple(head.names[column] for column in used)
        sample, array = numbers_of(path, head.arrow, columns), parquet_array(files, columns)
    else:
        refuse_options(reading, "a .npy file", ("columns", "exclude"))
        try:
            mapped = np.lib.format.open_memmap(path, mode="r")
        except ValueError as error:
            raise InputError(
                f"A Dask cluster reads numbers in .npy or Parquet, and {path} is neither. Convert "
                "it, or leave out --workers and --scheduler."
            ) from error
        rows = as_table(mapped)
        columns, sample = (
            tuple(map(str, range(rows.shape[1]))),
            rows[:: len(rows) // _JUDGED_ROWS + 1],
        )
        array = npy_array(path, (len(rows), rows.shape[1]), rows.dtype)
    metric, n = metric_name(reading.metric or "euclidean"), len(array)
    return Dataset(
        path, sample, n, np.arange(n), metric, columns=columns, columns_left_out=left_out
    ), array
