"""What ``tree`` built: a summary, and files for other programs."""

from pathlib import Path
from typing import Any

from mergetree.analysis.tree import Built
from mergetree.errors import InputError
from mergetree.report.reading import describe, reading_facts
from mergetree.report.words import Spelling
from mergetree.runtime.arrays import Array
from mergetree.runtime.choices import choose
from mergetree.runtime.wording import counted
from mergetree.tables.writing import text_file, write_columns

_CONTENTS = {
    "edges": "the spanning tree's edges, between rows by name, or by number from 0",
    "linkage": "SciPy's linkage matrix, whose points are the used rows counted from 0",
    "mergegram": "the mergegram's dots, in radius units (half the distance)",
    "tour": "the rows in the order of a short round trip, by name, or by number from 0",
    "newick": "the tree in Newick format",
    "saved": "a saved tree, which the commands take in place of a table",
}
_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".xlsx", ".parquet"), "edges"),
    **dict.fromkeys((".nwk", ".newick"), "newick"),
}


def tree_lines(built: Built, spell: Spelling) -> list[str]:
    """Say it for a person."""
    facts = _summary(built)
    line = f"{counted(facts['edges'], 'edge')}, tree length {facts['tree_length']:.12g}, "
    if built.tree.origin.kind == "linkage":
        line = f"{counted(facts['edges'], 'merge')}, "
    line += f"top merge {facts['top_merge']:.12g}."
    if facts["trees"] > 1:
        line += f" It is a forest of {facts['trees']:,} trees."
    return [*describe(built.dataset, built.tree.origin, spell), "", line]


def tree_facts(built: Built, spell: Spelling) -> dict[str, Any]:
    """Say it for a program."""
    return reading_facts(built.dataset, built.tree.origin, spell) | _summary(built)


def chosen_format(path: Path | None, given: str | None, method: str | None) -> str:
    """Return the format that was asked for, or that the name implies."""
    if given is not None:
        return choose("format", given, _CONTENTS)
    form = _BY_SUFFIX.get(Path(str(path).lower().removesuffix(".gz")).suffix, "saved")
    return "linkage" if form == "edges" and (method or "single").casefold() != "single" else form


def write_tree(path: Path, form: str, built: Built) -> list[str]:
    """Write the tree, and return the line that says so."""
    tree, span = built.tree, built.span
    if form in ("edges", "tour"):
        if span is None:
            built.dataset.rows_for(f"The format {form}")
            what = "edges" if form == "edges" else "a tour"
            raise InputError(f"Only single linkage has {what}. Choose another `format`.")
        if form == "tour":
            _write(path, "row", built.names[span.tour()])
        else:
            _write(path, "source,target,distance", *built.names[span.edges].T, span.weights)
    elif form == "linkage":
        left, right, height, size = tree.to_linkage().T
        columns = left.astype(int), right.astype(int), height, size.astype(int)
        _write(path, "left,right,height,size", *columns)
    elif form == "mergegram":
        _write(path, "birth,death", *tree.mergegram().dots.T)
    elif form == "newick":
        with text_file(path) as text:
            text.write(tree.to_newick(built.names.tolist()) + "\n")
    else:
        tree.save(path)
    return [f"Wrote {path}: {_CONTENTS[form]}."]


def _write(path: Path, header: str, *columns: Array) -> None:
    write_columns(path, dict(zip(header.split(","), (c.tolist() for c in columns), strict=True)))


def _summary(built: Built) -> dict[str, Any]:
    heights = built.heights
    return {
        "edges": len(heights),
        "trees": built.tree.n_points - len(heights),
        "tree_length": float(heights.sum()),
        "top_merge": float(heights.max(initial=0)),
    }
