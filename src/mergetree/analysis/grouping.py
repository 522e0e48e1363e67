"""From a data set and the options of ``cluster`` to its groups."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from mergetree.analysis.options import Grouping
from mergetree.clusters.condensed import Selection, select_clusters
from mergetree.clusters.finding import Choice, Clustering, cluster_space
from mergetree.clusters.leaders import butina_of, diverse_groups, radius_of
from mergetree.clusters.outliers import Outlier, Remoteness
from mergetree.clusters.tendency import Tendency, space_tendency
from mergetree.clusters.zahn import zahn_cut
from mergetree.datasets.dataset import Dataset
from mergetree.errors import InputError
from mergetree.hierarchy.agglomeration import LINKAGES
from mergetree.hierarchy.tree import ClusterTree, cluster_tree, linkage_tree
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.choices import choose, repeats, whole_number
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space, spatial_rows
from mergetree.spanning.tree import SpanningTree

DENSITY = ("hdbscan", "leaf")
_CUTS = ("height", "similarity", "clusters")
_NEEDS = {
    **dict.fromkeys(("single", *LINKAGES), _CUTS),
    "butina": ("similarity", "height"),
    "diverse": ("clusters",),
    "potential": ("bandwidth",),
}
"""The options of which a method needs one."""
_TAKES = {
    "auto": ("clusters", "detail", "resamples", "adapt"),
    **dict.fromkeys(DENSITY, ("min_cluster_size", "resamples")),
    **dict.fromkeys(LINKAGES, ("resamples",)),
    "zahn": (),
}
"""The options that it may take besides."""
RULES = ("butina", "diverse", "potential", "zahn")
"""The methods that apply a fixed rule, with no evidence, stability or certificates."""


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
    leaders: Indices | None = None
    """The row around which each group was formed, if that is how the method works."""
    radius: float | None = None
    """In Butina's method, how far a row may be from its leader."""
    dataset: Dataset | None = None

    @property
    def is_plain(self) -> bool:
        """Whether a far row is a group of its own, or its weight says that it is not alone."""
        is_weighted = self.dataset is not None and self.dataset.weights is not None
        return self.height is not None or self.method in RULES or is_weighted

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
        """How far each row is from the rest."""
        if self.space is None or self.is_plain:
            return None
        guessed = self.dataset.guessed if self.dataset else None
        return Remoteness(self.space, self.tree, self.labels, guessed)

    @property
    def outliers(self) -> list[Outlier]:
        """The rows that are far from the rest."""
        return self.remoteness.outliers if self.remoteness else []

    @cached_property
    def tendency(self) -> Tendency | None:
        """The test for gaps, unless the user set the cut."""
        return None if self.space is None or self.is_plain else space_tendency(self.space)


def chosen_method(options: Grouping) -> str:
    """Check that the options fit together, and name the method that they ask for."""
    repeats("`resamples`", options.resamples or 0, 0)
    given = [
        name for name, value in vars(options).items() if value is not None and name != "method"
    ]
    if sum(name in _CUTS for name in given) > 1:
        raise InputError("Give only one of `height`, `similarity` and `clusters`.")
    implied = {
        "height": "single",
        "similarity": "single",
        "min_cluster_size": "hdbscan",
        "bandwidth": "potential",
    }
    default = next((implied[name] for name in given if name in implied), "auto")
    method = choose("method", options.method or default, _TAKES | _NEEDS)
    needed = _NEEDS.get(method, ())
    if needed and not set(needed) & set(given):
        choices = " or ".join(f"`{name}`" for name in needed)
        raise InputError(f"`method={method!r}` needs {choices}.")
    for name in given:
        is_turned_off = name == "resamples" and not options.resamples
        if name not in needed + _TAKES.get(method, ()) and not is_turned_off:
            raise InputError(f"`{name}` does not apply to `method={method!r}`.")
    return method


