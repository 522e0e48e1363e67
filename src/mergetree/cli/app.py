"""The commands. Each imports its work only when it runs, to keep --help quick."""

import atexit
import gc
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from mergetree.cli.commands import command_of
from mergetree.cli.options import as_flags
from mergetree.cli.terminal import prepare_process, say, show
from mergetree.errors import InputError
from mergetree.options.table import ABOUT, Options, of_stages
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
_OF_ALL = "jobs", "json"
_OF_FILES = "sheet", "header", "encoding", "decimal", "skip", "na"
_OF_PAGES = "report", "figures", "figure_format"
_FORMATS = (
    "edges, linkage, mergegram, newick, tour or saved. Default: by the name of the output: edges "
    "for a table, newick for .nwk and .newick, otherwise saved."
)


def _output(description: str) -> Any:
    return Option("--output", "-o", help=description)


@command_of(
    app, *of_stages("reading", "some methods", "any method", "describing", "running", "writing")
)
def cluster(
    file: File,
    *,
    output: Annotated[Path | None, _output("Write the rows with a column 'cluster'.")] = None,
    options: Options,
    command: str,
) -> None:
    """Find groups and outliers, and say how far to trust them."""
    from mergetree.analysis.renaming import read_names
    from mergetree.api.analysis import Analysis
    from mergetree.cli.outputs import check_outputs, write_shown
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.cluster import cluster_facts, cluster_lines
    from mergetree.report.rows import write_profiles, write_rows
    from mergetree.report.verdict import cautions

    inputs = input_files(file, options.metadata, options.previous, options.rename)
    check_outputs(inputs, output, options)
    if options.map and not (options.is_shown or output):
        raise InputError("--map is drawn in --report, or written by -o. Give one of them.")
    if options.color_by and not options.is_shown:
        raise InputError("--color-by colours the report. Name one with --report.")
    with showing_progress(is_exact=not options.short):
        names = read_names(options.rename) if options.rename else None
        found = Analysis.of(file, options)
        found = found.renamed(names) if names else found
        result = (
            cluster_facts(found, as_flags) if options.json else list(cluster_lines(found, as_flags))
        )
        model, written = found.model if options.save_model else None, []
        if options.is_shown:
            from mergetree.report.pages.cluster import cluster_drawings, cluster_page

            written = write_shown(
                options,
                inputs,
                lambda: cluster_page(found, command, as_flags),
                lambda: cluster_drawings(found),
            )
        if output:
            written += write_rows(output, found.dataset, found.columns())
        if options.profiles:
            written += write_profiles(options.profiles, found.level.profile_table())
    if model and options.save_model:
        model.save(options.save_model)
        caution = "It holds the fitted rows, so guard it as you do the data."
        written += ["", f"Wrote the model {options.save_model}. {caution}"]
    for message in cautions(found):
        say(f"Warning: {message}")
    show(result, written)


@command_of(app, "metadata", "smiles", "device", *_OF_FILES, *_OF_ALL)
def assign(
    model: Annotated[Path, Argument(help="What cluster --save-model wrote.", metavar="MODEL")],
    file: File,
    *,
    output: Annotated[Path | None, _output("Write the rows with a column 'cluster'.")] = None,
    text: Annotated[str | None, Option(help="The column of text, if it has another name.")] = None,
    embedder: Annotated[
        str | None, Option(help="The model's own embedder: its folder, or its name to download it.")
    ] = None,
    options: Options,
) -> None:
    """Label new rows by a saved model, and say how many fit none of its clusters."""
    from mergetree.cli.outputs import check_outputs
    from mergetree.cli.waiting import showing_progress
    from mergetree.model.model import assign_rows
    from mergetree.report.assign import assign_facts, assign_lines
    from mergetree.report.rows import write_rows

    check_outputs(input_files(model, file, options.metadata), output, options)
    options = replace(options, text=text, embedder=embedder)
    with showing_progress():
        found = assign_rows(model, file, options)
        result = assign_facts(found, as_flags) if options.json else assign_lines(found, as_flags)
        written = write_rows(output, found.dataset, found.columns()) if output else []
    show(result, written)


@command_of(app, "names", *of_stages("reading", "running"), "json")
def tree(
    file: File,
    *,
    output: Annotated[Path | None, _output("Where to write it.")] = None,
    format: Annotated[str | None, Option(help=_FORMATS)] = None,
    method: Annotated[
        str | None, Option(help="single (the default), ward, average or complete.")
    ] = None,
    options: Options,
) -> None:
    """Build the tree, and write it for other programs or for later cuts."""
    from mergetree.analysis.tree import build
    from mergetree.cli.outputs import check_outputs
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.tree import chosen_format, tree_facts, tree_lines, write_tree

    form = chosen_format(output, format, method)
    if format and not output:
        raise InputError("--format needs a file to write. Name one with -o.")
    if options.names and form not in ("edges", "newick", "tour") and not options.transpose:
        raise InputError("--names applies only to the formats edges, newick and tour.")
    check_outputs(input_files(file, options.metadata), output, options, form)
    with showing_progress(is_exact=not options.short):
        built = build(file, replace(options, method=method))
        written = write_tree(output, form, built) if output else []
    show(tree_facts(built, as_flags) if options.json else tree_lines(built, as_flags), written)


