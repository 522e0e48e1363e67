"""Score each set by a judge that was fitted without it and its relatives."""

from itertools import pairwise

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.measure import header, row
from fitting.examples import Example, family
from fitting.training import opened
from mergetree.auto.judge import Judges
from mergetree.hierarchy.cuts import commonest
from mergetree.methods.auto import partition_of
from mergetree.methods.partition import Partition
from mergetree.methods.problem import Problem
from mergetree.options.table import Options
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool

_BINS = 0.5, 0.7, 0.8, 0.9, 1.0


def scores(example: Example, judges: Judges) -> tuple[list[float], Floats]:
    """Give the adjusted Rand index not told the number, told it, and at the best level.

    The chance that the user reads for each cluster, and whether it is right, come second.
    """
    space, span, proposals = opened(example)
    with Pool(1) as pool:
        hierarchy = proposals.judged_by(judges, pool)
    classes = example.data.classes
    default, told = (
        partition_of(Problem(space, Options(clusters=count, jobs=1)), span, proposals, hierarchy)
        for count in (None, example.data.count)
    )

    def score(labels: Indices) -> float:
        return adjusted_rand_score(classes[classes >= 0], labels[classes >= 0])

    best = max(map(score, default.levels))
    return [score(default.labels), score(told.labels), best], _claims(default, classes)


def _claims(found: Partition, classes: Indices) -> Floats:
    """A cluster is rightly set apart from its nearest if their commonest classes differ."""
    main = commonest(found.labels, classes)
    claims = [
        (each.probability, main[label] != main[each.nearest], (found.labels == label).mean())
        for label, each in enumerate(found.evidence)
        if each.nearest >= 0
    ]
    return np.reshape(claims, (-1, 3))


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
    header(
        "Chance of a reported split", "Clusters", "Mean chance", "Share right", "The same, by size"
    )
    for low, high in pairwise(_BINS):
        if (inside := (low < chances) & (chances <= high)).any():
            by_size = np.average(are_right[inside], weights=weights[inside])
            means = chances[inside].mean(), are_right[inside].mean(), by_size
            row(f"{low:.1f} to {high:.1f}", inside.sum(), *map(float, means))
