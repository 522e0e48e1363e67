"""Turn functions into commands, with flags from the table of options."""

import shlex
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from mergetree.cli.options import flag
from mergetree.cli.terminal import errors_as_messages
from mergetree.options.table import ABOUT, Options

_TYPES = str | None, int | None, float | None, bool | None, list[str] | None, Path | None
"""Those that a flag can take. Any other option is given as text."""


def command_of(app: Typer, *names: str) -> Callable[[Callable[..., None]], None]:
    """Register a command, whose parameter ``options`` receives these lines of the table.

    A parameter of its own may give one of them another help or type, and one named ``command``
    receives the line that repeats the run.
    """

    def register(function: Callable[..., None]) -> None:
        own = signature(function).parameters
        flags = [each for name, each in own.items() if name not in ("options", "command")]
        flags += [_flag_for(name) for name in names]
        flags = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in sorted(flags, key=_rank)]

        def run(**given: Any) -> None:
            if "command" in own:
                given["command"] = _command_line(function.__name__, flags, given)
            chosen = {name: given.pop(name) for name in names}
            with errors_as_messages():
                function(options=Options(**chosen), **given)

        run.__signature__ = Signature(flags)  # type: ignore[attr-defined]
        app.command(function.__name__, help=function.__doc__)(run)

    return register


def _flag_for(name: str) -> Parameter:
    about, kind = ABOUT[name], Options.__annotations__[name]
    spelling = f"{flag(name)}/{flag(name, False)}" if about.has_opposite else flag(name)
    annotation: Any = Annotated[
        kind if kind in _TYPES else str | None, Option(spelling, help=about.help)
    ]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _rank(parameter: Parameter) -> bool:
    """A command's own parameters lead, and then the options that most users need."""
    return parameter.name in ABOUT and not ABOUT[parameter.name].is_common


def _command_line(name: str, parameters: list[Parameter], given: dict[str, Any]) -> str:
    words = ["mergetree", name]
    for parameter in parameters:
        value = given[parameter.name]
        if parameter.default is Parameter.empty:
            paths = map(str, value if isinstance(value, list) else [value])
            words += [
                f"./{path}" if path.startswith("-") and path != "-" else path for path in paths
            ]
        elif value == parameter.default:
            continue
        elif isinstance(value, bool):
            words.append(flag(parameter.name, value))
        else:
            for each in value if isinstance(value, list) else [value]:
                words += [flag(parameter.name), str(each)]
    return shlex.join(words)
