"""The table of options. Flags, help, clashes, the methods paragraph and the manual come from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

ColumnNames: TypeAlias = str | Sequence[str] | None
"""A list of names, or one text with commas between them."""
Box: TypeAlias = str | float | Sequence[float] | None
"""A periodic box's length, or one for each column: as a list, or with commas between them."""
Stage: TypeAlias = Literal[
    "reading", "some methods", "any method", "describing", "running", "writing"
]
"""Where an option acts. One of ``some methods`` applies only to those that say they take it,
and one of ``writing`` only on the command line."""


class About(NamedTuple):
    """All that is known of an option, apart from its name and type."""

    stage: Stage
    help: str
    clashes: tuple[str, ...]
    """The options, or choices such as ``metric=gower``, that it does not go with."""
    needs: str | None
    is_common: bool
    """Whether most users need it, so that the help leads with it."""
    has_opposite: bool
    """Whether the flag can be turned off, as by ``--no-log``."""


def option(
    stage: Stage,
    help: str,
    *,
    clashes: str = "",
    needs: str | None = None,
    is_common: bool = False,
    has_opposite: bool = False,
) -> Any:
    """Make a line of the table. None stands for an option that was not given."""
    about = About(stage, help, tuple(clashes.split()), needs, is_common, has_opposite)
    return field(default=None, metadata={"about": about})


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user asked for."""

    columns: ColumnNames = option(
        "reading",
        "The columns to measure: names (a,b), ranges (first:last) or patterns ('nm_*'). "
        "Default: those that hold measurements.",
        is_common=True,
    )
    exclude: ColumnNames = option(
        "reading", "Columns to leave out of everything, named in the same ways.", is_common=True
    )
    metric: str | None = option(
        "reading",
        "euclidean (the default), manhattan, chebyshev, cosine (the default for rows of unit "
        "length), correlation, spearman, braycurtis (amounts), gower (numbers and categories), "
        "haversine (latitude, longitude in degrees, to km), jaccard, tanimoto, hamming, or "
        "precomputed (the file holds distances).",
        is_common=True,
    )
    scale: str | None = option(
        "reading",
        "auto (the default: z-scores if units differ), none, zscore, range or robust.",
        is_common=True,
    )
    log: bool | None = option(
        "reading",
        "Take natural logarithms of all columns, or of none. By default, cluster takes them of "
        "columns that span powers of ten.",
        has_opposite=True,
    )
    transform: str | None = option(
        "reading", "clr (compositions), snv (spectra), rank or sqrt (counts).", clashes="log"
    )
    transpose: bool | None = option(
        "reading",
        "Analyse the columns, and not the rows.",
        clashes="weights metric=gower metric=haversine classes color_by",
    )
    missing: str | None = option(
        "reading",
        "fill places a row with gaps by what it has, and drop leaves it out. Default: fill for "
        "cluster and tree, otherwise drop.",
    )
    ordered: str | None = option(
        "reading",
        "For gower, the order of categories, as 'size=small<large,grade=C<B<A'.",
        needs="metric=gower",
    )
    weights: str | None = option(
        "reading",
        "The column that says how often each row counts. For auto, hdbscan, leaf, dbscan, the "
        "linkages and modes.",
        clashes="short transform=rank resamples",
    )
    metadata: Any = option(
        "reading", "For an array, a table that describes its rows: names, text or known classes."
    )
    box: Box = option(
        "reading",
        "The length of a periodic box, or one for each column, as 10,10,25. inf is open.",
        clashes="log transform transpose short scheduler workers column_weights smiles text values "
        "missing=fill",
    )
    min_samples: int | None = option(
        "reading",
        "Rows needed nearby, the row itself included. Default: 4 for auto (1 on a graph), the "
        "least cluster size for hdbscan, 5 for dbscan, and otherwise 1, which is single linkage.",
    )
    smiles: str | None = option(
        "reading", "Read molecules from this column, and compare them by Tanimoto."
    )
    text: str | None = option(
        "reading", "Embed this column of free text, and find its topics.", is_common=True
    )
    embedder: str | None = option(
        "reading",
        "The name or folder of the sentence-transformers model that embeds the text. Default: "
        "one that suits its language.",
    )
    use_rep: str | None = option(
        "reading", "For AnnData, the entry of obsm to measure, or X. Default: X_pca."
    )
    values: str | None = option(
        "reading", "What a matrix or a list of pairs holds, if in doubt: distances or similarities."
    )
    short: bool | None = option(
        "reading",
        "Search for neighbours approximately. A tree is then short, and not exact.",
        clashes="exact scheduler workers",
    )
    sheet: str | None = option("reading", "The sheet of an xlsx file.")
    header: bool | None = option(
        "reading", "Whether the first row names the columns, if in doubt.", has_opposite=True
    )
    encoding: str | None = option(
        "reading", "A text file's encoding, if not UTF-8 or Windows-1252."
    )
    decimal: str | None = option("reading", "The decimal mark, . or , if in doubt.")
    skip: int | None = option(
        "reading", "The number of lines, or rows of a sheet, above the header."
    )
    na: list[str] | None = option(
        "reading",
        "A mark of a missing value, such as -1 or unknown. Repeat it for more. A saved model "
        "remembers it.",
    )

    clusters: int | None = option(
        "some methods",
        "Give this many groups. Past what the evidence supports, they are segments.",
        is_common=True,
    )
    detail: int | None = option(
        "some methods", "Report this level of the clusters. 0 is the coarsest.", is_common=True
    )
    eps: float | None = option(
        "some methods",
        "For dbscan, the distance within which a core row has --min-samples rows.",
        clashes="height",
    )
    height: float | None = option(
        "some methods", "Link rows up to this distance apart.", clashes="similarity clusters"
    )
    similarity: float | None = option(
        "some methods",
        "Link rows that are at least this similar (Tanimoto, cosine).",
        clashes="clusters",
    )
    min_cluster_size: int | None = option("some methods", "For hdbscan and leaf. Default: 5.")
    bandwidth: float | None = option(
        "some methods",
        "The kernel's deviation in the columns' units, as 0.5. For modes, 0.5,20 gives one for "
        "each column.",
    )
    resamples: int | None = option(
        "some methods",
        "How many resamples measure the stability. 0 turns it off. Default: 4 to 20.",
    )
    min_share: float | None = option(
        "some methods",
        "The least share of the rows in any group, as 0.05.",
        clashes="detail weights",
    )
    subjects: str | None = option(
        "some methods",
        "The column that says whose rows they are, where a patient, donor or sample has several. "
        "Evidence and resamples then go by subject.",
        clashes="detail weights transpose",
    )
    adapt: bool | None = option(
        "some methods",
        "Whether auto may shorten a table's tails and weigh its columns. By default it may.",
        has_opposite=True,
    )

    method: str | None = option(
        "any method",
        "auto (the default), hdbscan, leaf, dbscan, single, ward, average, complete, kmeans, "
        "butina (with --similarity), diverse (picks --clusters rows), zahn, or potential (with "
        "--bandwidth).",
        is_common=True,
    )
    exact: bool | None = option("any method", "Find exact neighbours, however many the rows are.")
    within: int | None = option(
        "any method", "Run again on the rows of this cluster, as the other options number it."
    )
    column_weights: str | Mapping[str, float] | None = option(
        "any method",
        "Let columns count more or less than 1, after scaling, as 'age=2,income=0.5'. Under "
        "gower they are whole numbers.",
        clashes="adapt",
    )
    seed: int | None = option("any method", "The seed of the random draws. Default: 0.")

    names: str | None = option("describing", "The column that names the rows.", is_common=True)
    classes: str | None = option(
        "describing",
        "The column of known classes, in which clusters may be enriched, or of a numeric outcome. "
        "It is reported for each cluster, and not measured.",
    )
    color_by: str | None = option(
        "describing",
        "Colour the report's map by this column of known classes, or by fifths of a measurement.",
    )
    map: str | None = option(
        "describing",
        "neighbours, components or sammon: the report's map. -o gains its coordinates.",
    )
    previous: Any = option(
        "describing",
        "An earlier model. Clusters that continue its own keep their numbers and names.",
        clashes="within transpose",
    )
    error: Any = option(
        "describing",
        "Certify the groups against this error: 0.1, 5%, Cu=5%,Zn=0.2, or 5%,Zn=0.2 for the rest. "
        "Each column needs a percentage, or an amount in its own units. For given distances and "
        "hamming it is per distance, for tanimoto a number of wrong bits.",
    )

    scheduler: str | None = option(
        "running", "Search for neighbours on the Dask scheduler at this address.", clashes="workers"
    )
    workers: int | None = option(
        "running", "Start this many Dask workers here, and search for neighbours on them."
    )
    device: Any = option(
        "running",
        "Search for exact neighbours, and embed text, on this GPU: cuda, cuda:1 or mps.",
        clashes="short scheduler workers",
    )
    jobs: int | None = option("running", "Threads. Default: all cores.")

    report: Path | None = option(
        "writing",
        "Write an HTML page to explore. It holds the rows, less the columns that you left out.",
        is_common=True,
    )
    figures: Path | None = option("writing", "Write each figure as a file in this folder.")
    figure_format: str | None = option("writing", "svg (the default), pdf or png.")
    profiles: Path | None = option(
        "writing", "Write each cluster's median or share in each column, beside the rest's."
    )
    save_model: Path | None = option(
        "writing",
        "Save what assign needs to label new rows. The file holds the fitted rows.",
        is_common=True,
    )
    rename: Path | None = option(
        "writing",
        "A table with the columns cluster and name, which gives clusters your own names. Those of "
        "one name are merged.",
    )
    json: bool | None = option("writing", "Print the result as JSON, in which infinity is null.")

    def given(self, *stages: Stage) -> dict[str, Any]:
        """Pick the options that were given: of these stages, or else of all."""
        return {
            name: value
            for name, value in vars(self).items()
            if value is not None and (not stages or ABOUT[name].stage in stages)
        }

    @property
    def has_cut(self) -> bool:
        """Whether the user said how many groups to make, or where to cut."""
        return not self.given().keys().isdisjoint(("height", "similarity", "clusters", "eps"))

    @property
    def label_columns(self) -> list[str]:
        """The columns that name the rows, colour them, or hold known classes or subjects."""
        return [name for name in (self.names, self.color_by, self.classes, self.subjects) if name]

    @property
    def is_on_dask(self) -> bool:
        """Whether the searches run elsewhere than in this process."""
        return self.scheduler is not None or self.workers is not None

    @property
    def is_shown(self) -> bool:
        """Whether a report or figures are to be written."""
        return self.report is not None or self.figures is not None


ABOUT: dict[str, About] = {each.name: each.metadata["about"] for each in fields(Options)}


def of_stages(*stages: Stage) -> list[str]:
    """Name the options of these stages."""
    return [name for name, about in ABOUT.items() if about.stage in stages]
