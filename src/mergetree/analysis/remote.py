"""Run the searches on Dask."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.datasets.dataset import SavedTree, Source
from mergetree.datasets.inputs import Input
from mergetree.datasets.withholding import without_left_out
from mergetree.distributed.clients import connected
from mergetree.distributed.driver import (
    LOCAL_NOTE,
    is_for_one_machine,
    quick_span_on,
    span_on,
    spanning_tree,
)
from mergetree.errors import InputError
from mergetree.options.checks import refuse_options
from mergetree.options.table import Options
from mergetree.prepare.chunks import npy_array, parquet_array
from mergetree.prepare.purpose import Purpose
from mergetree.prepare.reading import read_dataset
from mergetree.prepare.steps import fit_recipe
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
    options: Options,
    purpose: Purpose,
    min_samples: int,
) -> Iterator[Source]:
    """Yield the data set, with Dask for its searches, or only its tree if it is too large."""
    if opened := _too_large(given, options, purpose._replace(may_log=False, spreads_limits=False)):
        yield _only_the_tree(*opened, options, min_samples)
        return
    dataset = read_dataset(given, options, purpose)
    dataset.rows_for("Dask")
    if dataset.columns and is_for_one_machine(dataset.n_rows, len(dataset.columns), dataset.metric):
        yield dataset.noting(LOCAL_NOTE)
        return
    with connected(options.scheduler, options.workers) as client:
        yield replace(
            dataset, spanner=partial(span_on, client), quick_spanner=partial(quick_span_on, client)
        ).noting("Dask is used for large searches for neighbours. All else runs here.")


def _too_large(given: Any, options: Options, purpose: Purpose) -> tuple[Source, Any] | None:
    """Open a file that the workers can read for themselves, if its rows would not fit here."""
    with suppress(InputError, OSError):  # Then it is for the usual reader to take or refuse.
        if isinstance(given, str | os.PathLike) and (Path(given).is_file() or Path(given).is_dir()):
            dataset, array = _open(Path(given), options, purpose)
            size = dataset.n_rows * (_BYTES_PER_CELL * len(dataset.columns) + _BYTES_PER_ROW)
            return None if fits_in_memory(size) else (dataset, array)
    return None


def _only_the_tree(dataset: Source, array: Any, options: Options, min_samples: int) -> Source:
    refuse_options(replace(options, log=options.log or None), "rows that fit no one machine")
    if dataset.recipe.scale or options.scale in SCALINGS:
        raise InputError(
            "The columns need scaling, and are too large to scale here. Scale them first, or "
            "give `scale='none'` to use them as they are."
        )
    if options.min_samples is not None:
        min_samples = options.min_samples
    with connected(options.scheduler, options.workers) as client:
        span = spanning_tree(array, client, dataset.metric, min_samples)
    span = replace(span, origin=replace(span.origin, column_names=dataset.columns))
    rows = dataset.source, dataset.n_rows, dataset.used
    return SavedTree(*rows, recipe=dataset.recipe, tree=span, notes=(_TREE_ALONE,))


def _open(path: Path, options: Options, purpose: Purpose) -> tuple[Source, Any]:
    """Fit a recipe to some of the file's rows, and give all of them as a Dask array."""
    usable = Options(
        columns=options.columns, exclude=options.exclude, metric=options.metric, scale=options.scale
    )
    if path.is_dir() or path.suffix.lower() == ".parquet":
        files = parquet_files(path)
        head = first_rows(files, _JUDGED_ROWS)
        sample = Input(str(path), without_left_out(head, usable), usable, head)
        dataset = fit_recipe(sample, purpose._replace(missing="drop"))
        array = parquet_array(files, dataset.recipe)
    else:
        refuse_options(options, "an array")
        try:
            rows = as_table(np.lib.format.open_memmap(path, mode="r"))
        except ValueError as error:
            raise InputError(f"{path} is neither .npy nor Parquet.") from error
        sample = Input(str(path), rows[:: len(rows) // _JUDGED_ROWS + 1], usable)
        dataset = fit_recipe(sample, purpose._replace(missing="drop"))
        array = npy_array(path, (len(rows), rows.shape[1]), rows.dtype)
    n = len(array)
    return Source(str(path), n, np.arange(n), recipe=dataset.recipe), array
