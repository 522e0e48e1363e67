"""Which options go together, and which apply to which kind of input."""

from collections.abc import Mapping
from typing import NamedTuple

from mergetree.datasets.options import Reading
from mergetree.errors import InputError
from mergetree.hierarchy.agglomeration.methods import LINKAGES
from mergetree.runtime.choices import choose

DENSITY = ("hdbscan", "leaf")
RULES = ("butina", "diverse", "potential", "zahn")
"""The methods that apply a fixed rule, with no evidence, stability or certificates."""
_CUTS = ("height", "similarity", "clusters")


class _Method(NamedTuple):
    needs: tuple[str, ...] = ()
    """One of these options must be given."""
    takes: tuple[str, ...] = ()


_METHODS = {
    "auto": _Method(takes=("clusters", "detail", "resamples", "adapt")),
    **dict.fromkeys(DENSITY, _Method(takes=("min_cluster_size", "resamples"))),
    **dict.fromkeys(LINKAGES, _Method(takes=(*_CUTS, "resamples"))),
    "dbscan": _Method(("eps", "height")),
    "kmeans": _Method(takes=("clusters", "resamples")),
    "zahn": _Method(),
    "single": _Method(_CUTS),
    "butina": _Method(("similarity", "height")),
    "diverse": _Method(("clusters",)),
    "potential": _Method(("bandwidth",)),
}
_FOR_ANY_METHOD = ("method", "within", "column_weights", "exact")
_IMPLIED_METHODS = {
    "eps": "dbscan",
    "height": "single",
    "similarity": "single",
    "min_cluster_size": "hdbscan",
    "bandwidth": "potential",
}
_WITHOUT_A_TREE = tuple(f"method={name}" for name in (*LINKAGES, *RULES, "kmeans"))
_NOT_IN_A_BOX = (
    *("log", "transform", "transpose", "short", "scheduler", "workers", "column_weights"),
    *("smiles", "text", "values", "missing=fill"),
)
_ONE_CUT = "Give only one of `height`, `similarity` and `clusters`."
_CLASHES = (
    ("height", ("similarity", "clusters"), _ONE_CUT),
    ("similarity", ("clusters",), _ONE_CUT),
    ("eps", ("height",), "Give only one of `eps` and `height`."),
    ("box", _NOT_IN_A_BOX, "`box` does not go with {}."),
    (
        "box",
        ("method=auto", "method=kmeans", "method=potential"),
        "In a periodic `box`, {} cannot take means. Give `eps`, `height` or `min_cluster_size`.",
    ),
    ("short", ("method=dbscan", "exact"), "`short` does not go with {}."),
    ("transform", ("log",), "Give only one of `transform` and `log`."),
    ("column_weights", ("adapt",), "With `column_weights`, the columns are not weighed by {}."),
    ("previous", ("within", "transpose"), "`previous` does not go with {}."),
    ("scheduler", ("workers",), "Give either `scheduler` or `workers`."),
    ("error", _WITHOUT_A_TREE, "{} has no certificates, so `error` does not apply."),
    *(
        (dask, (*_WITHOUT_A_TREE, "method=dbscan"), "{} does not run on Dask.")
        for dask in ("scheduler", "workers")
    ),
    *(
        (dask, ("short",), "{} does not apply to a Dask cluster.")
        for dask in ("scheduler", "workers")
    ),
    (
        "transpose",
        ("weights", "metric=gower", "metric=haversine"),
        "`transpose` does not go with {}.",
    ),
    (
        "transpose",
        ("classes", "color_by"),
        "{} describes rows, so it does not go with `transpose`.",
    ),
    ("weights", ("short", "transform=rank", "resamples"), "`weights` does not go with {}."),
    (
        "weights",
        tuple(f"method={name}" for name in (*RULES, "kmeans")),
        "{} cannot use `weights`.",
    ),
)
"""An option, the options or choices that it does not go with, and what to say of the one given."""

_OF_TEXT = ("header", "encoding", "skip")
_OF_TABLES = (
    "columns",
    "exclude",
    "decimal",
    "smiles",
    "text",
    "sheet",
    "ordered",
    "weights",
    "na",
)
_NOT_FOR = {
    "a frame": ("sheet", *_OF_TEXT),
    "an array": (*_OF_TABLES, *_OF_TEXT),
    "a file that is not xlsx": ("sheet",),
    "Parquet": ("skip",),
    "molecules": ("transpose", "weights"),
    "text": ("transpose", "weights", "smiles", "scale", "log", "transform"),
    "AnnData": ("metadata", "transpose"),
    "an input that is not AnnData": ("use_rep",),
    "a model that is not of text": ("text", "embedder"),
    "an input without `text`": ("embedder",),
    "given distances": ("transpose", "weights", "box"),
    "a comparison": ("weights", "box"),
    "a plain cut": ("weights",),
    "percolation": ("weights",),
    "a tree without `min_samples`": ("weights",),
    "modes, which works on columns in their own units": (
        "metric",
        "box",
        "min_samples",
        "smiles",
        "text",
        "values",
        "short",
    ),
    "a saved tree, which is built already and holds no rows": tuple(
        name for name in vars(Reading()) if name != "missing"
    ),
    "rows that fit no one machine": (
        *("smiles", "text", "use_rep", "values", "log", "sheet", "decimal", "na", *_OF_TEXT),
        *("transform", "transpose", "weights", "metadata"),
    ),
}


def check_together(options: Mapping[str, object]) -> None:
    """Refuse options that clash. One that is None or turned off counts as not given."""
    given = {}
    for name, value in options.items():
        if value is not None and value is not False and (name, value) != ("resamples", 0):
            given[name] = f"`{name}`"
            if isinstance(value, str):
                given[f"{name}={value}"] = f"`{name}={value!r}`"
    for option, others, message in _CLASHES:
        for other in others:
            if option in given and other in given:
                raise InputError(message.format(given[other]))
    if "ordered" in given and "metric=gower" not in given:
        raise InputError("`ordered` applies only to `metric='gower'`.")


def chosen_method(options: Mapping[str, object]) -> str:
    """Name the method that the options of ``cluster`` ask for, if they all apply to it."""
    check_together(options)
    given = [
        name for name, value in options.items() if value is not None and name not in _FOR_ANY_METHOD
    ]
    implied = next((_IMPLIED_METHODS[name] for name in given if name in _IMPLIED_METHODS), "auto")
    method = choose("method", options["method"] or implied, _METHODS)
    needs, takes = _METHODS[method]
    if needs and not set(needs) & set(given):
        choices = " or ".join(f"`{name}`" for name in needs)
        raise InputError(f"`method={method!r}` needs {choices}.")
    for name in given:
        if name not in needs + takes and (name, options[name]) != ("resamples", 0):
            raise InputError(f"`{name}` does not apply to `method={method!r}`.")
    return method


def refuse_options(reading: Reading, kind: str) -> None:
    """Refuse the options that would be ignored for this kind of input or job."""
    for name in _NOT_FOR[kind]:
        if getattr(reading, name) is not None:
            raise InputError(f"`{name}` does not apply to {kind}.")
