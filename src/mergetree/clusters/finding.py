"""Clusters with no tuning."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mergetree.clusters.auto.evidence import NO_EVIDENCE, Evidence
from mergetree.clusters.auto.judge import fitted_judge
from mergetree.clusters.auto.judging import Case, open_case
from mergetree.clusters.auto.prepare import LONG_LIST, SHORT_LIST, Prepared, Search, prepare
from mergetree.clusters.auto.sample import FLAT_AXES
from mergetree.clusters.auto.select import Selection, select
from mergetree.clusters.outliers import Outlier, Remoteness
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE, edge_heights
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.choices import row_count, seed_of, whole_number
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, Space, make_filled_space
from mergetree.space.points import Points
from mergetree.space.weights import check_weights
from mergetree.spanning.exact import Spanner, exact_span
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
    rows: Prepared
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

    @property
    def is_adapted(self) -> bool:
        """Whether the rows were also judged with their tails drawn in and their columns weighed."""
        return self.selection is not None and self.selection.case.is_adapted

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
            return [level.labels for level in self.selection.levels]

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
        return replace(self, labels=chosen.labels, is_core=chosen.is_core, selection=chosen)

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


class Choice(NamedTuple):
    """The options of ``find_clusters`` that bear on its choice."""

    n_clusters: int | None = None
    min_samples: int | None = None
    adapt: bool = True
    seed: int = 0
    weights: Floats | None = None


def find_clusters(
    X: Any,
    n_clusters: int | None = None,
    metric: Metric = "euclidean",
    min_samples: int | None = None,
    scale: str | None = None,
    n_jobs: int | None = None,
    *,
    adapt: bool = True,
    sample_weight: Any = None,
    random_state: int = 0,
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
    adapt
        Whether a Euclidean table of more than three columns is judged with its tails drawn in and
        its columns weighed. The tree and its heights are always those of the metric.
    sample_weight
        How often each row counts in the choice of clusters.
    random_state
        The seed of the pieces and samples. The rows' order and the threads change nothing.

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
        weights = None if sample_weight is None else check_weights(sample_weight, len(space))
        choice = Choice(n_clusters, min_samples, adapt, seed_of(random_state), weights)
        return replace(cluster_space(space, choice, pool), gaps=gaps)


def cluster_space(
    space: Space, choice: Choice, pool: Pool, spanner: Spanner = exact_span
) -> Clustering:
    """Cluster a space."""
    wanted = choice.n_clusters
    if wanted is not None:
        wanted = row_count("n_clusters", wanted, len(space))
    with one_blas_thread():
        case, span = case_of(space, choice, pool, spanner)
        selection = select(case, case.judged_by(fitted_judge(), pool), wanted)
    if wanted and selection.labels.max() + 1 != wanted:
        labels = _plain_cut(cluster_tree(spanner(space, 1, pool, None)), wanted)
        return Clustering(labels, labels != NOISE, span, space, case.rows)
    return Clustering(selection.labels, selection.is_core, span, space, case.rows, selection)


def case_of(
    space: Space, choice: Choice, pool: Pool, spanner: Spanner = exact_span
) -> tuple[Case, SpanningTree]:
    """Make the rows ready for the judge, and give their tree too."""
    if choice.min_samples is not None:
        row_count("min_samples", choice.min_samples, len(space))
    # In few columns, long lists would double the time of the search, and a sample gets its own.
    length = SHORT_LIST if 0 < space.origin.n_columns <= FLAT_AXES else LONG_LIST
    rows, span = prepare(space, Search(pool, spanner, choice.min_samples, length))
    adapt = choice.adapt and isinstance(space, Points) and space.origin.metric == "euclidean"
    return open_case(rows, choice.weights, adapt, choice.seed, pool), span


def _plain_cut(tree: ClusterTree, wanted: int) -> Indices:
    heights = np.concatenate([[0], edge_heights(tree.nodes), [np.inf]])
    merges = tree.n_points - wanted
    if merges < len(heights) - 1 and heights[merges] == heights[merges + 1]:
        cause = "there are fewer distinct rows" if heights[merges] == 0 else "too many merges tie"
        raise InputError(
            f"The data cannot be split into {wanted:,} clusters: {cause}. Ask for fewer."
        )
    return tree.cut(n_clusters=wanted)
