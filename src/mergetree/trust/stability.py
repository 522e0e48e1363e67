"""Whether another sample would give these clusters: the whole choice, made again on resamples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array

from mergetree.auto.judge import fitted_judges
from mergetree.auto.judging import thinned_proposals
from mergetree.auto.sample import lone_heaps
from mergetree.auto.select import select
from mergetree.clusters.outliers import Outlier
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE, commonest, compact, number_groups
from mergetree.hierarchy.tree import ClusterTree
from mergetree.methods.clustering import Clustering, partition_in
from mergetree.methods.finding import find_clusters
from mergetree.methods.partition import Partition
from mergetree.methods.registry import method_of
from mergetree.neighbours.graph import Links, by_bands, neighbour_graph, rows_of
from mergetree.neighbours.prepare import FEWEST_THINNED, Prepared, Search, prepare
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.choices import repeats, seed_of
from mergetree.runtime.progress import listening
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric
from mergetree.space.order import content_order
from mergetree.spanning.tree import SpanningTree

Trial: TypeAlias = Callable[[Pool], tuple[Indices, Indices]]
"""Gives the rows of one resample, and their labels."""

STABLE, UNSTABLE = 0.85, 0.6
"""A cluster is stable from the first, and unstable below the second. The grades are ours, and
stricter than Hennig's, for whom 0.75 is stable and 0.85 highly stable."""
SHARE = 0.7
"""Of the rows, in each resample. With more, it is too like the data to stand for a fresh sample.
With fewer, it has lost the evidence for clusters that a fresh sample would have."""
_FEWEST, _MOST, _ROWS_IN_ALL = 4, 20, 40_000
"""Clusters of many rows vary less, so fewer resamples will do."""
_MOST_ROWS, _MOST_ROWS_IN_FEW_COLUMNS = 16_000, 200_000
_SMOOTHINGS = 3
_NOT_GIVEN = None, "euclidean", None, None, True, None


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """How well clusters return in resamples. That is no evidence that they exist.

    Attributes
    ----------
    labels
        The clusters that were judged.
    clusters
        For each, the mean Jaccard index with its best match: the rows in both, over the rows in
        either. It is NaN for a cluster so small that no resample drew from it. An answer of one
        cluster has at most the share of the resamples that gave one.
    rows
        For each row, how surely it belongs where it is, from 0 to 1. An outlier has 0.
    counts
        The number of clusters in each resample.
    share
        The share of the rows that a resample held.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> x = np.random.default_rng(0).normal(size=200) + np.repeat([0, 10], [120, 80])
    >>> mt.stability(x).clusters.tolist()
    [1.0, 1.0]
    """

    labels: Indices
    clusters: Floats
    rows: Floats
    counts: Indices
    share: float

    def __repr__(self) -> str:
        return f"Stability({self.clusters.round(2)}, from {len(self.counts)} resamples)"

    @property
    def grades(self) -> list[str]:
        """For each cluster: stable (0.85 or more), doubtful, unstable (under 0.6) or not judged."""
        # A grade must not contradict the figure that is printed beside it.
        figures = self.clusters.round(2)
        cases = [figures >= STABLE, figures >= UNSTABLE, figures < UNSTABLE]
        return list(np.select(cases, ["stable", "doubtful", "unstable"], "not judged").tolist())

    @property
    def is_sampled(self) -> bool:
        """Whether the rows were so many that resamples held fewer of them than usual."""
        return self.share < SHARE

    def doubting(self, outliers: list[Outlier]) -> "Stability":
        """Give these rows no confidence. A far row gets the same label each time, but fits none."""
        rows = self.rows.copy()
        rows[[outlier.row for outlier in outliers]] = 0
        return replace(self, rows=rows)


def stability(
    X: Any,
    n_clusters: int | None = None,
    metric: Metric = "euclidean",
    min_samples: int | None = None,
    scale: str | None = None,
    n_jobs: int | None = None,
    *,
    adapt: bool = True,
    exact: bool | None = None,
    n_resamples: int | None = None,
    random_state: int = 0,
) -> Stability:
    """Measure how well clusters return in resamples.

    Parameters
    ----------
    X
        A ``Clustering``, which is graded as it is. Or rows, whose clusters are found first.
    n_clusters, metric, min_samples, scale, n_jobs, adapt, exact
        As in ``find_clusters``.
    n_resamples
        By default 20, falling to 4 for many rows. Each holds 70% of the rows, drawn without
        replacement, but at most 16,000, or 200,000 in up to three columns. Where the judge saw
        10,000 rows or more, it holds 70% of those.
    random_state
        The seed of the draws, and of clusters that are found here.
        The rows' order and the number of threads do not change them.

    Returns
    -------
    Stability
        A number for each cluster and for each row.

    References
    ----------
    Hennig (2007), Comput. Stat. Data Anal. 52, 258-271.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([0, 9, 18], 100)[:, None]
    >>> mt.stability(X).grades
    ['stable', 'stable', 'stable']
    """
    if isinstance(X, ClusterTree | SpanningTree):
        raise InputError("stability needs the rows, and a tree holds none.")
    count = None if n_resamples is None else repeats("n_resamples", n_resamples, 1)
    if not isinstance(X, Clustering):
        options = n_clusters, metric, min_samples, scale, n_jobs
        X = find_clusters(X, *options, adapt=adapt, exact=exact, random_state=random_state)
    elif (n_clusters, metric, min_samples, scale, adapt, exact) != _NOT_GIVEN:
        raise InputError("A Clustering has its options already. Give those to find_clusters.")
    found = partition_in(X)
    if found.problem.weights is not None:
        raise InputError("Rows with weights have no stability: they stand for others.")
    with Pool(n_jobs, serial=found.origin.metric == "callable") as pool:
        return resampled(found, count, seed_of(random_state), pool)


