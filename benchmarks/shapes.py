"""Generated data of known make-up: shapes with groups, and clouds with none."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from sklearn import datasets

from benchmarks import samples
from mergetree.runtime.arrays import Floats, Indices

Labelled = tuple[Floats, Indices]


def shapes(seed: int) -> Iterator[tuple[str, Labelled]]:
    """Draw groups in one to three dimensions. The class -1 is background noise."""
    random = np.random.default_rng(seed)
    n = int(random.choice([300, 800, 2500]))
    yield "moons", datasets.make_moons(n, noise=random.uniform(0.05, 0.13), random_state=seed)
    noise = random.uniform(0.04, 0.08)
    yield "circles", datasets.make_circles(2 * n, noise=noise, factor=0.5, random_state=seed)
    yield "spirals", _spirals(random, 2 * n)
    yield "bars", _bars(random, n)
    for d in (1, 2, 3):
        yield f"even {d}", _blobs(random, [n // 4] * 4, d, 5)
        yield f"uneven {d}", _blobs(random, [n, n // 3, n // 8, 20], d, 7)
        yield f"two {d}", _blobs(random, [n // 2] * 2, d, 4.2)
    yield "many", _blobs(random, [80] * 25, 2, 5.5)
    yield "crowded", _scattered(random, 15, n // 8 + 60, 3.8)
    yield "scattered", _scattered(random, 40, 120, 4.5)
    yield "frames", _frames(random, 2 * n)
    yield "parabolas", _parabolas(random, n)
    yield "small", _blobs(random, [1500, 1500, 12], 2, 10)
    yield "few rows", _blobs(random, [20] * 3, 2, 6)
    X, y = _blobs(random, [n // 3] * 3, 2, 6)
    yield "sheared", (X @ [[1, 0.8], [0, 0.5]], y)
    yield "rounded", (X.round(), y)
    background = random.uniform(X.min(axis=0) - 3, X.max(axis=0) + 3, (n // 5, 2))
    yield "background", (np.vstack([X, background]), np.append(y, [-1] * len(background)))
    widths = np.array([0.3, 1, 2])[y, None]
    yield (
        "widths",
        (random.normal(size=X.shape) * widths + np.array([[0, 0], [4, 0], [3, 9]])[y], y),
    )


def _blobs(random: Generator, sizes: list[int], d: int, apart: float) -> Labelled:
    side = int(np.ceil(len(sizes) ** (1 / d)))
    y = np.repeat(range(len(sizes)), sizes)
    return random.normal(size=(len(y), d)) + apart * np.transpose(
        np.unravel_index(y, [side] * d)
    ), y


def _scattered(random: Generator, count: int, size: int, apart: float) -> Labelled:
    centres = np.zeros((1, 2))
    while len(centres) < count:
        centre = random.uniform(-1, 1, 2) * apart * count**0.5 * 0.7
        if np.linalg.norm(centres - centre, axis=1).min() > apart:
            centres = np.vstack([centres, centre])
    y = np.arange(count).repeat(size)
    return centres[y] + random.normal(0, random.uniform(0.7, 1.1, (count, 2))[y]), y


def _frames(random: Generator, n: int) -> Labelled:
    X = random.uniform(-1, 1, (n, 2))
    band = (np.abs(X).max(axis=1) * 5).astype(int)
    return X[band % 2 == 0], band[band % 2 == 0] // 2


def _parabolas(random: Generator, n: int) -> Labelled:
    y, x = random.integers(2, size=n), random.normal(size=n)
    X = np.column_stack([x + y, (1 - 2 * y) * (0.4 * x**2 - 1.1)])
    return X + random.normal(0, 0.2, X.shape), y


def _spirals(random: Generator, n: int) -> Labelled:
    y, radius = random.integers(2, size=n), np.sqrt(random.uniform(4, 100, n))
    angle = radius + np.pi * y
    X = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return X + random.normal(0, 0.25, X.shape), y


def _bars(random: Generator, n: int) -> Labelled:
    y = random.integers(3, size=n)
    return np.column_stack([random.uniform(0, 8, n), y + random.normal(0, 0.12, n)]), y


def _ratings(random: Generator, n: int, d: int) -> Floats:
    mood = random.normal(0, 0.7, (n, 1))
    return (random.normal(3, 0.9, (n, d)) + mood).round().clip(1, 5)


def _curve(random: Generator, n: int, d: int) -> Floats:
    if random.random() < 0.5:
        return samples.arc(random, n, max(d, 2))
    t = random.uniform(0, 4, n)
    return _embedded(random, np.column_stack([np.cos(t), np.sin(t), t / 3]), d)


def _surface(random: Generator, n: int, d: int) -> Floats:
    make = datasets.make_s_curve if random.random() < 0.5 else datasets.make_swiss_roll
    X = make(n, random_state=random.integers(2**31))[0]
    return _embedded(random, X / X.std(), d)


def _embedded(random: Generator, X: Floats, d: int) -> Floats:
    axes = np.linalg.qr(random.normal(size=(max(d, 3), 3)))[0]
    return X @ axes.T + random.normal(0, random.choice([0.01, 0.04]), (len(X), len(axes)))


def _with_copies(random: Generator, n: int, d: int) -> Floats:
    counts = np.minimum(random.zipf(2.5, n), 30)
    X = random.normal(size=(n, d)).repeat(counts, axis=0)
    return X + random.choice([0, 1e-7]) * random.normal(size=X.shape)


UNIMODAL: dict[str, Callable[[Generator, int, int], Floats]] = {
    "Gaussian": lambda random, n, d: random.normal(size=(n, d)) / np.arange(1, d + 1) ** 0.5,
    "uniform": samples.UNIMODAL["uniform"],
    "skewed": lambda random, n, d: random.lognormal(0, random.choice([0.5, 1]), (n, d)),
    "heavy-tailed": lambda random, n, d: random.standard_t(random.choice([1, 3]), (n, d)),
    "rounded": lambda random, n, d: random.normal(0, random.choice([1, 3, 30], d), (n, d)).round(),
    "ratings": _ratings,
    "curves": _curve,
    "curved surfaces": _surface,
    "with copies": _with_copies,
}
