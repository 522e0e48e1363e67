"""The judge: from the measurements of two groups, the odds that they are parts of one class.

It is a logistic regression with one small hidden layer. ``make judge`` fits ``judge.json``.
"""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from mergetree.clusters.auto.measurements import NAMES
from mergetree.runtime.arrays import Floats
from mergetree.runtime.compiling import inline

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


@cache
def fitted_judge() -> Judge:
    """Read the weights that come with the package."""
    saved = json.loads(files(__package__).joinpath("judge.json").read_text())
    lines = [saved["measurements"][name] for name in NAMES]
    mean, deviation, direct, hidden = (
        np.array([line[field] for line in lines], float) for field in Judge._fields[:4]
    )
    hidden_bias, output = np.array([saved["hidden_bias"], saved["output"]], float)
    return Judge(mean, deviation, direct, hidden, hidden_bias, output, float(saved["bias"]))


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
