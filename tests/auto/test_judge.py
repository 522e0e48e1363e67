"""The judge's parts, each against a slow and obvious twin."""

import json
import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import squareform
from scipy.special import expit, logit
from sklearn.neighbors import kneighbors_graph

from benchmarks.cases import LabelledSet
from fitting import network, reviewing, training
from fitting.examples import Example, folds_of
from mergetree.auto import groups, pairs
from mergetree.auto.hierarchy import consensus, hierarchy_of
from mergetree.auto.joining import Merges, join
from mergetree.auto.judge import Judges, _read, fitted_judges
from mergetree.auto.measurements import NAMES
from mergetree.methods.auto import proposals_of
from mergetree.methods.problem import Problem
from mergetree.neighbours.graph import summed_edges
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import make_space
from mergetree.spanning.graph import fill_lists_by_paths
from tests.strategies import generators


def proposals_for(X):
    with Pool(1) as pool:
        return proposals_of(Problem(make_space(X, "euclidean", None, pool)), pool)[0]


class Twin:
    """Each measurement, straight from the rows of a smaller group a and a larger group b."""

    def __init__(self, view, a, b):
        self.view, self.a, self.b, self.both = view, a, b, (a, b)
        self.X, self.W = view.points[:, : view.n_axes], view.matrix.toarray()
        self.lengths = view._replace(graph=view.graph._replace(data=view.lengths)).matrix.toarray()
        self.shares = np.array([len(a), len(b)]) / (len(a) + len(b))
        self.samples = [rows[: groups.SAMPLED] for rows in self.both]
        self.centres = [self.X[rows].mean(axis=0) for rows in self.both]
        self.apart = np.linalg.norm(self.centres[1] - self.centres[0])
        self.line = (self.centres[1] - self.centres[0]) / self.apart
        self.along = [np.array([self.place(row, k) for row in self.samples[k]]) for k in (0, 1)]
        self.within = self.shares @ [each.var() for each in self.along]
        self.offset = self.along[1].mean() - self.along[0].mean()
        self.deviation = math.sqrt(self.within + self.shares.prod() * self.offset**2)
        self.variance = self.shares @ [self.X[rows].var(axis=0).sum() for rows in self.both]
        self.cut = self.W[np.ix_(a, b)].sum()
        self.links = [(i, j) for i in a for j in b if self.W[i, j]]
        self.power = min(view.context.dimension, 4)

    def place(self, row, side):
        """By how much nearer a row is to one centre, if it is left out of its own."""
        squares = [
            ((self.X[row] - self.X[rows[rows != row]].mean(axis=0)) ** 2).sum()
            if len(rows) > 1
            else ((self.X[row] - self.X[rows[0]]) ** 2).sum()
            for rows in self.both
        ]
        return (squares[0] - squares[1]) / (2 * self.apart)

    def nearest_pair(self):
        def nearest(rows, row):
            return rows[np.linalg.norm(self.X[rows] - self.X[row], axis=1).argmin()]

        near = nearest(
            self.samples[0], nearest(self.samples[1], self.samples[0][self.along[0].argmax()])
        )
        return near, nearest(self.samples[1], near)

    def least(self, of_link):
        if self.links:
            return min(of_link(i, j, self.lengths[i, j]) for i, j in self.links)
        return of_link(*self.nearest_pair(), self.gap_length())

    def gap_length(self):
        return math.log(math.dist(*self.X[list(self.nearest_pair())]))

    def saddle_height(self):
        smoothed = self.view.smoothed
        height = self.least(lambda i, j, _: max(smoothed[i], smoothed[j]))
        return height if self.links else max(height, self.gap_length())

    def step(self):
        steps = np.abs(self.view.steps[:, : len(self.line)] @ self.line)
        return self.shares @ [steps[rows].mean() for rows in self.samples]

    def covariance(self, rows):
        return np.atleast_2d(np.cov(self.X[rows, : groups.SHAPE_AXES].T, ddof=0))

    def size(self):
        return math.log(len(self.a))

    def outflow(self):
        return math.log((self.cut + 0.5) / (self.W[self.a].sum() + 0.5))

    def affinity(self):
        volumes = np.array([self.W[rows].sum() + 0.5 for rows in self.both])
        total = len(self.X) * volumes.sum() / (len(self.a) + len(self.b))
        return math.log((self.cut + 0.5) * total / volumes.prod())

    def loyalty(self):
        return (self.cut + 0.25) / (np.delete(self.W[self.a], self.a, axis=1).sum() + 0.5)

    def leak(self):
        inside = self.W[np.ix_(*[np.concatenate(self.both)] * 2)]
        part = (inside[: len(self.a)].sum() + 0.1) / (inside.sum() + 0.2)
        density = (4 * part * (1 - part)) ** 0.8 / math.sqrt(2 * math.pi) / self.deviation
        return math.log((self.cut + 0.5) / (inside.sum() / 2 * self.step() * density + 0.5))

    def stride(self):
        return math.log(self.step() / self.deviation + 1e-4)

    def separation(self):
        return math.asinh(self.offset / math.sqrt(self.within))

    def distance_in_widths(self):
        return math.log(self.apart / math.sqrt(self.variance))

    def distance(self):
        return math.log(self.apart)

    def width(self):
        return math.log(self.variance) / 2

    def balance(self):
        return math.log(self.along[0].var() / self.within + 1e-3) / 2

    def elongation(self):
        return math.log(self.within / self.variance + 1e-4)

    def dip(self):
        stations = np.linspace(self.along[0].mean(), self.along[1].mean(), pairs.STATIONS)
        width = max(0.8 * math.sqrt(self.within), abs(self.offset) / 5)
        kernel = (1 - ((np.concatenate(self.along) - stations[:, None]) / width) ** 2).clip(0)
        counts = [len(each) for each in self.samples]
        weights = np.repeat([len(self.a) / counts[0], len(self.b) / counts[1]], counts)
        density, variance, dips = kernel @ weights, kernel @ weights**2, []
        for k in range(1, pairs.STATIONS - 1):
            peaks = density[:k].argmax(), k + 1 + density[k + 1 :].argmax()
            peak = min(reversed(peaks), key=density.__getitem__)
            error = math.sqrt(variance[peak] + variance[k] + 1)
            dips.append(
                ((density[k] + 1) / (density[peak] + 1), (density[peak] - density[k]) / error)
            )
        return math.asinh(min(dips, key=lambda each: each[0])[1])

    def gap(self):
        usual = max(self.view.sparsity[rows].mean() for rows in self.both)
        return math.asinh(2 * max(self.gap_length() - usual, -2))

    def shortest_link(self):
        return math.asinh(
            2 * self.least(lambda i, j, length: length - self.view.reach[[i, j]].max())
        )

    def sure_saddle(self):
        fall = self.saddle_height() - max(self.view.smoothed[rows].mean() for rows in self.both)
        return math.asinh(self.power * fall * math.sqrt(len(self.a)) / 3)

    def shape_gain(self):
        own = [self.covariance(rows) for rows in self.both]
        pooled = self.shares[0] * own[0] + self.shares[1] * own[1]
        axes = len(pooled)
        pooled += np.eye(axes) * np.trace(pooled) * (1 / (len(self.a) + len(self.b)) + 1e-3 / axes)
        logs = [
            np.linalg.slogdet((len(rows) * each + 2 * axes * pooled) / (len(rows) + 2 * axes))[1]
            for rows, each in zip(self.both, own, strict=True)
        ]
        return math.asinh(4 * (np.linalg.slogdet(pooled)[1] - self.shares @ logs))

    def cosine(self, X=None):
        first, second = ((self.X if X is None else X)[rows].mean(axis=0) for rows in self.both)
        return first @ second / np.linalg.norm(first) / np.linalg.norm(second)

    def neighbour_cosine(self):
        walk = self.W / self.W.sum(axis=1, keepdims=True)
        return self.cosine(walk @ walk @ self.X)

    def share(self, side):
        return math.log(len(self.both[side]) / len(self.X))

    def unevenness(self, side):
        return math.asinh(self.power * self.view.sparsity[self.both[side]].std())

    def thickness(self, side):
        values = np.linalg.eigvalsh(self.covariance(self.both[side]))
        return math.log(values.sum() ** 2 / (values**2).sum())

    def pointings(self, side):
        """Several links can tie as the best crossing, and each gives its own value."""
        smoothed, height = self.view.smoothed, self.saddle_height()
        best = [link for link in self.links if smoothed[list(link)].max() == height]
        for ends in best or [self.nearest_pair()]:
            weights, centres = [], []
            for rows, end in zip(self.samples, ends, strict=True):
                squares = ((self.X[rows] - self.X[end]) ** 2).sum(axis=1)
                weights.append((1 - squares / (pairs.PATCH * math.exp(smoothed[end])) ** 2).clip(0))
                centres.append((weights[-1] @ self.X[rows] + self.X[end]) / (weights[-1].sum() + 1))
            line = (centres[1] - centres[0]) / math.dist(*centres)
            offsets = self.X[self.samples[side]] - centres[side]
            total = weights[side] @ (offsets**2).sum(axis=1)
            yield math.log(weights[side] @ (offsets @ line) ** 2 / (total + pairs.TINY) + 1e-3)

    def saddle(self, side):
        fall = self.saddle_height() - self.view.smoothed[self.both[side]].mean()
        return math.asinh(2 * self.power * fall)

    def prominence(self, side):
        height = self.least(lambda i, j, length: max(length, *self.view.reach[[i, j]]))
        return math.asinh(self.power * (height - self.view.reach[self.both[side]].mean()))


