"""Clusters with no tuning."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mergetree.clusters.landscape import Landscape
from mergetree.clusters.outliers import Outlier, find_outliers, outlier_scores
from mergetree.clusters.projection import leading_components
from mergetree.clusters.splits import Splits
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE, edge_heights, number_groups
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.choices import row_count
from mergetree.runtime.threads import Pool
from mergetree.space.bits import Bits
from mergetree.space.given import Graph
from mergetree.space.metrics import Metric, Space, make_space
from mergetree.space.numbers import repeats_previous
from mergetree.space.order import in_content_order
from mergetree.space.points import Points, make_points
from mergetree.spanning.exact import Spanner, exact_span
from mergetree.spanning.tree import SpanningTree

_LEAST_SIZE = 5
_LEAST_CORE_SHARE = 0.2
_ALTERNATIVES = 3


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """Clusters, and the rows that fit none.

    Attributes
    ----------
    labels
        0, 1, ... by descending size. Rows are noise (-1) only where nearly all of them would be
        merely attached, or where a graph leaves them cut off.
    is_core
        Whether a row belongs to its cluster's own branch of the tree, or is attached to it.
    alternatives
        The next best numbers of clusters, the best first. Pass one as ``n_clusters``.
    span
        The exact spanning tree, of which ``tree`` is the hierarchy.
    """

    labels: Indices
    is_core: Flags
    alternatives: list[int]
    span: SpanningTree
    space: Space

    def __repr__(self) -> str:
        return f"Clustering({self.n_clusters} clusters, alternatives {self.alternatives})"

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    @cached_property
    def tree(self) -> ClusterTree:
        """The hierarchy, for further cuts and for certificates."""
        return cluster_tree(self.span)

    @cached_property
    def outlier_scores(self) -> Floats:
        """Each row's distance to the rest: the height at which it is in a group of five."""
        return outlier_scores(self.tree, least_size(len(self.labels)))

    @cached_property
    def outliers(self) -> list[Outlier]:
        """The rows that are far from the rest, the furthest first."""
        return find_outliers(self.space, self.labels, self.outlier_scores)


