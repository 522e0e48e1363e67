"""The peers' exact spanning trees, on as many threads as ours."""

import quitefastmst

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import thread_count


def quitefastmst_weights(X: Floats, min_samples: int = 1) -> Floats:
    """Its M does not count the row itself. It takes float64 as it is, and picks its engine."""
    quitefastmst.omp_set_num_threads(thread_count(None))
    return quitefastmst.mst_euclid(X, min_samples - 1)[0]


def umap_hdbscan(X: Floats, metric: str, seed: int | None = 0) -> Indices:
    """Cluster as BERTopic does by default. Without a seed, UMAP uses all cores."""
    from hdbscan import HDBSCAN  # Both are slow to import.
    from umap import UMAP

    reduced = UMAP(15, 5, metric, min_dist=0.0, random_state=seed).fit_transform(X)
    return HDBSCAN(10).fit_predict(reduced)
