"""Groups and outliers, and how far to trust them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mergetree.analysis.grouping import find_partition, opened
from mergetree.analysis.levels import Level
from mergetree.analysis.margins import Errors, Survival, of_complete_rows, parse_error
from mergetree.analysis.renaming import Renaming, merged_history, rename
from mergetree.clusters.agreement import overlaps
from mergetree.clusters.outliers import Outlier, Remoteness
from mergetree.clusters.traits import Category, categories
from mergetree.datasets.dataset import Source
from mergetree.describe.classes import Classes
from mergetree.describe.confounders import followed_batch, followed_subjects
from mergetree.describe.outcomes import outcome_column
from mergetree.describe.variables import Variables
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE, edge_heights, members_of
from mergetree.methods.method import Method
from mergetree.methods.partition import Partition
from mergetree.methods.registry import method_for, method_of
from mergetree.model.changes import History, history_of
from mergetree.model.model import Model, model_of, table_model
from mergetree.model.succession import Traces
from mergetree.neighbours.thresholds import LEAST_SIZE
from mergetree.options.table import Options
from mergetree.prepare.purpose import Purpose
from mergetree.prepare.reading import checked
from mergetree.runtime.arrays import Array, Indices
from mergetree.runtime.choices import choose, repeats, seed_of, whole_number
from mergetree.runtime.files import input_files
from mergetree.runtime.threads import Pool
from mergetree.runtime.wording import counted
from mergetree.trust.column_splits import ColumnSplit, split_of
from mergetree.trust.doubt import other_answer
from mergetree.trust.stability import Stability, resampled
from mergetree.trust.tendency import Tendency, space_tendency

if TYPE_CHECKING:
    from mergetree.analysis.charts import Chart

_MOST_SPLIT_COLUMNS = 40
"""Among more, some column always splits, which is worth saying only if nothing else was found."""
_MAPS = ("neighbours", "components", "sammon")


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What ``cluster`` found. The dearer parts are worked out when they are first asked for."""

    given: Any
    """The input, as the user gave it."""
    dataset: Source
    options: Options
    partition: Partition
    errors: Errors | None
    resampled: Stability | None = None
    """The stability, by label."""
    inputs: tuple[Path, ...] = ()
    """The files that were read, which no output may replace."""
    history: History | None = None
    """What the clusters inherit from a previous model."""
    whole: "Findings | None" = None
    """Under ``within``, the first run, of which one cluster was analysed again."""
    renaming: Renaming | None = None

    @classmethod
    def of(cls, given: Any, options: Options) -> Self:
        """Read the input, and find its groups."""
        method, options = _checked(options)
        errors = None if options.error is None else parse_error(options.error)
        old = None if options.previous is None else table_model(options.previous)
        purpose = Purpose(
            chooses_units=options.given().keys().isdisjoint(("height", "eps", "bandwidth")),
            may_log=True,
            spreads_limits=method.seeks_density,
        )
        with opened(given, options, purpose, method.dask_min_samples(options)) as dataset:
            if options.transpose:
                options = replace(options, names=None)  # They now name the columns.
            for column in options.label_columns:  # A misspelt name should fail before the work.
                dataset.column(column)
            traces = None
            if old:
                traces = old.traces_in(dataset.coordinates("`previous`"), options, options.jobs)
            partition = find_partition(dataset, method, options, traces)
            inputs = input_files(given, options.metadata, options.previous)
            found = cls(given, dataset, options, partition, errors, inputs=inputs)
            if options.within is not None:
                found = found._within(options.within, method)
            if old and traces:
                found = found._after(old, traces)
            if errors and found.survival:
                found.survival.certify()
            return replace(found, resampled=_stability_of(found.partition, options))

    def renamed(self, names: Mapping[int, str] | Mapping[str, str]) -> Self:
        """Give a new result, in which clusters have your names and those of one name are merged.

        ``names`` maps clusters' numbers to text, as ``{0: "T cells", 3: "T cells"}``. After a merge
        the clusters are numbered by size again, unless they keep the numbers of a ``previous``
        model. Their profiles, rules, evidence and stability are those of the merged clusters.
        """
        partition, renaming = rename(self.level, self.renaming, names)
        steady = self.resampled
        if partition.n_clusters == 1 < self.partition.n_clusters:
            steady = None  # Merged likewise, every resample would give one cluster.
        elif steady and partition is not self.partition:
            steady = _stability_of(renaming.first.partition, self.options, partition.labels)
        history = merged_history(renaming, partition)
        return replace(
            self, partition=partition, renaming=renaming, resampled=steady, history=history
        )

    def _within(self, label: int, method: Method) -> Self:
        """Run the analysis again on one cluster's rows. A level is one of the first run's."""
        rows = self.dataset.rows_for("`within`")
        if not whole_number("`within`", label, 0) < len(self.sizes):
            raise InputError(
                f"`within` is {label}, but these options give "
                f"{counted(len(self.sizes), 'cluster')}, numbered from 0."
            )
        dataset = rows.within(np.flatnonzero(self.partition.labels == label)).noting(
            f"Looked within cluster {label} of {len(self.sizes):,} "
            f"({self.level.distinct_names[label]}), and left the other rows out. The numbers "
            "below are those of its parts."
        )
        options = replace(self.options, detail=None)
        partition = find_partition(dataset, method, options)
        return replace(self, dataset=dataset, options=options, partition=partition, whole=self)

    def _after(self, old: Model, traces: Traces) -> Self:
        """Inherit numbers and names. A name may quote any column that the old fit could see."""
        history, dataset = (
            history_of(old.numbering, old.names, traces, self.partition.labels),
            self.dataset,
        )
        if dataset.recipe.withholds_more_than(old.recipe):
            history = history._replace(names=[])
            dataset = dataset.noting(
                "The clusters are named anew, since their old names may come from a column that is "
                "now left out."
            )
        return replace(self, dataset=dataset, history=history)

    @property
    def method(self) -> Method:
        """What made the clusters."""
        return method_of(self.partition)

    @cached_property
    def model(self) -> Model:
        """What labels new rows by these clusters, and can be saved."""
        known_as = self.level.numbering, self.level.names_by_number
        model = model_of(
            self.dataset.coordinates("A model"), self.partition, self.options, *known_as
        )
        return replace(model, inputs=self.inputs)

    @cached_property
    def row_names(self) -> Array | None:
        """A name for each used row, or None where they have only numbers."""
        return self.dataset.shown_names(self.options.names)

    @cached_property
    def level(self) -> Level:
        """The reported clusters, and what they are."""
        column = self.options.classes
        outcome = outcome_column(self.dataset, column)
        classes = Classes.of(self.dataset, column) if column and not outcome else self.colours
        if column and not outcome and classes and classes.is_value.sum() == 2:
            outcome = classes.column
        is_smiles = self.dataset.recipe.holds_molecules and not self.options.names
        names = None if is_smiles else self.row_names  # A molecule is drawn instead.
        return Level(
            self.partition,
            self.renaming.first.variables if self.renaming else Variables(self.dataset),
            names,
            classes,
            self.options.jobs,
            history=self.history,
            own_names=self.renaming.names if self.renaming else {},
            outcome=outcome,
        )

    @cached_property
    def levels(self) -> list[Level]:
        """All levels from coarse to fine, of which ``level`` is one."""
        found = map(self.partition.at_level, range(len(self.partition.levels)))
        return [
            self.level
            if each is self.partition
            else replace(self.level, partition=each, history=None, own_names={})
            for each in found
        ]

    @property
    def sizes(self) -> Indices:
        """The clusters' sizes, descending."""
        return self.level.sizes

    @cached_property
    def stability(self) -> Stability | None:
        """How well the used rows' clusters return in resamples. None if none were drawn."""
        if self.resampled is None or self.history is None:
            return self.resampled
        figures = self.level.numbering.spread(self.resampled.clusters.tolist(), np.nan)
        return replace(self.resampled, labels=self.level.numbers, clusters=np.array(figures))

    @property
    def automatic(self) -> Partition | None:
        """The clustering, if the default method found it."""
        return self.partition if self.partition.is_automatic else None

    @cached_property
    def other_sizes(self) -> list[int]:
        """If the data leave the number of clusters open, the sizes in the other answer."""
        is_chosen = self.options.has_cut or self.options.detail is not None
        is_chosen = is_chosen or self.partition.is_adjusted
        labels = None if is_chosen else other_answer(self.partition, self.resampled)
        return [] if labels is None else np.bincount(labels + 1)[1:].tolist()

    @property
    def is_plain(self) -> bool:
        """Whether a far row is a group of its own, or its weight says that it is not alone."""
        return not self.method.finds_outliers or self.dataset.weights is not None

    @property
    def remoteness(self) -> Remoteness | None:
        """How far each row is from the rest."""
        is_untold = self.partition.space is None or self.is_plain
        return None if is_untold else self.partition.remoteness

    @property
    def outliers(self) -> list[Outlier]:
        """The rows that are far from the rest."""
        return self.remoteness.outliers if self.remoteness else []

    @cached_property
    def tendency(self) -> Tendency | None:
        """The test for gaps, for HDBSCAN, which has no evidence of its own."""
        space, is_density = self.partition.space, self.method.counts_rows
        return None if space is None or self.is_plain or not is_density else space_tendency(space)

    @cached_property
    def batch(self) -> str | None:
        """A column such as batch or plate that the clusters mostly follow."""
        level = self.level
        return (
            followed_batch(level.variables.other_categories, level.labels)
            if level.is_split
            else None
        )

    @cached_property
    def followed_subjects(self) -> Classes | None:
        """A repeated identifier, such as a patient's, that the clusters mostly follow."""
        level = self.level
        if not level.is_split or self.options.subjects:
            return None
        return followed_subjects(level.variables.other_categories, level.labels)

    @cached_property
    def column_splits(self) -> dict[str, ColumnSplit]:
        """The columns that fall into two groups on their own, which the clusters do not follow."""
        variables, labels = self.level.variables, self.partition.labels
        most = _MOST_SPLIT_COLUMNS if self.level.is_split else 10 * _MOST_SPLIT_COLUMNS
        is_default = self.automatic and not self.options.has_cut and self.options.detail is None
        are_measured = variables.are_telling and not self.dataset.genes
        if not (is_default and are_measured and 1 < len(variables.names) <= most):
            return {}
        found = {}
        for place, name in enumerate(variables.names):
            (values,) = variables.some_numbers(np.array([place]))
            if split := split_of(values):
                sides = overlaps(
                    labels[~np.isnan(values)], (values[~np.isnan(values)] > split.bound) * 1
                )
                if sides[:, :2].min(axis=1).sum() > min(split.sizes) / 2:
                    found[name] = split
        return found

    @property
    def may_be_chained(self) -> bool:
        """Whether a plain cut has put most rows into one group that dwarfs the next."""
        largest, second = self.sizes[:1].sum(), self.sizes[1:2].sum()
        is_dominant = largest > len(self.partition.labels) / 2 and largest > 10 * max(second, 1)
        return self.method.may_chain and is_dominant

    @property
    def tree_length(self) -> float:
        """The sum of the heights of all merges. It is NaN where the exact tree was not built."""
        if self.partition.is_approximate:
            return np.nan
        return float(edge_heights(self.partition.tree.nodes).sum())

    @cached_property
    def survival(self) -> Survival | None:
        """The certificates or margins, where the tree has any."""
        partition = self.partition
        origin = partition.origin
        is_as_measured = not (origin.partial_rows or origin.transform)
        is_provable = origin.kind in ("exact", "field") and is_as_measured
        if not self.errors and not (
            is_provable and self.level.is_split and self.method.has_certificates
        ):
            return None
        if origin.partial_rows and partition.space is not None and origin.kind == "exact":
            return of_complete_rows(self.dataset, partition, self.errors)
        height = None if partition.unmerged else self.method.certified_height(partition)
        return Survival(self.dataset, partition.tree, partition.labels, self.errors, height)

    @cached_property
    def colours(self) -> Classes | None:
        """The classes by which to colour the map, if a column was named for that."""
        column = self.options.color_by
        return Classes.for_colours(self.dataset, column) if column else None

    @cached_property
    def charts(self) -> list["Chart"]:
        """The map that suits the input, if any does, and its geography where it has one besides."""
        from mergetree.analysis.charts import chart_of, geography_of  # Slow to import.

        chart = chart_of(self.dataset, self.partition, self.options.map)
        places = None if chart and chart.kind == "places" else geography_of(self.dataset)
        return [each for each in (chart, places) if each]

    def categories(self, count: int) -> list[list[Category]]:
        """Name the measured categories that mark each of the first clusters."""
        labels = self.partition.labels
        return categories(self.partition.space, members_of(np.where(labels < count, labels, NOISE)))

    def furthest(self, count: int) -> list[Outlier]:
        """List the rows with the highest outlier scores."""
        return self.remoteness.furthest(count) if self.remoteness else []

    def columns(self) -> dict[str, Array]:
        """Give the columns that the output gains. The labels come last."""
        partition, columns = self.partition, {}
        if self.remoteness:
            is_outlier = np.zeros(len(partition.labels), int)
            is_outlier[[outlier.row for outlier in self.outliers]] = 1
            columns = {"outlier_score": self.remoteness.scores, "is_outlier": is_outlier}
        if partition.is_automatic or partition.cores is not None:
            columns["is_core"] = partition.is_core.astype(int)
        if self.resampled:
            columns["confidence"] = self.resampled.rows.round(4)
        if partition.leaders is not None:
            columns["is_representative"] = np.bincount(
                partition.leaders, minlength=len(partition.labels)
            )
        if self.dataset.is_partial.any():
            columns["is_partial"] = self.dataset.is_partial.astype(int)
        if self.options.map:
            columns["map_x"], columns["map_y"] = self.charts[0].map.points.T
        names = np.array([*self.level.distinct_names, ""], object)
        return columns | {"cluster_name": names[partition.labels], "cluster": self.level.numbers}


def _checked(options: Options) -> tuple[Method, Options]:
    """Refuse what can be refused before anything is read, and choose the method."""
    repeats("`resamples`", options.resamples or 0, 0)
    options = replace(
        checked(options),
        map=options.map and choose("map", options.map, _MAPS),
        seed=options.seed and seed_of(options.seed),
    )
    method = method_for(options)
    if method.may_approximate and options.error is None and options.short:
        options = replace(options, exact=False, short=None)  # No tree is needed, short or exact.
    elif method.may_approximate and options.error is not None and not options.short:
        options = replace(options, exact=True)  # Certificates need the exact tree anyway.
    return method, options


def _stability_of(
    found: Partition, options: Options, merged: Indices | None = None
) -> Stability | None:
    """Resample, unless that is turned off, the method does not, or the rows are not at hand."""
    if options.resamples == 0 or found.space is None or "resamples" not in method_of(found).takes:
        return None
    if found.problem.weights is not None:
        return None  # A draw of rows would not be a draw of what they stand for.
    if len(found.space) < LEAST_SIZE or not found.n_clusters or options.clusters == 1:
        return None  # There is nothing that could fail to return.
    with Pool(options.jobs) as pool:
        return resampled(found, options.resamples, found.problem.seed, pool, merged)
