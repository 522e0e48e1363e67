"""From a data set and the options of ``cluster`` to its groups."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from mergetree.analysis.options import Grouping
from mergetree.clusters.condensed import Selection, select_clusters
from mergetree.clusters.finding import Clustering, cluster_space
from mergetree.clusters.outliers import Outlier, Remoteness
from mergetree.clusters.tendency import Tendency, space_tendency
from mergetree.datasets.dataset import Dataset
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.runtime.arrays import Flags, Indices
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
    clustering: Clustering | None = None
    """The whole result of the method auto."""

    @property
    def is_core(self) -> Flags | None:
        """Whether each row lies well inside its cluster, where the method tells."""
        return self.clustering.is_core if self.clustering else None

    @property
    def alternatives(self) -> list[int]:
        """The next best numbers of clusters."""
        return self.clustering.alternatives if self.clustering else []

    @cached_property
    def remoteness(self) -> Remoteness | None:
        """How far each row is from the rest. In a plain cut, a far row is a group of its own."""
        if self.space is None or self.height is not None:
            return None
        return Remoteness(self.space, self.tree, self.labels)

    @property
    def outliers(self) -> list[Outlier]:
        """The rows that are far from the rest."""
        return self.remoteness.outliers if self.remoteness else []

    @cached_property
    def tendency(self) -> Tendency | None:
        """The test for gaps, unless the user set the cut."""
        return None if self.space is None or self.height is not None else space_tendency(self.space)


def chosen_method(options: Grouping) -> str:
    """Check that the options fit together, and name the method that they ask for."""
    cuts = [
        name for name in ("height", "similarity", "clusters") if getattr(options, name) is not None
    ]
    if len(cuts) > 1:
        raise InputError("Give only one of `height`, `similarity` and `clusters`.")
    default = (
        "single"
        if cuts not in ([], ["clusters"])
        else "hdbscan"
        if options.min_cluster_size
        else "auto"
    )
    method = choose("method", options.method or default, ("auto", *_DENSITY, "single", *LINKAGES))
    if method in ("single", *LINKAGES) and not cuts:
        raise InputError(f"`method={method!r}` needs one of `height`, `similarity` and `clusters`.")
    if cuts and (method in _DENSITY or (method == "auto" and cuts != ["clusters"])):
        raise InputError(f"`{cuts[0]}` does not apply to `method={method!r}`.")
    if options.detail is not None and method != "auto":
        raise InputError("`detail` applies only to the method auto.")
    if options.min_cluster_size is not None and method not in _DENSITY:
        raise InputError("`min_cluster_size` applies only to the methods hdbscan and leaf.")
    if whole_number("`resamples`", options.resamples or 0, 0) and method == "single":
        raise InputError("A plain cut is not resampled, so `resamples` does not apply.")
    return method


def find_groups(dataset: Dataset, options: Grouping, jobs: int | None) -> Groups:
    """Run the method."""
    method = chosen_method(options)
    if options.resamples:
        dataset.rows_for("`resamples`")
    if method == "auto" and not dataset.has_rows:
        if options.detail is not None:
            dataset.rows_for("`detail`")
        method = "single" if options.clusters else "hdbscan"
        size = None if options.clusters else max(5, math.isqrt(len(dataset.used)))
        options = replace(options, min_cluster_size=size)
    with Pool(jobs) as pool:
        space = dataset.space(pool) if dataset.has_rows else None
        if method in LINKAGES:
            return _linked(dataset, method, options, pool)
        if method != "auto" or space is None:
            return _from_tree(dataset, method, options, space, pool)
        found = cluster_space(space, options.clusters, dataset.min_samples, pool, dataset.spanner)
    found = found if options.detail is None else found.at_level(options.detail)
    span = dataset.stamped(found.span)
    return Groups(method, found.labels, cluster_tree(span), span, space, clustering=found)


def _from_tree(
    dataset: Dataset, method: str, options: Grouping, space: Space | None, pool: Pool
) -> Groups:
    size = None
    if method in _DENSITY:
        size = whole_number(
            "`min_cluster_size`",
            5 if options.min_cluster_size is None else options.min_cluster_size,
            2,
        )
    span, tree = dataset.trees(space, pool, min(size or 1, len(dataset.used)))
    if size:
        labels = density_labels(tree, method, size)
        return Groups(method, labels, tree, span, space, min_cluster_size=size)
    return _cut(method, tree, span, space, options)


def density_labels(tree: ClusterTree, method: str, size: int) -> Indices:
    """Select clusters of at least this size as HDBSCAN does."""
    return select_clusters(
        tree.nodes, Selection(size, "leaf" if method == "leaf" else "eom")
    ).labels


def _linked(dataset: Dataset, method: str, options: Grouping, pool: Pool) -> Groups:
    from mergetree.clusters.linkages import linkage_tree  # SciPy's clustering is slow to import.

    dataset.rows_for(f"The method {method}")
    if dataset.short or dataset.min_samples not in (None, 1):
        raise InputError(f"`short` and `min_samples` do not apply to `method={method!r}`.")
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
