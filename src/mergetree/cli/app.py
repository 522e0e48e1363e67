"""The commands. Each imports its work only when it runs, to keep --help quick."""

import atexit
import gc
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from mergetree.analysis.options import Dask, Grouping
from mergetree.cli.commands import command_of
from mergetree.cli.options import Showing, as_flags
from mergetree.cli.terminal import prepare_process, say, show
from mergetree.datasets.options import Labelling, Reading
from mergetree.errors import InputError
from mergetree.runtime.files import input_files

app = Typer(
    help="Cluster trees with error bars, from exact minimum spanning trees.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
File = Annotated[
    Path,
    Argument(
        help="A table, matrix or list of pairs (text, gzip, xlsx, Parquet, .npy, PHYLIP), "
        "molecules (.smi, .sdf), AnnData (.h5ad), a saved tree, or - for standard input.",
        metavar="FILE",
    ),
]


def _output(description: str) -> Any:
    return Option("--output", "-o", help=description)


@command_of(app)
def cluster(
    file: File,
    *,
    grouping: Grouping,
    error: str | None = None,
    output: Annotated[Path | None, _output("Write the rows with a column 'cluster'.")] = None,
    names: str | None = None,
    showing: Showing,
    color_by: str | None = None,
    classes: str | None = None,
    map: str | None = None,
    profiles: Path | None = None,
    save_model: Path | None = None,
    previous: Path | None = None,
    reading: Reading,
    dask: Dask,
    jobs: int | None = None,
    json: bool = False,
    command: str,
) -> None:
    """Find groups and outliers, and say how far to trust them."""
    from mergetree.analysis.cluster import find_in
    from mergetree.cli.outputs import check_outputs, write_shown
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.cluster import cluster_facts, cluster_lines
    from mergetree.report.rows import write_profiles, write_rows
    from mergetree.report.verdict import cautions

    inputs = input_files(file, reading.metadata, previous)
    check_outputs(inputs, output, showing, model=save_model, profiles=profiles)
    if map and not (showing or output):
        raise InputError("--map is drawn in --report, or written by -o. Give one of them.")
    if color_by and not showing:
        raise InputError("--color-by colours the report. Name one with --report.")
    with showing_progress(is_exact=not reading.short):
        labelling = Labelling(names, color_by, classes)
        found = find_in(file, reading, grouping, error, labelling, dask, jobs, map, previous)
        result = cluster_facts(found, as_flags) if json else list(cluster_lines(found, as_flags))
        model, written = found.model if save_model else None, []
        if showing:
            from mergetree.report.pages.cluster import cluster_drawings, cluster_page

            written = write_shown(
                showing,
                inputs,
                lambda: cluster_page(found, command, as_flags),
                lambda: cluster_drawings(found),
            )
        if output:
            written += write_rows(output, found.dataset, found.columns())
        if profiles:
            written += write_profiles(profiles, found.level.profile_table())
    if model and save_model:
        model.save(save_model)
        caution = "It holds the fitted rows, so guard it as you do the data."
        written += ["", f"Wrote the model {save_model}. {caution}"]
    for message in cautions(found):
        say(f"Warning: {message}")
    show(result, written)


@command_of(app)
def assign(
    model: Annotated[Path, Argument(help="What cluster --save-model wrote.", metavar="MODEL")],
    file: File,
    *,
    output: Annotated[Path | None, _output("Write the rows with a column 'cluster'.")] = None,
    metadata: str | None = None,
    smiles: str | None = None,
    text: Annotated[str | None, Option(help="The column of text, if it has another name.")] = None,
    embedder: Annotated[
        str | None, Option(help="The model's own embedder: its folder, or its name to download it.")
    ] = None,
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    na: list[str] | None = None,
    jobs: int | None = None,
    json: bool = False,
) -> None:
    """Label new rows by a saved model, and say how many fit none of its clusters."""
    from mergetree.analysis.model import assign_rows
    from mergetree.cli.outputs import check_outputs
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.assign import assign_facts, assign_lines
    from mergetree.report.rows import write_rows

    check_outputs(input_files(model, file, metadata), output)
    reading = Reading(
        metadata=metadata,
        smiles=smiles,
        text=text,
        embedder=embedder,
        sheet=sheet,
        header=header,
        encoding=encoding,
        decimal=decimal,
        skip=skip,
        na=na,
    )
    with showing_progress():
        found = assign_rows(model, file, reading, jobs)
        result = assign_facts(found, as_flags) if json else assign_lines(found, as_flags)
        written = write_rows(output, found.dataset, found.columns()) if output else []
    show(result, written)


@command_of(app)
def tree(
    file: File,
    *,
    output: Annotated[Path | None, _output("Where to write it.")] = None,
    format: str | None = None,
    method: Annotated[
        str | None, Option(help="single (the default), ward, average or complete.")
    ] = None,
    names: str | None = None,
    reading: Reading,
    dask: Dask,
    jobs: int | None = None,
    json: bool = False,
) -> None:
    """Build the tree, and write it for other programs or for later cuts."""
    from mergetree.analysis.tree import build
    from mergetree.cli.outputs import check_outputs
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.tree import chosen_format, tree_facts, tree_lines, write_tree

    form = chosen_format(output, format, method)
    if format and not output:
        raise InputError("--format needs a file to write. Name one with -o.")
    if names and form not in ("edges", "newick", "tour") and not reading.transpose:
        raise InputError("--names applies only to the formats edges, newick and tour.")
    check_outputs(input_files(file, reading.metadata), output, form=form)
    with showing_progress(is_exact=not reading.short):
        built = build(file, reading, method, names, dask, jobs)
        written = write_tree(output, form, built) if output else []
    show(tree_facts(built, as_flags) if json else tree_lines(built, as_flags), written)


@command_of(app)
def modes(
    file: File,
    *,
    bandwidth: str | None = None,
    level: float = 0.95,
    seed: int = 0,
    output: Annotated[Path | None, _output("Write the rows with a column 'mode'.")] = None,
    showing: Showing,
    names: str | None = None,
    reading: Reading,
    jobs: int | None = None,
    json: bool = False,
    command: str,
) -> None:
    """Find the peaks of the columns' density, and test them. It takes no metric."""
    from mergetree.analysis.modes import find_peaks
    from mergetree.cli.outputs import check_outputs, write_shown
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.modes import modes_facts, modes_lines
    from mergetree.report.rows import write_rows

    inputs = input_files(file, reading.metadata)
    check_outputs(inputs, output, showing)
    with showing_progress():
        peaks, written = find_peaks(file, reading, bandwidth, level, seed, names, jobs), []
        result = modes_facts(peaks, as_flags) if json else modes_lines(peaks, as_flags)
        if showing:
            from mergetree.report.pages.modes import modes_page

            written = write_shown(showing, inputs, lambda: modes_page(peaks, command, as_flags))
        if output:
            written += write_rows(output, peaks.dataset, {"mode": peaks.fit.labels})
    show(result, written)


@command_of(app)
def compare(
    files: Annotated[
        list[Path], Argument(help="Two or more files, of any kind that cluster reads.")
    ],
    *,
    output: Annotated[Path | None, _output("Write the matrix of mergegram distances.")] = None,
    names: str | None = None,
    showing: Showing,
    reading: Reading,
    jobs: int | None = None,
    json: bool = False,
    command: str,
) -> None:
    """Measure how far the data sets' cluster trees differ. --names matches their rows."""
    from mergetree.analysis.compare import compare_all
    from mergetree.cli.outputs import check_outputs, write_shown
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.compare import compare_facts, compare_lines, write_matrix

    inputs = input_files(*files, reading.metadata)
    check_outputs(inputs, output, showing)
    with showing_progress(is_exact=not reading.short):
        found, written = compare_all(files, reading, names, jobs), []
        if showing:
            from mergetree.report.pages.compare import compare_page

            written = write_shown(showing, inputs, lambda: compare_page(found, command, as_flags))
    if output:
        written += write_matrix(output, found)
    show(compare_facts(found, as_flags) if json else compare_lines(found, as_flags), written)


@command_of(app)
def percolate(
    file: File,
    *,
    along: str | None = None,
    output: Annotated[Path | None, _output("Write the whole curve.")] = None,
    reading: Reading,
    jobs: int | None = None,
    json: bool = False,
) -> None:
    """Follow the largest cluster as the linking distance grows, and find the threshold."""
    from mergetree.analysis.percolate import sweep
    from mergetree.cli.outputs import check_outputs
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.percolate import percolate_facts, percolate_lines, write_curve

    check_outputs(input_files(file, reading.metadata), output)
    with showing_progress(is_exact=not reading.short):
        found = sweep(file, reading, along, jobs)
    written = write_curve(output, found.found) if output else []
    show(percolate_facts(found, as_flags) if json else percolate_lines(found, as_flags), written)


@command_of(app)
def lattice(
    shape: Annotated[
        str,
        Argument(
            help="The sides, as 128x128 or 24x24x24, or bethe3 for a tree in which each site has "
            "3 neighbours."
        ),
    ],
    *,
    kind: str = "bond",
    runs: int = 100,
    seed: int = 0,
    output: Annotated[Path | None, _output("Write the first run's curve.")] = None,
    jobs: int | None = None,
    json: bool = False,
) -> None:
    """Find the share of open bonds or sites at which a lattice percolates."""
    from mergetree.analysis.lattice import simulate
    from mergetree.cli.outputs import check_outputs
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.percolate import lattice_facts, lattice_lines, write_curve

    check_outputs([], output)
    with showing_progress():
        found = simulate(shape, kind, runs, seed, jobs)
    written = write_curve(output, found.example) if output else []
    show(lattice_facts(found) if json else lattice_lines(found), written)


def main() -> None:
    """Run the command line."""
    # Numba brings many long-lived objects, which the collector would search again and again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    prepare_process()
    app(prog_name="mergetree")
