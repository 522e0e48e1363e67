"""k-means, by scikit-learn."""

import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from mergetree.errors import InputError
from mergetree.hierarchy.cuts import number_groups
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.choices import row_count
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space, spatial_rows
from mergetree.space.order import content_order
from mergetree.space.points import ANGLES

_STARTS = 10


def k_means(space: Space, count: int, weights: Floats | None, pool: Pool) -> Indices:
    """Take the best of several starts. It sees the rows in canonical order, so theirs is lost."""
    from sklearn.cluster import KMeans  # Slow to import.
    from sklearn.exceptions import ConvergenceWarning

    rows, metric = spatial_rows(space), space.origin.metric
    if rows is None or metric not in ("euclidean", "haversine", *ANGLES):
        raise InputError(
            f"`method='kmeans'` needs dense numbers under Euclidean or cosine distance, not "
            f"{metric}. Without `method`, `clusters` gives compact segments under any metric."
        )
    order = content_order(space)
    fit = KMeans(row_count("n_clusters", count, len(order)), n_init=_STARTS, random_state=0)
    labels = np.empty(len(order), np.intp)
    with warnings.catch_warnings(), threadpool_limits(pool.threads):
        warnings.simplefilter(
            "ignore", ConvergenceWarning
        )  # Too few distinct rows show in the count.
        labels[order] = fit.fit_predict(
            rows[order], sample_weight=None if weights is None else weights[order]
        )
    return number_groups(labels)
