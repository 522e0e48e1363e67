"""A plain cut of the spanning tree."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from mergetree.hierarchy.tree import ClusterTree, tree_of
from mergetree.methods.method import Method
from mergetree.methods.partition import Partition
from mergetree.methods.problem import Problem
from mergetree.methods.wording import and_noise, groups, length_unit, suggested
from mergetree.options.checks import refuse_options
from mergetree.options.table import Options
from mergetree.runtime.threads import Pool
from mergetree.runtime.wording import counted
from mergetree.spanning.tree import SpanningTree


class Single(Method):
    """Single linkage: rows are together if a chain of short steps joins them."""

    name = "single"
    needs: ClassVar[tuple[str, ...]] = "height", "similarity", "clusters"
    implied_by: tuple[str, ...] = "height", "similarity"
    refuses: ClassVar[tuple[str, ...]] = ()
    has_certificates = may_chain = True

    def fit(self, problem: Problem, pool: Pool) -> Partition:
        found = self.cut(problem, self.hierarchy(problem, pool), problem.options)
        return replace(found, reach=np.full(len(found.labels), found.height))

    def cut(
        self, problem: Problem, hierarchy: SpanningTree | ClusterTree, where: Options
    ) -> Partition:
        """Cut the hierarchy at a height, at a similarity, or into a number of groups."""
        tree = tree_of(hierarchy)
        height = tree.cut_height(
            where.height, n_clusters=where.clusters, similarity=where.similarity
        )
        return Partition(tree.cut(height), hierarchy, problem, self.name, height=height)

    def check(self, options: Options) -> None:
        super().check(options)
        if self.may_chain:
            refuse_options(options, "a plain cut")

    def rule(self, found: Partition) -> str:
        if (similarity := found.problem.options.similarity) is not None:
            return f"at similarity {similarity:g}"
        return f"at height {found.height:g}{length_unit(found)}"

    def headline(self, found: Partition) -> list[str]:
        lead = f"{counted(found.n_clusters, 'group')} {self.rule(found)}{and_noise(found)}."
        return [lead, *suggested(found)]

    def procedure(self, found: Partition) -> list[str]:
        is_told = found.problem.options.has_cut
        why = "" if is_told else ", where it agreed best with mergetree's default method,"
        cut = f"Cutting it at the height {found.height:g}{why} gave {groups(found)}."
        return [self.tree_sentence(found), cut]
