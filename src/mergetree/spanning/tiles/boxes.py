"""Blocks of mixed rows, whose bounding boxes bound Gower's distance from below."""

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.space.mixed import Mixed

_ROUNDING = 1 - 1e-9


def boxed_blocks(mixed: Mixed, size: int) -> list[Indices]:
    """Halve the rows along their most varied column, as a k-d tree does, until blocks are small."""
    waiting, blocks = [np.arange(len(mixed))], []
    while waiting:
        rows = waiting.pop()
        if len(rows) <= size:
            blocks.append(rows)
            continue
        sample = np.nan_to_num(mixed.rows[rows[:: len(rows) // 128 + 1]], nan=-1)
        column = np.abs(sample - np.median(sample, axis=0)).clip(max=1).mean(axis=0).argmax()
        values = np.nan_to_num(mixed.rows[rows, column], nan=-1)
        order = values.argsort(kind="stable")
        # A cut between two values parts categories whole.
        steps = np.flatnonzero(np.diff(values[order])) + 1
        steps = steps[np.minimum(steps, len(rows) - steps) > len(rows) / 8]
        cut = steps[np.abs(steps - len(rows) / 2).argmin()] if len(steps) else len(rows) // 2
        waiting += np.split(rows[order], [cut])
    return sorted(blocks, key=len, reverse=True)


def box_gaps(mixed: Mixed, members: list[Indices]) -> Floats:
    """A column with a missing value in either block adds nothing, and no mean has more terms."""
    lows = np.array([mixed.rows[rows].min(axis=0) for rows in members])
    highs = np.array([mixed.rows[rows].max(axis=0) for rows in members])
    gaps = np.zeros((len(members), len(members)))
    for low, high in zip(lows.T, highs.T, strict=True):
        apart = np.nan_to_num(low - high[:, None]).clip(0, 1)
        gaps += apart + apart.T
    return gaps * (_ROUNDING / lows.shape[1])
