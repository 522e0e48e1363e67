"""The clusters of one table, kept to label the rows of the next."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mergetree.analysis.saving import plain_recipe, recipe_header, saved_recipe
from mergetree.clusters.clustering import Clustering
from mergetree.clusters.placing import Memberships, Placer
from mergetree.datasets.advice import advising
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.opening import open_input
from mergetree.datasets.options import Reading
from mergetree.datasets.reading import checked
from mergetree.datasets.recipe import Recipe
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE
from mergetree.models.archive import VERSION, read_placer, write_model
from mergetree.runtime.archives import MODEL_ENTRY, Contents, read_archive
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.files import protect_inputs
from mergetree.runtime.threads import Pool
from mergetree.space.frames import collected
from mergetree.space.mixed import make_mixed

LEFT_OUT = -2


class Assignment(NamedTuple):
    """What a model makes of the usable rows of an input."""

    dataset: Dataset
    labels: Indices
    memberships: Memberships | None
    remoteness: Floats
    expected: float | None
    """The share that would fit no cluster if the rows came from the model's own source."""
    fitted: Indices
    """The labels of the model's own rows."""

    @property
    def unplaced(self) -> int:
        """The number of rows that fit no cluster."""
        return int((self.labels == NOISE).sum())

    @property
    def has_drifted(self) -> bool:
        """Whether far more rows fit no cluster than chance, and the bar's own error, explain."""
        if self.expected is None:
            return False
        usual = 1.5 * self.expected * len(self.labels)
        return self.unplaced > usual + 3 * math.sqrt(usual) + 1

    def columns(self) -> dict[str, Array]:
        """Give the columns that the output gains. The labels come last."""
        assert self.memberships is not None
        best = self.memberships.shares.max(axis=1, initial=0) * (self.labels != NOISE)
        columns = {"outlier_score": self.remoteness, "membership": best.round(4)}
        if self.dataset.is_partial.any():
            columns["is_partial"] = self.dataset.is_partial.astype(int)
        return columns | {"cluster": self.labels}


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A table's clusters, with all that was done to its columns.

    It comes from ``analyze(...).model`` or ``load``. Its methods take what ``analyze`` takes, and
    match columns by name.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> x = np.random.default_rng(0).normal(size=200) + np.repeat([0, 10], [120, 80])
    >>> mt.analyze({"x": x}).model.predict({"x": [0.2, 9.7, 40]}).tolist()
    [0, 1, -1]
    """

    recipe: Recipe
    placer: Placer
    inputs: tuple[Path, ...] = ()

    def __repr__(self) -> str:
        return f"Model({self.placer.labels.max() + 1} clusters of {len(self.placer.labels)} rows)"

    def predict(self, table: Any) -> Indices:
        """Give each row a cluster: -1 if it fits none, and -2 if it holds too little to tell."""
        found = self.assign(table, Reading(), None, with_memberships=False)
        return _for_each_row(found.dataset, found.labels, LEFT_OUT)

    def predict_proba(self, table: Any) -> Floats:
        """Give each row's membership in each cluster. Under a half in all, it fits none."""
        found = self.assign(table, Reading(), None)
        assert found.memberships is not None
        return _for_each_row(found.dataset, found.memberships.table(), 0.0)

    def score_samples(self, table: Any) -> Floats:
        """Say how ordinary each row is: minus its mean distance to its nearest fitted rows."""
        found = self.assign(table, Reading(), None, with_memberships=False)
        return _for_each_row(found.dataset, -found.remoteness, np.nan)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save it for ``load`` and ``mergetree assign``. The file holds the fitted rows."""
        protect_inputs(path, self.inputs)
        known, placed = self.recipe.known, self.placer.known
        are_arrays = isinstance(known, np.ndarray) and isinstance(placed, np.ndarray)
        is_shared = are_arrays and np.array_equal(known, placed, equal_nan=True)
        header = {"model": "table", "recipe": recipe_header(self.recipe), "shares_rows": is_shared}
        write_model(
            path, self.placer, header, {} if known is None or is_shared else {"known": known}
        )

    def assign(
        self, given: Any, reading: Reading, jobs: int | None, *, with_memberships: bool = True
    ) -> Assignment:
        """Read an input, and place its rows."""
        with advising(can_exclude=False):
            opened = open_input(self._as_rows(collected(given)), reading, marks=self.recipe.na)
            dataset = self.recipe.apply(opened)
        placer = self.placer if jobs is None else replace(self.placer, n_jobs=jobs)
        if not len(dataset.used):
            none = Memberships(np.zeros((0, 0), np.intp), np.zeros((0, 0)), placer.labels.max() + 1)
            return Assignment(dataset, placer.labels[:0], none, np.zeros(0), None, placer.labels)
        with Pool(jobs) as pool, dataset.naming_rows():
            placed = placer.place(_rows_of(dataset), pool)
            shares = placer.memberships(placed, pool) if with_memberships else None
        expected = None
        if placer.reach is None:
            noise = float((placer.labels == NOISE).mean())
            expected = noise + max(placer.contamination, 1 / len(placer.labels))
        return Assignment(
            dataset, placed.labels, shares, placed.remoteness, expected, placer.labels
        )

    def _as_rows(self, given: Any) -> Any:
        """Take a dict of cells, or a Series whose index names the columns, as a single row."""
        if getattr(given, "ndim", 0) == 1 and hasattr(given, "to_dict"):
            names = {str(name).casefold() for name in given.index}
            if len(self.recipe.columns) > 1:
                given = given.to_dict()
            elif self.recipe.formats:
                is_row = self.recipe.columns[0].casefold() in names
                given = given.to_dict() if is_row else given.to_frame()
        if type(given) is dict and all(np.ndim(cell) == 0 for cell in given.values()):
            return {name: [cell] for name, cell in given.items()}
        return given


def model_of(dataset: Dataset, clustering: Clustering, reading: Reading) -> Model:
    """Keep what places a new row."""
    dataset.coordinates("A model")
    if reading.transpose:
        raise InputError("A model labels new rows, so it does not go with `transpose`.")
    known = _rows_of(dataset.as_read())
    # The model must not change with the caller's array.
    known = make_mixed(known) if dataset.metric == "gower" else known.copy()
    recipe = dataset.recipe
    if recipe.known is not None:
        recipe = replace(recipe, known=np.array(recipe.known, float))
        known = known if dataset.metric == "gower" else np.asarray(known, float)
    return Model(recipe, clustering.placer(known, dataset.metric))


def _rows_of(dataset: Dataset) -> Any:
    is_numeric_table = isinstance(dataset.data, dict) and dataset.metric != "gower"
    return dataset.values() if is_numeric_table else dataset.measured()


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read a saved model: of a table, or one of the estimators."""
    return read_archive(path, MODEL_ENTRY, VERSION, "a saved model", _from_saved)


