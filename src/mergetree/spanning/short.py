"""A short, but not necessarily shortest, spanning tree."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mergetree.runtime.arrays import Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.threads import Pool
from mergetree.space.borrowed import Borrowed
from mergetree.space.metrics import Metric, Space, make_space
from mergetree.space.order import content_order
from mergetree.spanning.boruvka import Edges, ListRequest
from mergetree.spanning.engines import paying_kd_tree, tile_edges
from mergetree.spanning.exact import span_space
from mergetree.spanning.tiles.engine import TileSearch, list_length
from mergetree.spanning.tiles.integers import SnappedScorer
from mergetree.spanning.tiles.nearby import THOROUGH, Effort, Sketched, nearby_blocks, quick_effort
from mergetree.spanning.tiles.snapping import RADIUS, Frame
from mergetree.spanning.tiles.tiler import Scorer
from mergetree.spanning.tiles.tilers import TiledSpace, tilers_for
from mergetree.spanning.tree import SpanningTree

_RECALL_SAMPLE = 500
_NORMAL_QUANTILE = 1.959963984540054  # For a two-sided 95% interval.


@dataclass(frozen=True, eq=False, repr=False)
class ShortSpanningTree(SpanningTree):
    """A spanning tree that may miss some of the shortest edges.

    Attributes
    ----------
    recall
        In a random sample of the distinct rows, the share whose nearest neighbour was found.
    recall_interval
        Wilson's 95% interval for that share among all distinct rows.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.short_spanning_tree([0, 1, 3]).recall_interval
    (1.0, 1.0)
    """

    recall: float
    recall_interval: tuple[float, float]


def short_spanning_tree(
    X: Any,
    metric: Metric = "euclidean",
    min_samples: int = 1,
    scale: str | None = None,
    n_jobs: int | None = None,
) -> ShortSpanningTree:
    """Build a short spanning tree, by comparing only nearby blocks of rows.

    Edges have their true lengths and core distances are never too small, so it never merges too
    early: each group of one of its cuts lies inside one group of the exact cut. Where the exact
    tree is as quick (few dimensions) or there is nothing to sort into blocks (given distances, a
    callable), it finds that, with recall 1.

    Parameters
    ----------
    X, metric, min_samples, scale, n_jobs
        As in ``spanning_tree``.

    Returns
    -------
    ShortSpanningTree
        The tree, with the measured share of nearest neighbours that it found.

    Examples
    --------
    >>> import mergetree as mt
    >>> short = mt.short_spanning_tree([[0, 0], [3, 4], [3, 5]])
    >>> short.length, short.recall
    (6.0, 1.0)
    """
    with Pool(n_jobs, serial=callable(metric)) as pool:
        return short_span(make_space(X, metric, scale, pool), min_samples, pool)


def quick_span(
    space: Space, min_samples: int, pool: Pool, request: ListRequest | None = None
) -> ShortSpanningTree:
    """Span a space with only the effort that clusters need."""
    return short_span(space, min_samples, pool, request, quick_effort(len(space)))


def short_span(
    space: Space,
    min_samples: int,
    pool: Pool,
    request: ListRequest | None = None,
    effort: Effort = THOROUGH,
) -> ShortSpanningTree:
    """Span a space, and show its neighbour lists on the way."""
    engine = _ShortEngine(request, effort)
    span = span_space(space, min_samples, pool, engine, may_borrow=True)
    origin = replace(span.origin, kind="short", recall=engine.recall)
    return ShortSpanningTree(
        span.edges, span.weights, span.core_distances, origin, engine.recall, engine.interval
    )


class _ShortEngine:
    def __init__(self, request: ListRequest | None, effort: Effort) -> None:
        self.effort = effort
        self.request, self.recall, self.interval = request, 1.0, (1.0, 1.0)

    def __call__(self, space: TiledSpace, copies: Indices, min_samples: int, pool: Pool) -> Edges:
        compared = self.effort.rows_compared
        if kd_tree := paying_kd_tree(space, copies, min_samples, pool, self.request, compared):
            return kd_tree.edges()
        if not isinstance(space, Sketched):
            return tile_edges(space, copies, min_samples, pool, self.request)
        with one_blas_thread():
            return self._nearby_edges(space, copies, min_samples, pool)

    def _nearby_edges(
        self, space: Sketched, copies: Indices, min_samples: int, pool: Pool
    ) -> Edges:
        n, order = len(space), content_order(space)
        length = list_length(n, min_samples, self.request)
        blocks = nearby_blocks(space, order, self.effort, pool)
        tilers: list[Scorer]
        if isinstance(space, Borrowed):
            tilers = [SnappedScorer(space, Frame(space.centre, space.radius / RADIUS), pool)]
        else:
            tilers = tilers_for(space, blocks, pool)
        search = TileSearch.local(tilers, blocks, copies, pool)
        lists, core = search.nearest(np.arange(n), length, min_samples, self.request)
        unbounded = blocks._replace(reach=None)
        everywhere = TileSearch.local(tilers, unbounded, np.ones_like(copies), pool)
        lonely = np.flatnonzero(core == np.inf)  # The nearby blocks held too few rows.
        if len(lonely):
            unlimited = TileSearch.local(tilers, unbounded, copies, pool)
            core[lonely] = unlimited.nearest(lonely, length, min_samples)[1]
        sample = np.random.default_rng(0).choice(order, min(n, _RECALL_SAMPLE), replace=False)
        found = lists.weight[sample, 0] <= everywhere.nearest(sample, list_length(n, 2), 2)[1]
        self.recall = float(found.mean())
        is_census = len(sample) == n
        self.interval = (self.recall,) * 2 if is_census else _wilson(self.recall, len(sample))
        return search.join(lists, core)


def _wilson(share: float, count: int) -> tuple[float, float]:
    weight = _NORMAL_QUANTILE**2 / count
    centre, spread = share + weight / 2, (weight * (share * (1 - share) + weight / 4)) ** 0.5
    low, high = (centre - spread) / (1 + weight), (centre + spread) / (1 + weight)
    return min(max(low, 0.0), share), max(min(high, 1.0), share)
