"""The report of ``cluster``."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from mergetree import plot
from mergetree.cli.findings import Findings
from mergetree.cli.margins import NO_EVIDENCE
from mergetree.cli.pages.charts import chart_of
from mergetree.cli.pages.classes import Classes, known_classes
from mergetree.cli.pages.methods import cluster_sentences, methods_section
from mergetree.hierarchy.dots import mergegram_nodes
from mergetree.plot.networks import draw_rows, drawn_rows
from mergetree.plot.style import INK, NAMED_CLUSTERS, prepared
from mergetree.report.figures import Dots, Picture, picture
from mergetree.report.page import Listing, Page, Section

_OUTLIERS, _NAMED_DOTS, _SMALL_GROUPS = 50, 1000, 20
_TIPS = 40


def cluster_page(findings: Findings, color_by: str | None, command: str) -> Page:
    """Put the page together."""
    dataset, groups = findings.dataset, findings.groups
    classes = Classes.for_colours(dataset, color_by) if color_by else None
    hints = [
        "Choose a cluster in the table or in a figure to highlight it. Point at a dot for its name."
    ]
    if classes:
        hints += [classes.togetherness(groups.span.edges)] if groups.span else []
        hints.append(f"The map is coloured by {classes.column}, and the other figures by cluster:")
    pictures = [*_map(findings, classes), *_tree_pictures(findings)]
    sections = [
        Section("What was read", dataset.describe(groups.tree.origin)),
        _clusters(findings, known_classes(dataset, classes)),
        Section("Figures", hints, legend=classes.legend() if classes else (), pictures=pictures),
        _outliers(findings),
        methods_section(cluster_sentences(findings), command),
    ]
    return Page(
        f"mergetree cluster: {dataset.path.name}",
        findings.verdict() + findings.warnings(),
        sections,
    )


def _clusters(findings: Findings, classes: list[Classes]) -> Section:
    labels, survival, is_core = findings.groups.labels, findings.survival, findings.groups.is_core
    count = min(
        len(findings.sizes),
        NAMED_CLUSTERS if len(findings.sizes) <= NAMED_CLUSTERS else _SMALL_GROUPS,
    )
    members = [labels == label for label in range(count)]
    columns = {
        "Cluster": list(map(str, range(count))),
        "Rows": [f"{size:,} ({size / len(labels):.1%})" for size in findings.sizes[:count]],
        "Core rows": [f"{is_core[part].sum():,}" for part in members]
        if is_core is not None and not is_core[labels >= 0].all()
        else [],
        "Nearest": findings.separations(count),
        "Set apart by": findings.distinctions(count),
        "Representative": list(map(findings.title, findings.representatives(count).tolist())),
        **{f"By {each.column}": list(map(each.make_up, members)) for each in classes},
        "Error that it survives": list(map(survival.sentence, range(count))) if survival else [],
    }
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    rows: list[list[str]] = [list(row) for row in zip(*columns.values(), strict=True)]
    if classes and count > 1:
        whole = {
            f"By {each.column}": each.make_up(np.ones(len(labels), np.bool_)) for each in classes
        }
        rows.append([({"Cluster": "all rows"} | whole).get(title, "") for title in columns])
    notes = findings.the_rest(count)
    if "Core rows" in columns:
        notes.append(
            "Core rows lie well inside their cluster. The others are on its border or fringe."
        )
    if survival:
        notes.append(f"{survival.heading().removesuffix(':')}. {NO_EVIDENCE}")
    return Section(
        "Clusters",
        listing=Listing(list(columns), rows, range(count)) if count else None,
        notes=notes,
    )


def _map(findings: Findings, classes: Classes | None) -> Iterator[Picture]:
    groups, chart = findings.groups, chart_of(findings.dataset, findings.groups)
    if chart is None:
        return
    odd, codes = (
        np.array([outlier.row for outlier in groups.outliers[:_OUTLIERS]], int),
        classes.codes if classes else None,
    )

    def draw(ax: Axes) -> None:
        if groups.span and chart.shows_edges:
            plot.spanning_tree(
                groups.span,
                chart.places,
                groups.labels,
                color_by=codes,
                names=findings.names,
                ax=ax,
            )
        else:
            draw_rows(prepared(ax), chart.places, groups.labels, codes, findings.names)
        ax.scatter(
            chart.places[odd, 0],
            chart.places[odd, 1],
            90,
            facecolors="none",
            edgecolors=INK,
            zorder=3,
        )
        if chart.titles:
            ax.set(xlabel=chart.titles[0], ylabel=chart.titles[1])
        else:
            ax.set_axis_off()

    rows = np.union1d(drawn_rows(groups.labels), odd)
    names = [
        findings.title(row) + (f" ({classes.values[classes.codes[row]]})" if classes else "")
        for row in rows.tolist()
    ]
    caption = chart.caption
    caption += " Edges between clusters are dotted." if groups.span and chart.shows_edges else ""
    caption += " Outliers are ringed." if len(odd) else ""
    caption += " Noise is pale grey." if findings.noise else ""
    caption += (
        " Clusters after the tenth share one dark grey."
        if len(findings.sizes) > 10 and not classes
        else ""
    )
    caption += (
        f" Dots are a sample of {len(rows):,} rows." if len(rows) < len(groups.labels) else ""
    )
    yield picture(draw, caption, Dots(chart.places[rows], names), is_wide=True)


def _tree_pictures(findings: Findings) -> Iterator[Picture]:
    groups, tree = findings.groups, findings.groups.tree
    certificate = findings.survival.certificate if findings.survival and findings.errors else None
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
    first = findings.title(members[0])
    return first if len(members) == 1 else f"{len(members):,} rows, among them {first}"


def _outliers(findings: Findings) -> Section:
    groups, (heading, outliers) = findings.groups, findings.listed_rows(_OUTLIERS)
    if groups.remoteness is None:
        return Section(
            "Outliers", ["Not looked for. In a plain cut, an isolated row is a group of its own."]
        )
    if not outliers:
        return Section("Outliers", ["All rows are equally far from the rest."])
    rows = [
        (findings.title(each.row), str(groups.labels[each.row]), findings.reason(each))
        for each in outliers[:_OUTLIERS]
    ]
    lead = f"{heading}. Deviations (sd) are from the row's own cluster."
    return Section("Outliers", [lead], Listing(("Row", "Cluster", "Reason"), rows))
