"""The result of every method of clustering."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mergetree.clusters.auto.evidence import NO_EVIDENCE, Evidence
from mergetree.clusters.auto.prepare import Prepared
from mergetree.clusters.auto.select import Selection
from mergetree.clusters.outliers import Outlier, Remoteness
from mergetree.clusters.placing import CONTAMINATION, Placer
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE
from mergetree.hierarchy.tree import ClusterTree, tree_of
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.choices import whole_number
from mergetree.space.metrics import Metric, Space
from mergetree.space.mixed import Mixed
from mergetree.spanning.tree import SpanningTree

_ALTERNATIVES = 3


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """Clusters, what sets them apart, and the rows that fit none.

    Attributes
    ----------
    labels
        0, 1, ... by descending size. Rows are noise (-1) only where the clusters are dense spots
        in a loose cloud that holds nearly all rows, or where a graph leaves them cut off.
    gaps
        Whether each cell was missing. None if none was.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> x = np.random.default_rng(0).normal(size=200) + np.repeat([0, 10], [120, 80])
    >>> found = mt.find_clusters(x)
    >>> found.n_clusters, found.evidence[0].significant
    (2, True)
    """

    labels: Indices
    hierarchy: SpanningTree | ClusterTree
    space: Space | None
    """A saved tree has none."""
    method: str = "auto"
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

    def __repr__(self) -> str:
        return f"Clustering({self.n_clusters} clusters, alternatives {self.alternatives})"

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    @property
    def is_automatic(self) -> bool:
        """Whether the default method found it, so that it has levels and evidence."""
        return self.method == "auto"

    @property
    def is_core(self) -> Flags:
        """Whether each row lies well inside its cluster, and not on its border or fringe."""
        return self.labels != NOISE if self.selection is None else self.selection.is_core

    @property
    def span(self) -> SpanningTree | None:
        """The spanning tree. A saved hierarchy has none, nor has any linkage but single."""
        return self.hierarchy if isinstance(self.hierarchy, SpanningTree) else None

    @property
    def is_partial(self) -> Flags:
        """Whether each row had gaps, and so was placed by only some of its columns."""
        if self.gaps is None:
            return np.zeros(len(self.labels), np.bool_)
        return self.gaps.sum(axis=1) > 0

    @property
    def is_adapted(self) -> bool:
        """Whether the rows were also judged with their tails drawn in and their columns weighed."""
        return self.selection is not None and self.selection.case.is_adapted

    @cached_property
    def tree(self) -> ClusterTree:
        """The hierarchy, for further cuts and for certificates."""
        return tree_of(self.hierarchy)

    @cached_property
    def alternatives(self) -> list[int]:
        """The next best numbers of clusters, the best first. Pass one as ``n_clusters``."""
        with one_blas_thread():
            counts = self.selection.alternatives() if self.selection else []
        return [count for count in counts if count != self.n_clusters][:_ALTERNATIVES]

    @cached_property
    def levels(self) -> list[Indices]:
        """Up to six labellings from coarse to fine, each nested in the one before.

        ``labels`` is one of them. Finer ones may go beyond the evidence: see ``at_level``.
        """
        with one_blas_thread():
            if self.selection is None:
                return [self.labels]
            chosen = self.selection.labels
            found = [level.labels for level in self.selection.levels]
        return [self.labels if np.array_equal(each, chosen) else each for each in found]

    @cached_property
    def evidence(self) -> list[Evidence]:
        """For each cluster, what sets it apart from its nearest other, and how surely."""
        if self.selection is None:
            return [NO_EVIDENCE] * self.n_clusters
        with one_blas_thread():
            return self.selection.evidence()

    def at_level(self, level: int) -> "Clustering":
        """Give the same result with the labels, evidence and outliers of ``levels[level]``."""
        if not whole_number("detail", level, 0) < len(self.levels):
            counts = ", ".join(str(labels.max() + 1) for labels in self.levels)
            raise InputError(
                f"detail must be from 0 to {len(self.levels) - 1}, not {level}. The levels have "
                f"{counts} clusters."
            )
        if self.selection is None or np.array_equal(self.levels[level], self.labels):
            return self
        chosen = self.selection.levels[level]
        return replace(self, labels=chosen.labels, selection=chosen)

    @cached_property
    def remoteness(self) -> Remoteness:
        """How far each row is from the rest."""
        assert self.space is not None
        return Remoteness(self.space, self.tree, self.labels, self.gaps)

    @property
    def outlier_scores(self) -> Floats:
        """Each row's distance to the rest, averaged over small and large groups that it joins."""
        return self.remoteness.scores

    @property
    def outliers(self) -> list[Outlier]:
        """The rows that are far from the rest, the furthest first."""
        return self.remoteness.outliers

    def placer(self, known: Any, metric: Metric) -> Placer:
        """Give what places new rows among the clustered ones, which come before any scaling."""
        origin = known.origin if isinstance(known, Mixed) else self.hierarchy.origin
        return Placer(
            known,
            self.labels,
            metric,
            origin.scaling,
            contamination=CONTAMINATION if self.reach is None else 0.0,
            reach=self.reach,
            leaders=None if self.reach is None else self.leaders,
            is_adapted=self.is_adapted,
        )
