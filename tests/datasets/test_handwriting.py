"""Generated handwriting, checked against the rules of the script and against real characters."""

import re
import string
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from sketchpgm import read
from sketchpgm.datasets.handwriting import load_glyphs, sample_handwriting_style, write_text
from sketchpgm.datasets.handwriting.phrases import sample_expression, sample_value, sample_words
from sketchpgm.errors import ConfigError

CHARACTERS_PATH = Path(__file__).parents[3] / "shared" / "data" / "characters.jsonl.gz"


def write_with_random_style(text, seed):
    rng = np.random.default_rng(seed)
    return write_text(text, sample_handwriting_style(rng), rng)


def get_character_points(strokes, index):
    return np.concatenate([stroke.points[stroke.character_indices == index] for stroke in strokes])


def rasterize_paths(paths):
    points = np.concatenate(
        [
            np.interp(np.linspace(0, len(path) - 1, 8 * len(path)), range(len(path)), path)
            for path in paths
        ]
    )
    xy = np.column_stack((points.real, points.imag))
    xy = (xy - (xy.min(axis=0) + xy.max(axis=0)) / 2) / np.ptp(xy, axis=0).max()
    counts = np.histogram2d(*xy.T, bins=20, range=[(-0.6, 0.6)] * 2)[0]
    image = gaussian_filter((counts > 0).astype(float), 1.2).ravel()
    return image / np.linalg.norm(image)


def test_every_letter_and_digit_has_several_glyphs():
    glyphs = load_glyphs()
    assert min(len(glyphs[name]) for name in string.ascii_letters + string.digits) >= 2


def test_characters_advance_rightwards_and_lines_downwards():
    for seed in range(20):
        strokes = write_with_random_style("R47k\n10", seed)
        centers = np.array([get_character_points(strokes, i).mean() for i in (0, 1, 2, 3, 5, 6)])
        assert np.diff(centers.real[:4]).min() > 0
        assert centers.imag[4:].min() > centers.imag[:4].max()


def test_ascenders_rise_and_descenders_drop():
    extents = []
    for seed in range(30):
        strokes = write_with_random_style("bop", seed)
        heights = [get_character_points(strokes, index).imag for index in range(3)]
        extents.append([(y.min(), y.max()) for y in heights])
    (b_top, _), (o_top, o_bottom), (_, p_bottom) = np.mean(extents, axis=0)
    assert b_top < o_top - 0.2
    assert p_bottom > o_bottom + 0.2
    assert abs(o_bottom) < 0.15


def test_some_writers_join_their_letters_and_others_print():
    stroke_counts = [len(write_with_random_style("common", seed)) for seed in range(40)]
    assert min(stroke_counts) <= 2
    assert np.mean(np.array(stroke_counts) >= 6) > 0.25


def test_character_without_a_glyph_is_rejected():
    with pytest.raises(ConfigError, match=r"no glyph: \['語'\]"):
        write_with_random_style("a語", 0)


def test_phrases_can_be_written_and_values_are_quantities():
    rng = np.random.default_rng(0)
    for _ in range(200):
        value = sample_value("F", rng)
        assert re.fullmatch(r"\d+(\.\d)?[pnuµ]F?", value)
        text = value + sample_value("Ω", rng) + sample_words(2, rng) + sample_expression(rng, True)
        assert set(text) <= {*load_glyphs(), " "}


@pytest.mark.skipif(not CHARACTERS_PATH.exists(), reason="requires real characters")
def test_nearest_generated_digit_identifies_most_real_digits():
    labels = np.array(list(string.digits * 40))
    templates = [
        rasterize_paths([stroke.points for stroke in write_with_random_style(str(label), seed)])
        for seed, label in enumerate(labels)
    ]
    digits = [s for s in read(CHARACTERS_PATH) if s.objects[0].text in set(string.digits)][::3]
    images = [rasterize_paths([s.x + 1j * s.y for s in digit.strokes]) for digit in digits]
    predictions = labels[cdist(images, templates).argmin(axis=1)]
    accuracy = np.mean(predictions == [digit.objects[0].text for digit in digits])
    assert accuracy > 0.7  # Chance is 0.1.
