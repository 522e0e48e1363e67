"""The result of every method of clustering."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mergetree.auto.evidence import NO_EVIDENCE, Evidence
from mergetree.auto.select import Selection
from mergetree.clusters.outliers import Outlier, Remoteness
from mergetree.clusters.segments import Cloud, cloud_of
from mergetree.clusters.subjects import SubjectGroups
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE, commonest, number_groups
from mergetree.hierarchy.tree import ClusterTree, tree_of
from mergetree.methods.problem import Problem
from mergetree.neighbours.prepare import Prepared
from mergetree.neighbours.thresholds import LEAST_SIZE
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.choices import whole_number
from mergetree.runtime.threads import Pool
from mergetree.runtime.wording import listed
from mergetree.space.metrics import Space
from mergetree.space.origin import Origin
from mergetree.spanning.exact import exact_span
from mergetree.spanning.tree import SpanningTree

_ALTERNATIVES = 3


@dataclass(frozen=True, eq=False, repr=False)
class Partition:
    """A label for each row, with all that led to it. ``Clustering`` is its public face."""

    labels: Indices
    hierarchy: SpanningTree | ClusterTree
    problem: Problem
    method: str
    rows: Prepared | None = None
    selection: Selection | None = None
    """What the judge chose. None for another method, or where a plain cut gave the number."""
    gaps: Flags | None = None
    height: float | None = None
    """Where the tree was cut, if the clusters are one flat cut."""
    min_cluster_size: int | None = None
    leaders: Indices | None = None
    """The row around which each cluster was formed, if that is how the method works."""
    reach: Floats | None = None
    """How near to each row a new one must be to join it, if the method itself says."""
    cores: Flags | None = None
    """The core rows, if the method itself says. Only those pass their label on to a new row."""
    has_centres: bool = False
    """Whether the method itself gives each row to the nearest centre."""
    is_approximate: bool = False
    """Whether the neighbours were approximate, and ``hierarchy`` only their short tree."""
    unmerged: "Partition | None" = None
    """What the method's own rule gave, if some of those clusters have been merged since."""
    subject_groups: SubjectGroups | None = None
    level_of: "Partition | None" = None
    """The result that this is another level of, whose trees it shares."""

    @property
    def space(self) -> Space | None:
        """The rows. A saved tree has none."""
        return self.problem.space

    @property
    def passing_on(self) -> Indices | None:
        """The rows that alone pass their label on to a new row within their reach, if not all."""
        if self.cores is not None and self.cores.any():
            return np.flatnonzero(self.cores)
        return None if self.reach is None else self.leaders

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    def merged(self, homes: Indices) -> "Partition":
        """Make one cluster of those that have the same home."""
        if len(np.unique(homes)) == self.n_clusters:
            return self
        labels = number_groups(np.append(homes, NOISE)[self.labels])
        return replace(self, labels=labels, unmerged=self.unmerged or self)

    @property
    def is_adjusted(self) -> bool:
        """Whether merges, subjects or a floor set the judge's other levels and answers aside."""
        has_floor = self.problem.options.min_share is not None
        return self.unmerged is not None or self.subject_groups is not None or has_floor

    @property
    def is_automatic(self) -> bool:
        """Whether the default method found it, so that it has levels and evidence."""
        return self.rows is not None

    @property
    def is_core(self) -> Flags:
        """Whether each row lies well inside its cluster, and not on its border or fringe."""
        if self.selection is not None:
            return self.selection.is_core
        return self.labels != NOISE if self.cores is None else self.cores

    @property
    def origin(self) -> Origin:
        """How the rows were measured and searched."""
        return self.hierarchy.origin

    @property
    def recall(self) -> float | None:
        """The share of sampled rows whose nearest neighbour was found. None if all surely were."""
        return self.origin.recall

    @cached_property
    def span(self) -> SpanningTree | None:
        """The spanning tree. A saved hierarchy has none, nor has any linkage but single."""
        if self.level_of is not None:
            return self.level_of.span
        if self.is_approximate and self.space is not None:
            with Pool(self.problem.options.jobs) as pool:
                return exact_span(self.space, self.origin.min_samples, pool)
        return self.hierarchy if isinstance(self.hierarchy, SpanningTree) else None

    @property
    def is_partial(self) -> Flags:
        """Whether each row had gaps, and so was placed by only some of its columns."""
        if self.gaps is None:
            return np.zeros(len(self.labels), np.bool_)
        return self.gaps.sum(axis=1) > 0

    @property
    def is_adapted(self) -> bool:
        """Whether the rows were also judged with their tails shortened and columns weighed."""
        return self.selection is not None and self.selection.proposals.is_adapted

    @cached_property
    def tree(self) -> ClusterTree:
        """The hierarchy, for cuts and certificates. It is exact unless ``short`` was asked for."""
        return tree_of(self.span) if self.is_approximate and self.span else self.searched_tree

    @cached_property
    def searched_tree(self) -> ClusterTree:
        """The hierarchy that the search for neighbours gave."""
        return self.level_of.searched_tree if self.level_of else tree_of(self.hierarchy)

    @cached_property
    def alternatives(self) -> list[int]:
        """The next best numbers of clusters, the best first. Pass one as ``n_clusters``."""
        with one_blas_thread():
            counts = (
                self.selection.alternatives() if self.selection and not self.is_adjusted else []
            )
        return [count for count in counts if count != self.n_clusters][:_ALTERNATIVES]

    @cached_property
    def levels(self) -> list[Indices]:
        """Up to six labellings from coarse to fine, each nested in the one before.

        ``labels`` is one of them. Finer ones may go beyond the evidence: see ``at_level``.
        """
        return [level.labels for level in self._levels]

    @cached_property
    def _levels(self) -> list["Partition"]:
        if self.selection is None or self.is_adjusted:
            return [self]
        with one_blas_thread():
            judged = [
                self
                if each is self.selection and not self.has_segments
                else replace(self, labels=each.labels, selection=each, level_of=self)
                for each in self.selection.levels
            ]
            if self.has_segments:
                coarser = self.selection.labels.max() + 1
                return [*(each for each in judged if each.n_clusters <= coarser), self]
            return judged + (self._segment_levels() if judged[-1] is self else [])

    def _segment_levels(self) -> list["Partition"]:
        """Divide into the number of segments that comes back best, and then into twice as many."""
        if self.cloud is None or len(self.labels) < 2 * LEAST_SIZE * self.n_clusters:
            return []
        count = self.cloud.steadiest.n_segments if self.n_clusters == 1 else self.n_clusters + 1
        levels = [self]
        for wanted in (count, 2 * count):
            labels = self.cloud.divided(levels[-1].labels, wanted)
            if labels.max() >= levels[-1].n_clusters:
                levels.append(replace(self, labels=labels, level_of=self))
        return levels[1:]

    @cached_property
    def cloud(self) -> Cloud | None:
        """The rows as places that can be divided into segments."""
        assert self.space is not None
        is_serial = self.space.origin.metric == "callable"
        with Pool(self.problem.options.jobs, serial=is_serial) as pool, one_blas_thread():
            return cloud_of(self.space, self.problem.weights, self.problem.seed, pool)

    @property
    def has_segments(self) -> bool:
        """Whether k-means has divided any of the judge's clusters."""
        count = (self.unmerged or self).n_clusters
        return self.selection is not None and count > self.selection.labels.max() + 1

    @property
    def is_compact(self) -> bool:
        """Whether k-means drew every border, so that a row belongs to its nearest centre."""
        if self.unmerged is not None or self.problem.options.min_share is not None:
            return False
        if self.selection is None:
            return self.has_centres
        return bool(self.selection.labels.max() == 0 < self.labels.max())

    @cached_property
    def evidence(self) -> list[Evidence]:
        """For each cluster, what sets it apart from its nearest other, and how surely."""
        if self.selection is None or self.n_clusters < 2:
            return [NO_EVIDENCE] * self.n_clusters
        with one_blas_thread():
            is_as_judged = not self.has_segments and self.unmerged is None
            found = self.selection.evidence() if is_as_judged else self._inherited(self.selection)
        return self.subject_groups.limiting(found, self.labels) if self.subject_groups else found

    def _inherited(self, selection: Selection) -> list[Evidence]:
        """A segment has no evidence, and a merged cluster has the weakest of its parts'."""
        judged = selection.labels
        homes = commonest(judged, self.labels)
        divided = np.unique(judged[(homes[judged] != self.labels) & self.has_segments])
        segments = np.unique(self.labels[np.isin(judged, divided)])
        found = [NO_EVIDENCE] * self.n_clusters
        parts = zip(selection.evidence(homes), homes, strict=False)
        for each, home in sorted(parts, key=lambda pair: -pair[0].strength):
            if home not in segments:
                found[home] = each._replace(nearest=int(homes[each.nearest]))
        return found

    @property
    def is_segment(self) -> Flags:
        """For each group, whether it is a slice of a cloud, and no cluster that has evidence."""
        is_judged = self.is_automatic and self.n_clusters > 1
        return np.array([is_judged and not each.significant for each in self.evidence], np.bool_)

    def at_level(self, level: int) -> "Partition":
        """Give the same result with the labels, evidence and outliers of ``levels[level]``."""
        if not whole_number("detail", level, 0) < len(self.levels):
            raise InputError(f"detail must be {self._levels_in_words()}, not {level}.")
        return self._levels[level]

    def _levels_in_words(self) -> str:
        if len(self.levels) == 1:
            return "0, since these rows have no other level"
        counts = listed([labels.max() + 1 for labels in self.levels])
        return f"from 0 to {len(self.levels) - 1} (for {counts} groups)"

    @cached_property
    def remoteness(self) -> Remoteness:
        """How far each row is from the rest."""
        assert self.space is not None
        return Remoteness(self.space, self.searched_tree, self.labels, self.gaps)

    @property
    def outlier_scores(self) -> Floats:
        """Each row's distance to the rest, averaged over small and large groups that it joins."""
        return self.remoteness.scores

    @property
    def outliers(self) -> list[Outlier]:
        """The rows that are far from the rest, the furthest first."""
        return self.remoteness.outliers
