"""The default method: clusters with no tuning."""

import math
from dataclasses import replace

import numpy as np

from mergetree.auto.hierarchy import Hierarchy
from mergetree.auto.judge import fitted_judges
from mergetree.auto.judging import Proposals, propose
from mergetree.auto.sample import FLAT_AXES
from mergetree.auto.select import Selection, select
from mergetree.clusters.floors import with_floor
from mergetree.clusters.subjects import SubjectGroups
from mergetree.errors import InputError, needs_rows
from mergetree.hierarchy.cuts import edge_heights
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.methods.hdbscan import Hdbscan
from mergetree.methods.method import Method
from mergetree.methods.partition import Partition
from mergetree.methods.problem import Problem
from mergetree.methods.single import Single
from mergetree.methods.wording import and_noise, distance_name, groups
from mergetree.neighbours.graph import group_means
from mergetree.neighbours.prepare import SHORT_LIST, Search, list_length, prepare
from mergetree.neighbours.thresholds import LEAST_SIZE
from mergetree.options.table import Options
from mergetree.runtime.arrays import Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.choices import positive, row_count
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space
from mergetree.space.origin import Origin
from mergetree.space.points import Points, make_points
from mergetree.spanning.exact import exact_span
from mergetree.spanning.tree import SpanningTree


class Auto(Method):
    """The judge decides which splits have evidence. Segments make up a number that is asked for."""

    name = "auto"
    takes = "clusters", "detail", "resamples", "adapt", "min_share", "subjects"
    refuses = ("box",)
    has_certificates = finds_outliers = seeks_density = is_random = may_approximate = True

    def fit(self, problem: Problem, pool: Pool) -> Partition:
        if problem.space is None:
            return _of_saved_tree(problem, pool)
        found = self._judged(problem, problem.space, pool)
        detail = problem.options.detail
        return found if detail is None else found.at_level(detail)

    def _judged(self, problem: Problem, space: Space, pool: Pool) -> Partition:
        wanted, spanner = problem.options.clusters, problem.spanner
        if wanted is not None:
            row_count("n_clusters", wanted, len(space))
        with one_blas_thread():
            proposals, span = proposals_of(problem.quickest(pool), pool)
            found = partition_of(
                problem, span, proposals, proposals.judged_by(fitted_judges(), pool)
            )
        found = replace(found, is_approximate=problem.is_approximate(pool))
        if wanted is None or wanted == found.n_clusters:
            return found if problem.subjects is None else self._by_subjects(found, pool)
        if problem.options.min_share is not None:
            raise InputError(
                f"Too few rows differ to give {wanted:,} groups with this `min_share`."
            )
        labels = _plain_cut(cluster_tree(spanner(space, 1, pool, None)), int(wanted))
        return replace(found, labels=labels, selection=None)

    def _by_subjects(self, found: Partition, pool: Pool) -> Partition:
        """Cluster the subjects' means, and merge the clusters that only tell subjects apart."""
        if found.cloud is None:
            raise InputError("`subjects` needs all distances, and some are absent or infinite.")
        subjects, points = found.problem.subjects, found.cloud.points
        assert subjects is not None
        means = make_points(group_means(points, subjects), "euclidean", None)
        options = Options(adapt=False, seed=found.problem.options.seed, jobs=pool.threads)
        theirs = self.fit(Problem(means, options), pool)
        groups = SubjectGroups(subjects, theirs.labels, theirs.evidence)
        found = replace(found, subject_groups=groups)
        if found.problem.options.clusters:
            return found
        return found.merged(groups.homes(found.labels, points))

    def check(self, options: Options) -> None:
        super().check(options)
        if options.min_share is not None:
            most = 1 / max(options.clusters or 1, 1)
            if positive("`min_share`", options.min_share) > most:
                raise InputError(
                    f"`min_share` is a share of the rows, and can be at most {most:.3g} here, not "
                    f"{options.min_share:g}. For 5%, give 0.05."
                )

    def refit(self, found: Partition, part: Space, pool: Pool) -> Indices:
        """A resample may have fewer rows than the options ask for."""
        options = found.problem.options
        problem = replace(found.problem, space=part).with_options(
            clusters=options.clusters and min(options.clusters, len(part)),
            min_samples=options.min_samples and min(options.min_samples, len(part)),
            jobs=pool.threads,
        )
        again = self._judged(problem, part, pool)
        if options.detail is None:
            return again.labels
        return min(again.levels, key=lambda labels: abs(labels.max() + 1 - found.n_clusters))

    def dask_min_samples(self, options: Options) -> int:
        return 1 if options.clusters else LEAST_SIZE

    def headline(self, found: Partition) -> list[str]:
        options = found.problem.options
        is_asked = options.clusters or options.detail is not None
        return [f"{groups(found)}{', as asked' if is_asked else ''}{and_noise(found)}."]

    def procedure(self, found: Partition) -> list[str]:
        distance = distance_name(found.origin, is_plain=True)
        return [
            f"Observations were compared by {distance}{_approximation(found.origin)}.",
            _rule(found),
            f"This gave {groups(found)}.",
        ]


