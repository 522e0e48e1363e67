"""Tables as laboratories, surveys and libraries write them."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from scipy.io import mmwrite
from scipy.sparse import coo_array

import mergetree as mt

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RANDOM = np.random.default_rng(1)
GROUPS = np.repeat([0, 1], [50, 40])
ELEMENTS = ["Ag", "As", "Au", "Ba", "Bi", "Co", "Cr", "Cu"]
TABLE = pd.DataFrame(RANDOM.normal(20 + 8 * GROUPS[:, None], 1, (90, 8)).round(3), None, ELEMENTS)
SAMPLES = [f"gut_{letter}" for letter in "abcdefghijkl"]
COUNTS = pd.DataFrame(
    RANDOM.poisson(np.exp(RANDOM.normal(3, 1, (150, 2))).repeat([7, 5], axis=1)), None, SAMPLES
)


def facts(table, **options):
    return mt.analyze(table, resamples=0, **options).to_dict()


def test_a_first_row_of_empty_cells_is_a_row(write):
    table = TABLE.mask(np.tile(np.arange(90)[:, None] == 0, 8))
    labels = mt.analyze(write(table.to_csv(index=False)), resamples=0).labels
    assert labels.tolist() == [-2, *GROUPS[1:]]


def test_counts_of_one_kind_all_get_logarithms_or_none():
    counts = RANDOM.poisson(np.exp(RANDOM.normal(5.5, 1.7, (300, 1))) * np.ones(8)) + 1
    table = pd.DataFrame(counts, columns=SAMPLES[:8])
    assert any(mt.analyze(table, resamples=0).tree.origin.log_floors)
    table.iloc[counts.sum(axis=1).argmin(), :3] = 0
    assert not any(mt.analyze(table, resamples=0).tree.origin.log_floors)


def test_a_declared_category_is_a_value_even_if_spelt_na():
    table = pd.DataFrame({"market": pd.Categorical(np.array(["NA", "EU"])[GROUPS])})
    result = mt.analyze(table.assign(x=RANDOM.random(90)), metric="gower", height=0.3)
    assert np.array_equal(result.labels, GROUPS) and not result.is_partial.any()


@pytest.mark.parametrize("names", [("X", "Y"), ("SiteLongitude", "SiteLatitude")])
def test_coordinates_are_not_measured(names):
    places = RANDOM.uniform([115, -34], [128, -20], (90, 2))
    assert facts(TABLE.assign(**dict(zip(names, places.T, strict=True))))["columns"] == ELEMENTS


def test_positions_of_genes_and_totals_are_no_samples():
    starts, lengths = RANDOM.integers(1000, 4_000_000, 150), RANDOM.integers(200, 4000, 150)
    genes = COUNTS.assign(Chr="chrI", Start=starts, End=starts + lengths - 1, Length=lengths)
    for table in (genes, COUNTS.assign(total=COUNTS.sum(axis=1))):
        assert facts(table, transpose=True, metric="braycurtis")["sizes"] == [7, 5]


def test_several_answers_are_no_decimal_number(write):
    table = TABLE.assign(pets=RANDOM.choice(["1", "2", "3", "1,3", "2,3"], 90))
    assert facts(write(table.to_csv(index=False)))["columns"] == ELEMENTS


def test_right_ascension_is_a_longitude():
    sky = pd.DataFrame({"ra": RANDOM.uniform(10, 40, 50), "dec": RANDOM.uniform(60, 80, 50)})
    earth = sky.set_axis(["longitude", "latitude"], axis=1)
    a, b = (facts(each, metric="haversine", height=99)["tree_length"] for each in (sky, earth))
    assert a == pytest.approx(b)


@pytest.mark.parametrize("mark", ["-0.8", "ND<0.8", "BLQ", "b.d."])
def test_ways_to_write_a_limit(mark, write):
    values = RANDOM.lognormal(0.5 + 2 * GROUPS[:, None], 0.6, (90, 4))
    cells = pd.DataFrame(
        np.where(values < 0.8, mark, values.round(2).astype(str)), None, ELEMENTS[:4]
    )
    result = mt.analyze(write(cells.to_csv(index=False)), resamples=0)
    assert np.array_equal(result.is_partial, (values < 0.8).any(axis=1))


def test_blanks_are_absences_in_a_table_of_species_without_zeros():
    counts = RANDOM.poisson(np.kron(np.eye(3), np.full(6, 12.0)).repeat(20, axis=0))
    table = pd.DataFrame(counts, columns=[f"Carex {c}" for c in "abcdefghijklmnopqr"])
    a, b = (facts(each, metric="braycurtis") for each in (table, table.mask(table == 0)))
    assert a["sizes"] == b["sizes"] == [20, 20, 20]


@pytest.mark.parametrize("metric", ["correlation", "cosine", "braycurtis"])
def test_rows_that_the_metric_cannot_measure_are_left_out(metric):
    table = TABLE.mask(np.tile(np.arange(90)[:, None] % 30 == 7, 8), 0)
    labels = mt.analyze(table, metric=metric, resamples=0).labels
    assert np.flatnonzero(labels == -2).tolist() == [7, 37, 67]


@pytest.mark.parametrize(
    ("above", "below"),
    [
        (
            '!Series_title\t"Guts"\n\n!Sample_taxid' + "\t9" * 12 + "\n!table_begin\n",
            "!table_end\n",
        ),
        ("#1.2\n150\t12\n", ""),
    ],
)
def test_lines_around_an_expression_table(above, below, write):
    table = COUNTS.set_axis([f"G{k}" for k in range(150)]).rename_axis("Name")
    path = write(above + table.to_csv(sep="\t") + below)
    found = facts(path, transpose=True, metric="braycurtis")
    assert found["sizes"] == [7, 5] and found["columns"][:2] == ["G0", "G1"]


def test_matrix_market(tmp_path):
    mmwrite(tmp_path / "m.mtx", coo_array(COUNTS.to_numpy()))
    expected = facts(COUNTS.to_numpy(), height=9)["tree_length"]
    assert facts(tmp_path / "m.mtx", height=9)["tree_length"] == pytest.approx(expected)


def test_the_lower_triangle_is_not_taken_for_the_upper():
    square = np.abs(TABLE.to_numpy()[:, None] - TABLE.to_numpy()).sum(axis=2)
    with pytest.raises(mt.InputError, match="RDKit"):
        mt.butina(square[np.tril_indices(90, -1)], metric="precomputed", height=20)
    found = mt.butina(square[np.triu_indices(90, 1)], metric="precomputed", height=30)
    assert np.array_equal(found.labels, GROUPS)


def test_an_index_with_a_missing_name():
    table = TABLE.set_axis(pd.Index([None, *(f"s{k}" for k in range(89))], "string"))
    assert facts(table)["sizes"] == [50, 40]


def test_months_are_written_as_months(cli):
    TABLE.assign(period=pd.period_range("2020-01", periods=90, freq="M")).to_parquet("in.parquet")
    cli("cluster", "in.parquet", "--height", 9, "-o", "out.csv")
    assert pd.read_csv("out.csv")["period"][0] == "2020-01"


def test_a_very_long_cell(write):
    table = TABLE.assign(text=["word " * (30_000 if row == 70 else 3) for row in range(90)])
    assert facts(write(table.to_csv(index=False)))["sizes"] == [50, 40]


def test_blank_lines_after_the_last_molecule(write):
    blocks = [Chem.MolToMolBlock(Chem.MolFromSmiles(each)) for each in ("CCO", "CCN", "c1ccccc1")]
    path = write("".join(block + "$$$$\n" for block in blocks) + "\n\n")
    assert len(mt.analyze(path, similarity=0.5).labels) == 3


def test_a_sheet_that_misstates_its_size(tmp_path):
    TABLE.to_excel(tmp_path / "a.xlsx", index=False)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as a, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as b:
        for name in a.namelist():
            b.writestr(name, re.sub(rb'(dimension ref=")[^"]*', rb"\1A1:XFD1048576", a.read(name)))
    assert facts(tmp_path / "b.xlsx")["sizes"] == [50, 40]


def test_weights_that_sum_to_one_are_named_as_the_cause():
    with pytest.raises(mt.InputError, match="sum of the weights"):
        mt.HDBSCAN().fit(TABLE, sample_weight=np.full(90, 1 / 90))
