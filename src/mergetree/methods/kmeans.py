"""k-means, by scikit-learn."""

import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from mergetree.errors import InputError
from mergetree.hierarchy.cuts import number_groups
from mergetree.methods.auto import suggestion
from mergetree.methods.method import Method
from mergetree.methods.partition import Partition
from mergetree.methods.problem import Problem
from mergetree.methods.wording import distance_name, groups, suggested
from mergetree.neighbours.prepare import Search, span_in_content_order
from mergetree.runtime.arrays import Indices
from mergetree.runtime.choices import row_count
from mergetree.runtime.threads import Pool
from mergetree.runtime.wording import counted
from mergetree.space.metrics import Space, spatial_rows
from mergetree.space.order import content_order
from mergetree.space.points import ANGLES

_STARTS = 10


class Kmeans(Method):
    """Each row goes to the nearest of some centres."""

    name = "kmeans"
    takes = "clusters", "resamples"
    refuses = *Method.refuses, "box"
    finds_outliers = is_random = True

    def fit(self, problem: Problem, pool: Pool) -> Partition:
        space, count = problem.rows_for("The method kmeans"), problem.options.clusters
        count = int(suggestion(problem, pool).max()) + 1 if count is None else count
        labels = _k_means(space, count, problem.seed, pool)
        # The tree serves the outliers, and not the groups.
        is_quick = problem.is_approximate(pool)
        search = Search(pool, problem.quick_spanner, problem.options.min_samples or 1)
        tree = span_in_content_order(space, search) if is_quick else problem.tree(pool)
        return Partition(
            labels, tree, problem, self.name, has_centres=True, is_approximate=is_quick
        )

    def refit(self, found: Partition, part: Space, pool: Pool) -> Indices:
        return _k_means(part, min(found.n_clusters, len(part)), found.problem.seed, pool)

    def headline(self, found: Partition) -> list[str]:
        return [f"{counted(found.n_clusters, 'group')} by k-means.", *suggested(found)]

    def procedure(self, found: Partition) -> list[str]:
        is_told = found.problem.options.has_cut
        return [
            f"We formed {groups(found)} by k-means (Lloyd, 1982) under "
            f"{distance_name(found.origin, is_plain=True)}, as the best of {_STARTS} starts in "
            "scikit-learn (Pedregosa et al., 2011). Their number was "
            + ("fixed beforehand." if is_told else "that of mergetree's default method.")
        ]


def _k_means(space: Space, count: int, seed: int, pool: Pool) -> Indices:
    """Take the best of several starts. Rows are sorted first, so their order changes nothing."""
    from sklearn.cluster import KMeans  # Slow to import.
    from sklearn.exceptions import ConvergenceWarning

    rows, metric = spatial_rows(space), space.origin.metric
    if rows is None or metric not in ("euclidean", "haversine", *ANGLES):
        raise InputError(
            f"`method='kmeans'` needs dense numbers under Euclidean or cosine distance, not "
            f"{metric}. Without `method`, `clusters` gives compact segments under any metric."
        )
    order = content_order(space)
    fit = KMeans(row_count("n_clusters", count, len(order)), n_init=_STARTS, random_state=seed)
    labels = np.empty(len(order), np.intp)
    with warnings.catch_warnings(), threadpool_limits(pool.threads):
        warnings.simplefilter(
            "ignore", ConvergenceWarning
        )  # Too few distinct rows show in the count.
        labels[order] = fit.fit_predict(rows[order])
    return number_groups(labels)
