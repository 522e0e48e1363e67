"""The report of ``cluster``."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mergetree.analysis.cluster import Findings
from mergetree.analysis.levels import Level
from mergetree.describe.classes import Classes
from mergetree.report.changes import HEADER as CHANGES
from mergetree.report.changes import changes_table
from mergetree.report.cluster import (
    far_rows,
    read_lines,
    reason,
    the_rest,
    title,
    trust,
)
from mergetree.report.descriptions import description, description_notes
from mergetree.report.explorer import explorer_data
from mergetree.report.figures import Drawing
from mergetree.report.margins import NO_EVIDENCE, heading, sentences
from mergetree.report.methods import cluster_sentences
from mergetree.report.page import Headline, Listing, Page, Section, methods_section
from mergetree.report.pages.map import map_drawings
from mergetree.report.pages.trees import dendrogram_of, heat_map, specialist_drawings
from mergetree.report.stability import stability_notes
from mergetree.report.verdict import cautions, other_level_verdict, verdict
from mergetree.report.words import Spelling, percent, printable
from mergetree.runtime.arrays import Flags

if TYPE_CHECKING:
    from mergetree.clusters.outliers import Outlier

_OUTLIERS, _TABLED, _HEADLINED, _MOST_NAMED = 25, 20, 6, 3
_MOST_ROWS_FOR_ALL_TREES = 100_000


def cluster_page(findings: Findings, command: str, spell: Spelling) -> Page:
    """Put the page together. Whatever names a cluster is there once for each level."""
    heading, outliers = far_rows(findings, _OUTLIERS)
    read = Section("What was read", read_lines(findings, spell))
    headlines, sections = [], []
    for place, level in enumerate(findings.levels):
        own = [_clusters(findings, level), _outliers(findings, level, heading, outliers)]
        if level is findings.level:
            lines = [*verdict(findings), *map(spell, cautions(findings))]
            own = [*_changes(findings), *own, *_figures(findings, spell)]
            own += [read, methods_section(cluster_sentences(findings), command)]
        else:
            lines = list(map(spell, other_level_verdict(findings, place)))
            if len(level.labels) <= _MOST_ROWS_FOR_ALL_TREES:
                own += _dendrogram(findings, level)
            own.append(read)
        headlines.append(Headline(lines, _named_clusters(level), place))
        sections += [replace(each, level=place) for each in own]
    title = f"mergetree cluster: {Path(findings.dataset.source).name}"
    return Page(title, headlines, sections, explorer_data(findings, outliers))


def cluster_drawings(findings: Findings) -> list[Drawing]:
    """List the figures for files: those of the page, and its maps."""
    drawings = list(map_drawings(findings))
    if not findings.partition.is_approximate:
        drawings += [dendrogram_of(findings, findings.level), *heat_map(findings)]
        drawings += specialist_drawings(findings)
    return drawings


def _named_clusters(level: Level) -> list[tuple[int, str]]:
    if not 1 < len(level.sizes) <= _HEADLINED or not all(level.names):
        return []
    return sorted(zip(level.numbering.numbers.tolist(), level.names, strict=True))


def _figures(findings: Findings, spell: Spelling) -> list[Section]:
    if findings.partition.is_approximate:
        why = "Its figures state exact heights, and these rows were not all compared."
        return [Section("The tree", [spell(f"{why} With `exact` they are drawn.")])]
    drawings = [dendrogram_of(findings, findings.level), *heat_map(findings)]
    specialist = list(specialist_drawings(findings))
    return [
        Section("The tree", drawings=drawings),
        Section("For specialists: the mergegram", drawings=specialist, is_folded=True),
    ]


def _dendrogram(findings: Findings, level: Level) -> list[Section]:
    if findings.partition.is_approximate:
        return []
    note = "The other figures, and the methods, are shown at the reported level."
    return [Section("The tree", drawings=[dendrogram_of(findings, level)], notes=[note])]


def _clusters(findings: Findings, level: Level) -> Section:
    labels, is_core, is_reported = level.labels, level.partition.is_core, level is findings.level
    survival = findings.survival if findings.errors and is_reported else None
    count = min(len(level.sizes), _TABLED)
    members, numbers = [labels == k for k in range(count)], level.numbering.numbers[:count].tolist()
    has_borders = not is_core[labels >= 0].all()
    columns = {
        "Cluster": list(map(str, numbers)),
        "Name": level.names[:count],
        "Rows": [f"{size:,} ({size / len(labels):.1%})" for size in level.sizes[:count]],
    }
    if has_borders:
        columns["Core rows"] = [f"{is_core[part].sum():,}" for part in members]
    described = [description(level, label) for label in range(count)]
    for name in ("rule", "typical", "outcome", "enriched in", "texts"):
        columns[name.capitalize()] = [each.get(name, "") for each in described]
    columns |= {name.capitalize(): cells for name, cells in trust(findings, level, count).items()}
    for each in level.classes:
        columns[f"By {each.column}"] = [_make_up(each, part) for part in members]
    if survival:
        columns["At the stated error"] = [" ".join(sentences(survival, k)) for k in range(count)]
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    rows: list[list[str]] = [list(row) for row in zip(*columns.values(), strict=True)]
    if level.classes and count > 1:
        everyone = np.ones(len(labels), np.bool_)
        whole = {f"By {each.column}": _make_up(each, everyone) for each in level.classes}
        rows.append([({"Cluster": "all rows"} | whole).get(name, "") for name in columns])
    notes = the_rest(level, count)
    if has_borders:
        notes.append(
            "Core rows lie well inside their cluster. The others are on its border or fringe."
        )
    if "Apart from nearest" in columns:
        notes.append(
            "Apart from nearest gives the nearest other cluster, and the chance that the two are "
            "different groups."
        )
    notes += description_notes(level, count)
    if findings.resampled and is_reported:
        notes.append(" ".join(stability_notes(findings.resampled)))
    if survival:
        notes.append(f"{heading(survival).removesuffix(':')}. {NO_EVIDENCE}")
    listing = Listing(list(columns), rows, numbers) if count else None
    return Section("The clusters side by side", listing=listing, notes=notes)


def _changes(findings: Findings) -> list[Section]:
    if findings.history is None:
        return []
    listing = Listing([name.capitalize() for name in CHANGES], changes_table(findings.level))
    return [Section("Since the previous model", listing=listing)]


def _make_up(classes: Classes, members: Flags) -> str:
    shares = classes.make_up(members)
    named = [f"{printable(value)} {percent(share)}" for value, share in shares[:_MOST_NAMED]]
    return ", ".join(named) + (", …" if len(shares) > _MOST_NAMED else "")


def _outliers(findings: Findings, level: Level, heading: str, outliers: list["Outlier"]) -> Section:
    if findings.remoteness is None:
        return Section(
            "Outliers", ["Not looked for: this method leaves an isolated row on its own."]
        )
    if not outliers:
        return Section("Outliers", ["All rows are equally far from the rest."])
    rows = [
        (title(findings, each.row), str(level.numbers[each.row]), reason(findings, each))
        for each in outliers
    ]
    lead = (
        f"{heading}. Choose one to mark it on the map. "
        "Deviations (sd) are from the row's own cluster at the reported level."
    )
    listing = Listing(("Row", "Cluster", "Reason"), rows, range(len(rows)), "outlier")
    return Section("Outliers", [lead], listing)
