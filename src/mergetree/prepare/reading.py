"""From an input of any kind, and the options, to a data set."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from mergetree.datasets.advice import advising
from mergetree.datasets.columns import find_columns
from mergetree.datasets.dataset import Dataset, SavedTree, Source
from mergetree.datasets.distances import read_distances
from mergetree.datasets.inputs import Input
from mergetree.datasets.opening import open_input
from mergetree.datasets.recipe import Recipe
from mergetree.datasets.roles import roles_beside
from mergetree.datasets.rows import own_names
from mergetree.datasets.similarities import KINDS
from mergetree.datasets.single_cells import require_same_basis, single_cells_of
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree
from mergetree.options.checks import check_together, refuse_options
from mergetree.options.table import ColumnNames, Options, of_stages
from mergetree.prepare.purpose import Purpose
from mergetree.prepare.steps import KnownRows, WeighColumns, apply_recipe, fit_recipe
from mergetree.prepare.transforms import TRANSFORMS
from mergetree.prepare.units import with_given_units
from mergetree.runtime.choices import choose, whole_number
from mergetree.runtime.devices import device_of
from mergetree.space.metrics import metric_name
from mergetree.space.scaling import SCALINGS
from mergetree.spanning.exact import exact_span
from mergetree.spanning.short import short_span

Read = TypeVar("Read", bound=Source)
_FOR_ANY_INPUT = (*of_stages("reading"), "jobs", "device")


def options_of(**given: Any) -> Options:
    """Take keywords, and name the nearest option for one that is misspelt."""
    return Options(
        **{choose("option", name, _FOR_ANY_INPUT): value for name, value in given.items()}
    )


def checked(options: Options) -> Options:
    """Check the options that take one of a few words, and spell those as the code does."""
    if options.decimal is not None:
        choose("decimal mark", options.decimal, (".", ","))
    scale = choose("scale", options.scale or "auto", ("auto", "none", *SCALINGS))
    options = replace(
        options,
        columns=_names(options.columns),
        exclude=_names(options.exclude),
        metric=None if options.metric is None else metric_name(str(options.metric)),
        scale=None if scale == "auto" else scale,
        values=options.values and choose("kind of values", options.values, KINDS),
        transform=options.transform and choose("transform", options.transform, TRANSFORMS),
        missing=options.missing
        and choose("rule for missing values", options.missing, ("fill", "drop")),
        transpose=options.transpose or None,
        skip=None if options.skip is None else whole_number("`skip`", options.skip, 0),
        na=_marks(options.na),
        box=_lengths(options.box),
    )
    check_together(options)
    device_of(options.device)
    return options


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


def read_dataset(given: Any, options: Options, purpose: Purpose) -> Source:
    """Read whichever kind of input this is."""
    if options.text is None:
        refuse_options(options, "an input without `text`")

    def guessing(opened: Input) -> Source:
        if isinstance(opened.content, ClusterTree):
            return _of_tree(opened)
        if opened.options.text is None and (dataset := read_distances(opened)):
            return WeighColumns().fit(with_given_units(dataset, opened.options), options, purpose)
        return fit_recipe(opened, purpose)

    with advising():
        dataset = _read_with(guessing, given, options)
    spanner = short_span if options.short else exact_span
    return replace(dataset, min_samples=options.min_samples, spanner=spanner)


def read_by(recipe: Recipe, known: KnownRows, given: Any, options: Options) -> Dataset:
    """Read an input as a fitted one was read."""
    if not recipe.embedder:
        refuse_options(options, "a model that is not of text")
    else:
        options = replace(options, text=options.text or recipe.formats[0].name)
    with advising(can_exclude=False):
        return _read_with(partial(apply_recipe, recipe, known), given, options, recipe)


def _read_with(
    read: Callable[[Input], Read],
    given: Any,
    options: Options,
    fitted: Recipe | None = None,
) -> Read:
    """Open the input, read it, and attach whatever describes its rows."""
    cells = single_cells_of(given, fitted.representation if fitted else options.use_rep)
    refuse_options(options, "AnnData" if cells else "an input that is not AnnData")
    if cells and fitted:
        require_same_basis(fitted.basis, cells.basis, cells.representation)
    metadata = cells.obs if cells else options.metadata
    if cells:  # Components are on one scale, in which the first rightly weigh most.
        given, options = cells.rows, replace(options, scale=options.scale or "none")
    # An array's columns have no names, so those that are excluded are the table's.
    own = options if metadata is None else replace(options, exclude=None)
    opened = open_input(given, own, fitted.na if fitted else ())
    dataset = read(opened._replace(source=cells.source) if cells else opened)
    if metadata is not None:
        dataset = with_metadata(dataset, metadata, options)
    if cells:
        dataset = dataset.recording(representation=cells.representation, basis=cells.basis)
        dataset = replace(dataset, genes=cells.genes)
        if not fitted:
            no_genes = "The object holds no genes, so the clusters get no markers."
            dataset = dataset.noting(cells.genes.note if cells.genes else no_genes)
    return dataset


def with_metadata(dataset: Read, given: Any, options: Options) -> Read:
    """Let a table stand beside an array, to name its rows and to take the labels."""
    header = True if isinstance(given, str | os.PathLike) else None
    own = Options(exclude=options.exclude, header=header, **options.given("describing"))
    source, table, _, whole = open_input(given, own)
    if dataset.table is not None or whole is None:
        raise InputError("`metadata` is a table that describes the rows of an array.")
    records = np.flatnonzero(whole.is_record)
    if dataset.n_rows not in (len(table), len(records)):
        raise InputError(
            f"{source} has {len(records):,} rows, and {dataset.source} has {dataset.n_rows:,}."
        )
    used = dataset.used if dataset.n_rows == len(table) else records[dataset.used]
    roles = roles_beside(table, find_columns(table, options.exclude))
    return replace(
        dataset, table=table, whole=whole, n_rows=len(table), used=used, own_names=own_names(table)
    ).recording(left_out=dataset.recipe.left_out | roles)


def _of_tree(opened: Input) -> SavedTree:
    refuse_options(opened.options, "a saved tree, which is built already and holds no rows")
    tree, origin = opened.content, opened.content.origin
    n_rows = tree.n_points + len(origin.skipped_rows)
    units = "natural logarithms" if origin.log_floors else TRANSFORMS.get(origin.transform or "")
    return SavedTree(
        opened.source,
        n_rows,
        np.delete(np.arange(n_rows), list(origin.skipped_rows)),
        tree=tree,
        recipe=Recipe(origin.metric, origin.column_names, log_floors=origin.log_floors),
        notes=(f"The tree is of {units}.",) if units else (),
    )
