"""The commands. Each imports its work only when it runs, to keep --help quick."""

import atexit
import gc
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from mergetree.cli.options import File, Grouping, Names, Reading, Running, Smoothing
from mergetree.cli.terminal import errors_as_messages

app = Typer(
    help="Cluster trees with error bars, from exact minimum spanning trees.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _command(function: Callable[..., None]) -> None:
    """Register a command, in which a dataclass parameter stands for the options that it holds."""
    own = signature(function).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    flat = [
        option.replace(kind=Parameter.KEYWORD_ONLY)
        for name, parameter in own.items()
        for option in (
            signature(groups[name]).parameters.values() if name in groups else [parameter]
        )
    ]

    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        with errors_as_messages():
            function(**given)

    run.__signature__ = Signature(flat)  # type: ignore[attr-defined]
    app.command(function.__name__, help=function.__doc__)(run)


def _output(description: str) -> Any:
    return Option("--output", "-o", help=description)


@_command
def cluster(
    file: File,
    *,
    grouping: Grouping,
    output: Annotated[Path | None, _output("Write the rows with a column 'cluster'.")] = None,
    names: Names = None,
    reading: Reading,
    running: Running,
) -> None:
    """Find groups and outliers, and say how far to trust them."""
    from mergetree.cli.cluster import run_cluster

    run_cluster(file, reading, grouping, names, output, running)


@_command
def tree(
    file: File,
    *,
    output: Annotated[Path | None, _output("Where to write it.")] = None,
    format: Annotated[
        str | None,
        Option(
            help="edges, linkage, mergegram, newick or saved. Default: by the name of the output: "
            "edges for .csv and .tsv, newick for .nwk and .newick, otherwise saved."
        ),
    ] = None,
    names: Names = None,
    reading: Reading,
    running: Running,
) -> None:
    """Build the tree, and write it for other programs or for later cuts."""
    from mergetree.cli.tree import Export, run_tree

    run_tree(file, reading, Export(output, format, names), running)


@_command
def modes(
    file: File,
    *,
    smoothing: Smoothing,
    output: Annotated[Path | None, _output("Write the rows with a column 'mode'.")] = None,
    reading: Reading,
    running: Running,
) -> None:
    """Find the density's peaks, and test which are significant."""
    from mergetree.cli.modes import run_modes

    run_modes(file, reading, smoothing, output, running)


@_command
def compare(
    files: Annotated[
        list[Path], Argument(help="Two or more files, of any kind that cluster reads.")
    ],
    *,
    output: Annotated[Path | None, _output("Write the matrix of mergegram distances.")] = None,
    names: Annotated[str | None, Option(help="The column by which to match the rows.")] = None,
    reading: Reading,
    running: Running,
) -> None:
    """Measure how far the data sets' cluster trees differ."""
    from mergetree.cli.compare import run_compare

    run_compare(files, reading, names, output, running)


@_command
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
