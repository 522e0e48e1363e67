import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import mergetree as mt

api = pytest.importorskip("playwright.sync_api")
expect, sync_playwright = api.expect, api.sync_playwright
pytestmark = pytest.mark.needs("chromium")
EVIL = "</script><script>alert(1)</script><img src=x> $x^$"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    """Open a result's page. It must raise no error, and ask for nothing."""
    page, troubles, requests = browser.new_page(), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: troubles.append(str(what)))
    page.on("request", lambda request: requests.append(request.url))

    def show(result):
        result.to_html(tmp_path / "page.html")
        page.goto((tmp_path / "page.html").as_uri())
        page.wait_for_selector("#explorer[aria-busy=false]")
        return page

    yield show
    page.close()
    assert troubles == []
    assert len({url for url in requests if not url.startswith(("data:", "blob:"))}) == 1


@pytest.fixture(scope="module")
def result():
    X = np.random.default_rng(0).normal(size=(90, 2)) + np.tile(
        [[0, 0], [12, 12], [0, 12]], (30, 1)
    )
    X[7, 1] = 30
    table = {
        EVIL: X[:, 0],
        "y": X[:, 1],
        "name": [f"{k} {EVIL}" for k in range(90)],
        "<b>": ["=1+1", EVIL, "c"] * 30,
        "secret": [f"S{k}" for k in range(90)],
    }
    return mt.analyze(table, exclude="secret", error=0.1, resamples=3)


def place(page, row):
    page.locator("#map").scroll_into_view_if_needed()
    page.wait_for_timeout(100)  # Scrolling hides the tip.
    return page.evaluate(
        """row => {
            const { toX, toY } = explorer.map.frame(), { x, y } = explorer.scene.view;
            const box = document.getElementById("map").getBoundingClientRect();
            return [box.left + 1 + toX(x[row]), box.top + 1 + toY(y[row])];
        }""",
        row,
    )


def test_text_stays_text_and_an_excluded_column_stays_out(show, result):
    page = show(result)
    assert page.inner_text("h1:visible") == "3 clusters."
    page.mouse.move(*place(page, 7))
    assert page.inner_text("#tip").startswith(f"7 {EVIL} (row 7)")
    assert not page.query_selector("img, b")
    assert "secret" not in page.inner_text("#rows")


def test_choosing_a_cluster_marks_it_and_lists_its_members(show, result):
    page = show(result)
    page.mouse.click(*place(page, 0))
    for figure in page.query_selector_all("section:not([hidden]) .figures figure"):
        assert figure.query_selector("[data-cluster='1'].dimmed")
        assert figure.query_selector("[data-cluster='0']:not(.dimmed)")
    assert "<b>: =1+1\n100% against 0%" in page.inner_text("#profile")
    page.click("#rows th:has-text('y') >> nth=-1 >> button")
    with page.expect_download() as download:
        page.click("#download")
    saved = pd.read_csv(download.value.path())
    assert sorted(saved["row"]) == np.flatnonzero(result.labels == 0).tolist()
    assert saved["y"].is_monotonic_increasing
    assert set(saved["<b>"]) == {"'=1+1"}
    assert download.value.suggested_filename.startswith("frame-cluster-0-")
    page.fill("#search", "33 <")
    expect(page.locator("#rows tbody tr")).to_have_count(1)
    page.keyboard.press("Escape")
    assert not page.query_selector(".dimmed")


def test_search_outliers_levels_and_colours(show, result):
    page = show(result)
    page.fill("#search", "41 </SCRIPT")
    assert page.inner_text("#found") == "1 row found"
    page.click("[data-outlier='0']:visible")
    assert "high y" in page.inner_text("#caption")
    page.select_option("#colour", label="<b>")
    assert EVIL in page.inner_text("#key")
    page.keyboard.press("Escape")
    page.select_option("#level", index=0)
    expect(page.locator("#legend li")).to_have_count(len(set(result.clustering.levels[0])))


