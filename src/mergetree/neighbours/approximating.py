"""When clusters are found from approximate lists of neighbours, and how the rows are then held."""

from typing import Any

import numpy as np

from mergetree.neighbours.thresholds import AXES
from mergetree.runtime.threads import Pool
from mergetree.space.borrowed import Borrowed, borrowed
from mergetree.space.metrics import Space
from mergetree.space.norms import HALF
from mergetree.space.points import Points
from mergetree.spanning.tiles.nearby import Sketched
from mergetree.spanning.tiles.snapping import MAX_COLUMNS, RADIUS
from mergetree.spanning.tiles.tilers import distances_between

_MOST_EXACT_ROWS, _MANY_COLUMNS = 40_000, 16
"""Up to so many rows of many columns, the exact search takes no longer than the judge. For each
two columns fewer, the rows may be twice as many."""
_FEWEST_COLUMNS = 6
_FEWEST_BORROWED_COLUMNS = 129
"""Fewer are weighed one by one, and take little memory."""
_PROBES, _STEPS_BETWEEN_ROWS = 256, 500


def is_approximated(space: Space, exact: bool | None) -> bool:
    """Unless told, decide by the input's shape alone."""
    columns = space.origin.n_columns
    most = _MOST_EXACT_ROWS * 2 ** (max(_MANY_COLUMNS - columns, 0) / 2)
    is_large = columns >= _FEWEST_COLUMNS and len(space) > most
    is_sortable = space.is_spatial if isinstance(space, Points) else isinstance(space, Sketched)
    return is_sortable and (is_large if exact is None else not exact)


def kept_as_given(data: Any, metric: str, exact: bool | None, pool: Pool) -> Borrowed | None:
    """Borrow a large and wide array, if 16 bits can tell its neighbours apart."""
    if exact or pool.device is not None:
        return None
    if not isinstance(data, np.ndarray) or data.ndim != 2 or len(data) <= _MOST_EXACT_ROWS:
        return None
    is_wide = _FEWEST_BORROWED_COLUMNS <= data.shape[1] <= MAX_COLUMNS
    if not is_wide or (space := borrowed(data, metric, AXES, pool)) is None:
        return None
    probes = space.components[:, 0].argsort()[:: len(space) // _PROBES]
    distances = distances_between(space, probes, probes)
    nearest = np.quantile(
        np.where(distances > 0, distances, np.inf).min(axis=1), 0.1, method="lower"
    )
    length = np.sqrt(2 * nearest) if space.norm.key == HALF else nearest
    return space if length > _STEPS_BETWEEN_ROWS * space.radius / RADIUS else None