def least_size(n: int) -> int:
    """Choose the fewest rows that make a cluster."""
    return min(2 + n // 16, _LEAST_SIZE, n)


def find_clusters(
    X: Any,
    n_clusters: int | None = None,
    metric: Metric = "euclidean",
    min_samples: int | None = None,
    scale: str | None = None,
    n_jobs: int | None = None,
) -> Clustering:
    """Find the clusters that dips in the density set apart, or one cluster if there are no dips.

    The data and the options are those of ``spanning_tree``. ``min_samples`` defaults to 4,
    or less for very few rows and for a graph.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([0, 7, 14], 100)[:, None]
    >>> np.bincount(mt.find_clusters(X).labels).tolist()
    [100, 100, 100]
    """
    if isinstance(X, ClusterTree | SpanningTree):
        raise InputError("find_clusters needs the rows, and a tree holds none. Cut it instead.")
    with Pool(n_jobs, serial=callable(metric)) as pool:
        return cluster_space(make_space(X, metric, scale, pool), n_clusters, min_samples, pool)


def cluster_space(
    space: Space,
    n_clusters: int | None,
    min_samples: int | None,
    pool: Pool,
    spanner: Spanner = exact_span,
) -> Clustering:
    """Cluster a space. All choices are made in canonical order, so row order cannot matter."""
    n, least = len(space), least_size(len(space))
    wanted = 0 if n_clusters is None else row_count("n_clusters", n_clusters, n)
    order, ordered = in_content_order(space)
    if min_samples is None:  # In a graph, many rows have too few edges for a core distance.
        min_samples = 1 if isinstance(space, Graph) else max(least - 1, 1)
    with one_blas_thread():
        land = Landscape(ordered, min_samples, pool, spanner)
        splits = _clearest_splits(land, least, wanted, pool)
        labels, cores = _told(ordered, splits, wanted, pool) if wanted else _chosen(ordered, splits)
    place = np.empty_like(order)
    place[order] = np.arange(n)
    span, labels = land.span, number_groups(labels.take(place))
    span = replace(
        span, edges=order.take(span.edges), core_distances=span.core_distances.take(place)
    )
    counts = [k + len(splits.branches.roots) for k in splits.natural_counts()]
    found = labels.max() + 1
    alternatives = [k for k in counts if k != found][:_ALTERNATIVES]
    return Clustering(
        labels, (cores.take(place) != NOISE) & (labels != NOISE), alternatives, span, space
    )


def _clearest_splits(land: Landscape, least: int, wanted: int, pool: Pool) -> Splits:
    """Weigh the tree's splits. Where they leave most rows loose, try the leading components too."""
    splits = Splits(land, least, wanted, pool)
    is_leading = splits.leading()
    is_clear = is_leading.sum() >= max(wanted - 1, 1)
    if land.rows is None or (
        is_clear and (splits.branches.cores(splits.ends[is_leading]) != NOISE).mean() > 0.5
    ):
        return splits
    if (projected := leading_components(land.rows)) is None:
        return splits
    flat = Landscape(
        make_points(projected, "euclidean", None), land.span.origin.min_samples, pool, exact_span
    )
    return max(
        splits,
        Splits(flat, least, wanted, pool),
        key=lambda s: np.sqrt(s.strength[s.significant()]).sum(),
    )


def _chosen(space: Space, splits: Splits) -> tuple[Indices, Indices]:
    cores = splits.branches.cores(splits.ends[splits.leading()])
    if (cores != NOISE).mean() >= _LEAST_CORE_SHARE:
        return _same_for_copies(space, splits.land.attach(cores), cores)
    # Dense spots in a sea of loose rows are topics, not a division of the whole.
    cores = splits.branches.cores(splits.ends[splits.significant()])
    return _same_for_copies(space, cores, cores)


def _told(space: Space, splits: Splits, wanted: int, pool: Pool) -> tuple[Indices, Indices]:
    """Take the strongest splits of the first choice that has enough."""
    for choice in _choices(space, splits, wanted, pool):
        cores = choice.branches.cores(
            choice.ranked()[: max(wanted - len(choice.branches.roots), 0)]
        )
        labels, cores = _same_for_copies(space, choice.land.attach(cores), cores)
        if np.count_nonzero(np.bincount(labels + 1)[1:]) == wanted:
            return labels, cores
    tree = cluster_tree(splits.land.spanner(space, 1, pool, None))
    heights = np.concatenate([[0], edge_heights(tree.nodes), [np.inf]])
    merges = len(space) - wanted
    if merges < len(heights) - 1 and heights[merges] == heights[merges + 1]:
        cause = "there are fewer distinct rows" if heights[merges] == 0 else "too many merges tie"
        raise InputError(
            f"The data cannot be split into {wanted:,} clusters: {cause}. Ask for fewer."
        )
    labels = tree.cut(n_clusters=wanted)
    return labels, labels


def _choices(space: Space, splits: Splits, wanted: int, pool: Pool) -> Iterator[Splits]:
    """Small groups go before doubtful large ones only if significant, and more than pairs."""

    def finer(least: int) -> Splits:
        land = Landscape(space, min(least, len(space)), pool, splits.land.spanner)
        return Splits(land, least, wanted, pool)

    if splits.count_sure() < wanted and (small := finer(3)).count_sure() >= wanted:
        yield small
    yield splits
    yield finer(2)


def _same_for_copies(space: Space, labels: Indices, cores: Indices) -> tuple[Indices, Indices]:
    """Undoing the rounding moved equal rows apart. They are adjacent, and follow the first."""
    if not isinstance(space, Points | Bits):
        return labels, cores
    first = np.maximum.accumulate(np.arange(len(space)) * ~repeats_previous(space.rows))
    return labels.take(first), cores.take(first)
