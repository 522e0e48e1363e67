"""Flat maps of rows: principal components, and Sammon's nonlinear map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.choices import whole_number
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.metrics import Metric, Space, make_space
from mergetree.space.numbers import read_floats
from mergetree.space.order import content_order
from mergetree.space.points import make_points
from mergetree.space.scaling import scale_method
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import distances_between

_ALL_ROWS, _LANDMARKS, _STEPS, _PLACING_STEPS = 2000, 500, 150, 12


@dataclass(frozen=True, eq=False)
class Map:
    """A place for each row. ``np.asarray`` gives the points.

    Attributes
    ----------
    explained
        For principal components, each axis's share of the variance.
    stress
        For Sammon's map, its stress; with landmarks, on a sample of all rows.
    """

    points: Floats
    explained: Floats | None = None
    stress: float | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.points, dtype=dtype, copy=copy)


def pca_map(X: Any, n_components: int = 2, *, scale: str | None = None) -> Map:
    """Project the rows on their leading principal axes.

    Parameters
    ----------
    X, scale
        Dense rows, and how to scale their columns, as in ``spanning_tree``.
    n_components
        The number of axes.

    Returns
    -------
    Map
        The ``points``, and the share of the variance that each axis has ``explained``.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.pca_map([[0, 0], [3, 4], [6, 8]]).points[:, 0].round(9).tolist()
    [-5.0, 0.0, 5.0]
    """
    count = whole_number("n_components", n_components, 1)
    method = scale_method(scale)
    rows = make_points(X, "euclidean", method).rows if method else read_floats(X)
    size = np.abs(rows).max() or 1
    centred = rows / size
    centred -= centred.mean(axis=0)
    is_wide = centred.shape[1] > len(centred)
    gram = centred @ centred.T if is_wide else centred.T @ centred
    variances, axes = _leading(gram, count)
    points = axes * np.sqrt(variances) if is_wide else centred @ axes
    return Map(points * size, variances / (np.trace(gram) or 1))


def _leading(gram: Floats, count: int) -> tuple[Floats, Floats]:
    """Give the largest eigenvalues and their vectors, padded with zeros."""
    values, vectors = eigh(gram, subset_by_index=(max(len(gram) - count, 0), len(gram) - 1))
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), range(len(values))])
    padding = (0, count - len(values))
    return np.pad(values[::-1].clip(0), padding), np.pad(vectors[:, ::-1], [(0, 0), padding])


def sammon_map(
    X: Any, n_components: int = 2, *, metric: Metric = "euclidean", scale: str | None = None
) -> Map:
    """Place the rows so that their distances, the short ones above all, are kept.

    It starts from classical scaling, and ends in a local minimum of the stress. Above 2,000 rows
    it maps 500 landmarks, and places the other rows among them.

    Parameters
    ----------
    X, metric, scale
        As in ``spanning_tree``.
    n_components
        The number of axes.

    Returns
    -------
    Map
        The ``points``, and the ``stress`` that is left. 0 means that all distances are kept.

    Examples
    --------
    >>> import mergetree as mt
    >>> round(9 * mt.sammon_map([1, 1, 1], 1, metric="precomputed").stress, 6)
    1.0
    """
    with Pool(None, serial=callable(metric)) as pool:
        space = make_space(X, metric, scale, pool)
        return sammon_of(space, whole_number("n_components", n_components, 1), pool)


def sammon_of(space: Space, count: int, pool: Pool) -> Map:
    """Map a space."""
    if isinstance(space, Graph):
        raise InputError("Sammon's map needs all distances, and a graph has only some.")
    order = np.random.default_rng(0).permutation(content_order(space))
    landmarks = order[: _ALL_ROWS if len(order) <= _ALL_ROWS else _LANDMARKS]
    distances = distances_between(space, landmarks, landmarks)
    unit = distances.max() or 1
    if unit == np.inf:
        raise InputError("Sammon's map needs all distances, and some are infinite.")
    points = np.empty((len(space), count))
    points[landmarks] = anchors = _relaxed(distances / unit, count)

    def place(rows: Array) -> None:
        points[rows] = _placed(distances_between(space, rows, landmarks) / unit, anchors)

    pool.map(place, chop(order[len(landmarks) :], 256), "Placing rows")
    sample = order[-_ALL_ROWS:]
    if len(landmarks) < len(order):
        distances = distances_between(space, sample, sample)
    distances = distances / unit
    stress = _stress(points[sample], distances, _stress_weights(distances))[0]
    return Map(points * unit, stress=stress)


def _stress_weights(distances: Floats) -> Floats:
    divisors = distances * distances.sum()
    return np.divide(1, divisors, out=np.zeros_like(distances), where=distances > 0)


def _stress(points: Floats, distances: Floats, weights: Floats) -> tuple[float, Floats]:
    mapped = cdist(points, points)
    pulls = weights * (mapped - distances)
    stress = float(np.vdot(pulls, mapped) - np.vdot(pulls, distances))
    pulls /= np.maximum(mapped, 1e-12)
    return stress, 4 * (pulls.sum(axis=1)[:, None] * points - pulls @ points)


def _relaxed(distances: Floats, count: int) -> Floats:
    from scipy.optimize import minimize  # Slow to import.

    squares = distances**2
    gram = (squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares - squares.mean()) / 2
    values, vectors = _leading(gram, count)
    # Rows that start on one spot would feel no force to part them.
    start = vectors * np.sqrt(values) + np.random.default_rng(0).normal(0, 1e-9, vectors.shape)
    weights = _stress_weights(distances)

    def objective(flat: Floats) -> tuple[float, Floats]:
        stress, gradient = _stress(flat.reshape(start.shape), distances, weights)
        return stress, gradient.ravel()

    limits = {"maxiter": _STEPS, "ftol": 1e-7, "gtol": 1e-10}
    found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=limits)
    return found.x.reshape(start.shape)


def _placed(distances: Floats, anchors: Floats) -> Floats:
    """Lower each row's own stress against the landmarks, by majorisation from the nearest."""
    points, weights = anchors[distances.argmin(axis=1)], 1 / np.maximum(distances, 1e-12)
    centres, total = weights @ anchors, weights.sum(axis=1)[:, None]
    for _ in range(_PLACING_STEPS):
        mapped = cdist(points, anchors)
        pushes = np.divide(distances > 0, mapped, out=np.zeros_like(mapped), where=mapped > 1e-12)
        points = (centres + pushes.sum(axis=1)[:, None] * points - pushes @ anchors) / total
    return points
