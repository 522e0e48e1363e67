"""The steps from records to measurable rows. Fitting and applying walk the same list.

``fit`` makes a step's guesses, and enters them in the recipe. ``apply`` makes none.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.datasets.inputs import Input
from mergetree.datasets.recipe import Recipe
from mergetree.datasets.records import read_again, read_first
from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.prepare import usable
from mergetree.prepare.column_weights import with_column_weights
from mergetree.prepare.purpose import Purpose
from mergetree.prepare.transforms import logarithms, transformed
from mergetree.prepare.transposing import transposed
from mergetree.prepare.units import with_chosen_units, with_given_units
from mergetree.prepare.weights import weighted
from mergetree.runtime.arrays import Floats
from mergetree.runtime.wording import counted
from mergetree.space.filling import Donors
from mergetree.space.numbers import check_finite, is_sparse


@dataclass(frozen=True, eq=False)
class KnownRows:
    """The fitted rows' numbers as they were read, by which any row is filled and ranked."""

    numbers: Any
    """None for bits and sparse rows, which lack no value."""
    fills_by_position: bool = False

    @cached_property
    def donors(self) -> Donors:
        """What fills missing values."""
        if self.numbers is None:
            raise InputError("The model was fitted on bits, so it cannot fill missing values.")
        return Donors(np.asarray(self.numbers, float), by_position=self.fills_by_position)

    @cached_property
    def filled(self) -> Floats:
        """The numbers, with none missing."""
        numbers = np.asarray(self.numbers, float)
        return self.donors.fill(numbers) if np.isnan(numbers).any() else numbers


class Step:
    """One step of preparation. One that concerns only the fitted rows leaves new rows alone."""

    def fit(self, dataset: Dataset, options: Options, purpose: Purpose) -> Dataset:
        """Choose what to do, and do it to the fitted rows."""
        raise NotImplementedError

    def apply(self, dataset: Dataset, known: KnownRows) -> Dataset:
        """Do what the data set's recipe says, to each row on its own."""
        return dataset


class Transpose(Step):
    """Make rows of the columns."""

    def fit(self, dataset: Dataset, options: Options, purpose: Purpose) -> Dataset:
        return transposed(dataset, options.names) if options.transpose else dataset


class WeighRows(Step):
    """Let rows count as often as a column says."""

    def fit(self, dataset: Dataset, options: Options, purpose: Purpose) -> Dataset:
        return weighted(dataset, options.weights)


class KeepUsable(Step):
    """Drop the columns and rows that hold too little, and keep the numbers as they then are."""

    def fit(self, dataset: Dataset, options: Options, purpose: Purpose) -> Dataset:
        dataset = usable.choose(dataset, options, options.missing or purpose.missing)
        dataset = usable.keep(dataset.recording(transform=options.transform))
        if not len(dataset.used):
            raise InputError(f"No rows are left. {dataset.notes[-1]}")
        return _with_numbers(dataset)

    def apply(self, dataset: Dataset, known: KnownRows) -> Dataset:
        dataset = usable.keep(dataset)
        return _with_numbers(dataset) if len(dataset.used) else dataset


class SpreadLimits(Step):
    """Spread the substitutes for limits, for a method that looks for dense places."""

    def fit(self, dataset: Dataset, options: Options, purpose: Purpose) -> Dataset:
        return with_limits_spread(dataset) if purpose.spreads_limits else dataset


class Fill(Step):
    """Fill missing values from like rows, unless the metric does without them."""

    def fit(self, dataset: Dataset, options: Options, purpose: Purpose) -> Dataset:
        return self.apply(dataset, KnownRows(dataset.numbers))

    def apply(self, dataset: Dataset, known: KnownRows) -> Dataset:
        if dataset.missing is None:
            return dataset
        partial = counted(int(dataset.missing.any(axis=1).sum()), "row")
        where = usable.worst_columns(dataset.missing, dataset.columns)
        how = "compared by the columns that they share"
        if dataset.metric != "gower":
            how = "filled from like rows"
            with dataset.naming_rows():
                values = dataset.values()
                check_finite(np.nan_to_num(values, posinf=np.inf, neginf=-np.inf), dataset.columns)
                dataset = dataset.with_values(known.donors.fill(values))
        return dataset.noting(f"Placed {partial} with missing values, in {where}: {how}.")


