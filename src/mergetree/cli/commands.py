"""Turn functions that take groups of options into commands."""

import shlex
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_origin

from typer import Option, Typer

from mergetree.analysis.options import ColumnWeights
from mergetree.cli.options import HELP, SWITCHES, flag
from mergetree.cli.terminal import errors_as_messages
from mergetree.datasets.options import Box, ColumnNames


def command_of(app: Typer) -> Callable[[Callable[..., None]], None]:
    """Register a command, in which a dataclass parameter stands for the options that it holds.

    A parameter named ``command`` is no option: it receives the line that repeats the run.
    """

    def register(function: Callable[..., None]) -> None:
        own = signature(function).parameters
        groups: dict[str, Any] = {
            n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)
        }
        flat = [
            _with_help(option).replace(kind=Parameter.KEYWORD_ONLY)
            for name in own
            for option in (
                signature(groups[name]).parameters.values() if name in groups else [own[name]]
            )
            if name != "command"
        ]

        def run(**given: Any) -> None:
            if "command" in own:
                given["command"] = _command_line(function.__name__, flat, given)
            for name, group in groups.items():
                options = {field.name: given.pop(field.name) for field in fields(group)}
                given[name] = group(**options)
            with errors_as_messages():
                function(**given)

        run.__signature__ = Signature(flat)  # type: ignore[attr-defined]
        app.command(function.__name__, help=function.__doc__)(run)

    return register


def _with_help(parameter: Parameter) -> Parameter:
    name = parameter.name
    if name not in HELP or get_origin(parameter.annotation) is Annotated:
        return parameter
    kind = (
        str | None
        if parameter.annotation in (Box, ColumnNames, ColumnWeights)
        else parameter.annotation
    )
    option = Option(SWITCHES.get(name, flag(name)), help=HELP[name])
    return parameter.replace(annotation=Annotated[kind, option])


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
