import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import mergetree as mt

EVIL = "</script><script>alert(1)</script><img src=x> $x^$"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "The page's tests need Chromium. Install it, or deselect tests/report."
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
    assert len([url for url in requests if not url.startswith(("data:", "blob:"))]) == 1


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
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") == "download"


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
    ("count", "drawn", "note"), [(19, 19, ""), (40, 7, "7 of its 40 molecules")]
)
def test_a_series_is_drawn_whole_or_says_how_much_is(show, count, drawn, note):
    smiles = ["C" * (8 + k) + "O" for k in range(count)]
    page = show(
        mt.analyze(
            {"smiles": [*smiles, "c1ccccc1"]}, smiles="smiles", method="butina", similarity=0.5
        )
    )
    page.click("#legend button >> nth=0")
    assert page.locator("#molecules img").count() in (drawn, drawn - bool(note))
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
    images = page.locator("#molecules img")
    assert images.evaluate_all(
        "all => Promise.all(all.map(i => i.decode().then(() => i.naturalWidth)))"
    ) == [200, 200]


def test_a_saved_tree_has_a_legend_and_no_map(show, result):
    page = show(mt.analyze(result.tree, method="hdbscan"))
    page.click("#legend button >> nth=1")
    assert not page.is_visible("#map")
