"""Whether two data sets differ more than two random parts of their pooled rows would."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.runtime.arrays import Array, Flags, Floats
from mergetree.runtime.threads import Pool
from mergetree.space.numbers import read_floats
from mergetree.space.points import FOLDS
from mergetree.spanning.exact import exact_span

LEVEL = 0.05
_MOST_ROWS, _FEWEST_DISTINCT, _SHUFFLES, _TESTS = 2000, 10, 999, 3


class Change(NamedTuple):
    """A column's two medians (means, if those tie), or its two mean deviations from them."""

    column: str
    first: float
    second: float


class Difference(NamedTuple):
    """Three tests: of how well the rows mix, and of the columns' centres and spreads.

    ``p`` allows for all of them, and for the number of columns, by Bonferroni's rule.
    """

    p: float
    rows: int
    """How many were tested: replicates count once, and of many only a sample."""
    centres: list[Change]
    spreads: list[Change]

    @property
    def differ(self) -> bool:
        """Whether random parts of the pooled rows would seldom differ as much."""
        return self.p <= LEVEL


def difference(a: Dataset, b: Dataset) -> Difference | None:
    """Test two data sets, if their rows can be pooled."""
    ours, theirs = ([name.casefold() for name in each.columns] for each in (a, b))
    if sorted(ours) != sorted(theirs) or not (a.has_dense_rows and b.has_dense_rows):
        return None
    random, place = np.random.default_rng(0), {name: k for k, name in enumerate(theirs)}
    first, second = (d.data if np.ndim(d.data) == 2 else read_floats(d.data) for d in (a, b))
    second = second if ours == theirs else second[:, [place[name] for name in ours]]
    if first.shape[1] != second.shape[1]:
        return None
    first, second = _without_replicates(_sample(first, random), _sample(second, random))
    if math.comb(len(first) + len(second), len(first)) < 2 * _TESTS / LEVEL:
        return None  # There are too few ways to part the rows for any to be rare.
    # Shuffled, so that ties in the tree cannot follow the data sets.
    order = random.permutation(len(first) + len(second))
    pooled, is_first = np.vstack([first, second])[order], order < len(first)
    p = _TESTS * _mixing(replace(a, data=pooled), is_first, random)
    centres, spreads = [], []
    names = a.columns if a.metric in (*FOLDS, "haversine") else ()
    for name, column in zip(names, pooled.T, strict=False):
        sides = column[is_first], column[~is_first]
        medians = [float(np.median(side)) for side in sides]
        p_centre = _TESTS * len(ours) * _rank_sum(column, is_first)
        # A shift alone must not pass for a change of spread.
        middle = np.where(is_first, *medians) if p_centre <= LEVEL else np.median(column)
        p_spread = _TESTS * len(ours) * _rank_sum(np.abs(column - middle), is_first)
        if p_centre <= LEVEL:
            means = [float(side.mean()) for side in sides]
            shown = means if len(set(medians)) == 1 else medians
            centres.append((p_centre, Change(name, *shown)))
        widths = [float(np.abs(side - m).mean()) for side, m in zip(sides, medians, strict=True)]
        if p_spread <= LEVEL and not math.isclose(*widths, rel_tol=0.01):
            spreads.append((p_spread, Change(name, *widths)))
        p = min(p, p_centre, p_spread)
    changes = ([change for _, change in sorted(found)] for found in (centres, spreads))
    return Difference(min(p, 1.0), len(pooled), *changes)


def _sample(rows: Array, random: np.random.Generator) -> Floats:
    """Draw rows whatever their order, without holding all of them as floats."""
    order = np.einsum("ij,j->i", rows, random.random(rows.shape[1])).argsort()
    return rows[random.permutation(order)[:_MOST_ROWS]].astype(float)


def _without_replicates(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Rows that repeat within a data set, but not between the two, do not do so by chance."""
    sides = [{row.tobytes(): row for row in rows} for rows in (first, second)]
    fewest = min(map(len, sides))
    if fewest < _FEWEST_DISTINCT or len(sides[0].keys() & sides[1].keys()) > fewest / 10:
        return first, second
    return np.array([*sides[0].values()]), np.array([*sides[1].values()])


def _mixing(pooled: Dataset, is_first: Flags, random: np.random.Generator) -> float:
    """Friedman and Rafsky's test: unlike samples have few spanning tree edges between them."""
    with Pool(1) as pool:
        starts, ends = exact_span(pooled.space(pool), 1, pool, None).edges.T
    sides = np.vstack([is_first, random.permuted(np.tile(is_first, (_SHUFFLES, 1)), axis=1)])
    crossings = (sides[:, starts] != sides[:, ends]).sum(axis=1)
    return float((crossings <= crossings[0]).mean())


def _rank_sum(values: Floats, is_first: Flags) -> float:
    """Wilcoxon's two-sided p-value, by the normal law. One wild value cannot decide a rank test."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    n, m, ranks = len(values), int(is_first.sum()), (counts.cumsum() - counts / 2)[level]
    variance = ranks.var() * m * (n - m) / (n - 1)
    excess = abs(ranks[is_first].sum() - m * ranks.mean())
    return math.erfc(excess / math.sqrt(2 * variance)) if variance else 1.0
