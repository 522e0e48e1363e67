"""Whether more rows ever give a worse answer, on kinds of data that the judge was not fitted on.

A group is recovered if a cluster overlaps it by a Jaccard index of 0.7.
"""

from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.mixture import GaussianMixture

import mergetree as mt
from benchmarks import kinds
from benchmarks.measure import header, row
from mergetree.runtime.arrays import Floats, Indices
from mergetree.trust.stability import best_matches

SAMPLES = {300: 20, 3000: 20, 30_000: 5, 300_000: 2}
"""How many are drawn of each size."""
_MOST_ROWS_FOR_THE_PEER = 3000


def recovered(classes: Indices, labels: Indices) -> float:
    """Give the share of the groups that are recovered."""
    return float((best_matches(classes, labels, int(classes.max()) + 1)[0] >= 0.7).mean())


def run(data: Path) -> None:
    """Print the tables."""
    sizes = [f"{n:,} rows" for n in SAMPLES]
    header("No groups: split, and split with a chance above 90%", *sizes)
    table = np.array([[_mean(_splits, name, n) for n in SAMPLES] for name in kinds.NO_GROUPS])
    for name, cells in [*zip(kinds.NO_GROUPS, table, strict=True), ("Mean", table.mean(axis=0))]:
        row(name, *(f"{split:.0%}, {sure:.0%}" for split, sure in cells))
    header("Groups: recovered, and clusters too many", *sizes)
    for name in kinds.GROUPS:
        row(name, *("{:.0%}, {:.0%}".format(*_mean(_found, name, n)) for n in SAMPLES))
    header("A spherical mixture chosen by BIC, likewise", f"{_MOST_ROWS_FOR_THE_PEER:,} rows")
    for name in (name for name in kinds.GROUPS if name.startswith("normal")):
        row(name, "{:.0%}, {:.0%}".format(*_mean(_by_bic, name, _MOST_ROWS_FOR_THE_PEER)))
    header("A million rows", "Recovered, and clusters too many")
    for name in (name for name in kinds.GROUPS if name.startswith(("many", "rare"))):
        row(name, "{:.0%}, {:.0%}".format(*_mean(_found, name, 10**6)))


def _mean(trial, name: str, n: int) -> Floats:
    seeds = range(SAMPLES.get(n, 1))
    return np.mean(Parallel(-1)(delayed(trial)(name, n, [n, seed]) for seed in seeds), axis=0)


def _splits(name: str, n: int, seed: list[int]) -> tuple[bool, bool]:
    found = mt.find_clusters(kinds.NO_GROUPS[name](np.random.default_rng(seed), n))
    return found.n_clusters > 1, max(each.probability for each in found.evidence) > 0.9


def _found(name: str, n: int, seed: list[int]) -> tuple[float, float]:
    X, classes = kinds.GROUPS[name](np.random.default_rng(seed), n)
    return _scores(classes, mt.find_clusters(X).labels)


def _by_bic(name: str, n: int, seed: list[int]) -> tuple[float, float]:
    X, classes = kinds.GROUPS[name](np.random.default_rng(seed), n)
    fits = [GaussianMixture(k, covariance_type="spherical", random_state=0) for k in range(1, 21)]
    return _scores(classes, min(fits, key=lambda each: each.fit(X).bic(X)).predict(X))


def _scores(classes: Indices, labels: Indices) -> tuple[float, float]:
    return recovered(classes, labels), max((labels.max() + 1) / (classes.max() + 1) - 1, 0)
