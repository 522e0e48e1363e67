"""From an input of any kind, and the options, to a data set."""

import os
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from mergetree.datasets.advice import advising
from mergetree.datasets.columns import find_columns
from mergetree.datasets.compatibility import check_together, refuse_options
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.distances import read_distances
from mergetree.datasets.opening import Input, open_input
from mergetree.datasets.options import UNLABELLED, ColumnNames, Labelling, Purpose, Reading
from mergetree.datasets.recipe import Recipe
from mergetree.datasets.roles import roles_beside
from mergetree.datasets.rows import own_names
from mergetree.datasets.similarities import KINDS
from mergetree.datasets.single_cells import require_same_basis, single_cells_of
from mergetree.datasets.transforms import TRANSFORMS
from mergetree.datasets.units import with_given_units
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.choices import choose, whole_number
from mergetree.space.metrics import metric_name
from mergetree.space.scaling import SCALINGS
from mergetree.spanning.exact import exact_span
from mergetree.spanning.short import short_span


def reading_of(**options: Any) -> Reading:
    """Take keywords, and name the nearest option for one that is misspelt."""
    known = [field.name for field in fields(Reading)]
    return Reading(**{choose("option", name, known): value for name, value in options.items()})


def checked(reading: Reading) -> Reading:
    """Check the options that take one of a few words, and spell those as the code does."""
    if reading.decimal is not None:
        choose("decimal mark", reading.decimal, (".", ","))
    scale = choose("scale", reading.scale or "auto", ("auto", "none", *SCALINGS))
    reading = replace(
        reading,
        columns=_names(reading.columns),
        exclude=_names(reading.exclude),
        metric=None if reading.metric is None else metric_name(str(reading.metric)),
        scale=None if scale == "auto" else scale,
        values=reading.values and choose("kind of values", reading.values, KINDS),
        transform=reading.transform and choose("transform", reading.transform, TRANSFORMS),
        missing=reading.missing
        and choose("rule for missing values", reading.missing, ("fill", "drop")),
        transpose=reading.transpose or None,
        skip=None if reading.skip is None else whole_number("`skip`", reading.skip, 0),
        na=_marks(reading.na),
        box=_lengths(reading.box),
    )
    check_together(vars(reading))
    return reading


def _names(given: Any) -> ColumnNames:
    """A frame's columns may be named by numbers, and come as an index or an array."""
    if given is None or isinstance(given, str):
        return given
    return [str(name) for name in (given if np.iterable(given) else [given])]


def _lengths(given: Any) -> tuple[float, ...] | None:
    if given is None:
        return None
    try:
        return tuple(map(float, given.split(",") if isinstance(given, str) else np.ravel(given)))
    except (TypeError, ValueError) as error:
        raise InputError(f"`box` takes lengths such as 10 or 10,10,25, not {given!r}.") from error


def _marks(given: Any) -> list[str] | None:
    names = _names(given)
    return [names] if isinstance(names, str) else list(names or ()) or None


def read_dataset(given: Any, reading: Reading, labelling: Labelling, purpose: Purpose) -> Dataset:
    """Read whichever kind of input this is."""
    if reading.text is None:
        refuse_options(reading, "an input without `text`")

    def guessing(opened: Input) -> Dataset:
        if isinstance(opened.content, ClusterTree):
            return _of_tree(opened)
        if opened.reading.text is None and (dataset := read_distances(opened)):
            return with_given_units(dataset, opened.reading)
        return Recipe.fit(opened, labelling, purpose)[1]

    with advising():
        dataset = _read_with(guessing, given, reading, labelling)
    spanner = short_span if reading.short else exact_span
    return replace(dataset, min_samples=reading.min_samples, spanner=spanner)


def read_by(recipe: Recipe, given: Any, reading: Reading) -> Dataset:
    """Read an input as a fitted one was read."""
    if not recipe.embedder:
        refuse_options(reading, "a model that is not of text")
    else:
        reading = replace(reading, text=reading.text or recipe.formats[0].name)
    with advising(can_exclude=False):
        return _read_with(recipe.apply, given, reading, UNLABELLED, recipe)


def _read_with(
    read: Callable[[Input], Dataset],
    given: Any,
    reading: Reading,
    labelling: Labelling,
    fitted: Recipe | None = None,
) -> Dataset:
    """Open the input, read it, and attach whatever describes its rows."""
    cells = single_cells_of(given, fitted.representation if fitted else reading.use_rep)
    refuse_options(reading, "AnnData" if cells else "an input that is not AnnData")
    if cells and fitted:
        require_same_basis(fitted.basis, cells.basis, cells.representation)
    metadata = cells.obs if cells else reading.metadata
    if cells:  # Components are on one scale, in which the first rightly weigh most.
        given, reading = cells.rows, replace(reading, scale=reading.scale or "none")
    # An array's columns have no names, so those that are excluded are the table's.
    own = reading if metadata is None else replace(reading, exclude=None)
    opened = open_input(given, own, labelling, fitted.na if fitted else ())
    dataset = read(opened._replace(source=cells.source) if cells else opened)
    if metadata is not None:
        dataset = with_metadata(dataset, metadata, Reading(exclude=reading.exclude), labelling)
    if cells:
        dataset = dataset.recording(representation=cells.representation, basis=cells.basis)
        dataset = replace(dataset, genes=cells.genes)
        if not fitted:
            no_genes = "The object holds no genes, so the clusters get no markers."
            dataset = dataset.noting(cells.genes.note if cells.genes else no_genes)
    return dataset


def with_metadata(dataset: Dataset, given: Any, reading: Reading, labelling: Labelling) -> Dataset:
    """Let a table stand beside an array, to name its rows and to take the labels."""
    header = True if isinstance(given, str | os.PathLike) else None
    source, table, _, whole = open_input(given, replace(reading, header=header), labelling)
    if dataset.table is not None or whole is None:
        raise InputError("`metadata` is a table that describes the rows of an array.")
    records = np.flatnonzero(whole.is_record)
    if dataset.n_rows not in (len(table), len(records)):
        raise InputError(
            f"{source} has {len(records):,} rows, and {dataset.source} has {dataset.n_rows:,}."
        )
    used = dataset.used if dataset.n_rows == len(table) else records[dataset.used]
    roles = roles_beside(table, find_columns(table, reading.exclude))
    return replace(
        dataset, table=table, whole=whole, n_rows=len(table), used=used, own_names=own_names(table)
    ).recording(left_out=dataset.recipe.left_out | roles)


def _of_tree(opened: Input) -> Dataset:
    refuse_options(opened.reading, "a saved tree, which is built already and holds no rows")
    tree, origin = opened.content, opened.content.origin
    n_rows = tree.n_points + len(origin.skipped_rows)
    units = "natural logarithms" if origin.log_floors else TRANSFORMS.get(origin.transform or "")
    return Dataset(
        opened.source,
        n_rows,
        np.delete(np.arange(n_rows), list(origin.skipped_rows)),
        data=tree,
        recipe=Recipe(origin.metric, origin.column_names, log_floors=origin.log_floors),
        notes=(f"The tree is of {units}.",) if units else (),
    )