def test_the_keyboard_reaches_everything(show, result):
    page, reached = show(result), set()
    controls = page.locator(
        "button:visible:not([tabindex='-1']), select:visible, input:visible, canvas"
    )
    controls.evaluate_all("all => all.forEach((each, k) => each.dataset.number = k)")
    for _ in range(controls.count() + 20):
        page.keyboard.press("Tab")
        reached.add(page.evaluate("document.activeElement.dataset.number"))
    assert reached >= set(map(str, range(controls.count())))
    before = np.subtract(place(page, 0), place(page, 1))
    page.press("#map", "+")
    assert np.subtract(place(page, 0), place(page, 1)) == pytest.approx(1.5 * before)
    page.press("#legend button >> nth=1", "Enter")
    assert page.inner_text("#chosen-title").startswith("Cluster 1")


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    edges = page.locator("svg:visible").evaluate_all(
        "all => all.map(s => s.getBoundingClientRect().right)"
    )
    assert max(edges) <= 390
    sizes = page.locator("svg text:visible").evaluate_all(
        "all => all.map(t => parseFloat(getComputedStyle(t).fontSize) * "
        "Math.hypot(t.getScreenCTM().a, t.getScreenCTM().b))"
    )
    assert min(sizes) >= 9.5


def test_a_phone_shows_whole_figures_with_legible_text(show, result):
    assert_fits_a_phone(show(result))


@pytest.mark.parametrize("command", ["modes", "compare"])
def test_the_other_pages_fit_a_phone(browser, cli, penguins, command):
    frame = pd.read_csv(penguins)[["flipper_length_mm", "bill_depth_mm"]]
    frame.to_csv("a.csv", index=False)
    frame.assign(bill_depth_mm=1.2 * frame.bill_depth_mm).to_csv("b.csv", index=False)
    given = ["b.csv"] if command == "compare" else ["--columns", "flipper_length_mm"]
    cli(command, "a.csv", *given, "--report", "page.html")
    page = browser.new_page()
    page.goto(Path("page.html").resolve().as_uri())
    if command == "compare":
        shown = page.inner_text("body").partition("For specialists")[0]
        assert "bill_depth_mm\tcentre" in shown
        assert not any(word in shown for word in ("born", "dies", "Hausdorff", "ergegram"))
    assert_fits_a_phone(page)
    page.close()


@pytest.fixture(scope="module")
def birds(penguins):
    return mt.analyze(penguins, resamples=3)


def written_on_the_map(page):
    page.wait_for_timeout(100)
    return page.evaluate("explorer.map.written")


@pytest.mark.parametrize("media", ["screen", "print"])
def test_the_whole_page_follows_the_level(show, birds, media):
    page = show(birds)
    assert "Gentoo" in page.inner_text("header")
    for place, labels in enumerate(birds.clustering.levels):
        page.emulate_media(media="screen")
        page.select_option("#level", index=place)
        page.emulate_media(media=media)
        sizes = np.bincount(labels).tolist()
        counts = re.findall(r"(\d+) (?:cluster|segment)", page.inner_text("h1:visible"))
        assert sum(map(int, counts)) == len(sizes)
        for selector in ("#legend li", "[data-choice]:visible"):
            texts = page.locator(selector).all_inner_texts()
            assert len(texts) == len(sizes)
            for text, name, size in zip(texts, birds.level_names[place], sizes, strict=True):
                assert name.partition(" (")[0] in text
                assert f"{size} " in text
        drawn = page.locator("figure:visible").first.text_content()
        assert sorted(re.findall(r"cluster (\d+) \((\d+)\)", drawn)) == [
            (str(label), str(size)) for label, size in enumerate(sizes)
        ]
        marks = page.locator("[data-cluster]:visible").evaluate_all(
            "all => all.map(g => g.dataset.cluster)"
        )
        assert set(marks) - {"other"} == set(map(str, range(len(sizes))))


