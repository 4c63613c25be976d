import numpy as np
import pytest

from sketchpgm.config.full import FullConfig
from sketchpgm.dbn import ENGINES
from sketchpgm.decoding.dbn_decoder import DbnDecoder
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.decoding.sequences import MOVES
from sketchpgm.training.dbn_decoder import train_dbn_decoder

CLASSES = ("transistor", "wire")
CONFIG = FullConfig(interspersing={"pairs": [CLASSES]}, training={"smoothing": 1})
INTERSPERSED_GROUPING = Grouping(np.array([0, 0, 1, 0, 2]), np.array([0, 1, 1]))


@pytest.fixture(scope="module")
def large_decoder():
    """A decoder with 11 classes and 25 pairs."""
    classes = list("abcdefghijk")
    pairs = [(suspended, active) for suspended in classes[:5] for active in classes[4:9]]
    config = FullConfig(interspersing={"pairs": pairs})
    return train_dbn_decoder(config, classes, [INTERSPERSED_GROUPING])


def sample_scores(frame_count, standard_deviation=3):
    """Return random class, END and MOVE scores for `large_decoder`."""
    rng = np.random.default_rng(0)
    return [rng.normal(0, standard_deviation, (frame_count, width)) for width in (11, 2, 3)]


def test_parameters_equal_smoothed_counts():
    decoder = train_dbn_decoder(CONFIG, CLASSES, [INTERSPERSED_GROUPING] * 2)
    network = decoder.network
    assert network.pairs == (CLASSES,)
    assert network.mux_prior.probabilities == pytest.approx([3 / 4, 1 / 4, 0])
    assert network.mux_unfinished.probabilities[0] == pytest.approx([1 / 2, 0, 1 / 2])
    assert network.mux_after_end.probabilities[2] == pytest.approx([3 / 4, 0, 1 / 4])
    assert network.end["transistor"].probabilities[1] == pytest.approx([5 / 8, 3 / 8])
    assert np.exp(decoder.log_class_prior) == pytest.approx([7 / 12, 5 / 12])
    assert np.exp(decoder.log_end_prior) == pytest.approx([5 / 12, 7 / 12])
    assert np.exp(decoder.log_move_prior) == pytest.approx([3 / 13, 7 / 13, 3 / 13])


@pytest.mark.parametrize(
    ("move", "expected_group"), [("resumes", [0, 1, 0]), ("begins", [0, 1, 2])]
)
def test_move_scores_determine_whether_an_object_resumes(move, expected_group):
    decoder = train_dbn_decoder(CONFIG, CLASSES, [INTERSPERSED_GROUPING])
    move_indices = [MOVES.index(name) for name in ("begins", "begins", move)]
    class_scores, move_scores = 9.0 * np.eye(2)[[0, 1, 0]], 9.0 * np.eye(3)[move_indices]
    trace = decoder.decode_frames(class_scores, np.zeros((3, 2)), move_scores)
    assert trace.grouping.group.tolist() == expected_group
    assert trace.move_posteriors[2, MOVES.index(move)] > 0.99


def test_only_an_unfinished_sketch_has_open_objects():
    decoder = train_dbn_decoder(CONFIG, CLASSES, [INTERSPERSED_GROUPING])
    scores = 9.0 * np.eye(2), 9.0 * np.eye(2), np.zeros((2, 3))
    assert decoder.decode_frames(*scores, finished=False).is_open.tolist() == [True, False]
    assert not decoder.decode_frames(*scores).is_open.any()


@pytest.mark.parametrize("engine", ENGINES)
def test_extreme_scores_give_a_path_that_satisfies_corrections(large_decoder, engine):
    if engine == "viterbi":
        pytest.importorskip("pomegranate")
    scores = class_scores, end_scores, move_scores = sample_scores(200, standard_deviation=1000)
    corrected_labels = (np.arange(200) * 7 % 11)[::3]
    class_scores[::3] = np.where(np.eye(11)[corrected_labels], 0, -np.inf)
    class_scores[1] = end_scores[:, 1] = move_scores[:, :2] = -np.inf
    trace = large_decoder.decode_frames(*scores, engine)
    assert (trace.grouping.primitive_labels[::3] == corrected_labels).all()
    expected = large_decoder.decode_frames(*scores, "reference")
    assert trace.path.log_probability == pytest.approx(expected.path.log_probability)
    np.testing.assert_allclose(trace.class_posteriors, expected.class_posteriors, atol=1e-6)
    np.testing.assert_allclose(trace.class_posteriors.sum(axis=1), 1)


def test_array_round_trip_preserves_the_decoder(large_decoder):
    classes, scores = large_decoder.network.classes, sample_scores(9)
    restored = DbnDecoder.from_arrays(FullConfig(), classes, large_decoder.to_arrays())
    assert restored.network.pairs == large_decoder.network.pairs
    np.testing.assert_array_equal(restored.log_move_prior, large_decoder.log_move_prior)
    np.testing.assert_array_equal(
        restored.decode_frames(*scores).end_posteriors,
        large_decoder.decode_frames(*scores).end_posteriors,
    )
