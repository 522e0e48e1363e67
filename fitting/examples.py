"""The data that the judge is fitted on: labelled sets, parts of them, and generated data."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.neighbors import kneighbors_graph

from benchmarks.cases import LabelledSet, labelled_sets, shape_sets
from fitting import clouds, figures, hard
from fitting.figures import count_between
from fitting.manifest import bundled_sets

FOLDS = 4
_ROUNDS, _HARD_ROUNDS = 36, 30
_RELATIVES = {
    "mnist": "digits",
    "image_semeion": "digits",
    "image_usps": "digits",
    "table_flavia": "table_leaf",
    "text_hwu64": "text_banking",
    "text_snips": "text_banking",
}
"""Sets of one subject. So are those whose names start with the same two words."""
_FAMILIES = {"digits": "image", "mnist": "image", "tissue": "omics"}


class Example(NamedTuple):
    """A set, what kind of example it is, and the fold in which it is left out, if any."""

    data: LabelledSet
    kind: str
    fold: int | None = None
    adapt: bool = True


def family(name: str) -> str:
    """Say whether a labelled set is a table, omics, a signal, an image or text."""
    return name.split("_")[0] if "_" in name else _FAMILIES.get(name, "table")


def folds_of(names: list[str]) -> dict[str, int]:
    """Deal each family's subjects out to the folds, so that relatives are left out together."""
    starts = {name: "_".join(name.split("_")[:2]) for name in names}
    subjects = {name: _RELATIVES.get(start, start) for name, start in starts.items()}
    dealt = sorted({(family(subject), subject) for subject in subjects.values()})
    fold = {subject: place % FOLDS for place, (_, subject) in enumerate(dealt)}
    return {name: fold[subject] for name, subject in subjects.items()}


def examples(data: Path, random: Generator) -> Iterator[Example]:
    """Yield all examples."""
    real = labelled_sets(data) or bundled_sets()
    folds = folds_of([each.name for each in real])
    for each in real:
        yield Example(each, "labelled", folds[each.name])
        yield from _parts(each, folds[each.name], random)
    for place, each in enumerate(shape_sets(data)):
        yield Example(each, "drawn", place % FOLDS)
    for _ in range(_ROUNDS):
        yield from _generated(random)
    for _ in range(_ROUNDS):
        yield Example(clouds.long_tails(random), "cloud")
    for _ in range(_HARD_ROUNDS):
        for kinds, name in (hard.NO_GROUPS, "hard cloud"), (hard.GROUPS, "hard mixture"):
            for draw in (draw for draw, count in kinds for _ in range(count)):
                yield Example(draw(random, hard.length(random)), name, adapt=random.random() < 0.9)


def _parts(whole: LabelledSet, fold: int, random: Generator) -> Iterator[Example]:
    """Take some of the classes and rows, at times as they are measured or as a graph alone."""
    for number in range(8):
        count = 1 if number == 0 else count_between(random, 2, whole.count)
        classes = random.choice(np.unique(whole.classes), count, replace=False)
        rows = random.permutation(np.flatnonzero(np.isin(whole.classes, classes)))
        rows = rows[: count_between(random, 60, 3000)]
        part = whole._replace(X=whole.X[rows], classes=whole.classes[rows])
        if len(rows) >= 25:
            kind = "part" if part.count > 1 else "one class"
            yield Example(_as_graph(part, random) if number == 1 else part, kind, fold, number != 2)


def _generated(random: Generator) -> Iterator[Example]:
    drawn = [
        (LabelledSet(draw.__name__, *draw(random), "euclidean"), "shape")
        for draw, count in figures.SHAPES
        for _ in range(count)
    ]
    drawn += [(draw(random), "mixture") for draw, count in clouds.MIXTURES for _ in range(count)]
    drawn += [(clouds.cloud(random, kind), "cloud") for kind in (*clouds.CLOUDS, *clouds.HARD)]
    for data, kind in drawn:
        may_be_graph = data.metric == "euclidean" and len(data.classes) > 20
        if may_be_graph and random.random() < 0.06:
            data = _as_graph(data, random)
        yield Example(data, kind, adapt=random.random() < 0.8)


def _as_graph(data: LabelledSet, random: Generator) -> LabelledSet:
    graph = kneighbors_graph(data.X, random.choice([3, 8, 15, 15]), mode="distance")
    return data._replace(X=graph.maximum(graph.T), metric="precomputed")
