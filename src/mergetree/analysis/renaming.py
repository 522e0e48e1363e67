"""The user's own names for clusters."""

from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mergetree.analysis.levels import Level
from mergetree.datasets.opening import open_input
from mergetree.errors import InputError
from mergetree.methods.partition import Partition
from mergetree.model.changes import History
from mergetree.model.numbering import Numbering
from mergetree.options.table import Options
from mergetree.runtime.arrays import Indices
from mergetree.runtime.wording import listed


class Renaming(NamedTuple):
    """The run as the method left it, and what the user has made of its clusters."""

    first: Level
    homes: Indices
    """For each of its labels, the label now."""
    names: dict[int, str]
    """By the labels now."""

    def sources(self, label: int) -> list[int]:
        """Give the first run's numbers of the clusters that make up one."""
        return sorted(self.first.numbering.numbers[self.homes == label].tolist())

    @property
    def merges(self) -> dict[str, list[int]]:
        """The first run's numbers under each name that several clusters got."""
        found = {name: self.sources(label) for label, name in sorted(self.names.items())}
        return {name: numbers for name, numbers in found.items() if len(numbers) > 1}


def rename(
    level: Level, before: Renaming | None, given: Mapping[Any, str]
) -> tuple[Partition, Renaming]:
    """Name clusters by their numbers, and merge those that then have one name."""
    own = level.own_names | _by_label(level, given)
    first_of: dict[str, int] = {}
    names = [own.get(label, name) for label, name in enumerate(level.distinct_names)]
    homes = np.array([first_of.setdefault(name, k) for k, name in enumerate(names)], np.intp)
    partition = level.partition.merged(homes)
    now = np.empty(len(names) + 1, np.intp)
    now[level.labels] = partition.labels
    first, so_far = (before.first, before.homes) if before else (level, np.arange(len(names)))
    return partition, Renaming(first, now[so_far], {int(now[k]): name for k, name in own.items()})


def merged_history(renaming: Renaming, partition: Partition) -> History | None:
    """After a refit, merged clusters keep the lowest of their numbers."""
    if (history := renaming.first.history) is None:
        return None
    numbers = np.array([renaming.sources(k)[0] for k in range(partition.n_clusters)], np.intp)
    shares = np.bincount(partition.labels + 1)[1:] / len(partition.labels)
    share_of = dict(zip(numbers.tolist(), shares.tolist(), strict=True))
    changes = {each.cluster: each for each in history.changes}
    for home, *others in renaming.merges.values():
        changes[home] = changes[home]._replace(kind="merged", share=share_of[home], related=others)
        for other in others:
            changes[other] = changes[other]._replace(kind="merged", share=0.0, related=[home])
    return History(Numbering(numbers, history.numbering.issued), history.names, [*changes.values()])


def _by_label(level: Level, given: Mapping[Any, str]) -> dict[int, str]:
    if not hasattr(given, "items"):
        raise InputError("Give the names as a dict, such as {0: 'T cells'}.")
    label_of = {number: label for label, number in enumerate(level.numbering.numbers.tolist())}
    found = {}
    for key, name in given.items():
        is_number = isinstance(key, Integral) or (isinstance(key, str) and key.isdecimal())
        if not is_number or int(key) not in label_of:
            numbers = listed(sorted(label_of)) or "none"
            raise InputError(f"There is no cluster {key!r} to name. This run has {numbers}.")
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"The name of cluster {key} must be some text, not {name!r}.")
        found[label_of[int(key)]] = name.strip()
    return found


def read_names(path: Path) -> dict[str, str]:
    """Read the columns cluster and name. A cluster with an empty cell keeps its name."""
    table = open_input(path, Options()).content
    titles = [name.strip().casefold() for name in getattr(table, "names", ())]
    titles = ["name" if title == "cluster_name" else title for title in titles]
    if not {"cluster", "name"} <= set(titles):
        raise InputError(f"{path} must be a table with the columns cluster and name.")
    numbers, names = (
        table.columns[titles.index(each)].text.tolist() for each in ("cluster", "name")
    )
    found: dict[str, str] = {}
    for number, cell in zip(numbers, names, strict=True):
        # A download guards a name that starts as a formula does.
        name = cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell.strip()
        if name and found.setdefault(number.strip().removesuffix(".0"), name) != name:
            raise InputError(f"{path} gives cluster {number} two names.")
    return found
