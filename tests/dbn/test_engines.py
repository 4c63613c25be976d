"""Every engine against enumeration, pgmpy's variable elimination and the reference engine."""

import subprocess
import sys

import numpy as np
import pytest
from networks import build_interspersing_network, build_random_network, enumerate_joint

from sketchpgm.dbn import (
    Evidence,
    ImpossibleEvidence,
    Network,
    Shared,
    Table,
    get_engine,
    prev,
)
from sketchpgm.dbn.engines.log_space import compute_log_total, smooth_in_log_space
from sketchpgm.errors import EngineError, LimitError, NetworkError

COMPILED = get_engine("compiled")
REFERENCE = get_engine("reference")


@pytest.fixture(scope="module")
def paper_network():
    return build_interspersing_network(5, [(0, 4)])


def build_constant_chain():
    """Build a chain whose state is sampled in the first frame and never changes."""
    network = Network()
    stay = Table.copy("stay", 2).given(prev("X"))
    network.variable("X", 2, stay, first=Table("coin", [0.5, 0.5]))
    return network.compile()


@pytest.mark.parametrize("seed", range(24))
def test_agrees_with_enumeration(engine, seed):
    network, rng, frame_count = (
        build_random_network(seed),
        np.random.default_rng(seed),
        1 + seed % 4,
    )
    truth = network.sample(frame_count, seed)
    observed = {name: np.where(rng.random(frame_count) < 0.6, truth[name], -1) for name in "YB"}
    shape = (frame_count, *(len(network.get_node(name).states) for name in "CA"))
    soft = {("C", "A"): rng.normal(size=shape)}
    final = {"A": [int(truth["A"][-1])]} if seed % 3 else {}
    joint, axes = enumerate_joint(network, frame_count, observed, soft, final)

    evidence, chain = Evidence(observed, soft, final), network.compile()
    path, posteriors = engine.best_path(chain, evidence), engine.posteriors(chain, evidence)
    assert posteriors.log_likelihood == pytest.approx(np.log(joint.sum()))
    assert engine.log_likelihood(chain, evidence) == pytest.approx(np.log(joint.sum()))
    assert path.log_probability == pytest.approx(np.log(joint.max()))
    assert joint[tuple(path[name][frame] for name, frame in axes)] == pytest.approx(joint.max())
    for frame in range(frame_count):
        retained_axes = [axes.index((name, frame)) for name in "CA"]
        expected = np.einsum(joint, range(len(axes)), retained_axes) / joint.sum()
        np.testing.assert_allclose(posteriors["C", "A"][frame], expected, atol=1e-12)
    restricted = engine.posteriors(chain, evidence, over=["A", "B", "C"])
    np.testing.assert_allclose(restricted["C", "A"], posteriors["C", "A"], atol=1e-12)


