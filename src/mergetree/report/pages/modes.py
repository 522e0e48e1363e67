"""The report of ``modes``."""

from pathlib import Path

from matplotlib.axes import Axes

from mergetree import plot
from mergetree.analysis.modes import Peaks
from mergetree.plot.networks import draw_rows, drawn_rows
from mergetree.plot.style import prepared
from mergetree.report.figures import WIDE, Dots, Drawing
from mergetree.report.methods import data_sentences
from mergetree.report.modes import merge_table, mode_table, verdict
from mergetree.report.page import Headline, Listing, Page, Section, methods_section
from mergetree.report.reading import describe, row_title
from mergetree.report.words import Spelling
from mergetree.runtime.wording import counted


def modes_page(peaks: Peaks, command: str, spell: Spelling) -> Page:
    """Put the page together."""
    dataset, fit = peaks.dataset, peaks.fit
    (header, *rows), (merge_header, *merges) = mode_table(peaks)[0], merge_table(peaks)[0]
    diagram = Drawing(
        "persistence",
        lambda ax: plot.persistence(fit.tree, ax=ax),
        "Each peak's density (birth) against the density at which it merges with a higher one "
        "(death).",
    )
    where = "at the observations, joined in a 15-nearest-neighbour graph"
    if fit.is_on_grid:
        where = "on a grid"
    sentences = [
        *data_sentences(dataset, None),
        f"The density was estimated with a Gaussian kernel, {where}.",
        "A peak was called significant if its prominence on the square-root scale passed a "
        f"bootstrap bound on the estimate's error, at the {fit.level * 100:g}% level.",
        f"This shows at least {counted(fit.n_significant, 'mode')} at the stated bandwidth; it "
        "does not bound their number from above.",
    ]
    sections = [
        Section("The density", drawings=[_density(peaks)]),
        Section("Modes", listing=Listing(header, rows, range(fit.labels.max() + 1))),
        *([Section("Merges", listing=Listing(merge_header, merges))] if merges else []),
        Section("For specialists: the persistence diagram", drawings=[diagram], is_folded=True),
        Section("What was read", describe(dataset, None, spell)),
        methods_section(sentences, command),
    ]
    return Page(
        f"mergetree modes: {Path(dataset.source).name}", [Headline(verdict(peaks))], sections
    )


def _density(peaks: Peaks) -> Drawing:
    dataset, fit = peaks.dataset, peaks.fit
    places, drawn = peaks.places(), drawn_rows(fit.labels)
    if fit.is_on_grid:
        caption = "The density. Filled triangles are significant modes, and open ones other peaks."
        if (fit.bandwidth > 0).sum() == 1:
            caption += f" Yellow is its {fit.level * 100:g}% band."
    else:
        caption = "The rows on their first two principal components, coloured by their mode."

    def draw(ax: Axes) -> None:
        if fit.is_on_grid:
            plot.density(fit, peaks.rows, names=dataset.columns, ax=ax)
        else:
            draw_rows(prepared(ax), places, fit.labels)

    titles = [row_title(dataset, row, peaks.names) for row in drawn.tolist()]
    return Drawing("density", draw, caption, WIDE, Dots(places[drawn], titles))
