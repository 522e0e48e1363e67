"""From a data set and the options of ``cluster`` to its clustering."""

import math
from dataclasses import replace

import numpy as np

from mergetree.analysis.options import Grouping
from mergetree.clusters.agreement import adjusted_rand
from mergetree.clusters.auto.approximating import kept_as_given
from mergetree.clusters.auto.thresholds import LEAST_SIZE
from mergetree.clusters.clustering import Choice, Clustering
from mergetree.clusters.condensed import Selection, select_clusters
from mergetree.clusters.dbscan import Dbscan
from mergetree.clusters.finding import cluster_space
from mergetree.clusters.kmeans import k_means
from mergetree.clusters.leaders import butina_of, diverse_groups, radius_of
from mergetree.clusters.succession import Traces, steadied
from mergetree.clusters.zahn import zahn_cut
from mergetree.datasets.codes import are_whole
from mergetree.datasets.compatibility import DENSITY, RULES, chosen_method
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.recipe import with_limits_spread
from mergetree.errors import InputError
from mergetree.hierarchy.agglomeration.methods import LINKAGES
from mergetree.hierarchy.cuts import edge_heights, members_of, number_groups
from mergetree.hierarchy.tree import ClusterTree, linkage_tree, tree_of
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.choices import positive, whole_number
from mergetree.runtime.memory import require_memory
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space, spatial_rows
from mergetree.spanning.tree import SpanningTree
from mergetree.tables.cells import TEXT


def find_clustering(
    dataset: Dataset, options: Grouping, jobs: int | None, traces: Traces | None = None
) -> Clustering:
    """Run the method. Where it chooses the clusters itself, it minds those of an earlier fit."""
    with Pool(jobs) as pool:
        found = _run_method(dataset, options, pool)
        if traces and not options.has_cut and options.detail is None:
            found = steadied(found, traces)
        if dataset.limits is not None:
            found = _minding_limits(found, dataset, options, pool)
    return replace(found, gaps=dataset.guessed)


def _minding_limits(
    found: Clustering, dataset: Dataset, options: Grouping, pool: Pool
) -> Clustering:
    """Undo what spreading the substitutes for limits would do to copies of one row."""
    weights = dataset.weights
    if weights is None or found.method not in DENSITY or not are_whole(weights):
        return replace(found, labels=_alike_for_equal_rows(dataset, found))
    # A weight stands for copies, and each copy is spread to a place of its own.
    require_memory(weights.sum() * (400 + 48 * len(dataset.columns)), "Spreading weighted limits")
    counts = weights.astype(np.intp)
    copies = replace(dataset.with_values(dataset.recipe.known), weights=None)
    copies = copies.take(np.arange(len(counts)).repeat(counts))
    copies = copies.recording(known=copies.values())
    copies = copies.recipe.measurable(with_limits_spread(copies))
    labels = _alike_for_equal_rows(copies, _run_method(copies, options, pool))
    return replace(found, labels=labels[counts.cumsum() - 1])


def _alike_for_equal_rows(dataset: Dataset, found: Clustering) -> Indices:
    """Give rows that read the same the label of most of them."""
    labels = found.labels
    rows = np.flatnonzero(dataset.is_partial)
    columns = [column[rows] for column in dataset.as_read().data.values()]
    comparable = [each.astype(TEXT) if each.dtype == object else each for each in columns]
    codes = [np.unique(column, return_inverse=True)[1] for column in comparable]
    kinds = np.unique(np.transpose(codes), axis=0, return_inverse=True)[1].ravel()
    voted = labels.copy()
    for equal in members_of(kinds):
        if len(equal) > 1:
            voted[rows[equal]] = np.bincount(labels[rows[equal]] + 1).argmax() - 1
    if found.method in DENSITY:
        return number_groups(voted, dataset.weights)
    # Evidence and leaders go by the clusters' numbers, so none of those may vanish.
    return labels if len(np.setdiff1d(labels[labels >= 0], voted)) else voted


