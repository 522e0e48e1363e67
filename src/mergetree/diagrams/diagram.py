"""A multiset of (birth, death) dots that knows its units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats, frozen_view
from mergetree.runtime.choices import choose
from mergetree.space.numbers import as_real

UNITS = ("radius", "distance", "value")


@dataclass(frozen=True, eq=False, repr=False)
class Diagram:
    """A mergegram or a persistence diagram. ``np.asarray(diagram)`` gives its dots.

    A field's dots fall from birth to death, and GUDHI and persim take such dots for none. So the
    array holds them negated: the diagram of the lower level sets of minus the field.

    Attributes
    ----------
    dots
        (k, 2) births and deaths, a row for each cluster, in no promised order.
    units
        ``"radius"`` (half the distance), ``"distance"``, or a field's ``"value"``.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.bottleneck(mt.Diagram([[0, 1]]), mt.Diagram([[0, 1.25]]))
    0.25
    """

    dots: Floats
    units: str = "radius"

    def __post_init__(self) -> None:
        object.__setattr__(self, "dots", frozen_view(as_dots(self.dots)))
        object.__setattr__(self, "units", choose("units", self.units, UNITS))

    def __repr__(self) -> str:
        return f"Diagram({len(self)} dots, units={self.units!r})"

    def __len__(self) -> int:
        return len(self.dots)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        dots = 0.0 - self.dots if self.units == "value" else self.dots
        return np.array(dots, dtype=dtype, copy=copy)


def as_dots(data: Any) -> Floats:
    """Check that the data are (birth, death) rows."""
    dots = as_real(data.dots if isinstance(data, Diagram) else data).astype(float, copy=False)
    if dots.size == 0:
        return dots.reshape(0, 2)
    if dots.ndim != 2 or dots.shape[1] != 2:
        raise InputError(f"A diagram is (birth, death) rows, but this has shape {dots.shape}.")
    if np.isnan(dots).any():
        row = int(np.isnan(dots).argmax()) // 2
        raise InputError(f"Found NaN in row {row} of a diagram. Use inf for 'never dies'.", row)
    return dots


def differences(a: Floats, b: Floats) -> Floats:
    """Compute |a - b|, where equal infinities differ by 0."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(a == b, 0.0, np.abs(a - b))


def half_lives(dots: Floats) -> Floats:
    """Give each dot's cost of being left out of a matching."""
    return differences(dots[:, 0], dots[:, 1]) / 2


def pair_costs(a: Floats, b: Floats) -> Floats:
    """Give the cost of matching each dot of a with the same row of b."""
    return np.maximum(*differences(a, b).T)
