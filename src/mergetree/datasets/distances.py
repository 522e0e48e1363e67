"""Inputs that hold distances or similarities, and no rows to measure."""

from dataclasses import replace

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.datasets.inputs import Input
from mergetree.datasets.matrices import is_matrix, matrix_distances, read_matrix, warn_of_matrix
from mergetree.datasets.pairs import read_pairs
from mergetree.datasets.recipe import GIVEN
from mergetree.errors import InputError
from mergetree.options.checks import refuse_options
from mergetree.space.given import condensed_side
from mergetree.space.numbers import as_real, as_table, is_sparse


def read_distances(opened: Input) -> Dataset | None:
    """Read the input as a matrix or a list of pairs, if that is what it is."""
    found = _of_array(opened) if opened.whole is None else _of_table(opened)
    if found:
        refuse_options(opened.options, "given distances")
    return found


def _of_array(opened: Input) -> Dataset | None:
    source, given, options, _ = opened
    if is_sparse(given):
        n = given.shape[0]
        is_graph = options.metric == "precomputed"
        return Dataset(source, n, np.arange(n), data=given, recipe=GIVEN) if is_graph else None
    values = as_real(given)
    is_told = options.metric == "precomputed" or options.values
    if not is_told and not (options.metric is None and is_matrix(values)):
        return None
    n = len(as_table(values)) if values.ndim != 1 else condensed_side(len(values))
    values, note = matrix_distances(values, options.values)
    return Dataset(source, n, np.arange(n), data=values, recipe=GIVEN, notes=(note,))


def _of_table(opened: Input) -> Dataset | None:
    source, table, options, whole = opened
    if options.smiles is not None:
        return None
    if options.metric in (None, "precomputed"):
        if matrix := read_matrix(source, table, options):
            return replace(matrix, whole=whole)
        return read_pairs(source, table, options)
    if options.values:
        raise InputError(
            "`values` applies to a matrix or a list of pairs, which needs no `metric`."
        )
    if read_matrix(source, table, replace(options, metric=None)):
        warn_of_matrix(options.metric)
    return None
