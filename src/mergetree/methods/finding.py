"""Clusters with no tuning."""

from dataclasses import replace
from typing import Any

from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree
from mergetree.methods.auto import Auto
from mergetree.methods.clustering import Clustering
from mergetree.methods.problem import Problem
from mergetree.neighbours.approximating import kept_as_given
from mergetree.options.table import Options
from mergetree.runtime.choices import seed_of
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, make_filled_space, metric_name
from mergetree.space.weights import check_weights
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
    device: Any = None,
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
        Whether a Euclidean table of more than three columns is judged with its tails shortened and
        its columns weighed. The tree and its heights are always those of the metric.
    exact
        Whether each row's neighbours are found exactly. By default they are approximate for more
        than 40,000 rows of 16 columns or more, and twice as many for each two columns fewer, down
        to 6. The result's ``recall`` then says how good they are, and its ``tree`` is still exact.
    sample_weight
        How often each row counts in the choice of clusters.
    random_state
        The seed of the pieces and samples. The rows' order and the threads change nothing.
    device
        As in ``spanning_tree``. With one, the neighbours are always exact.

    Returns
    -------
    Clustering
        The labels, with their levels, evidence and outliers.

    References
    ----------
    Blondel, Guillaume, Lambiotte and Lefebvre (2008), J. Stat. Mech., P10008, for the pieces.
    The manual's page on the default method has the rest.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([0, 7, 14], 100)[:, None]
    >>> np.bincount(mt.find_clusters(X).labels).tolist()
    [100, 100, 100]
    """
    options = Options(
        clusters=n_clusters,
        min_samples=min_samples,
        adapt=adapt,
        exact=exact,
        seed=seed_of(random_state),
        jobs=n_jobs,
    )
    if isinstance(X, ClusterTree | SpanningTree):
        raise InputError("find_clusters needs the rows, and a tree holds none. Cut it instead.")
    with Pool(n_jobs, serial=callable(metric), device=device) as pool:
        kept = None if scale else kept_as_given(X, metric_name(metric), exact, pool)
        space, gaps = (kept, None) if kept else make_filled_space(X, metric, scale, pool)
        weights = None if sample_weight is None else check_weights(sample_weight, len(space))
        return Clustering(replace(Auto().fit(Problem(space, options, weights), pool), gaps=gaps))
