"""Each cluster's median or share in each column, beside the rest's."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mergetree.describe.classes import Classes
from mergetree.describe.contrasts import Contrasts, contrasts
from mergetree.describe.variables import Variables
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.threads import Pool

_MARKS, _MARKED = 3, 0.62
"""So many columns are shown for a cluster, if their AUC is this far toward either end."""


class Mark(NamedTuple):
    """One line of a profile."""

    column: str
    category: str | None
    """If given, ``value`` and ``rest`` are its shares. Otherwise they are medians."""
    value: float
    rest: float
    auc: float


class Block(NamedTuple):
    """Some columns' lines."""

    names: list[str]
    found: Contrasts
    categories: Array | None = None
    """For each column and cluster, the category that most sets it apart."""

    def mark(self, column: int, label: int) -> Mark:
        category = None if self.categories is None else str(self.categories[column, label])
        return Mark(
            self.names[column], category, *(float(each[column, label]) for each in self.found)
        )


@dataclass(frozen=True)
class Profiles:
    """The profiles of one labelling. Each kind of column is worked out when it is first needed."""

    variables: Variables
    labels: Indices
    jobs: int | None = None

    @cached_property
    def numbers(self) -> Block:
        """The lines of the measured numbers."""
        return self._of_numbers(self.variables.names, self.variables.numbers)

    @cached_property
    def categories(self) -> Block:
        """The lines of the measured categories."""
        return self._of_categories(self.variables.categories)

    @cached_property
    def other_numbers(self) -> Block:
        """The lines of the numbers that played no part."""
        others = self.variables.other_numbers
        values = np.reshape(list(others.values()), (len(others), len(self.labels)))
        return self._of_numbers(list(others), values.T)

    def of_other_number(self, name: str) -> list[Mark]:
        """Give each cluster's line for one of those."""
        column = self.other_numbers.names.index(name)
        return [self.other_numbers.mark(column, label) for label in range(self.labels.max() + 1)]

    def of_rarer(self, classes: Classes) -> list[Mark]:
        """Give each cluster's share of the rarest class."""
        code, weights = np.flatnonzero(classes.is_value)[-1], self.variables.dataset.weights
        clusters = np.arange(self.labels.max() + 1)
        shares, rests = classes.shares(self.labels, weights, clusters, np.full_like(clusters, code))
        return [
            Mark(classes.column, classes.values[code], share, rest, (1 + share - rest) / 2)
            for share, rest in zip(shares.tolist(), rests.tolist(), strict=True)
        ]

    def importance(self) -> dict[str, float]:
        """Average how far each measured column's AUC is from a half, over the rows' clusters."""
        auc = np.vstack([self.numbers.found.auc, self.categories.found.auc])
        sizes = np.bincount(self.labels + 1, self.variables.dataset.weights)[1:]
        scores = np.nan_to_num(np.abs(2 * auc - 1)) @ sizes / (sizes.sum() or 1)
        names = self.numbers.names + self.categories.names
        return {names[k]: float(scores[k]) for k in np.argsort(-scores, kind="stable")}

    def marks(self, label: int) -> list[Mark]:
        """Give the measured columns that most set a cluster apart."""
        found = [self.categories.mark(k, label) for k in range(len(self.categories.names))]
        found += [self.numbers.mark(k, label) for k in self.telling_columns(label, 3 * _MARKS)]
        found = [each for each in found if max(each.auc, 1 - each.auc) >= _MARKED]
        if not self.variables.are_markers:
            found = [each for each in found if each.value != each.rest]
        return sorted(found, key=lambda each: -abs(each.auc - 0.5))[:_MARKS]

    def telling_columns(self, label: int, count: int) -> Indices:
        """Rank the measured numbers by how well each tells a cluster from the rest."""
        if not self.variables.are_telling:
            return np.zeros(0, np.intp)
        strengths = self.strengths(self.numbers.found.auc[:, label])
        order = np.argsort(-strengths, kind="stable")[:count]
        return order[strengths[order] > 0] if self.variables.are_markers else order

    def strengths(self, auc: Floats) -> Floats:
        """Say how much a line sets a cluster apart."""
        return np.nan_to_num(auc - 0.5 if self.variables.are_markers else np.abs(auc - 0.5))

    def _of_numbers(self, names: list[str], numbers: Floats) -> Block:
        with Pool(self.jobs) as pool:
            return Block(
                names, contrasts(numbers, self.labels, self.variables.dataset.weights, pool)
            )

    def _of_categories(self, columns: list[Classes]) -> Block:
        count = int(self.labels.max()) + 1
        value, rest = np.empty((2, len(columns), count))
        categories = np.empty((len(columns), count), object)
        for place, classes in enumerate(columns):
            codes, value[place], rest[place] = classes.most_telling(
                self.labels, self.variables.dataset.weights
            )
            categories[place] = np.array(classes.values, object)[codes]
        found = Contrasts(value, rest, (1 + value - rest) / 2)
        return Block([classes.column for classes in columns], found, categories)