def _run_method(dataset: Dataset, options: Grouping, pool: Pool) -> Clustering:
    method = chosen_method(vars(options))
    if options.resamples:
        dataset.rows_for("`resamples`")
    if method == "auto" and not dataset.has_rows:
        if options.detail is not None:
            dataset.rows_for("`detail`")
        method = "single" if options.clusters else "hdbscan"
        size = None if options.clusters else max(5, math.isqrt(len(dataset.used)))
        options = replace(options, min_cluster_size=size)
    if method in LINKAGES:
        return _by_linkage(dataset, method, options, pool)
    if method == "kmeans":
        return _by_k_means(dataset, options, pool)
    if method == "dbscan":
        return _by_dbscan(dataset, options, pool)
    if method in RULES:
        return _by_rule(dataset, method, options, pool)
    space = _kept_as_given(dataset, options, pool) if method == "auto" else None
    space = space or (dataset.space(pool) if dataset.has_rows else None)
    if method in DENSITY:
        return _by_density(dataset, method, options, space, pool)
    if method == "single" or space is None:
        return _cut(method, space, dataset.hierarchy(space, pool), options)
    found = cluster_space(space, choice_of(dataset, options, pool), pool, dataset.spanner)
    return found if options.detail is None else found.at_level(options.detail)


def _kept_as_given(dataset: Dataset, options: Grouping, pool: Pool) -> Space | None:
    is_as_given = not (dataset.recipe.scale or dataset.recipe.column_weights)
    if is_as_given and not dataset.short:
        space = kept_as_given(dataset.data, dataset.metric, options.exact, pool)
        return space and replace(space, origin=dataset.origin_of(space, None))
    return None


def choice_of(dataset: Dataset, options: Grouping, pool: Pool) -> Choice:
    """Collect what the method auto is told. Its own weights would undo the user's."""
    adapt = options.adapt is not False and not dataset.recipe.column_weights
    return Choice(
        options.clusters,
        dataset.min_samples,
        adapt,
        0,
        dataset.weights,
        pool.threads,
        options.exact,
    )


def _suggestion(dataset: Dataset, space: Space, pool: Pool) -> Indices:
    """Give the default method's clusters or, of one cloud, the segments that come back best."""
    if space.origin.box:
        raise InputError("In a periodic `box`, say where to cut: give `height` or `clusters`.")
    found = cluster_space(space, choice_of(dataset, Grouping(), pool), pool)
    return found.levels[1] if found.n_clusters == 1 < len(found.levels) else found.labels


def _by_linkage(dataset: Dataset, method: str, options: Grouping, pool: Pool) -> Clustering:
    """Unless told where, cut the tree where it agrees best with the default method."""
    space, tree = linked_tree(dataset, method, pool)
    if options.has_cut:
        return _cut(method, space, tree, options)
    suggested = _suggestion(dataset, space, pool)
    heights = np.append(0, edge_heights(tree.nodes))[::-1]
    counts = np.unique(np.geomspace(2, 3 * (suggested.max() + 4), 30).round().astype(int))
    tried = heights[(counts - 1).clip(max=len(heights) - 1)].tolist()
    height = max(tried, key=lambda height: adjusted_rand(tree.cut(height), suggested))
    return _cut(method, space, tree, replace(options, height=height))


def _by_k_means(dataset: Dataset, options: Grouping, pool: Pool) -> Clustering:
    dataset.rows_for("The method kmeans")
    space = dataset.space(pool)
    count = options.clusters
    count = int(_suggestion(dataset, space, pool).max()) + 1 if count is None else count
    labels = k_means(space, count, dataset.weights, pool)
    return Clustering(labels, dataset.hierarchy(space, pool), space, "kmeans")


