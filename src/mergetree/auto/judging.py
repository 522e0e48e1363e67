"""From prepared rows to their judged hierarchy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mergetree.auto.hierarchy import Hierarchy, consensus, hierarchy_of
from mergetree.auto.joining import join
from mergetree.auto.judge import Judge, Judges
from mergetree.auto.pieces import finest_pieces, pieces_of, touching_pairs
from mergetree.auto.population import Population, population_of_draws, population_of_rows
from mergetree.auto.review import reviewed
from mergetree.auto.sample import FLAT_AXES, Sample, draw_sample
from mergetree.auto.views import Listed, View, view_of, views_of
from mergetree.neighbours.graph import Links, NeighbourGraph, group_means, summed_edges
from mergetree.neighbours.prepare import Prepared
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
class Proposals:
    """The rows, ready for any judge. A run is at the mercy of its pieces, so there are several."""

    rows: Prepared
    sample: Sample
    runs: list[Run]
    finest: Indices
    """The pieces on which the runs are brought together."""
    lists: list[Listed]
    """What each view was made from."""
    population: Population

    @property
    def is_adapted(self) -> bool:
        """Whether the rows are seen in other views than as they are measured."""
        return any(run.view is not self.runs[0].view for run in self.runs)

    def first_look(self, judge: Judge, pool: Pool) -> Hierarchy:
        """Join the pieces of each run, and take the runs' consensus."""
        found = pool.map(lambda run: hierarchy_of(run.pieces, join(*run, judge)[0]), self.runs)
        return consensus(self.finest, found, pool) if len(found) > 1 else found[0]

    def judged_by(self, judges: Judges, pool: Pool) -> Hierarchy:
        """Give the hierarchy of the population."""
        return reviewed(self.population, self.first_look(judges.first, pool), judges.review, pool)


def propose(
    rows: Prepared, weights: Floats | None, adapt: bool, seed: int, pool: Pool
) -> Proposals:
    """Draw the rows, view them, and cut them into pieces."""
    random = np.random.default_rng(seed)
    sample = draw_sample(rows, weights, pool, random)
    lists, views = zip(*views_of(rows, sample, adapt, pool, random), strict=True)
    return _cut_into_pieces(rows, sample, lists, views, random, pool)


def thinned_proposals(
    proposals: Proposals, is_kept: Flags, random: np.random.Generator, pool: Pool
) -> Proposals:
    """Open a case of some judged rows, whose lists only lose the others. It labels only those."""
    lists = [each.thinned(is_kept) for each in proposals.lists]
    views = [view_of(each, random, pool) for each in lists]
    assert proposals.sample.points is not None
    sample = Sample(proposals.sample.drawn[is_kept], proposals.sample.points[is_kept])
    return _cut_into_pieces(proposals.rows, sample, lists, views, random, pool)


def _cut_into_pieces(
    rows: Prepared,
    sample: Sample,
    lists: Sequence[Listed],
    views: Sequence[View],
    random: np.random.Generator,
    pool: Pool,
) -> Proposals:
    is_flat = views[0].context.axes <= FLAT_AXES
    is_few = len(sample.drawn) <= (_MOST_FLAT_ROWS_FOR_RUNS if is_flat else _MOST_ROWS_FOR_RUNS)
    *generators, own = random.spawn(1 + (_RUNS if is_few and len(views) == 1 else len(views)))

    def population() -> Population:
        if sample.is_thinned:
            return population_of_rows(rows, sample, views[-1].context, own, pool).with_clouds(pool)
        graph = _summed([view.matrix for view in views])
        return population_of_draws(sample.points, list(views), graph, lists[-1], pool).with_clouds(
            pool
        )

    cut, everyone = pool.both(
        lambda: _runs(views, generators, random, pool), population, len(sample.drawn)
    )
    return Proposals(rows, sample, *cut, list(lists), everyone)


def _runs(
    views: Sequence[View],
    generators: Sequence[np.random.Generator],
    random: np.random.Generator,
    pool: Pool,
) -> tuple[list[Run], Indices]:
    """Make a run with each generator, and the finest pieces."""
    links = pool.map(View.close_links, views)

    def run(number: int) -> Run:
        view = views[number % len(views)]
        pieces = pieces_of(links[number % len(views)], generators[number])
        return Run(view, pieces, _pairs(view, pieces))

    def finest() -> Indices:
        close = [view._replace(graph=each).matrix for view, each in zip(views, links, strict=True)]
        return finest_pieces(_summed(close), random)

    if len(generators) == 1:
        return [only := run(0)], only.pieces
    return pool.both(lambda: pool.map(run, range(len(generators))), finest, len(views[0].points))


def _pairs(view: View, pieces: Indices) -> Indices:
    centres = None if view.context.is_graph else group_means(view.points, pieces)[:, : view.n_axes]
    return touching_pairs(summed_edges(view.graph, pieces), np.bincount(pieces), centres)


def _summed(graphs: list[NeighbourGraph]) -> Links:
    graph: NeighbourGraph = sum(graphs[1:], graphs[0])
    return Links(graph.data, graph.indices, graph.indptr)
