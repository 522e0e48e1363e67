"""Groups and outliers, and how far to trust them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mergetree.analysis.classes import Classes, known_classes
from mergetree.analysis.grouping import LINKAGES, Groups, chosen_method, find_groups
from mergetree.analysis.margins import Errors, Survival, parse_error
from mergetree.analysis.options import Dask, Grouping
from mergetree.analysis.resampling import stability_of
from mergetree.clusters.outliers import Outlier
from mergetree.clusters.profiles import Trait, traits
from mergetree.clusters.representatives import representatives
from mergetree.clusters.stability import Stability
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.options import Labelling, Reading
from mergetree.datasets.reading import checked, read_dataset
from mergetree.datasets.units import with_chosen_units, with_given_units
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE, edge_heights, members_of
from mergetree.runtime.arrays import Array, Indices


@dataclass(frozen=True)
class Findings:
    """What ``cluster`` found. The dearer parts are worked out when they are first asked for."""

    dataset: Dataset
    options: Grouping
    groups: Groups
    errors: Errors | None
    labelling: Labelling
    stability: Stability | None = None

    @cached_property
    def names(self) -> Array | None:
        """A name for each used row, or None where they have only numbers."""
        return self.dataset.shown_names(self.labelling.names)

    @cached_property
    def sizes(self) -> Indices:
        """The clusters' sizes, descending."""
        return np.bincount(self.groups.labels + 1)[1:]

    @property
    def noise(self) -> int:
        """The number of rows in no cluster."""
        return int((self.groups.labels == NOISE).sum())

    @property
    def is_split(self) -> bool:
        """Whether there is a cluster that does not hold all rows."""
        return len(self.sizes) > 0 and self.sizes[0] < len(self.groups.labels)

    @property
    def may_be_chained(self) -> bool:
        """Whether a plain cut has put most rows into one group that dwarfs the next."""
        largest, second = self.sizes[:1].sum(), self.sizes[1:2].sum()
        is_dominant = largest > len(self.groups.labels) / 2 and largest > 10 * max(second, 1)
        return self.groups.method == "single" and is_dominant

    @property
    def tree_length(self) -> float:
        """The sum of the heights of all merges."""
        return float(edge_heights(self.groups.tree.nodes).sum())

    @cached_property
    def survival(self) -> Survival | None:
        """The certificates or margins, where the tree has any."""
        groups = self.groups
        if not self.errors and (
            groups.tree.origin.kind not in ("exact", "field") or not self.is_split
        ):
            return None
        return Survival(
            self.dataset,
            groups.tree,
            groups.labels,
            self.errors,
            None if self.options.clusters else groups.height,
        )

    @cached_property
    def colours(self) -> Classes | None:
        """The classes by which to colour the map, if a column was named for that."""
        column = self.labelling.colours
        return Classes.for_colours(self.dataset, column) if column else None

    @cached_property
    def classes(self) -> list[Classes]:
        """Known classes in the columns that were not measured."""
        return known_classes(self.dataset, self.colours)

    def representatives(self, count: int | None) -> Indices:
        """Pick a typical row for each of the first clusters."""
        return representatives(self.groups.space, self.groups.tree, self.groups.labels, count)

    def traits(self, count: int) -> list[list[Trait]]:
        """Name the columns that set each of the first clusters apart."""
        labels, space = self.groups.labels, self.groups.space
        members = members_of(np.where(labels < count, labels, NOISE))
        if space is None or not self.is_split or self.dataset.holds_vectors:
            return [[] for _ in members]
        return traits(space, members, np.arange(len(labels)))

    def furthest(self, count: int) -> list[Outlier]:
        """List the rows that come nearest to being outliers."""
        return self.groups.remoteness.furthest(count) if self.groups.remoteness else []

    def columns(self) -> dict[str, Array]:
        """Give the columns that the output gains. The labels come last."""
        groups, columns = self.groups, {}
        if groups.remoteness:
            is_outlier = np.zeros(len(groups.labels), int)
            is_outlier[[outlier.row for outlier in groups.outliers]] = 1
            columns = {"outlier_score": groups.remoteness.scores, "is_outlier": is_outlier}
        if groups.is_core is not None:
            columns["is_core"] = groups.is_core.astype(int)
        if self.stability:
            columns["confidence"] = self.stability.rows.round(4)
        return columns | {"cluster": groups.labels}


def find_in(
    given: Any,
    reading: Reading,
    options: Grouping,
    error: Any,
    labelling: Labelling,
    dask: Dask,
    jobs: int | None,
) -> Findings:
    """Read the input, and find its groups."""
    method, reading = chosen_method(options), checked(reading)
    if error is not None and method in LINKAGES:
        raise InputError(f"`method={method!r}` has no certificates, so `error` does not apply.")
    errors = None if error is None else parse_error(error)
    dataset = _read(given, reading, options, labelling, dask)
    for column in filter(None, labelling):  # A misspelt name should fail before the work.
        dataset.row_names(column)
    findings = Findings(dataset, options, find_groups(dataset, options, jobs), errors, labelling)
    if errors and findings.survival:
        findings.survival.certify()
    return replace(findings, stability=stability_of(dataset, findings.groups, options, jobs))


def _read(
    given: Any, reading: Reading, options: Grouping, labelling: Labelling, dask: Dask
) -> Dataset:
    keeps_units = options.height is not None
    if dask:
        from mergetree.analysis.remote import read_remotely  # Dask is an extra.

        if (method := chosen_method(options)) in LINKAGES:
            raise InputError(f"`method={method!r}` does not run on Dask.")
        min_samples = 1 if method == "single" or options.clusters else options.min_cluster_size or 5
        return read_remotely(given, reading, labelling, dask, min_samples, keeps_units=keeps_units)
    dataset = with_given_units(read_dataset(given, reading, labelling), reading)
    return dataset if keeps_units else with_chosen_units(dataset, reading, may_log=True)
