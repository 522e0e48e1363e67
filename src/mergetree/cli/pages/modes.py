"""The report of ``modes``."""

import numpy as np
from matplotlib.axes import Axes

from mergetree import plot
from mergetree.cli.dataset import Dataset
from mergetree.cli.pages.methods import data_sentences, methods_section
from mergetree.cli.peaks import merge_table, mode_table, verdict
from mergetree.cli.terminal import counted
from mergetree.density.modes import DensityFit
from mergetree.plot.networks import draw_rows, drawn_rows
from mergetree.plot.style import prepared
from mergetree.report.figures import Dots, Picture, picture
from mergetree.report.page import Listing, Page, Section
from mergetree.runtime.arrays import Array
from mergetree.space.numbers import read_floats


def modes_page(dataset: Dataset, fit: DensityFit, names: Array | None, command: str) -> Page:
    """Put the page together."""
    (header, *rows), (merge_header, *merges) = mode_table(dataset, fit)[0], merge_table(fit)[0]
    diagram = picture(
        lambda ax: plot.persistence(fit.tree, ax=ax),
        "Each peak's density (birth) against the density at which it merges with a higher one "
        "(death).",
    )
    sentences = [
        *data_sentences(dataset, None),
        "The density was estimated with a Gaussian kernel, "
        + (
            "on a grid."
            if fit.is_on_grid
            else "at the observations, joined in a 15-nearest-neighbour graph."
        ),
        "A peak was called significant if its prominence on the square-root scale passed a "
        "bootstrap "
        f"bound on the estimate's error, at the {fit.level * 100:g}% level.",
        f"This shows at least {counted(fit.n_significant, 'mode')} at the stated bandwidth; it "
        "does not bound their number from above.",
    ]
    sections = [
        Section("What was read", dataset.describe()),
        Section("Modes", listing=Listing(header, rows, range(fit.labels.max() + 1))),
        *([Section("Merges", listing=Listing(merge_header, merges))] if merges else []),
        Section("Figures", pictures=[_density(dataset, fit, names), diagram]),
        methods_section(sentences, command),
    ]
    return Page(f"mergetree modes: {dataset.path.name}", verdict(dataset, fit), sections)


def _density(dataset: Dataset, fit: DensityFit, names: Array | None) -> Picture:
    rows, drawn = read_floats(dataset.data), drawn_rows(fit.labels)
    varying = rows[:, fit.bandwidth > 0]
    if fit.is_on_grid:
        places = np.column_stack([varying, np.zeros(len(rows))])[:, :2]
        caption = "The density. Filled triangles are significant modes, and open ones other peaks."
        caption += f" Yellow is its {fit.level * 100:g}% band." if varying.shape[1] == 1 else ""
    else:
        places = plot.pca_map(varying / fit.bandwidth[fit.bandwidth > 0]).points
        caption = "The rows on their first two principal components, coloured by their mode."

    def draw(ax: Axes) -> None:
        if fit.is_on_grid:
            plot.density(fit, rows, names=dataset.columns, ax=ax)
        else:
            draw_rows(prepared(ax), places, fit.labels)

    return picture(
        draw,
        caption,
        Dots(places[drawn], [dataset.title(row, names) for row in drawn.tolist()]),
        is_wide=True,
    )
