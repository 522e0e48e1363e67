import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import mergetree as mt

EVIL = "</script><script>alert(1)</script><img src=x> $x^$"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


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
    assert page.inner_text("h1") == "3 clusters."
    page.mouse.move(*place(page, 7))
    assert page.inner_text("#tip").startswith(f"7 {EVIL} (row 7)")
    assert not page.query_selector("img, b")
    assert "secret" not in page.inner_text("#rows")


def test_choosing_a_cluster_marks_it_and_lists_its_members(show, result):
    page = show(result)
    page.mouse.click(*place(page, 0))
    for figure in page.query_selector_all(".figures figure"):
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
    page.fill("#filter", "33 <")
    expect(page.locator("#rows tbody tr")).to_have_count(1)
    page.keyboard.press("Escape")
    assert not page.query_selector(".dimmed")


def test_search_outliers_levels_and_colours(show, result):
    page = show(result)
    page.fill("#search", "41 </SCRIPT")
    assert page.inner_text("#found") == "1 row found"
    page.click("[data-outlier='0']")
    assert "high y" in page.inner_text("#caption")
    page.select_option("#colour", label="<b>")
    assert EVIL in page.inner_text("#key")
    page.select_option("#level", index=0)
    expect(page.locator("#legend li")).to_have_count(len(set(result.clustering.levels[0])))


def test_the_keyboard_reaches_everything(show, result):
    page, reached = show(result), set()
    controls = page.locator("button:visible, select:visible, input:visible, canvas")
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


def test_a_phone_shows_legible_text_and_nothing_beyond_its_width(show, result):
    page = show(result)
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    sizes = page.locator("svg text").evaluate_all(
        "all => all.map(t => parseFloat(getComputedStyle(t).fontSize) * "
        "Math.hypot(t.getScreenCTM().a, t.getScreenCTM().b))"
    )
    assert min(sizes) >= 10


def test_among_many_dots_the_one_under_the_pointer_is_named(show):
    X = np.random.default_rng(0).random((20_000, 2)) * [60, 170]
    page = show(mt.analyze({"lat": X[:, 0], "lon": X[:, 1]}, metric="haversine", height=50))
    for row in (5, 19_999):
        page.mouse.move(*place(page, row))
        page.mouse.wheel(0, -1000)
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
