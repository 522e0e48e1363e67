"""The door: from the caller's data and options to a space."""

from typing import Any

from mergetree.errors import InputError
from mergetree.runtime.choices import choose
from mergetree.space.points import FOLDS, Points, make_points
from mergetree.space.scaling import scale_method

Metric = str
METRICS = (*FOLDS, "cosine", "haversine")


def make_space(data: Any, metric: str, scale: str | None) -> Points:
    """Check the data and the options, and wrap them for an engine."""
    name, method = choose("metric", metric, METRICS), scale_method(scale)
    if method and name == "haversine":
        raise InputError(f"The metric {name!r} cannot be scaled. Leave out scale.")
    return make_points(data, name, method)
