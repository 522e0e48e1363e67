"""Put columns on a common scale, with the same result for any order of the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mergetree.runtime.arrays import Floats
from mergetree.runtime.choices import choose
from mergetree.runtime.memory import require_memory
from mergetree.space.numbers import Numbers


@dataclass(frozen=True)
class Scaling:
    """Each column became ``(value - centre) / divisor``. A constant one has the divisor 1.

    A column's weight is part of its divisor, which is all that the method "none" has.
    """

    method: str
    centre: tuple[float, ...]
    divisor: tuple[float, ...]

    @classmethod
    def from_saved(cls, fields: dict[str, Any]) -> "Scaling":
        """Check what JSON gave."""
        centre, divisor = np.array([fields["centre"], fields["divisor"]], float).tolist()
        return cls(
            choose("scale", fields["method"], ("none", *SCALINGS)), tuple(centre), tuple(divisor)
        )


SCALINGS = ("zscore", "range", "robust")


def scale_method(scale: object) -> str | None:
    """Check the ``scale`` option."""
    method = choose("scale", scale, ("none", *SCALINGS))
    return None if method == "none" else method


def scale_columns(
    numbers: Numbers, method: str, weights: Floats | None = None
) -> tuple[Floats, Scaling]:
    """Return the scaled rows, and how they were scaled."""
    values = numbers.values if numbers.leftovers is None else numbers.values + numbers.leftovers
    require_memory(values.nbytes, "Scaling the columns")
    # Bringing each column near 1 by a power of two is exact, and keeps its squares finite.
    exponent = np.frexp(np.maximum(values.max(axis=0), -values.min(axis=0)))[1]
    scaled = np.ldexp(values, -exponent)
    centre, divisor = np.array([_statistics(column, method, weights) for column in scaled.T]).T
    constant = divisor == 0
    scaled -= centre
    scaled /= np.where(constant, np.ldexp(1.0, -exponent) if method == "none" else 1, divisor)
    with np.errstate(over="ignore"):
        centre = np.ldexp(centre, exponent) + numbers.offset
        divisor = np.where(constant, 1, np.ldexp(divisor, exponent))
    return scaled, Scaling(method, tuple(centre.tolist()), tuple(divisor.tolist()))


def _statistics(column: Floats, method: str, weights: Floats | None) -> tuple[float, float]:
    low, high = column.min(), column.max()
    if method == "none":
        return low, 0.0
    if method == "range" or low == high:
        return low, high - low
    if method == "robust":
        lower, median, upper = _quartiles(column, weights)
        # A column that is mostly one value has no range between its quartiles.
        return median, upper - lower or _statistics(column, "zscore", weights)[1]
    if weights is not None:
        mean = np.average(column, weights=weights)
        return float(mean), np.sqrt(np.average((column - mean) ** 2, weights=weights))
    rise = np.sort(column) - low  # Sums of sorted values do not depend on the order of the rows.
    return low + rise.mean(), rise.std()


def _quartiles(column: Floats, weights: Floats | None) -> Floats:
    """Give the quartiles of the column with each value repeated as often as its weight says."""
    if weights is None:
        return np.quantile(column, [0.25, 0.5, 0.75])
    order = column.argsort()
    ends = weights[order].cumsum()
    places = np.array([0.25, 0.5, 0.75]) * (ends[-1] - min(weights.min(), 1))
    below, above = (
        column[order[ends.searchsorted(p, "right").clip(max=len(ends) - 1)]]
        for p in (np.floor(places), np.ceil(places))
    )
    return below + places % 1 * (above - below)
