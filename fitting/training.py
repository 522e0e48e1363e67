"""Fit the judge on the very pairs that joining meets (Nunez-Iglesias and others, 2013)."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from fitting.examples import Example
from fitting.network import Inputs, Pairs
from mergetree.auto.joining import Merges, join
from mergetree.auto.judge import Judge
from mergetree.auto.judging import Proposals, Run
from mergetree.auto.measurements import NAMES, OF_ALL_ROWS, OF_THE_INPUT
from mergetree.methods.auto import proposals_of
from mergetree.methods.problem import Problem
from mergetree.options.table import Options
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space, make_space
from mergetree.spanning.tree import SpanningTree

SHARES = {
    "labelled": 0.2,
    "part": 0.2,
    "one class": 0.005,
    "drawn": 0.04,
    "shape": 0.45,
    "mixture": 0.16,
    "cloud": 0.1,
    "hard mixture": 0.04,
}
"""How much each kind of example weighs. Within a kind, each example weighs the same."""
REAL = ("labelled", "part", "one class")
_KEPT_PAIRS = 1200
_NOISE_TRUTH, _NOISE_WEIGHT = 0.85, 0.3
"""Background noise is no class, so it should mostly be joined to whatever it touches."""
_WEIGHT_OF_TWO = 1.6
"""Joining takes the likeliest of many pairs, whose chances therefore err high on real data. This
weight on pairs of two classes makes up for that."""
_BLUR, _BLUR_OF_ALL_ROWS = 0.65, 0.9
_FOR_ONE_CLASS = "outflow", "affinity", "leak", "loyalty"
_FOR_TWO = "separation", "dip", "gap", "shortest_link", "sure_saddle", "saddle", "prominence"
_BLURS = dict.fromkeys(OF_ALL_ROWS, _BLUR_OF_ALL_ROWS) | dict.fromkeys(OF_THE_INPUT, 0)
INPUTS = Inputs(
    NAMES,
    np.array([(name in _FOR_ONE_CLASS) - (name.split()[0] in _FOR_TWO) for name in NAMES]),
    np.array([_BLURS.get(name, _BLUR) for name in NAMES]),
)


def opened(example: Example) -> tuple[Space, SpanningTree, Proposals]:
    """Make an example ready for the judge, as ``find_clusters`` would."""
    with Pool(1) as pool:
        space = make_space(example.data.X, example.data.metric, None, pool)
        proposals, span = proposals_of(Problem(space, Options(adapt=example.adapt)), pool)
    return space, span, proposals


def judged_classes(example: Example, proposals: Proposals, rows: Indices) -> Indices:
    """Give the class of each of these prepared rows."""
    known, first = np.unique(proposals.rows.of_row, return_index=True)
    classes = example.data.classes
    given = np.unique(classes, return_inverse=True)[1] - (classes.min() < 0)
    if len(known) == len(proposals.rows):
        return given[first][rows]
    points = proposals.rows.places.points  # Copies on a grid were spread out around their first.
    return KNeighborsClassifier(1).fit(points[known], given[first]).predict(points[rows])


def population_classes(example: Example, proposals: Proposals) -> Indices:
    """Give the class of each row of the population."""
    rows = np.arange(len(proposals.rows)) if proposals.sample.is_thinned else proposals.sample.drawn
    return judged_classes(example, proposals, rows)


def first_judge() -> Judge:
    """Join by the links alone, to meet pairs for the first fit."""
    zeros = np.zeros(len(NAMES))
    direct = np.array([{"affinity": 1, "outflow": 0.3}.get(name, 0.0) for name in NAMES])
    return Judge(zeros, zeros + 3, direct, np.zeros((len(NAMES), 1)), np.zeros(1), np.zeros(1), 0.0)


def pairs_met(example: Example, proposals: Proposals, judge: Judge) -> Pairs:
    """Record the pairs that this judge meets. Large ones weigh more, and all together 1."""
    classes = judged_classes(example, proposals, proposals.sample.drawn)
    met = [_met_in(run, classes, judge) for run in proposals.runs]
    values, truths, weights = map(np.concatenate, zip(*met, strict=True))
    if example.kind in REAL:
        weights = weights * np.where(truths == 0, _WEIGHT_OF_TWO, 1)
    chances = np.minimum(_KEPT_PAIRS * weights / (weights.sum() or 1), 1)
    is_kept = np.random.default_rng(0).random(len(weights)) < chances
    weights = weights[is_kept] / chances[is_kept]
    are_real = np.full(len(weights), example.kind in REAL)
    return Pairs(values[is_kept], truths[is_kept], weights / (weights.sum() or 1), are_real)


def _met_in(run: Run, classes: Indices, judge: Judge) -> tuple[Floats, Floats, Floats]:
    merges, judged_pairs = join(*run, judge, 12 * len(run.pairs))
    truths, sizes, weights = verdicts(run.pieces, merges, judged_pairs.nodes, classes)
    return judged_pairs.values.astype(np.float32), truths, np.sqrt(sizes.prod(axis=1)) * weights


def verdicts(
    pieces: Indices, merges: Merges, pairs: Indices, classes: Indices
) -> tuple[Floats, Floats, Floats]:
    """Say of pairs of nodes whether both are mostly of one class, their sizes, and a weight."""
    count = pieces.max() + 1
    members = np.zeros((count + len(merges.nodes), classes.max() + 2), np.float32)
    np.add.at(members, (pieces, classes), 1)  # The last column is for noise.
    for merge, children in enumerate(merges.nodes):
        members[count + merge] = members[children].sum(axis=0)
    sizes = members.sum(axis=1, dtype=float)
    main = members[:, :-1].argmax(axis=1)[pairs]
    is_noise = (members[:, -1] >= sizes / 2)[pairs].any(axis=1)
    truths = np.where(is_noise, _NOISE_TRUTH, main[:, 0] == main[:, 1]).astype(np.float32)
    return truths, sizes[pairs], np.where(is_noise, _NOISE_WEIGHT, 1)


def pooled(met: list[tuple[Example, Pairs]], of_kind: dict[str, float]) -> Pairs:
    """Put the examples' pairs together, each kind with its share."""
    kinds = [example.kind for example, _ in met]
    shares = {kind: of_kind[kind] / kinds.count(kind) for kind in set(kinds)}
    parts = [pairs._replace(weights=pairs.weights * shares[each.kind]) for each, pairs in met]
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))
