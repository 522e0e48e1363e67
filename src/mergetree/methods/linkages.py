"""Ward's, average and complete linkage."""

import math

import numpy as np

from mergetree.clusters.agreement import adjusted_rand
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import edge_heights
from mergetree.hierarchy.tree import ClusterTree, linkage_tree
from mergetree.methods.auto import suggestion
from mergetree.methods.partition import Partition
from mergetree.methods.problem import Problem
from mergetree.methods.single import Single
from mergetree.methods.wording import distance_name
from mergetree.options.table import Options
from mergetree.runtime.arrays import Indices
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space

_MOST_LINKED_ROWS = 4000
"""Of a resample. Average and complete linkage take a time that grows with n²."""


class Linkage(Single):
    """Another hierarchy, which is cut in the same way."""

    needs = implied_by = ()
    takes = "height", "similarity", "clusters", "resamples"
    refuses = "scheduler", "workers"
    has_certificates = may_chain = False

    def __init__(self, name: str) -> None:
        self.name, self.most_resampled_rows = name, _MOST_LINKED_ROWS

    def hierarchy(self, problem: Problem, pool: Pool) -> ClusterTree:
        space = problem.rows_for(f"The method {self.name}")
        if problem.options.short or problem.options.min_samples not in (None, 1):
            raise InputError(f"`short` and `min_samples` do not apply to `method={self.name!r}`.")
        return linkage_tree(space, self.name, pool, problem.weights)

    def fit(self, problem: Problem, pool: Pool) -> Partition:
        """Unless told where, cut the tree where it agrees best with the default method."""
        tree = self.hierarchy(problem, pool)
        if problem.options.has_cut:
            return self.cut(problem, tree, problem.options)
        labels = suggestion(problem, pool)
        heights = np.append(0, edge_heights(tree.nodes))[::-1]
        counts = np.unique(np.geomspace(2, 3 * (labels.max() + 4), 30).round().astype(int))
        tried = heights[(counts - 1).clip(max=len(heights) - 1)].tolist()
        height = max(tried, key=lambda height: adjusted_rand(tree.cut(height), labels))
        return self.cut(problem, tree, Options(height=height))

    def refit(self, found: Partition, part: Space, pool: Pool) -> Indices:
        tree, options = linkage_tree(part, self.name, pool), found.problem.options
        if options.clusters or not options.has_cut:
            heights = np.append(0, edge_heights(tree.nodes))  # ``cut`` would warn of each tie.
            return tree.cut(heights[-min(options.clusters or found.n_clusters, len(part))])
        assert found.height is not None
        return tree.cut(found.height * self.shrinking(len(part) / len(found.labels)))

    def shrinking(self, share: float) -> float:
        """Say by what factor the heights fall among this share of the rows."""
        return 1.0

    @property
    def title(self) -> str:
        """What a paper calls it."""
        return f"{self.name} linkage"

    def rule(self, found: Partition) -> str:
        return f"{super().rule(found)} of {self.name} linkage"

    def tree_sentence(self, found: Partition) -> str:
        return f"A hierarchy by {self.title} was computed under {distance_name(found.origin)}."


class Ward(Linkage):
    """Its heights grow with the clusters' sizes, and it needs no matrix of distances."""

    def __init__(self) -> None:
        self.name = "ward"

    def shrinking(self, share: float) -> float:
        return math.sqrt(share)

    @property
    def title(self) -> str:
        return "Ward's linkage (Ward, 1963)"
