"""Spell options as flags. Importing this needs neither NumPy nor Numba."""

import re

from mergetree.options.table import ABOUT

_NAMES = "|".join([*ABOUT, "format", "level", "along", "kind", "runs"])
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
