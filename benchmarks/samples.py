"""Samples of known shape, for calibration."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mergetree.runtime.arrays import Floats

Shape = Callable[[Generator, int, int], Floats]


def _plateau(random: Generator, n: int, d: int) -> Floats:
    width = 20 if d == 1 else 6
    is_peak = random.random((n, 1)) < 0.6
    return np.where(is_peak, random.normal(size=(n, d)), random.uniform(-width, width, (n, d)))


def arc(random: Generator, n: int, d: int) -> Floats:
    """Half a circle with a little noise, in the first two columns."""
    angles, X = random.uniform(0, np.pi, n), random.normal(0, 0.05, (n, d))
    X[:, :2] += np.column_stack([np.cos(angles), np.sin(angles)])[:, :d]
    return X


def ring(random: Generator, n: int, d: int) -> Floats:
    """A thin circle: a flat ridge, which is the hardest case for a test of modes."""
    angles = random.uniform(0, 2 * np.pi, n)
    return np.column_stack([np.cos(angles), np.sin(angles)]) + random.normal(0, 0.02, (n, d))


def mixture(share: float, apart: float, deviation: float) -> Shape:
    """A unit Gaussian, with a share of the rows in a second one."""

    def draw(random: Generator, n: int, d: int) -> Floats:
        X, is_second = random.normal(size=(n, d)), random.random(n) < share
        X[is_second] *= deviation
        X[is_second, 0] += apart
        return X

    return draw


UNIMODAL: dict[str, Shape] = {
    "Gaussian": lambda random, n, d: random.normal(size=(n, d)),
    "uniform": lambda random, n, d: random.random((n, d)),
    "t3": lambda random, n, d: random.standard_t(3, (n, d)),
    "lognormal": lambda random, n, d: random.lognormal(size=(n, d)),
    "plateau": _plateau,
    "rounded": lambda random, n, d: random.normal(0, 3, (n, d)).round(),
}
