"""Fit the review on the pairs that it meets among the proposals."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fitting.examples import Example
from fitting.network import Inputs, Pairs
from fitting.training import REAL, opened, population_classes, verdicts
from mergetree.auto.comparing import NAMES, OF_ALL_ROWS, OF_THE_INPUT
from mergetree.auto.hierarchy import Hierarchy
from mergetree.auto.judge import Judge
from mergetree.auto.population import Population
from mergetree.auto.review import reviews
from mergetree.runtime.arrays import Indices
from mergetree.runtime.threads import Pool

SHARES = {
    "labelled": 1.0,
    "part": 1.0,
    "one class": 0.005,
    "drawn": 0.04,
    "shape": 0.3,
    "mixture": 0.16,
    "cloud": 0.3,
    "hard cloud": 0.3,
    "hard mixture": 0.3,
}
_BLUR, _BLUR_OF_ALL_ROWS = 0.2, 0.2
_BLURS = dict.fromkeys(OF_ALL_ROWS, _BLUR_OF_ALL_ROWS) | dict.fromkeys(
    (*OF_THE_INPUT, "first_odds"), 0
)
_WEIGHT_OF_TWO = 2.2
"""To join two real classes costs the user more than to split one."""
_TRUST = 0.65
"""Real classes and drawn figures need no valley, so few pairs teach little. There, this share of
each answer is the first look's, which was fitted on far more."""
_FOR_ONE_CLASS = "first_odds", "outflow", "leak", "loyalty"
_FOR_TWO = "separation", "distance", "depth", "sure_", "narrow_depth", "fall_"
INPUTS = Inputs(
    NAMES,
    np.array([(name in _FOR_ONE_CLASS) - name.startswith(_FOR_TWO) for name in NAMES]),
    np.array([_BLURS.get(name, _BLUR) for name in NAMES]),
    decay=1e-4,
)


class Looked(NamedTuple):
    """An example after the first look."""

    population: Population
    first: Hierarchy
    classes: Indices


def looked_at(example: Example, judge: Judge) -> Looked:
    """Take the first look."""
    proposals = opened(example)[2]
    with Pool(1) as pool:
        first = proposals.first_look(judge, pool)
    return Looked(proposals.population, first, population_classes(example, proposals))


def trusting_judge() -> Judge:
    """Go by the first look and the valley, to meet pairs for the first fit."""
    zeros = np.zeros(len(NAMES))
    direct = np.array([{"first_odds": 2, "sure_valley": -2}.get(name, 0.0) for name in NAMES])
    return Judge(zeros, zeros + 3, direct, np.zeros((len(NAMES), 1)), np.zeros(1), np.zeros(1), 0.5)


def pairs_reviewed(looked: Looked, kind: str, judge: Judge) -> Pairs:
    """Record the pairs that this judge meets. Large ones weigh more, and all together at most 1."""
    met = [(np.empty((0, len(NAMES))), np.empty(0), np.empty(0))]
    with Pool(1) as pool:
        for review in reviews(looked.population, looked.first, judge, pool):
            if review.judged_pairs:
                nodes, values = map(np.array, zip(*review.judged_pairs, strict=True))
                truths, sizes, weights = verdicts(
                    review.parts, review.merges, nodes, looked.classes
                )
                weights *= (sizes.prod(axis=1) ** 0.5 / len(review.parts)) ** (
                    1 if kind in REAL else 0.5
                )
                met.append((values, truths, weights))
    values, truths, weights = map(np.concatenate, zip(*met, strict=True))
    is_real = np.full(len(truths), kind in REAL)
    weights = weights * np.where(is_real & (truths == 0), _WEIGHT_OF_TWO, 1)
    if kind in (*REAL, "drawn", "shape"):
        truths = (1 - _TRUST) * truths + _TRUST * expit(values[:, NAMES.index("first_odds")])
    return Pairs(values.astype(np.float32), truths, weights / max(weights.sum(), 1), is_real)
