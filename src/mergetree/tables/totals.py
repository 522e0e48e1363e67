"""Rows that sum up the others, and so are no records."""

import re
from collections import Counter

import numpy as np

from mergetree.runtime.arrays import Array, Flags, Floats
from mergetree.tables.cells import is_number

_SUMMARIES = {
    *("total", "totals", "subtotal", "sub-total", "grand total", "sum", "mean", "average", "avg"),
    *(
        "summe",
        "zwischensumme",
        "gesamt",
        "ergebnis",
        "gesamtergebnis",
        "mittelwert",
        "durchschnitt",
    ),
    *("somme", "moyenne", "totale", "promedio"),
}
_STATISTIC = re.compile(
    r"(rel(ative)? )?(s ?d|s ?e|sem|rsd|cv|st(d|andard)? ?(dev(iation|a|p)?|err(or)?)|std)"
    r"|median|mode|min(imum)?|max(imum)?|range|iqr|var(iance)?|skew(ness)?|kurtosis|count|n|ci"
    r"|standardabweichung|stabw|anzahl|écart type|médiane|media|mediana|desviación \w+"
)
"""These are names too, so they count only at the end, beside a summary or two more of them."""
_LABEL_COLUMNS, _LAST_ROWS = 3, 20


def labelled_totals(cells: Array, is_record: Flags) -> Flags:
    """Flag the rows that are labelled as a summary."""
    is_total, rows = np.zeros(len(cells), np.bool_), np.flatnonzero(is_record)
    for labels in _label_columns(cells, rows):
        found = [row for row, label in enumerate(labels) if label in _SUMMARIES]
        counts = Counter(labels[row] for row in found)
        # A word that many rows share is a category.
        is_total[[row for row in found if counts[labels[row]] <= max(1, len(rows) / 5)]] = True
        end, statistics, has_summary = [], set(), False
        for row in rows[: -_LAST_ROWS - 1 : -1]:
            words = " ".join(re.findall(r"[^\W\d]+", re.sub(r"\(.*\)", "", labels[row])))
            if _STATISTIC.fullmatch(words) and not re.search(r"\d$", labels[row]):
                statistics.add(words)
            elif is_total[row] or (words in _SUMMARIES and re.search(r"[(.]", labels[row])):
                has_summary = True
            elif any(map(is_number, cells[row])):
                break
            end.append(row)
        is_total[end] = has_summary or len(statistics) >= 3
    return is_total & (len(rows) - is_total.sum() >= 2)


def _label_columns(cells: Array, rows: Array) -> list[list[str]]:
    return [
        [cell.strip(" :").lower() for cell in column.tolist()]
        for column in cells.T[:_LABEL_COLUMNS]
        if not (is_number(column[rows[0]]) and is_number(column[rows[-1]]))
    ]


def summing_rows(cells: Array, is_record: Flags, values: Floats) -> list[int]:
    """Find rows that hold the sums of those above: the last, or one named like "North Total"."""
    rows, found, start = np.flatnonzero(is_record), list[int](), 0
    is_named = np.zeros(len(cells), np.bool_)
    for labels in _label_columns(cells, rows):
        is_named[[k for k, text in enumerate(labels) if "total" in text or "ergebnis" in text]] = (
            True
        )
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.nancumsum(values, axis=0) if is_named.any() else values
        for row in np.flatnonzero(is_named & is_record).tolist():
            above = sums[row] - values[row] - (sums[start - 1] if start else 0)
            if row > start and np.allclose(values[row], above, rtol=1e-3, atol=0):
                found, start = [*found, row], row + 1
        rest = np.delete(values[: rows[-1]], [row for row in found if row < rows[-1]], axis=0)
        total = np.nansum(rest, axis=0)
        # Without a name, the sums must be beyond what chance could give.
        is_beyond = np.abs(total) > 2 * np.nanmax(np.abs(rest), axis=0, initial=0)
        is_sum = is_beyond.sum() >= 2 and np.allclose(values[rows[-1]], total, rtol=1e-3, atol=0)
    return sorted({*found, int(rows[-1])}) if is_sum else found
