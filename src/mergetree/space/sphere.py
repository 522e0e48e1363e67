"""Places on the globe: their columns' names, and their unit vectors."""

import re
from collections.abc import Sequence

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats

LATITUDE = re.compile(
    r"(.*[\W_]|decimal)?lat([\W_].*)?|.*latitude([\W_].*)?|dec(lination)?([_ ]?(deg|j2000))?",
    re.IGNORECASE,
)
LONGITUDE = re.compile(
    r"(.*[\W_]|decimal)?(lng|lon|long)([\W_].*)?|.*longitude([\W_].*)?"
    r"|(ra|right[_ ]?ascension)([_ ]?(deg|j2000))?",
    re.IGNORECASE,
)
MAP_X, MAP_Y = (re.compile(rf"(point_)?{axis}(_?coord(inate)?)?", re.IGNORECASE) for axis in "xy")


def names_places(names: Sequence[str]) -> bool:
    """Say whether these are the names of a latitude and a longitude, in that order."""
    return len(names) == 2 and bool(LATITUDE.fullmatch(names[0]) and LONGITUDE.fullmatch(names[1]))


def refuse_swapped(names: Sequence[str]) -> None:
    """Go by the names, since swapped columns often stay within range."""
    is_xy = len(names) == 2 and MAP_X.fullmatch(names[0]) and MAP_Y.fullmatch(names[1])
    if is_xy or (names_places(names[::-1]) and not names_places(names)):
        raise InputError(f"The columns look swapped. Latitude comes first: {names[1]},{names[0]}")


def on_sphere(degrees: Floats) -> Floats:
    """Turn latitudes and longitudes into unit vectors."""
    if degrees.shape[1] != 2:
        raise InputError(
            "Haversine distance needs two columns, latitude and longitude in degrees, "
            f"not {degrees.shape[1]}."
        )
    for values, name, limit, hint in (
        (degrees[:, 0], "latitude", 90, "Are the columns swapped? Latitude comes first."),
        (degrees[:, 1], "longitude", 360, "Give it in degrees."),
    ):
        row = int((np.abs(values) > limit).argmax())
        if abs(values[row]) > limit:
            problem = f"The {name} {values[row]:.10g} in row {row} is beyond {limit} degrees."
            raise InputError(f"{problem} {hint}", row)
    latitude, longitude = degrees.T
    # In this form each pole is one point, and so are the longitudes 180 and -180.
    longitude = np.radians(longitude - 360 * (longitude >= 180) + 360 * (longitude < -180))
    width = np.sin(np.radians(90 - np.abs(latitude)))
    height = np.sin(np.radians(latitude))
    return np.column_stack([width * np.cos(longitude), width * np.sin(longitude), height])
