"""From prepared rows to their judged hierarchy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mergetree.clusters.auto.graph import Edges, NeighbourGraph
from mergetree.clusters.auto.hierarchy import Hierarchy, consensus, hierarchy_of
from mergetree.clusters.auto.joining import join
from mergetree.clusters.auto.judge import Judge
from mergetree.clusters.auto.pieces import finest_pieces, pieces_of, touching_pairs
from mergetree.clusters.auto.prepare import Prepared
from mergetree.clusters.auto.sample import FLAT_AXES, Sample, draw_sample
from mergetree.clusters.auto.views import Listed, View, view_of, views_of
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.threads import Pool

_RUNS = 3
_MOST_ROWS_FOR_RUNS, _MOST_FLAT_ROWS_FOR_RUNS = 10_000, 3000
"""A consensus compares all pieces. Among more rows, one run's pieces matter little."""


class Run(NamedTuple):
    """A view, cut into pieces."""

    view: View
    pieces: Indices
    pairs: Indices


@dataclass(frozen=True)
class Case:
    """The rows, ready for any judge. A run is at the mercy of its pieces, so there are several."""

    rows: Prepared
    sample: Sample
    runs: list[Run]
    finest: Indices
    """The pieces on which the runs are brought together."""
    lists: list[Listed]
    """What each view was made from."""

    @property
    def is_adapted(self) -> bool:
        """Whether the rows are seen in other views than as they are measured."""
        return any(run.view is not self.runs[0].view for run in self.runs)

    @cached_property
    def graph(self) -> NeighbourGraph:
        """The links of all views."""
        return _summed([*{id(run.view): run.view.matrix for run in self.runs}.values()])

    def touching(self, labels: Indices) -> Indices:
        """List the pairs of these groups that touch or lie nearest, the closest first."""
        return _pairs(self.runs[0].view, _edges(self.graph), labels)

    def judged_by(self, judge: Judge, pool: Pool) -> Hierarchy:
        """Join the pieces of each run, and take the runs' consensus."""
        found = pool.map(lambda run: hierarchy_of(run.pieces, join(*run, judge)[0]), self.runs)
        return consensus(self.finest, found, pool) if len(found) > 1 else found[0]


def open_case(rows: Prepared, weights: Floats | None, adapt: bool, seed: int, pool: Pool) -> Case:
    """Draw the rows, view them, and cut them into pieces."""
    random = np.random.default_rng(seed)
    sample = draw_sample(rows, weights, pool, random)
    lists, views = zip(*views_of(rows, sample, adapt, pool, random), strict=True)
    return _cut_into_pieces(rows, sample, lists, views, random, pool)


def thinned_case(case: Case, is_kept: Flags, random: np.random.Generator, pool: Pool) -> Case:
    """Open a case of some judged rows, whose lists only lose the others. It labels only those."""
    lists = [each.thinned(is_kept) for each in case.lists]
    views = [view_of(each, random) for each in lists]
    sample = Sample(case.sample.drawn[is_kept], None, case.sample.voters[:0])
    return _cut_into_pieces(case.rows, sample, lists, views, random, pool)


def _cut_into_pieces(
    rows: Prepared,
    sample: Sample,
    lists: Sequence[Listed],
    views: Sequence[View],
    random: np.random.Generator,
    pool: Pool,
) -> Case:
    links = [view.close_links() for view in views]
    is_flat = views[0].context.axes <= FLAT_AXES
    is_few = len(sample.drawn) <= (_MOST_FLAT_ROWS_FOR_RUNS if is_flat else _MOST_ROWS_FOR_RUNS)
    generators = random.spawn(_RUNS if is_few and len(views) == 1 else len(views))

    def run(number: int) -> Run:
        view = views[number % len(views)]
        pieces = pieces_of(links[number % len(views)], generators[number])
        return Run(view, pieces, _pairs(view, view.graph, pieces))

    runs = pool.map(run, range(len(generators)))
    if len(runs) == 1:
        return Case(rows, sample, runs, runs[0].pieces, list(lists))
    close = _summed(
        [view._replace(graph=each).matrix for view, each in zip(views, links, strict=True)]
    )
    return Case(rows, sample, runs, finest_pieces(_edges(close), random), list(lists))


def _pairs(view: View, graph: Edges, pieces: Indices) -> Indices:
    return touching_pairs(
        graph, pieces, None if view.context.is_graph else view.points[:, : view.n_axes]
    )


def _summed(graphs: list[NeighbourGraph]) -> NeighbourGraph:
    return sum(graphs[1:], graphs[0])


def _edges(graph: NeighbourGraph) -> Edges:
    return Edges(graph.data, graph.indices, graph.indptr)