def suggestion(problem: Problem, pool: Pool) -> Indices:
    """Give the default method's clusters or, of one cloud, the segments that come back best."""
    if problem.options.box:
        raise InputError("In a periodic `box`, say where to cut: give `height` or `clusters`.")
    found = Auto().fit(replace(problem.with_options(exact=None), spanner=exact_span), pool)
    return found.levels[1] if found.n_clusters == 1 < len(found.levels) else found.labels


def proposals_of(problem: Problem, pool: Pool) -> tuple[Proposals, SpanningTree]:
    """Make the rows ready for the judge, and give their tree too."""
    space, options = problem.rows_for("The judge"), problem.options
    if options.min_samples is not None:
        row_count("min_samples", options.min_samples, len(space))
    # In few columns, long lists would double the time of the search, and a sample gets its own.
    length = SHORT_LIST if 0 < space.origin.n_columns <= FLAT_AXES else list_length(len(space))
    rows, span = prepare(space, Search(pool, problem.spanner, options.min_samples, length))
    # Its own weights for the columns would undo the user's.
    may_adapt = options.adapt is not False and options.column_weights is None
    adapt = may_adapt and isinstance(space, Points) and space.origin.metric == "euclidean"
    return propose(rows, problem.weights, adapt, problem.seed, pool), span


def partition_of(
    problem: Problem, span: SpanningTree, proposals: Proposals, hierarchy: Hierarchy
) -> Partition:
    """Read the clusters from the judged hierarchy, and make up an asked number with segments."""
    wanted = problem.options.clusters
    selection = select(proposals, hierarchy, wanted, problem.options.jobs)
    least = math.ceil(round((problem.options.min_share or 0) * len(selection.labels), 6))
    least = min(least, len(selection.labels) // (wanted or 1))

    def divided(selection: Selection) -> Partition | None:
        found = Partition(
            selection.labels, span, problem, Auto.name, rows=proposals.rows, selection=selection
        )
        if not wanted or found.n_clusters >= wanted or not found.cloud:
            return found
        labels: Indices | None = found.cloud.divided(found.labels, wanted)
        if least and labels is not None:
            labels = with_floor(found.cloud.points, labels, found.labels, least)
        return None if labels is None else replace(found, labels=labels)

    selection = selection.without_small(least) if least else selection
    # Where the clusters leave no room for so many segments of that size, the smallest gives way.
    while (found := divided(selection)) is None:
        if not len(selection.splits):
            raise InputError("Too many rows are in no cluster for this `min_share`.")
        selection = selection.without_small(np.bincount(selection.labels + 1)[1:].min() + 1)
    return found


def _of_saved_tree(problem: Problem, pool: Pool) -> Partition:
    """The judge needs the rows, so another method reads the tree."""
    assert problem.saved is not None
    for name in problem.options.given().keys() & {"detail", "min_share"}:
        raise needs_rows(f"`{name}`")
    if problem.options.clusters:
        return Single().fit(problem, pool)
    size = max(LEAST_SIZE, math.isqrt(problem.saved.n_points))
    return Hdbscan(takes_leaves=False).fit(problem.with_options(min_cluster_size=size), pool)


def _plain_cut(tree: ClusterTree, wanted: int) -> Indices:
    heights = np.concatenate([[0], edge_heights(tree.nodes), [np.inf]])
    merges = tree.n_points - wanted
    if merges < len(heights) - 1 and heights[merges] == heights[merges + 1]:
        cause = "there are fewer distinct rows" if heights[merges] == 0 else "too many merges tie"
        raise InputError(
            f"The data cannot be split into {wanted:,} clusters: {cause}. Ask for fewer."
        )
    return tree.cut(n_clusters=wanted)


def _approximation(origin: Origin) -> str:
    if origin.recall is None:
        return ""
    return f", in an approximate search that found {origin.recall:.1%} of the nearest neighbours"


def _rule(found: Partition) -> str:
    options = found.problem.options
    if found.selection is None:
        return "Their single-linkage tree was cut into a number of clusters fixed beforehand."
    rule = (
        "Small communities of the nearest-neighbour graph (Blondel et al., 2008) were joined "
        "in the order of a neural network's probability that two groups are parts of one class. "
        "The resulting groups, and any that k-means proposed inside them, were then joined again "
        "by a second network, from tests for a valley in the density of all observations."
    )
    if found.is_adapted:
        rule += (
            " The log odds were averaged over views of the data: as measured, and with their tails "
            "shortened and their variables weighted by how well neighbours agree on them."
        )
    told = " The number of clusters was fixed beforehand." if options.clusters else ""
    if options.detail is not None:
        told = f" Level {options.detail} of the hierarchy was chosen by hand."
    if found.has_segments:
        rule += " Beyond what that supported, clusters were divided by k-means (Lloyd, 1982)."
    if options.min_share is not None:
        rule += (
            f" Every group had to hold at least {100 * options.min_share:g}% of the observations."
        )
    if found.subject_groups:
        rule += (
            f" Groups of different subjects ({options.subjects}) counted as distinct only if the "
            "same method also parted the subjects' means."
        )
    if found.origin.metric == "gower":
        rule = f"To choose clusters, each category was predicted from the other variables. {rule}"
    return rule + told
