"""Which options go together, and which apply to which kind of input."""

from mergetree.errors import InputError
from mergetree.options.table import ABOUT, Options, of_stages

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
        name for name in of_stages("reading") if name != "missing"
    ),
    "rows that fit no one machine": (
        *("smiles", "text", "use_rep", "values", "log", "sheet", "decimal", "na", *_OF_TEXT),
        *("transform", "transpose", "weights", "metadata"),
    ),
}


def in_force(options: Options) -> dict[str, str]:
    """Spell each option, and each choice such as ``metric=gower``, that is not turned off."""
    found = {}
    for name, value in options.given().items():
        if value is not False and not (name == "resamples" and value == 0):
            found[name] = f"`{name}`"
            if isinstance(value, str):
                found[f"{name}={value}"] = f"`{name}={value!r}`"
    return found


def check_together(options: Options) -> None:
    """Refuse options that clash."""
    given = in_force(options)
    for name, about in ABOUT.items():
        if name in given:
            if other := next((each for each in about.clashes if each in given), None):
                raise InputError(f"`{name}` does not go with {given[other]}.")
            if about.needs and about.needs not in given:
                needed, _, value = about.needs.partition("=")
                raise InputError(f"`{name}` applies only to `{needed}={value!r}`.")


def refuse_options(options: Options, kind: str) -> None:
    """Refuse the options that would be ignored for this kind of input or job."""
    for name in _NOT_FOR[kind]:
        if getattr(options, name) is not None:
            raise InputError(f"`{name}` does not apply to {kind}.")
