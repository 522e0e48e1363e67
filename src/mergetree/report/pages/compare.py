"""The report of ``compare``."""

import numpy as np
from matplotlib.axes import Axes

from mergetree import plot
from mergetree.analysis.compare import Comparison, Comparisons
from mergetree.methods.wording import distance_name
from mergetree.plot import style
from mergetree.plot.colours import INK
from mergetree.report.compare import (
    changed_columns,
    compare_verdict,
    distance_lines,
    pair_verdict,
    reading_lines,
    short_verdict,
)
from mergetree.report.figures import Drawing
from mergetree.report.page import Headline, Listing, Page, Section, methods_section
from mergetree.report.pages.trees import dendrogram_drawing
from mergetree.report.words import Spelling
from mergetree.runtime.wording import listed

_MOST_DETAILED, _MOST_COLUMNS = 6, 15
_MOST_DRAWN, _MOST_BOXES = 3, 30


def compare_page(found: Comparisons, command: str, spell: Spelling) -> Page:
    """Put the page together. Its figures are of the pair that differs most."""
    ranked = sorted(found.pairs, key=lambda comparison: -comparison.matching.value)
    shown = found.most_different
    a, b = shown.a, shown.b
    matched = (
        "Each dot is a group in a tree, at the distances where it forms (birth) and merges "
        "(death). Lines join matched dots, and the ringed pair sets the distance."
    )
    units = "value" if a.tree.origin.kind == "field" else "distance"
    figures = [
        Drawing(
            "mergegrams",
            lambda ax: plot.mergegram(a.tree, b.tree, ax=ax),
            f"The two mergegrams. {matched}",
        ),
        Drawing(
            "persistence",
            lambda ax: plot.persistence(a.tree, b.tree, ax=ax),
            f"The two persistence diagrams. {matched}",
        ),
    ]
    for label, side in enumerate((a, b)):
        labels = np.full(side.tree.n_points, label)
        drawing = dendrogram_drawing(f"dendrogram_{label + 1}", side.tree, labels, side.row_names)
        caption = f"The dendrogram of {side.title}, in {units} units."
        figures.append(drawing._replace(caption=caption))
    verdicts = [(pair.a.title, pair.b.title, short_verdict(pair)) for pair in found.tested]
    distances = [
        (pair.a.title, pair.b.title, f"{pair.matching.value:.4g}", f"{pair.persistence:.4g}")
        for pair in ranked
    ]
    subject, sections = f"{a.title} against {b.title}", []
    lead = [f"These are of the pair that differs most: {subject}."] if len(found.sides) > 2 else []
    if len(found.sides) > 2:
        subject = listed([side.title for side in found.sides], 4)
        sections.append(
            Section("Each pair", listing=Listing(("First", "Second", "Verdict"), verdicts))
        )
    columns = changed_columns([shown])[:_MOST_DRAWN]
    if drawings := [_column_drawing(found, k, name) for k, name in enumerate(columns, 1)]:
        sections.insert(0, Section("The columns that differ", drawings=drawings))
    sections += [_columns(pair) for pair in found.differing[:_MOST_DETAILED]]
    sections += [
        Section("The two trees", lead, legend=[a.title, b.title], drawings=figures[2:]),
        Section(
            "For specialists: distances between the trees",
            distance_lines(shown),
            Listing(("First", "Second", "Mergegram", "Persistence"), distances),
            drawings=figures[:2],
            is_folded=True,
        ),
        Section("What was read", reading_lines(found, spell)),
        methods_section(_method_sentences(shown, len(found.sides)), command),
    ]
    headline = Headline(pair_verdict(shown) if len(found.sides) == 2 else compare_verdict(found))
    return Page(f"mergetree compare: {subject}", [headline], sections)


def _column_drawing(found: Comparisons, number: int, column: str) -> Drawing:
    values = {}
    for side in found.sides[:_MOST_BOXES]:
        names = [name.casefold() for name in side.dataset.columns]
        if column.casefold() in names and side.dataset.has_dense_rows:
            rows = side.dataset.rows_for("A box plot").values()
            values[side.title] = rows[:, names.index(column.casefold())]

    def draw(ax: Axes) -> None:
        ax.boxplot(
            list(values.values()), whis=(5, 95), showfliers=False, medianprops={"color": INK}
        )
        ax.set_xticks(
            range(1, len(values) + 1), style.distinct_texts(values, 20), rotation=30, ha="right"
        )
        ax.set_ylabel(style.plain(column, 40))

    caption = (
        f"{column} in each data set. A box holds the middle half of the values, its line is the "
        "median, and its whiskers hold nine tenths."
    )
    return Drawing(f"column_{number}", draw, caption)


def _columns(pair: Comparison) -> Section:
    assert pair.difference is not None
    title = f"In what {pair.a.title} and {pair.b.title} differ"
    logs = " of the logarithms" if pair.a.dataset.recipe.log_floors else ""
    rows = [
        (name, what + logs, f"{first:.4g}", f"{second:.4g}")
        for what, changes in (
            ("centre", pair.difference.centres),
            ("spread", pair.difference.spreads),
        )
        for name, first, second in changes[:_MOST_COLUMNS]
    ]
    if not rows:
        return Section(title, ["No single column differs, but their rows lie in different places."])
    return Section(
        title, listing=Listing(("Column", "Differs in its", pair.a.title, pair.b.title), rows)
    )


def _method_sentences(pair: Comparison, n_sides: int) -> list[str]:
    origin, sentences = pair.a.tree.origin, []
    if pair.a.dataset.recipe.log_floors:
        sentences.append("Variables were log-transformed.")
    sentences.append(
        f"For each of {n_sides} data sets, the single-linkage hierarchy was computed under "
        f"{distance_name(origin)}."
    )
    if origin.scaling:
        sentences.append("All data sets were scaled alike, from their pooled observations.")
    sentences.append(
        "Hierarchies were compared by the exact bottleneck distance between their mergegrams "
        "(Elkin and Kurlin, arXiv:2007.11278) "
        "and between their 0-dimensional persistence diagrams."
    )
    if pair.difference:
        sentences.append(
            "The data sets were tested against random divisions of their pooled observations, by "
            "the Friedman-Rafsky test and by rank tests of each variable's centre and spread, with "
            "Bonferroni's correction."
        )
    return sentences