def resampled(
    found: Partition, count: int | None, seed: int, pool: Pool, merged: Indices | None = None
) -> Stability:
    """Let the method make its choice again, on parts of the rows.

    ``merged`` are the labels to grade, if the user has merged some of its clusters.
    """
    plan = _resample_lists(found, count, seed) or _resample_rows(found, count, seed, pool)
    labels = found.labels if merged is None else merged
    is_merged = np.append(np.bincount(commonest(found.labels, labels)[:-1]) > 1, False)
    steady = _matched(labels, is_merged, plan, pool)
    return steady.doubting(found.outliers if method_of(found).finds_outliers else [])


class _Plan(NamedTuple):
    trials: Sequence[Trial]
    rows: Prepared
    share: float
    links: Links | None = None
    """Of very many rows, the review's links, which spare the making of their graph."""


def _resample_rows(found: Partition, count: int | None, seed: int, pool: Pool) -> _Plan:
    """Run the method on parts of the space."""
    space, method = found.problem.rows_for("`resamples`"), method_of(found)
    rows = found.rows or prepare(space, Search(pool, found.problem.quickest(pool).spanner))[0]
    order = content_order(space)
    order = order[np.argsort(rows.of_row[order], kind="stable")]
    is_quick = 0 < space.origin.n_columns <= 3
    most_rows = method.most_resampled_rows or (
        _MOST_ROWS_IN_FEW_COLUMNS if is_quick else _MOST_ROWS
    )
    share, subjects = min(SHARE, most_rows / len(order)), found.problem.subjects
    units, random = _observations(rows, order), np.random.default_rng(seed)

    def flags(units: Indices, share: float) -> Flags:
        n = int(units.max()) + 1
        return random.permutation(n)[units] < max(round(share * n), 1)

    def draw() -> Indices:
        if subjects is None:
            return order[flags(units, share)]
        theirs = order[flags(number_groups(subjects[order]), SHARE)]
        return theirs[flags(np.arange(len(theirs)), share / SHARE)]

    def trial(drawn: Indices, own: Pool) -> tuple[Indices, Indices]:
        theirs = None if subjects is None else compact(subjects[drawn])
        whole = replace(found, problem=replace(found.problem, subjects=theirs))
        return drawn, method.refit(whole, space.take(drawn), own)

    trials = [partial(trial, draw()) for _ in range(count or _usual_count(len(order)))]
    return _Plan(trials, rows, share)


def _resample_lists(found: Partition, count: int | None, seed: int) -> _Plan | None:
    """Judge parts of many judged rows again, with the lists that they have. None for other rows."""
    if (
        found.selection is None
        or found.is_adjusted
        or found.problem.options.clusters
        or found.problem.options.detail is not None
    ):
        return None
    proposals = found.selection.proposals
    n = len(proposals.sample.drawn)
    if n < FEWEST_THINNED or proposals.sample.is_dithered or proposals.rows.places is None:
        return None
    voters = proposals.population.draws[found.selection.stand_ins]

    def trial(random: np.random.Generator, own: Pool) -> tuple[Indices, Indices]:
        is_kept = random.permutation(n) < SHARE * n
        part = thinned_proposals(proposals, is_kept, random, own)
        chosen = select(part, part.judged_by(fitted_judges(), own), None, own.threads)
        labels = np.full(n, NOISE)
        labels[is_kept] = compact(
            np.where(chosen.judged == chosen.background, NOISE, chosen.judged)
        )
        drawn = np.flatnonzero(is_kept[voters])
        return drawn, labels[voters[drawn]]

    generators = np.random.default_rng(seed).spawn(count or _usual_count(n))
    trials = [partial(trial, each) for each in generators]
    links = proposals.population.graph if proposals.sample.is_thinned else None
    return _Plan(trials, proposals.rows, SHARE * n / len(proposals.rows), links)


