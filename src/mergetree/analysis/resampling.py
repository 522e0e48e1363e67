"""The stability of the groups that ``cluster`` found, by whichever method."""

import math
from functools import partial

import numpy as np

from mergetree.analysis.grouping import choice_of, density_clustering
from mergetree.analysis.options import Grouping
from mergetree.clusters.auto.thresholds import LEAST_SIZE
from mergetree.clusters.clustering import Clustering
from mergetree.clusters.kmeans import k_means
from mergetree.clusters.stability import (
    Stability,
    cluster_again,
    prepared,
    resample,
    resample_lists,
)
from mergetree.datasets.compatibility import RULES
from mergetree.datasets.dataset import Dataset
from mergetree.hierarchy.cuts import edge_heights
from mergetree.hierarchy.tree import linkage_tree
from mergetree.runtime.arrays import Indices
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space

_MOST_LINKED_ROWS = 4000
"""Average and complete linkage take a time that grows with n²."""


def stability_of(
    dataset: Dataset, clustering: Clustering, options: Grouping, jobs: int | None
) -> Stability | None:
    """Resample, unless that is turned off, the cut is plain, or the rows are not at hand."""
    space = clustering.space
    if options.resamples == 0 or space is None or clustering.method in ("single", "dbscan", *RULES):
        return None
    if dataset.weights is not None:
        return None  # A draw of rows would not be a draw of what they stand for.
    if len(space) < LEAST_SIZE or clustering.labels.max() < 0 or options.clusters == 1:
        return None  # There is nothing that could fail to return.
    most_rows = _MOST_LINKED_ROWS if clustering.method in ("average", "complete") else None
    with Pool(jobs) as pool:
        stability = None
        if options.detail is None:
            stability = resample_lists(clustering, options.resamples, 0, pool)
        if stability is None:
            rows = prepared(space, clustering, pool, dataset.spanner)
            method = partial(_labels_of_part, dataset, clustering, options)
            labels, count = clustering.labels, options.resamples
            stability = resample(space, labels, method, rows, count, pool, 0, most_rows)
    return stability.doubting(clustering.outliers if clustering.height is None else [])


def _labels_of_part(
    dataset: Dataset, clustering: Clustering, options: Grouping, part: Space, pool: Pool
) -> Indices:
    """Make the same choice. What counts rows, or grows with their number, shrinks with the part."""
    share, count = len(part) / len(clustering.labels), clustering.labels.max() + 1
    if clustering.is_automatic:
        found = cluster_again(part, choice_of(dataset, options, pool), pool, dataset.spanner)
        if options.detail is None:
            return found.labels
        return min(found.levels, key=lambda labels: abs(labels.max() + 1 - count))
    if clustering.method == "kmeans":
        return k_means(part, min(count, len(part)), None, pool)
    if clustering.min_cluster_size:
        near = min(math.ceil(share * clustering.origin.min_samples), len(part))
        size = max(round(share * clustering.min_cluster_size), 2)
        span = dataset.spanner(part, near, pool, None)
        return density_clustering(span, part, clustering.method, size).labels
    assert clustering.height is not None
    tree = linkage_tree(part, clustering.method, pool)
    if options.clusters or not options.has_cut:
        heights = np.append(0, edge_heights(tree.nodes))  # ``cut`` would warn of each tie.
        return tree.cut(heights[-min(options.clusters or count, len(part))])
    return tree.cut(clustering.height * (math.sqrt(share) if clustering.method == "ward" else 1))
