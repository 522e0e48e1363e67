"""From an input and its options to the problem that a method is given, and to its answer."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from mergetree.datasets.codes import are_whole
from mergetree.datasets.dataset import Dataset, Source
from mergetree.describe.classes import Classes
from mergetree.errors import InputError, needs_rows
from mergetree.hierarchy.cuts import compact, members_of, number_groups
from mergetree.methods.method import Method
from mergetree.methods.partition import Partition
from mergetree.methods.problem import Problem
from mergetree.methods.registry import method_of
from mergetree.model.succession import Traces, steadied
from mergetree.neighbours.approximating import kept_as_given
from mergetree.options.table import Options
from mergetree.prepare.purpose import Purpose
from mergetree.prepare.reading import read_dataset
from mergetree.prepare.steps import measurable, unspread, with_limits_spread
from mergetree.runtime.arrays import Indices
from mergetree.runtime.memory import require_memory
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Space
from mergetree.tables.cells import TEXT


def opened(
    given: Any, options: Options, purpose: Purpose, min_samples: int
) -> AbstractContextManager[Source]:
    """Read the input. On Dask, rows that fit no one machine give their tree, of ``min_samples``."""
    if not options.is_on_dask:
        return nullcontext(read_dataset(given, options, purpose))
    from mergetree.analysis.remote import on_dask  # Dask is an extra.

    return on_dask(given, options, purpose, min_samples)


def problem_of(
    dataset: Source, options: Options, pool: Pool, *, may_borrow: bool = False
) -> Problem:
    """Measure the rows. A large array may be borrowed as it is, if nothing has to be done to it."""
    if not isinstance(dataset, Dataset):
        if options.resamples:
            raise needs_rows("`resamples`")
        return Problem(None, options, saved=dataset.hierarchy(pool))
    space: Space | None = None
    if may_borrow and not (dataset.recipe.scale or dataset.recipe.column_weights or dataset.short):
        kept = kept_as_given(dataset.data, dataset.metric, options.exact, pool)
        space = kept and replace(kept, origin=dataset.origin_of(kept, None))
    options = options if dataset.recipe.column_weights else replace(options, column_weights=None)
    subjects = _subjects(dataset, options.subjects) if options.subjects else None
    space = space or dataset.space(pool)
    return Problem(
        space,
        options,
        dataset.weights,
        dataset.spanner,
        subjects=subjects,
        quick_spanner=dataset.quick_spanner,
    )


def _subjects(dataset: Dataset, column: str) -> Indices:
    """A row that names no subject is one of its own."""
    classes = Classes.of(dataset, column)
    alone = len(classes.values) + np.arange(len(classes.codes))
    subjects = compact(np.where(classes.is_value[classes.codes], classes.codes, alone))
    if not subjects.any():
        raise InputError(f"All rows have the same {classes.column!r}, so leave out `subjects`.")
    return subjects


def find_partition(
    dataset: Source, method: Method, options: Options, traces: Traces | None = None
) -> Partition:
    """Run the method. Where it chooses the clusters itself, it minds those of an earlier fit."""
    with Pool(options.jobs, device=options.device) as pool:
        found = method.fit(
            problem_of(dataset, options, pool, may_borrow=method.may_approximate), pool
        )
        if traces and not options.has_cut and options.detail is None and not found.is_adjusted:
            found = steadied(found, traces)
        if dataset.limits is not None:
            found = _minding_limits(found, dataset.rows_for("A limit"), pool)
    return replace(found, gaps=dataset.guessed)


def _minding_limits(found: Partition, dataset: Dataset, pool: Pool) -> Partition:
    """Undo what spreading the substitutes for limits would do to copies of one row."""
    weights, method = dataset.weights, method_of(found)
    if weights is None or not method.counts_rows or not are_whole(weights):
        return replace(found, labels=_alike_for_equal_rows(dataset, found))
    # A weight stands for copies, and each copy is spread to a place of its own.
    require_memory(weights.sum() * (400 + 48 * len(dataset.columns)), "Spreading weighted limits")
    counts = weights.astype(np.intp)
    copies = replace(dataset.with_values(dataset.numbers), weights=None)
    copies = copies.take(np.arange(len(counts)).repeat(counts))
    copies = replace(copies, numbers=copies.values())
    copies = measurable(with_limits_spread(copies))
    labels = _alike_for_equal_rows(
        copies, method.fit(problem_of(copies, found.problem.options, pool), pool)
    )
    return replace(found, labels=labels[counts.cumsum() - 1])


def _alike_for_equal_rows(dataset: Dataset, found: Partition) -> Indices:
    """Give rows that read the same the label of most of them."""
    labels = found.labels
    rows = np.flatnonzero(dataset.is_partial)
    columns = [column[rows] for column in unspread(dataset).data.values()]
    comparable = [each.astype(TEXT) if each.dtype == object else each for each in columns]
    codes = [np.unique(column, return_inverse=True)[1] for column in comparable]
    kinds = np.unique(np.transpose(codes), axis=0, return_inverse=True)[1].ravel()
    voted = labels.copy()
    for equal in members_of(kinds):
        if len(equal) > 1:
            voted[rows[equal]] = np.bincount(labels[rows[equal]] + 1).argmax() - 1
    if method_of(found).counts_rows:
        return number_groups(voted, dataset.weights)
    # Evidence and leaders go by the clusters' numbers, so none of those may vanish.
    return labels if len(np.setdiff1d(labels[labels >= 0], voted)) else voted
