"""The clusters of one table, kept to label the rows of the next."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.datasets.advice import advising
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.inputs import Input
from mergetree.datasets.recipe import Recipe
from mergetree.datasets.single_cells import require_same_basis
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE
from mergetree.methods.partition import Partition
from mergetree.methods.registry import method_of
from mergetree.model.assignment import Assignment
from mergetree.model.lazily import for_each_part, is_on_dask
from mergetree.model.numbering import Numbering
from mergetree.model.saving import plain_recipe, recipe_header, saved_recipe
from mergetree.model.succession import Traces, traces_of
from mergetree.options.table import Options
from mergetree.placing.archive import VERSION, read_placer, write_model
from mergetree.placing.placer import Placer
from mergetree.prepare.reading import checked, options_of, read_by
from mergetree.prepare.steps import KnownRows, apply_recipe, unspread
from mergetree.runtime.archives import MODEL_ENTRY, Contents, read_archive
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.files import protect_inputs
from mergetree.runtime.threads import Pool
from mergetree.space.frames import collected
from mergetree.space.mixed import make_mixed

LEFT_OUT = -2


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A table's clusters, with all that was done to its columns.

    It comes from ``analyze(...).model`` or ``load``. Its methods take what ``analyze`` takes, and
    match columns by name. Their keywords are the options of ``mergetree assign``, such as
    ``embedder`` and ``device``. For a Dask array or frame, they give a lazy Dask array.

    Attributes
    ----------
    names
        The name of each cluster, at its number.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> x = np.random.default_rng(0).normal(size=200) + np.repeat([0, 10], [120, 80])
    >>> mt.analyze({"x": x}).model.predict({"x": [0.2, 9.7, 40]}).tolist()
    [0, 1, -1]
    """

    recipe: Recipe
    known: KnownRows
    placer: Placer
    numbering: Numbering
    names: tuple[str, ...]
    inputs: tuple[Path, ...] = ()

    def __repr__(self) -> str:
        by = f", embedded by {self.recipe.embedder!r}" if self.recipe.embedder else ""
        return (
            f"Model({len(self.numbering.numbers)} clusters of {len(self.placer.labels)} rows{by})"
        )

    def predict(self, table: Any, **options: Any) -> Indices:
        """Give each row a cluster: -1 if it fits none, and -2 if it holds too little to tell."""
        return self._for_each_row(table, options, Model._numbers, LEFT_OUT)

    def predict_proba(self, table: Any, **options: Any) -> Floats:
        """Give each row's membership in each cluster. Under a half in all, it fits none."""
        return self._for_each_row(table, options, Model._shares, np.zeros(self.numbering.issued))

    def score_samples(self, table: Any, **options: Any) -> Floats:
        """Say how ordinary each row is: minus its mean distance to its nearest fitted rows."""
        return self._for_each_row(table, options, Model._scores, np.nan)

    def _numbers(self, dataset: Dataset, jobs: int | None, device: Any) -> Indices:
        with Pool(jobs, device=device) as pool, dataset.naming_rows():
            return self.numbering.of(self._placer_with(jobs).predict(_rows_of(dataset), pool))

    def _shares(self, dataset: Dataset, jobs: int | None, device: Any) -> Floats:
        shares = np.zeros((len(dataset.used), self.numbering.issued))
        shares[:, self.numbering.numbers] = self.assign(dataset, jobs, device).memberships.table()
        return shares

    def _scores(self, dataset: Dataset, jobs: int | None, device: Any) -> Floats:
        return -self.assign(dataset, jobs, device).placed.remoteness

    def _placer_with(self, jobs: int | None) -> Placer:
        return self.placer if jobs == self.placer.n_jobs else replace(self.placer, n_jobs=jobs)

    def _for_each_row(
        self, table: Any, options: dict[str, Any], values: Callable[..., Array], blank: Any
    ) -> Array:
        given = checked(options_of(**options))
        if is_on_dask(table):
            apply = partial(self._for_each_row, options=options, values=values, blank=blank)
            return for_each_part(table, apply, blank)
        dataset = self.read(table, given)
        spread = np.full((dataset.n_rows, *np.shape(blank)), blank)
        if len(dataset.used):
            spread[dataset.used] = values(
                self, dataset, given.jobs or self.placer.n_jobs, given.device
            )
        return spread

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save it for ``load`` and ``mergetree assign``. The file holds the fitted rows."""
        protect_inputs(path, self.inputs)
        known, placed = self.known.numbers, self.placer.known
        are_arrays = isinstance(known, np.ndarray) and isinstance(placed, np.ndarray)
        is_shared = are_arrays and np.array_equal(known, placed, equal_nan=True)
        header = {"model": "table", "recipe": recipe_header(self.recipe), "shares_rows": is_shared}
        header |= {"numbers": self.numbering.numbers.tolist(), "names": self.names}
        write_model(
            path, self.placer, header, {} if known is None or is_shared else {"known": known}
        )

    def read(self, given: Any, options: Options) -> Dataset:
        """Read an input as the fitted one was read."""
        return read_by(self.recipe, self.known, self._as_rows(collected(given)), options)

    def assign(self, dataset: Dataset, jobs: int | None, device: Any = None) -> Assignment:
        """Place the rows that it has read."""
        placer = self._placer_with(jobs)
        with Pool(jobs, device=device) as pool, dataset.naming_rows():
            placed = placer.place(_rows_of(dataset), pool)
        return Assignment(placer, self.numbering, self.names, dataset, placed, jobs)

    def traces_in(self, fitted: Dataset, options: Options, jobs: int | None) -> Traces:
        """Place the rows that another recipe has read, without parsing or embedding them again."""
        ours, theirs = self.recipe, fitted.recipe
        require_same_basis(ours.basis, theirs.basis, ours.representation)
        if ours.embedder and ours.embedder == theirs.embedder:
            return traces_of(self.placer, self.assign(fitted, jobs).placed)
        if theirs.formats:
            own = Options(smiles=options.smiles, text=ours.embedder and options.text, jobs=jobs)
            with advising(can_exclude=False):
                dataset = apply_recipe(
                    ours, self.known, Input(fitted.source, fitted.table, own, fitted.whole)
                )
        else:
            rows = fitted.data if fitted.numbers is None else fitted.numbers
            dataset = apply_recipe(ours, self.known, Input(fitted.source, rows, Options()))
            dataset = replace(dataset, used=fitted.used[dataset.used])
        if not len(dataset.used):
            raise InputError(f"The previous model can place no row. {dataset.notes[-1]}")
        traces = traces_of(self.placer, self.assign(dataset, jobs).placed)
        labels, is_stand_in = np.full(fitted.n_rows, NOISE), np.zeros(fitted.n_rows, np.bool_)
        labels[dataset.used], is_stand_in[dataset.used] = traces.labels, traces.is_stand_in
        return Traces(labels[fitted.used], is_stand_in[fitted.used], traces.old_shares)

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


def model_of(
    dataset: Dataset,
    partition: Partition,
    options: Options,
    numbering: Numbering,
    names: list[str],
) -> Model:
    """Keep what places a new row."""
    if options.transpose:
        raise InputError("A model labels new rows, so it does not go with `transpose`.")
    rows, numbers = _rows_of(unspread(dataset)), dataset.numbers
    # The model must not change with the caller's array.
    rows = make_mixed(rows) if dataset.metric == "gower" else rows.copy()
    if numbers is not None:
        numbers = np.array(numbers, float)
        rows = rows if dataset.metric == "gower" else np.asarray(rows, float)
    placer = method_of(partition).placer(partition, rows, dataset.metric)
    return Model(dataset.recipe, KnownRows(numbers), placer, numbering, tuple(names))


def _rows_of(dataset: Dataset) -> Any:
    is_numeric_table = isinstance(dataset.data, dict) and dataset.metric != "gower"
    return dataset.values() if is_numeric_table else dataset.measured()


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read a saved model: of a table, or one of the estimators."""
    return read_archive(path, MODEL_ENTRY, VERSION, "a saved model", _from_saved)