def _usual_count(n: int) -> int:
    return min(max(_ROWS_IN_ALL // n, _FEWEST), _MOST)


def _matched(labels: Indices, is_merged: Flags, plan: _Plan, pool: Pool) -> Stability:
    """Run the trials side by side, since most of each is serial, and compare their labels."""
    trials, share = plan.trials, plan.share

    k = int(labels.max()) + 1

    def run(trial: Trial) -> tuple[Floats, int, Indices, Indices]:
        with Pool(max(pool.threads // len(trials), 1)) as own, listening(lambda *_: None):
            drawn, theirs = trial(own)
        ours = labels[drawn]
        if is_merged.any():  # The user would merge the same clusters of a resample.
            homes = best_matches(ours, theirs, k)[1][theirs]
            theirs = compact(np.where(is_merged[homes], theirs.max() + 1 + homes, theirs))
        jaccard, home = best_matches(ours, theirs, k)
        # A row that stays with most of its cluster has not moved, even if that joined another.
        has_stayed = best_matches(theirs, ours, int(theirs.max()) + 1)[1][ours] == theirs
        return jaccard, theirs.max() + 1, drawn, np.where(has_stayed, ours, home[theirs])

    with one_blas_thread():
        jaccards, counts, voters, votes = zip(*pool.map(run, trials, "Resampling"), strict=True)
    times = np.isfinite(jaccards).sum(axis=0)
    clusters = np.nansum(jaccards, axis=0) / np.where(times, times, np.nan)
    if k == 1:  # The claim is that nothing splits, and a lopsided split still overlaps well.
        clusters = np.minimum(clusters, np.mean(np.equal(counts, 1)))
    ballots = np.concatenate([np.arange(len(labels)), *voters]), np.concatenate([labels, *votes])
    confidence = _confidence(plan, labels, *ballots, pool)
    return Stability(labels, clusters, confidence, np.array(counts), share)


def _observations(rows: Prepared, order: Indices) -> Indices:
    """Number what is drawn as one. Drawn apart, a measurement's copies would be in every resample.

    On a grid, or in a large heap, equal rows are many observations.
    """
    own = rows.of_row[order]
    is_heap = lone_heaps(rows)[own]
    return np.cumsum((np.diff(own, prepend=-1) > 0) | is_heap | rows.is_grid) - 1


def best_matches(ours: Indices, theirs: Indices, k: int) -> tuple[Floats, Indices]:
    """Give each of our k clusters its best Jaccard index, and each of theirs its commonest label.

    The second array ends in -1, so that their noise stays noise.
    """
    width = int(theirs.max()) + 2
    cells, both = np.unique((ours + np.intp(1)) * width + (theirs + 1), return_counts=True)
    row, column = np.divmod(cells, width)
    sizes, their_sizes = np.bincount(row, both, k + 1), np.bincount(column, both, width)
    indices = both / (sizes[row] + their_sizes[column] - both) * (column > 0)
    best = np.where(sizes > 0, 0.0, np.nan)
    np.fmax.at(best, row, indices)
    # Of two that tie, the one that comes first here: labels of equal size follow the rows' order.
    first = np.full(k + 1, len(ours))
    np.minimum.at(first, ours + 1, np.arange(len(ours)))
    rising, home = np.lexsort((-first[row], both)), np.full(len(their_sizes), NOISE)
    home[column[rising]] = row[rising] - 1
    return best[1:], np.append(home[1:], NOISE)


def _confidence(
    plan: _Plan, labels: Indices, voters: Indices, votes: Indices, pool: Pool
) -> Floats:
    """Count where each row was put. Most rows never move, so their neighbours' votes count too."""
    rows, links = plan.rows, plan.links
    shape = len(rows), labels.max() + 2
    tally, graph = pool.both(
        lambda: coo_array((np.ones(len(votes)), (rows.of_row[voters], votes + 1)), shape).tocsr(),
        lambda: csr_array(tuple(links), (len(rows),) * 2) if links else neighbour_graph(rows, pool),
        len(rows),
    )
    # In a small cluster, a row's list of neighbours runs on into other clusters.
    own = np.zeros(len(rows), np.intp)
    own[rows.of_row] = labels + 1
    is_smoothed = np.bincount(own)[own] > 2 * np.diff(graph.indptr)
    shares = is_smoothed / (graph @ np.ones(len(rows))).clip(1e-300)

    def smoothed(tally: Any, part: slice) -> Any:
        return rows_of(tally, part) + diags_array(shares[part]) @ (rows_of(graph, part) @ tally)

    for _ in range(_SMOOTHINGS):
        tally = by_bands(partial(smoothed, tally), len(rows), pool)
    return np.minimum(tally[rows.of_row, labels + 1] / tally.sum(axis=1)[rows.of_row], 1)
