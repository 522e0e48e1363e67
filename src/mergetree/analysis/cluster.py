"""Groups and outliers, and how far to trust them."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mergetree.analysis.changes import History, history_of
from mergetree.analysis.classes import Classes, followed_batch
from mergetree.analysis.grouping import find_clustering
from mergetree.analysis.levels import Level
from mergetree.analysis.margins import Errors, Survival, of_complete_rows, parse_error
from mergetree.analysis.model import Model, model_of, table_model
from mergetree.analysis.options import Dask, Grouping
from mergetree.analysis.resampling import stability_of
from mergetree.analysis.variables import Variables
from mergetree.clusters.agreement import overlaps
from mergetree.clusters.clustering import Clustering
from mergetree.clusters.column_splits import ColumnSplit, split_of
from mergetree.clusters.doubt import other_answer
from mergetree.clusters.outliers import Outlier, Remoteness
from mergetree.clusters.profiles import Category, categories
from mergetree.clusters.stability import Stability
from mergetree.clusters.succession import Traces
from mergetree.clusters.tendency import Tendency, space_tendency
from mergetree.datasets.column_weights import with_column_weights
from mergetree.datasets.compatibility import (
    DENSITY,
    RULES,
    check_together,
    chosen_method,
    refuse_options,
)
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.options import Labelling, Purpose, Reading
from mergetree.datasets.reading import checked, read_dataset
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE, edge_heights, members_of
from mergetree.runtime.arrays import Array, Indices
from mergetree.runtime.choices import choose, repeats, whole_number
from mergetree.runtime.files import input_files
from mergetree.runtime.wording import counted

if TYPE_CHECKING:
    from mergetree.analysis.charts import Chart

_MOST_SPLIT_COLUMNS = 40
"""Among more, some column always splits, which is worth saying only if nothing else was found."""
_MAPS = ("neighbours", "components", "sammon")


@dataclass(frozen=True)
class Findings:
    """What ``cluster`` found. The dearer parts are worked out when they are first asked for."""

    dataset: Dataset
    options: Grouping
    clustering: Clustering
    errors: Errors | None
    labelling: Labelling
    stability: Stability | None = None
    map_kind: str | None = None
    reading: Reading = field(default_factory=Reading)
    inputs: tuple[Path, ...] = ()
    """The files that were read, which no output may replace."""
    jobs: int | None = None
    history: History | None = None
    """What the clusters inherit from a previous model."""
    whole: "Findings | None" = None
    """Under ``within``, the first run, of which one cluster was analysed again."""

    @cached_property
    def model(self) -> Model:
        """What labels new rows."""
        known_as = self.level.numbering, self.level.names_by_number
        model = model_of(self.dataset, self.clustering, self.reading, *known_as)
        return replace(model, inputs=self.inputs)

    @cached_property
    def row_names(self) -> Array | None:
        """A name for each used row, or None where they have only numbers."""
        return self.dataset.shown_names(self.labelling.names)

    @cached_property
    def level(self) -> Level:
        """The reported clusters, and what they are."""
        column = self.labelling.classes
        classes = Classes.of(self.dataset, column) if column else self.colours
        is_smiles = self.dataset.recipe.holds_molecules and not self.labelling.names
        names = None if is_smiles else self.row_names  # A molecule is drawn instead.
        return Level(
            self.clustering, Variables(self.dataset), names, classes, self.jobs, self.history
        )

    @cached_property
    def levels(self) -> list[Level]:
        """All levels from coarse to fine, of which ``level`` is one."""
        found = map(self.clustering.at_level, range(len(self.clustering.levels)))
        return [
            self.level
            if each is self.clustering
            else replace(self.level, clustering=each, history=None)
            for each in found
        ]

    @property
    def sizes(self) -> Indices:
        """The clusters' sizes, descending."""
        return self.level.sizes

    @cached_property
    def stability_by_number(self) -> Stability | None:
        """The stability, in which an unused number is not judged."""
        if self.stability is None or self.history is None:
            return self.stability
        figures = self.level.numbering.spread(self.stability.clusters.tolist(), np.nan)
        return replace(self.stability, labels=self.level.numbers, clusters=np.array(figures))

    @property
    def automatic(self) -> Clustering | None:
        """The clustering, if the default method found it."""
        return self.clustering if self.clustering.is_automatic else None

    @cached_property
    def other_sizes(self) -> list[int]:
        """If the data leave the number of clusters open, the sizes in the other answer."""
        is_chosen = self.options.has_cut or self.options.detail is not None
        labels = None if is_chosen else other_answer(self.clustering, self.stability)
        return [] if labels is None else np.bincount(labels + 1)[1:].tolist()

    @property
    def is_plain(self) -> bool:
        """Whether a far row is a group of its own, or its weight says that it is not alone."""
        is_cut = self.clustering.height is not None or self.clustering.method in RULES
        return is_cut or self.dataset.weights is not None

    @property
    def remoteness(self) -> Remoteness | None:
        """How far each row is from the rest."""
        is_untold = self.clustering.space is None or self.is_plain
        return None if is_untold else self.clustering.remoteness

    @property
    def outliers(self) -> list[Outlier]:
        """The rows that are far from the rest."""
        return self.remoteness.outliers if self.remoteness else []

    @cached_property
    def tendency(self) -> Tendency | None:
        """The test for gaps, for HDBSCAN, which has no evidence of its own."""
        space, is_density = self.clustering.space, self.clustering.method in DENSITY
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
    def column_splits(self) -> dict[str, ColumnSplit]:
        """The columns that fall into two groups on their own, which the clusters do not follow."""
        variables, labels = self.level.variables, self.clustering.labels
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
                    labels[values == values], (values[values == values] > split.bound) * 1
                )
                if sides[:, :2].min(axis=1).sum() > min(split.sizes) / 2:
                    found[name] = split
        return found

    @property
    def may_be_chained(self) -> bool:
        """Whether a plain cut has put most rows into one group that dwarfs the next."""
        largest, second = self.sizes[:1].sum(), self.sizes[1:2].sum()
        is_dominant = largest > len(self.clustering.labels) / 2 and largest > 10 * max(second, 1)
        return self.clustering.method == "single" and is_dominant

    @property
    def tree_length(self) -> float:
        """The sum of the heights of all merges. It is NaN where the exact tree was not built."""
        if self.clustering.is_approximate:
            return np.nan
        return float(edge_heights(self.clustering.tree.nodes).sum())

    @cached_property
    def survival(self) -> Survival | None:
        """The certificates or margins, where the tree has any."""
        clustering = self.clustering
        origin = clustering.origin
        is_as_measured = not (origin.partial_rows or origin.transform)
        is_provable = origin.kind in ("exact", "field") and is_as_measured
        if not self.errors and not (
            is_provable and self.level.is_split and clustering.method not in (*RULES, "kmeans")
        ):
            return None
        if origin.partial_rows and clustering.space is not None and origin.kind == "exact":
            return of_complete_rows(self.dataset, clustering, self.errors)
        is_plain_cut = not self.options.clusters and clustering.method != "dbscan"
        height = clustering.height if is_plain_cut else None
        return Survival(self.dataset, clustering.tree, clustering.labels, self.errors, height)

    @cached_property
    def colours(self) -> Classes | None:
        """The classes by which to colour the map, if a column was named for that."""
        column = self.labelling.colours
        return Classes.for_colours(self.dataset, column) if column else None

    @cached_property
    def charts(self) -> list["Chart"]:
        """The map that suits the input, if any does, and its geography where it has one besides."""
        from mergetree.analysis.charts import chart_of, geography_of  # Slow to import.

        chart = chart_of(self.dataset, self.clustering, self.map_kind)
        places = None if chart and chart.kind == "places" else geography_of(self.dataset)
        return [each for each in (chart, places) if each]

    def categories(self, count: int) -> list[list[Category]]:
        """Name the measured categories that mark each of the first clusters."""
        labels = self.clustering.labels
        return categories(
            self.clustering.space, members_of(np.where(labels < count, labels, NOISE))
        )

    def furthest(self, count: int) -> list[Outlier]:
        """List the rows that come nearest to being outliers."""
        return self.remoteness.furthest(count) if self.remoteness else []

    def columns(self) -> dict[str, Array]:
        """Give the columns that the output gains. The labels come last."""
        clustering, columns = self.clustering, {}
        if self.remoteness:
            is_outlier = np.zeros(len(clustering.labels), int)
            is_outlier[[outlier.row for outlier in self.outliers]] = 1
            columns = {"outlier_score": self.remoteness.scores, "is_outlier": is_outlier}
        if clustering.is_automatic or clustering.cores is not None:
            columns["is_core"] = clustering.is_core.astype(int)
        if self.stability:
            columns["confidence"] = self.stability.rows.round(4)
        if clustering.leaders is not None:
            columns["is_representative"] = np.bincount(
                clustering.leaders, minlength=len(clustering.labels)
            )
        if self.dataset.is_partial.any():
            columns["is_partial"] = self.dataset.is_partial.astype(int)
        if self.map_kind:
            columns["map_x"], columns["map_y"] = self.charts[0].map.points.T
        names = np.array([*self.level.distinct_names, ""], object)
        return columns | {"cluster_name": names[clustering.labels], "cluster": self.level.numbers}


