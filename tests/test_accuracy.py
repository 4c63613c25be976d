"""Accuracy regression tests on generated ink, with seeds that no bundled model was trained on.

Each threshold is a few points below the measured value. The short trainings are far from the best.
"""

import pytest

import sketchpgm


@pytest.mark.parametrize("domain", ["analog", "logic", "flowcharts"])
def test_bundled_model_accuracy(domain):
    sketches = sketchpgm.generate(40, domain=domain, seed=77, writers=40, interspersing=1.0)
    results = sketchpgm.Recognizer.bundled(domain).predict(sketches)
    measures = sketchpgm.evaluate(sketches, results).measures()
    assert measures["interspersed"] >= 30
    assert measures["symbol_f1"] >= 96
    assert measures["rejoined"] >= 88


def test_trained_full_model_accuracy():
    sketches = sketchpgm.generate(40, seed=78, writers=40)
    model = sketchpgm.Recognizer.from_config("default", learning__effort=0.03).fit(sketches[:20])
    assert model.score(sketches[20:]) >= 0.65


def test_trained_paper_model_accuracy():
    sketches = sketchpgm.generate(50, seed=79, writers=50)
    model = sketchpgm.Recognizer.from_config("paper-auto").fit(sketches[:30])
    assert model.score(sketches[30:]) >= 0.56
