"""The options, in groups that commands share. Importing this needs neither NumPy nor Numba."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

File = Annotated[
    Path,
    Argument(
        help="A table, distance matrix or edge list (text, gzip, xlsx, Parquet, .npy), a saved "
        "tree, or - for standard input.",
        metavar="FILE",
    ),
]
Names = Annotated[str | None, Option(help="The column that names the rows.")]
Report = Annotated[Path | None, Option(help="Write an HTML page with figures.")]


@dataclass(frozen=True)
class Reading:
    """How to read a file and measure its rows. None stands for an option that was not given."""

    columns: Annotated[
        str | None, Option(help="The columns to measure, as a,b. Default: those that hold numbers.")
    ] = None
    exclude: Annotated[str | None, Option(help="Columns to leave out, as a,b.")] = None
    metric: Annotated[
        str | None,
        Option(
            help="euclidean (the default), manhattan, chebyshev, cosine (the default for rows of "
            "unit length), haversine (latitude, "
            "longitude in degrees, to km), jaccard, tanimoto, hamming, or precomputed (the file "
            "holds distances)."
        ),
    ] = None
    scale: Annotated[
        str | None,
        Option(help="auto (the default: z-scores if units differ), none, zscore or range."),
    ] = None
    log: Annotated[bool | None, Option("--log", help="Take natural logarithms first.")] = None
    min_samples: Annotated[
        int | None,
        Option(help="Rows needed nearby, the row itself included. 1 is single linkage."),
    ] = None
    smiles: Annotated[
        str | None, Option(help="Read molecules from this column, and compare them by Tanimoto.")
    ] = None
    short: Annotated[
        bool | None, Option("--short", help="Use a short tree: quicker on large data, not exact.")
    ] = None
    sheet: Annotated[str | None, Option(help="The sheet of an xlsx file.")] = None
    header: Annotated[
        bool | None,
        Option(
            "--header/--no-header", help="Whether the first row names the columns, if in doubt."
        ),
    ] = None
    encoding: Annotated[
        str | None, Option(help="A text file's encoding, if not UTF-8 or Windows-1252.")
    ] = None
    decimal: Annotated[str | None, Option(help="The decimal mark, . or , if in doubt.")] = None


@dataclass(frozen=True)
class Running:
    """How to run, and how to answer."""

    jobs: Annotated[int | None, Option(help="Threads. Default: all cores.")] = None
    json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False


@dataclass(frozen=True)
class Grouping:
    """How ``cluster`` chooses its groups."""

    height: Annotated[float | None, Option(help="Link rows up to this distance apart.")] = None
    similarity: Annotated[
        float | None, Option(help="Link rows that are at least this similar (Tanimoto, cosine).")
    ] = None
    clusters: Annotated[int | None, Option(help="Find this many clusters.")] = None
    detail: Annotated[
        int | None, Option(help="Report this level of the clusters. 0 is the coarsest.")
    ] = None
    method: Annotated[
        str | None,
        Option(help="auto (the default), hdbscan, leaf, single, ward, average or complete."),
    ] = None
    min_cluster_size: Annotated[int | None, Option(help="For hdbscan and leaf. Default: 5.")] = None
    error: Annotated[
        str | None,
        Option(
            help="Certify the groups against this error in each column, in its own units: one "
            "value, or column=value pairs. For given distances it is per distance, for bits the "
            "number of wrong bits."
        ),
    ] = None


@dataclass(frozen=True)
class Smoothing:
    """How ``modes`` estimates the density."""

    bandwidth: Annotated[
        str | None,
        Option(help="The kernel's deviation in the columns' units, as 0.5 or 0.5,20 for two."),
    ] = None
    level: Annotated[float, Option(help="The confidence of each statement.")] = 0.95
    seed: Annotated[int, Option(help="The seed of the bootstrap.")] = 0


@dataclass(frozen=True)
class Reporting:
    """Whether to write a page, and how to colour it."""

    report: Report = None
    color_by: Annotated[
        str | None, Option(help="Colour the report's map by this column of known classes.")
    ] = None


@dataclass(frozen=True)
class Dask:
    """Where to build the tree, if not in this process."""

    scheduler: Annotated[
        str | None, Option(help="Build the tree on the Dask scheduler at this address.")
    ] = None
    workers: Annotated[
        int | None,
        Option(help="Start this many Dask workers here. On Dask, --method auto is hdbscan."),
    ] = None

    def __bool__(self) -> bool:
        return self.scheduler is not None or self.workers is not None
