"""The methods that apply a fixed rule."""

from abc import abstractmethod

import numpy as np

from mergetree.clusters.leaders import butina_of, diverse_groups, radius_of
from mergetree.clusters.zahn import zahn_cut
from mergetree.errors import InputError
from mergetree.methods.method import Method
from mergetree.methods.partition import Partition
from mergetree.methods.problem import Problem
from mergetree.options.table import Options
from mergetree.runtime.arrays import Indices
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space, spatial_rows
from mergetree.spanning.tree import SpanningTree


class _AroundLeaders(Method):
    """Each group is formed around one of its rows."""

    def fit(self, problem: Problem, pool: Pool) -> Partition:
        space = problem.rows_for(f"The method {self.name}")
        if problem.options.min_samples not in (None, 1):
            raise InputError(f"`min_samples` does not apply to `method={self.name!r}`.")
        labels, leaders, radius = self.lead(space, problem.options, pool)
        reach = None if radius is None else np.full(len(labels), radius)
        return Partition(
            labels, problem.tree(pool), problem, self.name, leaders=leaders, reach=reach
        )

    @abstractmethod
    def lead(
        self, space: Space, options: Options, pool: Pool
    ) -> tuple[Indices, Indices, float | None]:
        """Give the labels, the leaders, and how near to a leader a new row must be, if at all."""


class Butina(_AroundLeaders):
    """Each member resembles its group's representative."""

    name = "butina"
    needs = "similarity", "height"

    def lead(self, space: Space, options: Options, pool: Pool) -> tuple[Indices, Indices, float]:
        radius = radius_of(space, options.similarity, options.height)
        return *butina_of(space, radius, pool), radius

    def rule(self, found: Partition) -> str:
        options = found.problem.options
        near = (
            f"at least {options.similarity:g} similar to"
            if options.height is None
            else f"within {options.height:g} of"
        )
        return f"by Butina's method: each row is {near} its group's representative"

    def procedure(self, found: Partition) -> list[str]:
        tree, rule = super().procedure(found)
        return [tree, f"{rule.removesuffix('.')} (Butina, 1999)."]


class Diverse(_AroundLeaders):
    """The representatives differ as much as possible."""

    name = "diverse"
    needs = ("clusters",)

    def lead(self, space: Space, options: Options, pool: Pool) -> tuple[Indices, Indices, float]:
        found, radius = diverse_groups(space, options.clusters or 0)
        return *found, radius

    def rule(self, found: Partition) -> str:
        return (
            "around a diverse pick: each representative is the row furthest from those picked "
            "before"
        )


class Potential(_AroundLeaders):
    """Each row follows its neighbours uphill to a dense centre."""

    name = "potential"
    needs = implied_by = ("bandwidth",)
    refuses = *Method.refuses, "box"
    seeks_density = True

    def lead(self, space: Space, options: Options, pool: Pool) -> tuple[Indices, Indices, None]:
        from mergetree.density.potential import potential_clusters  # Slow to import.

        if space.origin.metric != "euclidean" or (rows := spatial_rows(space)) is None:
            raise InputError("`method='potential'` needs dense columns, under Euclidean distance.")
        found = potential_clusters(rows, options.bandwidth or 0, pool.threads)
        return found.labels, found.centres, None

    def rule(self, found: Partition) -> str:
        bandwidth = found.problem.options.bandwidth
        return f"around the peaks of the potential at the bandwidth {bandwidth:g}"


class Zahn(Method):
    """Each edge that is much longer than those around it is cut."""

    name = "zahn"

    def fit(self, problem: Problem, pool: Pool) -> Partition:
        problem.rows_for("The method zahn")
        span = problem.tree(pool)
        assert isinstance(span, SpanningTree)
        return Partition(zahn_cut(span).labels, span, problem, self.name)

    def rule(self, found: Partition) -> str:
        return "by Zahn's cut of the edges that are much longer than those around them"
