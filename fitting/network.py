"""Fit a small neural network to measured pairs."""

from typing import NamedTuple

import numpy as np

from mergetree.auto.judge import FURTHEST, Judge
from mergetree.runtime.arrays import Flags, Floats

_UNITS, _STEPS, _BATCH, _RATE = 64, 20_000, 384, 0.01
_NEGLIGIBLE = 1e-3
"""The decay silences many units, which are then dropped."""
_UNIT_SIGNS = (-1.0) ** np.arange(_UNITS)


class Inputs(NamedTuple):
    """What is known beforehand of each measurement."""

    names: tuple[str, ...]
    signs: Floats
    """The way in which it may move the odds, so that the judge holds beyond its data."""
    blurs: Floats
    """In deviations. The real sets are few, and without this noise they are learnt by heart."""
    decay: float = 3e-4
    """How hard the weights are drawn toward 0."""
    networks: int = 4


class Pairs(NamedTuple):
    """Measured pairs, whether both are mostly of one class, and how much each matters."""

    values: Floats
    truths: Floats
    weights: Floats
    are_real: Flags


def fit(pairs: Pairs, inputs: Inputs) -> Judge:
    """Average the log odds of several networks, since each has its quirks. That is a wider one."""
    usual = np.average(pairs.values, axis=0, weights=pairs.weights)
    squares = np.average((pairs.values - usual) ** 2, axis=0, weights=pairs.weights)
    mean, deviation = usual.round(4), np.sqrt(squares).clip(1e-3).round(4)
    fits = [_fit_one(pairs, inputs, mean, deviation, seed) for seed in range(inputs.networks)]
    direct, hidden, hidden_bias, output, bias = zip(*fits, strict=True)
    hidden, hidden_bias, output = map(np.hstack, (hidden, hidden_bias, output))
    is_used = np.abs(output) * np.abs(hidden).sum(axis=0) > _NEGLIGIBLE
    arrays = (
        np.mean(direct, axis=0),
        hidden[:, is_used],
        hidden_bias[is_used],
        output[is_used] / len(fits),
    )
    return Judge(
        mean, deviation, *(each.round(4) for each in arrays), round(float(np.mean(bias)), 4)
    )


def _fit_one(
    pairs: Pairs, inputs: Inputs, mean: Floats, deviation: Floats, seed: int
) -> tuple[Floats, ...]:
    """Minimise the log loss by Adam, with a step that falls to nothing."""
    random = np.random.default_rng(seed)
    batches = random.choice(
        len(pairs.values), (_STEPS, _BATCH), p=pairs.weights / pairs.weights.sum()
    )
    noise = random.normal(0, inputs.blurs, (50 * _BATCH, len(mean)))
    direct, bias = np.zeros(len(mean)), np.zeros(1)
    hidden, hidden_bias = random.normal(0, 0.15, (len(mean), _UNITS)), np.zeros(_UNITS)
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
            errors @ scores + inputs.decay * direct,
            scores.T @ back + inputs.decay * hidden,
            back.sum(axis=0),
            errors @ units + inputs.decay * output,
            errors.sum(),
        )
        for parameter, slope, first, second in zip(parameters, slopes, means, squares, strict=True):
            first += 0.1 * (slope - first)
            second += 0.01 * (slope**2 - second)
            parameter -= _RATE * (1 - step / _STEPS) * first / (np.sqrt(second) + 1e-6)
        _keep_monotone(direct, hidden, output, inputs.signs)
    return parameters


def _keep_monotone(direct: Floats, hidden: Floats, output: Floats, signs: Floats) -> None:
    """Zero each weight by which a wider gap, or fewer links, could speak for one class."""
    output[output * _UNIT_SIGNS < 0] = 0
    direct[direct * signs < 0] = 0
    hidden[hidden * signs[:, None] * _UNIT_SIGNS < 0] = 0


def as_dict(judge: Judge, inputs: Inputs) -> dict[str, object]:
    """Give the weights as the package reads them."""
    lines = {
        name: {each: getattr(judge, each)[k].tolist() for each in Judge._fields[:4]}
        for k, name in enumerate(inputs.names)
    }
    rest = {each: np.asarray(getattr(judge, each)).tolist() for each in Judge._fields[4:]}
    return {"measurements": lines} | rest
