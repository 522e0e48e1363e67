"""From a data set and the options of ``cluster`` to its groups."""

import math
from dataclasses import dataclass, field, replace

from mergetree.cli.dataset import Dataset
from mergetree.cli.options import Grouping
from mergetree.clusters.condensed import Selection, select_clusters
from mergetree.clusters.finding import cluster_space, least_size
from mergetree.clusters.outliers import Outlier, find_outliers, outlier_scores
from mergetree.clusters.tendency import Tendency, space_tendency
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.choices import choose, whole_number
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space
from mergetree.spanning.tree import SpanningTree

_DENSITY, LINKAGES = ("hdbscan", "leaf"), ("ward", "average", "complete")


@dataclass(frozen=True)
class Groups:
    """What a method found. A saved tree has no space, and only a flat cut has a height."""

    method: str
    labels: Indices
    tree: ClusterTree
    span: SpanningTree | None
    space: Space | None
    height: float | None = None
    min_cluster_size: int | None = None
    is_core: Flags | None = None
    alternatives: list[int] = field(default_factory=list)
    scores: Floats | None = None
    outliers: list[Outlier] = field(default_factory=list)
    tendency: Tendency | None = None


def chosen_method(options: Grouping) -> str:
    """Check that the options fit together, and name the method that they ask for."""
    cuts = [
        name for name in ("height", "similarity", "clusters") if getattr(options, name) is not None
    ]
    if len(cuts) > 1:
        raise InputError("Give only one of --height, --similarity and --clusters.")
    default = (
        "single"
        if cuts not in ([], ["clusters"])
        else "hdbscan"
        if options.min_cluster_size
        else "auto"
    )
    method = choose("method", options.method or default, ("auto", *_DENSITY, "single", *LINKAGES))
    if method in ("single", *LINKAGES) and not cuts:
        raise InputError(f"--method {method} needs one of --height, --similarity and --clusters.")
    if cuts and (method in _DENSITY or (method == "auto" and cuts != ["clusters"])):
        raise InputError(f"--{cuts[0]} does not apply to --method {method}.")
    if options.min_cluster_size is not None and method not in _DENSITY:
        raise InputError("--min-cluster-size applies only to --method hdbscan and leaf.")
    if options.error is not None and method in LINKAGES:
        raise InputError(f"--method {method} has no certificates, so --error does not apply.")
    return method


def find_groups(dataset: Dataset, options: Grouping, jobs: int | None) -> Groups:
    """Run the method and, unless the user set the cut, look for outliers and test for gaps."""
    method = chosen_method(options)
    if method == "auto" and not dataset.has_rows:
        method = "single" if options.clusters else "hdbscan"
        size = None if options.clusters else max(5, math.isqrt(len(dataset.used)))
        options = replace(options, min_cluster_size=size)
    with Pool(jobs) as pool:
        space = dataset.space(pool) if dataset.has_rows else None
        if method in LINKAGES:
            groups = _linked(dataset, method, options, pool)
        elif method == "auto" and space is not None:
            found = cluster_space(
                space, options.clusters, dataset.min_samples, pool, dataset.spanner
            )
            span = dataset.stamped(found.span)
            groups = Groups(method, found.labels, cluster_tree(span), span, space)
            groups = replace(groups, is_core=found.is_core, alternatives=found.alternatives)
        else:
            groups = _from_tree(dataset, method, options, space, pool)
    if space is None or groups.height is not None:
        return groups
    scores = outlier_scores(groups.tree, least_size(len(space)))
    outliers = find_outliers(space, groups.labels, scores)
    return replace(groups, scores=scores, outliers=outliers, tendency=space_tendency(space))


def _from_tree(
    dataset: Dataset, method: str, options: Grouping, space: Space | None, pool: Pool
) -> Groups:
    size = None
    if method in _DENSITY:
        size = whole_number(
            "--min-cluster-size",
            5 if options.min_cluster_size is None else options.min_cluster_size,
            2,
        )
    span, tree = dataset.trees(space, pool, min(size or 1, len(dataset.used)))
    if size:
        labels = select_clusters(
            tree.nodes, Selection(size, "leaf" if method == "leaf" else "eom")
        ).labels
        return Groups(method, labels, tree, span, space, min_cluster_size=size)
    return _cut(method, tree, span, space, options)


def _linked(dataset: Dataset, method: str, options: Grouping, pool: Pool) -> Groups:
    from mergetree.clusters.linkages import linkage_tree  # SciPy's clustering is slow to import.

    dataset.rows_for(f"The method {method}")
    if dataset.short or dataset.min_samples not in (None, 1):
        raise InputError(f"--short and --min-samples do not apply to --method {method}.")
    space = dataset.space(pool)
    return _cut(method, linkage_tree(space, method), None, space, options)


def _cut(
    method: str,
    tree: ClusterTree,
    span: SpanningTree | None,
    space: Space | None,
    options: Grouping,
) -> Groups:
    height = tree.cut_height(
        options.height, n_clusters=options.clusters, similarity=options.similarity
    )
    return Groups(method, tree.cut(height), tree, span, space, height)