def test_the_legend_is_of_what_is_drawn(show, birds):
    page = show(birds)
    page.select_option("#colour", label="island")
    assert "Biscoe" in page.inner_text("#key")
    assert not page.query_selector("#legend i")
    assert page.locator("#legend li >> nth=1").locator(".make-up span").count() == 1
    page.select_option("#colour", label="confidence %")
    assert "how surely a row stays" in page.inner_text("#key")
    assert "From 0.85 it is called stable" in page.inner_text("#explorer")


def test_a_search_takes_words_in_any_order_and_the_best_come_first(show):
    names = ["Bogota Heights", "Bogotá", "female", "male", "maler", "Card, to refund"] + ["x"] * 300
    page = show(
        mt.analyze({"name": names, "v": np.random.default_rng(0).normal(size=306)}, resamples=0)
    )
    for query, expected in {
        "bogota": ["Bogotá", "Bogota Heights"],
        "MALE": ["male", "maler"],
        "refund card": ["Card, to refund"],
        "emal": ["female"],
        "row 2": ["female"],
        "male (row 3)": ["male"],
    }.items():
        page.fill("#search", query)
        assert page.locator("#rows tbody td:nth-child(2)").all_inner_texts() == expected


def test_choices_come_into_view_last_and_are_undone(show, birds):
    page = show(birds)
    page.fill("#search", "row 247")
    assert page.locator("#rows tbody td:first-child").all_inner_texts() == ["249"]
    page.fill("#search", "gentoo")
    assert page.locator("#legend li").all_inner_texts()[0].startswith("1 Gentoo\n123 found")
    assert written_on_the_map(page) == ["1 Gentoo"]
    page.click("#rows tbody tr >> nth=3")
    assert page.inner_text("#chosen-title") == "Cluster 1: Gentoo"
    page.click("#rows tbody tr.chosen")
    assert page.inner_text("#chosen-title") == "Rows"
    page.select_option("#level", index=0)
    assert page.inner_text("#found") == "123 rows found"
    page.keyboard.press("Escape")
    for _ in range(12):
        page.press("#map", "+")
    page.click("#legend button >> nth=1")
    page.wait_for_timeout(100)
    assert page.evaluate(
        """() => {
            const seen = new Set(explorer.map.visibleDots(explorer.map.frame()));
            return explorer.state.members.every(row => seen.has(row));
        }"""
    )
    page.click("#legend button >> nth=1")
    assert page.inner_text("#chosen-title") == "Rows"


