"""DBSCAN."""

import numpy as np

from mergetree.clusters.dbscan import Dbscan
from mergetree.hierarchy.cuts import number_groups
from mergetree.methods.method import Method
from mergetree.methods.partition import Partition
from mergetree.methods.problem import Problem
from mergetree.methods.wording import and_noise, distance_name, groups, length_unit
from mergetree.neighbours.thresholds import LEAST_SIZE
from mergetree.runtime.choices import positive
from mergetree.runtime.threads import Pool
from mergetree.runtime.wording import counted


class DbscanMethod(Method):
    """Core rows are linked within a distance, and other rows join the nearest of them."""

    name = "dbscan"
    needs = "eps", "height"
    implied_by = ("eps",)
    refuses = "short", "scheduler", "workers"
    has_certificates = True

    def fit(self, problem: Problem, pool: Pool) -> Partition:
        space, options = problem.rows_for("The method dbscan"), problem.options
        eps = positive("`eps`", options.height if options.eps is None else options.eps)
        min_samples = LEAST_SIZE if options.min_samples is None else options.min_samples
        search = Dbscan(space, min_samples, problem.weights, pool.threads, pool.device)
        span, found = search.span, search.at(eps)
        labels = number_groups(found.groups, problem.weights)
        reach = np.full(len(labels), eps)
        return Partition(
            labels, span, problem, self.name, height=eps, reach=reach, cores=found.is_core
        )

    def certified_height(self, found: Partition) -> None:
        """Border rows are in no cut of the tree."""

    def rule(self, found: Partition) -> str:
        return (
            f"A core row has {counted(found.origin.min_samples, 'row')} within "
            f"{found.height:g}{length_unit(found)}, itself included. Other rows join their "
            "nearest core row, if it is as near."
        )

    def headline(self, found: Partition) -> list[str]:
        return [
            f"{counted(found.n_clusters, 'cluster')} by DBSCAN{and_noise(found)}.",
            self.rule(found),
        ]

    def procedure(self, found: Partition) -> list[str]:
        distance = distance_name(found.origin, is_plain=True)
        return [
            f"DBSCAN (Ester et al., 1996) under {distance} gave {groups(found)}.",
            self.rule(found),
        ]
