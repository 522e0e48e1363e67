"""A large file, which Arrow reads and writes, gives what the plain reader would."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mergetree.datasets.opening import open_input
from mergetree.options.table import Options
from mergetree.tables import text

RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(150, 2)) + np.tile([[0], [9]], (75, 1))
ROWS = [[f"n{k}", f"{x:.4f}", f"{y:.4f}", str(k % 7)] for k, (x, y) in enumerate(NUMBERS)]


def saved(changes=(), ending="\n", above="", below="", **dialect):
    rows, stream = [["name", "x", "y", "z"], *map(list, ROWS)], io.StringIO()
    for row, column, cell in changes:
        rows[row][column] = cell
    csv.writer(stream, lineterminator=ending, **dialect).writerows(rows)
    return above + stream.getvalue() + below


FILES = {
    "plain": (saved(), True),
    "Windows": (saved(ending="\r\n", above="\N{BYTE ORDER MARK}", below="\r\n\r\n"), True),
    "tabs": (saved([(120, 0, "a,b")], delimiter="\t"), True),
    "semicolons": (saved(delimiter=";").replace(".", ","), True),
    "quotes": (saved([(120, 0, 'Zoë, "the cat"')], quoting=csv.QUOTE_ALL), True),
    "a title": (saved(above="Results,,,\n\n"), True),
    "gaps": (saved([(120, 1, ""), (130, 2, "NA"), (140, 1, " 1.5 "), (141, 2, "<0.1")]), True),
    "a total": (saved(below="Total:,700,700,444\n"), True),
    "a line break in a cell": (saved([(120, 0, "two\nlines")]), False),
    "a quote in a bare cell": (saved(below='5" disk,1.0,1.0,1\n'), False),
    "an empty row": (saved([(120, column, "") for column in range(4)]), False),
    "a short row": (saved(below="last,1.0,1.0\n"), False),
}


@pytest.mark.parametrize("name", FILES)
def test_the_same_output(cli, monkeypatch, name):
    content, is_regular = FILES[name]
    Path("in.csv").write_bytes(content.encode())
    found = []
    for least in (10**9, 0):
        monkeypatch.setattr(text, "_BULK_LETTERS", least)
        said = cli("cluster", "in.csv", "--resamples", 0, "-o", "out.csv").stdout
        found.append((said, pd.read_csv("out.csv", sep=None, engine="python")))
    assert open_input(Path("in.csv"), Options()).whole.is_bulk == is_regular
    assert found[0][0] == found[1][0]
    pd.testing.assert_frame_equal(found[0][1], found[1][1], check_exact=True)


@pytest.mark.parametrize(("cell", "cause"), [('"1"5', "quotes"), ("nan(1)", "cannot be read")])
def test_the_same_refusal(cli, monkeypatch, cell, cause):
    monkeypatch.setattr(text, "_BULK_LETTERS", 0)
    Path("in.csv").write_text(saved(below=f"last,{cell},1.0,1\n"))
    assert cause in cli.error("cluster", "in.csv")
