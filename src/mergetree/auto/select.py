"""Read clusters from the judged hierarchy: the default, a given number, and the levels."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from mergetree.auto.borders import inner_rows, settle_borders
from mergetree.auto.evidence import NO_EVIDENCE, Evidence, evidence_of
from mergetree.auto.hierarchy import Hierarchy
from mergetree.auto.judging import Proposals
from mergetree.auto.population import Population
from mergetree.auto.seeding import Seeder
from mergetree.hierarchy.cuts import NOISE, commonest, number_groups
from mergetree.neighbours.thresholds import USEFUL_SHARE, least_size
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.threads import Pool

_SUREST = 1e-3
"""The judge was not fitted on enough pairs to tell smaller chances apart."""
_BACKGROUND = 5 / 6
_PLAIN = 1 / 3
"""If no split has a lower chance of one class, an asked number is made of segments alone."""
_WEAK = 1 / 5
"""A refit does not split an old cluster that has a greater chance of being one class."""
_PLAUSIBLE = 0.9
"""A split is made on request, though the evidence falls short, up to this chance of one class."""
_ONE_CLOUD = 0.9
"""A cluster with this share of the rows is the whole cloud, and the others are specks beside it."""


@dataclass(frozen=True)
class Selection:
    """Some splits of the hierarchy, and the cluster that they give each judged row."""

    proposals: Proposals
    hierarchy: Hierarchy
    seeder: Seeder
    splits: Indices
    judged: Indices
    stand_ins: Indices
    """For each row of the input, the row of the population whose label it takes, or -1."""
    n_jobs: int | None
    background: int = NOISE
    """The cluster that is reported as noise, if any is."""

    @cached_property
    def labels(self) -> Indices:
        """A label for each row of the input, by descending size."""
        return number_groups(np.where(self._own == self.background, NOISE, self._own))

    @cached_property
    def _own(self) -> Indices:
        return np.append(self.judged, NOISE).take(self.stand_ins)

    @cached_property
    def is_core(self) -> Flags:
        """Whether each row of the input lies well inside its cluster."""
        with Pool(self.n_jobs) as pool:
            is_inner = inner_rows(self.proposals.population.graph, self.judged, pool)
        return is_inner.take(self.stand_ins) & (self.labels != NOISE)

    def evidence(self, homes: Indices | None = None) -> list[Evidence]:
        """Say what sets each of the input's clusters apart from those that have another home."""
        count = int(self.labels.max()) + 1
        if count < 2:
            return [NO_EVIDENCE] * count
        starts = np.append(0, np.sort(self.splits) + 1)
        p_same = np.minimum.reduceat(self.hierarchy.p_same[: starts[-1]], starts[:-1])
        public, own = np.full(len(starts) + 1, NOISE), self._own
        public[own] = self.labels
        homes = public if homes is None else homes[public]
        with Pool(self.n_jobs) as pool:
            found = evidence_of(self.proposals.population, self.judged, p_same, homes, pool)
        sources = commonest(self.labels, own)[:-1]
        return [found[k]._replace(nearest=int(public[found[k].nearest])) for k in sources]

    def alternatives(self) -> list[int]:
        """Rank other numbers of clusters by how much less the next split would be worth."""
        worth = -np.sort(-_worth(self.hierarchy, len(self.splits) + 1))[: 2 * len(self.splits) + 3]
        counts = np.argsort(np.diff(worth), kind="stable") + 2
        return [count for count in counts.tolist() if count != len(self.splits) + 1]

    @cached_property
    def levels(self) -> list["Selection"]:
        """Up to three coarser selections, this one, and up to two finer, each inside the last."""
        own = len(self.splits) + 1
        worth = _worth(self.hierarchy, own)
        ranked = np.lexsort((-worth, ~np.isin(np.arange(len(worth)), self.splits)))
        natural = [count for count in self.alternatives() if count < own]
        levels = [self]
        for high, low in pairwise([0.85 * own, 0.55 * own, 0.3 * own, 1]):
            if count := next((count for count in natural if low < count <= high), None):
                levels.insert(0, levels[0]._merged(ranked[: count - 1]))
        step = max(own + 1, round(1.4 * own))
        for count in (step, max(step + 1, 2 * own)):
            more = _plausible_splits(self.proposals, self.hierarchy, levels[-1].splits, count)
            if len(more):
                levels.append(levels[-1]._divided(np.append(levels[-1].splits, more)))
        # Two may have come out alike. This one is seen first, and so is kept.
        distinct: dict[int, Selection] = {}
        for level in (self, *levels):
            distinct.setdefault(int(level.labels.max()), level)
        return [distinct[key] for key in sorted(distinct)]

    def without_weak(self, is_dispensable: Flags) -> "Selection":
        """Undo the splits that part off these clusters of the input, where the evidence is weak."""
        splits = np.sort(self.splits)
        branches = commonest(self.labels, self._own)[:-1][is_dispensable] - 1
        is_undone = np.isin(np.arange(len(splits)), branches) & (
            self.hierarchy.p_same[splits] > _WEAK
        )
        return self._merged(splits[~is_undone]) if is_undone.any() else self

    def without_small(self, least: int) -> "Selection":
        """Undo splits until every cluster has so many rows of the input."""
        sizes = np.bincount(self._own + 1, minlength=len(self.splits) + 2)[1:]
        if not len(self.splits) or sizes.min() >= least:
            return self
        # The smaller half goes first, since two small ones may be large enough together.
        is_undone = sizes <= np.median(sizes[sizes < least])
        is_undone[1] |= is_undone[0]  # The first cluster is what no split has parted off.
        return self._merged(np.sort(self.splits)[~is_undone[1:]]).without_small(least)

    def _merged(self, splits: Indices) -> "Selection":
        """Keep only these splits. Each cluster goes whole to where most of its rows go."""
        coarse = _labels(self.seeder, self.hierarchy, splits, self.n_jobs)
        home = commonest(self.judged, coarse)
        kept = np.searchsorted(np.sort(self.splits), np.sort(splits), "right")
        home[np.append(0, kept)] = np.arange(len(splits) + 1)
        background = NOISE if self.background == NOISE else int(home[self.background])
        return replace(self, splits=splits, judged=home[self.judged], background=background)

    def _divided(self, splits: Indices) -> "Selection":
        """Make more splits. Rows that they would take out of their cluster stay behind."""
        fine = _labels(self.seeder, self.hierarchy, splits, self.n_jobs)
        main = np.append(0, np.searchsorted(np.sort(splits), np.sort(self.splits), "right"))
        home = commonest(fine, self.judged)
        home[main] = np.arange(len(main))
        is_at_home = (home[fine] == self.judged) & (self.judged != self.background)
        judged = np.where(is_at_home, fine, main[self.judged])
        # A cluster whose every row would go to new branches stays whole, so no label is empty.
        if (is_emptied := ~np.isin(main, judged)).any():
            return self._divided(np.union1d(np.sort(splits)[~is_emptied[home[1:-1]]], self.splits))
        background = NOISE if self.background == NOISE else int(main[self.background])
        return replace(self, splits=splits, judged=judged, background=background)


