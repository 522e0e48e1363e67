"""Blend categories into coordinates, in which only what they share with other columns shows.

Under Gower's distance, each combination of categories is an island, even if the columns have
nothing to do with each other. So each category is replaced by its prediction from the other columns
(Guttman's image), with Gaussian noise in place of the rest. A column weighs as much as it can be
predicted. Independent columns then make one cloud, and classes that several columns agree on do
not.
"""

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.space.filling import filled
from mergetree.space.mixed import Mixed
from mergetree.space.numbers import canonical_order, repeats_previous
from mergetree.space.points import Points, make_points
from mergetree.space.rounding import WIDEST_STEP

MOST_CATEGORIES = 60
"""With more columns of categories, their steps are too small to make islands."""
_LEVELS, _FOLDS = 20, 5
_ROWS_PER_SQUARE, _FURTHEST = 25, 2.5
"""A number's square is a predictor too, where there are rows enough to fit it, since no line
can tell the middle one of three classes. Beyond so many deviations it stops growing."""
_STEP = 3.0
"""Two categories differ by this many deviations of a number in each of their two indicators. In
Gower's distance they differ by a number's whole range, which is four to six."""
_NOISE = 0.7
"""Of the rest's deviation. That is enough to blur the steps, and more would blur the classes."""
_CHANCE = 3.0
"""A column is dropped unless its prediction gains this many standard errors over none."""


def are_categories(mixed: Mixed) -> Flags:
    """Flag the categories. A number that takes only two values is one too."""
    rows = mixed.rows
    return mixed.are("category", "flag") | ((rows == 0) | (rows == 1) | np.isnan(rows)).all(axis=0)


def blended(mixed: Mixed) -> tuple[Points, Indices]:
    """Give a point for each row, and for each row the first of its copies."""
    keys = np.nan_to_num(mixed.rows, nan=-1)
    order = canonical_order(keys)
    is_named = are_categories(mixed)
    blocks = [
        _indicators(column) if named else column[:, None]
        for column, named in zip(mixed.rows[order].T, is_named, strict=True)
    ]
    owner = np.arange(len(blocks)).repeat([block.shape[1] for block in blocks])
    values = np.hstack(blocks)
    values[:, np.isnan(values).all(axis=0)] = 0
    values = filled(values) if np.isnan(values).any() else values
    values -= values.mean(axis=0)
    spreads = values.std(axis=0)
    values *= np.where(is_named[owner], _STEP, 1 / np.where(spreads > 1e-12, spreads, 1))
    groups = [np.flatnonzero(owner == column) for column in np.flatnonzero(is_named)]
    is_kept = _blend(values, is_named[owner], groups)
    values = values[:, is_kept] if is_kept.any() else np.zeros((len(values), 1))
    is_new, place = ~repeats_previous(keys[order]), order.argsort()
    first_copy = order[is_new][is_new.cumsum() - 1]
    return make_points(values[place], "euclidean", None), first_copy[place]


def with_flags_blended(points: Points) -> Points:
    """Blend the columns of two values that stand beside measurements, as categories are.

    The points are in a canonical order. Without such columns, the same points come back.
    """
    rows, head = points.rows, points.rows[:: len(points) // 50 + 1]
    is_flag = ((head == head.min(axis=0)) | (head == head.max(axis=0))).all(axis=0)
    if is_flag.any():
        low, high = rows.min(axis=0), rows.max(axis=0)
        is_varied = low < high
        is_flag &= ((rows == low) | (rows == high)).all(axis=0) & is_varied
        spread = rows[:, ~is_flag].std(axis=0).max(initial=0)
        is_flag &= high - low < WIDEST_STEP * spread
    if not 0 < is_flag.sum() <= MOST_CATEGORIES or len(rows) < _FOLDS * 2:
        return points
    # The columns' order must follow their content, since they get random numbers.
    columns = np.flatnonzero(is_varied)
    columns = columns[np.argsort(np.arange(len(rows)) ** 0.5 @ rows[:, columns], kind="stable")]
    spreads, is_named = rows[:, columns].std(axis=0), is_flag[columns]
    values = (rows[:, columns] - rows[:, columns].mean(axis=0)) / spreads
    groups = _exclusive_sets(values > 0, is_named)
    is_kept = _blend(values, is_named, groups)
    if not is_kept.all():
        columns, values, spreads = columns[is_kept], values[:, is_kept], spreads[is_kept]
    return make_points(values * spreads, points.origin.metric, None)


def _exclusive_sets(is_on: Flags, is_named: Flags) -> list[Indices]:
    """Group the flags that spell one category, since no row has two of them."""
    flags = np.flatnonzero(is_named)
    bits = is_on[:, flags].astype(float)
    together, shares = bits.T @ bits, bits.mean(axis=0)
    is_apart = (together == 0) & (np.outer(shares, shares) * len(bits) > _CHANCE)
    sets: list[list[int]] = []
    for flag in range(len(flags)):
        home = next((each for each in sets if is_apart[flag, each].all()), None)
        if home is None:
            sets.append(home := [])
        home.append(flag)
    return [flags[each] for each in sets]


def _blend(values: Floats, is_named: Flags, groups: list[Indices]) -> Flags:
    """Replace each group of columns by its image and noise, and flag the columns worth keeping."""
    random = np.random.default_rng(0)
    images = _images(values, is_named, groups, random.permutation(len(values)) % _FOLDS)
    is_kept = np.ones(values.shape[1], np.bool_)
    for group in groups:
        rest = values[:, group] - images[:, group]
        explained = 1 - (rest**2).sum() / ((values[:, group] ** 2).sum() or 1)
        is_kept[group] = explained * len(values) > _CHANCE * len(group) ** 0.5
        noise = _NOISE * random.normal(size=rest.shape) * rest.std(axis=0)
        values[:, group] = (images[:, group] + noise) * np.sqrt(max(explained, 0))
    return is_kept


def _indicators(codes: Floats) -> Floats:
    """Give a column for each of the commonest categories, in an order that ignores their names."""
    levels, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    is_level = codes[:, None] == levels[np.argsort(-counts, kind="stable")[:_LEVELS]]
    return np.where(np.isnan(codes)[:, None], np.nan, is_level)


def _images(values: Floats, is_named: Flags, groups: list[Indices], folds: Indices) -> Floats:
    """Predict each group of columns from all others, by ridge regression on the other folds."""
    images, numbers = np.zeros_like(values), values[:, ~is_named]
    if not groups:
        return images
    if numbers.shape[1] > len(numbers):  # Ridge regression sees only the rows' products.
        numbers = np.transpose(np.linalg.qr(numbers.T, mode="r"))
    elif numbers.shape[1] * _ROWS_PER_SQUARE <= len(numbers):
        squares = numbers.clip(-_FURTHEST, _FURTHEST) ** 2
        numbers = np.hstack([numbers, squares - squares.mean(axis=0)])
    known, place = np.hstack([values[:, is_named], numbers]), is_named.cumsum() - 1
    penalty = values.shape[1] * np.eye(known.shape[1])
    for fold in range(_FOLDS):
        fitted, held = known[folds != fold], np.flatnonzero(folds == fold)
        precision = np.linalg.inv(fitted.T @ fitted + penalty)
        pulls = known[held] @ precision
        for group in groups:
            own = place[group]
            rest = pulls[:, own] @ np.linalg.inv(precision[np.ix_(own, own)])
            images[np.ix_(held, group)] = values[np.ix_(held, group)] - rest
    return images