def find_groups(dataset: Dataset, options: Grouping, jobs: int | None) -> Groups:
    """Run the method."""
    return replace(_run_method(dataset, options, jobs), dataset=dataset)


def _run_method(dataset: Dataset, options: Grouping, jobs: int | None) -> Groups:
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
        if method in LINKAGES:
            linked, tree = linked_tree(dataset, method, pool)
            return _cut(method, tree, None, linked, options)
        if method in RULES:
            return _by_rule(dataset, method, options, pool)
        space = dataset.space(pool) if dataset.has_rows else None
        if method != "auto" or space is None:
            return _from_tree(dataset, method, options, space, pool)
        found = cluster_space(space, choice_of(dataset, options), pool, dataset.spanner)
    found = found if options.detail is None else found.at_level(options.detail)
    span = dataset.stamped(found.span)
    return Groups(method, found.labels, cluster_tree(span), span, space, clustering=found)


def choice_of(dataset: Dataset, options: Grouping) -> Choice:
    """Collect what the method auto is told."""
    adapt = options.adapt is not False
    return Choice(options.clusters, dataset.min_samples, adapt, weights=dataset.weights)


def _from_tree(
    dataset: Dataset, method: str, options: Grouping, space: Space | None, pool: Pool
) -> Groups:
    size = None
    if method in DENSITY:
        if not dataset.has_rows and dataset.data.origin.is_weighted:
            dataset.rows_for("HDBSCAN with weights")
        asked = 5 if options.min_cluster_size is None else options.min_cluster_size
        size = whole_number("`min_cluster_size`", asked, 2)
    total = len(dataset.used) if dataset.weights is None else max(int(dataset.weights.sum()), 1)
    span, tree = dataset.trees(space, pool, min(size or 1, total))
    if size:
        labels = density_labels(tree, method, size, dataset.weights)
        return Groups(method, labels, tree, span, space, min_cluster_size=size)
    return _cut(method, tree, span, space, options)


def density_labels(
    tree: ClusterTree, method: str, size: int, weights: Floats | None = None
) -> Indices:
    """Select clusters of at least this size as HDBSCAN does."""
    selection = Selection(size, "leaf" if method == "leaf" else "eom")
    return select_clusters(tree.nodes, selection, weights).labels


def linked_tree(dataset: Dataset, method: str, pool: Pool) -> tuple[Space, ClusterTree]:
    """Build the tree of Ward, average or complete linkage."""
    dataset.rows_for(f"The method {method}")
    if dataset.short or dataset.min_samples not in (None, 1):
        raise InputError(f"`short` and `min_samples` do not apply to `method={method!r}`.")
    space = dataset.space(pool)
    return space, dataset.stamped(linkage_tree(space, method))


def _by_rule(dataset: Dataset, method: str, options: Grouping, pool: Pool) -> Groups:
    dataset.rows_for(f"The method {method}")
    if method != "zahn" and dataset.min_samples not in (None, 1):
        raise InputError(f"`min_samples` does not apply to `method={method!r}`.")
    space, leaders, radius = dataset.space(pool), None, None
    if method == "butina":
        radius = radius_of(space, options.similarity, options.height)
        labels, leaders = butina_of(space, radius, pool)
    elif method == "diverse":
        labels, leaders = diverse_groups(space, options.clusters or 0)
    elif method == "potential":
        from mergetree.density.potential import potential_clusters  # Slow to import.

        if dataset.metric != "euclidean" or (rows := spatial_rows(space)) is None:
            raise InputError("`method='potential'` needs dense columns, under Euclidean distance.")
        found = potential_clusters(rows, options.bandwidth or 0, pool.threads)
        labels, leaders = found.labels, found.centres
    span, tree = dataset.trees(space, pool)
    assert span is not None
    if leaders is None:
        labels = zahn_cut(span).labels
    return Groups(method, labels, tree, span, space, leaders=leaders, radius=radius)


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
