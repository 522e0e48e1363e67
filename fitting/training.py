"""Fit the judge on the very pairs that joining meets (Nunez-Iglesias and others, 2013)."""

import json
from typing import NamedTuple

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from fitting.examples import Example
from mergetree.clusters.auto.joining import join
from mergetree.clusters.auto.judge import FURTHEST, Judge
from mergetree.clusters.auto.judging import Case, Run
from mergetree.clusters.auto.measurements import NAMES, OF_ALL_ROWS, OF_THE_INPUT
from mergetree.clusters.clustering import Choice
from mergetree.clusters.finding import case_of
from mergetree.runtime.arrays import Flags, Floats, Indices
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
    "cloud": 0.2,
}
"""How much each kind of example weighs. Within a kind, each example weighs the same."""
_REAL = ("labelled", "part", "one class")
_KEPT_PAIRS = 1200
_NOISE_TRUTH, _NOISE_WEIGHT = 0.85, 0.3
"""Background noise is no class, so it should mostly be joined to whatever it touches."""
_WEIGHT_OF_TWO = 1.6
"""Joining takes the likeliest of many pairs, whose chances therefore err high on real data. This
weight on pairs of two classes makes up for that."""
_UNITS, _STEPS, _BATCH, _RATE, _DECAY = 64, 20_000, 384, 0.01, 3e-4
_BLUR, _BLUR_OF_ALL_ROWS = 0.45, 0.6
"""In deviations. The real sets are few, and without this noise the judge learns them by heart."""
_FOR_ONE_CLASS = "outflow", "affinity", "leak", "loyalty"
_FOR_TWO = "separation", "dip", "gap", "shortest_link", "sure_saddle", "saddle", "prominence"
_SIGNS = np.array([(name in _FOR_ONE_CLASS) - (name.split()[0] in _FOR_TWO) for name in NAMES])
"""The way in which each measurement may move the odds, so that the judge holds beyond its data."""
_UNIT_SIGNS = (-1.0) ** np.arange(_UNITS)


class Pairs(NamedTuple):
    """Measured pairs, whether both are mostly of one class, and how much each matters."""

    values: Floats
    truths: Floats
    weights: Floats
    are_real: Flags


def opened(example: Example) -> tuple[Space, SpanningTree, Case]:
    """Make an example ready for the judge, as ``find_clusters`` would."""
    with Pool(1) as pool:
        space = make_space(example.data.X, example.data.metric, None, pool)
        case, span = case_of(space, Choice(adapt=example.adapt), pool)
    return space, span, case


def judged_classes(example: Example, case: Case) -> Indices:
    """Give the class of each judged row."""
    known, first = np.unique(case.rows.of_row, return_index=True)
    given = np.unique(example.data.classes, return_inverse=True)[1] - (
        example.data.classes.min() < 0
    )
    if len(known) == len(case.rows):
        return given[first][case.sample.drawn]
    points = case.rows.places.points  # Copies on a grid were spread out around their first.
    return (
        KNeighborsClassifier(1).fit(points[known], given[first]).predict(points[case.sample.drawn])
    )


def first_judge() -> Judge:
    """Join by the links alone, to meet pairs for the first fit."""
    zeros = np.zeros(len(NAMES))
    direct = np.array([{"affinity": 1, "outflow": 0.3}.get(name, 0.0) for name in NAMES])
    return Judge(zeros, zeros + 3, direct, np.zeros((len(NAMES), 1)), np.zeros(1), np.zeros(1), 0.0)


def pairs_met(example: Example, case: Case, judge: Judge) -> Pairs:
    """Record the pairs that this judge meets. Large ones weigh more, and all together 1."""
    classes = judged_classes(example, case)
    met = [_met_in(run, classes, judge) for run in case.runs]
    values, truths, weights = map(np.concatenate, zip(*met, strict=True))
    if example.kind in _REAL:
        weights = weights * np.where(truths == 0, _WEIGHT_OF_TWO, 1)
    chances = np.minimum(_KEPT_PAIRS * weights / (weights.sum() or 1), 1)
    is_kept = np.random.default_rng(0).random(len(weights)) < chances
    weights = weights[is_kept] / chances[is_kept]
    are_real = np.full(len(weights), example.kind in _REAL)
    return Pairs(values[is_kept], truths[is_kept], weights / (weights.sum() or 1), are_real)


