"""``mergetree tree``."""

from dataclasses import dataclass
from pathlib import Path

from mergetree.cli.dataset import Dataset
from mergetree.cli.inputs import read_dataset
from mergetree.cli.options import Dask, Reading, Running
from mergetree.cli.outputs import check_outputs
from mergetree.cli.terminal import counted, show
from mergetree.cli.waiting import showing_progress
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import edge_heights
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Array
from mergetree.runtime.choices import choose
from mergetree.runtime.threads import Pool
from mergetree.tables.columns import Labelling
from mergetree.tables.writing import text_file, write_columns

_CONTENTS = {
    "edges": "the spanning tree's edges, between rows by name, or by number from 0",
    "linkage": "SciPy's linkage matrix, whose points are the used rows counted from 0",
    "mergegram": "the mergegram's dots, in radius units (half the distance)",
    "newick": "the tree in Newick format",
    "saved": "a saved tree, which the commands take in place of a table",
}
_BY_SUFFIX = dict.fromkeys((".csv", ".tsv", ".xlsx", ".parquet"), "edges") | dict.fromkeys(
    (".nwk", ".newick"), "newick"
)


@dataclass(frozen=True)
class Export:
    """What to write, and where."""

    path: Path | None
    format: str | None
    names: str | None

    def chosen_format(self) -> str:
        """Return the format that was asked for, or that the name implies."""
        if self.format is not None:
            return choose("format", self.format, _CONTENTS)
        suffix = Path(str(self.path).lower().removesuffix(".gz")).suffix
        return _BY_SUFFIX.get(suffix, "saved")


def run_tree(file: Path, reading: Reading, export: Export, dask: Dask, running: Running) -> None:
    """Build the file's tree, and write it."""
    form, output = export.chosen_format(), export.path
    if export.format and not output:
        raise InputError("--format needs a file to write. Name one with -o.")
    if export.names and form not in ("edges", "newick"):
        raise InputError("--names applies only to the formats edges and newick.")
    check_outputs([file], output)
    with showing_progress(is_exact=not reading.short), Pool(running.jobs) as pool:
        if dask:
            from mergetree.cli.remote import read_remotely  # Dask is an extra.
        labelling = Labelling(export.names)
        dataset = (
            read_remotely(file, reading, labelling, dask, 1)
            if dask
            else read_dataset(file, reading, labelling)
        )
        names = dataset.row_names(export.names)
        if output and form == "edges" and not dataset.span:
            dataset.rows_for("A list of edges")
        span, tree = dataset.trees(None, pool)
        if output and span and form == "edges":
            _write(output, "source,target,distance", *names[span.edges].T, span.weights)
        elif output:
            _write_hierarchy(output, form, tree, names)
    _summarise(
        dataset, tree, [f"Wrote {output}: {_CONTENTS[form]}."] if output else [], running.json
    )


def _write_hierarchy(output: Path, form: str, tree: ClusterTree, names: Array) -> None:
    if form == "linkage":
        left, right, height, size = tree.to_linkage().T
        columns = left.astype(int), right.astype(int), height, size.astype(int)
        _write(output, "left,right,height,size", *columns)
    elif form == "mergegram":
        _write(output, "birth,death", *tree.mergegram().dots.T)
    elif form == "newick":
        with text_file(output) as text:
            print(tree.to_newick(names.tolist()), file=text)
    else:
        tree.save(output)


def _write(output: Path, header: str, *columns: Array) -> None:
    write_columns(output, dict(zip(header.split(","), (c.tolist() for c in columns), strict=True)))


def _summarise(dataset: Dataset, tree: ClusterTree, written: list[str], as_json: bool) -> None:
    heights = edge_heights(tree.nodes)
    length, top = float(heights.sum()), float(heights.max(initial=0))
    pieces = tree.n_points - len(heights)
    summary = f"{counted(len(heights), 'edge')}, tree length {length:.12g}, top merge {top:.12g}."
    summary += f" It is a forest of {pieces:,} trees." if pieces > 1 else ""
    facts = {"edges": len(heights), "trees": pieces, "tree_length": length, "top_merge": top}
    lines = [*dataset.describe(tree.origin), "", summary, *written]
    show(lines, dataset.facts(tree.origin) | facts, as_json)
