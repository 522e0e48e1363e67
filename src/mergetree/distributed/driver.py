"""Run the tile engine's search here, and its passes on the workers."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client

from mergetree.distributed.bands import Bands, spread_bands, spread_space
from mergetree.distributed.nearby import list_on_workers
from mergetree.distributed.passes import ask_workers
from mergetree.errors import InputError
from mergetree.runtime.arrays import Array
from mergetree.runtime.choices import row_count
from mergetree.runtime.memory import fits_in_memory
from mergetree.runtime.threads import Pool
from mergetree.space.bits import Bits
from mergetree.space.metrics import Metric, Space, metric_name
from mergetree.space.numbers import as_table, check_shape, is_sparse
from mergetree.space.points import FOLDS, Points
from mergetree.spanning import exact
from mergetree.spanning.boruvka import Edges, ListRequest, rows_needed
from mergetree.spanning.engines import exact_edges, paying_kd_tree
from mergetree.spanning.short import quick_span
from mergetree.spanning.sorting import sort_edges
from mergetree.spanning.tiles.blocks import Blocks
from mergetree.spanning.tiles.engine import TileSearch, list_length
from mergetree.spanning.tiles.nearby import Sketched
from mergetree.spanning.tiles.survey import Query, QueryResult
from mergetree.spanning.tiles.tilers import TiledSpace
from mergetree.spanning.tree import SpanningTree

LOCAL_NOTE = (
    "The data have few dimensions and fit this machine, whose k-d tree is far faster than a "
    "cluster. So the tree is built here."
)
_FEW_COLUMNS, _TIERS = 8, 3
_SECONDS_FOR_A_WORKER = 20
_FEWEST_SENT = 16_000
"""A search of no more rows than this, such as a resample's, is done before they would arrive."""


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

    Returns
    -------
    SpanningTree
        The same as ``mergetree.spanning_tree`` gives.

    Examples
    --------
    >>> import mergetree as mt
    >>> from distributed import Client
    >>> span = mt.distributed.spanning_tree(X, Client("tcp://10.0.0.1:8786"))  # doctest: +SKIP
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
    _wait_for_a_worker(client)
    with Pool(None) as pool:
        bands = spread_bands(X, client, metric)
        edges = _edges(client, bands, np.ones(n, np.int32), length, min_samples, pool, None)
        ends, weights = sort_edges(edges.ends, edges.weights, pool)
    if name != "callable":
        exact.check_whole(weights, n)
    return SpanningTree(ends, weights, edges.core, replace(bands.origin, min_samples=min_samples))


def span_on(
    client: Client, space: Space, min_samples: int, pool: Pool, request: ListRequest | None = None
) -> SpanningTree:
    """Do as ``exact_span`` does, with the workers for each search that repays sending the rows."""

    def engine(rows: TiledSpace, copies: Array, min_samples: int, pool: Pool) -> Edges:
        if not isinstance(rows, Points | Bits) or len(rows) <= _FEWEST_SENT:
            return exact_edges(rows, copies, min_samples, pool, request)
        if search := paying_kd_tree(rows, copies, min_samples, pool, request):
            return search.edges()
        length = list_length(len(rows), rows_needed(copies, min_samples), request)
        _wait_for_a_worker(client)
        return _edges(
            client, spread_space(rows, client), copies, length, min_samples, pool, request
        )

    return exact.span_space(space, min_samples, pool, engine)


def quick_span_on(
    client: Client, space: Space, min_samples: int, pool: Pool, request: ListRequest | None = None
) -> SpanningTree:
    """Do as ``quick_span`` does, with the workers for the pass that lists all rows' neighbours."""

    def first_pass(rows: Sketched, blocks: Blocks, query: Query, pool: Pool) -> QueryResult | None:
        if len(rows) <= _FEWEST_SENT:
            return None
        _wait_for_a_worker(client)
        return list_on_workers(client, rows, blocks, query, pool)

    return quick_span(space, min_samples, pool, request, elsewhere=first_pass)


def _edges(
    client: Client,
    bands: Bands,
    copies: Array,
    length: int,
    min_samples: int,
    pool: Pool,
    request: ListRequest | None,
) -> Edges:
    try:
        search = TileSearch(partial(ask_workers, client, bands), _TIERS, copies, pool)
        return search.join(*search.nearest(np.arange(len(copies)), length, min_samples, request))
    finally:
        client.cancel(bands.futures)


def _wait_for_a_worker(client: Client) -> None:
    try:
        client.wait_for_workers(1, _SECONDS_FOR_A_WORKER)
    except TimeoutError as error:
        raise InputError(
            "The cluster has no workers. Start some with: dask worker ADDRESS"
        ) from error


def _with_known_shape(X: Any) -> Any:
    if X.ndim not in (1, 2):
        raise InputError(f"Expected rows by columns, but the data have shape {X.shape}.")
    if np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    check_shape(X.shape)
    return X if X.ndim == 2 else X[:, None]
