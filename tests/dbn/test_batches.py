"""Batches, in one lane and in many, against the reference engine and enumeration."""

import numpy as np
import pytest
from networks import build_interspersing_network, build_random_network, enumerate_joint

from sketchpgm.dbn import (
    Evidence,
    ImpossibleEvidence,
    LinearGaussian,
    Mixture,
    Network,
    Shared,
    Table,
    expected_counts,
    get_engine,
    prev,
)
from sketchpgm.dbn.engines.compiled import passes
from sketchpgm.dbn.engines.compiled.lanes import LaneSchedule
from sketchpgm.dbn.engines.log_space import smooth_in_log_space
from sketchpgm.errors import NetworkError

COMPILED, REFERENCE = get_engine("compiled"), get_engine("reference")
UNEVEN_LENGTHS = (1, 2, 900, 7, 1, 300)
SIMILAR_LENGTHS = (33, 40, 1, 17, 32, 35, 16, 39, 38, 2, 34)


def build_hmm(state_count, band=None):
    rng, network = np.random.default_rng(state_count), Network()
    steps = np.triu(np.tril(rng.random((state_count,) * 2), band), 0) if band else None
    steps = rng.random((state_count,) * 2) if steps is None else steps
    table = Table("steps", steps / steps.sum(axis=1, keepdims=True))
    network.variable(
        "X", state_count, table.given(prev("X")), first=Table.uniform("s", state_count)
    )
    mixture = Mixture("emission", state_count, 2, components=1)
    mixture.assign(1, rng.normal(0, 3, (state_count, 1, 2)), 1)
    network.observation("Y", mixture.given("X"))
    return network


def assert_matches_reference(chain, sequences, over=None, name="X"):
    paths = COMPILED.best_paths(chain, sequences)
    for evidence, path in zip(sequences, paths, strict=True):
        expected = REFERENCE.best_path(chain, evidence)
        np.testing.assert_array_equal(path.states, expected.states)
        assert path.log_probability == pytest.approx(expected.log_probability, rel=1e-12)
    for query in ("all_posteriors", "filter_sequences"):
        results = [
            getattr(engine, query)(chain, sequences, over) for engine in (COMPILED, REFERENCE)
        ]
        for actual, expected in zip(*results, strict=True):
            np.testing.assert_allclose(actual[name], expected[name], rtol=1e-8, atol=1e-25)
            assert actual.log_likelihood == pytest.approx(expected.log_likelihood, rel=1e-12)


def assert_counts_match_log_space(network, sequences):
    chain = network.compile()
    exact = [smooth_in_log_space(chain, chain.scores(item), None, len(chain)) for item in sequences]
    initial_counts = sum(result.initial_counts for result in exact)
    edge_counts = sum(result.edge_counts for result in exact)
    actual = expected_counts(network, sequences)
    assert actual.log_likelihood == pytest.approx(sum(result.log_likelihood for result in exact))
    for name, expected in chain.compute_table_counts(initial_counts, edge_counts).items():
        np.testing.assert_allclose(actual[name], expected, atol=1e-9)


def forbid_fallbacks(monkeypatch):
    monkeypatch.setattr(passes, "smooth_in_log_space", None)
    monkeypatch.setattr(passes, "compute_filtered_states", None)


@pytest.mark.parametrize(
    ("state_count", "lengths", "lane_count", "block_size"),
    [(3, UNEVEN_LENGTHS, 1, 4), (70, UNEVEN_LENGTHS, 1, 12), (70, SIMILAR_LENGTHS, 8, 4)],
)
def test_the_test_lengths_select_each_kernel(state_count, lengths, lane_count, block_size):
    chain, lengths = build_hmm(state_count).compile(), np.array(lengths)
    scores = chain.scores(Evidence(frames=lengths.sum()))
    schedule = LaneSchedule(chain, scores, lengths.cumsum() - lengths, lengths.astype(float))
    assert np.shape(schedule.shapes[0]) == (lane_count, block_size)


@pytest.mark.parametrize(("lengths", "over"), [(UNEVEN_LENGTHS, None), (SIMILAR_LENGTHS, "X")])
@pytest.mark.parametrize(
    ("state_count", "band"), [(1, 0), (2, 0), (3, 0), (3, 1), (16, 0), (17, 0), (20, 1), (70, 0)]
)
def test_batches_match_the_reference(monkeypatch, state_count, band, lengths, over):
    forbid_fallbacks(monkeypatch)
    network = build_hmm(state_count, band)
    samples = [network.sample(length, length) for length in lengths]
    sequences = [Evidence({"Y": sample["Y"]}) for sample in samples]
    assert_matches_reference(network.compile(), sequences, over)
    assert_counts_match_log_space(network, sequences)
    sequences[3] = Evidence(samples[3])
    sequences[5].final = {"X": int(samples[5]["X"][-1])}
    assert_matches_reference(network.compile(), sequences[3:6], over)


