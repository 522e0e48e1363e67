"""What each cluster is, in words. The terminal and the page share these."""

import math
from typing import TYPE_CHECKING, Any

from mergetree.analysis.levels import Level
from mergetree.report.words import finite, p_value, percent
from mergetree.runtime.wording import cut_short, figure

if TYPE_CHECKING:
    from mergetree.describe.profiles import Mark

_LONGEST_TEXT, _LONGEST_CLASS = 100, 40


def description(level: Level, label: int) -> dict[str, str]:
    """Give what there is to say of a cluster, under its titles."""
    cluster, variables = level.descriptions[label], level.variables
    lines = {}
    if cluster.rule.clauses:
        shares = (
            f"precision {percent(cluster.rule.precision)}, coverage "
            f"{percent(cluster.rule.coverage)}"
        )
        lines["rule"] = f"{cluster.rule.text} ({shares})"
    elif cluster.marks and len(cluster.members) > 1:
        lines["rule"] = cluster.rule.text
    lines["typical"] = typical_values(cluster.marks, variables.are_markers)
    known = [each for each in level.outcomes[label : label + 1] if math.isfinite(each.auc)]
    lines["outcome"] = typical_values(known, False)
    if level.enrichment and (found := level.enrichment[label]):
        shares = f"{percent(found.share)} against {percent(found.usual)} of all rows"
        value = shortened(found.value, _LONGEST_CLASS)
        lines["enriched in"] = f"{level.classes[0].column} {value} ({shares}, {p_value(found.p)})"
    texts = level.typical_texts(label)
    lines["texts"] = " | ".join(f'"{shortened(text, _LONGEST_TEXT)}"' for text in texts)
    return {title: text for title, text in lines.items() if text}


def description_notes(level: Level, count: int) -> list[str]:
    """Explain the figures that the first clusters' descriptions hold."""
    shown, notes = level.descriptions[:count], []
    if any(each.rule.clauses for each in shown):
        notes.append(
            "Precision: the share of a rule's rows that are in the cluster. Coverage: the share of "
            "the cluster that meets it."
        )
    if any(each.marks for each in shown):
        kind = (
            "AUC: 0.5 is no difference from the rest, 1 is always higher"
            if level.variables.are_markers
            else "Typical values are medians or shares, against those of all other rows"
        )
        notes.append(f"{kind}. They get no p-values, since they made the clusters.")
    if any(level.enrichment[:count]):
        notes.append(
            "The p-values are Fisher's, corrected for the numbers of clusters and classes."
        )
    return notes


def description_facts(level: Level, label: int) -> dict[str, Any]:
    """Say the same for a program."""
    cluster = level.descriptions[label]
    rule = cluster.rule
    return {
        "rule": {"text": rule.text, "precision": rule.precision, "coverage": rule.coverage}
        if rule.clauses
        else None,
        "marks": list(map(_mark_facts, cluster.marks)),
        "outcome": next(map(_mark_facts, level.outcomes[label : label + 1]), None),
        "core": cluster.core,
        "terms": cluster.terms,
        "texts": level.typical_texts(label),
    }


def _mark_facts(mark: "Mark") -> dict[str, Any]:
    return mark._asdict() | {name: finite(getattr(mark, name)) for name in ("value", "rest", "auc")}


def shortened(text: str, most: int) -> str:
    """Put a user's text on one line of at most this length."""
    return cut_short(" ".join(text.split()), most)


def typical_values(marks: list["Mark"], are_markers: bool) -> str:
    """Give a group's values in the columns that set it apart."""
    return "; ".join(_mark(each, are_markers) for each in marks)


def against_the_rest(mark: "Mark") -> str:
    """Give a line's two shares, or its two medians to as many digits as tell them apart."""
    if mark.category is not None:
        return f"{percent(mark.value)} against {percent(mark.rest)}"
    digits = next((k for k in range(3, 17) if figure(mark.value, k) != figure(mark.rest, k)), 3)
    return f"{figure(mark.value, digits)} against {figure(mark.rest, digits)}"


def _mark(mark: "Mark", is_marker: bool) -> str:
    if mark.category is not None:
        return f"{mark.column} {mark.category} {against_the_rest(mark)}"
    return f"{mark.column} " + (f"(AUC {mark.auc:.2f})" if is_marker else against_the_rest(mark))
