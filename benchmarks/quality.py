"""The default clusters against known classes, by the adjusted Rand index (1 is perfect, 0 chance).

A noise row takes the label of its nearest labelled row, so that no method loses by abstaining.
Every third labelled set, by name, played no part in choosing the rule and is reported apart.
"""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import mergetree as mt
from benchmarks import shapes
from benchmarks.cases import LabelledSet, labelled_sets
from benchmarks.measure import header, row
from benchmarks.peers import umap_hdbscan
from mergetree.runtime.arrays import Indices

Method = Callable[[LabelledSet], list[Indices]]
"""Gives one labelling, or several of which the best is scored."""

_OURS: dict[str, Method] = {
    "`find_clusters`": lambda s: [mt.find_clusters(s.X, metric=s.metric).labels],
    "`find_clusters`, told the number": lambda s: [mt.find_clusters(s.X, s.count, s.metric).labels],
    "`find_clusters`, the best level": lambda s: mt.find_clusters(s.X, metric=s.metric).levels,
}
_HDBSCAN: dict[str, Method] = {
    "scikit-learn's HDBSCAN": lambda s: [cluster.HDBSCAN(copy=True).fit_predict(s.X)]
}
_PEERS: dict[str, Method] = {
    "UMAP with HDBSCAN": lambda s: [umap_hdbscan(s.X, s.metric)],
    "k-means, told the number": lambda s: [
        cluster.KMeans(s.count, random_state=0).fit_predict(s.X)
    ],
    "Ward, told the number": lambda s: [cluster.AgglomerativeClustering(s.count).fit_predict(s.X)],
}


def run(data: Path) -> None:
    """Print the tables."""
    warnings.simplefilter("ignore")
    if sets := labelled_sets(data):
        small = [part for each in sets if (part := _small_sample(each))]
        header("Real data", "All", "Put aside", f"{len(small)} samples of 50 to 300 rows")
        for name, method in (_OURS | _HDBSCAN | _PEERS).items():
            scores = [score(method, each) for each in sets]
            few = [score(method, each) for each in small]
            row(name, *(float(np.mean(part)) for part in (scores, scores[2::3], few)))
    generated = [
        LabelledSet(name, X, y, "euclidean")
        for seed in range(100, 106)
        for name, (X, y) in shapes.shapes(seed)
    ]
    suites = {"Benchmark suite": _bench(data), "Generated": generated}
    suites = {name: sets for name, sets in suites.items() if sets}
    header("Shapes", *suites)
    for name, method in (_OURS | _HDBSCAN).items():
        row(
            name,
            *(float(np.mean([score(method, each) for each in sets])) for sets in suites.values()),
        )


def score(method: Method, case: LabelledSet) -> float:
    """Score one method on one set. Rows of the class -1 are background, and are not scored."""
    is_scored = case.classes >= 0
    filled = (_without_noise(case, labels) for labels in method(case))
    return max(adjusted_rand_score(case.classes[is_scored], each[is_scored]) for each in filled)


def _without_noise(case: LabelledSet, labels: Indices) -> Indices:
    is_noise, labels = labels < 0, labels.copy()
    if is_noise.any() and not is_noise.all():
        nearest = KNeighborsClassifier(1).fit(case.X[~is_noise], labels[~is_noise])
        labels[is_noise] = nearest.predict(case.X[is_noise])
    return labels


def _small_sample(case: LabelledSet) -> LabelledSet | None:
    """Draw 50 to 300 rows from the six largest classes of a larger set."""
    random = np.random.default_rng(len(case.X))
    rows = np.flatnonzero(
        np.isin(case.classes, np.argsort(-np.bincount(case.classes), kind="stable")[:6])
    )
    if len(rows) < 100:
        return None
    rows = random.choice(rows, random.integers(50, min(300, len(rows) // 2) + 1), replace=False)
    return case._replace(X=case.X[rows], classes=case.classes[rows])


def _bench(data: Path) -> list[LabelledSet]:
    tables = {path.stem: pd.read_csv(path) for path in sorted(data.glob("bench/*.csv"))}
    return [
        LabelledSet(
            name, t.drop(columns="label").to_numpy(float), t.label.to_numpy() - 1, "euclidean"
        )
        for name, t in tables.items()
    ]
