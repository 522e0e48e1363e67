"""The result of ``find_clusters``."""

from mergetree.auto.evidence import Evidence
from mergetree.clusters.outliers import Outlier
from mergetree.hierarchy.tree import ClusterTree
from mergetree.methods.partition import Partition
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.spanning.tree import SpanningTree


class Clustering:
    """Clusters, what sets them apart, and the rows that fit none.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> x = np.random.default_rng(0).normal(size=200) + np.repeat([0, 10], [120, 80])
    >>> found = mt.find_clusters(x)
    >>> found.n_clusters, found.evidence[0].significant
    (2, True)
    """

    def __init__(self, partition: Partition) -> None:
        self._partition = partition

    def __repr__(self) -> str:
        return f"Clustering({self.n_clusters} clusters, alternatives {self.alternatives})"

    @property
    def labels(self) -> Indices:
        """0, 1, ... by descending size.

        Rows are noise (-1) only where the clusters are dense spots in a loose cloud that holds
        nearly all rows, or where a graph leaves them cut off.
        """
        return self._partition.labels

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return self._partition.n_clusters

    @property
    def evidence(self) -> list[Evidence]:
        """For each cluster, what sets it apart from its nearest other, and how surely."""
        return self._partition.evidence

    @property
    def is_segment(self) -> Flags:
        """For each group, whether it is a slice of a cloud, and no cluster that has evidence."""
        return self._partition.is_segment

    @property
    def has_segments(self) -> bool:
        """Whether k-means has divided any of the judge's clusters."""
        return self._partition.has_segments

    @property
    def is_core(self) -> Flags:
        """Whether each row lies well inside its cluster, and not on its border or fringe."""
        return self._partition.is_core

    @property
    def alternatives(self) -> list[int]:
        """The next best numbers of clusters, the best first. Pass one as ``n_clusters``."""
        return self._partition.alternatives

    @property
    def levels(self) -> list[Indices]:
        """Up to six labellings from coarse to fine, each nested in the one before.

        ``labels`` is one of them. Finer ones may go beyond the evidence: see ``at_level``.
        """
        return self._partition.levels

    def at_level(self, level: int) -> "Clustering":
        """Give the same result with the labels, evidence and outliers of ``levels[level]``."""
        return Clustering(self._partition.at_level(level))

    @property
    def outliers(self) -> list[Outlier]:
        """The rows that are far from the rest, the furthest first."""
        return self._partition.outliers

    @property
    def outlier_scores(self) -> Floats:
        """Each row's distance to the rest, averaged over small and large groups that it joins."""
        return self._partition.outlier_scores

    @property
    def gaps(self) -> Flags | None:
        """Whether each cell was missing. None if none was."""
        return self._partition.gaps

    @property
    def is_partial(self) -> Flags:
        """Whether each row had gaps, and so was placed by only some of its columns."""
        return self._partition.is_partial

    @property
    def is_adapted(self) -> bool:
        """Whether the rows were also judged with their tails shortened and columns weighed."""
        return self._partition.is_adapted

    @property
    def is_approximate(self) -> bool:
        """Whether the neighbours were approximate."""
        return self._partition.is_approximate

    @property
    def recall(self) -> float | None:
        """The share of sampled rows whose nearest neighbour was found. None if all surely were."""
        return self._partition.recall

    @property
    def tree(self) -> ClusterTree:
        """The exact hierarchy, for cuts and certificates."""
        return self._partition.tree

    @property
    def span(self) -> SpanningTree | None:
        """The spanning tree from which that comes."""
        return self._partition.span


def partition_in(clustering: Clustering) -> Partition:
    """Give the workings behind a result."""
    return clustering._partition
