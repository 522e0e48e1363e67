"""The canonical order of a space's rows, which settles ties and samples."""

import numpy as np

from mergetree.runtime.arrays import Indices
from mergetree.space.abundances import Abundances
from mergetree.space.bits import Bits
from mergetree.space.borrowed import Borrowed
from mergetree.space.metrics import Objects, Space
from mergetree.space.mixed import Mixed
from mergetree.space.numbers import canonical_order
from mergetree.space.periodic import Periodic
from mergetree.space.points import Points
from mergetree.space.sparse import SparseRows


def content_order(space: Space) -> Indices:
    """Order the rows by their content. Given distances have none, and keep their order."""
    if isinstance(space, Points) and space.columns is not None:
        return canonical_order(np.hstack([space.rows, space.columns]))
    if isinstance(space, Points | Periodic | Bits | Abundances):
        return canonical_order(space.rows)
    if isinstance(space, Borrowed):
        return canonical_order(space.components[space.chosen])
    if isinstance(space, Mixed):
        return canonical_order(np.nan_to_num(space.rows, nan=-1))
    if isinstance(space, Objects) and space.origin.n_columns:
        return canonical_order(np.array(space.items))
    if not isinstance(space, SparseRows):
        return np.arange(len(space))
    starts, columns, values = space.rows
    keys = [part.tobytes() for part in np.split(np.column_stack([columns, values]), starts[1:-1])]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__))