class Transform(Step):
    """Take logarithms or another transform, and choose the metric and the kind of scaling."""

    def fit(self, dataset: Dataset, options: Options, purpose: Purpose) -> Dataset:
        dataset = with_given_units(dataset, options)
        if not purpose.chooses_units:
            return dataset
        return with_chosen_units(dataset, options, may_log=purpose.may_log)

    def apply(self, dataset: Dataset, known: KnownRows) -> Dataset:
        recipe = dataset.recipe
        if not (recipe.transform or recipe.log_floors):
            return dataset
        with dataset.naming_rows():
            values = dataset.values()
            check_finite(values, recipe.columns)
            if recipe.transform:
                values = transformed(recipe.transform, values, known.filled, recipe.columns)
                return dataset.with_values(values)
        return dataset.with_values(logarithms(values, recipe.log_floors))


class WeighColumns(Step):
    """Let columns count more or less. The weights become part of the scaling, for new rows too."""

    def fit(self, dataset: Dataset, options: Options, purpose: Purpose) -> Dataset:
        given = options.column_weights
        return dataset if given is None else with_column_weights(dataset, given)


_FROM_NUMBERS = Fill(), Transform(), WeighColumns()
STEPS = Transpose(), WeighRows(), KeepUsable(), SpreadLimits(), *_FROM_NUMBERS


def fit_recipe(given: Input, purpose: Purpose) -> Dataset:
    """Guess how to read an input. The result holds its rows, and the recipe that made them."""
    options, dataset = given.options, read_first(given)
    if options.box is not None:  # Lengths are in the columns' units, and a mean means nothing.
        dataset, purpose = dataset.recording(box=options.box), Purpose("drop", chooses_units=False)
    for step in _steps_for(dataset.recipe):
        dataset = step.fit(dataset, options, purpose)
    return dataset


def apply_recipe(recipe: Recipe, known: KnownRows, given: Input) -> Dataset:
    """Read another input in the same way. Its columns go by name, in any order."""
    dataset = read_again(recipe, given, known.numbers)
    for step in _steps_for(recipe):
        dataset = step.apply(dataset, known) if len(dataset.used) else dataset
    return dataset


def _steps_for(recipe: Recipe) -> tuple[Step, ...]:
    """Embeddings are whole, and on one scale, as they come."""
    return (WeighColumns(),) if recipe.embedder else STEPS


def as_written(recipe: Recipe, given: Input) -> Dataset:
    """Read all rows with nothing filled or transformed."""
    dataset = read_again(recipe, given)
    if recipe.blanks_are_zeros:
        dataset = usable.with_blanks_as_zeros(dataset)
    return _with_numbers(dataset)


def measurable(dataset: Dataset) -> Dataset:
    """Fill and transform the fitted rows again."""
    known = KnownRows(dataset.numbers)
    for step in _FROM_NUMBERS:
        dataset = step.apply(dataset, known)
    return dataset


def unspread(dataset: Dataset) -> Dataset:
    """Give the fitted rows as the recipe makes them one by one, with their limits not spread."""
    return dataset if dataset.limits is None else measurable(dataset.with_values(dataset.numbers))


def with_limits_spread(dataset: Dataset) -> Dataset:
    """Spread the substitutes for limits, for a method that looks for dense places."""
    if dataset.limits is None:
        return dataset
    return dataset.with_values(dataset.limits.spread(dataset.values())).noting(
        "Those substitutes are spread out from their limit, or their copies would be a cluster."
    )


def _with_numbers(dataset: Dataset) -> Dataset:
    is_array = not isinstance(dataset.data, dict)
    is_bits = dataset.metric == "jaccard" and is_array and dataset.missing is None
    if is_sparse(dataset.data) or is_bits:
        return dataset
    return replace(dataset, numbers=dataset.data if is_array else dataset.values())
