"""The commands and their options. Each imports its work only when it runs, to keep --help quick."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from mergetree.cli import options as shared
from mergetree.cli.terminal import errors_as_messages

app = Typer(
    help="Cluster trees with error bars, from exact minimum spanning trees.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
def cluster(
    file: shared.File,
    height: Annotated[float | None, Option(help="Link rows up to this distance apart.")] = None,
    similarity: Annotated[
        float | None, Option(help="Link rows that are at least this similar (Tanimoto, cosine).")
    ] = None,
    clusters: Annotated[int | None, Option(help="Cut the tree into this many groups.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the rows with a column 'cluster'.")
    ] = None,
    names: shared.Names = None,
    columns: shared.Columns = None,
    exclude: shared.Exclude = None,
    metric: shared.Metric = None,
    scale: shared.Scale = None,
    min_samples: shared.MinSamples = None,
    smiles: shared.Smiles = None,
    short: shared.Short = False,
    header: shared.Header = None,
    decimal: shared.Decimal = None,
    jobs: shared.Jobs = None,
    json: shared.Json = False,
) -> None:
    """Split the rows into groups."""
    from mergetree.cli.cluster import Cut, run_cluster

    reading = shared.Reading(
        columns, exclude, metric, scale, min_samples, header, decimal, smiles, short or None
    )
    with errors_as_messages():
        run_cluster(file, reading, Cut(height, similarity, clusters), names, output, jobs, json)


@app.command()
def tree(
    file: shared.File,
    output: Annotated[Path | None, Option("--output", "-o", help="Where to write it.")] = None,
    format: Annotated[
        str | None,
        Option(
            help="edges, linkage, mergegram, newick or saved. Default: by the name of the output: "
            "edges for .csv and .tsv, newick for .nwk and .newick, otherwise saved."
        ),
    ] = None,
    names: shared.Names = None,
    columns: shared.Columns = None,
    exclude: shared.Exclude = None,
    metric: shared.Metric = None,
    scale: shared.Scale = None,
    min_samples: shared.MinSamples = None,
    smiles: shared.Smiles = None,
    short: shared.Short = False,
    header: shared.Header = None,
    decimal: shared.Decimal = None,
    jobs: shared.Jobs = None,
    json: shared.Json = False,
) -> None:
    """Build the tree, and write it for other programs or for later cuts."""
    from mergetree.cli.tree import Export, run_tree

    reading = shared.Reading(
        columns, exclude, metric, scale, min_samples, header, decimal, smiles, short or None
    )
    with errors_as_messages():
        run_tree(file, reading, Export(output, format, names), jobs, json)


def main() -> None:
    """Run the command line."""
    app(prog_name="mergetree")
