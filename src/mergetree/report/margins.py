"""What the groups survive, in words and for a program."""

import math
from collections.abc import Iterator
from typing import Any

from mergetree.analysis.margins import Error, Survival
from mergetree.model.numbering import Numbering
from mergetree.report.words import finite, rounded_down
from mergetree.runtime.arrays import Indices
from mergetree.runtime.wording import counted

NO_EVIDENCE = (
    "The proof is about the tree, which a new run may cut elsewhere. It is no evidence that "
    "clusters exist: slices of noise survive errors too."
)
_COLUMNS_NAMED = 4


def survival_lines(survival: Survival, numbers: Indices) -> Iterator[str]:
    """Say it for the first groups, which have these numbers."""
    yield heading(survival)
    for label, number in enumerate(numbers[: len(survival.clusters)]):
        proved, *margin = sentences(survival, label)
        yield from [f"  {number}: {proved}", *(f"     {text}" for text in margin)]
    if (is_certified := survival.cut_is_certified) is not None:
        yield f"The cut as a whole is {'' if is_certified else 'not '}certified at this error."
    yield NO_EVIDENCE


def survival_facts(survival: Survival, numbering: Numbering) -> dict[str, Any]:
    """Say it for all groups. A margin times a column's unit is an error in that column."""
    units = {"margin_units": {} if survival.tree.origin.log_floors else survival.by_column(1.0)}
    if not survival.errors:
        margins = [
            {"rows": len(c.bulk), "margin": finite(c.bulk_margin)} for c in survival.clusters
        ]
        return units | {"margins": numbering.spread(margins, None)}
    certificates = [
        {
            "certified": c.certified,
            "core_size": len(c.core),
            "share": c.share,
            "margin": finite(c.margin),
            "bulk_size": len(c.bulk),
            "bulk_margin": finite(c.bulk_margin),
        }
        for c in survival.clusters
    ]
    return units | {
        "certificates": numbering.spread(certificates, None),
        "rows_covered": survival.tree.n_points,
        "cut_certified": survival.cut_is_certified,
    }


def heading(survival: Survival) -> str:
    """Say what is assumed."""
    errors = survival.errors or {}
    fixed = ", with the scaling held fixed" if survival.tree.origin.scaling else ""
    stated = [f"{name} by at most {_amount(e)}" for name, e in errors.items() if name]
    if None in errors:
        subject = "every other column" if stated else _subject(survival)
        stated.append(f"{subject} by at most {_amount(errors[None])}{_unit(survival)}")
    assumed = f"The error is taken to change {', '.join(stated)}{fixed}:"
    if survival.n_groups is None:
        return assumed
    return (
        f"The proof covers only the {counted(survival.tree.n_points, 'row')} measured in full, in "
        f"a tree of their own: the others could lie anywhere, and join any groups. {assumed}"
    )


def sentences(survival: Survival, label: int) -> list[str]:
    """Say what one group survives."""
    cluster = survival.clusters[label]
    size = cluster.size
    if not size:
        return ["not certified: none of its rows was measured in full."]
    if size == survival.tree.n_points:
        return ["it holds every row, so no error can part it from others."]
    if size == 1:
        proved = "this row provably stays on its own" if cluster.certified else "others may join it"
    elif len(cluster.core):
        proved = (
            f"{len(cluster.core):,} of its {size:,} rows ({math.floor(100 * cluster.share)}%) "
            "provably stay in one branch of the tree, which no row from outside joins"
        )
    else:
        proved = f"none of its {size:,} rows (0%) is proved to stay with another"
    text = f"{'' if cluster.certified else 'not '}certified: {proved}."
    if 2 * len(cluster.bulk) > size and cluster.bulk_margin:
        margin = _in_own_units(survival, cluster.bulk_margin)
        tightest = counted(len(cluster.bulk), "row")
        return [text, f"Its tightest {tightest} would survive errors {margin}."]
    return [text]


def _amount(error: Error) -> str:
    return f"{100 * error.size:g}%" if error.is_relative else f"{error.size:g}"


def _in_own_units(survival: Survival, margin: float) -> str:
    origin = survival.tree.origin
    if margin == math.inf:
        return "of any size"
    if origin.metric == "jaccard":
        bits = f"of up to {counted(math.ceil(margin) - 1, 'wrong bit')} in each row"
        delta = margin / survival.certificate.drift.error_per_delta
        return bits if margin > 1 else f"below ±{rounded_down(delta)} in each distance"
    if not (shares := list(survival.by_column(margin).items())):
        return f"below ±{rounded_down(margin)} in {_subject(survival)}"
    if not (origin.scaling or origin.log_floors):
        return f"below ±{rounded_down(shares[0][1])}{_unit(survival)} in each column"
    named = [
        f"±{rounded_down(share)} in {'column ' if name.isdecimal() else ''}{name}"
        for name, share in shares[:_COLUMNS_NAMED]
    ]
    if len(shares) <= _COLUMNS_NAMED:
        return f"below {', '.join(named)}"
    return f"below {', '.join(named[:2])}, and likewise in the other {len(shares) - 2:,} columns"


def _subject(survival: Survival) -> str:
    if survival.column_names:
        return "each column"
    subjects = {"jaccard": "each row", "field": "each value"}
    return subjects.get(survival.tree.origin.metric, "each distance")


def _unit(survival: Survival) -> str:
    return {"haversine": " degrees", "jaccard": " bits"}.get(survival.tree.origin.metric, "")