def find_in(
    given: Any,
    reading: Reading,
    options: Grouping,
    error: Any,
    labelling: Labelling,
    dask: Dask,
    jobs: int | None,
    map_kind: str | None = None,
    previous: Any = None,
) -> Findings:
    """Read the input, and find its groups."""
    repeats("`resamples`", options.resamples or 0, 0)
    method = chosen_method(vars(options))
    reading = checked(reading)
    others = {"error": error, "classes": labelling.classes, "color_by": labelling.colours}
    others["previous"] = previous
    check_together(vars(reading) | vars(options) | vars(dask) | others | {"method": method})
    if method == "single":
        refuse_options(reading, "a plain cut")
    map_kind = map_kind and choose("map", map_kind, _MAPS)
    errors = None if error is None else parse_error(error)
    if errors and method == "auto":
        options = replace(options, exact=True)  # Certificates need the exact tree anyway.
    old = None if previous is None else table_model(previous)
    with _read(given, reading, options, labelling, dask) as dataset:
        labelling = _checked_labelling(labelling, dataset, reading)
        if options.column_weights is not None:
            dataset = with_column_weights(dataset, options.column_weights)
        inputs = input_files(given, reading.metadata, previous)
        if old:
            dataset.coordinates("`previous`")
        traces = old.traces_in(dataset, reading, jobs) if old else None
        clustering = find_clustering(dataset, options, jobs, traces)
        findings = Findings(
            dataset, options, clustering, errors, labelling, None, map_kind, reading, inputs, jobs
        )
        if options.within is not None:
            findings = _within(findings, options.within)
        if old and traces:
            findings = _with_history(findings, old, traces)
        if errors and findings.survival:
            findings.survival.certify()
        stability = stability_of(findings.dataset, findings.clustering, findings.options, jobs)
        return replace(findings, stability=stability)


