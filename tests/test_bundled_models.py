"""The bundled models and their selection, on generated ink outside their training sets."""

from dataclasses import replace

import numpy as np
import pytest

from sketchpgm import Recognizer, Sketch, Stroke, evaluate, generate, select_domain
from sketchpgm.datasets.handwriting import sample_handwriting_style, write_text
from sketchpgm.errors import ModelError
from sketchpgm.model.bundled import BUNDLED_DOMAINS, get_bundled_path
from sketchpgm.parallel import predict_lazily

NON_COMPONENTS = ("wire", "text", "label", "unknown")


@pytest.fixture(scope="module")
def analog():
    return Recognizer.bundled("analog")


@pytest.fixture(scope="module")
def circuits():
    return generate(12, domain="analog", seed=9, writers=12)


def collect_coordinates(sketch, parts=None):
    parts = parts or [(index, 0, len(stroke)) for index, stroke in enumerate(sketch.strokes)]
    return np.concatenate(
        [(sketch.strokes[i].x + 1j * sketch.strokes[i].y)[a:b] for i, a, b in parts]
    )


def write_note(seed):
    rng = np.random.default_rng(seed)
    text = "Find the current\nwhen V=12 and\nthe switch is open"
    return [stroke.points for stroke in write_text(text, sample_handwriting_style(rng), rng)]


def convert_paths(paths):
    return [Stroke(path.real, path.imag) for path in paths]


def append_below(sketch, paths):
    """Append `paths`, in units of a 25th of the sketch's size, below the sketch."""
    z = collect_coordinates(sketch)
    unit = max(np.ptp(z.real), np.ptp(z.imag)) / 25
    origin = complex(z.real.min(), z.imag.max() + 4 * unit)
    return replace(sketch, strokes=sketch.strokes + convert_paths(origin + unit * p for p in paths))


def add_noise(sketch, rng):
    z = collect_coordinates(sketch)
    noise = max(np.ptp(z.real), np.ptp(z.imag)) / 700
    strokes = [
        Stroke(*(rng.normal([stroke.x, stroke.y], noise)), stroke.t) for stroke in sketch.strokes
    ]
    return replace(sketch, strokes=strokes)


def add_specks(sketch, rng):
    origins = rng.uniform(0, 20, (100, 2)) @ [1, 1j]
    return append_below(sketch, origins[:, None] + [0, 0.04, 0.05j])


def add_dashes(sketch, rng):
    origins = np.arange(40) * 0.7 + 1j * np.arange(3)[:, None] * 5
    return append_below(sketch, origins.reshape(-1, 1) + np.linspace(0, 0.3, 3))


def add_note(sketch, rng):
    return append_below(sketch, write_note(rng.integers(1000)))


def score_components(recognizer, sketches):
    return evaluate(sketches, recognizer.predict(sketches), NON_COMPONENTS).share("symbol_f1")


@pytest.mark.parametrize("perturb", [add_noise, add_specks, add_dashes, add_note])
def test_noise_and_clutter_cost_little_accuracy(analog, circuits, perturb):
    rng = np.random.default_rng(0)
    perturbed = [perturb(circuit, rng) for circuit in circuits]
    assert score_components(analog, perturbed) > score_components(analog, circuits) - 4


@pytest.mark.parametrize("domain", BUNDLED_DOMAINS)
def test_a_page_of_notes_has_no_components(domain):
    pages = [Sketch(convert_paths(write_note(seed))) for seed in range(5)]
    results = Recognizer.bundled(domain).predict(pages)
    assert {obj.label for result in results for obj in result.objects} <= set(NON_COMPONENTS)


def test_a_crossed_out_resistor_is_unknown(analog, circuits):
    labels = []
    for circuit in circuits:
        for resistor in [obj for obj in circuit.objects if obj.label == "resistor"][:1]:
            z = collect_coordinates(circuit, resistor.parts)
            radius = 0.6 * max(np.ptp(z.real), np.ptp(z.imag))
            diagonals = np.outer([1 + 1j, 1 - 1j], np.linspace(-radius, radius, 20))
            page = Sketch(circuit.strokes + convert_paths(z.mean() + diagonals))
            stroke, start, stop = max(resistor.parts, key=lambda part: part.stop - part.start)
            labels += [
                obj.label
                for obj in analog.predict(page).objects
                if any(i == stroke and a <= (start + stop) // 2 < b for i, a, b in obj.parts)
            ]
    assert len(labels) >= 8
    assert labels.count("unknown") >= 0.8 * len(labels)


@pytest.mark.parametrize("domain", BUNDLED_DOMAINS)
def test_selection_finds_the_domain_and_uses_its_model(domain):
    sketches = [Sketch(sketch.strokes) for sketch in generate(8, domain=domain, seed=9, writers=8)]
    assert {select_domain(sketch) for sketch in sketches} == {domain}
    [result] = predict_lazily(None, sketches[:1])
    assert result.domain == domain
    assert result.objects == Recognizer.bundled(domain).predict(sketches[0]).objects
    assert get_bundled_path(domain).stat().st_size <= 3_000_000


def test_an_empty_sketch_is_analog():
    assert select_domain(Sketch([])) == "analog"


def test_a_misspelled_domain_gets_a_suggestion():
    with pytest.raises(ModelError, match="did you mean 'flowcharts'"):
        Recognizer.bundled("flowchart")