def _met_in(run: Run, classes: Indices, judge: Judge) -> tuple[Floats, Floats, Floats]:
    merges, hearings = join(*run, judge, 12 * len(run.pairs))
    count = run.pieces.max() + 1
    members = np.zeros((count + len(merges.nodes), classes.max() + 2))  # The last is for noise.
    np.add.at(members, (run.pieces, classes), 1)
    for merge, children in enumerate(merges.nodes):
        members[count + merge] = members[children].sum(axis=0)
    sizes = members.sum(axis=1)
    main = members[:, :-1].argmax(axis=1)[hearings.nodes]
    is_noise = (members[:, -1] >= sizes / 2)[hearings.nodes].any(axis=1)
    truths = np.where(is_noise, _NOISE_TRUTH, main[:, 0] == main[:, 1])
    weights = np.sqrt(sizes[hearings.nodes].prod(axis=1)) * np.where(is_noise, _NOISE_WEIGHT, 1)
    return hearings.values.astype(np.float32), truths.astype(np.float32), weights


def pooled(met: list[tuple[Example, Pairs]]) -> Pairs:
    """Put the examples' pairs together, each kind with its share."""
    kinds = [example.kind for example, _ in met]
    shares = {kind: SHARES[kind] / kinds.count(kind) for kind in set(kinds)}
    parts = [pairs._replace(weights=pairs.weights * shares[each.kind]) for each, pairs in met]
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def fit(pairs: Pairs, seed: int = 0) -> Judge:
    """Minimise the log loss by Adam, with a step that falls to nothing."""
    random = np.random.default_rng(seed)
    batches = random.choice(
        len(pairs.values), (_STEPS, _BATCH), p=pairs.weights / pairs.weights.sum()
    )
    usual = pairs.values[batches[:100].ravel()]
    mean, deviation = usual.mean(axis=0), usual.std(axis=0) + 1e-6
    blurs = dict.fromkeys(OF_ALL_ROWS, _BLUR_OF_ALL_ROWS) | dict.fromkeys(OF_THE_INPUT, 0)
    noise = random.normal(0, [blurs.get(name, _BLUR) for name in NAMES], (50 * _BATCH, len(NAMES)))
    direct, bias = np.zeros(len(NAMES)), np.zeros(1)
    hidden, hidden_bias = random.normal(0, 0.15, (len(NAMES), _UNITS)), np.zeros(_UNITS)
    output = 0.1 * _UNIT_SIGNS
    parameters = direct, hidden, hidden_bias, output, bias
    means, squares = ([np.zeros_like(each) for each in parameters] for _ in range(2))
    for step, batch in enumerate(batches):
        start = random.integers(len(noise) - _BATCH)
        scores = ((pairs.values[batch] - mean) / deviation).clip(-FURTHEST, FURTHEST)
        scores = scores + noise[start : start + _BATCH] * pairs.are_real[batch, None]
        units = np.maximum(scores @ hidden + hidden_bias, 0)
        odds = (units @ output + scores @ direct + bias).clip(-30, 30)
        errors = (1 / (1 + np.exp(-odds)) - pairs.truths[batch]) / _BATCH
        back = errors[:, None] * output * (units > 0)
        slopes = (
            errors @ scores + _DECAY * direct,
            scores.T @ back + _DECAY * hidden,
            back.sum(axis=0),
            errors @ units + _DECAY * output,
            errors.sum(),
        )
        for parameter, slope, first, second in zip(parameters, slopes, means, squares, strict=True):
            first += 0.1 * (slope - first)
            second += 0.01 * (slope**2 - second)
            parameter -= _RATE * (1 - step / _STEPS) * first / (np.sqrt(second) + 1e-6)
        _keep_monotone(direct, hidden, output)
    arrays = (
        each.astype(float).round(4) for each in (mean, deviation.clip(1e-4), *parameters[:-1])
    )
    return Judge(*arrays, round(float(bias[0]), 4))


def _keep_monotone(direct: Floats, hidden: Floats, output: Floats) -> None:
    """Zero each weight by which a wider gap, or fewer links, could speak for one class."""
    output[output * _UNIT_SIGNS < 0] = 0
    direct[direct * _SIGNS < 0] = 0
    hidden[hidden * _SIGNS[:, None] * _UNIT_SIGNS < 0] = 0


def as_json(judge: Judge) -> str:
    """Write the weights, with a line for each measurement."""
    fields = Judge._fields[:4]
    lines = [
        f'    "{name}": ' + json.dumps({each: getattr(judge, each)[k].tolist() for each in fields})
        for k, name in enumerate(NAMES)
    ]
    rest = [
        f'  "{each}": {np.asarray(getattr(judge, each)).tolist()}' for each in Judge._fields[4:]
    ]
    return '{\n  "measurements": {\n' + ",\n".join(lines) + "\n  },\n" + ",\n".join(rest) + "\n}\n"
