"""The report of ``compare``."""

import numpy as np

from mergetree import plot
from mergetree.analysis.compare import Comparisons
from mergetree.report.compare import pair_lines, reading_lines
from mergetree.report.figures import Drawing
from mergetree.report.page import Listing, Page, Section
from mergetree.report.pages.methods import distance_name, methods_section
from mergetree.report.pages.trees import dendrogram_drawing
from mergetree.report.words import Spelling


def compare_page(found: Comparisons, command: str, spell: Spelling) -> Page:
    """Put the page together. Its figures are of the pair that is furthest apart."""
    sides, ranked = (
        found.sides,
        sorted(found.pairs, key=lambda comparison: -comparison.matching.value),
    )
    a, b = ranked[0].a, ranked[0].b
    rows = [
        (c.a.title, c.b.title, f"{c.matching.value:.4g}", f"{c.persistence:.4g}") for c in ranked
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
        *(
            dendrogram_drawing(
                f"dendrogram_{label + 1}",
                side.tree,
                np.full(side.tree.n_points, label),
                side.row_names,
            )._replace(caption=f"The dendrogram of {side.title}, in {units} units.")
            for label, side in enumerate((a, b))
        ),
    ]
    scaling = " All data sets were scaled alike, from their pooled observations." * bool(
        a.tree.origin.scaling
    )
    sentences = [
        *["Variables were log-transformed."] * bool(a.dataset.log_floors),
        f"For each of {len(sides)} data sets, the single-linkage hierarchy was computed under "
        f"{distance_name(a.tree.origin)}.{scaling}",
        "Hierarchies were compared by the exact bottleneck distance between their mergegrams "
        "(Elkin and Kurlin, arXiv:2007.11278) and between their 0-dimensional persistence "
        "diagrams.",
        *[
            "The data sets were tested against random divisions of their pooled observations, by "
            "the Friedman-Rafsky test and by rank tests of each variable's centre and spread, with "
            "Bonferroni's correction."
        ]
        * bool(ranked[0].difference),
    ]
    sections = [
        Section(
            "Distances", listing=Listing(("First", "Second", "Mergegram", "Persistence"), rows)
        ),
        Section("Figures", legend=[a.title, b.title], drawings=figures),
        Section("What was read", reading_lines(found, spell)),
        methods_section(sentences, command),
    ]
    lead = "Furthest apart: " * (len(sides) > 2) + f"{a.title} against {b.title}"
    return Page(f"mergetree compare: {lead}", pair_lines(ranked[0]), sections)
