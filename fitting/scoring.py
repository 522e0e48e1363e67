"""Score each set by a judge that was fitted without it and its relatives."""

from itertools import pairwise

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.measure import header, row
from fitting.examples import Example, family
from fitting.training import judged_classes, opened
from mergetree.clusters.auto.hierarchy import Hierarchy
from mergetree.clusters.auto.judge import Judge
from mergetree.clusters.clustering import Choice
from mergetree.clusters.finding import clustering_of
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool

_BINS = np.linspace(0, 1, 6)


def scores(example: Example, judge: Judge) -> tuple[list[float], Floats]:
    """Give the adjusted Rand index not told the number, told it, and at the best level.

    Each merge's chance, whether it is right, and its weight come second.
    """
    space, span, case = opened(example)
    with Pool(1) as pool:
        hierarchy = case.judged_by(judge, pool)
    classes = example.data.classes
    default, told = (
        clustering_of(space, span, case, hierarchy, Choice(count, n_jobs=1))
        for count in (None, example.data.count)
    )

    def score(labels: Indices) -> float:
        return adjusted_rand_score(classes[classes >= 0], labels[classes >= 0])

    best = max(map(score, default.levels))
    merges = _merges(hierarchy, judged_classes(example, case))
    return [score(default.labels), score(told.labels), best], merges


def _merges(hierarchy: Hierarchy, classes: Indices) -> Floats:
    """A merge is right if its two sides have the same commonest class."""
    members = np.zeros((len(hierarchy.chances) + 2, classes.max() + 2))
    np.add.at(members, (hierarchy.pieces + 1, classes), 1)
    before = members.cumsum(axis=0)[:, :-1]
    found, open_splits = [], []
    for split, stop in enumerate(hierarchy.stops):
        # The larger side starts where the innermost branch around this split does.
        open_splits = [other for other in open_splits if hierarchy.stops[other] > split + 1]
        start = open_splits[-1] + 1 if open_splits else 0
        open_splits.append(split)
        large, small = before[split + 1] - before[start], before[stop] - before[split + 1]
        weight = np.sqrt(large.sum() * small.sum())
        found.append([hierarchy.chances[split], large.argmax() == small.argmax(), weight])
    merges = np.reshape(found, (-1, 3))
    return merges / [1, 1, merges[:, 2].sum() or 1]


def print_tables(scored: list[tuple[Example, list[float], Floats]]) -> None:
    """Print the means by family, and how well the chances are calibrated."""
    real = [each for each in scored if each[0].kind == "labelled"]
    groups = {"All labelled sets": real}
    for each in sorted(real, key=lambda each: family(each[0].data.name)):
        groups.setdefault(family(each[0].data.name), []).append(each)
    groups["Shapes"] = [each for each in scored if each[0].kind == "drawn"]
    header("Cross-validated", "Sets", "Not told the number", "Told", "Best of the levels")
    for name, members in groups.items():
        if members:
            row(name, len(members), *np.mean([each[1] for each in members], axis=0).tolist())
    chances, are_right, weights = np.vstack([each[2] for each in real]).T
    header("Chance of a merge", "Merges", "Mean chance", "Share right", "The same, by size")
    for low, high in pairwise(_BINS):
        if (inside := (low < chances) & (chances <= high)).any():
            by_size = np.average(are_right[inside], weights=weights[inside])
            means = chances[inside].mean(), are_right[inside].mean(), by_size
            row(f"{low:.1f} to {high:.1f}", inside.sum(), *map(float, means))
