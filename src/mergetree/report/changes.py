"""What became of the clusters since a previous model. The terminal and the page share these."""

from collections import Counter

from mergetree.analysis.levels import Level
from mergetree.model.changes import Change
from mergetree.report.descriptions import shortened
from mergetree.runtime.wording import listed

HEADER = "cluster", "name", "change", "share before", "share now"
_KINDS = {"same": "the same", "new": "new", "split": "split", "merged": "merged", "gone": "gone"}
_LONGEST_NAME = 45


def changes_sentence(changes: list[Change]) -> str:
    """Count each kind."""
    counts = Counter[str](each.kind for each in changes)
    parts = [f"{counts[kind]:,} {words}" for kind, words in _KINDS.items() if counts[kind]]
    return f"Against the previous model: {', '.join(parts) or 'no clusters'}."


def changes_table(level: Level) -> list[tuple[str, ...]]:
    """List what is new, what is gone, and what else changed, and then whose shares moved most."""
    assert level.history is not None
    names = level.names_by_number

    def interest(each: Change) -> tuple[bool, bool, float]:
        moved = abs(each.share - each.share_before)
        return each.kind == "same", each.kind not in ("new", "gone"), -moved

    return [
        (
            str(each.cluster),
            shortened(names[each.cluster], _LONGEST_NAME),
            _in_words(each),
            f"{each.share_before:.1%}" if each.share_before else "",
            f"{each.share:.1%}" if each.share else "",
        )
        for each in sorted(level.history.changes, key=interest)
    ]


def _in_words(change: Change) -> str:
    others = listed(change.related, 4)
    if change.kind == "merged":
        return f"merged {'with' if change.share else 'into'} {others}"
    if change.kind == "split" and not change.share_before and others:
        return f"split from {others}"
    return change.kind
