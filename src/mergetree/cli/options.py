"""The options that commands share. Importing this needs neither NumPy nor Numba."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

File = Annotated[
    Path,
    Argument(
        help="A table, distance matrix or edge list (CSV, gzip too), .npy, or a saved tree.",
        metavar="FILE",
    ),
]
Columns = Annotated[
    str | None, Option(help="The columns to measure, as a,b. Default: those that hold numbers.")
]
Exclude = Annotated[str | None, Option(help="Columns to leave out, as a,b.")]
Metric = Annotated[
    str | None,
    Option(
        help="euclidean (the default), manhattan, chebyshev, cosine, haversine (latitude, "
        "longitude in degrees, to km), jaccard, tanimoto, hamming, or precomputed (the file "
        "holds distances)."
    ),
]
Scale = Annotated[str | None, Option(help="none (the default), zscore or range.")]
MinSamples = Annotated[
    int | None,
    Option(help="Rows needed nearby, the row itself included. Default: 1, plain single linkage."),
]
Smiles = Annotated[
    str | None, Option(help="Read molecules from this column, and compare them by Tanimoto.")
]
Short = Annotated[
    bool, Option("--short", help="Use a short tree: quicker on large data, but not exact.")
]
Names = Annotated[str | None, Option(help="The column that names the rows.")]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether the first row names the columns, if in doubt."),
]
Decimal = Annotated[str | None, Option(help="The decimal mark, . or , if in doubt.")]
Jobs = Annotated[int | None, Option(help="Threads. Default: all cores.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


@dataclass(frozen=True)
class Reading:
    """How to read a file and measure its rows. None stands for an option that was not given."""

    columns: str | None = None
    exclude: str | None = None
    metric: str | None = None
    scale: str | None = None
    min_samples: int | None = None
    header: bool | None = None
    decimal: str | None = None
    smiles: str | None = None
    short: bool | None = None