def assign_rows(
    path: str | os.PathLike[str], given: Any, reading: Reading, jobs: int | None
) -> Assignment:
    """Apply a saved model to an input."""
    found = _as_table_model(load_model(path)).assign(given, checked(reading), jobs)
    if not len(found.labels):
        raise InputError(
            f"No row of {found.dataset.source} can be placed. {found.dataset.notes[-1]}"
        )
    return found


def _as_table_model(model: Any) -> Model:
    """Let a saved estimator read tables too."""
    if isinstance(model, Model):
        return model
    placer = model.table_placer()
    names, width = getattr(model, "feature_names_in_", ()), model.n_features_in_
    known = placer.known if isinstance(placer.known, np.ndarray) else None
    return Model(plain_recipe(dict.fromkeys(names, "number"), width, known, placer), placer)


def _from_saved(contents: Contents) -> Any:
    if contents.header["model"] != "table":
        from mergetree.estimators.clustering import SingleLinkage, TreeClustering  # Slow to import.
        from mergetree.estimators.hdbscan import HDBSCAN

        kinds = {kind.__name__: kind for kind in (TreeClustering, SingleLinkage, HDBSCAN)}
        return kinds[contents.header["model"]].from_saved(contents)
    placer = read_placer(contents)
    return Model(saved_recipe(contents, placer), placer)


def _for_each_row(dataset: Dataset, values: Array, blank: float) -> Array:
    spread = np.full((dataset.n_rows, *values.shape[1:]), blank, values.dtype)
    spread[dataset.used] = values
    return spread