def test_posteriors_of_a_discrete_observation(engine):
    network = Network()
    steps, seen = (
        Table("steps", [[0.95, 0.05], [0.1, 0.9]]),
        Table("seen", [[0.8, 0.2], [0.3, 0.7]]),
    )
    network.variable("X", 2, steps.given(prev("X")), first=Table("start", [0.5, 0.5]))
    network.observation("Y", seen.given("X"), ["no", "yes"])
    evidence = Evidence({"Y": ["no", "no", "yes", "yes", "yes", None]})
    expected = [[1, 0], [1, 0], [0, 1], [0, 1], [0, 1], [0.40965, 0.59035]]
    for over in (None, "X", "Y"):
        (batched,) = engine.all_posteriors(network.compile(), [evidence], over)
        for posteriors in (engine.posteriors(network.compile(), evidence, over), batched):
            np.testing.assert_allclose(posteriors["Y"], expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_variable_elimination(engine, seed):
    from pgmpy.inference import VariableElimination

    network = build_random_network(100 + seed, variable_count=4)
    observations = network.sample(4, seed)["Y"]
    oracle = VariableElimination(network.unroll(4).to_pgmpy())
    posteriors = engine.posteriors(network.compile(), Evidence({"Y": observations}))
    for frame, name in enumerate("DACB"):
        assignment = {f"Y_{t}": int(state) for t, state in enumerate(observations)}
        expected = oracle.query([f"{name}_{frame}"], assignment, show_progress=False).values
        np.testing.assert_allclose(posteriors[name][frame], expected, atol=1e-12)


def test_hubs_agree_with_enumeration(engine):
    network = build_interspersing_network(2, [(0, 1)], state_count=2)
    soft = {("MUX", "END"): np.random.default_rng(0).normal(size=(3, 3, 2))}
    joint, _ = enumerate_joint(network, 3, soft=soft)
    chain, evidence = network.compile(), Evidence(soft=soft)
    assert engine.log_likelihood(chain, evidence) == pytest.approx(np.log(joint.sum()))
    assert engine.best_path(chain, evidence).log_probability == pytest.approx(np.log(joint.max()))


@pytest.mark.parametrize("frame_count", [1, 2, 94, 300])
@pytest.mark.parametrize("engine", ["compiled", "junction-tree", "viterbi"], indirect=True)
def test_engine_agrees_with_reference(engine, paper_network, frame_count):
    chain, observations = (
        paper_network.compile(),
        paper_network.sample(frame_count, frame_count)["OBS"],
    )
    evidence = Evidence({"OBS": observations}, final={"END": True, "MUX": [(i,) for i in range(5)]})
    actual, expected = engine.best_path(chain, evidence), REFERENCE.best_path(chain, evidence)
    np.testing.assert_array_equal(actual.states, expected.states)
    assert actual.log_probability == pytest.approx(expected.log_probability, rel=1e-12)
    values = {name: actual[name] for name in paper_network.variables}
    assert actual.log_probability == pytest.approx(
        paper_network.score({**values, "OBS": observations})
    )
    actual, expected = engine.posteriors(chain, evidence), REFERENCE.posteriors(chain, evidence)
    np.testing.assert_allclose(actual.states, expected.states, atol=1e-10)
    assert actual.log_likelihood == pytest.approx(expected.log_likelihood, rel=1e-12)


@pytest.mark.parametrize("length", [1, 2, 7])
def test_junction_tree_is_exact_in_segments(paper_network, monkeypatch, length):
    engine, chain = get_engine("junction-tree"), paper_network.compile()
    limit_name = "sketchpgm.dbn.engines.junction_tree.MAX_TREE_ENTRIES"
    monkeypatch.setattr(limit_name, length * len(chain) ** 2)
    evidence = Evidence({"OBS": paper_network.sample(22, length)["OBS"]}, final={"END": True})
    actual, expected = engine.best_path(chain, evidence), REFERENCE.best_path(chain, evidence)
    np.testing.assert_array_equal(actual.states, expected.states)
    actual, expected = engine.posteriors(chain, evidence), REFERENCE.posteriors(chain, evidence)
    np.testing.assert_allclose(actual.states, expected.states, atol=1e-10)


def test_compiled_is_stable_at_100_000_frames(paper_network):
    observations = np.random.default_rng(0).normal(size=(100_000, 4))
    scores = paper_network.compile().scores(Evidence({"OBS": observations}))
    path = COMPILED.best_path(paper_network.compile(), scores)
    posteriors = COMPILED.posteriors(paper_network.compile(), scores, over="MUX")
    values = {name: path[name] for name in paper_network.variables}
    assert path.log_probability == pytest.approx(
        paper_network.score({**values, "OBS": observations}), rel=1e-10
    )
    assert path.log_probability < posteriors.log_likelihood < 0
    np.testing.assert_allclose(posteriors["MUX"].sum(axis=1), 1, atol=1e-9)


def test_underflow_in_both_passes_is_exact_or_reported(engine):
    scores = np.column_stack([np.zeros(6), [-900, 500, 500, 500, 500, -900]])
    evidence = Evidence(soft={"X": scores})
    if engine in (COMPILED, REFERENCE):
        posteriors = engine.posteriors(build_constant_chain(), evidence)
        assert posteriors.log_likelihood == pytest.approx(200 + np.log(0.5))
        np.testing.assert_allclose(posteriors["X"][:, 1], 1)
        assert engine.best_path(build_constant_chain(), evidence).names("X") == [1] * 6
    else:
        with pytest.raises(EngineError, match=r"underflow.*compiled"):
            engine.posteriors(build_constant_chain(), evidence)


def test_ties_give_one_consistent_path(engine):
    network = Network()
    swap = Table("swap", [[0, 1], [1, 0]]).given(prev("X"))
    network.variable("X", 2, swap, first=Table("coin", [0.5, 0.5]))
    assert np.diff(engine.best_path(network.compile(), Evidence(frames=5))["X"]).all()


@pytest.mark.parametrize("query", ["best_path", "posteriors", "log_likelihood"])
@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        (Evidence({"X": [0, None, 1, 1]}), "up to frame 2"),
        (Evidence(soft={"X": [[0, 0], [-np.inf, -np.inf]]}), "up to frame 1"),
        (Evidence({"X": [0, 0]}, final={"X": 1}), "end condition"),
        (Evidence(frames=1, final={"X": []}), "end condition"),
    ],
)
def test_impossible_evidence_is_an_error(engine, query, evidence, message):
    with pytest.raises(ImpossibleEvidence, match=message):
        getattr(engine, query)(build_constant_chain(), evidence)


