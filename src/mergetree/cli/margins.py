"""What the groups of a cut survive: certificates at a stated error, or else margins."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mergetree.certificates.certificate import Certificate, certify
from mergetree.certificates.cores import ClusterCertificate, ClusterCertificates
from mergetree.certificates.drift import column_shares, has_columns
from mergetree.cli.terminal import counted, finite, rounded_down
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Indices
from mergetree.space.origin import Origin
from mergetree.tables.cells import as_number

NO_EVIDENCE = "Surviving an error is no evidence that clusters exist: slices of noise do so too."
_COLUMNS_NAMED = 4
_PAIR = re.compile(r"([^=]+)=([^,=]+)(?:,|$)")


def parse_error(text: str) -> dict[str | None, float]:
    """Read ``0.1``, ``a=0.1,b=2`` or ``0.1,b=2``. The key None holds the value for the rest."""
    bare, _, rest = text.partition(",")
    items, pairs = ([], text) if "=" in bare else ([("", bare)], rest)
    items += _PAIR.findall(pairs)
    errors = {name.strip() or None: as_number(value.lstrip(" ±"), ".") for name, value in items}
    bounds = {name: e for name, e in errors.items() if e is not None and 0 <= e < math.inf}
    has_decimal_comma = any(re.match(r"\s*\d+\s*,", name) for name, _ in items)
    if len(bounds) < len(items) or _PAIR.sub("", pairs).strip() or has_decimal_comma:
        raise InputError(
            f"--error {text!r} cannot be read. Give a number of 0 or more with a decimal point, "
            "or column=number pairs separated by commas, each column once."
        )
    return bounds


def certificate_for(tree: ClusterTree, errors: dict[str | None, float]) -> Certificate:
    """Apply the errors in the way that fits the tree's metric."""
    origin, named = tree.origin, {name: e for name, e in errors.items() if name is not None}
    if has_columns(origin):
        rest = dict.fromkeys(_column_names(origin), errors[None]) if None in errors else {}
        return certify(tree, column_errors=rest | named)
    if named:
        raise InputError(f"Under the metric {origin.metric}, --error takes one value, not pairs.")
    if origin.metric == "jaccard":
        return certify(tree, error=errors[None])
    return certify(tree, distance_error=errors[None])


def _column_names(origin: Origin) -> tuple[str, ...]:
    return origin.column_names or tuple(map(str, range(origin.n_columns)))


@dataclass(frozen=True)
class Survival:
    """Each group's certificate or margin, in words and for a program."""

    tree: ClusterTree
    labels: Indices
    errors: dict[str | None, float] | None
    height: float | None
    """Where the tree was cut, if the groups are one flat cut."""

    @cached_property
    def certificate(self) -> Certificate:
        """The certificate at the stated error, or at none."""
        return certificate_for(self.tree, self.errors or {None: 0.0})

    @cached_property
    def clusters(self) -> ClusterCertificates:
        """What it says of each group."""
        return self.certificate.clusters(self.labels)

    def heading(self) -> str:
        """Say what is assumed."""
        origin = self.tree.origin
        fixed = ", with the scaling held fixed" if origin.scaling else ""
        if not self.errors:
            return f"The measurement error that each group would survive{fixed}:"
        stated = [f"{name} by at most {e:g}" for name, e in self.errors.items() if name]
        if None in self.errors:
            subject = "every other column" if stated else _subject(origin)
            stated.append(f"{subject} by at most {self.errors[None]:g}{_unit(origin)}")
        return f"The error is taken to change {', '.join(stated)}{fixed}:"

    def sentence(self, label: int) -> str:
        """Say what one group survives."""
        cluster: ClusterCertificate = self.clusters[label]
        size = cluster.size
        if size == self.tree.n_points:
            return "it holds every row, so no error can part it from others"
        if not self.errors:
            if not cluster.bulk_margin:
                return "no margin"
            margin = self._in_own_units(cluster.bulk_margin)
            return f"{len(cluster.bulk):,} of {counted(size, 'row')}, {margin}"
        if not cluster.certified:
            return "not certified at this error"
        if size == 1:
            return "at this error, this row provably stays on its own"
        return (
            f"at this error, {len(cluster.core):,} of these {size:,} rows provably stay in one "
            f"cluster, which no row from outside the {size:,} joins"
        )

    def lines(self, most: int) -> Iterator[str]:
        """Say it for the first groups."""
        yield self.heading()
        for label in range(min(most, len(self.clusters))):
            yield f"  {label}: {self.sentence(label)}"
        if (is_certified := self._cut_is_certified()) is not None:
            yield f"The cut as a whole is {'' if is_certified else 'not '}certified at this error."
        yield NO_EVIDENCE

    def facts(self) -> dict[str, Any]:
        """Say it for all groups. A margin times a column's unit is an error in that column."""
        origin = self.tree.origin
        shares = (
            column_shares(origin, 1.0).tolist()
            if has_columns(origin) and not origin.log_floors
            else []
        )
        units = {"margin_units": dict(zip(_column_names(origin), shares, strict=False))}
        if not self.errors:
            margins = [
                {"rows": len(c.bulk), "margin": finite(c.bulk_margin)} for c in self.clusters
            ]
            return units | {"margins": margins}
        certificates = [
            {"certified": c.certified, "core_size": len(c.core), "margin": finite(c.margin)}
            for c in self.clusters
        ]
        return units | {"certificates": certificates, "cut_certified": self._cut_is_certified()}

    def _cut_is_certified(self) -> bool | None:
        if not self.errors or self.height is None:
            return None
        return self.certificate.cut(self.height).certified

    def _in_own_units(self, margin: float) -> str:
        origin = self.tree.origin
        if margin == math.inf:
            return "any error"
        if origin.metric == "jaccard":
            bits = f"up to {counted(math.ceil(margin) - 1, 'wrong bit')} in each row"
            delta = margin / self.certificate.drift.error_per_delta
            return bits if margin > 1 else f"below ±{rounded_down(delta)} in each distance"
        if not has_columns(origin):
            return f"below ±{rounded_down(margin)} in {_subject(origin)}"
        shares = [rounded_down(share) for share in column_shares(origin, margin).tolist()]
        if not (origin.scaling or origin.log_floors):
            return f"below ±{shares[0]}{_unit(origin)} in each column"
        pairs = zip(_column_names(origin), shares, strict=True)
        named = [f"±{share} in {name}" for name, share in pairs]
        if len(named) <= _COLUMNS_NAMED:
            return f"below {', '.join(named)}"
        return f"below {', '.join(named[:2])}, and likewise in the other {len(named) - 2:,} columns"


def _subject(origin: Origin) -> str:
    if has_columns(origin):
        return "each column"
    return {"jaccard": "each row", "field": "each value"}.get(origin.metric, "each distance")


def _unit(origin: Origin) -> str:
    return {"haversine": " degrees", "jaccard": " bits"}.get(origin.metric, "")
