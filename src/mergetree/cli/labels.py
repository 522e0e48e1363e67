"""Write what was found for each row, beside what the file had."""

from pathlib import Path

from mergetree.cli.dataset import Dataset
from mergetree.cli.terminal import listed
from mergetree.runtime.arrays import Array
from mergetree.tables.writing import write_rows, write_with_columns


def write_labels(output: Path, dataset: Dataset, found: dict[str, Array]) -> list[str]:
    """Write a value of each kind for each row, and return the lines that say so."""
    columns = {name: dataset.for_each_row(values) for name, values in found.items()}
    if dataset.table:
        kept, names = "the input's rows", write_with_columns(output, dataset.table, columns)
    else:
        key, rows = (
            ("row", range(dataset.n_rows)) if dataset.labels is None else ("node", dataset.labels)
        )
        write_rows(output, [(key, *columns), *zip(rows, *columns.values(), strict=True)])
        kept, names = f"each {key}", list(columns)
    return ["", f"Wrote {output}: {kept}, with {listed([repr(name) for name in names])}."]
