"""Which texts are one category, and which stand for none."""

import re
from collections.abc import Collection, Iterable

from mergetree.runtime.missing import is_missing

_WHOLE = re.compile(r"^(\s*-?\d+)[.,]0\s*$")


def categories_of(cells: Iterable[str], declared: Collection[str] = ()) -> dict[str, str | None]:
    """Give each distinct cell its category, or None. Spaces and case make no new category.

    A level that the column's type or the user declares is a value, even if it is spelt NA.
    """
    # One missing value makes pandas write the codes 1 and 2 as 1.0 and 2.0.
    texts = {cell: _WHOLE.sub(r"\1", cell).strip() for cell in sorted(set(cells))}
    # None is a common answer, and a dash beside a plus is a grade.
    answers = {"none", *map(str.casefold, declared), *(["-"] if "+" in texts.values() else [])}
    texts = {c: t for c, t in texts.items() if not is_missing(t) or (t and t.casefold() in answers)}
    # Where case is all that tells short codes apart, it matters: the genotypes AA, Aa and aa.
    if max(map(len, texts.values()), default=0) > 2:
        spelling = {text.casefold(): text for text in reversed(texts.values())}
        texts = {cell: spelling[text.casefold()] for cell, text in texts.items()}
    return {cell: texts.get(cell) for cell in cells}
