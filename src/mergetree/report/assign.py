"""What ``assign`` found, as lines and for a program."""

from typing import Any

import numpy as np

from mergetree.analysis.model import Assignment
from mergetree.report.reading import describe, reading_facts
from mergetree.report.words import Spelling, aligned
from mergetree.runtime.arrays import Indices
from mergetree.runtime.wording import counted

_SHOWN = 20


def assign_lines(found: Assignment, spell: Spelling) -> list[str]:
    """Say it for a person, with each cluster's share among the fitted rows beside its new one."""
    fitted = found.fitted
    sizes, before = _sizes(found.labels, fitted), _sizes(fitted, fitted)
    rows = [
        (
            str(label),
            f"{size:,}",
            f"{size / len(found.labels):.1%}",
            f"{before[label] / len(fitted):.1%}",
        )
        for label, size in enumerate(sizes[:_SHOWN])
    ]
    table = aligned([("cluster", "rows", "share", "when fitted"), *rows], ">>>>")
    more = [f"... and {len(sizes) - _SHOWN:,} more."] if len(sizes) > _SHOWN else []
    return [*describe(found.dataset, None, spell), "", *verdict(found), "", *table, *more]


def assign_facts(found: Assignment, spell: Spelling) -> dict[str, Any]:
    """Say it for a program."""
    return reading_facts(found.dataset, None, spell) | {
        "verdict": " ".join(verdict(found)),
        "sizes": _sizes(found.labels, found.fitted).tolist(),
        "noise": found.unplaced,
        "noise_share": found.unplaced / len(found.labels),
        "expected_noise_share": found.expected,
        "has_drifted": found.has_drifted,
    }


def verdict(found: Assignment) -> list[str]:
    """Give the share of rows that fit no cluster, which shows drift."""
    share = found.unplaced / len(found.labels)
    lines = [
        f"{found.unplaced:,} of {counted(len(found.labels), 'row')} ({share:.1%}) fit no cluster "
        "(label -1)."
    ]
    if found.expected is not None:
        lines.append(f"Of new rows from the source of the model, about {found.expected:.0%} would.")
    if found.has_drifted:
        lines.append("So these rows have drifted from those. Look at the units, or cluster anew.")
    return lines


def _sizes(labels: Indices, fitted: Indices) -> Indices:
    return np.bincount(labels + 1, minlength=fitted.max() + 2)[1:]
