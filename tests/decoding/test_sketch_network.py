"""The declared network against an enumeration of its generative process, using a stack."""

import functools

import numpy as np
import pytest

from sketchpgm.dbn import ENGINES, Evidence, Table
from sketchpgm.decoding.network import SketchNetwork
from sketchpgm.decoding.sequences import MOVES
from sketchpgm.decoding.trace import infer_trace

A, B = 0, 1
# Each value is (pairs, state_dependent).
OPTIONS = {
    "baseline": ([], False),
    "one pair": ([(A, B)], False),
    "state-dependent start": ([(A, B), (B, A)], True),
    "same class": ([(A, A), (A, B)], False),
    "depth 2": ([(A, B), (A, B, A)], False),
    "all": ([(A, A), (A, B), (A, A, A), (A, A, B)], True),
}
OBSERVATIONS = np.array([0, 2, 1, 1, 0])


@pytest.fixture(params=ENGINES)
def engine(request):
    if request.param == "viterbi":
        pytest.importorskip("pomegranate")
    return request.param


@functools.cache
def build_random_network(option):
    pairs, state_dependent = OPTIONS[option]
    network = SketchNetwork(
        "ab", [(A,), (B,), *pairs], 2, 0.1, state_dependent=state_dependent, include_move=True
    )
    emissions = {label: Table.uniform(f"emission[{label}]", (3, 3)) for label in "ab"}
    network.add_observation("OBS", emissions, value_count=3)
    rng = np.random.default_rng(0)
    for table in network.dbn.learnable.values():
        table.update_parameters(rng.random(table.shape))
    return network, emissions


@functools.cache
def enumerate_paths(option):
    """Return each path's joint probability with `OBSERVATIONS`, and its (MUX, END, MOVE)s."""
    network, emissions = build_random_network(option)
    mux_indices = {mux: index for index, mux in enumerate(network.mux_values)}
    probabilities, paths = [], []

    def emit_frame(suspended, label, state, move, prefix_probability, prefix):
        """Extend `prefix` by a frame of class `label`. `suspended` lists (label, state) pairs."""
        mux = (*(name for name, _ in suspended), label)
        mux_index = mux_indices[mux]
        for next_state in (1, 2):
            transition = network.transition[label].probabilities[state, next_state]
            emission = emissions[label].probabilities[next_state, OBSERVATIONS[len(prefix)]]
            for end in (0, 1):
                end_probability = network.end[label].probabilities[next_state, end]
                probability = prefix_probability * transition * emission * end_probability
                path = [*prefix, (mux_index, end, MOVES.index(move))]
                if len(path) == len(OBSERVATIONS):
                    probabilities.append(probability)
                    paths.append(path)
                elif end:
                    mux_row = network.mux_after_end.probabilities[mux_index]
                    begin_object(suspended, mux_row, probability, path)
                    if suspended:
                        probability *= mux_row[mux_indices[mux[:-1]]]
                        emit_frame(suspended[:-1], *suspended[-1], "resumes", probability, path)
                else:
                    mux_row = network.mux_unfinished.probabilities[mux_index]
                    if mux in network.interruption:
                        mux_row = network.interruption[mux].probabilities[next_state]
                    begin_object([*suspended, (label, next_state)], mux_row, probability, path)
                    probability *= mux_row[mux_index]
                    emit_frame(suspended, label, next_state, "continues", probability, path)

    def begin_object(suspended, mux_row, prefix_probability, prefix):
        for label in "ab":
            if (mux := (*(name for name, _ in suspended), label)) in mux_indices:
                probability = prefix_probability * mux_row[mux_indices[mux]]
                emit_frame(suspended, label, 0, "begins", probability, prefix)

    begin_object([], network.mux_prior.probabilities, 1.0, [])
    return np.array(probabilities), np.array(paths)


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("option", OPTIONS)
def test_inference_matches_enumeration(option, engine, finished):
    network, _ = build_random_network(option)
    probabilities, paths = enumerate_paths(option)
    if finished:
        probabilities = probabilities * (paths[:, -1, 0] < 2) * paths[:, -1, 1]
    final = network.final_constraints if finished else None
    trace = infer_trace(network, Evidence({"OBS": OBSERVATIONS}, final=final), engine)

    assert trace.posteriors.log_likelihood == pytest.approx(np.log(probabilities.sum()))
    assert trace.path.log_probability == pytest.approx(np.log(probabilities.max()))
    assert trace.mux.tolist() == paths[probabilities.argmax(), :, 0].tolist()
    assert trace.end.tolist() == paths[probabilities.argmax(), :, 1].tolist()
    posteriors = [trace.mux_posteriors, trace.end_posteriors, trace.move_posteriors]
    for column, actual in enumerate(posteriors):
        expected = [
            np.bincount(values, probabilities, actual.shape[1]) / probabilities.sum()
            for values in paths[:, :, column].T
        ]
        np.testing.assert_allclose(actual, expected, atol=1e-9)
    assert (trace.mux_posteriors.max(axis=0) > 0).all(), "the test must reach every stack"


def test_the_network_of_the_paper_has_132_joint_states():
    network = SketchNetwork("NRCBW", [(0,), (1,), (2,), (3,), (4,), (0, 4)], 6, 0.1)
    assert len(network.dbn.compile()) == (5 * 6 + 6 * 6) * 2


def build_left_to_right_network():
    """A transistor emits 0 1 2 in order, a resistor 3 4 5, and a wire any number of 6s."""
    classes = ("transistor", "resistor", "wire")
    network = SketchNetwork(classes, [(0,), (1,), (2,), (0, 2)], 3, 1e-3)
    emissions = {label: Table.uniform(label, (4, 7), prior=1e-3) for label in classes}
    network.add_observation("OBS", emissions, value_count=7)
    for label, symbols in zip(classes, ([0, 0, 1, 2], [3, 3, 4, 5], [6] * 4), strict=True):
        emissions[label].update_parameters(np.eye(7)[symbols])
        if label != "wire":
            network.transition[label].update_parameters(np.eye(4, k=1))
            network.end[label].update_parameters([[1, 0], [1, 0], [1, 0], [0, 1]])
    return network


def test_a_suspended_transistor_resumes_from_its_saved_state(engine):
    network = build_left_to_right_network()
    evidence = Evidence({"OBS": [0, 1, 6, 2, 6]}, final=network.final_constraints)
    trace = infer_trace(network, evidence, engine)
    assert trace.grouping.group.tolist() == [0, 0, 1, 0, 2]
    assert trace.stacks[2] == ("transistor", "wire")
    assert trace.process_states["C[transistor]"].tolist() == [1, 2, 2, 3, 0]


def test_consecutive_resistors_are_separate_objects(engine):
    network = build_left_to_right_network()
    evidence = Evidence({"OBS": [3, 4, 5] * 2}, final=network.final_constraints)
    trace = infer_trace(network, evidence, engine)
    assert trace.grouping.group.tolist() == [0, 0, 0, 1, 1, 1]
    assert trace.grouping.label.tolist() == [1, 1]
    assert trace.process_states["C[resistor]"].tolist() == [1, 2, 3] * 2


def test_an_unfinished_sketch_leaves_the_transistor_open():
    evidence = Evidence({"OBS": [3, 4, 5, 0, 1, 6]})
    trace = infer_trace(build_left_to_right_network(), evidence, "compiled")
    assert trace.grouping.label.tolist() == [1, 0, 2]
    assert trace.is_open[:2].tolist() == [False, True]
