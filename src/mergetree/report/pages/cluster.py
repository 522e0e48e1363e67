"""The report of ``cluster``."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from mergetree import plot
from mergetree.analysis.classes import COLOURED, Classes
from mergetree.analysis.cluster import Findings
from mergetree.hierarchy.dots import mergegram_nodes
from mergetree.plot.style import INK, NAMED_CLUSTERS
from mergetree.report.cluster import (
    descriptions,
    enrichment_note,
    far_rows,
    reason,
    the_rest,
    title,
)
from mergetree.report.figures import Dots, Picture, picture
from mergetree.report.margins import NO_EVIDENCE, heading, sentences
from mergetree.report.page import Listing, Page, Section
from mergetree.report.pages.map import map_pictures
from mergetree.report.pages.methods import cluster_sentences, methods_section
from mergetree.report.reading import describe
from mergetree.report.stability import stability_notes
from mergetree.report.verdict import advice, cautions, verdict
from mergetree.report.words import Spelling, percent, printable
from mergetree.runtime.arrays import Flags

_OUTLIERS, _NAMED_DOTS, _SMALL_GROUPS = 50, 1000, 20
_TIPS, _MOST_NAMED = 40, 3


def cluster_page(findings: Findings, command: str, spell: Spelling) -> Page:
    """Put the page together."""
    dataset, groups, colours = findings.dataset, findings.groups, findings.colours
    hints = [
        "Choose a cluster in the table or in a figure to highlight it. Point at a dot for its name."
    ]
    legend = []
    if colours:
        if groups.span:
            parts = [
                f"{printable(value)} {percent(share)} (by chance {percent(chance)})"
                for value, share, chance in colours.togetherness(groups.span.edges)
            ]
            hints.append(
                f"How often a row's neighbour in the tree has the same {colours.column}: "
                f"{', '.join(parts)}."
            )
        hints.append(f"The map is coloured by {colours.column}, and the other figures by cluster:")
        legend = [*map(printable, colours.values[:COLOURED])]
        legend += ["all others"] if len(colours.values) > COLOURED else []
    pictures = [*map_pictures(findings, _OUTLIERS), *_tree_pictures(findings)]
    sections = [
        Section("What was read", describe(dataset, groups.tree.origin, spell)),
        _clusters(findings),
        Section("Figures", hints, legend=legend, pictures=pictures),
        _outliers(findings),
        methods_section(cluster_sentences(findings), command),
    ]
    lead = [*verdict(findings), *map(spell, advice(findings) + cautions(findings))]
    return Page(f"mergetree cluster: {Path(dataset.source).name}", lead, sections)


def _clusters(findings: Findings) -> Section:
    labels, is_core = findings.groups.labels, findings.groups.is_core
    survival = findings.survival if findings.errors else None
    count = len(findings.sizes)
    count = count if count <= NAMED_CLUSTERS else min(count, _SMALL_GROUPS)
    members = [labels == label for label in range(count)]
    has_borders = is_core is not None and not is_core[labels >= 0].all()
    columns = {
        "Cluster": list(map(str, range(count))),
        "Rows": [f"{size:,} ({size / len(labels):.1%})" for size in findings.sizes[:count]],
        "Core rows": [f"{is_core[part].sum():,}" for part in members]
        if is_core is not None and has_borders
        else [],
        **{name.capitalize(): cells for name, cells in descriptions(findings, count).items()},
        **{
            f"By {each.column}": [_make_up(each, part) for part in members]
            for each in findings.classes
        },
        "At the stated error": [" ".join(sentences(survival, k)) for k in range(count)]
        if survival
        else [],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    rows: list[list[str]] = [list(row) for row in zip(*columns.values(), strict=True)]
    if findings.classes and count > 1:
        everyone = np.ones(len(labels), np.bool_)
        whole = {f"By {each.column}": _make_up(each, everyone) for each in findings.classes}
        rows.append([({"Cluster": "all rows"} | whole).get(name, "") for name in columns])
    notes = the_rest(findings, count)
    if has_borders:
        notes.append(
            "Core rows lie well inside their cluster. The others are on its border or fringe."
        )
    if findings.enrichment:
        notes.append(enrichment_note(findings))
    if findings.stability:
        notes.append(" ".join(stability_notes(findings.stability)))
    if survival:
        notes.append(f"{heading(survival).removesuffix(':')}. {NO_EVIDENCE}")
    listing = Listing(list(columns), rows, range(count)) if count else None
    return Section("Clusters", listing=listing, notes=notes)


def _make_up(classes: Classes, members: Flags) -> str:
    shares = classes.make_up(members)
    named = [f"{printable(value)} {percent(share)}" for value, share in shares[:_MOST_NAMED]]
    return ", ".join(named) + (", …" if len(shares) > _MOST_NAMED else "")


def _tree_pictures(findings: Findings) -> Iterator[Picture]:
    groups, tree = findings.groups, findings.groups.tree
    certificate = findings.survival.certificate if findings.survival and findings.errors else None
    if certificate and certificate.tree is not tree:
        certificate = None  # It is of the complete rows alone.
    units = "value" if tree.origin.kind == "field" else "distance"

    def draw_dendrogram(ax: Axes) -> None:
        plot.dendrogram(
            tree,
            groups.labels,
            certificate=certificate,
            names=findings.names,
            max_tips=_TIPS,
            ax=ax,
        )
        if groups.height is not None and np.isfinite(groups.height):
            ax.axhline(groups.height, color=INK, linewidth=0.7, linestyle="--")

    caption = "The dendrogram: the height at which branches merge."
    caption += " Rows that join singly or in small groups are not drawn." * (tree.n_points > _TIPS)
    caption += " The dashed line is the cut." if groups.height is not None else ""
    yield picture(
        draw_dendrogram,
        caption + " Yellow shows how far the stated error can move a merge." * bool(certificate),
    )
    nodes, dots = mergegram_nodes(tree.nodes), tree.mergegram(units).dots
    lives = np.abs(dots[:, 1] - dots[:, 0])
    longest = np.argsort(-np.where(lives < np.inf, lives, -1))[
        : min(_NAMED_DOTS, int((lives < np.inf).sum()))
    ]
    names = [_node_title(findings, node) for node in nodes[longest].tolist()]
    yield picture(
        lambda ax: plot.mergegram(
            tree, labels=groups.labels, certificate=certificate, units=units, ax=ax
        ),
        "The mergegram: a dot for each group in the tree, at the heights where it forms and where "
        "it merges. The further from the diagonal, the more isolated. Larger dots stand for "
        "several."
        + " Those in the yellow band may vanish within the stated error."
        * bool(certificate),
        Dots(dots[longest], names),
    )
    if not groups.clustering and (tendency := groups.tendency) and tendency.rows_tested:
        caption = (
            "Edge lengths, beside those of two kinds of data without clusters. Shorter edges show "
            "unevenness, which is not yet clusters."
        )
        yield picture(lambda ax: plot.edge_lengths(tendency, ax=ax), caption)


def _node_title(findings: Findings, node: int) -> str:
    members = findings.groups.tree.members(node)
    first = title(findings, members[0])
    return first if len(members) == 1 else f"{len(members):,} rows, among them {first}"


def _outliers(findings: Findings) -> Section:
    groups, (which, outliers) = findings.groups, far_rows(findings, _OUTLIERS)
    if groups.remoteness is None:
        return Section(
            "Outliers", ["Not looked for: this method leaves an isolated row on its own."]
        )
    if not outliers:
        return Section("Outliers", ["All rows are equally far from the rest."])
    rows = [
        (title(findings, each.row), str(groups.labels[each.row]), reason(findings, each))
        for each in outliers[:_OUTLIERS]
    ]
    lead = f"{which}. Deviations (sd) are from the row's own cluster."
    return Section("Outliers", [lead], Listing(("Row", "Cluster", "Reason"), rows))
