"""What the groups survive: certificates at a stated error, or else margins."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mergetree.certificates.certificate import Certificate, certify
from mergetree.certificates.cores import ClusterCertificate
from mergetree.certificates.drift import column_shares, has_columns
from mergetree.certificates.relative import absolute_error, error_before_logarithms
from mergetree.datasets.dataset import Source
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.methods.partition import Partition
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.choices import choose
from mergetree.runtime.threads import Pool
from mergetree.space.numbers import is_sparse, read_floats
from mergetree.space.points import FOLDS
from mergetree.spanning.exact import span_space
from mergetree.tables.cells import as_number


class Error(NamedTuple):
    """A bound in a column's own units, or as a share of each value."""

    size: float
    is_relative: bool = False


Errors: TypeAlias = dict[str | None, Error]
"""Each column's error by its name. The key None holds the value for the rest."""

_PAIR = re.compile(r"([^=]+)=([^,=]+)(?:,|$)")


def parse_error(given: Any) -> Errors:
    """Read a number, a mapping, or text such as ``0.1``, ``a=5%,b=2`` or ``5%,b=2``."""
    if isinstance(given, Mapping):
        items = [("" if name is None else str(name), str(e)) for name, e in given.items()]
        is_whole = bool(given)
    else:
        bare, _, rest = str(given).partition(",")
        items, pairs = ([], str(given)) if "=" in bare else ([("", bare)], rest)
        items += _PAIR.findall(pairs)
        has_decimal_comma = any(re.match(r"\s*\d+\s*,", name) for name, _ in items)
        is_whole = not _PAIR.sub("", pairs).strip() and not has_decimal_comma
    errors = {name.strip() or None: _error_of(value) for name, value in items}
    bounds = {name: error for name, error in errors.items() if error}
    if len(bounds) < len(items) or not is_whole:
        raise InputError(
            f"`error` {given!r} cannot be read. Give a number of 0 or more with a decimal point, "
            "a percentage below 100, or column=number pairs separated by commas, each column once."
        )
    return bounds


def _error_of(text: str) -> Error | None:
    is_relative = text.rstrip().endswith("%")
    size = as_number(text.lstrip(" ±").rstrip().removesuffix("%"), ".")
    if size is None or not 0 <= size < (100 if is_relative else math.inf):
        return None
    return Error(size / 100 if is_relative else size, is_relative)


@dataclass(frozen=True)
class Survival:
    """Each group's certificate or margin."""

    dataset: Source
    tree: ClusterTree
    labels: Indices
    errors: Errors | None
    height: float | None
    """Where the tree was cut, if the groups are one flat cut."""
    n_groups: int | None = None
    """Given where the tree and the labels are those of the complete rows alone."""

    @cached_property
    def certificate(self) -> Certificate:
        """The certificate at the stated error, or at none."""
        return self.certify()

    @cached_property
    def clusters(self) -> Sequence[ClusterCertificate]:
        """What it says of each group."""
        found = self.certificate.clusters(self.labels)
        if self.n_groups is None:
            return found
        by_label, none = {each.label: each for each in found}, self.labels[:0]
        return [
            by_label.get(label) or ClusterCertificate(label, 0, none, 0.0, none, 0.0)
            for label in range(self.n_groups)
        ]

    @property
    def cut_is_certified(self) -> bool | None:
        """Whether the whole cut survives the error, if there are both."""
        if not self.errors or self.height is None:
            return None
        return self.certificate.cut(self.height).certified

    @property
    def column_names(self) -> tuple[str, ...]:
        """The columns, if an error can be given for each."""
        origin = self.tree.origin
        if not has_columns(origin):
            return ()
        return origin.column_names or tuple(map(str, range(origin.n_columns)))

    def by_column(self, margin: float) -> dict[str, float]:
        """Share a margin evenly among the scaled columns, and give it in their own units."""
        shares = column_shares(self.tree.origin, margin).tolist() if self.column_names else []
        return dict(zip(self.column_names, shares, strict=True))

    def certify(self) -> Certificate:
        """Apply the errors in the way that fits the tree's metric."""
        errors, metric = self.errors or {None: Error(0.0)}, self.tree.origin.metric
        if any(e.is_relative for e in errors.values()) and metric not in (*FOLDS, "cosine"):
            raise InputError(f"Under the metric {metric}, `error` cannot be a percentage.")
        named = {name: e for name, e in errors.items() if name is not None}
        if names := self.column_names:
            given = dict.fromkeys(names, errors[None]) if None in errors else {}
            given |= {choose("column", name, names): e for name, e in named.items()}
            sizes = {n: self._in_units(given[n], k) for k, n in enumerate(names) if n in given}
            return certify(self.tree, column_errors=sizes)
        if named:
            raise InputError(f"Under the metric {metric}, `error` takes one value, not pairs.")
        if metric == "jaccard":
            return certify(self.tree, error=errors[None].size)
        return certify(self.tree, distance_error=errors[None].size)

    def _in_units(self, error: Error, column: int) -> float:
        if not error.is_relative:
            return error.size
        floors = self.tree.origin.log_floors
        if floors and floors[column]:
            return error_before_logarithms(error.size, floors[column])
        return absolute_error(error.size, self._values[:, column])

    @cached_property
    def _values(self) -> Floats:
        """The rows, or enough of them to hold each column's largest size."""
        data = self.dataset.rows_for("An `error` in per cent").data
        if is_sparse(data):
            return abs(data).max(axis=0).toarray().reshape(1, -1)
        return read_floats(data)


def of_complete_rows(dataset: Source, partition: Partition, errors: Errors | None) -> Survival:
    """No error bounds what was not measured, so certify in a tree of the other rows alone."""
    rows, origin = np.flatnonzero(~dataset.is_partial), partition.origin
    if partition.space is None or len(rows) < max(origin.min_samples, 2):
        raise InputError("`error` needs rows that were measured in full, and there are too few.")
    weights = None if dataset.weights is None else dataset.weights[rows]
    with Pool(partition.problem.options.jobs) as pool:
        span = span_space(partition.space.take(rows), origin.min_samples, pool, weights=weights)
    tree = replace(cluster_tree(span), origin=replace(origin, partial_rows=0))
    return Survival(
        dataset, tree, partition.labels[rows], errors, None, int(partition.labels.max()) + 1
    )
