"""Generated data of any length, of the kinds on which an earlier judge was wrong."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import pdist

from benchmarks.cases import LabelledSet
from fitting.clouds import CLOUDS
from fitting.figures import between, count_between
from mergetree.runtime.arrays import Floats, Indices

Kind = Callable[[Generator, int], LabelledSet]
_MOST_CELLS = 3_000_000


def _one_class(name: str, X: Floats) -> LabelledSet:
    return LabelledSet(name, X, np.zeros(len(X), int), "euclidean")


def _columns(random: Generator, n: int, low: int, high: int) -> int:
    return count_between(random, low, max(min(high, _MOST_CELLS // n), low + 1))


def _latent(random: Generator, n: int, d: int) -> Floats:
    draws = random.normal, random.normal, random.uniform, random.exponential, random.logistic
    X = draws[random.integers(len(draws))](size=(n, d))
    return (X - X.mean(axis=0)) / X.std(axis=0)


def _at_times_scaled(random: Generator, X: Floats) -> Floats:
    return X / X.std(axis=0) if random.random() < 0.5 else X


def column(random: Generator, n: int) -> LabelledSet:
    """One or two columns with one peak or none. Neighbours on a line leave gaps by chance."""
    X = _latent(random, n, random.choice([1, 1, 1, 2]))
    X = np.exp(X * random.uniform(0.2, 0.8)) if random.random() < 0.15 else X
    return _one_class("column", X.round(random.choice([1, 2, 9, 9, 9])))


def long_cloud(random: Generator, n: int) -> LabelledSet:
    """Any of the plain clouds."""
    kind = random.choice(list(CLOUDS))
    return _one_class(
        kind, CLOUDS[kind](random, n, _columns(random, n, 1, random.choice([6, 200])))
    )


def derived(random: Generator, n: int) -> LabelledSet:
    """A cloud beside columns that were worked out from it."""
    z = _latent(random, n, random.integers(1, 5))
    columns = list(z.T)
    for _ in range(random.integers(1, 8)):
        a, b = z.T[random.integers(z.shape[1], size=2)]
        made = (
            a * b,
            a * a,
            a * b,
            a**3 / 3,
            abs(a),
            np.exp(a / 2),
            np.hypot(a, b),
            np.maximum(a, b),
        )
        columns.append(made[random.integers(len(made))])
    X = _at_times_scaled(random, np.transpose(columns))
    return _one_class("derived", X + random.normal(0, between(random, 0.005, 0.2), X.shape))


def _bent(random: Generator, z: Floats, d: int) -> Floats:
    angles = z @ random.normal(0, between(random, 0.3, 1.5), (z.shape[1], d)) / z.shape[1] ** 0.5
    X = np.sin(angles + random.uniform(0, 7, d)) + 0.3 * z @ random.normal(size=(z.shape[1], d))
    return X + random.normal(0, between(random, 0.003, 0.15), X.shape)


def surface(random: Generator, n: int) -> LabelledSet:
    """A curve or a surface, smoothly bent into more columns."""
    z = _latent(random, n, random.integers(1, 5))
    return _one_class("surface", _bent(random, z, _columns(random, n, 2 * z.shape[1] + 1, 60)))


def flags(random: Generator, n: int) -> LabelledSet:
    """Flags and counts that have little to do with each other, beside measurements."""
    z = _latent(random, n, random.integers(1, 6))
    count = count_between(random, 1, 12)
    causes = random.normal(size=(n, count)) + random.choice([0, 0, 0.5]) * z[:, :1]
    steps = causes > random.uniform(0, 1.2, count)
    counts = random.poisson(between(random, 0.3, 5), (n, random.integers(3)))
    X = np.hstack([z, steps, counts])
    return _one_class("flags", X / X.std(axis=0).clip(1e-9))


def _layout(random: Generator, count: int, d: int) -> Floats:
    """Centres that are at least 1 apart: all alike, on a grid, or at random."""
    if count <= d and random.random() < 0.35:
        return np.eye(count, d) / 2**0.5
    axes = count_between(random, 1, d) if random.random() < 0.5 else d
    if 3**axes < 9 * count:
        side = int(np.ceil(count ** (1 / axes)))
        centres = np.transpose(np.unravel_index(np.arange(count), [side] * axes)) * 1.0
        centres += random.uniform(0, random.choice([0, 0.3]), centres.shape)
    else:
        centres = random.normal(size=(count, axes))
    return np.pad(centres / pdist(centres).min(), [(0, 0), (0, d - axes)])


def _classes(random: Generator, n: int, count: int) -> Indices:
    shares = random.dirichlet([random.choice([3, 50])] * count)
    return np.arange(count).repeat((n * shares).astype(int).clip(25))


def near_clouds(random: Generator, n: int) -> LabelledSet:
    """Round clouds that overlap a little, in any number of columns."""
    y = _classes(random, n, count_between(random, 2, np.clip(n / 150, 2.5, 300)))
    d = _columns(random, n, 1, 200) if random.random() < 0.6 else _columns(random, n, 25, 200)
    X = between(random, 3.8, 7) * _layout(random, y.max() + 1, d)[y] + random.normal(
        size=(len(y), d)
    )
    if random.random() < 0.6:
        X = X @ np.linalg.qr(random.normal(size=(d, d)))[0]
    return LabelledSet("near clouds", X, y, "euclidean")


def small_among_large(random: Generator, n: int) -> LabelledSet:
    """Groups of some tens of rows, well apart from each other and from a few large ones."""
    d = _columns(random, n, 1, 60)
    large = (
        _classes(random, n, random.integers(1, 6)) if random.random() < 0.7 else np.zeros(0, int)
    )
    count = count_between(random, 1, 12) if len(large) else min(n // 60 + 2, 600)
    small = np.arange(count).repeat(random.integers(25, 90, count))
    y = np.append(small, count + large)
    apart = between(random, 8.5, 16) * max(d / 10, 1) ** 0.2
    centres = apart * random.permutation(_layout(random, y.max() + 1, d))
    return LabelledSet(
        "small among large", centres[y] + random.normal(size=(len(y), d)), y, "euclidean"
    )


def unlike_widths(random: Generator, n: int) -> LabelledSet:
    """A few far groups, of which some are far tighter than others, or are heaps of equal rows."""
    y = _classes(random, n // count_between(random, 1, 40), random.integers(2, 5))
    d, count = count_between(random, 1, 10), y.max() + 1
    widths = 10 ** -random.uniform(0, random.choice([1, 3]), count) * (random.random(count) < 0.85)
    centres = between(random, 7, 60) * d**0.2 * (widths.max() or 1) * _layout(random, count, d)
    X = centres[y] + widths[y, None] * _latent(random, len(y), d)
    return LabelledSet("unlike widths", X, y, "euclidean")


def cut_surface(random: Generator, n: int) -> LabelledSet:
    """An even sheet, flat or bent, from which bands or rings are cut out."""
    z = random.uniform(-1, 1, (n, 2))
    level = [z[:, 0] + 0.3 * np.sin(3 * z[:, 1]), np.hypot(*z.T)][random.integers(2)]
    count = random.integers(2, 5)
    place = level.argsort().argsort() * count / n
    is_kept = abs(place % 1 - 0.5) < 0.5 - min(between(random, 3, 12) * count / n**0.5 + 0.03, 0.35)
    X = z if random.random() < 0.5 else np.hstack([z, _bent(random, z, random.integers(1, 9)) / 9])
    return LabelledSet("cut surface", X[is_kept], place[is_kept].astype(int), "euclidean")


NO_GROUPS: list[tuple[Kind, int]] = [
    (column, 3),
    (long_cloud, 3),
    (derived, 4),
    (surface, 3),
    (flags, 2),
]
GROUPS: list[tuple[Kind, int]] = [
    (near_clouds, 9),
    (small_among_large, 2),
    (unlike_widths, 4),
    (cut_surface, 1),
]
"""Each kind, and how many of it a round of examples holds."""


def length(random: Generator) -> int:
    """Mostly some thousands of rows, and at times very many."""
    return count_between(random, *((200, 12_000) if random.random() < 0.8 else (12_000, 200_000)))
