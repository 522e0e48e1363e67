"""One labelling of the rows, with all that is said of its clusters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, zip_longest

import numpy as np

from mergetree.clusters.representatives import representatives, typical_rows
from mergetree.describe.classes import Classes, Enrichment, known_classes
from mergetree.describe.descriptions import DESCRIBED, Description, describe
from mergetree.describe.profile_table import profile_table
from mergetree.describe.profiles import Mark, Profiles
from mergetree.describe.rules import Rule, no_rule
from mergetree.describe.variables import Variables
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE
from mergetree.methods.partition import Partition
from mergetree.model.changes import History
from mergetree.model.numbering import Numbering
from mergetree.runtime.arrays import Array, Indices
from mergetree.runtime.wording import cut_short
from mergetree.space.order import content_order

_LONGEST_ROW_NAME = 30
_POPULATION = "population", "pop", "inhabitants"


@dataclass(frozen=True)
class Level:
    """Each part is worked out when it is first asked for."""

    partition: Partition
    variables: Variables
    row_names: Array | None
    given_classes: Classes | None
    jobs: int | None
    history: History | None = None
    own_names: dict[int, str] = field(default_factory=dict)
    """The user's, by label."""
    outcome: str | None = None
    """A column of numbers, or of two classes, that is reported for each cluster."""

    @property
    def labels(self) -> Indices:
        """A label for each used row."""
        return self.partition.labels

    @cached_property
    def numbering(self) -> Numbering:
        """The numbers by which the user knows the clusters."""
        return self.history.numbering if self.history else Numbering.plain(len(self.sizes))

    @cached_property
    def numbers(self) -> Indices:
        """The number of each used row's cluster."""
        return self.numbering.of(self.labels)

    @cached_property
    def sizes(self) -> Indices:
        """The clusters' sizes, descending."""
        return np.bincount(self.labels + 1)[1:]

    @property
    def noise(self) -> int:
        """The number of rows in no cluster."""
        return int((self.labels == NOISE).sum())

    @property
    def is_split(self) -> bool:
        """Whether there is a cluster that does not hold all rows."""
        return len(self.sizes) > 0 and self.sizes[0] < len(self.labels)

    @cached_property
    def profiles(self) -> Profiles:
        """The profiles of all clusters."""
        return Profiles(self.variables, self.labels, self.jobs)

    @cached_property
    def _described_profiles(self) -> Profiles:
        if len(self.sizes) <= DESCRIBED:
            return self.profiles
        return Profiles(
            self.variables, np.where(self.labels < DESCRIBED, self.labels, NOISE), self.jobs
        )

    def leading_lines(self, count: int) -> list[list[Mark]]:
        """Give the first lines of each described cluster's profile."""
        if not self.is_split:
            return [[] for _ in self.descriptions]
        table = profile_table(self._described_profiles, is_brief=True)
        starts = np.searchsorted(table["cluster"], np.arange(len(self.descriptions) + 1))
        cells = [table[title] for title in Mark._fields]
        return [
            list(map(Mark, *(each[start:stop][:count].tolist() for each in cells)))
            for start, stop in pairwise(starts)
        ]

    def profile_table(self) -> dict[str, Array]:
        """Give a line for each cluster and column."""
        if self.variables.dataset.recipe.box:
            raise InputError("In a periodic `box` a cluster has no median, and so no `profiles`.")
        table = profile_table(self.profiles)
        return table | {"cluster": self.numbering.of(table["cluster"])}

    @cached_property
    def outcomes(self) -> list[Mark]:
        """Each cluster's median of the outcome or, if it has two values, its rate of the rarer."""
        if self.outcome is None:
            return []
        if self.outcome in self.variables.other_numbers:
            return self.profiles.of_other_number(self.outcome)
        assert self.given_classes is not None
        return self.profiles.of_rarer(self.given_classes)

    @cached_property
    def classes(self) -> list[Classes]:
        """A few columns of known classes: the one that was asked for, and those that fit best."""
        return known_classes(self.variables.other_categories, self.given_classes, self.labels)

    @cached_property
    def enrichment(self) -> list[Enrichment | None]:
        """For each cluster, the first column's class that it holds far more of than all rows do."""
        return self.classes[0].enrichment(self.labels) if self.classes and self.is_split else []

    @cached_property
    def descriptions(self) -> Sequence[Description]:
        """What the first clusters are."""
        space = self.partition.space
        is_searched = space is not None and self.is_split and self.variables.are_telling
        order = content_order(space) if space and is_searched else np.arange(len(self.labels))
        return describe(
            self._described_profiles, self.classes, np.random.default_rng(0).permutation(order)
        )

    @property
    def rules(self) -> list[Rule]:
        """A rule for each cluster. Those that are not described have none that fits."""
        rules = [each.rule for each in self.descriptions]
        return rules + [no_rule(self.variables)] * (len(self.sizes) - len(rules))

    @cached_property
    def names(self) -> list[str]:
        """A name for each cluster. One that nothing describes goes by a typical row."""
        names = [each.name for each in self.descriptions]
        if self.row_names is not None and self.is_split:
            if self.variables.dataset.metric == "haversine":
                rows = self._landmarks(len(names))
                names = [self._like(label, rows[label]) or name for label, name in enumerate(names)]
            elif not all(names):
                rows = self.representatives(len(names))
                names = [name or self._like(label, rows[label]) for label, name in enumerate(names)]
        names += [""] * (len(self.sizes) - len(names))
        kept = self.history.kept_names if self.history else {}
        names = [kept.get(self.numbering.number(label), name) for label, name in enumerate(names)]
        return [self.own_names.get(label, name) for label, name in enumerate(names)]

    @cached_property
    def distinct_names(self) -> list[str]:
        """The names, with the number added where one is empty or not a cluster's alone."""
        if not self.is_split:
            return [name or "all rows" for name in self.names]
        counts, distinct = Counter(self.names), []
        kept = self.history.kept_names if self.history else {}
        for label, name in enumerate(self.names):
            number = self.numbering.number(label)
            is_shared = counts[name] > 1 and number not in kept and label not in self.own_names
            distinct.append(
                f"{name} ({number})" if name and is_shared else name or f"cluster {number}"
            )
        return distinct

    @property
    def names_by_number(self) -> list[str]:
        """The distinct names at their numbers. A cluster that is gone keeps its own."""
        old = self.history.names if self.history else []
        names = self.numbering.spread(self.distinct_names, "")
        return [name or earlier for name, earlier in zip_longest(names, old, fillvalue="")]

    def _landmarks(self, count: int) -> Indices:
        """A region is known by its heaviest place, or else by a central one."""
        weights = self.variables.dataset.weights
        if weights is None:
            others = self.variables.other_numbers.items()
            weights = next((v for name, v in others if name.casefold() in _POPULATION), None)
        if weights is None:
            return self.representatives(count)
        members = (each.members for each in self.descriptions)
        return np.array([rows[np.nan_to_num(weights[rows]).argmax()] for rows in members], np.intp)

    def _like(self, label: int, row: int) -> str:
        assert self.row_names is not None
        name = cut_short(str(self.row_names[row]), _LONGEST_ROW_NAME)
        relation = "near" if self.variables.dataset.metric == "haversine" else "like"
        return name if self.sizes[label] == 1 or not name else f"{relation} {name}"

    def representatives(self, count: int | None) -> Indices:
        """Pick a typical row for each of the first clusters."""
        partition = self.partition
        if partition.leaders is not None and partition.unmerged is None:
            return partition.leaders[:count]
        return representatives(partition.space, partition.searched_tree, self.labels, count)

    def typical_texts(self, label: int) -> list[str]:
        """Quote a few different texts from the middle of a described cluster."""
        space = self.partition.space
        if self.variables.texts is None or space is None:
            return []
        return self.variables.distinct_texts(typical_rows(space, self.descriptions[label].members))
