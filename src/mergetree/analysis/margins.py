"""What the groups survive: certificates at a stated error, or else margins."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from mergetree.certificates.certificate import Certificate, certify
from mergetree.certificates.cores import ClusterCertificates
from mergetree.certificates.drift import column_shares, has_columns
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Indices
from mergetree.tables.cells import as_number

Errors: TypeAlias = dict[str | None, float]
"""Each column's error by its name. The key None holds the value for the rest."""

_PAIR = re.compile(r"([^=]+)=([^,=]+)(?:,|$)")


def parse_error(given: Any) -> Errors:
    """Read a number, a mapping, or text such as ``0.1``, ``a=0.1,b=2`` or ``0.1,b=2``."""
    if isinstance(given, Mapping):
        items, is_whole = (
            [("" if name is None else str(name), str(e)) for name, e in given.items()],
            bool(given),
        )
    else:
        bare, _, rest = str(given).partition(",")
        items, pairs = ([], str(given)) if "=" in bare else ([("", bare)], rest)
        items += _PAIR.findall(pairs)
        has_decimal_comma = any(re.match(r"\s*\d+\s*,", name) for name, _ in items)
        is_whole = not _PAIR.sub("", pairs).strip() and not has_decimal_comma
    errors = {name.strip() or None: as_number(value.lstrip(" ±"), ".") for name, value in items}
    bounds = {name: e for name, e in errors.items() if e is not None and 0 <= e < math.inf}
    if len(bounds) < len(items) or not is_whole:
        raise InputError(
            f"`error` {given!r} cannot be read. Give a number of 0 or more with a decimal point, "
            "or column=number pairs separated by commas, each column once."
        )
    return bounds


@dataclass(frozen=True)
class Survival:
    """Each group's certificate or margin."""

    tree: ClusterTree
    labels: Indices
    errors: Errors | None
    height: float | None
    """Where the tree was cut, if the groups are one flat cut."""

    @cached_property
    def certificate(self) -> Certificate:
        """The certificate at the stated error, or at none."""
        return self.certify()

    @cached_property
    def clusters(self) -> ClusterCertificates:
        """What it says of each group."""
        return self.certificate.clusters(self.labels)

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
        return (
            origin.column_names or tuple(map(str, range(origin.n_columns)))
            if has_columns(origin)
            else ()
        )

    def by_column(self, margin: float) -> dict[str, float]:
        """Share a margin evenly among the scaled columns, and give it in their own units."""
        shares = column_shares(self.tree.origin, margin).tolist() if self.column_names else []
        return dict(zip(self.column_names, shares, strict=True))

    def certify(self) -> Certificate:
        """Apply the errors in the way that fits the tree's metric."""
        errors, metric = self.errors or {None: 0.0}, self.tree.origin.metric
        named = {name: e for name, e in errors.items() if name is not None}
        if self.column_names:
            rest = dict.fromkeys(self.column_names, errors[None]) if None in errors else {}
            return certify(self.tree, column_errors=rest | named)
        if named:
            raise InputError(f"Under the metric {metric}, `error` takes one value, not pairs.")
        if metric == "jaccard":
            return certify(self.tree, error=errors[None])
        return certify(self.tree, distance_error=errors[None])