def select(
    proposals: Proposals, hierarchy: Hierarchy, wanted: int | None, n_jobs: int | None
) -> Selection:
    """Make each split that is likelier right than wrong, or the best for up to so many clusters."""
    is_large = hierarchy.sizes >= least_size(len(hierarchy.pieces))
    splits = np.flatnonzero((hierarchy.p_same < 1 / 2) & is_large)
    if wanted is not None:
        splits = _best_splits(proposals, hierarchy, splits, wanted)
    seeder = Seeder(proposals.population, hierarchy.pieces)
    labels = _labels(seeder, hierarchy, splits, n_jobs)
    background = loose_cloud(proposals.population, labels) if wanted is None else NOISE
    stand_ins = _stand_ins(proposals, labels)
    return Selection(proposals, hierarchy, seeder, splits, labels, stand_ins, n_jobs, background)


def _stand_ins(proposals: Proposals, labels: Indices) -> Indices:
    """Tie each row to one of its voters that has their commonest label, so that levels nest."""
    voters = proposals.sample.voters
    if voters is None:
        return proposals.rows.of_row
    votes = np.append(labels, NOISE)[voters]
    agreeing = (votes[:, :, None] == votes[:, None, :]).sum(axis=2)
    return voters[np.arange(len(voters)), agreeing.argmax(axis=1)].take(proposals.rows.of_row)


def _best_splits(
    proposals: Proposals, hierarchy: Hierarchy, splits: Indices, wanted: int
) -> Indices:
    if proposals.rows.places is not None and hierarchy.p_same.min(initial=1) > _PLAIN:
        splits = splits[:0]
    elif wanted <= len(splits):
        splits = np.argsort(-_worth(hierarchy, wanted), kind="stable")[: wanted - 1]
    return np.append(splits, _plausible_splits(proposals, hierarchy, splits, wanted))


def _plausible_splits(
    proposals: Proposals, hierarchy: Hierarchy, made: Indices, count: int
) -> Indices:
    """List further splits toward so many clusters. What they leave undone is left to segments.

    Where some groups are plain, the judge's next best splits are nearer to known classes than
    compact slices are. In one cloud they part off crumbs. A graph has no other way to be divided.
    """
    ranked = np.argsort(-_worth(hierarchy, count), kind="stable")
    ranked = ranked[~np.isin(ranked, made)]
    if proposals.rows.places is not None:
        n = len(hierarchy.pieces)
        largest = np.bincount(np.searchsorted(np.sort(made), hierarchy.pieces)).max()
        is_plausible = (hierarchy.p_same < _PLAUSIBLE) & (largest < _ONE_CLOUD * n)
        ranked = ranked[(is_plausible & (hierarchy.sizes >= USEFUL_SHARE * n / count))[ranked]]
    return ranked[: count - 1 - len(made)]


def loose_cloud(population: Population, labels: Indices) -> int:
    """Find a cluster that holds nearly all rows, if the others are only dense spots in it."""
    largest = int(np.bincount(labels).argmax())
    is_loose, graph, sparsity = labels == largest, population.graph, population.sparsity
    if labels.max() < 2 or is_loose.mean() <= _BACKGROUND:
        return NOISE
    are_denser = np.median(sparsity[~is_loose]) + np.log(2) < np.median(sparsity[is_loose])
    is_listed = np.bincount(graph.indices, is_loose[graph.sources], len(labels)) > 0
    return largest if are_denser and is_listed[~is_loose].mean() > 1 / 2 else NOISE


def _worth(hierarchy: Hierarchy, count: int) -> Floats:
    """Weigh each split's odds by its size, up to half of that of so many equal clusters.

    A split inside a branch is never worth more than the one that parts that branch off.
    """
    p_same = hierarchy.p_same.clip(_SUREST, 1 - _SUREST)
    shares = hierarchy.sizes * count / len(hierarchy.pieces)
    log_odds_apart = np.log((1 - p_same) / p_same)
    size_penalty = np.log(np.minimum(shares, 1 / 2))
    larger_wins_ties = 1e-6 * np.log(shares)
    return log_odds_apart + size_penalty + larger_wins_ties


def _labels(seeder: Seeder, hierarchy: Hierarchy, splits: Indices, n_jobs: int | None) -> Indices:
    with Pool(n_jobs) as pool:
        return settle_borders(seeder.population, seeder.labels(hierarchy.seeds(splits), pool), pool)
