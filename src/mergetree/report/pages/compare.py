"""The report of ``compare``."""

import numpy as np

from mergetree import plot
from mergetree.analysis.compare import Comparison, Comparisons
from mergetree.report.compare import compare_verdict, pair_lines, reading_lines, short_verdict
from mergetree.report.figures import Drawing
from mergetree.report.methods import distance_name
from mergetree.report.page import Listing, Page, Section, methods_section
from mergetree.report.pages.trees import dendrogram_drawing
from mergetree.report.words import Spelling
from mergetree.runtime.wording import listed


def compare_page(found: Comparisons, command: str, spell: Spelling) -> Page:
    """Put the page together. Its figures are of the pair that is furthest apart."""
    ranked = sorted(found.pairs, key=lambda comparison: -comparison.matching.value)
    a, b = ranked[0].a, ranked[0].b
    verdicts = {id(pair): short_verdict(pair) for pair in found.tested}
    rows = [
        (
            pair.a.title,
            pair.b.title,
            verdicts.get(id(pair), "not tested"),
            f"{pair.matching.value:.4g}",
            f"{pair.persistence:.4g}",
        )
        for pair in ranked
    ]
    matched = "Lines join matched dots; the thick one sets the distance."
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
    distances = Listing(("First", "Second", "Verdict", "Mergegram", "Persistence"), rows)
    sections = [
        Section("Each pair", listing=distances),
        Section("Figures", legend=[a.title, b.title], drawings=figures),
        Section("What was read", reading_lines(found, spell)),
        methods_section(_method_sentences(ranked[0], len(found.sides)), command),
    ]
    subject = f"{a.title} against {b.title}"
    if len(found.sides) > 2:
        sections.insert(1, Section(f"Furthest apart: {subject}", pair_lines(ranked[0])))
        subject = listed([side.title for side in found.sides], 4)
    return Page(f"mergetree compare: {subject}", compare_verdict(found), sections)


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
