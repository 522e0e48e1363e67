"""The exact spanning tree of any space."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.choices import row_count
from mergetree.runtime.threads import Pool
from mergetree.space.borrowed import Borrowed
from mergetree.space.given import Graph
from mergetree.space.metrics import Metric, Space, make_space
from mergetree.space.points import Points
from mergetree.space.sparse import SparseRows
from mergetree.space.weights import SLACK
from mergetree.spanning.boruvka import Edges, ListRequest
from mergetree.spanning.duplicates import Collapsible, find_duplicates
from mergetree.spanning.engines import exact_edges
from mergetree.spanning.graph import graph_edges
from mergetree.spanning.sorting import sort_edges
from mergetree.spanning.tiles.tilers import TiledSpace
from mergetree.spanning.tree import SpanningTree

Engine = Callable[[TiledSpace, Array, int, Pool], Edges]
Spanner = Callable[[Space, int, Pool, ListRequest | None], SpanningTree]


def spanning_tree(
    X: Any,
    metric: Metric = "euclidean",
    min_samples: int = 1,
    scale: str | None = None,
    n_jobs: int | None = None,
    *,
    box: Any = None,
    device: Any = None,
) -> SpanningTree:
    """Build the exact minimum spanning tree of the rows of ``X``.

    Parameters
    ----------
    X
        Rows of real numbers: an array, nested lists, a pandas or Polars frame, or a SciPy sparse
        matrix. A flat array is one column. It is never modified.
    metric
        ``"euclidean"``, ``"manhattan"``, ``"chebyshev"``, ``"cosine"``, ``"correlation"``,
        ``"spearman"``, ``"braycurtis"`` (amounts), ``"gower"`` (numbers, categories and gaps),
        ``"haversine"`` (latitude and longitude in degrees, to km), ``"jaccard"`` or ``"tanimoto"``
        (rows of 0 and 1), ``"hamming"``, or a symmetric function of two rows.
        With ``"precomputed"``, ``X`` is a square or condensed matrix or a sparse graph, and the
        result may be a forest.
    min_samples
        Above 1, edges have the mutual reachability distance of HDBSCAN. It counts the row itself.
    scale
        ``"zscore"``, ``"range"`` or ``"robust"`` (by median and quartiles) scales each column
        first.
    n_jobs
        The number of threads. The default is all the cores that this process may use.
    box
        The length of a periodic box, or one for each column, of which inf leaves it open. Rows are
        then measured to each other's nearest image, and may lie outside the box.
    device
        A GPU, as ``"cuda"``, ``"cuda:1"``, ``"mps"`` or a ``torch.device``. It ranks dense rows of
        many columns under Euclidean, cosine or a correlation distance, and the weights stay the
        same to the bit. None and ``"cpu"`` use the processor alone.

    Returns
    -------
    SpanningTree
        The edges that join all rows with the least total length, by ascending length.

    References
    ----------
    March, Ram and Gray (2010), Fast Euclidean minimum spanning tree, KDD, 603-612.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.spanning_tree([[0, 0], [3, 4], [3, 5]]).weights.tolist()
    [1.0, 5.0]
    """
    with Pool(n_jobs, serial=callable(metric), device=device) as pool:
        return span_space(make_space(X, metric, scale, pool, box), min_samples, pool)


def exact_span(
    space: Space, min_samples: int, pool: Pool, request: ListRequest | None = None
) -> SpanningTree:
    """Span a space, and show its neighbour lists on the way."""
    return span_space(space, min_samples, pool, partial(exact_edges, request=request))


def span_space(
    space: Space,
    min_samples: int,
    pool: Pool,
    engine: Engine = exact_edges,
    *,
    weights: Floats | None = None,
    may_borrow: bool = False,
) -> SpanningTree:
    """Run an engine on the space's distinct rows, and put the result in order.

    With weights, which are above 0, ``min_samples`` is a sum of them. Borrowed rows are converted,
    unless the engine takes them as they are.
    """
    if isinstance(space, Borrowed) and not may_borrow:
        space = space.points()
    total = len(space) if weights is None else max(int(weights.sum() * SLACK), 1)
    min_samples = row_count("min_samples", min_samples, total)
    weights = None if weights is None or min_samples == 1 else weights * SLACK
    if isinstance(space, Graph):
        if weights is not None:
            raise InputError("Weights need all distances, and a sparse graph has only some.")
        edges = graph_edges(space, min_samples)
    elif isinstance(space, Collapsible):
        twins = find_duplicates(space.rows, pool)
        space = space.take(twins.distinct) if len(twins.repeats) else space
        edges = twins.restore(
            engine(
                space, twins.copies if weights is None else twins.total(weights), min_samples, pool
            )
        )
    else:
        edges = engine(
            space, np.ones(len(space), np.int32) if weights is None else weights, min_samples, pool
        )
    ends, lengths = sort_edges(edges.ends, edges.weights, pool)
    core = edges.core
    if isinstance(space, SparseRows):
        with np.errstate(over="ignore"):
            lengths, core = np.ldexp(lengths, space.exponent), np.ldexp(core, space.exponent)
    if isinstance(space, Points | SparseRows):
        check_whole(lengths, len(core))
    origin = replace(space.origin, min_samples=min_samples)
    return SpanningTree(ends, lengths, core, origin, _is_sound=True)


def check_whole(weights: Floats, n: int) -> None:
    """Rows of coordinates always have a tree, unless their distances overflow."""
    if len(weights) < n - 1 or np.isinf(weights[-1:]).any():
        raise InputError(
            "Some distances overflow float64 (1.8e308). Divide the data by a constant first."
        )


def weighted_span(
    spanner: Spanner, space: Space, min_samples: int, weights: Floats | None, pool: Pool
) -> SpanningTree:
    """Span by the spanner, unless rows have weights, which only the exact search here takes."""
    if weights is None:
        return spanner(space, min_samples, pool, None)
    return span_space(space, min_samples, pool, weights=weights)
