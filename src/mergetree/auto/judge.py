"""The judge: from the measurements of two groups, the odds that they are parts of one class.

It is a small neural network, with one hidden layer. ``make judge`` fits ``judge.json``.
"""

import json
import math
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from mergetree.auto import comparing, measurements
from mergetree.runtime.arrays import Floats
from mergetree.runtime.compiling import inline, kernel

FURTHEST = 5.0
"""A measurement counts as at most this many deviations from what the judge was fitted on."""


class Judge(NamedTuple):
    """The first four have a line for each measurement, and the next two for each hidden unit."""

    mean: Floats
    deviation: Floats
    direct: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    bias: float


class Judges(NamedTuple):
    """The weights for the first look, and for the review."""

    first: Judge
    review: Judge


@cache
def fitted_judges() -> Judges:
    """Read the weights that come with the package."""
    saved = json.loads(files(__package__).joinpath("judge.json").read_text())
    return Judges(
        _read(saved["first"], measurements.NAMES), _read(saved["review"], comparing.NAMES)
    )


def _read(saved: dict[str, Any], names: tuple[str, ...]) -> Judge:
    lines = [saved["measurements"][name] for name in names]
    mean, deviation, direct, hidden = (
        np.array([line[field] for line in lines], float) for field in Judge._fields[:4]
    )
    hidden_bias, output = np.array([saved["hidden_bias"], saved["output"]], float)
    return Judge(mean, deviation, direct, hidden, hidden_bias, output, float(saved["bias"]))


def p_same_of(judge: Judge, values: Floats) -> float:
    """Judge one pair. Chances that differ only by rounding come out equal."""
    odds = _log_odds(judge, values, np.empty(len(judge.output)))
    return 1 / (1 + math.exp(-max(round(odds, 5), -100)))


@kernel
def _log_odds(judge: Judge, values: Floats, units: Floats) -> float:
    return log_odds(judge, values, units)


@inline
def log_odds(judge: Judge, values: Floats, units: Floats) -> float:
    """Judge one pair. ``units`` is space for the hidden layer."""
    odds = judge.bias
    for unit in range(len(units)):
        units[unit] = judge.hidden_bias[unit]
    for place in range(len(values)):
        score = (values[place] - judge.mean[place]) / judge.deviation[place]
        score = min(max(score, -FURTHEST), FURTHEST)
        odds += judge.direct[place] * score
        for unit in range(len(units)):
            units[unit] += judge.hidden[place, unit] * score
    for unit in range(len(units)):
        odds += judge.output[unit] * max(units[unit], 0.0)
    return odds
