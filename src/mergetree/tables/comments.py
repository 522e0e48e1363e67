"""Lines that start with a mark such as ``#``. The last of those on top may name the columns."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from mergetree.tables.cells import is_number, is_word
from mergetree.tables.layout import Rows, has_header

_MARKS = ("#", "!", "^", "% ", "%%")
_NAME = re.compile(r"[^:=]*")


def split_comments(lines: Iterable[str]) -> tuple[list[str], Iterator[str]]:
    """Take the blank and marked lines off the top. If all are marked, none is a comment."""
    comments, rest = list[str](), iter(lines)
    for line in rest:
        if line.strip() and not line.lstrip('" ').startswith(_MARKS):
            return comments, chain([line], rest)
        comments.append(line)
    return [], iter(comments)


def is_table_row(cells: list[str], body: Rows) -> bool:
    """Say whether a marked line belongs to the table: a record like ``#1``, or a column ``#``."""
    if len(cells) != len(body[0]) or len(cells) < 2:
        return False
    if cells[0].startswith("%"):  # A header may start with "% fat".
        return not has_header(body)
    if cells[0].strip() == "#":
        numbers = [row[0].strip() for row in body]
        fits = all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers)
    else:
        fits = not cells[0].startswith("# ") and any(map(is_number, cells[1:]))
    return fits and not has_header(body)


def names_in_comment(cells: list[str], body: Rows) -> list[str] | None:
    """Give the names in a comment, if it has one for each column and the table has no header."""
    bare = [cell.strip() for cell in [cells[0].lstrip("# "), *cells[1:]]]
    for names in (bare, bare[1:] if not bare[0] else " ".join(bare).split()):
        is_fit = len(names) == len(body[0]) and all(
            is_word(name) and _NAME.fullmatch(name) for name in names
        )
        if is_fit and not (any(map(is_word, body[0])) and has_header(body)):
            return names
    return None
