"""The commands. Each imports its work only when it runs, to keep --help quick."""

import atexit
import gc
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from mergetree.cli.commands import command_of
from mergetree.cli.options import (
    Dask,
    File,
    Grouping,
    Names,
    Reading,
    Report,
    Reporting,
    Running,
    Smoothing,
)

app = Typer(
    help="Cluster trees with error bars, from exact minimum spanning trees.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _output(description: str) -> Any:
    return Option("--output", "-o", help=description)


@command_of(app)
def cluster(
    file: File,
    *,
    grouping: Grouping,
    output: Annotated[Path | None, _output("Write the rows with a column 'cluster'.")] = None,
    names: Names = None,
    reporting: Reporting,
    reading: Reading,
    dask: Dask,
    running: Running,
    command: str,
) -> None:
    """Find groups and outliers, and say how far to trust them."""
    from mergetree.cli.cluster import run_cluster

    run_cluster(file, reading, grouping, names, output, reporting, dask, running, command)


@command_of(app)
def tree(
    file: File,
    *,
    output: Annotated[Path | None, _output("Where to write it.")] = None,
    format: Annotated[
        str | None,
        Option(
            help="edges, linkage, mergegram, newick or saved. Default: by the name of the output: "
            "edges for a table, newick for .nwk and .newick, otherwise saved."
        ),
    ] = None,
    names: Names = None,
    reading: Reading,
    dask: Dask,
    running: Running,
) -> None:
    """Build the tree, and write it for other programs or for later cuts."""
    from mergetree.cli.tree import Export, run_tree

    run_tree(file, reading, Export(output, format, names), dask, running)


@command_of(app)
def modes(
    file: File,
    *,
    smoothing: Smoothing,
    output: Annotated[Path | None, _output("Write the rows with a column 'mode'.")] = None,
    report: Report = None,
    names: Names = None,
    reading: Reading,
    running: Running,
    command: str,
) -> None:
    """Find the peaks of the columns' density, and test them. It takes no metric."""
    from mergetree.cli.modes import run_modes

    run_modes(file, reading, smoothing, names, output, report, running, command)


@command_of(app)
def compare(
    files: Annotated[
        list[Path], Argument(help="Two or more files, of any kind that cluster reads.")
    ],
    *,
    output: Annotated[Path | None, _output("Write the matrix of mergegram distances.")] = None,
    names: Annotated[str | None, Option(help="The column by which to match the rows.")] = None,
    report: Report = None,
    reading: Reading,
    running: Running,
    command: str,
) -> None:
    """Measure how far the data sets' cluster trees differ."""
    from mergetree.cli.compare import run_compare

    run_compare(files, reading, names, output, report, running, command)


@command_of(app)
def percolate(
    file: File,
    *,
    along: Annotated[str | None, Option(help="The column to span. Default: the first.")] = None,
    output: Annotated[Path | None, _output("Write the whole curve.")] = None,
    reading: Reading,
    running: Running,
) -> None:
    """Follow the largest cluster as the linking distance grows, and find the threshold."""
    from mergetree.cli.percolate import run_percolate

    run_percolate(file, reading, along, output, running)


def main() -> None:
    """Run the command line."""
    # Numba brings many long-lived objects, which the collector would search again and again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    app(prog_name="mergetree")
