"""How far a tree's heights can move when its data are off by a stated error.

Every height is built from distances by max and min alone, so it moves no further than they do.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats
from mergetree.runtime.choices import choose, positive
from mergetree.space.numbers import as_real
from mergetree.space.origin import Origin
from mergetree.space.points import CORRELATIONS

_POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": math.inf, "cosine": 2, "haversine": 1}
_KM_PER_DEGREE = 111.2  # Rounded up.
_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Drift:
    """Heights move by at most ``delta`` on a scale that is their own, or the angle under cosine.

    ``relative`` and ``absolute`` cover the rounding of this tree and of one built anew.
    """

    delta: float
    error_per_delta: float
    relative: float
    absolute: float = 0.0
    is_angular: bool = False

    def bracket(self, heights: Any) -> tuple[Floats, Floats]:
        """Bound the heights that these can become. A lower bound may be negative."""
        low, high = self._below(heights) - self.delta, self._above(heights) + self.delta
        if not self.is_angular:
            return low, high
        return tuple(np.sign(a) * 2 * np.sin(a.clip(max=np.pi) / 2) ** 2 for a in (low, high))

    def room(self, lower: Any, upper: Any) -> Floats:
        """Find the largest delta below which the first height stays under the second."""
        with np.errstate(invalid="ignore"):
            return np.fmax((self._below(upper) - self._above(lower)) / 2, 0)

    def error_for(self, delta: Floats) -> Floats:
        """Turn a delta into the error that causes it, in the units that the error was given in."""
        if self.is_angular:
            delta = np.where(delta < np.inf, 2 * np.sin(delta.clip(max=np.pi) / 2), delta)
        with np.errstate(invalid="ignore"):
            return np.where(delta < np.inf, delta * self.error_per_delta, delta)

    def _below(self, heights: Any) -> Floats:
        level = self._on_scale(heights)
        return level * (1 - np.sign(level) * self.relative) - self.absolute

    def _above(self, heights: Any) -> Floats:
        level = self._on_scale(heights)
        return level * (1 + np.sign(level) * self.relative) + self.absolute

    def _on_scale(self, heights: Any) -> Floats:
        level = np.asarray(heights, float)
        if not self.is_angular:
            return level
        return np.where(level < np.inf, 2 * np.arcsin(np.sqrt(level.clip(0, 2) / 2)), level)


def takes_point_errors(origin: Origin) -> bool:
    """Say whether an error in a row bounds the error of its distances."""
    return origin.kind == "field" or origin.metric in (*_POWERS, "jaccard")


def has_columns(origin: Origin) -> bool:
    """Say whether the error can be given column by column."""
    return origin.kind != "field" and origin.metric in _POWERS


def distance_drift(origin: Origin, delta: float) -> Drift:
    """Each distance, or each value of a field, is off by at most delta."""
    relative, absolute = _rounding(origin)
    return Drift(delta * (1 + relative), 1.0, relative, absolute)


def point_drift(origin: Origin, error: float) -> Drift:
    """Each row is off by at most the error: a distance, or under Jaccard a number of bits."""
    if not takes_point_errors(origin):
        raise InputError(
            f"Under the metric {origin.metric!r}, nothing ties a row's error to its distances. "
            "Give distance_error instead."
        )
    if origin.kind == "field":
        return distance_drift(origin, error)
    relative, absolute = _rounding(origin)
    inflated, smallest = error * (1 + relative), origin.smallest_row
    if origin.metric == "jaccard":
        if error % 1:
            raise InputError(
                f"Under Jaccard or Tanimoto the error is a whole number of wrong bits, not {error}."
            )
        delta = min(2 * inflated / smallest, 1.0) if smallest else min(error, 1.0)
        return Drift(delta, smallest / 2, relative)
    if origin.metric == "cosine":
        delta = 2 * math.asin(min(inflated / smallest, 1))
        # Near opposite directions, a rounding of the distance moves the angle by its root.
        return Drift(delta, smallest / 2 * (1 - relative), relative, 2 * math.sqrt(absolute), True)
    return Drift(2 * inflated, 0.5, relative, absolute)


def _rounding(origin: Origin) -> tuple[float, float]:
    """Bound the rounding of two computations of a distance, and of the coordinates behind them."""
    relative = (origin.n_columns + 8) * _EPSILON
    if origin.metric in (*CORRELATIONS, "gower", "braycurtis"):
        return relative, 4 * relative  # They are sums of differences of numbers up to 1.
    if not has_columns(origin):
        return relative, 0.0
    if origin.metric == "haversine":
        return relative, 1e-7
    size = origin.largest_value
    if origin.scaling:
        size += float(np.abs(np.divide(origin.scaling.centre, origin.scaling.divisor)).max())
    moved = 4 * _EPSILON * size * origin.n_columns ** (1 / _POWERS[origin.metric])
    if origin.metric == "cosine":
        return relative, 4 * (relative + moved / origin.smallest_row)
    return relative, moved


def point_error(origin: Origin, column_errors: Any) -> float:
    """Bound how far a row moves, after scaling, when each column is off by its own error."""
    if not has_columns(origin):
        instead = "error" if takes_point_errors(origin) else "distance_error"
        raise InputError(f"This tree's error cannot be given by column. Give {instead} instead.")
    given = _by_column(origin, column_errors)
    errors = np.array([positive("A column's error", e, or_zero=True) for e in given])
    if origin.log_floors:
        floors = np.array(origin.log_floors)
        is_logged = floors > 0
        is_unbounded = is_logged & (errors >= floors)
        if is_unbounded.any():
            name = origin.column_names[is_unbounded.argmax()]
            raise InputError(
                f"The error in {name!r} reaches its least value, so it bounds no logarithm."
            )
        errors[is_logged] = -np.log1p(-errors[is_logged] / floors[is_logged])
    moves = errors / _column_units(origin)
    largest = moves.max()  # Dividing by it keeps the powers from vanishing.
    return float(largest and largest * np.linalg.norm(moves / largest, _POWERS[origin.metric]))


def column_shares(origin: Origin, error: float) -> Floats:
    """Share a row's error evenly among the scaled columns, and give it in their own units."""
    shares = error * _column_units(origin) / origin.n_columns ** (1 / _POWERS[origin.metric])
    floors = np.array(origin.log_floors or [0] * len(shares))
    return np.where(floors > 0, -np.expm1(-shares) * floors, shares)


def _column_units(origin: Origin) -> Floats:
    unit = 1 / _KM_PER_DEGREE if origin.metric == "haversine" else 1.0
    return np.array(origin.scaling.divisor if origin.scaling else [unit] * origin.n_columns)


def _by_column(origin: Origin, errors: Any) -> list[Any]:
    if hasattr(errors, "items"):
        names = origin.column_names or tuple(map(str, range(origin.n_columns)))
        named = {choose("column", str(name), names): error for name, error in errors.items()}
        if missing := [name for name in names if name not in named]:
            raise InputError(
                f"No error is given for the column {missing[0]!r}. Give 0 for an exact column."
            )
        return [named[name] for name in names]
    values = as_real(errors)
    if values.shape not in ((), (origin.n_columns,)):
        raise InputError(f"The tree has {origin.n_columns} columns, but {values.size} errors came.")
    return list(np.broadcast_to(values, origin.n_columns).tolist())
