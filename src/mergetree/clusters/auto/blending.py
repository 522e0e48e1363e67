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


def blended(mixed: Mixed) -> tuple[Points, Indices]:
    """Give a point for each row, and for each row the first of its copies."""
    keys = np.nan_to_num(mixed.rows, nan=-1)
    order = canonical_order(keys)
    is_named = mixed.are("category", "flag")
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
    random = np.random.default_rng(0)
    groups = [np.flatnonzero(owner == column) for column in np.flatnonzero(is_named)]
    folds = random.permutation(len(values)) % _FOLDS
    images = _images(values, is_named[owner], groups, folds)
    is_kept = np.ones(values.shape[1], np.bool_)
    for group in groups:
        rest = values[:, group] - images[:, group]
        explained = 1 - (rest**2).sum() / ((values[:, group] ** 2).sum() or 1)
        is_kept[group] = explained * len(values) > _CHANCE * len(group) ** 0.5
        noise = _NOISE * random.normal(size=rest.shape) * rest.std(axis=0)
        values[:, group] = (images[:, group] + noise) * np.sqrt(max(explained, 0))
    values = values[:, is_kept] if is_kept.any() else np.zeros((len(values), 1))
    is_new, place = ~repeats_previous(keys[order]), order.argsort()
    first_copy = order[is_new][is_new.cumsum() - 1]
    return make_points(values[place], "euclidean", None), first_copy[place]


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
