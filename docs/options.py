"""Write the table of options into the page on the command line."""

import re
from pathlib import Path

from mergetree.cli.app import app
from mergetree.cli.options import flag
from mergetree.options.table import ABOUT

_HEADER = "| Option | Meaning | Commands |\n|---|---|---|\n"


def options_table() -> str:
    """Give a line for each option, with the commands that take it."""
    taken = {each.name: each.callback.__signature__.parameters for each in app.registered_commands}
    lines = []
    for name, about in ABOUT.items():
        flags = [flag(name), flag(name, False)] if about.has_opposite else [flag(name)]
        spelt = ", ".join(f"`{each}`" for each in flags)
        meaning = re.sub(r"'([^' ]*[=*][^' ]*)'", r"`\1`", about.help)
        commands = ", ".join(command for command, names in taken.items() if name in names)
        lines.append(f"| {spelt} | {meaning} | {commands} |\n")
    return _HEADER + "".join(lines)


if __name__ == "__main__":
    page = Path(__file__).with_name("command-line.md")
    table = re.escape(_HEADER) + r"(\|.*\n)*"
    page.write_text(re.sub(table, lambda _: options_table(), page.read_text()))
