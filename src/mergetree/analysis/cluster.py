"""Groups and outliers, and how far to trust them."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mergetree.analysis.classes import Classes, Enrichment, known_classes
from mergetree.analysis.grouping import find_clustering
from mergetree.analysis.margins import Errors, Survival, of_complete_rows, parse_error
from mergetree.analysis.options import Dask, Grouping
from mergetree.analysis.resampling import stability_of
from mergetree.clusters.clustering import Clustering
from mergetree.clusters.outliers import Outlier, Remoteness
from mergetree.clusters.profiles import Category, Trait, categories, traits
from mergetree.clusters.representatives import representatives
from mergetree.clusters.stability import Stability
from mergetree.clusters.tendency import Tendency, space_tendency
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
from mergetree.hierarchy.cuts import NOISE, edge_heights, members_of
from mergetree.runtime.arrays import Array, Indices
from mergetree.runtime.choices import choose, repeats
from mergetree.runtime.files import input_files

if TYPE_CHECKING:
    from mergetree.analysis.charts import Chart
    from mergetree.analysis.model import Model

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

    @cached_property
    def model(self) -> "Model":
        """What labels new rows."""
        from mergetree.analysis.model import model_of  # Seldom needed.

        return replace(model_of(self.dataset, self.clustering, self.reading), inputs=self.inputs)

    @cached_property
    def names(self) -> Array | None:
        """A name for each used row, or None where they have only numbers."""
        return self.dataset.shown_names(self.labelling.names)

    @cached_property
    def sizes(self) -> Indices:
        """The clusters' sizes, descending."""
        return np.bincount(self.clustering.labels + 1)[1:]

    @property
    def automatic(self) -> Clustering | None:
        """The clustering, if the default method found it."""
        return self.clustering if self.clustering.is_automatic else None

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
        space = self.clustering.space
        return None if space is None or self.is_plain or self.automatic else space_tendency(space)

    @property
    def noise(self) -> int:
        """The number of rows in no cluster."""
        return int((self.clustering.labels == NOISE).sum())

    @property
    def is_split(self) -> bool:
        """Whether there is a cluster that does not hold all rows."""
        return len(self.sizes) > 0 and self.sizes[0] < len(self.clustering.labels)

    @property
    def may_be_chained(self) -> bool:
        """Whether a plain cut has put most rows into one group that dwarfs the next."""
        largest, second = self.sizes[:1].sum(), self.sizes[1:2].sum()
        is_dominant = largest > len(self.clustering.labels) / 2 and largest > 10 * max(second, 1)
        return self.clustering.method == "single" and is_dominant

    @property
    def tree_length(self) -> float:
        """The sum of the heights of all merges."""
        return float(edge_heights(self.clustering.tree.nodes).sum())

    @cached_property
    def survival(self) -> Survival | None:
        """The certificates or margins, where the tree has any."""
        clustering = self.clustering
        origin = clustering.tree.origin
        is_as_measured = not (origin.partial_rows or origin.transform)
        is_provable = origin.kind in ("exact", "field") and is_as_measured
        if not self.errors and not (
            is_provable and self.is_split and clustering.method not in RULES
        ):
            return None
        if origin.partial_rows and clustering.space is not None and origin.kind == "exact":
            return of_complete_rows(self.dataset, clustering, self.errors)
        height = None if self.options.clusters else clustering.height
        return Survival(self.dataset, clustering.tree, clustering.labels, self.errors, height)

    @cached_property
    def colours(self) -> Classes | None:
        """The classes by which to colour the map, if a column was named for that."""
        column = self.labelling.colours
        return Classes.for_colours(self.dataset, column) if column else None

    @cached_property
    def classes(self) -> list[Classes]:
        """Known classes in the columns that were not measured."""
        column = self.labelling.classes
        first = Classes.of(self.dataset, column) if column else self.colours
        return known_classes(self.dataset, first)

    @cached_property
    def enrichment(self) -> list[Enrichment | None]:
        """For each cluster, the first column's class that it holds far more of than by chance."""
        if not (self.classes and self.is_split):
            return []
        return self.classes[0].enrichment(self.clustering.labels)

    @cached_property
    def charts(self) -> list["Chart"]:
        """The map that suits the input, if any does, and its geography where it has one besides."""
        from mergetree.analysis.charts import chart_of, geography_of  # Slow to import.

        chart = chart_of(self.dataset, self.clustering, self.map_kind)
        places = None if chart and chart.kind == "places" else geography_of(self.dataset)
        return [each for each in (chart, places) if each]

    def representatives(self, count: int | None) -> Indices:
        """Pick a typical row for each of the first clusters."""
        if self.clustering.leaders is not None:
            return self.clustering.leaders[:count]
        return representatives(
            self.clustering.space, self.clustering.tree, self.clustering.labels, count
        )

    def traits(self, count: int) -> list[list[Trait]]:
        """Name the columns that set each of the first clusters apart."""
        labels, space = self.clustering.labels, self.clustering.space
        members = members_of(np.where(labels < count, labels, NOISE))
        if space is None or not self.is_split or self.dataset.recipe.holds_vectors:
            return [[] for _ in members]
        return traits(space, members, np.arange(len(labels)))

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
        if clustering.is_automatic:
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
        return columns | {"cluster": clustering.labels}


def find_in(
    given: Any,
    reading: Reading,
    options: Grouping,
    error: Any,
    labelling: Labelling,
    dask: Dask,
    jobs: int | None,
    map_kind: str | None = None,
) -> Findings:
    """Read the input, and find its groups."""
    repeats("`resamples`", options.resamples or 0, 0)
    method = chosen_method(vars(options))
    reading = checked(reading)
    others = {"error": error, "classes": labelling.classes, "color_by": labelling.colours}
    check_together(vars(reading) | vars(options) | vars(dask) | others | {"method": method})
    if method == "single":
        refuse_options(reading, "a plain cut")
    map_kind = map_kind and choose("map", map_kind, _MAPS)
    errors = None if error is None else parse_error(error)
    with _read(given, reading, options, labelling, dask) as dataset:
        labelling = _checked_labelling(labelling, dataset, reading)
        clustering = find_clustering(dataset, options, jobs)
        inputs = input_files(given, reading.metadata)
        findings = Findings(
            dataset, options, clustering, errors, labelling, None, map_kind, reading, inputs
        )
        if errors and findings.survival:
            findings.survival.certify()
        return replace(findings, stability=stability_of(dataset, clustering, options, jobs))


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
        chooses_units=options.height is None and options.bandwidth is None,
        may_log=True,
        spreads_limits=method in ("auto", "potential", *DENSITY),
    )
    if not dask:
        return nullcontext(read_dataset(given, reading, labelling, purpose))
    from mergetree.analysis.remote import on_dask  # Dask is an extra.

    min_samples = 1 if method == "single" or options.clusters else options.min_cluster_size or 5
    return on_dask(given, reading, labelling, purpose, dask, min_samples)