def _by_dbscan(dataset: Dataset, options: Grouping, pool: Pool) -> Clustering:
    dataset.rows_for("The method dbscan")
    eps = positive("`eps`", options.height if options.eps is None else options.eps)
    min_samples = LEAST_SIZE if dataset.min_samples is None else dataset.min_samples
    search = Dbscan(dataset.space(pool), min_samples, dataset.weights, pool.threads)
    span, found = search.span, search.quickest(eps)
    labels = number_groups(found.groups, dataset.weights)
    reach = np.full(len(labels), eps)
    return Clustering(
        labels, span, search.space, "dbscan", height=eps, reach=reach, cores=found.is_core
    )


def _by_density(
    dataset: Dataset, method: str, options: Grouping, space: Space | None, pool: Pool
) -> Clustering:
    if not dataset.has_rows and dataset.data.origin.is_weighted:
        dataset.rows_for("HDBSCAN with weights")
    asked = 5 if options.min_cluster_size is None else options.min_cluster_size
    size = whole_number("`min_cluster_size`", asked, 2)
    total = len(dataset.used) if dataset.weights is None else max(int(dataset.weights.sum()), 1)
    hierarchy = dataset.hierarchy(space, pool, min(size, total))
    return density_clustering(hierarchy, space, method, size, dataset.weights)


def density_clustering(
    hierarchy: SpanningTree | ClusterTree,
    space: Space | None,
    method: str,
    size: int,
    weights: Floats | None = None,
) -> Clustering:
    """Select clusters of at least this size as HDBSCAN does."""
    selection = Selection(size, "leaf" if method == "leaf" else "eom")
    found = select_clusters(tree_of(hierarchy).nodes, selection, weights)
    return Clustering(
        found.labels, hierarchy, space, method, min_cluster_size=size, reach=found.reach
    )


def linked_tree(dataset: Dataset, method: str, pool: Pool) -> tuple[Space, ClusterTree]:
    """Build the tree of Ward, average or complete linkage."""
    dataset.rows_for(f"The method {method}")
    if dataset.short or dataset.min_samples not in (None, 1):
        raise InputError(f"`short` and `min_samples` do not apply to `method={method!r}`.")
    space = dataset.space(pool)
    return space, linkage_tree(space, method, pool, dataset.weights)


def _by_rule(dataset: Dataset, method: str, options: Grouping, pool: Pool) -> Clustering:
    dataset.rows_for(f"The method {method}")
    if method != "zahn" and dataset.min_samples not in (None, 1):
        raise InputError(f"`min_samples` does not apply to `method={method!r}`.")
    space = dataset.space(pool)
    leaders = reach = None
    if method == "butina":
        radius = radius_of(space, options.similarity, options.height)
        labels, leaders = butina_of(space, radius, pool)
        reach = np.full(len(labels), radius)
    elif method == "diverse":
        (labels, leaders), radius = diverse_groups(space, options.clusters or 0)
        reach = np.full(len(labels), radius)
    elif method == "potential":
        from mergetree.density.potential import potential_clusters  # Slow to import.

        if dataset.metric != "euclidean" or (rows := spatial_rows(space)) is None:
            raise InputError("`method='potential'` needs dense columns, under Euclidean distance.")
        found = potential_clusters(rows, options.bandwidth or 0, pool.threads)
        labels, leaders = found.labels, found.centres
    span = dataset.hierarchy(space, pool)
    assert isinstance(span, SpanningTree)
    if leaders is None:
        labels = zahn_cut(span).labels
    return Clustering(labels, span, space, method, leaders=leaders, reach=reach)


def _cut(
    method: str, space: Space | None, hierarchy: SpanningTree | ClusterTree, options: Grouping
) -> Clustering:
    tree = tree_of(hierarchy)
    height = tree.cut_height(
        options.height, n_clusters=options.clusters, similarity=options.similarity
    )
    reach = np.full(tree.n_points, height) if method == "single" else None
    return Clustering(tree.cut(height), hierarchy, space, method, height=height, reach=reach)
