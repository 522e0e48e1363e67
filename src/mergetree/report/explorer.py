"""The data behind the page's map, legend and table of rows."""

import base64
import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from mergetree.analysis.charts import Chart
from mergetree.analysis.cluster import Findings
from mergetree.analysis.levels import Level
from mergetree.datasets.dataset import Source
from mergetree.datasets.molecules import structures
from mergetree.datasets.roles import Role
from mergetree.describe.descriptions import DESCRIBED
from mergetree.hierarchy.cuts import NOISE, members_of
from mergetree.methods.wording import groups
from mergetree.plot.colours import FAINT, class_colours, cluster_colours
from mergetree.report.cluster import reason, trust
from mergetree.report.descriptions import against_the_rest, description
from mergetree.report.pages.map import axis_titles, caption_of, title_of
from mergetree.report.stability import GRADES
from mergetree.report.words import finite
from mergetree.runtime.arrays import Array, Indices
from mergetree.runtime.wording import counted, listed
from mergetree.tables.cells import TEXT, as_number, mostly_quantities, plain_numbers, without_unit

if TYPE_CHECKING:
    from mergetree.clusters.outliers import Outlier

MOST_ROWS, _MOST_COLUMNS, _MOST_BYTES = 300_000, 120, 6_900_000
_STEPS = 10**6
"""Places are whole numbers up to this, which pack well. On a map of the world a step is 40 m."""
_DRAWN_CLUSTERS, _DRAWN_MEMBERS, _SMALL_SERIES, _MOST_MOLECULES = 100, 6, 24, 2000
_PROFILED, _PROBED_CELLS = 12, 20_000
_STABILITY = "Stability, from 0 to 1, is how well a cluster comes back in resamples of the rows."


def explorer_data(findings: Findings, outliers: list["Outlier"]) -> dict[str, Any]:
    """Pack the rows. Of a large table, pack what matters most, and say what is left out."""
    dataset, far = findings.dataset, [outlier.row for outlier in outliers]
    levels = findings.levels
    typical = [level.representatives(DESCRIBED) for level in levels]
    rows = _shown_rows(len(dataset.used), [*far, *np.concatenate(typical).tolist()])
    table, notes = dataset.table, []
    lines = None if table is None or table.lines is None else table.lines[dataset.used]
    confidence = None
    if findings.resampled:
        confidence = _packed(np.floor(100 * findings.resampled.rows[rows]).astype(int))
    data: dict[str, Any] = {
        "source": Path(dataset.source).name.partition(".")[0].removeprefix("the "),
        "count": len(rows),
        "rows": _packed(np.diff(dataset.used[rows], prepend=0)),
        "lines": None if lines is None else _packed(np.diff(lines[rows], prepend=0)),
        "views": [_view(findings, chart, rows) for chart in findings.charts],
        "levels": [_level(findings, *each, rows) for each in zip(levels, typical, strict=True)],
        "level": next(k for k, level in enumerate(levels) if level is findings.level),
        "outliers": [
            {
                "row": int(np.searchsorted(rows, each.row)),
                "isFlagged": bool(findings.outliers),
                "reason": reason(findings, each),
                "columns": [name for name, _ in each.columns],
            }
            for each in outliers
        ],
        "grades": findings.resampled and f"{_STABILITY} {GRADES}",
        "hasMolecules": dataset.recipe.holds_molecules,
        "mostMolecules": _MOST_MOLECULES,
        "ownNames": [
            [findings.level.numbering.number(label), name]
            for label, name in findings.level.own_names.items()
        ],
        "sources": _sources(findings),
        "confidence": confidence,
        "molecules": _packed(_molecules(findings, levels, far, rows)),
        "colours": {
            "clusters": cluster_colours(),
            "classes": class_colours(),
            "scale": [to_hex(colormaps["viridis"](step)) for step in np.linspace(0, 0.95, 32)],
            "faint": FAINT,
        },
    }
    room, columns, dropped = _MOST_BYTES - len(json.dumps(data)), list[object](), list[str]()
    for name, cells, role in _columns(findings, levels):
        is_full = len(columns) >= _MOST_COLUMNS or len(dropped) >= _MOST_COLUMNS
        if is_full or _is_surely_too_large(shown := cells()[rows], room):
            dropped.append(name)
            continue
        texts, numbers = _as_text(shown), {}
        if role in ("measured", "other"):
            numbers = _numeric_fields(texts, table.decimal if table else None)
        packed = _packed(texts)
        if (size := len(packed) + len(str(numbers))) > room:
            dropped.append(name)
        else:
            room -= size
            columns.append({"name": name, "role": role, "cells": packed} | numbers)
    if len(rows) < len(dataset.used):
        sample = f"{len(rows):,} of the {len(dataset.used):,} rows"
        notes.append(f"The map and the table hold a sample of {sample}.")
    if dropped:
        notes.append(
            f"To keep this page small, it leaves out {counted(len(dropped), 'column')}: "
            f"{listed(dropped, 6)}."
        )
    return data | {
        "columns": columns,
        "colourBy": findings.colours and findings.colours.column,
        "notes": notes,
    }