@pytest.mark.parametrize("over", [None, "MUX"])
def test_lanes_with_hubs_and_an_end_condition(monkeypatch, over):
    forbid_fallbacks(monkeypatch)
    network, rng = build_interspersing_network(3, [(0, 1), (0, 1, 2)], 3), np.random.default_rng(0)
    chain = network.compile()
    columns = np.arange(len(chain)) % 37
    sequences = [
        Evidence(soft={"any": Shared(rng.normal(0, 5, (length, 37)), columns)}, final={"END": True})
        for length in SIMILAR_LENGTHS
    ]
    assert chain.transitions.hub_count
    assert_matches_reference(chain, sequences, over, "MUX")
    assert_counts_match_log_space(network, sequences)


@pytest.mark.parametrize("seed", range(4))
def test_lanes_agree_with_enumeration(seed):
    network = build_random_network(seed)
    observed = [{"Y": network.sample(1 + index % 3, index)["Y"]} for index in range(7)]
    chain, sequences = network.compile(), [*map(Evidence, observed)]
    queries = COMPILED.best_paths, COMPILED.all_posteriors, COMPILED.filter_sequences
    results = [query(chain, sequences) for query in queries]
    for values, path, smoothed, filtered in zip(observed, *results, strict=True):
        joint, axes = enumerate_joint(network, len(values["Y"]), values)
        assert path.log_probability == pytest.approx(np.log(joint.max()))
        for frame, actual in ((0, smoothed), (len(values["Y"]) - 1, filtered)):
            expected = np.einsum(joint, range(len(axes)), [axes.index(("B", frame))]) / joint.sum()
            np.testing.assert_allclose(actual["B"][frame], expected, atol=1e-12)


@pytest.mark.parametrize("repeat_count", [1, 3])
@pytest.mark.parametrize("band", [0, 1])
def test_sequences_that_underflow_fall_back_to_log_space(band, repeat_count):
    network = build_hmm(3, band)
    extreme = np.array([[0, 0, 2000.0], [3000, 0, 0], [0, 0, 0], [0, 0, 4000]])
    sequences = [Evidence(soft={"X": extreme * k}) for k in (1e-3, 1, 1e-4) * repeat_count]
    assert_matches_reference(network.compile(), sequences)
    assert_counts_match_log_space(network, sequences)


def test_filtering_detects_an_underflow_that_later_frames_hide():
    chain = build_hmm(3, band=1).compile()
    # State 0 falls far below the floor, gains less than it lost, and is then excluded.
    scores = np.array([[-600, 0, 0], [0, -300, -300], [0, -200, -200], [-np.inf, 0, 0]])
    assert_matches_reference(chain, [Evidence(soft={"X": scores})])


def test_lags_do_not_cross_between_sequences():
    rng, network = np.random.default_rng(0), Network()
    family = LinearGaussian("regression", 2, features=2, lags=2, inputs="u")
    family.assign(0, rng.normal(size=family.coefficients.shape), np.eye(2))
    network.variable("X", 2, Table("coin", [0.4, 0.6]))
    network.observation("Y", family.given("X"))
    sequences = [
        Evidence({"Y": rng.normal(size=(length, 2))}, inputs={"u": rng.normal(size=length)})
        for length in SIMILAR_LENGTHS
    ]
    assert_matches_reference(network.compile(), sequences)


@pytest.mark.parametrize(
    "query", [COMPILED.best_paths, COMPILED.all_posteriors, COMPILED.filter_sequences]
)
def test_errors_name_the_sequence_and_its_own_frame(query):
    chain, valid = build_hmm(3, band=1).compile(), Evidence({"X": np.array([0, 1])})
    with pytest.raises(ImpossibleEvidence, match=r"sequence 2: .* frame 1"):
        query(chain, [valid, valid, Evidence({"X": np.array([2, 0])})])
    with pytest.raises(ImpossibleEvidence, match=r"sequence 6: .* frame 1"):
        query(chain, [valid] * 6 + [Evidence({"X": np.array([2, 0])})])
    with pytest.raises(NetworkError, match="sequence 1: X has no state 7"):
        query(chain, [valid, Evidence({"X": np.array([7])})])
    unequal = [Evidence({"X": np.zeros(n, int), "Y": np.zeros((3 - n, 2))}) for n in (1, 2)]
    with pytest.raises(NetworkError, match="sequence 0: Y has 2 frames"):
        query(chain, unequal)
    assert query(chain, []) == []
