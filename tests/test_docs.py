"""The examples of the README and the docs run, and print what the page shows."""

import inspect
import json
import re
import shlex
import shutil
from operator import attrgetter
from pathlib import Path
from typing import get_args, get_type_hints

import matplotlib as mpl
import pytest

import mergetree as mt
from docs.options import options_table
from mergetree.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
NAMES = [*mt.__all__, *(f"plot.{name}" for name in mt.plot.__all__), "distributed.spanning_tree"]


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
    for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists()


def test_the_notebook_has_the_code_of_its_study():
    """The study's own test runs that code."""
    cells = json.loads((ROOT / "examples" / "banking.ipynb").read_text())["cells"]
    code = ["".join(cell["source"]) + "\n" for cell in cells if cell["cell_type"] == "code"]
    study = (ROOT / "docs" / "studies" / "text.md").read_text().replace("examples/", "")
    blocks = re.findall(r"^```python\n(.*?)^```", study, re.M | re.S)
    assert [block for block in code if block != "result\n"] == blocks


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_is_documented(name):
    public = attrgetter(name)(mt)
    text, listed = inspect.getdoc(public), (ROOT / "docs" / "api.md").read_text()
    assert re.search(rf"^::: .*\.{public.__name__}$", listed, re.M)
    assert "\nExamples\n" in text or (text and name in mt._RETURNED)
    if inspect.isfunction(public):
        assert "\nReturns\n" in text
    if inspect.isfunction(public) or hasattr(public, "fit"):
        headings = re.findall(r"^\S.*", text.partition("\nParameters\n")[2], re.M)
        assert set(inspect.signature(public).parameters) <= set(re.findall(r"\w+", str(headings)))


def test_the_version_is_the_same_everywhere():
    assert f"\nversion: {mt.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {mt.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_every_type_that_a_public_function_returns_is_public():
    def types_in(hint):
        return [hint, *(each for part in get_args(hint) for each in types_in(part))]

    functions = [each for name in mt.__all__ if inspect.isfunction(each := getattr(mt, name))]
    returned = {each for f in functions for each in types_in(get_type_hints(f)["return"])}
    ours = [each for each in returned if getattr(each, "__module__", "").startswith("mergetree")]
    assert len(ours) > 15
    assert [each for each in ours if each.__name__ not in mt.__all__] == []


def test_the_manual_has_the_table_of_options():
    """`python docs/options.py` writes it."""
    assert options_table() in (ROOT / "docs" / "command-line.md").read_text()


def test_every_option_is_documented():
    commands = (ROOT / "docs" / "command-line.md").read_text()
    signatures = (command.callback.__signature__ for command in app.registered_commands)
    options = {name.replace("_", "-") for each in signatures for name in each.parameters}
    assert [
        name
        for name in options - {"file", "files", "model", "shape"}
        if f"--{name}" not in commands
    ] == []
