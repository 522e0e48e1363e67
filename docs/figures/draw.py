"""Draw the manual's figures. Run it from the root of the repository; it needs Chromium."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import mergetree as mt

HERE = Path(__file__).parent
PENGUINS = pd.read_csv("examples/penguins.csv").dropna(subset="body_mass_g")
BILL, FLIPPER = "bill_length_mm", "flipper_length_mm"


def panels(*titles):
    figure = Figure((3.6 * max(len(titles), 1.7), 3.3), layout="constrained")
    axes = figure.subplots(1, len(titles), squeeze=False)[0]
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, fontsize=11)
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def dots(ax, x, y, labels):
    ax.scatter(x, y, 9, [mt.plot.cluster_color(label) for label in labels], linewidths=0)
    ax.set(xlabel=getattr(x, "name", None), ylabel=getattr(y, "name", None))


def shaded(ax, x, y, values, label):
    ax.figure.colorbar(ax.scatter(x, y, 12, values, linewidths=0), label=label)
    ax.set(xlabel=x.name, ylabel=y.name)


def tree():
    X = np.random.default_rng(3).normal(size=(24, 2)) + np.repeat([[0, 0], [7, 1], [3, 8]], 8, 0)
    left, right = panels("The minimum spanning tree", "Its dendrogram, cut into three")
    labels = mt.cluster_tree(X).cut(n_clusters=3)
    mt.plot.spanning_tree(mt.spanning_tree(X), X, labels, ax=left)
    return mt.plot.dendrogram(mt.cluster_tree(X), labels, ax=right)


def levels():
    axes = panels("Level 0", "Level 1, the default", "Level 2")
    for ax, labels in zip(axes, mt.analyze(PENGUINS).clustering.levels, strict=False):
        dots(ax, PENGUINS[FLIPPER], PENGUINS[BILL], labels)
    return ax


def evidence():
    cloud, side = np.random.default_rng(0).normal(size=(2, 1200)), np.arange(1200) % 2
    axes = panels("A gap: two clusters", "A dip: two clusters", "Neither: one cluster")
    for ax, apart in zip(axes, (9, 4.5, 1.5), strict=True):
        X = np.column_stack([cloud[0] + apart * side, cloud[1]])
        dots(ax, *X.T, mt.find_clusters(X).labels)
        ax.set(xticks=[], yticks=[], xlim=(apart / 2 - 8, apart / 2 + 8), ylim=(-6, 6))
    return ax


def confidence():
    rows, (left, right) = mt.analyze(PENGUINS).to_frame(), panels("Clusters", "Confidence")
    dots(left, rows[FLIPPER], rows[BILL], rows.cluster)
    shaded(right, rows[FLIPPER], rows[BILL], rows.confidence, "confidence")
    return right


def certificate():
    found = mt.analyze(PENGUINS).clustering
    proof = mt.certify(found.tree, column_errors=[0.05, 0.05, 0.5, 12.5])
    return mt.plot.dendrogram(found.tree, found.labels, certificate=proof, ax=panels("")[0])


def mergegram():
    points, (left, right) = [0, 1, 3, 7, 10], panels("The dendrogram", "The mergegram")
    mt.plot.dendrogram(mt.cluster_tree(points), names=points, ax=left)
    return mt.plot.mergegram(mt.cluster_tree(points), ax=right)


def modes():
    flippers = PENGUINS[FLIPPER]
    return mt.plot.density(mt.density_tree(flippers), flippers, names=[FLIPPER], ax=panels("")[0])


def spectra():
    rows = mt.analyze("examples/meats_nir.csv", transform="snv", map="components").to_frame()
    shaded(ax := panels("")[0], rows.map_x, rows.map_y, rows.fat, "fat, %")
    return ax


def photograph(name, result):
    with TemporaryDirectory() as folder, sync_playwright() as driver:
        result.to_html(path := Path(folder, "page.html"))
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(path.as_uri())
        page.wait_for_timeout(1000)
        page.screenshot(path=HERE / f"{name}.png")


if __name__ == "__main__":
    for draw in (tree, levels, evidence, confidence, certificate, mergegram, modes, spectra):
        draw().figure.savefig(HERE / f"{draw.__name__}.png", dpi=100)
    photograph("report", mt.analyze("examples/penguins.csv"))
    beside = {"metadata": "examples/banking_messages.csv"}
    photograph("topics", mt.analyze("examples/banking_embeddings.npy", **beside))
