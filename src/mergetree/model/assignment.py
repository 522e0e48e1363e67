"""What a model makes of the rows of an input."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.describe.descriptions import DESCRIBED, Description, describe
from mergetree.describe.profiles import Profiles
from mergetree.describe.variables import Variables
from mergetree.hierarchy.cuts import NOISE
from mergetree.model.novelty import new_groups
from mergetree.model.numbering import Numbering
from mergetree.placing.placer import Memberships, Placement, Placer
from mergetree.runtime.arrays import Array, Indices
from mergetree.runtime.threads import Pool


@dataclass(frozen=True)
class Assignment:
    """The usable rows, placed. The dearer parts are worked out when they are first asked for."""

    placer: Placer
    numbering: Numbering
    names: tuple[str, ...]
    """Of the model's clusters, by number."""
    dataset: Dataset
    placed: Placement
    jobs: int | None

    @cached_property
    def numbers(self) -> Indices:
        """The number of each row's cluster."""
        return self.numbering.of(self.placed.labels)

    @cached_property
    def memberships(self) -> Memberships:
        """Each row's shares in the clusters, by their labels."""
        with Pool(self.jobs) as pool:
            return self.placer.memberships(self.placed, pool)

    @property
    def unplaced(self) -> int:
        """The number of rows that fit no cluster."""
        return int((self.numbers == NOISE).sum())

    @property
    def expected(self) -> float | None:
        """The share that would fit no cluster if the rows came from the model's own source."""
        placer = self.placer
        if placer.reach is not None:
            return None
        noise = float((placer.labels == NOISE).mean())
        return noise + max(placer.contamination, 1 / len(placer.labels))

    @property
    def has_drifted(self) -> bool:
        """Whether far more rows fit no cluster than chance, and the bar's own error, explain."""
        if self.expected is None:
            return False
        usual = 1.5 * self.expected * len(self.numbers)
        return self.unplaced > usual + 3 * math.sqrt(usual) + 1

    @cached_property
    def new_groups(self) -> Indices:
        """For each row that fits no cluster, the group that it forms with others, or -1."""
        with Pool(self.jobs) as pool:
            return new_groups(self.placer, self.placed, pool)

    @cached_property
    def new_descriptions(self) -> list[Description]:
        """What sets each of the first new groups apart from the input's other rows."""
        groups = np.where(self.new_groups < DESCRIBED, self.new_groups, NOISE)
        if groups.max() == NOISE:
            return []
        shuffled = np.random.default_rng(0).permutation(len(groups))
        return describe(Profiles(self.variables, groups, self.jobs), [], shuffled)

    @cached_property
    def variables(self) -> Variables:
        """The new rows' own columns."""
        return Variables(self.dataset)

    @property
    def new_names(self) -> list[str]:
        """A name for each new group."""
        names = [each.name for each in self.new_descriptions]
        names += [""] * (self.new_groups.max() + 1 - len(names))
        return [name or f"new group {group}" for group, name in enumerate(names)]

    def columns(self) -> dict[str, Array]:
        """Give the columns that the output gains. The labels come last."""
        best = self.memberships.shares.max(axis=1, initial=0) * (self.numbers != NOISE)
        columns = {"outlier_score": self.placed.remoteness, "membership": best.round(4)}
        if self.dataset.is_partial.any():
            columns["is_partial"] = self.dataset.is_partial.astype(int)
        if self.new_names:
            columns["new_group"] = np.array([*self.new_names, ""], object)[self.new_groups]
        names = np.array([*self.names, ""], object)
        return columns | {"cluster_name": names[self.numbers], "cluster": self.numbers}
