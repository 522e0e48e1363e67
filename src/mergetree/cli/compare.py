"""``mergetree compare``."""

from itertools import combinations
from pathlib import Path

import numpy as np

from mergetree.cli.comparison import Comparison, Side
from mergetree.cli.inputs import read_dataset
from mergetree.cli.options import Reading, Running
from mergetree.cli.outputs import check_outputs, write_page
from mergetree.cli.pooling import choose_units_together, comparable_trees
from mergetree.cli.terminal import aligned, show
from mergetree.cli.waiting import showing_progress
from mergetree.errors import InputError
from mergetree.runtime.arrays import Array
from mergetree.runtime.progress import report
from mergetree.tables.columns import Labelling
from mergetree.tables.writing import write_columns

_MOST_DETAILED, _MOST_TABLED = 3, 12


def run_compare(
    files: list[Path],
    reading: Reading,
    names: str | None,
    output: Path | None,
    page: Path | None,
    running: Running,
    command: str,
) -> None:
    """Compare each file with each other."""
    if len(files) < 2:
        raise InputError("Give at least two files to compare.")
    check_outputs(files, output, page)
    with showing_progress(is_exact=not reading.short):
        sides = _read_sides(files, reading, names, running)
        pairs = list(combinations(range(len(files)), 2))
        matrix, comparisons = np.zeros((len(files), len(files))), []
        for i, j in pairs:
            comparisons.append(Comparison.of(sides[i], sides[j]))
            matrix[i, j] = matrix[j, i] = comparisons[-1].matching.value
            report("Comparing", len(comparisons) / len(pairs))
    titles = [side.title for side in sides]
    lines, html = [*_reading(sides), *_summary(sides, comparisons, matrix)], ""
    if page:
        from mergetree.cli.pages.compare import compare_page

        html = compare_page(sides, comparisons, _reading(sides), command).html()
    if output:
        write_columns(output, {"": titles} | dict(zip(titles, matrix.tolist(), strict=True)))
        lines += ["", f"Wrote {output}: the matrix of mergegram distances, which cluster reads."]
    lines += write_page(page, html)
    details = [comparison.facts() for comparison in comparisons] if running.json else [{}]
    facts = {
        "files": titles,
        "inputs": [side.dataset.facts(side.tree.origin) for side in sides],
        "pairs": details,
    }
    show(lines, facts | (details[0] if len(files) == 2 else {}), running.json)


def _read_sides(
    files: list[Path], reading: Reading, names: str | None, running: Running
) -> list[Side]:
    datasets = [read_dataset(file, reading, Labelling(names), keeps_units=True) for file in files]
    datasets = choose_units_together(datasets, reading)
    row_names = [dataset.row_names(names) for dataset in datasets]
    trees = comparable_trees(datasets, running.jobs)
    titles = [file.name for file in files]
    if len({title.casefold() for title in titles}) < len(files):
        titles = [f"{number}: {file}" for number, file in enumerate(files, 1)]
    return [
        Side(title, dataset, tree, rows, names is not None or dataset.labels is not None)
        for title, dataset, tree, rows in zip(titles, datasets, trees, row_names, strict=True)
    ]


def _reading(sides: list[Side]) -> list[str]:
    lines = [line for side in sides for line in side.dataset.describe(side.tree.origin)]
    lines = list(dict.fromkeys(lines))
    if sides[0].tree.origin.scaling:
        lines.append("All files have the same scaling, from all their rows together.")
    return lines


def _summary(sides: list[Side], comparisons: list[Comparison], matrix: Array) -> list[str]:
    lines: list[str] = []
    if len(sides) <= _MOST_DETAILED:
        for comparison in comparisons:
            lines += ["", f"{comparison.a.title} against {comparison.b.title}", *comparison.lines()]
        return lines
    if len(sides) <= _MOST_TABLED:
        numbers = [str(number) for number in range(1, len(sides) + 1)]
        rows = [
            [number, side.title, *(f"{value:.4g}" for value in row)]
            for number, side, row in zip(numbers, sides, matrix, strict=True)
        ]
        table = aligned([["", "", *numbers], *rows], "><" + ">" * len(sides))
        lines += ["", "Mergegram distances:", *table]
    furthest = max(comparisons, key=lambda comparison: comparison.matching.value)
    heading = f"Furthest apart: {furthest.a.title} against {furthest.b.title}"
    return [*lines, "", heading, *furthest.lines()]