def members_of_nodes(pieces, merges):
    members = [np.flatnonzero(pieces == piece) for piece in range(pieces.max() + 1)]
    for a, b in merges.nodes:
        members.append(np.union1d(members[a], members[b]))
    return members


@pytest.mark.parametrize(("d", "apart"), [(2, 4), (2, 30), (20, 5)])
def test_each_measurement_equals_its_twin(d, apart):
    X = np.random.default_rng(0).normal(size=(520, d))
    X[:, 0] += apart * np.repeat([0, 1, 2], [260, 200, 60])
    run = proposals_for(X).runs[0]
    merges, judged_pairs = join(*run, fitted_judges().first, 10_000)
    members = members_of_nodes(run.pieces, merges)
    chosen = [0, 1, len(judged_pairs.nodes) // 2, *range(-6, 0)]
    for (a, b), values in zip(judged_pairs.nodes[chosen], judged_pairs.values[chosen], strict=True):
        twin = Twin(run.view, members[a], members[b])
        for name, value in list(zip(NAMES, values, strict=True))[len(run.view.context) :]:
            method, _, side = name.partition(" of the ")
            sides = [["smaller", "larger"].index(side)] if side else []
            expected = (
                [*twin.pointings(*sides)]
                if method == "pointing"
                else [getattr(twin, method)(*sides)]
            )
            assert any(value == pytest.approx(each, abs=1e-6) for each in expected), name


def test_the_context_knows_the_dimension_and_a_lattice():
    random = np.random.default_rng(0)
    line, cube = (proposals_for(random.random((2000, d))).runs[0].view for d in (1, 3))
    assert (line.context.dimension, cube.context.dimension) == pytest.approx((1, 3), abs=0.3)
    assert (line.context.rank, cube.context.rank) == pytest.approx((1, 3), abs=0.05)
    even = np.arange(500) + random.normal(0, 0.01, 500)
    assert proposals_for(even).runs[0].view.context.roughness < 0.6 * line.context.roughness
    W = cube.matrix.toarray()
    walks = W[:300] @ W
    assert cube.context.closure == pytest.approx(walks[W[:300] > 0].sum() / walks.sum())


def test_each_merge_has_the_chance_that_the_weights_give_its_pair():
    run = proposals_for(np.random.default_rng(0).normal(size=(400, 5))).runs[0]
    judge = fitted_judges().first
    merges, judged_pairs = join(*run, judge, 10_000)
    scores = ((judged_pairs.values - judge.mean) / judge.deviation).clip(-5, 5)
    odds = (scores @ judge.hidden + judge.hidden_bias).clip(
        0
    ) @ judge.output + scores @ judge.direct
    p_same = dict(
        zip(map(tuple, judged_pairs.nodes), 1 / (1 + np.exp(-odds - judge.bias)), strict=True)
    )
    assert len(merges.nodes) == run.pieces.max()
    assert merges.p_same == pytest.approx([p_same[a, b] for a, b in merges.nodes])
    assert merges.p_same[0] == pytest.approx(max(list(p_same.values())[: len(run.pairs)]))


def random_hierarchy(random, n, count):
    pieces = random.permutation(np.arange(n) % count)
    left, nodes = list(range(count)), []
    for merge in range(count - 1):
        nodes.append([left.pop(random.integers(len(left))) for _ in range(2)])
        left.append(count + merge)
    merges = Merges(np.array(nodes, np.intp).reshape(-1, 2), random.random(count - 1))
    return pieces, merges


def p_same_between_rows(hierarchy):
    low, high = np.minimum.outer(*[hierarchy.pieces] * 2), np.maximum.outer(*[hierarchy.pieces] * 2)
    return np.vectorize(lambda a, b: hierarchy.p_same[a:b].min(initial=1))(low, high)


@given(generators, st.integers(1, 12))
def test_a_hierarchy_gives_two_rows_the_least_chance_below_their_merge(random, count):
    pieces, merges = random_hierarchy(random, 30, count)
    members, expected = members_of_nodes(pieces, merges), np.ones((30, 30))
    for (a, b), chance in zip(merges.nodes, merges.p_same, strict=True):
        least = min(chance, *(expected[np.ix_(members[k], members[k])].min() for k in (a, b)))
        expected[np.ix_(members[a], members[b])] = expected[np.ix_(members[b], members[a])] = least
    hierarchy = hierarchy_of(pieces, merges)
    assert (p_same_between_rows(hierarchy) == expected).all()
    labels = hierarchy.seeds(np.flatnonzero(hierarchy.p_same < 0.3))[hierarchy.pieces]
    assert ((labels[:, None] == labels) == (expected >= 0.3)).all()


@settings(max_examples=20)
@given(generators)
def test_the_consensus_is_average_linkage_of_the_mean_odds(random):
    runs = [hierarchy_of(*random_hierarchy(random, 9, 9)) for _ in range(12)]
    mean = expit(
        np.mean([logit(p_same_between_rows(each).clip(1e-4, 0.95)) for each in runs], axis=0)
    )
    found = p_same_between_rows(consensus(np.arange(9), runs, Pool(1)))
    expected = 1 - cophenet(linkage(squareform(1 - mean, checks=False), "average"))
    assert squareform(found, checks=False) == pytest.approx(expected, abs=1e-6)


def test_sums_between_groups_against_a_product():
    random = np.random.default_rng(0)
    weights = random.random((40, 40)) * (random.random((40, 40)) < 0.1)
    labels = random.choice([0, 1, 3, 7], 40)
    members = np.eye(8)[labels]
    found = csr_array(tuple(summed_edges(csr_array(weights), labels)), (8, 8))
    np.testing.assert_allclose(found.toarray(), members.T @ weights @ members)


@given(generators)
def test_short_lists_are_filled_by_the_shortest_paths(random):
    graph = kneighbors_graph(random.random((40, 2)), 2, mode="distance")
    given = graph.maximum(graph.T).toarray()
    given[given == 0] = np.inf
    neighbours = given.argsort(axis=1)[:, :18].astype(np.int32)
    distances = np.take_along_axis(given, neighbours, 1)
    neighbours = np.where(distances < np.inf, neighbours, np.arange(40, dtype=np.int32)[:, None])
    fill_lists_by_paths(neighbours, distances)
    assert distances == pytest.approx(np.sort(dijkstra(graph, directed=False))[:, 1:19])


def test_a_refit_learns_and_is_written_as_the_package_reads_it(monkeypatch):
    monkeypatch.setattr(network, "_STEPS", 400)
    random, classes = np.random.default_rng(0), np.arange(600) % 6
    X = random.normal(size=(600, 2)) + 7 * np.column_stack(divmod(classes, 3))
    example = Example(LabelledSet("blobs", X, classes, "euclidean"), "mixture")
    proposals = training.opened(example)[2]
    first = network.fit(
        training.pairs_met(example, proposals, training.first_judge()), training.INPUTS
    )
    assert (proposals.first_look(first, Pool(1)).p_same < 0.5).sum() == 5
    looked = reviewing.looked_at(example, first)
    met = reviewing.pairs_reviewed(looked, example.kind, reviewing.trusting_judge())
    review = network.fit(met, reviewing.INPUTS)
    assert (proposals.judged_by(Judges(first, review), Pool(1)).p_same < 0.5).sum() == 5
    saved = json.loads(json.dumps(network.as_dict(review, reviewing.INPUTS)))
    assert all(map(np.array_equal, _read(saved, reviewing.INPUTS.names), review))


def test_relatives_are_left_out_together():
    relatives = ["omics_sc_a", "omics_sc_b"], ["digits", "mnist", "image_usps"]
    folds = folds_of([*relatives[0], *relatives[1], "iris", "wine", "text_a"])
    assert all(folds[a] == folds[b] for names in relatives for a, b in combinations(names, 2))
    assert len(set(folds.values())) > 2


def test_a_wider_gap_or_fewer_links_never_speak_for_one_class():
    judge = fitted_judges().first
    for name, sign in {"gap": -1, "dip": -1, "separation": -1, "leak": 1, "outflow": 1}.items():
        place = NAMES.index(name)
        assert (
            sign * np.append(judge.hidden[place] * judge.output, judge.direct[place]) >= 0
        ).all()
