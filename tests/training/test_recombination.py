from dataclasses import replace

import numpy as np
import pytest

from sketchpgm import generate, load_config
from sketchpgm.geometry.points import Points
from sketchpgm.training import stroke_order
from sketchpgm.training.augmentation import LabeledPoints
from sketchpgm.training.recombination import recombine_sketches, repeat_symbol
from sketchpgm.training.shading import shade_triangles
from sketchpgm.training.training_set import build_training_set

CLASSES = load_config("paper").classes


@pytest.fixture(scope="module")
def training_set():
    return build_training_set(load_config("default"), CLASSES, generate(3))


def get_object_points(sketch, index):
    return sketch.points.xy[sketch.point_owners == index]


@pytest.mark.parametrize("seed", range(6))
def test_a_repeated_symbol_is_beside_its_original_and_no_symbol_is_deformed(seed, training_set):
    sketch, is_connector = training_set.sketches[seed % 3], training_set.augmenter.is_connector
    result = repeat_symbol(sketch, ~is_connector, is_connector, np.random.default_rng(seed))
    copy, originals = get_object_points(result, len(sketch.object_labels)), []
    for index in np.flatnonzero(~is_connector[sketch.object_labels]):
        before, after = get_object_points(sketch, index), get_object_points(result, index)
        np.testing.assert_allclose(after - after[0], before - before[0], atol=1e-9)
        if len(after) == len(copy) and np.allclose(after - after[0], copy - copy[0]):
            originals.append(index)
    [original] = originals
    assert result.object_labels[-1] == sketch.object_labels[original]
    periods = np.abs(copy[0] - get_object_points(result, original)[0]) / np.ptp(copy, axis=0)
    assert periods.min() == 0
    assert 1 < periods.max() < 3
    assert (np.diff(result.points.t) >= 0).all()


def test_recombination_raises_the_share_of_the_rarest_class(training_set):
    def compute_class_shares(sketches):
        labels = np.concatenate([sketch.object_labels for sketch in sketches])
        _, counts = np.unique(labels[labels != CLASSES.index("wire")], return_counts=True)
        return counts / counts.sum()

    result = recombine_sketches(training_set, np.random.default_rng(0))
    before, after = map(compute_class_shares, (training_set.sketches, result.sketches))
    assert after[before.argmin()] > 1.1 * before.min()


def test_a_domain_without_connectors_is_not_recombined(training_set):
    augmenter = replace(training_set.augmenter, is_connector=np.zeros(len(CLASSES), bool))
    nested_set = replace(training_set, augmenter=augmenter)
    assert recombine_sketches(nested_set, np.random.default_rng(0)) is nested_set


def test_delayed_stroke_ends_cover_each_segment_once_and_spare_connectors():
    order, sizes = np.arange(4), np.full(4, 30)
    stops, is_symbol, stroke_counts = np.cumsum(sizes), np.array([True, False, True, False]), []
    for seed in range(20):
        strokes, *spans = stroke_order.delay_stroke_ends(
            order, stops - sizes, stops, is_symbol, np.random.default_rng(seed)
        )
        segments = [k for start, stop in zip(*spans, strict=True) for k in range(start, stop - 1)]
        assert sorted(segments) == [k for k in range(120) if k % 30 != 29]
        assert np.bincount(strokes)[~is_symbol].tolist() == [1, 1]
        stroke_counts.append(len(strokes))
    assert max(stroke_counts) > 4


@pytest.mark.parametrize(("corner_count", "expected"), [(3, True), (4, False), (12, False)])
def test_only_a_triangle_is_shaded_and_the_shading_stays_near_it(corner_count, expected):
    corners = np.exp(2j * np.pi * np.arange(corner_count + 1) / corner_count)
    path = np.interp(np.linspace(0, corner_count, 37), np.arange(corner_count + 1), corners)
    points = Points(np.column_stack([path.real, path.imag]), np.arange(37.0), np.array([0, 37]))
    sketch = LabeledPoints(points, np.zeros(37, int), np.array([0]))
    (xy, t, offsets), owners, _ = shade_triangles(
        sketch, np.array([True]), np.random.default_rng(0)
    )
    assert (len(xy) > 37) == expected
    assert len(xy) == len(t) == len(owners) == offsets[-1]
    assert np.hypot(*xy.T).max() < 1.1
    assert not owners.any()
