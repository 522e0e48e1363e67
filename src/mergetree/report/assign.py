"""What ``assign`` found, as lines and for a program."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mergetree.model.assignment import Assignment
from mergetree.report.descriptions import shortened, typical_values
from mergetree.report.reading import describe, reading_facts
from mergetree.report.words import Spelling, aligned
from mergetree.runtime.arrays import Indices
from mergetree.runtime.wording import counted

_SHOWN, _SHOWN_NEW, _LONGEST_NAME, _LONGEST_TEXT = 20, 10, 60, 120


def assign_lines(found: Assignment, spell: Spelling) -> list[str]:
    """Say it for a person, with each cluster's share among the fitted rows beside its new one."""
    fitted = found.placer.labels
    sizes, before = _sizes(found.placed.labels, fitted), _sizes(fitted, fitted)
    rows = [
        (
            str(number),
            f"{sizes[label]:,}",
            f"{sizes[label] / len(found.numbers):.1%}",
            f"{before[label] / len(fitted):.1%}",
            shortened(found.names[number], _LONGEST_NAME),
        )
        for label, number in enumerate(found.numbering.numbers[:_SHOWN].tolist())
    ]
    table = aligned([("cluster", "rows", "share", "when fitted", "name"), *rows], ">>>><")
    more = [f"... and {len(sizes) - _SHOWN:,} more."] if len(sizes) > _SHOWN else []
    read = describe(found.dataset, None, spell)
    return [*read, "", *verdict(found), *_new_groups(found), "", *table, *more]


def assign_facts(found: Assignment, spell: Spelling) -> dict[str, Any]:
    """Say it for a program."""
    sizes = _sizes(found.placed.labels, found.placer.labels).tolist()
    return reading_facts(found.dataset, None, spell) | {
        "verdict": " ".join(verdict(found)),
        "sizes": found.numbering.spread(sizes, 0),
        "names": list(found.names),
        "noise": found.unplaced,
        "noise_share": found.unplaced / len(found.numbers),
        "expected_noise_share": found.expected,
        "has_drifted": found.has_drifted,
        "new_groups": [
            {
                "name": name,
                "size": len(each.members),
                "texts": found.variables.distinct_texts(each.members),
            }
            for name, each in zip(found.new_names, found.new_descriptions, strict=False)
        ],
    }


def verdict(found: Assignment) -> list[str]:
    """Give the share of rows that fit no cluster, which shows drift."""
    share = found.unplaced / len(found.numbers)
    lines = [
        f"{found.unplaced:,} of {counted(len(found.numbers), 'row')} ({share:.1%}) fit no cluster "
        "(label -1)."
    ]
    if found.expected is not None:
        lines.append(f"Of new rows from the source of the model, about {found.expected:.0%} would.")
    if found.has_drifted:
        lines.append("So these rows have drifted from those. Look at the units, or cluster anew.")
    if count := len(found.new_names):
        rows = int((found.new_groups >= 0).sum())
        lines.append(f"{rows:,} of them are like each other, in {counted(count, 'new group')}.")
    return lines


def _new_groups(found: Assignment) -> Iterator[str]:
    for name, each in zip(found.new_names, found.new_descriptions[:_SHOWN_NEW], strict=False):
        yield from ["", f"New, {counted(len(each.members), 'row')}: {name}"]
        if each.marks:
            yield f"  Typical: {typical_values(each.marks, found.variables.are_markers)}"
        for text in found.variables.distinct_texts(each.members):
            yield f'  "{shortened(text, _LONGEST_TEXT)}"'


def _sizes(labels: Indices, fitted: Indices) -> Indices:
    return np.bincount(labels + 1, minlength=fitted.max() + 2)[1:]