def _sources(findings: Findings) -> list[tuple[int, list[int]]]:
    """A file of names goes by the numbers that the clusters have before any are merged."""
    if not (renaming := findings.renaming) or not renaming.merges:
        return []
    numbers = findings.level.numbering.numbers.tolist()
    return [(number, renaming.sources(label)) for label, number in enumerate(numbers)]


def _packed(values: Any) -> str:
    plain = values.tolist() if isinstance(values, np.ndarray) else values
    text = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(errors="replace"), 6, mtime=0)).decode()


def _is_surely_too_large(cells: Array, room: int) -> bool:
    """Pack only the first cells of a long column. Together they pack a little better."""
    share = _PROBED_CELLS / len(cells)
    return share < 1 / 4 and len(_packed(_as_text(cells[:_PROBED_CELLS]))) > 1.25 * share * room


def _as_text(cells: Array) -> list[str]:
    if cells.dtype.kind not in "biuf":
        return list(map(str, cells.tolist()))
    return [f"{value:.7g}" if value == value else "" for value in cells.tolist()]


def _numeric_fields(texts: list[str], decimal: str | None) -> dict[str, Any]:
    """Say whether the cells are numbers, and give those if a browser could not read them."""
    if not mostly_quantities(texts[:: len(texts) // 200 + 1]):
        return {}
    if decimal != "," and plain_numbers(np.array(texts, TEXT)) is not None:
        return {"isNumeric": True}
    values = (as_number(cell, decimal or ".") for cell in without_unit(texts))
    return {
        "isNumeric": True,
        "numbers": _packed([None if v is None else finite(v) for v in values]),
    }


def _shown_rows(n: int, named: list[int]) -> Indices:
    if n <= MOST_ROWS:
        return np.arange(n)
    is_shown = np.zeros(n, np.bool_)
    is_shown[np.random.default_rng(0).choice(n, MOST_ROWS, replace=False)] = is_shown[named] = True
    return np.flatnonzero(is_shown)


def _view(findings: Findings, chart: Chart, rows: Indices) -> dict[str, Any]:
    points = chart.map.points[rows]
    low, sides = points.min(axis=0), np.ptp(points, axis=0)
    sides = np.where(sides > 1e-9 * sides.max(), sides, sides.max() or 1)
    x, y = np.rint((points - low) / sides * _STEPS).astype(int).T
    shows_edges = chart.kind == "tree" and len(rows) == len(chart.map.points)
    span = findings.partition.span if shows_edges else None
    return {
        "title": title_of(chart),
        "caption": caption_of(chart),
        "axes": axis_titles(findings, chart),
        "low": low.tolist(),
        "unit": (sides / _STEPS).tolist(),
        "stretch": chart.stretch,
        "isElastic": chart.kind == "neighbours",
        "x": _packed(x),
        "y": _packed(y),
        "edges": _packed([] if span is None else span.edges.ravel()),
    }


def _level(findings: Findings, level: Level, typical: Indices, rows: Indices) -> dict[str, Any]:
    count = len(level.descriptions)
    trusted, profiles = trust(findings, level, count), level.leading_lines(_PROFILED)
    clusters = [
        {
            "number": level.numbering.number(label),
            "name": level.names[label],
            "columns": [mark.column for mark in level.descriptions[label].marks],
            "representative": int(np.searchsorted(rows, representative)),
            "profile": [
                {
                    "name": ": ".join(filter(None, [mark.column, mark.category])),
                    "auc": round(mark.auc, 3),
                    "text": against_the_rest(mark),
                }
                for mark in profiles[label]
                if np.isfinite(mark.auc)
            ],
            "facts": description(level, label)
            | {title: cells[label] for title, cells in trusted.items() if cells and cells[label]},
        }
        for label, representative in enumerate(typical[:count])
    ]
    sizes = list(zip(level.numbering.numbers.tolist(), level.sizes.tolist(), strict=True))
    return {
        "title": groups(level.partition),
        "labels": _packed(level.numbers[rows]),
        "sizes": _packed(sizes + [(NOISE, level.noise)] * bool(level.noise)),
        "described": clusters,
        "cores": _packed([each.core and structures([each.core])[0] for each in level.descriptions]),
        "total": len(level.labels),
    }


def _columns(findings: Findings, levels: list[Level]) -> Iterator[tuple[str, Any, str]]:
    """Yield the columns that the page may hold, the most telling first, with their cells."""
    dataset, names = findings.dataset, findings.row_names
    table, known = dataset.table, dataset.numbers
    prose = findings.level.variables.text_column
    if names is not None:
        yield _title_of_names(dataset, names), lambda: names, "name"
    first = [prose] if prose else []
    if findings.colours:
        first.append(findings.colours.column)
    if findings.options.classes:
        first.append(findings.level.outcome or findings.level.classes[0].column)
    telling = {
        mark.column for level in levels for each in level.descriptions[:20] for mark in each.marks
    }
    measured = (
        [] if dataset.recipe.holds_vectors or dataset.metric == "cosine" else list(dataset.columns)
    )
    if len(measured) > _MOST_COLUMNS:
        measured = sorted(measured, key=lambda name: name not in telling)
    written = table.column_of if table else {}
    others = [
        n
        for n, role in dataset.recipe.left_out.items()
        if role not in (Role.EXCLUDED, Role.NOT_ASKED, Role.EMPTY) and n in written
    ]
    place = {name: k for k, name in enumerate(dataset.columns)}
    for name in dict.fromkeys([*first, *others[: _MOST_COLUMNS // 4], *measured, *others]):
        if name in place:
            role = "measured"
        elif name == prose:
            role = "prose"
        elif dataset.recipe.left_out.get(name) in (Role.CATEGORY, Role.IDENTIFIER):
            role = "class"
        else:
            role = "other"
        if table and (name in written or name not in place):
            cells = dataset.row_names(name)
            if names is None or not np.array_equal(cells[:50], names[:50]):
                yield name, lambda cells=cells: cells, role
        elif isinstance(known, np.ndarray) and name in place:
            title = name if dataset.has_named_columns else f"column {name}"
            yield title, lambda name=name: known[:, place[name]], role


def _title_of_names(dataset: Source, names: Array) -> str:
    """Give the names the user's own header, if they are one of the table's columns."""
    first = dataset.used[:50]
    for title, column in (
        zip(dataset.table.names, dataset.table.columns, strict=True) if dataset.table else ()
    ):
        if np.array_equal(np.strings.strip(column.cells(first)), np.strings.strip(names[:50])):
            return title
    return "name"


def _molecules(
    findings: Findings, levels: list[Level], far: list[int], rows: Indices
) -> dict[int, str]:
    """Draw as many as a page may hold: a few of each larger cluster, and small series whole."""
    dataset, drawn = findings.dataset, list(far)
    if not dataset.recipe.holds_molecules:
        return {}
    for level in levels:
        drawn += level.representatives(_DRAWN_CLUSTERS).tolist()
    for members in members_of(findings.level.labels):
        is_whole = len(members) <= _SMALL_SERIES
        drawn += members[:: 1 if is_whole else -(-len(members) // _DRAWN_MEMBERS)].tolist()
    drawn = list(dict.fromkeys([*drawn, *rows[:_MOST_MOLECULES].tolist()]))[:_MOST_MOLECULES]
    shown, smiles = np.intersect1d(drawn, rows), dataset.row_names(None)
    drawings = structures(smiles[shown].tolist())
    return dict(zip(np.searchsorted(rows, shown).tolist(), drawings, strict=True))
