"""Kinds of generated data on which the judge is never fitted, at any number of rows."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import stats

from mergetree.runtime.arrays import Floats, Indices

Labelled = tuple[Floats, Indices]


def _scaled(X: Floats) -> Floats:
    return (X - X.mean(axis=0)) / X.std(axis=0)


def _waiting_times(random: Generator, n: int) -> Floats:
    return random.weibull(random.uniform(1.2, 4), (n, 1))


def _shares(random: Generator, n: int) -> Floats:
    return random.beta(*random.uniform(1, 3, 2), (n, 1))


def _ball(random: Generator, n: int) -> Floats:
    X = random.normal(size=(n, d := random.integers(2, 7)))
    return X / np.linalg.norm(X, axis=1, keepdims=True) * random.random((n, 1)) ** (1 / d)


def _compositions(random: Generator, n: int) -> Floats:
    return random.dirichlet(random.uniform(1, 5, random.integers(3, 12)), n)


def _copula(random: Generator, n: int) -> Floats:
    shared = random.uniform(0.3, 0.9)
    z = shared * random.normal(size=(n, 1)) + (1 - shared**2) ** 0.5 * random.normal(size=(n, 6))
    return _scaled(stats.gamma.ppf(stats.norm.cdf(z), random.uniform(1, 6, 6)))


def _funnel(random: Generator, n: int) -> Floats:
    width = random.normal(size=(n, 1))
    return np.hstack([width, random.normal(size=(n, random.integers(1, 6))) * np.exp(width / 2)])


def _band(random: Generator, n: int) -> Floats:
    """Möbius's."""
    turn, across = random.uniform(0, 2 * np.pi, n), random.uniform(-0.4, 0.4, n)
    radius = 1 + across * np.cos(turn / 2)
    X = [radius * np.cos(turn), radius * np.sin(turn), across * np.sin(turn / 2)]
    return np.transpose(X) + random.normal(0, 0.01, (n, 3))


def _spectra(random: Generator, n: int) -> Floats:
    """One peak, whose place and height vary."""
    place, height = random.normal(20, 3, (n, 1)), random.lognormal(0, 0.2, (n, 1))
    return height * np.exp(-((np.arange(40) - place) ** 2) / 32) + random.normal(0, 0.01, (n, 40))


def _bodies(random: Generator, n: int) -> Floats:
    """Height and weight, with the indices that a clinic works out from them."""
    height = random.normal(1.7, 0.09, n)
    weight = 25 * height**2 * random.lognormal(0, 0.15, n)
    made = weight / height**2, np.sqrt(height * weight / 36), np.log(weight), weight / height
    return _scaled(np.column_stack([height.round(2), weight.round(1), *made]))


def _customers(random: Generator, n: int) -> Floats:
    """Amounts, a rating, and a region that is spelt as flags."""
    region = np.eye(4)[random.choice(4, n, p=[0.4, 0.3, 0.2, 0.1])]
    amounts = random.gamma(4, size=(n, 3))
    return _scaled(np.hstack([amounts, random.binomial(4, 0.6, (n, 1)), region]))


NO_GROUPS: dict[str, Callable[[Generator, int], Floats]] = {
    "waiting times": _waiting_times,
    "shares": _shares,
    "ball": _ball,
    "compositions": _compositions,
    "skewed and correlated": _copula,
    "funnel": _funnel,
    "twisted band": _band,
    "spectra of one peak": _spectra,
    "bodies and indices": _bodies,
    "customers with flags": _customers,
}


def _packed(random: Generator, count: int, d: int, apart: float) -> Floats:
    """Put each centre that far from an earlier one, and no nearer to any."""
    centres = np.zeros((1, d))
    while len(centres) < count:
        step = random.normal(size=d)
        centre = random.choice(centres) + step * apart / np.linalg.norm(step)
        if np.linalg.norm(centres - centre, axis=1).min() > apart * (1 - 1e-9):
            centres = np.vstack([centres, centre])
    return centres


def normal_clouds(random: Generator, n: int, d: int) -> Labelled:
    """Up to 40 clouds of 200 rows or more, each 4.5 to 5.5 deviations from its nearest."""
    count = random.integers(2, max(min(n // 200, 40), 2) + 1)
    sizes = 200 + random.multinomial(max(n - 200 * count, 0), random.dirichlet([8] * count))
    y = np.arange(count).repeat(sizes)
    centres = _packed(random, count, d, random.uniform(4.5, 5.5))
    return centres[y] + random.normal(size=(len(y), d)), y


def many_groups(random: Generator, n: int, d: int) -> Labelled:
    """An even cube for each hundred rows, each in a cell of its own."""
    y, side = np.arange(n) // 100, int((n / 30) ** (1 / d)) + 1
    cells = np.transpose(np.unravel_index(random.choice(side**d, y[-1] + 1, False), [side] * d))
    return 6 * (cells + random.random(cells.shape) / 4)[y] + random.uniform(-1, 1, (n, d)), y


def rare_groups(random: Generator, n: int, d: int) -> Labelled:
    """Five groups of 40 rows, beside three that share the others. All have long tails."""
    y = np.append(random.integers(3, size=n - 200), np.arange(3, 8).repeat(40))
    return _packed(random, 8, d, 14)[y] + random.standard_t(10, (n, d)), y


def _horseshoes(random: Generator, n: int) -> Labelled:
    y, angle = random.integers(3, size=n), random.uniform(0, 4.5, n)
    X = (1 + y[:, None]) * np.column_stack([np.cos(angle), np.sin(angle)])
    return X + random.normal(0, 0.08, X.shape), y


def _skewed_groups(random: Generator, n: int) -> Labelled:
    y = random.integers(4, size=n)
    return _packed(random, 4, 12, 7)[y] + random.gamma(4, 0.5, (n, 12)), y


GROUPS: dict[str, Callable[[Generator, int], Labelled]] = {
    **{f"normal clouds in {d}": lambda r, n, d=d: normal_clouds(r, n, d) for d in (2, 10, 50, 200)},
    **{f"many groups in {d}": lambda r, n, d=d: many_groups(r, n, d) for d in (2, 24)},
    **{f"rare groups in {d}": lambda r, n, d=d: rare_groups(r, n, d) for d in (2, 24)},
    "horseshoes": _horseshoes,
    "skewed groups": _skewed_groups,
}
