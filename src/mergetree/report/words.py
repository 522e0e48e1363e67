"""Numbers, tables and users' text, as they are shown."""

import math
from collections.abc import Callable, Sequence
from decimal import ROUND_DOWN, Context
from typing import TypeAlias

Spelling: TypeAlias = Callable[[str], str]
"""Rewrites the options in a message, which stand between backticks as Python spells them."""


def printable(text: object) -> str:
    """Spell out control characters, so that a user's text cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def rounded_down(value: float, digits: int = 2) -> str:
    """Write a bound so that it stays true."""
    return f"{float(Context(digits, ROUND_DOWN).create_decimal(value)):g}"


def finite(value: float) -> float | None:
    """JSON has no infinity, so that becomes null."""
    return value if math.isfinite(value) else None


def percent(share: float) -> str:
    """Write a share that is never rounded to none or all."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def chance(probability: float) -> str:
    """Write the judge's chance. It was not fitted on enough pairs to tell the extremes apart."""
    if not 0.01 <= probability <= 0.99:
        return "under 1%" if probability < 0.01 else "over 99%"
    return f"{probability:.0%}"


def p_value(p: float) -> str:
    """Write a p-value, or a bound on a very small one."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def aligned(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """Lay out a table, each column aligned by its ``<`` or ``>``."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    forms = [f"{{:{side}{width}}}" for side, width in zip(alignments, widths, strict=False)]
    return ["  ".join(forms).format(*row).rstrip() for row in cells]
