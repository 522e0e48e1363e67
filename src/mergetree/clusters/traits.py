"""The columns in which some rows differ from others."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.space.abundances import Abundances
from mergetree.space.metrics import Space, spatial_rows
from mergetree.space.mixed import Mixed
from mergetree.space.origin import Origin

_MOST, _MARKED = 3, 0.15


class Trait(NamedTuple):
    """A column's name or number, and by how many standard deviations it lies higher."""

    column: str
    deviations: float


class Category(NamedTuple):
    """A column's value, and its share among some rows and among all."""

    column: str
    value: str
    share: float
    usual: float


def column_titles(origin: Origin) -> Sequence[str]:
    """Give the columns' names, or else their numbers."""
    return origin.column_names or [f"column {number}" for number in range(origin.n_columns)]


def traits(space: Space, groups: Iterable[Indices], reference: Indices) -> list[list[Trait]]:
    """Name the few columns whose mean in each group is furthest from the reference rows'."""
    rows, origin = _numbers(space), space.origin
    if rows is None:
        return [[] for _ in groups]
    centre, spread = rows[reference].mean(axis=0), rows[reference].std(axis=0)
    spread = np.where(spread > 1e-12 * np.abs(centre), spread, rows.std(axis=0))
    names = column_titles(origin)
    found = []
    for group in groups:
        shifts = (rows[group].mean(axis=0) - centre) / np.where(spread > 0, spread, np.inf)
        largest = np.argsort(-np.abs(shifts), kind="stable")[:_MOST]
        marked = largest[np.abs(shifts[largest]) > np.abs(shifts).max() / 2]
        found.append([Trait(names[column], float(shifts[column])) for column in marked])
    return found


def categories(space: Space | None, groups: list[Indices]) -> list[list[Category]]:
    """Name the few categories that are commoner in each group than among all rows."""
    found: list[list[Category]] = [[] for _ in groups]
    if not isinstance(space, Mixed):
        return found
    for column in np.flatnonzero(space.are("category", "flag")).tolist():
        codes, levels = space.rows[:, column], space.codings[column].levels or ("false", "true")
        usual = _shares(codes, len(levels))
        for marks, group in zip(found, groups, strict=True):
            shares = _shares(codes[group], len(levels))
            level, name = (shares - usual).argmax(), column_titles(space.origin)[column]
            if shares[level] - usual[level] >= _MARKED:
                share, overall = float(shares[level]), float(usual[level])
                marks.append(Category(name, levels[level], share, overall))
    return [sorted(marks, key=lambda each: each.usual - each.share)[:_MOST] for marks in found]


def _shares(codes: Floats, count: int) -> Floats:
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=count)
    return counts / max(counts.sum(), 1)


def _numbers(space: Space) -> Floats | None:
    """Give the rows, where a mean over them says something. A gap counts as a usual value."""
    if isinstance(space, Mixed):
        is_known = ~np.isnan(space.rows) & space.are("number", "ordered")
        rows = np.where(is_known, space.rows, 0)
        return np.where(is_known, rows, rows.sum(axis=0) / is_known.sum(axis=0).clip(1))
    if isinstance(space, Abundances):
        return space.rows
    return None if space.origin.metric in ("haversine", "cosine") else spatial_rows(space)