def assign_rows(path: str | os.PathLike[str], given: Any, options: Options) -> Assignment:
    """Apply a saved model to an input."""
    model = table_model(path)
    dataset = model.read(given, checked(options))
    if not len(dataset.used):
        raise InputError(f"No row of {dataset.source} can be placed. {dataset.notes[-1]}")
    return model.assign(dataset, options.jobs, options.device)


def table_model(given: Any) -> Model:
    """Take a model or its file. An estimator is made to read tables too."""
    model = load_model(given) if isinstance(given, str | os.PathLike) else given
    if isinstance(model, Model):
        return model
    if not hasattr(model, "table_placer"):
        raise InputError(f"A model or its file is needed, and not {type(given).__name__}.")
    placer = model.table_placer()
    names, width = getattr(model, "feature_names_in_", ()), model.n_features_in_
    known = placer.known if isinstance(placer.known, np.ndarray) else None
    return _unnamed(
        plain_recipe(dict.fromkeys(names, "number"), width, known, placer), known, placer
    )


def _unnamed(recipe: Recipe, numbers: Any, placer: Placer) -> Model:
    count = int(placer.labels.max()) + 1
    names = tuple(f"cluster {label}" for label in range(count))
    return Model(
        recipe, KnownRows(numbers, recipe.fills_by_position), placer, Numbering.plain(count), names
    )


def _from_saved(contents: Contents) -> Any:
    if contents.header["model"] != "table":
        from mergetree.estimators.clustering import SingleLinkage, TreeClustering  # Slow to import.
        from mergetree.estimators.dbscan import DBSCAN
        from mergetree.estimators.hdbscan import HDBSCAN

        kinds = {kind.__name__: kind for kind in (TreeClustering, SingleLinkage, DBSCAN, HDBSCAN)}
        return kinds[contents.header["model"]].from_saved(contents)
    placer = read_placer(contents)
    model = _unnamed(*saved_recipe(contents, placer), placer)
    if contents.header["version"] == 1:
        return model
    numbers, names = np.array(contents.header["numbers"], np.intp), contents.header["names"]
    are_issued = np.intersect1d(numbers, np.arange(len(names))).shape == numbers.shape
    if not are_issued or numbers.shape != model.numbering.numbers.shape:
        raise InputError("its parts do not fit together")
    return replace(model, numbering=Numbering(numbers, len(names)), names=tuple(map(str, names)))
