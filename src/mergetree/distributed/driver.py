"""Run the tile engine's search here, and its passes on the workers."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client

from mergetree.distributed.bands import spread_bands
from mergetree.distributed.passes import ask_workers
from mergetree.errors import InputError
from mergetree.runtime.choices import row_count
from mergetree.runtime.memory import fits_in_memory
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, metric_name
from mergetree.space.numbers import as_table, check_shape, is_sparse
from mergetree.space.points import FOLDS
from mergetree.spanning import exact
from mergetree.spanning.sorting import sort_edges
from mergetree.spanning.tiles.engine import TileSearch, list_length
from mergetree.spanning.tree import SpanningTree

LOCAL_NOTE = (
    "The data have few dimensions and fit this machine, whose k-d tree is far faster than a "
    "cluster. So the tree is built here."
)
_FEW_COLUMNS, _TIERS = 8, 3
_SECONDS_FOR_A_WORKER = 20


def is_for_one_machine(n: int, columns: int, metric: str) -> bool:
    """Say whether the k-d tree engine should do the job."""
    is_low = (
        columns <= _FEW_COLUMNS
        and metric in (*FOLDS, "cosine")
        and fits_in_memory(n * (40 * columns + 200))
    )
    return is_low or metric == "haversine"


def spanning_tree(
    X: Any, client: Client, metric: Metric = "euclidean", min_samples: int = 1
) -> SpanningTree:
    """Build the exact minimum spanning tree on a Dask cluster.

    The weights equal those of ``mergetree.spanning_tree`` to the bit. Data in up to 8 dimensions
    that fit this machine are spanned here instead, with a warning that says so.

    Parameters
    ----------
    X
        A Dask array, with any chunks, or a NumPy array, which passes through the scheduler.
    client
        A ``distributed.Client``, whose workers have mergetree installed.
    metric, min_samples
        As in ``mergetree.spanning_tree``, but not ``"precomputed"``.
    """
    name = metric_name(metric)
    if name == "precomputed" or is_sparse(X):
        raise InputError(
            "A cluster takes dense rows. For distances or sparse rows, use mergetree.spanning_tree."
        )
    with client.as_current():
        X = _with_known_shape(X) if isinstance(X, da.Array) else as_table(X)
        n, columns = X.shape
        min_samples = row_count("min_samples", min_samples, n)
        if is_for_one_machine(n, columns, name):
            warnings.warn(LOCAL_NOTE, stacklevel=2)
            return exact.spanning_tree(np.asarray(X), metric, min_samples)
        length = list_length(n, min_samples)
    try:
        client.wait_for_workers(1, _SECONDS_FOR_A_WORKER)
    except TimeoutError as error:
        raise InputError(
            "The cluster has no workers. Start some with: dask worker ADDRESS"
        ) from error
    bands = spread_bands(X, client, metric)
    try:
        with Pool(None) as pool:
            search = TileSearch(
                partial(ask_workers, client, bands), _TIERS, np.ones(n, np.int32), pool
            )
            edges = search.join(*search.nearest(np.arange(n), length, min_samples))
            ends, weights = sort_edges(edges.ends, edges.weights, pool)
    finally:
        client.cancel(bands.futures)
    if name != "callable":
        exact.check_whole(weights, n)
    return SpanningTree(ends, weights, edges.core, replace(bands.origin, min_samples=min_samples))


def _with_known_shape(X: Any) -> Any:
    if X.ndim not in (1, 2):
        raise InputError(f"Expected rows by columns, but the data have shape {X.shape}.")
    if np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    check_shape(X.shape)
    return X if X.ndim == 2 else X[:, None]
