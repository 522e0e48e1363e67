"""How the trees of several inputs differ."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mergetree.analysis.differences import LEVEL, Difference, difference
from mergetree.certificates.mismatch import least_mismatch
from mergetree.datasets.dataset import Dataset, Source
from mergetree.diagrams.bottleneck import Matching, bottleneck, bottleneck_matching
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import edge_heights
from mergetree.hierarchy.distortion import merge_distortion
from mergetree.hierarchy.dots import mergegram_nodes
from mergetree.hierarchy.tree import ClusterTree
from mergetree.options.checks import refuse_options
from mergetree.options.table import Options
from mergetree.prepare.pooling import choose_units_together, comparable_trees
from mergetree.prepare.purpose import Purpose
from mergetree.prepare.reading import checked, read_dataset
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.progress import report
from mergetree.runtime.threads import Pool

_MOST_STRAYS, _FAR = 3, 4
_MOST_TESTED_IN_FULL = 12


@dataclass(frozen=True)
class Side:
    """One of the compared inputs."""

    title: str
    dataset: Source
    tree: ClusterTree
    row_names: Array
    is_named: bool


class Cause(NamedTuple):
    """A cluster whose dot sets the distance between two mergegrams."""

    side: Side
    members: Indices
    birth: float
    death: float


class Stray(NamedTuple):
    """Far rows that make most of a mergegram distance, and the distance without them."""

    side: Side
    rows: Indices
    distance: float


@dataclass(frozen=True)
class Comparison:
    """How two inputs differ."""

    a: Side
    b: Side
    matching: Matching
    persistence: float
    distortion: tuple[float, Sequence[int]] | None
    """Where the rows are the same items: the largest change of a merge height, and its two rows."""
    jobs: int | None

    @cached_property
    def difference(self) -> Difference | None:
        """The test against random parts of the pooled rows, if they can be pooled."""
        a, b = self.a.dataset, self.b.dataset
        return difference(a, b) if isinstance(a, Dataset) and isinstance(b, Dataset) else None

    @cached_property
    def stray(self) -> Stray | None:
        """The few rows that lie far from all others, if leaving them out halves the distance."""
        sides = [self.a, self.b]
        datasets = [side.dataset for side in sides]
        if not all(dataset.has_dense_rows for dataset in datasets):
            return None
        k = int(np.argmax([edge_heights(side.tree.nodes).max(initial=0) for side in sides]))
        if not self.matching.value or not len(rows := _far_rows(sides[k].tree)):
            return None
        datasets[k] = _without(datasets[k], rows)
        with Pool(self.jobs) as pool:
            distance = bottleneck(*(tree.mergegram() for tree in comparable_trees(datasets, pool)))
        return Stray(sides[k], rows, distance) if 2 * distance < self.matching.value else None

    @property
    def mismatch(self) -> float | None:
        """A lower bound on the Hausdorff distance under any rigid motion, where one holds."""
        return least_mismatch(self.a.tree, self.b.tree, self.matching.value)

    @property
    def causes(self) -> list[Cause]:
        """The two matched clusters that set the distance, or the one that has no match."""
        if not self.matching.value or not self.matching.pair:
            return []
        return [
            Cause(
                side,
                side.tree.members(mergegram_nodes(side.tree.nodes)[dot]),
                *side.tree.mergegram().dots[dot],
            )
            for side, dot in zip((self.a, self.b), self.matching.pair, strict=True)
            if dot >= 0
        ]


class Comparisons(NamedTuple):
    """What ``compare`` found: each pair's comparison, and all their mergegram distances."""

    sides: list[Side]
    pairs: list[Comparison]
    matrix: Floats

    @property
    def furthest(self) -> Comparison:
        """The pair whose mergegrams are furthest apart."""
        return max(self.pairs, key=lambda pair: pair.matching.value)

    @property
    def differing(self) -> list[Comparison]:
        """The tested pairs that differ."""
        return [pair for pair in self.tested if pair.difference and pair.difference.differ]

    @property
    def odd_one(self) -> tuple[Side, list[Comparison]] | None:
        """The input that differs from all others, if those are alike, with its comparisons."""
        differing = self.differing
        for side in self.sides if len(differing) == len(self.sides) - 1 > 1 else ():
            if all(side is pair.a or side is pair.b for pair in differing):
                return side, differing
        return None

    @property
    def most_different(self) -> Comparison:
        """The pair with the surest difference or, without any, the furthest mergegrams."""
        chances = [(pair.difference.p, k) for k, pair in enumerate(self.tested) if pair.difference]
        p, place = min(chances, default=(1.0, 0))
        return self.tested[place] if p <= LEVEL else self.furthest

    @property
    def tested(self) -> list[Comparison]:
        """The pairs to test: all or, of many inputs, the furthest and those with the first."""
        if len(self.sides) <= _MOST_TESTED_IN_FULL:
            return self.pairs
        first, furthest = self.sides[0], self.furthest
        return [pair for pair in self.pairs if pair.a is first or pair is furthest]


