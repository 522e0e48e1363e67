"""A short, but not necessarily shortest, spanning tree."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mergetree.runtime.arrays import Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, Space, make_space
from mergetree.space.order import content_order
from mergetree.spanning.boruvka import Edges, ListRequest
from mergetree.spanning.engines import paying_kd_tree, tile_edges
from mergetree.spanning.exact import span_space
from mergetree.spanning.recall import recall_of, recall_sample
from mergetree.spanning.tiles.blocks import Blocks
from mergetree.spanning.tiles.engine import TileSearch, list_length
from mergetree.spanning.tiles.nearby import (
    THOROUGH,
    Effort,
    Sketched,
    best_placed,
    nearby_blocks,
    quick_effort,
)
from mergetree.spanning.tiles.survey import Query, QueryResult, answer
from mergetree.spanning.tiles.tilers import TiledSpace, nearby_tilers
from mergetree.spanning.tree import SpanningTree

FirstPass = Callable[[Sketched, Blocks, Query, Pool], QueryResult | None]
"""Lists all rows' neighbours with the quickest tiles on other machines, unless it declines."""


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
    space: Space,
    min_samples: int,
    pool: Pool,
    request: ListRequest | None = None,
    *,
    elsewhere: FirstPass | None = None,
) -> ShortSpanningTree:
    """Span a space with only the effort that clusters need."""
    return _ShortEngine(request, quick_effort(len(space)), elsewhere).span(space, min_samples, pool)


def short_span(
    space: Space, min_samples: int, pool: Pool, request: ListRequest | None = None
) -> ShortSpanningTree:
    """Span a space, and show its neighbour lists on the way."""
    return _ShortEngine(request, THOROUGH, None).span(space, min_samples, pool)


class _ShortEngine:
    def __init__(
        self, request: ListRequest | None, effort: Effort, elsewhere: FirstPass | None
    ) -> None:
        self.request, self.effort, self.elsewhere = request, effort, elsewhere
        self.recall, self.interval = 1.0, (1.0, 1.0)

    def span(self, space: Space, min_samples: int, pool: Pool) -> ShortSpanningTree:
        span = span_space(space, min_samples, pool, self._edges, may_borrow=True)
        origin = replace(span.origin, kind="short", recall=self.recall)
        arrays = span.edges, span.weights, span.core_distances
        return ShortSpanningTree(*arrays, origin, self.recall, self.interval, _is_sound=True)

    def _edges(self, space: TiledSpace, copies: Indices, min_samples: int, pool: Pool) -> Edges:
        effort = self.effort.rows_compared, self.effort.care
        if kd_tree := paying_kd_tree(space, copies, min_samples, pool, self.request, *effort):
            edges = kd_tree.edges()
            self.recall, self.interval = recall_of(kd_tree.sampled_hits, len(space))
            return edges
        if not isinstance(space, Sketched):
            return tile_edges(space, copies, min_samples, pool, self.request)
        with one_blas_thread():
            return self._nearby_edges(space, copies, min_samples, pool)

    def _nearby_edges(
        self, space: Sketched, copies: Indices, min_samples: int, pool: Pool
    ) -> Edges:
        n, order = len(space), content_order(space)
        length = list_length(n, min_samples, self.request)
        blocks, tilers = pool.both(
            lambda: nearby_blocks(space, order, self.effort, pool),
            lambda: nearby_tilers(space, pool),
            n,
        )

        def ask(tier: int, query: Query) -> QueryResult:
            is_first, query = tier == 0 and query.known is None, query._replace(settles_ties=True)
            found = (
                self.elsewhere(space, blocks, query, pool) if is_first and self.elsewhere else None
            )
            return found or answer(tilers[tier], blocks, query, pool)

        search = TileSearch(ask, len(tilers), copies, pool, is_exact=False)
        lists, core = search.nearest(np.arange(n), length, min_samples, self.request)
        unbounded = blocks._replace(reach=None)
        lonely = np.flatnonzero(core == np.inf)  # The nearby blocks held too few rows.
        if len(lonely):
            unlimited = TileSearch.local(tilers, unbounded, copies, pool)
            core[lonely] = unlimited.nearest(lonely, length, min_samples)[1]
        everywhere = TileSearch.local(tilers, unbounded, np.ones_like(copies), pool)
        sample, count = order[recall_sample(n)], self.effort.scouts
        listed = lists.weight[sample, 0]
        scouts = partial(best_placed, blocks, count) if count else None
        edges, true = pool.both(
            lambda: search.join(lists, core, scouts),
            lambda: everywhere.nearest(sample, list_length(n, 2), 2)[1],
            n,
        )
        self.recall, self.interval = recall_of(listed <= true, n)
        return edges
