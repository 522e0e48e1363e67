"""What the workers run: plain functions around the tile engine."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, frozen_view
from mergetree.runtime.blas import one_blas_thread
from mergetree.runtime.threads import Pool
from mergetree.space.bits import Bits
from mergetree.space.metrics import Metric, Objects, make_space
from mergetree.space.norms import CAREFUL
from mergetree.space.origin import Origin
from mergetree.space.points import Points
from mergetree.spanning.tiles.blocks import Division, bound_blocks, divide
from mergetree.spanning.tiles.survey import Query, QueryResult, answer
from mergetree.spanning.tiles.tilers import tilers_for


class Band(NamedTuple):
    """Consecutive rows, checked and divided into blocks."""

    space: Points | Bits | Objects
    division: Division
    rows: Array | None
    """The rows as they came, where their form depends on their values and so differs by band."""


def prepare(rows: Any, first_row: int, metric: Metric) -> Band | InputError:
    """Check a band. An error is returned, since a raised one would be logged by the worker too."""
    with Pool(1) as pool, one_blas_thread():
        try:
            space = make_space(rows, metric, None, pool)
        except InputError as error:
            return error if error.row is None else error.renumbered(first_row + error.row)
        assert isinstance(space, Points | Bits | Objects)
        is_wide = (rows.dtype.kind in "iu" and rows.dtype.itemsize == 8) or rows.dtype.itemsize > 8
        varies = space.origin.metric == "hamming" or (is_wide and isinstance(space, Points))
    return band_of(space)._replace(rows=rows if varies else None)


def band_of(space: Points | Bits | Objects) -> Band:
    """Divide checked rows into blocks."""
    space = replace(space, columns=None) if isinstance(space, Points) else space
    with Pool(1) as pool, one_blas_thread():
        division = divide(space, pool)
        # Otherwise bounds would cost each task more than they save.
        is_bounded = np.median(bound_blocks(space, division, pool).gap) > 0
    return Band(space, division if is_bounded else Division(division.members), None)


def origin_of(band: Band | InputError) -> Origin | InputError:
    """Tell the client what it must know of a band."""
    return band if isinstance(band, InputError) else band.space.origin


def survey(tier: int, query: Query, first: Band, second: Band | None) -> QueryResult:
    """Make one pass within a band, or across two. Rows are numbered from the first band's start."""
    with Pool(1) as pool, one_blas_thread():
        space, division = (
            (first.space, first.division) if second is None else _joined(first, second, pool)
        )
        if not isinstance(space, Objects):  # Arrays come back writable from other workers.
            space = replace(space, rows=frozen_view(space.rows))
        blocks = bound_blocks(space, division, pool)
        blocks = blocks if second is None else blocks.across(len(first.division.members))
        tilers = tilers_for(space, blocks, pool)
        return answer(tilers[min(tier, len(tilers) - 1)], blocks, query, pool)


def _joined(first: Band, second: Band, pool: Pool) -> tuple[Any, Division]:
    a, b = first.space, second.space
    members = first.division.members + [block + len(a) for block in second.division.members]
    if first.rows is not None and second.rows is not None:
        return make_space(
            np.vstack([first.rows, second.rows]), a.origin.metric, None, pool
        ), Division(members)
    if isinstance(a, Objects) and isinstance(b, Objects):
        return replace(a, items=[*a.items, *b.items]), Division(members)
    if isinstance(a, Bits) and isinstance(b, Bits):
        return replace(
            a, rows=np.vstack([a.rows, b.rows]), counts=np.append(a.counts, b.counts)
        ), Division(members)
    assert isinstance(a, Points) and isinstance(b, Points)
    ours, theirs = first.division.centres, second.division.centres
    centres = None if ours is None or theirs is None else np.vstack([ours, theirs])
    origin = replace(a.origin, largest_value=max(a.origin.largest_value, b.origin.largest_value))
    norm = a.norm if a.norm.key == CAREFUL else b.norm
    return Points(np.vstack([a.rows, b.rows]), norm, origin), Division(members, centres)
