"""Clusters with no tuning."""

from dataclasses import replace
from typing import Any

import numpy as np

from mergetree.clusters.auto.approximating import is_approximated, kept_as_given
from mergetree.clusters.auto.hierarchy import Hierarchy
from mergetree.clusters.auto.judge import fitted_judges
from mergetree.clusters.auto.judging import Case, open_case
from mergetree.clusters.auto.prepare import SHORT_LIST, Search, list_length, prepare
from mergetree.clusters.auto.sample import FLAT_AXES
from mergetree.clusters.auto.select import select
from mergetree.clusters.clustering import Choice, Clustering
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import edge_heights
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.runtime.arrays import Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.choices import row_count, seed_of
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, Space, make_filled_space, metric_name
from mergetree.space.points import Points
from mergetree.space.weights import check_weights
from mergetree.spanning.exact import Spanner, exact_span
from mergetree.spanning.short import quick_span, short_span
from mergetree.spanning.tree import SpanningTree


def find_clusters(
    X: Any,
    n_clusters: int | None = None,
    metric: Metric = "euclidean",
    min_samples: int | None = None,
    scale: str | None = None,
    n_jobs: int | None = None,
    *,
    adapt: bool = True,
    exact: bool | None = None,
    sample_weight: Any = None,
    random_state: int = 0,
) -> Clustering:
    """Find the groups that the data hold, or one cluster if nothing sets any rows apart.

    A row with missing values (NaN) is placed by those that it has.

    Parameters
    ----------
    X, metric, scale, n_jobs
        As in ``spanning_tree``. Nothing is scaled unless you say so.
    n_clusters
        How many groups to give. By default the evidence decides. Past what it supports, clusters
        are divided into compact *segments* of useful size.
    min_samples
        How many rows make a neighbourhood in the tree. It defaults to 4, or less for very few rows
        and for a graph.
    adapt
        Whether a Euclidean table of more than three columns is judged with its tails drawn in and
        its columns weighed. The tree and its heights are always those of the metric.
    exact
        Whether each row's neighbours are found exactly. By default they are approximate for more
        than 40,000 rows of 16 columns or more. The result's ``recall`` then says how good they are,
        and its ``tree`` is still exact.
    sample_weight
        How often each row counts in the choice of clusters.
    random_state
        The seed of the pieces and samples. The rows' order and the threads change nothing.

    Returns
    -------
    Clustering
        The labels, with their levels, evidence and outliers.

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
        kept = None if scale else kept_as_given(X, metric_name(metric), exact, pool)
        space, gaps = (kept, None) if kept else make_filled_space(X, metric, scale, pool)
        weights = None if sample_weight is None else check_weights(sample_weight, len(space))
        choice = Choice(
            n_clusters, min_samples, adapt, seed_of(random_state), weights, n_jobs, exact
        )
        return replace(cluster_space(space, choice, pool), gaps=gaps)


def cluster_space(
    space: Space, choice: Choice, pool: Pool, spanner: Spanner = exact_span
) -> Clustering:
    """Cluster a space."""
    if choice.n_clusters is not None:
        row_count("n_clusters", choice.n_clusters, len(space))
    is_approximate = spanner is not short_span and is_approximated(space, choice.exact)
    with one_blas_thread():
        case, span = case_of(space, choice, pool, quick_span if is_approximate else spanner)
        found = clustering_of(space, span, case, case.judged_by(fitted_judges(), pool), choice)
    found = replace(found, is_approximate=is_approximate)
    if choice.n_clusters in (None, found.n_clusters):
        return found
    labels = _plain_cut(cluster_tree(spanner(space, 1, pool, None)), int(choice.n_clusters or 0))
    return replace(found, labels=labels, selection=None)


def clustering_of(
    space: Space, span: SpanningTree, case: Case, hierarchy: Hierarchy, choice: Choice
) -> Clustering:
    """Read the clusters from the judged hierarchy, and make up an asked number with segments."""
    selection = select(case, hierarchy, choice.n_clusters, choice.n_jobs)
    found = Clustering(
        selection.labels, span, space, rows=case.rows, selection=selection, choice=choice
    )
    if found.n_clusters < (choice.n_clusters or 0) and found.cloud:
        return replace(found, labels=found.cloud.divided(found.labels, choice.n_clusters or 0))
    return found


def case_of(
    space: Space, choice: Choice, pool: Pool, spanner: Spanner = exact_span
) -> tuple[Case, SpanningTree]:
    """Make the rows ready for the judge, and give their tree too."""
    if choice.min_samples is not None:
        row_count("min_samples", choice.min_samples, len(space))
    # In few columns, long lists would double the time of the search, and a sample gets its own.
    length = SHORT_LIST if 0 < space.origin.n_columns <= FLAT_AXES else list_length(len(space))
    rows, span = prepare(space, Search(pool, spanner, choice.min_samples, length))
    adapt = choice.adapt and isinstance(space, Points) and space.origin.metric == "euclidean"
    return open_case(rows, choice.weights, adapt, choice.seed, pool), span


def _plain_cut(tree: ClusterTree, wanted: int) -> Indices:
    heights = np.concatenate([[0], edge_heights(tree.nodes), [np.inf]])
    merges = tree.n_points - wanted
    if merges < len(heights) - 1 and heights[merges] == heights[merges + 1]:
        cause = "there are fewer distinct rows" if heights[merges] == 0 else "too many merges tie"
        raise InputError(
            f"The data cannot be split into {wanted:,} clusters: {cause}. Ask for fewer."
        )
    return tree.cut(n_clusters=wanted)