def compare_all(inputs: Sequence[Any], options: Options) -> Comparisons:
    """Compare each input with each other."""
    if len(inputs) < 2:
        raise InputError("Give at least two data sets to compare.")
    refuse_options(options, "a comparison")
    sides = _read_sides(inputs, checked(options))
    found = Comparisons(sides, [], np.zeros((len(sides), len(sides))))
    pairs = list(combinations(range(len(sides)), 2))
    for i, j in pairs:
        a, b = sides[i], sides[j]
        matching = bottleneck_matching(a.tree.mergegram(), b.tree.mergegram())
        persistence = bottleneck(a.tree.persistence(), b.tree.persistence())
        found.pairs.append(Comparison(a, b, matching, persistence, _distortion(a, b), options.jobs))
        found.matrix[i, j] = found.matrix[j, i] = matching.value
        report("Comparing", len(found.pairs) / len(pairs))
    return found


def _read_sides(inputs: Sequence[Any], options: Options) -> list[Side]:
    names = options.names
    purpose = Purpose(missing="drop", chooses_units=False)
    datasets = [read_dataset(each, options, purpose) for each in inputs]
    datasets = choose_units_together(datasets, options)
    row_names = [dataset.row_names(names) for dataset in datasets]
    titles = [
        Path(each).name if isinstance(each, str | os.PathLike) else f"table {k}"
        for k, each in enumerate(inputs, 1)
    ]
    if len({title.casefold() for title in titles}) < len(inputs):
        titles = [f"{number}: {dataset.source}" for number, dataset in enumerate(datasets, 1)]
    with Pool(options.jobs) as pool:
        trees = comparable_trees(datasets, pool)
    return [
        Side(title, dataset, tree, rows, names is not None or dataset.own_names is not None)
        for title, dataset, tree, rows in zip(titles, datasets, trees, row_names, strict=True)
    ]


def _far_rows(tree: ClusterTree) -> Indices:
    """Find up to three rows that merge last, each alone, and far above all else."""
    gaps, heights = tree.nodes.death[: tree.n_points], edge_heights(tree.nodes)
    for count in range(min(_MOST_STRAYS, len(heights) - 1), 0, -1):
        if len(rows := np.flatnonzero(gaps > _FAR * heights[-count - 1])) == count:
            return rows
    return np.empty(0, np.intp)


def _without(dataset: Source, rows: Indices) -> Source:
    return dataset.rows_for("Leaving rows out").take(np.delete(np.arange(len(dataset.used)), rows))


def _distortion(a: Side, b: Side) -> tuple[float, Sequence[int]] | None:
    if a.is_named != b.is_named or len(a.row_names) != len(b.row_names):
        return None
    ours, theirs = np.argsort(a.row_names, kind="stable"), np.argsort(b.row_names, kind="stable")
    names = a.row_names[ours]
    if (names != b.row_names[theirs]).any() or (names[1:] == names[:-1]).any():
        return None
    return merge_distortion(a.tree, b.tree.renumbered(ours[theirs.argsort()]))
