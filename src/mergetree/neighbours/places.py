"""Coordinates for rows of any kind."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mergetree.neighbours import thresholds
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.rowwise import by_parts
from mergetree.runtime.threads import Pool
from mergetree.space.borrowed import Borrowed
from mergetree.space.given import Graph
from mergetree.space.metrics import Space, spatial_rows
from mergetree.space.norms import EARTH_RADIUS_KM
from mergetree.space.points import ANGLES
from mergetree.space.sparse import SparseRows
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import TiledSpace, distances_between

_LANDMARKS, _MOST_CELLS = 512, 2**25
_SPARE_AXES = 16
"""Subspace iteration finds the leading axes better with a few more than are wanted."""
_SPARSE_AXES = 64
_FITTED_ROWS = 2000
_DIFFUSED_AXES, _DIFFUSIONS = 24, 10


class Places(NamedTuple):
    """Points whose Euclidean distances stand for the rows' distances, raised to a power."""

    points: Floats
    power: float
    """1, or 1/2 for distances that behave as squares, as the cosine's does."""
    unit: float = 1.0
    """The distance between rows whose places are 1 apart."""

    def distance(self, length: float) -> float:
        """Turn a length among the places into the rows' own distance."""
        return self.unit * length ** (1 / self.power)


def own_places(space: Space, pool: Pool) -> Places | None:
    """Give the rows themselves, if they are points, or the components of borrowed ones."""
    points = spatial_rows(space)
    if isinstance(space, Borrowed):
        points = np.empty((len(space), space.components.shape[1]))
        by_parts(lambda part: space.components.take(space.chosen[part], 0), points, pool)
    if points is None:
        return None
    if space.origin.metric in ANGLES:
        return Places(points, 0.5, 0.5)
    return Places(points, 1, EARTH_RADIUS_KM if space.origin.metric == "haversine" else 1)


def places_of(space: Space, order: Indices, pool: Pool) -> Places | None:
    """Place rows that are no points. ``order`` is canonical, and a graph's rows get no places."""
    if isinstance(space, Graph):
        return None
    if isinstance(space, SparseRows) and space.origin.metric in ("euclidean", "cosine"):
        return _sparse_places(space, order)
    return landmark_places(space, order, pool)


def _sparse_places(space: SparseRows, order: Indices) -> Places:
    """Project on the leading axes. Few documents share a word with any landmark."""
    starts, columns, values = space.rows
    rows = csr_array((values, columns, starts))[order]
    points = np.random.default_rng(0).normal(size=(len(order), _SPARSE_AXES))
    for _ in range(4):
        points = rows @ np.linalg.qr(rows.T @ points)[0]
    points = points[order.argsort()]
    if space.origin.metric == "cosine":
        return Places(points, 0.5, 0.5)
    return Places(points, 1, float(np.ldexp(1.0, space.exponent)))


def landmark_places(space: TiledSpace, order: Indices, pool: Pool) -> Places | None:
    """Place the rows by their distances to an even sample of ``order``: classical scaling.

    That is exact for Euclidean distances in fewer dimensions than there are landmarks. Infinite
    distances allow no places.
    """
    landmarks = order[:: -(-len(order) // _LANDMARKS)].copy()
    among = distances_between(space, landmarks, landmarks)
    unit = among.max() or 1.0
    if unit == np.inf:
        return None
    spectra = {power: _spectrum((among / unit) ** (2 * power)) for power in (1.0, 0.5)}
    # The wrong power bends the points into many more dimensions, real or imaginary.
    power = min(spectra, key=lambda p: np.abs(spectra[p][0]).sum() / (spectra[p][0][0] or 1))
    values, vectors = spectra[power]
    count = min(int((values > thresholds.TIE * values[0]).sum()), _MOST_CELLS // len(order))
    if not count:
        return Places(np.zeros((len(order), 1)), 1.0)
    axes = vectors[:, :count] / (-2 * np.sqrt(values[:count]))
    points = np.empty((len(order), count))

    def place(rows: Indices) -> bool:
        is_all = len(landmarks) == len(order)
        distances = among if is_all else distances_between(space, rows, landmarks)
        with np.errstate(all="ignore"):
            points[rows] = (distances / unit) ** (2 * power) @ axes
        return bool(np.abs(points[rows]).max() < 1e100)

    return Places(points, power, unit) if all(pool.map(place, chop(order, _LANDMARKS))) else None


def _spectrum(squares: Floats) -> tuple[Floats, Floats]:
    means = squares.mean(axis=0)
    values, vectors = np.linalg.eigh((means + means[:, None] - squares - means.mean()) / 2)
    return values[::-1], vectors[:, ::-1]


def diffused_places(graph: Any, random: np.random.Generator) -> Floats:
    """Place a graph's rows by smoothing random values along its edges, so that groups agree."""
    points = random.normal(size=(graph.shape[0], _DIFFUSED_AXES))
    degrees = graph.sum(axis=1)[:, None].clip(1e-300)
    for _ in range(_DIFFUSIONS):
        points = (points + 2 * (graph @ points) / degrees) / 3
    return points


def principal_components(points: Floats, count: int, rounds: int = 2) -> Floats:
    """Give up to so many components. They do not hang on how the columns are ordered or turned."""
    centre = points.mean(axis=0)
    if min(points.shape) > count + 2 * _SPARE_AXES:
        sample = points[:: len(points) // _FITTED_ROWS + 1] - centre
        axes = sample[np.linspace(0, len(sample) - 1, count + _SPARE_AXES).astype(int)].T
        for _ in range(rounds):
            axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
        points = points @ axes - centre @ axes
    else:
        points = points - centre
    is_wide = points.shape[1] > len(points)
    values, vectors = np.linalg.eigh(points @ points.T if is_wide else points.T @ points)
    kept = max(min(int((values > thresholds.TIE**2 * values[-1]).sum()), count), 1)
    values, vectors = values[::-1][:kept], vectors[:, ::-1][:, :kept]
    found = vectors * np.sqrt(values.clip(0)) if is_wide else points @ vectors
    return found * np.where(np.sqrt(np.arange(len(found))) @ found < 0, -1, 1)
