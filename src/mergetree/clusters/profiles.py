"""The columns in which some rows differ from others."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Indices
from mergetree.space.metrics import Space, spatial_rows

_MOST = 3


class Trait(NamedTuple):
    """A column's name or number, and by how many standard deviations it lies higher."""

    column: str
    deviations: float


def traits(space: Space, groups: Iterable[Indices], reference: Indices) -> list[list[Trait]]:
    """Name the few columns whose mean in each group is furthest from the reference rows'."""
    rows, origin = spatial_rows(space), space.origin
    if rows is None or origin.metric in ("haversine", "cosine"):
        return [[] for _ in groups]
    centre, spread = rows[reference].mean(axis=0), rows[reference].std(axis=0)
    spread = np.where(spread > 1e-12 * np.abs(centre), spread, rows.std(axis=0))
    names = origin.column_names or [f"column {number}" for number in range(rows.shape[1])]
    found = []
    for group in groups:
        shifts = (rows[group].mean(axis=0) - centre) / np.where(spread > 0, spread, np.inf)
        largest = np.argsort(-np.abs(shifts), kind="stable")[:_MOST]
        marked = largest[np.abs(shifts[largest]) > np.abs(shifts).max() / 2]
        found.append([Trait(names[column], float(shifts[column])) for column in marked])
    return found
