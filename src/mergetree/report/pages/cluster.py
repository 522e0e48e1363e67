"""The report of ``cluster``."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mergetree.analysis.classes import Classes
from mergetree.analysis.cluster import Findings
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
from mergetree.report.page import Listing, Page, Section, methods_section
from mergetree.report.pages.map import map_drawings
from mergetree.report.pages.trees import tree_drawings
from mergetree.report.stability import stability_notes
from mergetree.report.verdict import cautions, verdict
from mergetree.report.words import Spelling, percent, printable
from mergetree.runtime.arrays import Flags

if TYPE_CHECKING:
    from mergetree.clusters.outliers import Outlier

_OUTLIERS, _TABLED, _DESCRIBED, _MOST_NAMED = 25, 20, 200, 3


def cluster_page(findings: Findings, command: str, spell: Spelling) -> Page:
    """Put the page together."""
    dataset = findings.dataset
    heading, outliers = far_rows(findings, _OUTLIERS)
    sections = [
        *_changes(findings),
        _outliers(findings, heading, outliers),
        _clusters(findings),
        Section("The tree", drawings=list(tree_drawings(findings))),
        Section("What was read", read_lines(findings, spell)),
        methods_section(cluster_sentences(findings), command),
    ]
    explorer = explorer_data(findings, outliers)
    lead = [*verdict(findings), *map(spell, cautions(findings))]
    return Page(f"mergetree cluster: {Path(dataset.source).name}", lead, sections, explorer)


def cluster_drawings(findings: Findings) -> list[Drawing]:
    """List the figures for files: those of the page, and its maps."""
    return [*map_drawings(findings), *tree_drawings(findings)]


def _clusters(findings: Findings) -> Section:
    labels, is_core = findings.clustering.labels, findings.clustering.is_core
    survival = findings.survival if findings.errors else None
    count = min(len(findings.sizes), _TABLED)
    members = [labels == label for label in range(count)]
    has_borders = not is_core[labels >= 0].all()
    columns = {
        "Cluster": list(map(str, range(count))),
        "Rows": [f"{size:,} ({size / len(labels):.1%})" for size in findings.sizes[:count]],
    }
    if has_borders:
        columns["Core rows"] = [f"{is_core[part].sum():,}" for part in members]
    columns["Name"] = findings.level.names[:count]
    described = [description(findings.level, label) for label in range(count)]
    for name in ("rule", "typical", "enriched in", "texts"):
        columns[name.capitalize()] = [each.get(name, "") for each in described]
    columns |= {
        name.capitalize(): cells for name, cells in trust(findings, findings.level, count).items()
    }
    for each in findings.level.classes:
        columns[f"By {each.column}"] = [_make_up(each, part) for part in members]
    if survival:
        columns["At the stated error"] = [" ".join(sentences(survival, k)) for k in range(count)]
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    rows: list[list[str]] = [list(row) for row in zip(*columns.values(), strict=True)]
    if findings.level.classes and count > 1:
        everyone = np.ones(len(labels), np.bool_)
        whole = {f"By {each.column}": _make_up(each, everyone) for each in findings.level.classes}
        rows.append([({"Cluster": "all rows"} | whole).get(name, "") for name in columns])
    notes = the_rest(findings.level, count)
    if has_borders:
        notes.append(
            "Core rows lie well inside their cluster. The others are on its border or fringe."
        )
    notes += description_notes(findings.level, count)
    if findings.stability:
        notes.append(" ".join(stability_notes(findings.stability)))
    if survival:
        notes.append(f"{heading(survival).removesuffix(':')}. {NO_EVIDENCE}")
    listing = Listing(list(columns), rows, count) if count else None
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


def _outliers(findings: Findings, heading: str, outliers: list["Outlier"]) -> Section:
    clustering = findings.clustering
    if findings.remoteness is None:
        return Section(
            "Outliers", ["Not looked for: this method leaves an isolated row on its own."]
        )
    if not outliers:
        return Section("Outliers", ["All rows are equally far from the rest."])
    rows = [
        (title(findings, each.row), str(clustering.labels[each.row]), reason(findings, each))
        for each in outliers
    ]
    lead = (
        f"{heading}. Choose one to mark it on the map. "
        "Deviations (sd) are from the row's own cluster."
    )
    listing = Listing(("Row", "Cluster", "Reason"), rows, len(rows), "outlier")
    return Section("Outliers", [lead], listing)
