"""The peers' clusters against known classes, by the adjusted Rand index (1 is perfect, 0 chance).

A noise row takes the label of its nearest labelled row, so that no method loses by abstaining. Our
judge was fitted on these sets, so its own scores come from `make judge`, which leaves each set out.
Here it is scored only on generated shapes, from seeds that it has not seen.
"""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from fast_hdbscan import PLSCAN
from sklearn import cluster
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import KNeighborsClassifier

import mergetree as mt
from benchmarks import shapes
from benchmarks.cases import LabelledSet, labelled_sets
from benchmarks.measure import header, row
from benchmarks.peers import umap_hdbscan
from mergetree.runtime.arrays import Floats, Indices

Method = Callable[[LabelledSet], Indices]


def _k_means(X: Floats, count: int) -> Indices:
    return cluster.KMeans(count, random_state=0).fit_predict(X)


def _by_silhouette(case: LabelledSet) -> Indices:
    tried = [_k_means(case.X, count) for count in range(2, min(21, len(case.X) // 2))]
    return max(tried, key=lambda labels: silhouette_score(case.X, labels, sample_size=2000))


_OURS: dict[str, Method] = {
    "`find_clusters`": lambda s: mt.find_clusters(s.X).labels,
    "`find_clusters`, told the number": lambda s: mt.find_clusters(s.X, s.count).labels,
    "scikit-learn's HDBSCAN": lambda s: cluster.HDBSCAN(copy=True).fit_predict(s.X),
}
_PEERS: dict[str, Method] = {
    "UMAP with HDBSCAN": lambda s: umap_hdbscan(s.X, s.metric),
    "PLSCAN": lambda s: PLSCAN().fit_predict(PCA(min(50, *s.X.shape)).fit_transform(s.X)),
    "k-means with the silhouette": _by_silhouette,
    "Ward, told the number": lambda s: cluster.AgglomerativeClustering(s.count).fit_predict(s.X),
    "k-means, told the number": lambda s: _k_means(s.X, s.count),
}


def run(data: Path) -> None:
    """Print the tables."""
    warnings.simplefilter("ignore")
    generated = [
        LabelledSet(name, X, y, "euclidean")
        for seed in range(100, 106)
        for name, (X, y) in shapes.shapes(seed)
    ]
    suites = ("Generated shapes", _OURS, generated), ("Real data", _PEERS, labelled_sets(data))
    for title, methods, sets in suites:
        header(title, f"Mean of {len(sets)} sets")
        for name, method in methods.items() if sets else ():
            row(name, float(np.mean([score(method, each) for each in sets])))


def score(method: Method, case: LabelledSet) -> float:
    """Score one method on one set. Rows of the class -1 are background, and are not scored."""
    is_scored = case.classes >= 0
    labels = _without_noise(case, method(case))
    return adjusted_rand_score(case.classes[is_scored], labels[is_scored])


def _without_noise(case: LabelledSet, labels: Indices) -> Indices:
    is_noise, labels = labels < 0, labels.copy()
    if is_noise.any() and not is_noise.all():
        nearest = KNeighborsClassifier(1).fit(case.X[~is_noise], labels[~is_noise])
        labels[is_noise] = nearest.predict(case.X[is_noise])
    return labels
