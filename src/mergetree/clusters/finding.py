"""Clusters with no tuning."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mergetree.clusters.auto.evidence import Evidence
from mergetree.clusters.auto.prepare import Preparation, least_size
from mergetree.clusters.auto.select import Selection
from mergetree.clusters.outliers import Outlier, Remoteness
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE, edge_heights
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.choices import row_count, whole_number
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, Space, make_filled_space
from mergetree.spanning.exact import Spanner, exact_span
from mergetree.spanning.tree import SpanningTree

_ALTERNATIVES, _FEWEST_ROWS = 3, 3


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """Clusters, what sets them apart, and the rows that fit none.

    Attributes
    ----------
    labels
        0, 1, ... by descending size. Rows are noise (-1) only where the clusters are dense spots
        in a loose cloud that holds nearly all rows, or where a graph leaves them cut off.
    is_core
        Whether a row lies well inside its cluster, and not on its border or fringe.
    span
        The exact spanning tree, of which ``tree`` is the hierarchy.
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
    is_core: Flags
    span: SpanningTree
    space: Space
    selection: Selection | None = None
    """None if the number of clusters that was asked for took a plain cut of the tree."""
    gaps: Flags | None = None

    def __repr__(self) -> str:
        return f"Clustering({self.n_clusters} clusters, alternatives {self.alternatives})"

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    @property
    def is_partial(self) -> Flags:
        """Whether each row had gaps, and so was placed by only some of its columns."""
        if self.gaps is None:
            return np.zeros(len(self.labels), np.bool_)
        return self.gaps.sum(axis=1) > 0

    @cached_property
    def tree(self) -> ClusterTree:
        """The hierarchy, for further cuts and for certificates."""
        return cluster_tree(self.span)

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
            return [self.selection.of_input(labels) for _, labels in self.selection.levels]

    @cached_property
    def evidence(self) -> list[Evidence]:
        """For each cluster, what sets it apart from its nearest other, and how strongly."""
        if self.selection is None:
            return [Evidence(-1, "none", 0.0, 0.0)] * self.n_clusters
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
        with one_blas_thread():
            selection = self.selection.at_level(level)
        is_core = selection.is_core.take(selection.rows.of_row)
        return replace(self, labels=self.levels[level], is_core=is_core, selection=selection)

    @cached_property
    def remoteness(self) -> Remoteness:
        """How far each row is from the rest."""
        return Remoteness(self.space, self.tree, self.labels, self.gaps)

    @property
    def outlier_scores(self) -> Floats:
        """Each row's distance to the rest, averaged over small and large groups that it joins."""
        return self.remoteness.scores

    @property
    def outliers(self) -> list[Outlier]:
        """The rows that are far from the rest, the furthest first."""
        return self.remoteness.outliers


def find_clusters(
    X: Any,
    n_clusters: int | None = None,
    metric: Metric = "euclidean",
    min_samples: int | None = None,
    scale: str | None = None,
    n_jobs: int | None = None,
) -> Clustering:
    """Find the groups that the data hold, or one cluster if nothing sets any rows apart.

    A row with missing values (NaN) is placed by those that it has.

    Parameters
    ----------
    X, metric, scale, n_jobs
        As in ``spanning_tree``. Nothing is scaled unless you say so.
    n_clusters
        How many clusters to find. By default the evidence decides.
    min_samples
        How many rows make a neighbourhood in the tree. It defaults to 4, or less for very few rows
        and for a graph.

    Returns
    -------
    Clustering
        The labels, with their levels, evidence and outliers.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([0, 7, 14], 100)[:, None]
    >>> np.bincount(mt.find_clusters(X).labels).tolist()
    [100, 100, 100]
    """
    if isinstance(X, ClusterTree | SpanningTree):
        raise InputError("find_clusters needs the rows, and a tree holds none. Cut it instead.")
    with Pool(n_jobs, serial=callable(metric)) as pool:
        space, gaps = make_filled_space(X, metric, scale, pool)
        return replace(cluster_space(space, n_clusters, min_samples, pool), gaps=gaps)


def cluster_space(
    space: Space,
    n_clusters: int | None,
    min_samples: int | None,
    pool: Pool,
    spanner: Spanner = exact_span,
) -> Clustering:
    """Cluster a space."""
    wanted = 0 if n_clusters is None else row_count("n_clusters", n_clusters, len(space))
    if min_samples is not None:
        row_count("min_samples", min_samples, len(space))
    with one_blas_thread():
        prepared = Preparation(space, min_samples, pool, spanner, for_map=False)
        selection = Selection(prepared.rows, wanted, least_size(len(prepared.rows)), pool)
        if prepared.rows.is_shape and selection.route.supported < wanted:
            # Groups below the least size go before doubtful large ones, if they are significant.
            fewest = min(_FEWEST_ROWS, len(space))
            rows = Preparation(space, fewest, pool, spanner, for_map=False).rows
            small = Selection(rows, wanted, _FEWEST_ROWS, pool)
            selection = small if small.route.supported >= wanted else selection
    labels = selection.of_input(selection.labels)
    if wanted and labels.max() + 1 != wanted:
        labels = _plain_cut(cluster_tree(spanner(space, 1, pool, None)), wanted)
        return Clustering(labels, labels != NOISE, prepared.span, space)
    is_core = selection.is_core.take(prepared.rows.of_row) & (labels != NOISE)
    return Clustering(labels, is_core, prepared.span, space, selection)


def _plain_cut(tree: ClusterTree, wanted: int) -> Indices:
    heights = np.concatenate([[0], edge_heights(tree.nodes), [np.inf]])
    merges = tree.n_points - wanted
    if merges < len(heights) - 1 and heights[merges] == heights[merges + 1]:
        cause = "there are fewer distinct rows" if heights[merges] == 0 else "too many merges tie"
        raise InputError(
            f"The data cannot be split into {wanted:,} clusters: {cause}. Ask for fewer."
        )
    return tree.cut(n_clusters=wanted)