def test_forbidden_state_has_zero_posterior(engine):
    posteriors = engine.posteriors(build_constant_chain(), Evidence({"X": [None, 1, None]}))
    assert not posteriors["X"][:, 0].any()


def test_shared_columns_equal_expanded_scores(paper_network):
    chain, scores = paper_network.compile(), np.random.default_rng(0).normal(size=(9, 5))
    active = np.array([stack[-1] for stack in paper_network.get_node("MUX").states])
    expanded = COMPILED.posteriors(chain, Evidence(soft={"MUX": scores[:, active]}))
    by_state = {"class": Shared(scores, active[chain.get_state_indices("MUX")])}
    for soft in ({"MUX": Shared(scores, active)}, by_state):
        np.testing.assert_allclose(
            COMPILED.posteriors(chain, Evidence(soft=soft)).states, expanded.states
        )


def test_batch_equals_individual_sequences(paper_network):
    chain = paper_network.compile()
    batch = [
        Evidence({"OBS": paper_network.sample(frame_count)["OBS"]}) for frame_count in (7, 1, 20)
    ]
    for over in (None, "END"):
        for evidence, actual in zip(
            batch, COMPILED.all_posteriors(chain, batch, over), strict=True
        ):
            expected = COMPILED.posteriors(chain, evidence, over)
            np.testing.assert_array_equal(actual.probabilities, expected.probabilities)
    assert COMPILED.all_posteriors(chain, []) == []


@pytest.mark.parametrize("seed", range(20))
def test_extreme_evidence_agrees_with_reference(seed):
    chain = (
        build_interspersing_network(3, [(0, 1), (0, 1, 2)], 3)
        if seed % 2
        else build_random_network(seed, 5)
    ).compile()
    rng = np.random.default_rng(seed)
    extreme_scores = rng.normal(size=(40, len(chain))) * rng.choice([1, 30, 100, 1000])
    scores = chain.scores(Evidence(soft={"extreme": Shared(extreme_scores, np.arange(len(chain)))}))
    expected = REFERENCE.posteriors(chain, scores)
    actual = COMPILED.posteriors(chain, scores)
    fallback = smooth_in_log_space(chain, scores, None, len(chain))
    for posteriors in (actual.states, fallback.posteriors):
        np.testing.assert_allclose(posteriors, expected.states, atol=1e-9)
    for log_likelihood in (actual.log_likelihood, fallback.log_likelihood):
        assert log_likelihood == pytest.approx(expected.log_likelihood, rel=1e-12)
    expected_maximum = pytest.approx(REFERENCE.best_path(chain, scores).log_probability)
    assert COMPILED.best_path(chain, scores).log_probability == expected_maximum
    assert compute_log_total(chain, scores, np.maximum) == expected_maximum


