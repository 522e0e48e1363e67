"""Generated shapes in one to three dimensions. The class -1 is background noise."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.stats import special_ortho_group

from benchmarks.shapes import Labelled
from mergetree.runtime.arrays import Floats


def between(random: Generator, low: float, high: float) -> float:
    """Draw a size, evenly on a logarithmic scale."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def count_between(random: Generator, low: float, high: float) -> int:
    """Draw a count, evenly on a logarithmic scale."""
    return int(between(random, low, high + 1))


def _along(
    random: Generator, corners: Floats, n: int, width: float, *, is_even: bool = False
) -> Floats:
    """Scatter rows along a path, in a soft or a sharp band, which may thin out toward its end."""
    lengths = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
    steps = random.uniform(0, lengths[-1], n)
    if is_even:
        steps = np.linspace(0, lengths[-1], n)
    steps = lengths[-1] * (steps / lengths[-1]) ** random.choice([1, 1, random.uniform(1, 1.6)])
    line = np.column_stack([np.interp(steps, lengths, column) for column in corners.T])
    is_soft = random.random() < 0.6
    return line + width * (random.normal(size=line.shape) if is_soft else 2 * _disc(random, n))


def _circle(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _disc(random: Generator, n: int) -> Floats:
    return _circle(random.uniform(0, 2 * np.pi, n)) * np.sqrt(random.random((n, 1)))


def _blob(random: Generator, n: int) -> Floats:
    return random.normal(size=(n, 2)) * [0.4, between(random, 0.1, 0.4)]


def _box(random: Generator, n: int) -> Floats:
    return random.uniform(-1, 1, (n, 2)) * [1, between(random, 0.15, 1)]


def _triangle(random: Generator, n: int) -> Floats:
    return random.dirichlet([1, 1, 1], n) @ _circle(np.array([0, 2, 4]) + random.random(3))


def _arc(random: Generator, n: int) -> Floats:
    angle = min(random.uniform(1.5, 8), 2 * np.pi)
    return _along(random, _circle(np.linspace(0, angle, 60)), n, between(random, 0.01, 0.12))


def _wave(random: Generator, n: int) -> Floats:
    x = np.linspace(-1.3, 1.3, random.choice([4, 7, 80]))
    y = random.uniform(0, 0.6) * np.sin(random.uniform(1, 5) * x + random.uniform(0, 6))
    return _along(random, np.column_stack([x, y]), n, between(random, 0.01, 0.1))


def _cross(random: Generator, n: int) -> Floats:
    arms = random.integers(3, 6)
    tips = _circle(2 * np.pi * np.arange(arms) / arms)[random.integers(arms, size=n)]
    return tips * random.random((n, 1)) + between(random, 0.04, 0.2) * _disc(random, n)


def _maze(random: Generator, n: int) -> Floats:
    turns = np.pi / 2 * random.choice([-1, 1], random.integers(2, 7)).cumsum()
    corners = np.vstack([[0, 0], (_circle(turns) * random.uniform(0.5, 1.2, (len(turns), 1)))])
    return _along(random, corners.cumsum(axis=0), n, between(random, 0.02, 0.08))


FIGURES = _blob, _disc, _box, _triangle, _arc, _wave, _cross, _maze


def _stacked(random: Generator, parts: list[Floats]) -> Labelled:
    """Number the parts, and sometimes strew noise over them."""
    X, y = np.vstack(parts), np.arange(len(parts)).repeat([len(part) for part in parts])
    if len(parts) == 1 or random.random() < 0.7:
        return X, y
    count = int(len(X) * between(random, 0.02, 0.25))
    margin = np.ptp(X, axis=0) / 10
    noise = random.uniform(X.min(axis=0) - margin, X.max(axis=0) + margin, (count, X.shape[1]))
    return np.vstack([X, noise]), np.append(y, np.full(count, -1))


def _spacing(rows: Floats) -> float:
    return float(np.median(KDTree(rows).query(rows, 5)[0][:, -1]))


def _evened(random: Generator, rows: Floats) -> Floats:
    """Thin the rows until none are close, as in a figure that was dotted by hand."""
    least = _spacing(rows) * random.uniform(0.4, 0.8)
    is_kept = np.ones(len(rows), np.bool_)
    for first, second in sorted(KDTree(rows).query_pairs(least)):
        is_kept[second] &= not is_kept[first]
    return rows[is_kept]


def figure(random: Generator) -> Labelled:
    """One figure alone."""
    rows = random.choice(FIGURES)(random, count_between(random, 40, 8000))
    return _stacked(random, [_evened(random, rows) if random.random() < 0.25 else rows])


def scene(random: Generator) -> Labelled:
    """Unlike figures, each slid toward the others until only a narrow gap is left."""
    count, usual = count_between(random, 2, 10), count_between(random, 40, 700)
    unevenness, is_even, parts = random.uniform(0, 0.8), random.random() < 0.3, []
    for _ in range(count):
        n = max(int(usual * random.lognormal(0, unevenness)), 15)
        rows = random.choice(FIGURES)(random, n) * random.lognormal(0, unevenness / 2)
        rows = _evened(random, rows) if is_even else rows
        rows = (rows - rows.mean(axis=0)) @ special_ortho_group.rvs(2, random_state=random)
        parts.append(_slid(random, rows, parts, 0.7 if is_even else 1.3) if parts else rows)
    return _stacked(random, parts)


def _slid(random: Generator, rows: Floats, parts: list[Floats], least: float) -> Floats:
    others = KDTree(np.vstack(parts))
    gap = least * between(random, 1, 5) * max(_spacing(rows), _spacing(others.data))
    heading, reach = _circle(random.uniform(0, 2 * np.pi, 1)), np.abs(others.data).max() + 6
    for _ in range(30):
        # A stray row of a blob may lie in the gap.
        distances = np.sort(others.query(rows + reach * heading)[0])
        reach -= 0.9 * (distances[len(rows) // 150] - gap)
        if reach < 0 or distances[len(rows) // 150] < 1.05 * gap:
            break
    return rows + max(reach, 0) * heading


def crowd(random: Generator) -> Labelled:
    """Blobs that overlap or nearly touch, in one to three dimensions."""
    d, count = random.choice([1, 2, 2, 2, 2, 3]), count_between(random, 2, 50)
    count = min(count, 6) if d == 1 else count
    apart = between(random, 3, 4.5) if random.random() < 0.6 else between(random, 4.5, 9)
    usual = count_between(random, 30, 7000 / count)
    widths = random.lognormal(0, random.uniform(0, 0.45), count)
    centres = np.zeros((1, d))
    while len(centres) < count:
        k, heading = len(centres), random.normal(size=d)
        least = apart * (widths[:k] + widths[k]) / 2
        beside = random.integers(k)
        centre = centres[beside] + heading / np.linalg.norm(heading) * least[
            beside
        ] * random.uniform(1, 1.3)
        if (np.linalg.norm(centres - centre, axis=1) >= least).all():
            centres = np.vstack([centres, centre])
    sizes = (usual * random.lognormal(0, random.uniform(0, 0.9), count)).astype(int).clip(10, 3000)
    tails, flatness = random.choice([5, 30, 100]), random.uniform(0, 0.35)
    parts = []
    for centre, width, n in zip(centres, widths, sizes, strict=True):
        axes = np.linalg.qr(random.normal(size=(d, d)))[0] * random.lognormal(0, flatness, d).clip(
            max=1.3
        )
        lengths = np.sqrt((tails - 2) / random.chisquare(tails, (n, 1)))
        parts.append(centre + width * lengths * random.normal(size=(n, d)) @ axes.T)
    return _stacked(random, parts)


def _bands(random: Generator, paths: list[Floats], apart: float) -> Labelled:
    """Scatter rows along paths that keep some distance, densely enough that each shows."""
    is_even = random.random() < 0.3  # Sensors and drawing programs give even steps.
    width = (
        apart * between(random, 0.005, 0.08) if is_even else apart * between(random, 0.004, 0.17)
    )
    density = (between(random, 3, 20) if is_even else between(random, 5, 150)) / apart
    lengths = [np.linalg.norm(np.diff(path, axis=0), axis=1).sum() for path in paths]
    density = min(density, 8000 / sum(lengths))
    sizes = [max(int(density * length * random.uniform(0.8, 1.5)), 25) for length in lengths]
    parts = [
        _along(random, path, n, width, is_even=is_even)
        for path, n in zip(paths, sizes, strict=True)
    ]
    return _stacked(random, parts)


def stripes(random: Generator) -> Labelled:
    """Parallel lines, waves or zigzags."""
    x = np.linspace(0, between(random, 3, 15), random.choice([5, 90]))
    y = random.choice([0, 0.5, 0.9]) * np.sin(x * random.uniform(0.4, 1))
    return _bands(random, [np.column_stack([x, y + k]) for k in range(random.integers(2, 6))], 0.8)


def spirals(random: Generator) -> Labelled:
    """Arms that wind around each other."""
    arms, radii = random.integers(2, 4), np.linspace(1, random.uniform(3, 10), 300)
    paths = [radii[:, None] * _circle(2 * np.pi * (radii + arm) / arms) for arm in range(arms)]
    return _bands(random, paths, 0.9)


def nested(random: Generator) -> Labelled:
    """Rings or frames around each other, or moons that reach into each other."""
    if random.random() < 0.3:
        moon = _circle(np.linspace(0, np.pi, 40))
        return _bands(random, [2 * moon, [2, random.uniform(0.3, 1)] - 2 * moon], 1)
    ring = _circle(np.linspace(0, min(random.uniform(5, 9), 2 * np.pi), random.choice([5, 60])))
    radii = random.choice([0.05, 1]) + 1.4 * np.arange(random.integers(2, 4))
    return _bands(random, [radius * ring for radius in radii], 1)


def touching(random: Generator) -> Labelled:
    """Solid figures in a row, which touch or are tied by thin necks."""
    count, n = random.integers(2, 5), count_between(random, 150, 1200)
    is_even = random.random() < 0.5
    is_round, gap = random.random() < 0.6, random.uniform(-0.1, 0.5)
    parts, x = [], 0.0
    for k, radius in enumerate(random.lognormal(0, 0.25, count)):
        size = int(n * radius**2)
        rows = (
            _disc(random, size)
            if is_round
            else random.random((size, 2)) @ [[1, 1], [1, -1]] - [1, 0]
        )
        rows = _evened(random, rows) if is_even else rows
        neck = np.column_stack([-gap * random.random(8), random.normal(0, 0.04, 8)])
        parts.append(
            np.vstack([radius * (rows + np.array([1, 0])), neck[: 8 * (k > 0)]]) + np.array([x, 0])
        )
        x += 2 * radius + gap
    return _stacked(random, parts)


def spots(random: Generator) -> Labelled:
    """Tight spots beside, or on top of, a wide and loose cloud."""
    n = count_between(random, 60, 1500)
    parts = [random.choice([_blob, _disc, _box])(random, n)]
    for heading in _circle(random.uniform(0, 6) + np.arange(random.integers(1, 4)) * 2.1):
        size = count_between(random, max(n / 8, 20), 2 * n)
        rows = random.choice([_blob, _disc])(random, size) * between(random, 0.04, 0.2)
        parts.append(rows + heading * random.uniform(0.5, 1.8))
    return _stacked(random, parts)


def walks(random: Generator) -> Labelled:
    """Tracks of random walks, which are clumpy at every scale."""
    n, parts = count_between(random, 300, 2500), []
    for _ in range(random.integers(2, 5)):
        rows = random.normal(0, n**-0.5, (n, 2)).cumsum(axis=0)
        parts.append(_slid(random, rows, parts, 4) if parts else rows)
    return _stacked(random, parts)


def wreath(random: Generator) -> Labelled:
    """Blobs inside a ring that they nearly reach."""
    n, count = count_between(random, 60, 500), random.integers(1, 4)
    path = _circle(np.linspace(0, min(random.uniform(4.5, 8), 2 * np.pi), 60))
    ring = _along(random, path, n, between(random, 0.01, 0.05), is_even=random.random() < 0.5)
    centres = 0.45 * (count > 1) * _circle(2 * np.pi * np.arange(count) / count)
    width = random.uniform(0.1, 0.19) * (1.7 if count == 1 else 1)
    return _stacked(random, [ring, *(random.normal(centre, width, (n, 2)) for centre in centres)])


def solids(random: Generator) -> Labelled:
    """In three dimensions: linked rings, a core in a shell, or thick figures."""
    n, kind = count_between(random, 200, 1200), random.integers(3)
    if kind == 0:
        rings = [np.pad(_circle(random.uniform(0, 2 * np.pi, n)), [(0, 0), (0, 1)]) for _ in "ab"]
        parts = [rings[0], rings[1][:, [0, 2, 1]] + [1, 0, 0]]
        width = between(random, 0.02, 0.14)
        return _stacked(random, [part + random.normal(0, width, (n, 3)) for part in parts])
    if kind == 1:
        shell, core = random.normal(size=(2, n, 3))
        shell *= random.normal(1, 0.04, (n, 1)) / np.linalg.norm(shell, axis=1, keepdims=True)
        return _stacked(random, [shell, core * between(random, 0.05, 0.18)])
    X, y = scene(random)
    return np.column_stack([X, random.normal(0, _spacing(X) * between(random, 0.1, 1), len(X))]), y


SHAPES: list[tuple[Callable[[Generator], Labelled], int]] = [
    (figure, 4),
    (scene, 6),
    (crowd, 7),
    (stripes, 2),
    (spirals, 2),
    (nested, 2),
    (touching, 3),
    (spots, 1),
    (walks, 1),
    (wreath, 1),
    (solids, 1),
]
"""Each kind, and how many of it a round of examples holds."""
