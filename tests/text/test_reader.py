"""The handwriting reader, its parts, and the parsing of values."""

from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest
from scipy.special import softmax

import sketchpgm
from sketchpgm import InkObject
from sketchpgm.datasets.handwriting import phrases, sample_handwriting_style, write_text
from sketchpgm.nn.convolution import IMAGE_HEIGHT, initialize_column_network, run_column_network
from sketchpgm.text.beam_search import BeamDecoder
from sketchpgm.text.grammar import TextContext
from sketchpgm.text.language import END, build_template_model
from sketchpgm.text.lines import split_lines
from sketchpgm.text.reader import load_bundled_reader
from sketchpgm.text.values import parse_value, split_name_and_value
from sketchpgm.training.text_network import subtract_ctc_posteriors, train_text_reader


def write_strokes(text, rng):
    return [stroke.points for stroke in write_text(text, sample_handwriting_style(rng), rng)]


def read_strokes(strokes, context):
    return load_bundled_reader().transcribe_blocks([strokes], [context])[0][0]


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("4.7k", "Ω", 4700),
        ("4k7", "Ω", 4700),
        ("4,7 KΩ", "Ω", 4700),
        ("4R7", "Ω", 4.7),
        ("1M", "Ω", 1e6),
        ("1 meg", "Ω", 1e6),
        ("1m", "Ω", 1e-3),
        ("1,000 ohms", "Ω", 1000),
        ("22µF", "F", 22e-6),
        ("22uf", "F", 22e-6),
        ("1F", "F", 1),
        ("1e-6", "F", 1e-6),
        (".5mA", "A", 5e-4),
        ("-12V", "V", -12),
        ("12V", "Ω", None),
        ("k", "Ω", None),
        ("1.2.3", "Ω", None),
    ],
)
def test_parse_value(text, unit, expected):
    assert parse_value(text, unit) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("R1", ("R1", None)), ("R1=10k", ("R1", 1e4)), ("R1 10", ("R1", 10)), ("1?", (None, None))],
)
def test_split_name_and_value(text, expected):
    assert split_name_and_value(text, "Ω") == expected


def test_ctc_gradient_equals_enumeration():
    probabilities = softmax(np.random.default_rng(0).normal(size=(6, 3)), axis=1)
    expected, total = np.zeros((6, 3)), 0.0
    for path in product(range(3), repeat=6):
        if [label for label, _ in groupby(path) if label] == [1, 1, 2]:
            total += (weight := probabilities[range(6), path].prod())
            expected[range(6), path] += weight
    gradient = probabilities.astype(np.float32)
    log_probability = subtract_ctc_posteriors(
        gradient, np.array([1, 1, 2]), np.tile([0.0, 9], (3, 1))
    )
    assert log_probability == pytest.approx(np.log(total), abs=1e-5)
    np.testing.assert_allclose(gradient, probabilities - expected / total, atol=1e-5)


def test_network_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    weights = initialize_column_network(2, 3, rng)
    image = rng.random((9, IMAGE_HEIGHT, 2), np.float32)
    upstream = rng.normal(size=(9, 3)).astype(np.float32)
    for name, gradient in run_column_network(weights, image)[1](upstream).items():
        step = 2e-3 * gradient / np.linalg.norm(gradient)
        higher, lower = (
            np.vdot(
                run_column_network(weights | {name: weights[name] + sign * step}, image)[0],
                upstream,
            )
            for sign in (1, -1)
        )
        assert (higher - lower) / 2 == pytest.approx(np.vdot(gradient, step), rel=0.05), name


def test_images_side_by_side_are_scored_as_if_alone():
    rng = np.random.default_rng(0)
    weights, widths = initialize_column_network(2, 3, rng), [9, 1, 14]
    images = [rng.random((width, IMAGE_HEIGHT, 2), np.float32) for width in widths]
    expected = np.concatenate([run_column_network(weights, image)[0] for image in images])
    actual = run_column_network(weights, np.concatenate(images), widths)[0]
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_beam_search_equals_enumeration():
    logits = np.random.default_rng(0).normal(size=(3, 3)).astype(np.float32)
    probabilities, expected = softmax(logits / 1.5, axis=1), Counter()
    for path in product(range(3), repeat=3):
        text = "".join(" ab"[label] for label, _ in groupby(path) if label)
        expected[text] += probabilities[range(3), path].prod()
    # This prior cancels the bonus for each character.
    decoder = BeamDecoder("ab", lambda prefix: 7 ** (-len(prefix) / 0.55))
    texts, confidences = zip(*decoder.decode_columns(logits)[:5], strict=True)
    assert list(texts) == [text for text, _ in expected.most_common(5)]
    np.testing.assert_allclose(confidences, [expected[text] for text in texts], rtol=0.02)


def test_template_model_probabilities():
    model = build_template_model([(3, [{"a": 0.5, "b": 0.5}]), (1, [{"a": 1.0}, {"c": 1.0}])])
    assert [model(text) for text in ("a", "a" + END, "ac" + END, "c")] == [0.625, 0.375, 0.25, 0]


def test_lines_are_split():
    rng = np.random.default_rng(1)
    texts = ["sum=0", "total=1\ncount=2", "A=1\nB=2\nN=3"] * 10
    counts = [len(split_lines(write_strokes(text, rng))) for text in texts]
    assert np.mean(np.equal(counts, [1, 2, 3] * 10)) >= 0.9


def test_values_are_read_and_confidence_separates_errors():
    rng, is_correct, confidences = np.random.default_rng(2), [], []
    for unit in "ΩFV" * 40:
        text = phrases.sample_value(unit, rng)
        best = read_strokes(write_strokes(text, rng), TextContext(unit))
        is_correct.append(parse_value(best.text, unit) == parse_value(text, unit))
        confidences.append(best.confidence)
    assert np.mean(is_correct) >= 0.88
    assert np.mean(confidences, where=is_correct) > 0.8


def test_context_decides_between_a_digit_and_a_letter():
    strokes = [np.array([-1j, 1j])]
    assert read_strokes(strokes, TextContext("Ω")).text == "1"
    assert read_strokes(strokes, TextContext(is_net_name=True)).text.isalpha()


def test_training_is_deterministic():
    assert train_text_reader(2).to_bytes() == train_text_reader(2).to_bytes()


def test_typed_correction_replaces_the_reading():
    sketch = next(
        s for s in sketchpgm.generate(9, domain="analog") if any(o.text for o in s.objects)
    )
    label = next(obj for obj in sketch.objects if obj.text)
    correction = InkObject("text", label.parts, text="68k")
    result = sketchpgm.Recognizer.bundled().predict(sketch, corrections=[correction])
    assert [
        (obj.text, obj.text_confidence) for obj in result.objects if obj.parts == label.parts
    ] == [("68k", None)]