def test_batch_error_names_sequence_index(engine):
    possible, impossible = Evidence({"X": [1, None]}), Evidence({"X": [0, 1]})
    assert [
        path.names("X") for path in engine.best_paths(build_constant_chain(), [possible, possible])
    ] == [[1, 1]] * 2
    with pytest.raises(ImpossibleEvidence, match="sequence 1"):
        engine.all_posteriors(build_constant_chain(), [possible, impossible])


def test_parameter_change_invalidates_caches(engine):
    chain, evidence = build_constant_chain(), Evidence({"X": [1]})
    assert engine.log_likelihood(chain, evidence) == pytest.approx(np.log(0.5))
    chain.distributions["coin"].probabilities = [0.9, 0.1]
    assert engine.log_likelihood(chain, evidence) == pytest.approx(np.log(0.1))


def test_oversized_input_is_rejected(engine, paper_network):
    error, message = (LimitError, "limit") if engine is COMPILED else (EngineError, "'compiled'")
    with pytest.raises(error, match=message):
        engine.posteriors(paper_network.compile(), Evidence(frames=50_000_000))


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        (Evidence({"mux": [0]}), "no variable 'mux'"),
        (Evidence({"END": ["yes"]}), "END has no state 'yes'"),
        (Evidence({"END": np.array([0, 2])}), "END has no state 2"),
        (Evidence({"END": []}), "END: expected a list"),
        (Evidence({"OBS": np.zeros((3, 5))}), r"OBS: expected shape \(frames, 4\)"),
        (Evidence({"OBS": [[0, 0, 0, 0], [0, np.inf, 0, 0]]}), "OBS: frame 1"),
        (Evidence({"OBS": np.zeros((3, 4)), "END": [0]}), "END has 1 frames"),
        (Evidence(soft={"END": [[0, 0], [0, np.nan]]}), "END: frame 1"),
        (Evidence(soft={"END": np.zeros((2, 3))}), r"END: .* shape \(2, 2\)"),
        (Evidence(soft={"OBS": np.zeros((2, 3))}), "OBS is an observation"),
        (Evidence(soft={"END": Shared(np.zeros((2, 3)), np.array([0, 3]))}), "from 0 to 2"),
        (Evidence(frames=2, final={"END": "never"}), "END has no state"),
        (Evidence(), "frames="),
        ({"END": [0]}, "expected Evidence"),
    ],
)
def test_invalid_evidence_is_rejected(paper_network, evidence, message):
    with pytest.raises(NetworkError, match=message):
        COMPILED.best_path(paper_network.compile(), evidence)


def test_unknown_engine_is_rejected():
    with pytest.raises(EngineError, match="junction-tree, viterbi, compiled, reference"):
        get_engine("fast")


def test_libraries_load_only_when_used_and_torch_is_optional():
    script = """
import sys
from sketchpgm.dbn import *
network = Network()
network.variable("X", 2, Table("coin", [0.4, 0.6]))
assert not {"numba", "scipy", "sklearn", "pgmpy", "pandas", "tqdm", "torch"} & set(sys.modules)

class MissingLibraryFinder:
    def find_spec(self, name, path, target=None):
        if name in ("torch", "pomegranate"):
            raise ModuleNotFoundError(name)

import importlib.util
find_spec = importlib.util.find_spec
importlib.util.find_spec = lambda name, *args: None if name == "torch" else find_spec(name, *args)
sys.meta_path.insert(0, MissingLibraryFinder())
print(get_engine("junction-tree").best_path(network.compile(), Evidence(frames=2)).names("X"))
get_engine("viterbi")
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.stdout == "[1, 1]\n", process.stderr
    assert "pip install pomegranate" in process.stderr.splitlines()[-1]
