"""Filtering, two-slice marginals, path samples and the k best paths, against enumeration."""

from collections import Counter

import numpy as np
import pytest
from networks import build_interspersing_network, build_random_network, enumerate_joint
from scipy.stats import chi2

from sketchpgm.dbn import Evidence, ImpossibleEvidence, Network, Table, get_engine, prev
from sketchpgm.errors import LimitError, NetworkError

COMPILED = get_engine("compiled")
QUERIES = {
    "filter": lambda engine, *arguments: engine.filter_states(*arguments),
    "pairs": lambda engine, *arguments: engine.compute_two_slice_marginals(*arguments),
    "samples": lambda engine, *arguments: engine.sample_paths(*arguments, 2),
    "top": lambda engine, *arguments: engine.find_top_paths(*arguments, 2),
}


class Problem:
    """A random network and evidence, with the enumerated joint. Seed 0 gives a chain with hubs."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.frame_count = 1 + seed % 4
        if seed == 0:
            self.network, self.names = build_interspersing_network(3, [(0, 1)], 2), ("END", "MUX")
            self.frame_count, observed_names = 2, ""
            assert self.network.compile().transitions.hub_count
        else:
            self.network, self.names, observed_names = build_random_network(seed), ("C", "A"), "YB"
        self.chain, truth = self.network.compile(), self.network.sample(self.frame_count, seed)
        observed = {
            name: np.where(rng.random(self.frame_count) < 0.5, truth[name], -1)
            for name in observed_names
        }
        shape = [len(self.network.get_node(name).states) for name in self.names]
        soft = {self.names: rng.normal(size=(self.frame_count, *shape))}
        final = {"A": [int(truth["A"][-1])]} if seed % 3 else {}
        self.evidence = Evidence(observed, soft, final)
        self.joint, self.axes = enumerate_joint(
            self.network, self.frame_count, observed, soft, final
        )

    def get_path_index(self, path):
        return tuple(int(path[name][frame]) for name, frame in self.axes)


def marginalize(joint, axes, retained_axes):
    return np.einsum(joint, range(joint.ndim), [*map(axes.index, retained_axes)]) / joint.sum()


@pytest.fixture(scope="module", params=range(12))
def problem(request):
    return Problem(request.param)


def test_filtering_equals_enumeration_of_each_prefix(engine, problem):
    evidence, names = problem.evidence, problem.names
    filtered = engine.filter_states(problem.chain, evidence)
    restricted = engine.filter_states(problem.chain, evidence, over=names)
    for length in range(1, problem.frame_count + 1):
        joint, axes = enumerate_joint(
            problem.network,
            length,
            {name: values[:length] for name, values in evidence.observed.items()},
            {names: evidence.soft[names][:length]},
            evidence.final if length == problem.frame_count else {},
        )
        expected = marginalize(joint, axes, [(name, length - 1) for name in names])
        np.testing.assert_allclose(filtered[names][length - 1], expected, atol=1e-12)
        np.testing.assert_allclose(restricted[names][length - 1], expected, atol=1e-12)
    assert filtered.log_likelihood == pytest.approx(np.log(problem.joint.sum()))


def test_two_slice_marginals_equal_enumeration(engine, problem):
    pairs = engine.compute_two_slice_marginals(problem.chain, problem.evidence, problem.names)
    assert len(pairs) == problem.frame_count - 1
    for t, actual in enumerate(pairs):
        retained_axes = [(name, frame) for frame in (t, t + 1) for name in problem.names]
        expected = marginalize(problem.joint, problem.axes, retained_axes)
        np.testing.assert_allclose(actual, expected, atol=1e-12)


@pytest.mark.parametrize("path_count", [1, 7, 300])
def test_top_paths_are_the_largest_entries_of_the_joint(engine, problem, path_count):
    paths = engine.find_top_paths(problem.chain, problem.evidence, path_count)
    indices = [problem.get_path_index(path) for path in paths]
    expected = np.sort(problem.joint[problem.joint > 0])[::-1][:path_count]
    assert len(set(indices)) == len(paths) == len(expected)
    np.testing.assert_allclose([problem.joint[index] for index in indices], expected)
    np.testing.assert_allclose([path.log_probability for path in paths], np.log(expected))


def test_sampled_paths_have_the_enumerated_frequencies(engine, problem):
    path_count = 1500
    paths = engine.sample_paths(problem.chain, problem.evidence, path_count, seed=1)
    counts = Counter(path.states.tobytes() for path in paths)
    observed_counts, expected_counts = np.zeros((2, problem.joint.size))
    expected_counts += path_count * problem.joint.ravel() / problem.joint.sum()
    for key, path in {path.states.tobytes(): path for path in paths}.items():
        index = problem.get_path_index(path)
        assert abs(path.log_probability - np.log(problem.joint[index])) < 1e-9
        observed_counts[np.ravel_multi_index(index, problem.joint.shape)] = counts[key]
    is_frequent = expected_counts >= 5
    terms = (observed_counts - expected_counts)[is_frequent] ** 2 / expected_counts[is_frequent]
    assert terms.sum() < chi2.isf(1e-4, is_frequent.sum())


@pytest.mark.parametrize("seed", range(1, 9))
def test_observation_posteriors_equal_enumeration(engine, seed):
    problem = Problem(seed)
    evidence, network = problem.evidence, problem.network
    actual = engine.posteriors(problem.chain, evidence)["Y", "A"]
    for t, known_state in enumerate(evidence.observed["Y"]):
        for state in range(3):
            values = evidence.observed["Y"].copy()
            values[t] = state
            observed = {**evidence.observed, "Y": values}
            joint, axes = enumerate_joint(
                network, len(values), observed, evidence.soft, evidence.final
            )
            expected = np.einsum(joint, range(joint.ndim), [axes.index(("A", t))])
            expected *= (known_state in (-1, state)) / problem.joint.sum()
            np.testing.assert_allclose(actual[t, state], expected, atol=1e-12)


def test_seed_determines_the_samples():
    problem = Problem(3)
    first, repeated, other = (
        [path.states.tolist() for path in COMPILED.sample_paths(problem.chain, evidence, 9, seed)]
        for evidence, seed in zip([problem.evidence] * 3, (0, 0, 1), strict=True)
    )
    assert first == repeated != other


def test_long_sequence_with_hubs_agrees_with_the_smoother():
    network = build_interspersing_network(5, [(0, 4)])
    chain, values = network.compile(), network.sample(400)["OBS"]
    evidence = Evidence({"OBS": values}, final={"END": True})
    smoothed = COMPILED.posteriors(chain, evidence)
    filtered = COMPILED.filter_states(chain, evidence)
    assert filtered.log_likelihood == pytest.approx(smoothed.log_likelihood, rel=1e-12)
    prefix = COMPILED.posteriors(chain, Evidence({"OBS": values[:300]}))
    np.testing.assert_allclose(filtered.states[299], prefix.states[-1], atol=1e-10)
    pairs = COMPILED.compute_two_slice_marginals(chain, evidence)
    np.testing.assert_allclose(pairs.sum(axis=2), smoothed.states[:-1], atol=1e-10)
    np.testing.assert_allclose(pairs.sum(axis=1), smoothed.states[1:], atol=1e-10)
    paths = COMPILED.find_top_paths(chain, evidence, 3)
    np.testing.assert_array_equal(paths[0].states, COMPILED.best_path(chain, evidence).states)
    for path in paths + COMPILED.sample_paths(chain, evidence, 3):
        assignment = {name: path[name] for name in network.variables} | {"OBS": values}
        assert path.log_probability == pytest.approx(network.score(assignment), rel=1e-12)


@pytest.fixture(scope="module")
def constant_chain():
    network = Network()
    stay = Table.copy("stay", 2).given(prev("X"))
    network.variable("X", 2, stay, first=Table("coin", [0.5, 0.5]))
    return network.compile()


def test_state_recovers_from_a_probability_below_the_float_range(constant_chain):
    evidence = Evidence(soft={"X": [[0, -5000], [0, 0], [-6000, 0]]})
    filtered = COMPILED.filter_states(constant_chain, evidence)
    assert filtered["X"].tolist() == [[1, 0], [1, 0], [0, 1]]
    pairs = COMPILED.compute_two_slice_marginals(constant_chain, evidence, "X")
    assert pairs.tolist() == [[[0, 0], [0, 1]]] * 2
    assert COMPILED.sample_paths(constant_chain, evidence, 1)[0]["X"].tolist() == [1, 1, 1]
    paths = COMPILED.find_top_paths(constant_chain, evidence, 5)
    assert [path.log_probability - np.log(0.5) for path in paths] == pytest.approx([-5000, -6000])


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_impossible_evidence_is_reported(engine, constant_chain, query):
    with pytest.raises(ImpossibleEvidence, match="frame 2"):
        query(engine, constant_chain, Evidence({"X": [0, None, 1, 1]}))
    with pytest.raises(ImpossibleEvidence, match="end condition"):
        query(engine, constant_chain, Evidence({"X": [0, None]}, final={"X": 1}))


@pytest.mark.parametrize("query", [COMPILED.sample_paths, COMPILED.find_top_paths])
def test_invalid_path_count_is_rejected(constant_chain, query):
    for path_count in (0, -1, 2.5, True, "3"):
        with pytest.raises(NetworkError, match="path_count must be an integer"):
            query(constant_chain, Evidence(frames=2), path_count)
    with pytest.raises(LimitError, match="fewer paths"):
        query(constant_chain, Evidence(frames=1000), 10**6)
