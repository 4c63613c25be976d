import numpy as np
import pytest

from sketchpgm import Recognizer, Sketch, Stroke, evaluate, generate
from sketchpgm.training.paper_calibration import split_for_calibration


@pytest.fixture(scope="module")
def circuits():
    return generate(36, seed=1, writers=12)


@pytest.fixture(scope="module")
def recognizer(circuits):
    return Recognizer.from_config("paper", engine="compiled").fit(circuits[:24])


def test_calibration_changes_only_the_confidences(recognizer, circuits):
    uncalibrated = Recognizer.from_bytes(recognizer.to_bytes())
    assert uncalibrated.predict(circuits[24]) == recognizer.predict(circuits[24])
    uncalibrated.model_.calibration = np.zeros(0)
    raw, calibrated = (model.predict(circuits[24:]) for model in (uncalibrated, recognizer))
    assert [(obj.label, obj.parts) for sketch in raw for obj in sketch.objects] == [
        (obj.label, obj.parts) for sketch in calibrated for obj in sketch.objects
    ]
    raw_error, error = (evaluate(circuits[24:], p).calibration()["ece"] for p in (raw, calibrated))
    assert error < 0.7 * raw_error


def test_a_scribble_has_a_low_confidence(recognizer, circuits):
    rng, confidences = np.random.default_rng(0), []
    for circuit in circuits[24:]:
        scribble = Stroke(*np.cumsum(rng.normal(0, 12, (2, 80)), axis=1))
        objects = recognizer.predict(Sketch([*circuit.strokes, scribble])).objects
        confidences += [o.confidence for o in objects if o.parts[0].stroke == len(circuit.strokes)]
    assert np.mean(confidences) < 0.5


def test_whole_writers_are_held_out(circuits):
    training, held_out = split_for_calibration(circuits)
    assert (len(training), len(held_out)) == (24, 12)
    assert not {circuits[i].writer for i in training} & {circuits[i].writer for i in held_out}