@command_of(app, "names", "seed", *_OF_PAGES, *of_stages("reading"), *_OF_ALL)
def modes(
    file: File,
    *,
    bandwidth: Annotated[str | None, Option(help=ABOUT["bandwidth"].help)] = None,
    level: Annotated[float, Option(help="The confidence of each statement.")] = 0.95,
    output: Annotated[Path | None, _output("Write the rows with a column 'mode'.")] = None,
    options: Options,
    command: str,
) -> None:
    """Find the peaks of the columns' density, and test them. It takes no metric."""
    from mergetree.analysis.modes import find_peaks
    from mergetree.cli.outputs import check_outputs, write_shown
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.modes import modes_facts, modes_lines
    from mergetree.report.rows import write_rows

    inputs = input_files(file, options.metadata)
    check_outputs(inputs, output, options)
    with showing_progress():
        peaks, written = find_peaks(file, options, bandwidth, level), []
        result = modes_facts(peaks, as_flags) if options.json else modes_lines(peaks, as_flags)
        if options.is_shown:
            from mergetree.report.pages.modes import modes_page

            written = write_shown(options, inputs, lambda: modes_page(peaks, command, as_flags))
        if output:
            written += write_rows(output, peaks.dataset, {"mode": peaks.fit.labels})
    show(result, written)


@command_of(app, "names", *_OF_PAGES, *of_stages("reading"), *_OF_ALL)
def compare(
    files: Annotated[
        list[Path], Argument(help="Two or more files, of any kind that cluster reads.")
    ],
    *,
    output: Annotated[Path | None, _output("Write the matrix of mergegram distances.")] = None,
    options: Options,
    command: str,
) -> None:
    """Measure how far the data sets' cluster trees differ. --names matches their rows."""
    from mergetree.analysis.compare import compare_all
    from mergetree.cli.outputs import check_outputs, write_shown
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.compare import compare_facts, compare_lines, write_matrix

    inputs = input_files(*files, options.metadata)
    check_outputs(inputs, output, options)
    with showing_progress(is_exact=not options.short):
        found, written = compare_all(files, options), []
        if options.is_shown:
            from mergetree.report.pages.compare import compare_page

            written = write_shown(options, inputs, lambda: compare_page(found, command, as_flags))
    if output:
        written += write_matrix(output, found)
    show(
        compare_facts(found, as_flags) if options.json else compare_lines(found, as_flags), written
    )


@command_of(app, *of_stages("reading"), *_OF_ALL)
def percolate(
    file: File,
    *,
    along: Annotated[str | None, Option(help="The column to span. Default: the first.")] = None,
    output: Annotated[Path | None, _output("Write the whole curve.")] = None,
    options: Options,
) -> None:
    """Follow the largest cluster as the linking distance grows, and find the threshold."""
    from mergetree.analysis.percolate import sweep
    from mergetree.cli.outputs import check_outputs
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.percolate import percolate_facts, percolate_lines, write_curve

    check_outputs(input_files(file, options.metadata), output, options)
    with showing_progress(is_exact=not options.short):
        found = sweep(file, options, along)
    written = write_curve(output, found.found) if output else []
    show(
        percolate_facts(found, as_flags) if options.json else percolate_lines(found, as_flags),
        written,
    )


@command_of(app, "seed", *_OF_ALL)
def lattice(
    shape: Annotated[
        str,
        Argument(
            help="The sides, as 128x128 or 24x24x24, or bethe3 for a tree in which each site has "
            "3 neighbours."
        ),
    ],
    *,
    kind: Annotated[str, Option(help="bond or site.")] = "bond",
    runs: Annotated[int, Option(help="How many random lattices to average.")] = 100,
    output: Annotated[Path | None, _output("Write the first run's curve.")] = None,
    options: Options,
) -> None:
    """Find the share of open bonds or sites at which a lattice percolates."""
    from mergetree.analysis.lattice import simulate
    from mergetree.cli.outputs import check_outputs
    from mergetree.cli.waiting import showing_progress
    from mergetree.report.percolate import lattice_facts, lattice_lines, write_curve

    check_outputs([], output, options)
    with showing_progress():
        found = simulate(shape, kind, runs, options.seed or 0, options.jobs)
    written = write_curve(output, found.example) if output else []
    show(lattice_facts(found) if options.json else lattice_lines(found), written)


def main() -> None:
    """Run the command line."""
    # Numba brings many long-lived objects, which the collector would search again and again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    prepare_process()
    app(prog_name="mergetree")
