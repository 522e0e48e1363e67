"""The examples of the README and the docs run, and print what the page shows."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib as mpl
import pytest

import mergetree as mt
from mergetree.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, cli, capsys):
    """``python`` and ``console`` blocks run. A ``text`` block holds lines of the last output."""
    mpl.use("agg")
    shutil.copytree(ROOT / "examples", "examples")
    names, output = {}, ""
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if kind == "python":
            exec(block, names)
            output = capsys.readouterr().out
        elif kind == "console":
            lines = block.replace("\\\n", "").splitlines()
            output = "".join(cli(*shlex.split(line, comments=True)[1:]).stdout for line in lines)
        elif kind == "text":
            assert set(block.splitlines()) <= {*output.splitlines(), "..."}, output
    for link in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / link).exists()


def test_every_public_name_and_option_is_documented():
    api, commands = ((ROOT / "docs" / name).read_text() for name in ("api.md", "command-line.md"))
    assert [name for name in (*mt.__all__, *mt.plot.__all__) if name not in api] == []
    signatures = (command.callback.__signature__ for command in app.registered_commands)
    options = {name.replace("_", "-") for each in signatures for name in each.parameters}
    assert [name for name in options - {"file", "files"} if f"--{name}" not in commands] == []
