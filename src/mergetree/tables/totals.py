"""Rows that sum up the others, and so are no records.

A few labels settle that alone. Most could be names too (Max, SD, Somme), so their row must follow a
mean, or hold what its label says.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterator

import numpy as np

from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.tables.cells import is_number

_MEANS = {"mean", "average", "mittelwert", "durchschnitt", "moyenne", "promedio"}
_SUMMARIES = _MEANS | {"total", "totals", "subtotal", "sub-total", "grand total", "sum", "totale"}
_SUMMARIES |= {"summe", "zwischensumme", "gesamt", "gesamtergebnis"}
_STATISTIC = re.compile(
    r".*\b(mean|average|deviation|variation|stdev|ci|\dsd)s?\b.*"
    r"|(overall |grand )?(avg|total|sum)s?|somme|suma|media|median[ae]?|médiane|mode"
    r"|(rel(ative)? )?(s ?d|s ?e|sem|rsd|cv|st(d|andard)? ?(dev(iation|a|p)?|err(or)?)|std)"
    r"|min(imum)?|max(imum)?|range|iqr|q[1-3]|[257][05]|var(iance)?|skew(ness)?|kurtosis|count|n"
    r"|standardabweichung|stabw|anzahl|écart type|desviación \w+"
)
_LABEL_COLUMNS, _LAST_ROWS = 3, 20


def labelled_totals(cells: Array, is_record: Flags) -> Flags:
    """Flag the rows that are labelled as a summary, and the statistics and notes under them."""
    is_total, rows = np.zeros(len(cells), np.bool_), np.flatnonzero(is_record)
    for labels in _label_columns(cells, rows):
        found = [row for row, label in enumerate(labels) if label in _SUMMARIES]
        counts = Counter(labels[row] for row in found)
        # A word that many rows share is a category.
        for row in (row for row in found if counts[labels[row]] <= max(1, len(rows) / 5)):
            below = rows[np.searchsorted(rows, row, "right") :][:_LAST_ROWS]
            is_total[[row, *_under_summary(labels[row], below, labels, cells)]] = True
    return is_total & (len(rows) - is_total.sum() >= 2)


def computed_rows(cells: Array, is_record: Flags, values: Floats) -> list[int]:
    """Find the rows whose values show them to be sums or statistics of those above."""
    rows = np.flatnonzero(is_record)
    columns = _label_columns(cells, rows)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):  # Empty columns.
        found = {row for labels in columns for row in _subtotals(labels, is_record, values)}
        rest = rows[~np.isin(rows, list(found))]
        found |= {row for labels in columns for row in _closing_statistics(labels, rest, values)}
        if _ends_with_sums(values[rest]):
            found.add(int(rest[-1]))
    return sorted(found)


def _label_columns(cells: Array, rows: Indices) -> list[list[str]]:
    return [
        [cell.strip(" :").lower() for cell in column.tolist()]
        for column in cells.T[:_LABEL_COLUMNS]
        if not (is_number(column[rows[0]]) and is_number(column[rows[-1]]))
    ]


def _under_summary(summary: str, below: Indices, labels: list[str], cells: Array) -> Iterator[int]:
    """Yield the notes that follow a summary and, after a mean, each statistic once."""
    seen = {summary}
    for row in below.tolist():
        is_further = summary in _MEANS and labels[row] not in seen and _is_statistic(labels[row])
        if not is_further and any(map(is_number, cells[row])):
            return
        seen.add(labels[row])
        yield row


def _is_statistic(label: str) -> bool:
    words = " ".join(re.findall(r"\w+", re.sub(r"\(.*\)", "", label)))
    return bool(_STATISTIC.fullmatch(words)) and not label.isdecimal()


def _are_close(row: Floats, expected: Floats, tolerance: float = 0) -> Flags:
    return np.isclose(row, expected, rtol=1e-3, atol=tolerance)


def _ends_with_sums(values: Floats) -> bool:
    """Without a label, the sums must be beyond what chance could give."""
    total, largest = np.nansum(values[:-1], 0), np.nanmax(abs(values[:-1]), 0, initial=0)
    return bool((abs(total) > 2 * largest).sum() >= 2 and _are_close(values[-1], total).all())


def _subtotals(labels: list[str], is_record: Flags, values: Floats) -> list[int]:
    """Spreadsheets end each group with a row like "North Total"."""
    named = [row for row, label in enumerate(labels) if "total" in label or "ergebnis" in label]
    sums, found, start = np.nancumsum(values, axis=0) if named else values, [], 0
    for row in named:
        above = sums[row] - values[row] - (sums[start - 1] if start else 0)
        is_group = row - start > 1 or labels[row].endswith(("total", "ergebnis"))
        if is_record[row] and is_group and above.any() and _are_close(values[row], above).all():
            found.append(row)
            start = row + 1
    return found


def _closing_statistics(labels: list[str], rows: Indices, values: Floats) -> list[int]:
    """Take the last rows that are named as statistics, from the first that is one."""
    count = 0
    while count < min(_LAST_ROWS, len(rows) - 3):
        label = labels[rows[-count - 1]]
        if not _is_statistic(label) or labels.count(label) > 1:
            break
        count += 1
    for start in range(len(rows) - count, len(rows)):
        above, first = values[rows[:start]], values[rows[start]]
        plain = np.nansum, np.nanmean, np.nanmedian, np.nanmin, np.nanmax
        statistics = [statistic(above, axis=0) for statistic in plain]
        statistics += [np.nanstd(above, axis=0, ddof=1), np.isfinite(above).sum(axis=0)]
        # One column could match by chance. Statistics are often rounded to two decimals.
        if len(first) > 1 and any(_are_close(first, each, 0.0051).all() for each in statistics):
            return [int(row) for row in rows[start:]]
    return []
