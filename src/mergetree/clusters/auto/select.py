"""Read clusters from the judged hierarchy: the default, a given number, and the levels."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from mergetree.clusters.auto.borders import inner_rows, settle_borders
from mergetree.clusters.auto.evidence import NO_EVIDENCE, Evidence, evidence_of
from mergetree.clusters.auto.hierarchy import Hierarchy
from mergetree.clusters.auto.judging import Case
from mergetree.clusters.auto.thresholds import USEFUL_SHARE, least_size
from mergetree.hierarchy.cuts import NOISE, commonest, compact, number_groups
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.spanning.flooding import flood

_SUREST = 1e-3
"""The judge was not fitted on enough pairs to tell smaller chances apart."""
_SMALL_BRANCH = 30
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

    case: Case
    hierarchy: Hierarchy
    splits: Indices
    judged: Indices
    background: int = NOISE
    """The cluster that is reported as noise, if any is."""

    @cached_property
    def labels(self) -> Indices:
        """A label for each row of the input, by descending size."""
        own = self.case.sample.of_prepared(self.judged)
        return number_groups(
            np.where(own == self.background, NOISE, own).take(self.case.rows.of_row)
        )

    @cached_property
    def is_core(self) -> Flags:
        """Whether each row of the input lies well inside its cluster."""
        is_inner = inner_rows(self.case.graph, self.judged).astype(np.intp)
        is_core = self.case.sample.of_prepared(is_inner) == 1
        return is_core.take(self.case.rows.of_row) & (self.labels != NOISE)

    def evidence(self) -> list[Evidence]:
        """Say what sets each of the input's clusters apart."""
        count = int(self.labels.max()) + 1
        if count < 2:
            return [NO_EVIDENCE] * count
        starts = np.append(0, np.sort(self.splits) + 1)
        chances = np.minimum.reduceat(self.hierarchy.chances[: starts[-1]], starts[:-1])
        found = evidence_of(self.case, self.judged, chances)
        own = self.case.sample.of_prepared(self.judged).take(self.case.rows.of_row)
        public = np.full(len(found) + 1, NOISE)
        public[own] = self.labels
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
            for count in [count for count in natural if low < count <= high][:1]:
                levels.insert(0, levels[0]._merged(ranked[: count - 1]))
        step = max(own + 1, round(1.4 * own))
        for count in (step, max(step + 1, 2 * own)):
            more = _plausible_splits(self.case, self.hierarchy, levels[-1].splits, count)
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
        own = self.case.sample.of_prepared(self.judged).take(self.case.rows.of_row)
        branches = commonest(self.labels, own)[:-1][is_dispensable] - 1
        is_undone = np.isin(np.arange(len(splits)), branches) & (
            self.hierarchy.chances[splits] > _WEAK
        )
        return self._merged(splits[~is_undone]) if is_undone.any() else self

    def _merged(self, splits: Indices) -> "Selection":
        """Keep only these splits. Each cluster goes whole to where most of its rows go."""
        coarse = _with_splits(self.case, self.hierarchy, splits).judged
        home = commonest(self.judged, coarse)
        kept = np.searchsorted(np.sort(self.splits), np.sort(splits), "right")
        home[np.append(0, kept)] = np.arange(len(splits) + 1)
        background = NOISE if self.background == NOISE else int(home[self.background])
        return replace(self, splits=splits, judged=home[self.judged], background=background)

    def _divided(self, splits: Indices) -> "Selection":
        """Make more splits. Rows that they would take out of their cluster stay behind."""
        fine = _with_splits(self.case, self.hierarchy, splits).judged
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


def select(case: Case, hierarchy: Hierarchy, wanted: int | None) -> Selection:
    """Make each split that the evidence supports, or else the best for up to so many clusters."""
    splits = np.flatnonzero(_are_supported(hierarchy))
    if wanted is None:
        selection = _with_splits(case, hierarchy, splits)
        return replace(selection, background=loose_cloud(case, selection.judged))
    if case.rows.places is not None and hierarchy.chances.min(initial=1) > _PLAIN:
        splits = splits[:0]
    elif wanted <= len(splits):
        splits = np.argsort(-_worth(hierarchy, wanted), kind="stable")[: wanted - 1]
    more = _plausible_splits(case, hierarchy, splits, wanted)
    return _with_splits(case, hierarchy, np.append(splits, more))


def _plausible_splits(case: Case, hierarchy: Hierarchy, made: Indices, count: int) -> Indices:
    """List further splits toward so many clusters. What they leave undone is left to segments.

    Where some groups are plain, the judge's next best splits are nearer to known classes than
    compact slices are. In one cloud they part off crumbs. A graph has no other way to be divided.
    """
    ranked = np.argsort(-_worth(hierarchy, count), kind="stable")
    ranked = ranked[~np.isin(ranked, made)]
    if case.rows.places is not None:
        n = len(hierarchy.pieces)
        largest = np.bincount(np.searchsorted(np.sort(made), hierarchy.pieces)).max()
        is_plausible = (hierarchy.chances < _PLAUSIBLE) & (largest < _ONE_CLOUD * n)
        ranked = ranked[(is_plausible & (hierarchy.sizes >= USEFUL_SHARE * n / count))[ranked]]
    return ranked[: count - 1 - len(made)]


def _are_supported(hierarchy: Hierarchy) -> Flags:
    """A split must be likelier right than wrong.

    Small branches are so many that some pass by chance, so each needs odds to make up for its size.
    """
    n, sizes = len(hierarchy.pieces), hierarchy.sizes
    odds_needed = np.maximum(min(np.sqrt(n), _SMALL_BRANCH) / sizes, 1)
    return (hierarchy.chances < 1 / (1 + odds_needed)) & (sizes >= least_size(n))


def loose_cloud(case: Case, labels: Indices) -> int:
    """Find a cluster that holds nearly all rows, if the others are only dense spots in it."""
    largest = int(np.bincount(labels).argmax())
    is_loose, view = labels == largest, case.runs[0].view
    if labels.max() < 2 or is_loose.mean() <= _BACKGROUND:
        return NOISE
    are_denser = np.median(view.reach[~is_loose]) + np.log(2) < np.median(view.reach[is_loose])
    are_inside = (case.graph @ is_loose)[~is_loose].astype(bool).mean() > 1 / 2
    return largest if are_denser and are_inside else NOISE


def _worth(hierarchy: Hierarchy, count: int) -> Floats:
    """Weigh each split's odds by its size, up to half of that of so many equal clusters.

    A split inside a branch is never worth more than the one that parts that branch off.
    """
    chances = hierarchy.chances.clip(_SUREST, 1 - _SUREST)
    shares = hierarchy.sizes * count / len(hierarchy.pieces)
    return np.log((1 - chances) / chances * np.minimum(shares, 1 / 2)) + 1e-6 * np.log(shares)


def _with_splits(case: Case, hierarchy: Hierarchy, splits: Indices) -> Selection:
    seeds = hierarchy.seeds(splits)
    if (seeds == NOISE).any():
        seeds = flood(case.touching(hierarchy.pieces), seeds).clip(0)
    labels = compact(seeds[hierarchy.pieces])
    for _ in range(2 if len(splits) else 0):
        labels = settle_borders(case.runs[0].view, case.graph, labels)
    return Selection(case, hierarchy, splits, labels)
