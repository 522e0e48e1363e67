"""Each option's flag and help. Importing this needs neither NumPy nor Numba."""

import re
from dataclasses import dataclass
from pathlib import Path

HELP = {
    "columns": "The columns to measure: names (a,b), ranges (first:last) or patterns ('nm_*'). "
    "Default: those that hold measurements.",
    "exclude": "Columns to leave out, named in the same ways.",
    "metric": "euclidean (the default), manhattan, chebyshev, cosine (the default for rows of unit "
    "length), correlation, spearman, braycurtis (amounts), gower (numbers and categories), "
    "haversine (latitude, longitude in degrees, to km), jaccard, tanimoto, hamming, or "
    "precomputed (the file holds distances).",
    "scale": "auto (the default: z-scores if units differ), none, zscore, range or robust.",
    "transform": "clr (compositions), snv (spectra), rank or sqrt (counts).",
    "transpose": "Analyse the columns, and not the rows.",
    "missing": "fill places a row with gaps by what it has, and drop leaves it out. Default: fill "
    "for cluster and tree, otherwise drop.",
    "ordered": "For gower, the order of categories, as 'size=small<large,grade=C<B<A'.",
    "weights": "The column that says how often each row counts. "
    "For auto, hdbscan, leaf, dbscan, the linkages and modes.",
    "log": "Take natural logarithms of all columns, or of none. By default, cluster takes them of "
    "columns that span powers of ten.",
    "metadata": "For an array, a table that describes its rows: names, text or known classes.",
    "figures": "Write each figure as a file in this folder.",
    "figure_format": "svg (the default), pdf or png.",
    "box": "The length of a periodic box, or one for each column, as 10,10,25. inf is open.",
    "eps": "For dbscan, the distance within which a core row has --min-samples rows (default 5).",
    "min_samples": "Rows needed nearby, the row itself included. 1 is single linkage.",
    "smiles": "Read molecules from this column, and compare them by Tanimoto.",
    "text": "Embed this column of free text, and find its topics.",
    "embedder": "The sentence-transformers model that embeds the text: its name or folder.",
    "use_rep": "For AnnData, the entry of obsm to measure, or X. Default: X_pca.",
    "previous": "An earlier model. Clusters that continue its own keep their numbers and names.",
    "values": "What a matrix or a list of pairs holds, if in doubt: distances or similarities.",
    "short": "Use a short tree: quicker on large data, not exact.",
    "exact": "Find exact neighbours, even for more than 40,000 rows of 16 columns or more.",
    "sheet": "The sheet of an xlsx file.",
    "header": "Whether the first row names the columns, if in doubt.",
    "encoding": "A text file's encoding, if not UTF-8 or Windows-1252.",
    "decimal": "The decimal mark, . or , if in doubt.",
    "skip": "The number of lines, or rows of a sheet, above the header.",
    "na": "A mark of a missing value, such as -1 or unknown. Repeat it for more.",
    "height": "Link rows up to this distance apart.",
    "similarity": "Link rows that are at least this similar (Tanimoto, cosine).",
    "clusters": "Give this many groups. Past what the evidence supports, they are segments.",
    "within": "Run again on the rows of this cluster, as the other options number it.",
    "column_weights": "Let columns count more or less than 1, as 'age=2,income=0.5'.",
    "profiles": "Write each cluster's median or share in each column, beside the rest's.",
    "detail": "Report this level of the clusters. 0 is the coarsest.",
    "method": "auto (the default), hdbscan, leaf, dbscan, single, ward, average, complete, kmeans, "
    "butina (with --similarity), diverse (picks --clusters rows), zahn, or potential "
    "(with --bandwidth).",
    "adapt": "Whether auto may draw in a table's tails and weigh its columns. By default it may.",
    "min_cluster_size": "For hdbscan and leaf. Default: 5.",
    "resamples": "How many resamples measure the stability. 0 turns it off. Default: 4 to 20.",
    "error": "Certify the groups against this error in each column, in its own units or as 5%: "
    "one value, or column=value pairs. For given distances it is per distance, for bits the "
    "number of wrong bits.",
    "names": "The column that names the rows.",
    "color_by": "Colour the report's map by this column of known classes.",
    "classes": "The column of known classes, in which clusters may be enriched.",
    "map": "neighbours, components or sammon: the report's map. -o gains its coordinates.",
    "save_model": "Save what assign needs to label new rows. The file holds the fitted rows.",
    "kind": "bond or site.",
    "runs": "How many random lattices to average.",
    "report": "Write an HTML page to explore. "
    "It holds the rows, less the columns that you left out.",
    "format": "edges, linkage, mergegram, newick, tour or saved. Default: by the name of the "
    "output: edges for a table, newick for .nwk and .newick, otherwise saved.",
    "bandwidth": "The kernel's deviation in the columns' units, as 0.5. For modes, 0.5,20 gives "
    "one for each column.",
    "level": "The confidence of each statement.",
    "seed": "The seed of the random draws.",
    "along": "The column to span. Default: the first.",
    "scheduler": "Search for neighbours on the Dask scheduler at this address.",
    "workers": "Start this many Dask workers here, and search for neighbours on them.",
    "jobs": "Threads. Default: all cores.",
    "json": "Print the result as JSON.",
}
SWITCHES = {
    "log": "--log/--no-log",
    "header": "--header/--no-header",
    "adapt": "--adapt/--no-adapt",
    "short": "--short",
    "exact": "--exact",
    "transpose": "--transpose",
    "json": "--json",
}

_NAMES = "|".join(HELP)
_MARKED = re.compile(rf"`({_NAMES})(?:=(?:'([^'`]*)'|([^`]+)))?`")
_OF_THE_LIBRARY = re.compile(
    r"\b(?:n_)?(clusters|detail|jobs|min_samples|level|^height|^bandwidth)(?= must)"
)


def flag(name: str, value: object = True) -> str:
    """Spell an option's flag, or that of its opposite."""
    return f"--{'no-' if value is False else ''}{name.replace('_', '-')}"


def as_flags(message: str) -> str:
    """Respell the options that a message names as Python does."""

    def respell(match: re.Match[str]) -> str:
        name, value = match[1], match[2] or match[3]
        if value in (None, "True", "False"):
            return flag(name, value != "False")
        return f"{flag(name)} {value}"

    return _OF_THE_LIBRARY.sub(lambda match: flag(match[1]), _MARKED.sub(respell, message))


@dataclass(frozen=True)
class Showing:
    """Where a command writes what is to be looked at."""

    report: Path | None = None
    figures: Path | None = None
    figure_format: str | None = None

    def __bool__(self) -> bool:
        return self.report is not None or self.figures is not None
