"""Generated data in any number of columns: clouds with no groups, and mixtures of many kinds."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.cases import LabelledSet
from benchmarks.shapes import UNIMODAL
from fitting.figures import between, count_between
from mergetree.runtime.arrays import Floats, Indices

Draw = Callable[[Generator, int, int], Floats]


def _factors(random: Generator, n: int, d: int) -> Floats:
    """Columns that share a few causes, as most measurements do, and are often skewed."""
    causes = random.normal(size=(n, count_between(random, 1, 6)))
    X = causes @ random.normal(size=(causes.shape[1], d))
    X += between(random, 0.1, 2) * random.normal(size=(n, d))
    return np.exp(X / X.std(axis=0) * random.uniform(0.01, 0.7, d)) if random.random() < 0.5 else X


def _counts(random: Generator, n: int, d: int) -> Floats:
    X = random.normal(0, between(random, 0.5, 2), (n, d))
    is_count = random.random(d) < random.uniform(0.1, 1.2)
    return np.where(is_count, random.poisson(between(random, 0.6, 8), (n, d)), X)


def _even_ratings(random: Generator, n: int, d: int) -> Floats:
    return random.integers(random.choice([5, 7, 10]), size=(n, d)).astype(float)


def _plateau(random: Generator, n: int, d: int) -> Floats:
    return random.normal(size=(n, d)) * np.where(random.random((n, 1)) < 0.6, 1, 3)


CLOUDS: dict[str, Draw] = UNIMODAL | {
    "factors": _factors,
    "counts": _counts,
    "even ratings": _even_ratings,
    "plateau": _plateau,
    "round": lambda random, n, d: random.normal(size=(n, d)),
}
HARD = "curves", "curved surfaces", "curved surfaces", "uniform", "skewed", "counts", "factors"
"""The kinds that are drawn again in each round, since they look most like groups."""


def cloud(random: Generator, kind: str) -> LabelledSet:
    """Rows with no groups."""
    d = count_between(random, 1, random.choice([12, 400]))
    n = count_between(random, 40, 3000)
    if random.random() < 0.3:
        n = count_between(random, 8, 25_000 if d < 30 else 4000)
    X = CLOUDS[kind](random, n, d)
    is_angular = X.shape[1] > 20 and random.random() < 0.15
    return LabelledSet(kind, X, np.zeros(len(X), int), "cosine" if is_angular else "euclidean")


def long_tails(random: Generator) -> LabelledSet:
    """A few amounts, such as incomes, whose rows crowd in a corner and thin out along the axes."""
    shape = count_between(random, 150, 5000), random.integers(2, 5)
    X = random.lognormal(0, random.uniform(0.6, 1.4), shape)
    if random.random() < 0.3:
        X = random.gamma(between(random, 0.5, 3), size=shape)
    return LabelledSet("long tails", X, np.zeros(len(X), int), "euclidean")


def _classes(random: Generator, most: int) -> Indices:
    n = count_between(random, 40, 3000)
    count = min(count_between(random, 2, most), n // 15)
    shares = random.dirichlet([random.choice([1.5, 5, 30])] * count)
    return np.arange(count).repeat((n * shares).astype(int).clip(6))


def _centres(random: Generator, count: int, d: int, apart: float) -> Floats:
    centres = random.normal(size=(count, d)) / np.arange(1, d + 1) ** random.uniform(0, 0.7)
    if count <= d and random.random() < 0.4:  # Each group has a column of its own.
        centres = np.eye(count, d)
    return centres * apart / pdist(centres).min()


def mixture(random: Generator) -> LabelledSet:
    """Clouds that overlap a little or lie apart, at times beside columns of noise."""
    y, d = _classes(random, 15), count_between(random, 4, 100)
    apart = between(random, 3.8, 9) * max(d / 30, 1) ** 0.25
    widths = random.lognormal(0, random.choice([0, 0.1, 0.25]), (y.max() + 1, d))
    X = random.standard_t(random.choice([5, 50]), (len(y), d)) * widths[y]
    X += _centres(random, y.max() + 1, d, apart)[y]
    if random.random() < 0.25:  # Groups of groups.
        families = random.integers(3, size=y.max() + 1)
        X += _centres(random, 3, d, between(random, 10, 80))[families[y]]
    elif random.random() < 0.35:
        X = np.hstack(
            [X / X.std(axis=0), random.normal(size=(len(y), count_between(random, 2, d)))]
        )
    return LabelledSet("mixture", X, y, "euclidean")


def far_groups(random: Generator) -> LabelledSet:
    """Many groups of like size that lie far apart, at times each with one value in some columns."""
    d = count_between(random, 1, 40)
    count = count_between(random, 2, 100 if d == 1 else 2500)
    sizes = count_between(random, 5, max(1500 / count, 9)) * random.lognormal(0, 0.15, count)
    y = np.arange(count).repeat(sizes.astype(int).clip(5))
    apart = between(random, 9, 200) * max(d / 4, 1) ** 0.35
    if count <= 5**d:
        centres = _centres(random, count, d, apart)
    else:  # So many random centres would lie very unevenly.
        side = math.ceil((3 * count) ** (1 / d))
        cells = np.unravel_index(random.choice(side**d, count, replace=False), [side] * d)
        centres = 2 * apart * (np.transpose(cells) + random.random((count, d)) / 2)
    widths = np.where((np.arange(d) > 0) & (random.random(d) < random.choice([0, 0, 0.6])), 0, 1)
    return LabelledSet(
        "far groups", centres[y] + widths * random.normal(size=(len(y), d)), y, "euclidean"
    )


def terraces(random: Generator) -> LabelledSet:
    """Like clouds at a few far levels of one column."""
    y, d = _classes(random, 12), count_between(random, 2, 10)
    X = random.normal(size=(len(y), d))
    X[:, 0] = random.choice([0, 0, 0.1]) * X[:, 0] + between(random, 15, 300) * y
    return LabelledSet("terraces", X, y, "euclidean")


def rare_groups(random: Generator) -> LabelledSet:
    """A few rows that lie well apart from one or two large clouds."""
    d = count_between(random, 1, 60)
    large = [count_between(random, 200, 5000) for _ in range(random.integers(1, 3))]
    sizes = [*large, *random.integers(6, 40, random.integers(1, 4))]
    y = np.arange(len(sizes)).repeat(sizes)
    centres = _centres(random, len(sizes), d, between(random, 9, 25) * max(d / 10, 1) ** 0.35)
    centres = centres if random.random() < 0.5 else centres @ np.linalg.svd(centres)[2].T
    return LabelledSet("rare groups", centres[y] + random.normal(size=(len(y), d)), y, "euclidean")


def handful(random: Generator) -> LabelledSet:
    """So few rows that only a wide gap shows anything."""
    d, count = count_between(random, 1, 20), random.integers(2, 6)
    y = np.arange(count).repeat(random.integers(3, 9, count))
    centres = _centres(random, count, d, between(random, 6, 100) * max(d / 4, 1) ** 0.35)
    return LabelledSet("handful", centres[y] + random.normal(size=(len(y), d)), y, "euclidean")


def dense_spots(random: Generator) -> LabelledSet:
    """Tight groups in a loose cloud, as series of like molecules are."""
    d, count = count_between(random, 8, 100), count_between(random, 2, 20)
    y = np.arange(count + 1).repeat(
        [count_between(random, 300, 3000), *random.integers(10, 60, count)]
    )
    X = random.normal(size=(len(y), d))
    X[y > 0] = random.normal(size=(count + 1, d))[y[y > 0]] + random.uniform(0.1, 0.5) * X[y > 0]
    return LabelledSet("dense spots", X, y, "euclidean")


def answers(random: Generator) -> LabelledSet:
    """Bits with classes or without, under one of the metrics that they are given."""
    y, d = _classes(random, 8), count_between(random, 6, 200)
    y = y.clip(max=d // 3 - 1) * (random.random() < 0.6)
    kinds = np.arange(d) % (y.max() + 1) == np.arange(y.max() + 1)[:, None]
    chances = np.full((1, d), random.uniform(0.15, 0.5))
    if y.any():
        slips = random.uniform(0.03, 0.12 if d < 10 * len(kinds) else 0.2)
        chances = np.where(kinds, 1 - slips, slips)
    X = random.random((len(y), d)) < chances[y]
    return LabelledSet("answers", X * 1.0, y, random.choice(["hamming", "jaccard", "euclidean"]))


def documents(random: Generator) -> LabelledSet:
    """Short texts as weighted counts of words, on many topics or on one."""
    y = _classes(random, 60) * (random.random() < 0.8)
    words, length = count_between(random, 400, 3000), count_between(random, 8, 60)
    usual = 1 / np.arange(3, words + 3)
    drawn = random.choice(words, (len(y), length), p=usual / usual.sum())
    own = random.integers(words // 20, words, (y.max() + 1, 40))
    chosen = own[y[:, None], (40 * random.random(drawn.shape) ** 3).astype(int)]
    drawn = np.where(random.random(drawn.shape) < random.uniform(0.2, 0.5), chosen, drawn)
    counts = csr_array((np.ones(drawn.size), (np.arange(len(y)).repeat(length), drawn.ravel())))
    return LabelledSet("documents", TfidfTransformer().fit_transform(counts), y, "cosine")


MIXTURES: list[tuple[Callable[[Generator], LabelledSet], int]] = [
    (mixture, 8),
    (far_groups, 4),
    (rare_groups, 2),
    (terraces, 1),
    (handful, 1),
    (dense_spots, 1),
    (answers, 2),
    (documents, 1),
]
"""Each kind, and how many of it a round of examples holds."""
