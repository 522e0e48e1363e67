"""Counts and lists in sentences."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Write a count with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], most: int = 12) -> str:
    """List the first few items, and count the rest."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def cut_short(text: str, most: int) -> str:
    """End a text that is longer than this with an ellipsis."""
    return text if len(text) <= most else text[: most - 1] + "…"


def figure(value: float, digits: int = 3) -> str:
    """Write a measurement briefly, but with all digits before the point."""
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e15 else f"{value:.{digits}g}"