def test_a_few_keys_reach_any_cluster_and_the_download(show):
    page = show(mt.analyze(np.arange(1000.0) // 2 * 10 + np.arange(1000) % 2, height=2))
    page.focus("#legend button >> nth=0")
    page.keyboard.press("End")
    page.keyboard.press("Enter")
    assert page.inner_text("#chosen-title") == "Cluster 499"
    for reached in ("name", "download"):
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.id") == reached


def test_the_page_scrolls_under_the_pointer(show, result):
    page = show(result)
    page.mouse.move(*place(page, 0))
    before = page.evaluate("scrollY")
    page.mouse.wheel(0, 200)
    page.wait_for_timeout(500)
    assert page.evaluate("scrollY") > before
    assert page.evaluate("explorer.map.zoom") == 1


def test_an_outlier_shows_its_odd_columns_and_names_keep_their_header(show):
    X = np.random.default_rng(0).normal(size=(100, 20))
    X[5, 17] = 40
    table = pd.DataFrame(X, columns=[f"{c}x" for c in "abcdefghijklmnopqrst"])
    page = show(
        mt.analyze(table.assign(sample=[f"S{k}" for k in range(100)]), names="sample", resamples=0)
    )
    page.mouse.move(*place(page, 5))
    assert "rx: 40" in page.inner_text("#tip")
    with page.expect_download() as download:
        page.click("#download")
    assert list(pd.read_csv(download.value.path()).columns[:3]) == ["row", "sample", "cluster"]


@pytest.mark.parametrize(
    ("count", "drawn", "note"), [(19, 19, ""), (40, 40, ""), (60, 48, "48 of its 60 molecules")]
)
def test_a_series_is_drawn_whole_or_says_how_much_is(show, count, drawn, note):
    smiles = ["C" * (8 + k) + "O" for k in range(count)]
    page = show(
        mt.analyze(
            {"smiles": [*smiles, "c1ccccc1"]}, smiles="smiles", method="butina", similarity=0.5
        )
    )
    page.click("#legend button >> nth=0")
    assert page.locator("#molecules figure:not(.core) img").count() == drawn
    assert note[1:] in page.inner_text("#molecules")


def test_among_many_dots_the_one_under_the_pointer_is_named(show):
    X = np.random.default_rng(0).random((20_000, 2)) * [60, 170]
    page = show(mt.analyze({"lat": X[:, 0], "lon": X[:, 1]}, metric="haversine", height=50))
    for row in (5, 19_999):
        page.mouse.move(*place(page, row))
        page.keyboard.down("Control")
        page.mouse.wheel(0, -1000)
        page.keyboard.up("Control")
        page.mouse.move(*place(page, row), steps=2)
        expect(page.locator("#tip p").first).to_have_text(f"row {row}")
        page.click("#zoom-all")


def test_molecules_are_drawn(show):
    page = show(
        mt.analyze({"smiles": ["CCCCO", "CCCCCO", "c1ccccc1O"]}, smiles="smiles", similarity=0.5)
    )
    page.click("#legend button >> nth=0")
    images = page.locator("#molecules figure:not(.core) img")
    assert images.evaluate_all(
        "all => Promise.all(all.map(i => i.decode().then(() => i.naturalWidth)))"
    ) == [200, 200]


def test_a_saved_tree_has_a_legend_and_no_map(show, result):
    page = show(mt.analyze(result.tree, method="hdbscan"))
    page.click("#legend button >> nth=1")
    assert not page.is_visible("#map")


def downloaded(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return Path(download.value.path())


def test_each_figure_saves_as_it_is_shown_with_its_key(show, birds):
    page = show(birds)
    page.mouse.click(*place(page, 0), button="right")
    assert page.inner_text("#chosen-title") == "Rows"
    svg = ElementTree.parse(downloaded(page, ".chart [data-format=svg]")).getroot()
    assert "Cluster 1: Gentoo" in "".join(svg.itertext()) and len(svg) > 342
    page.select_option("#colour", label="island")
    assert "Torgersen" in downloaded(page, ".chart [data-format=svg]").read_text()
    page.click("#legend button >> nth=1")
    tree = "figure[data-name=dendrogram]:visible"
    assert 'opacity="0.15"' in downloaded(page, f"{tree} [data-format=svg]").read_text()
    for part in (".chart", tree):
        with downloaded(page, f"{part} [data-format=png]").open("rb") as file:
            pixels = imread(file)
        assert pixels.shape[1] > 1000 and pixels.std() > 0.01


def test_names_are_typed_and_downloaded_for_the_command(show, birds, cli, penguins):
    page = show(birds)
    for cluster, name in enumerate(["small", '=big, "blue"', "small"]):
        page.click(f"#legend button >> nth={cluster}")
        page.fill("#name", name)
    page.reload()
    expect(page.locator("#chosen-title")).to_have_text("Cluster 2: small")
    assert '=big, "blue"' in page.inner_text("#legend")
    shutil.copy(downloaded(page, "#download-names"), "names.csv")
    assert cli.json("cluster", penguins, "--rename", "names.csv")["names"] == [
        "small",
        '=big, "blue"',
    ]


def test_the_legend_stays_short_among_many_groups(show):
    page = show(mt.analyze(np.arange(50_000.0) * 3, height=2))
    page.evaluate("explorer.state.toggleRow(40_000)")
    assert page.locator("#legend li").count() <= 600
    expect(page.locator("#legend li.chosen")).to_be_in_viewport()


def test_a_term_lies_within_one_cell_and_keeps_its_punctuation(show):
    table = pd.DataFrame({"v": np.random.default_rng(0).normal(size=2000), "region": "South"})
    table = table.assign(area="North-Apulia", note="I can take it", ID=np.arange(2000) + 300)
    table.loc[5, "area"], table.loc[6, "note"] = "South-Apulia", "I can't take it"
    table.loc[8, "note"] = "it can take I"
    page = show(mt.analyze(table, resamples=0))
    queries = {"South-Apulia": 5, "can't": 6, '"it can"': 8, "row 1,781": 1781, "ID 307": 7}
    for query, row in queries.items():
        page.fill("#search", query)
        assert page.locator("#rows tbody td:first-child").all_inner_texts() == [str(row)]


def test_a_smiles_finds_only_its_molecule_which_goes_by_its_name(show):
    table = {"smiles": ["C1CCCCC1O", "c1ccccc1O", "Cc1ccccc1O"], "label": ["a", "phenol", "c"]}
    page = show(mt.analyze(table, smiles="smiles", names="label", similarity=0.9))
    page.fill("#search", "c1ccccc1O")
    assert page.inner_text("#found") == "1 row found" and "phenol" in page.inner_text("#legend")
    page.click("#legend button")
    assert "phenol (row 1)" in page.inner_text("#molecules")


def test_a_cluster_under_a_search_says_how_much_of_it_matches(show, birds):
    page = show(birds)
    page.click("#legend button >> nth=1")
    page.fill("#search", "dream")
    assert page.inner_text("#chosen-title") == "Rows"
    page.click("#legend button:has-text('Adelie')")
    assert re.fullmatch(rf"\d+ of {birds.sizes[0]} rows match", page.inner_text("#listed"))
    page.click("#show-all")
    assert len(pd.read_csv(downloaded(page, "#download"))) == birds.sizes[0]


def test_a_choice_moves_nothing_and_back_undoes_it(show, birds):
    page = show(birds)
    line = page.locator("#rows tbody tr >> nth=3")
    line.scroll_into_view_if_needed()
    before = page.locator(".tall").bounding_box()["y"]
    line.locator("button").click()
    assert page.locator(".tall").bounding_box()["y"] == pytest.approx(before, abs=2)
    expect(page.locator("#rows tr.chosen button")).to_be_focused()
    page.evaluate("explorer.state.toggleRow(140)")
    expect(page.locator("#rows tr.chosen")).to_have_count(1)
    at = place(page, 140)
    page.press("#map", "+")
    assert place(page, 140) == pytest.approx(at, abs=1)
    page.go_back()
    page.go_back()
    expect(page.locator("#chosen-title")).to_have_text("Rows")


def test_the_page_has_the_figures_of_the_profiles_and_the_scores(show, birds):
    page = show(birds)
    page.click("#legend button >> nth=2")
    lines = birds.profiles().query("cluster == 2").head(12)
    shown = page.locator("#profile div").all_inner_texts()
    assert [text.split("\n")[0].split(":")[0] for text in shown] == lines.column.tolist()
    length = lines.query("column == 'bill_length_mm'").iloc[0]
    assert f"{length.value:.3g} against {length.rest:.3g}" in page.inner_text("#profile")
    listed = page.locator("[data-outlier]:visible button").all_inner_texts()
    furthest = birds.to_frame().outlier_score.nlargest(3).index
    assert [text.split()[1] for text in listed] == list(map(str, furthest))


def test_wide_screens_are_used_and_a_phone_names_the_columns(show):
    X = np.random.default_rng(0).normal(size=(60, 20)) + 9 * (np.arange(60) % 2)[:, None]
    table = pd.DataFrame(X, columns=[f"{c}x" for c in "abcdefghijklmnopqrst"])
    texts = [f"message {k} asks where the new card could be after two weeks" for k in range(60)]
    page = show(mt.analyze(table.assign(text=texts), resamples=0))
    page.set_viewport_size({"width": 1920, "height": 1000})
    assert page.locator(".tall").bounding_box()["width"] > 1800
    assert_fits_a_phone(page)
    box = page.locator("#rows tbody td:has-text('message 0')").bounding_box()
    assert box["x"] + box["width"] <= 390
    assert len(re.findall(r"\b[a-t]x\b", page.text_content("[data-name=heatmap] .narrow"))) >= 10
