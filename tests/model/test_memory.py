"""Recognition when memory is scarce."""

import pytest

from sketchpgm import Recognizer, Sketch, Stroke, generate
from sketchpgm.errors import LimitError
from sketchpgm.features import graph
from sketchpgm.model.full import evidence
from sketchpgm.nn import graph_network


def test_batch_size_does_not_change_the_result(monkeypatch):
    recognizer, (sketch,) = Recognizer.bundled(), generate(1)
    expected = recognizer.explain(sketch).objects
    monkeypatch.setattr(evidence, "_CANDIDATES_PER_BATCH", 7)
    objects = recognizer.explain(sketch).objects
    assert [item.parts for item in objects] == [item.parts for item in expected]
    confidences = [item.confidence for item in expected]
    assert [item.confidence for item in objects] == pytest.approx(confidences, abs=1e-4)


def test_edge_features_in_blocks_do_not_change_the_result(monkeypatch):
    recognizer, (sketch,) = Recognizer.bundled(), generate(1)
    expected = recognizer.explain(sketch).trace.class_posteriors
    for module in (graph, graph_network):
        monkeypatch.setattr(module, "EDGES_PER_BLOCK", 37)
    assert recognizer.explain(sketch).trace.class_posteriors == pytest.approx(expected, abs=1e-3)


def test_coincident_dots_have_a_bounded_number_of_processes():
    result = Recognizer.bundled().explain(Sketch([Stroke([0], [0])] * 1500))
    assert len(result.trace.unrolled.processes.label) < 30 * 1500
    assert sum(len(item.parts) for item in result.objects) == 1500


def test_failed_allocation_names_the_sketch(monkeypatch):
    def fail_allocation(*_):
        raise MemoryError

    monkeypatch.setattr(evidence, "compute_appearance_features", fail_allocation)
    (sketch,) = generate(1)
    with pytest.raises(LimitError, match=f"{sketch.id}.*needs more memory"):
        Recognizer.bundled().predict(sketch)
