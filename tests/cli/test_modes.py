from pathlib import Path

import pytest


def test_gentoo_flippers_are_a_mode(cli, penguins):
    options = "--columns", "flipper_length_mm"
    text = cli("modes", penguins, *options, "-o", "out.csv").stdout
    assert "At least 2 peaks" in text
    assert "absent" not in text
    facts = cli.json("modes", penguins, *options)
    assert [mode["location"][0] for mode in facts["modes"][:2]] == pytest.approx([191, 215], abs=3)
    lines = Path("out.csv").read_text().splitlines()
    assert (len(lines), lines[0][-5:]) == (345, ",mode")
    assert sum(line[-1] == "1" for line in lines if line.startswith("Gentoo")) >= 120


def test_above_three_columns_it_speaks_of_the_graph(cli, penguins):
    assert "for the neighbour graph" in cli("modes", penguins, "--exclude", "year").stdout


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x\n1\n", [], "single row"),
        (",a,b\na,0,1\nb,1,0\n", [], "holds distances"),
        ("x\n1\n2\n", ["--bandwidth", "wide"], "--bandwidth takes numbers"),
        ("x\n1\n2\n", ["--metric", "cosine"], "--metric does not apply"),
    ],
)
def test_refusals(cli, write, content, options, message):
    assert message in cli.error("modes", write(content), *options)


def test_locations_in_logarithms_say_so(cli, penguins):
    assert "ln body_mass_g" in cli("modes", penguins, "--columns", "body_mass_g", "--log").stdout
