"""HDBSCAN's selection of dense clusters."""

import math
from dataclasses import replace

from mergetree.clusters.condensed import SelectionRule, select_clusters
from mergetree.errors import needs_rows
from mergetree.hierarchy.tree import tree_of
from mergetree.methods.method import Method
from mergetree.methods.partition import Partition
from mergetree.methods.problem import Problem
from mergetree.methods.wording import and_noise, groups
from mergetree.options.table import Options
from mergetree.runtime.arrays import Indices
from mergetree.runtime.choices import whole_number
from mergetree.runtime.threads import Pool
from mergetree.runtime.wording import counted
from mergetree.space.metrics import Space

_USUAL_SIZE = 5


class Hdbscan(Method):
    """It selects by excess of mass, or else the leaves."""

    takes = "min_cluster_size", "resamples"
    refuses = ()
    has_certificates = finds_outliers = seeks_density = counts_rows = True

    def __init__(self, *, takes_leaves: bool) -> None:
        self.takes_leaves = takes_leaves
        self.name = "leaf" if takes_leaves else "hdbscan"
        self.implied_by = () if takes_leaves else ("min_cluster_size",)

    def fit(self, problem: Problem, pool: Pool) -> Partition:
        saved, weights, asked = problem.saved, problem.weights, problem.options.min_cluster_size
        if saved is not None and saved.origin.is_weighted:
            raise needs_rows("HDBSCAN with weights")
        size = whole_number("`min_cluster_size`", _USUAL_SIZE if asked is None else asked, 2)
        total = size if problem.space is None else len(problem.space)
        total = total if weights is None else max(int(weights.sum()), 1)
        hierarchy = problem.tree(pool, min(size, total))
        selection = SelectionRule(size, "leaf" if self.takes_leaves else "eom")
        found = select_clusters(tree_of(hierarchy).nodes, selection, weights, pool)
        return Partition(
            found.labels, hierarchy, problem, self.name, min_cluster_size=size, reach=found.reach
        )

    def refit(self, found: Partition, part: Space, pool: Pool) -> Indices:
        """What counts rows shrinks with the part."""
        share = len(part) / len(found.labels)
        problem = replace(found.problem, space=part).with_options(
            min_samples=min(math.ceil(share * found.origin.min_samples), len(part)),
            min_cluster_size=max(round(share * (found.min_cluster_size or _USUAL_SIZE)), 2),
        )
        return self.fit(problem, pool).labels

    def dask_min_samples(self, options: Options) -> int:
        return options.min_cluster_size or _USUAL_SIZE

    def headline(self, found: Partition) -> list[str]:
        clusters, size = counted(found.n_clusters, "cluster"), found.min_cluster_size
        if found.problem.weights is None:
            return [f"{clusters} of at least {size} rows by HDBSCAN{and_noise(found)}."]
        return [
            f"{clusters} of weight {size} or more by HDBSCAN{and_noise(found)}.",
            "With weights, there is no test for gaps, no resampling and no search for outliers.",
        ]

    def procedure(self, found: Partition) -> list[str]:
        how = "leaves" if self.takes_leaves else "excess of mass"
        return [
            self.tree_sentence(found),
            f"HDBSCAN selection (Campello et al., 2013) by {how}, with a minimum cluster size of "
            f"{found.min_cluster_size}, gave {groups(found)}.",
        ]