def _with_history(findings: Findings, old: Model, traces: Traces) -> Findings:
    """Inherit numbers and names. A name may quote any column that the old fit could see."""
    history, dataset = history_of(old, traces, findings.clustering.labels), findings.dataset
    if dataset.recipe.withholds_more_than(old.recipe):
        history = history._replace(names=[])
        dataset = dataset.noting(
            "The clusters are named anew, since their old names may come from a column that is now "
            "left out."
        )
    return replace(findings, dataset=dataset, history=history)


def _within(whole: Findings, label: int) -> Findings:
    """Run the analysis again on one cluster's rows. A level is one of the first run's."""
    whole.dataset.rows_for("`within`")
    if not whole_number("`within`", label, 0) < len(whole.sizes):
        raise InputError(
            f"`within` is {label}, but these options give {counted(len(whole.sizes), 'cluster')}, "
            "numbered from 0."
        )
    rows = np.flatnonzero(whole.clustering.labels == label)
    dataset = whole.dataset.within(rows).noting(
        f"Looked within cluster {label} of {len(whole.sizes):,} "
        f"({whole.level.distinct_names[label]}), and left the other rows out. The numbers "
        "below are those of its parts."
    )
    options = replace(whole.options, detail=None)
    clustering = find_clustering(dataset, options, whole.jobs)
    return replace(whole, dataset=dataset, options=options, clustering=clustering, whole=whole)


def _checked_labelling(labelling: Labelling, dataset: Dataset, reading: Reading) -> Labelling:
    if reading.transpose:
        labelling = labelling._replace(names=None)  # They now name the columns.
    for column in filter(None, labelling):  # A misspelt name should fail before the work.
        dataset.column(column)
    return labelling


def _read(
    given: Any, reading: Reading, options: Grouping, labelling: Labelling, dask: Dask
) -> AbstractContextManager[Dataset]:
    method = chosen_method(vars(options))
    purpose = Purpose(
        chooses_units={options.height, options.eps, options.bandwidth} == {None},
        may_log=True,
        spreads_limits=method in ("auto", "potential", *DENSITY),
    )
    if not dask:
        return nullcontext(read_dataset(given, reading, labelling, purpose))
    from mergetree.analysis.remote import on_dask  # Dask is an extra.

    min_samples = 1 if method == "single" or options.clusters else options.min_cluster_size or 5
    return on_dask(given, reading, labelling, purpose, dask, min_samples)
