"""Coordinates for rows of any kind, and what they show of the data's dimension."""

from typing import NamedTuple

import numpy as np

from mergetree.clusters.auto import thresholds
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import TiledSpace, distances_between

_LANDMARKS, _MOST_CELLS = 512, 2**25
_PROBES, _PATCH, _SEARCHED = 32, 128, 20_000
_FEW = 24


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


def intrinsic_dimension(lengths: Floats) -> float:
    """Estimate the dimension from how fast the neighbours' distances grow (Levina and Bickel)."""
    lengths = lengths[:: len(lengths) // _SEARCHED + 1, :10]
    furthest = np.where(lengths < np.inf, lengths, 0).max(axis=1, keepdims=True)
    is_used = (lengths[:, 1:] < np.inf) & (lengths[:, :-1] > 0)
    growth = np.log(furthest.repeat(is_used.sum(axis=1)) / lengths[:, :-1][is_used])
    return max(1 / float(growth.mean()), 1.0) if growth.any() else 1.0


def is_shape(points: Floats) -> bool:
    """Say whether the points fill three dimensions at most, or lie along a curve or a surface.

    Noise hides a surface from the nearest neighbours, and bends hide it from afar. So patches of
    several sizes are tried, and it is enough that those of one size are flat.
    """
    if min(points.shape) <= 3:
        return True
    sample = points[:: len(points) // min(_SEARCHED, 2**20 // points.shape[1] + 256) + 1]
    sample = sample - np.median(sample, axis=0)
    probes = sample[:: len(sample) // _PROBES + 1]
    nearest = (np.einsum("ij,ij->i", sample, sample) - 2 * probes @ sample.T).argsort(kind="stable")
    size, faint_scales = len(sample) // 3, 0
    while size >= 2 * thresholds.LEAST_SIZE:
        patches = sample[nearest[:, : size : size // _PATCH + 1]]
        variances = principal_variances(patches)
        noise = np.median(variances, axis=1) if variances.shape[1] >= 10 else 0
        if _are_flat(variances, noise) and (size < _FEW or _are_unbroken(patches)):
            # Two touching clouds are flat too once the noise is taken off, but at one size only.
            faint_scales += 1
            if faint_scales > 1 or _are_flat(variances, 0):
                return True
        size //= 3
    return False


def _are_flat(variances: Floats, noise: Floats | float) -> bool:
    """Noise is alike along all axes. A third axis that stands out of it counts double."""
    first, third, later = variances[:, 0], variances[:, 2], variances[:, :5].min(axis=1)
    thickness = (1 + (third > 2 * later)) * (third - noise) / (first - noise).clip(1e-300)
    return bool(np.median(thickness) < thresholds.FLAT)


def _are_unbroken(patches: Floats) -> bool:
    """Two clouds far apart look flat too. But a tenth of their rows span a third of the length."""
    centred = patches - patches.mean(axis=1, keepdims=True)
    along = np.sort(np.linalg.eigh(centred @ centred.mT)[1][..., -1])
    tenth = along.shape[1] // 10 + 1
    widest = (along[:, tenth:] - along[:, :-tenth]).max(axis=1)
    return bool(np.median(widest / np.ptp(along, axis=1).clip(1e-300)) < 1 / 3)


def principal_variances(patches: Floats) -> Floats:
    """Give the sums of squares along the principal axes of each patch of rows, descending."""
    centred = patches - patches.mean(axis=-2, keepdims=True)
    if centred.shape[-1] < centred.shape[-2]:
        centred = centred.mT
    return np.linalg.eigvalsh(centred @ centred.mT)[..., ::-1].clip(0)
