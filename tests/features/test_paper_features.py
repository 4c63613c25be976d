import numpy as np
import pytest
from pen import make_polyline, make_sketch, make_stroke

from sketchpgm.features.paper import FEATURE_NAMES, compute_paper_features
from sketchpgm.geometry.segmentation import segment_strokes


def compute_features(*strokes, scale=1.0):
    features = compute_paper_features(segment_strokes(make_sketch(*strokes), scale=scale))
    return dict(zip(FEATURE_NAMES, features.T, strict=True))


def test_triangle_features_match_known_values():
    features = compute_features(make_polyline((0, 0), (4, 0), (4, 3), (0, 0)))
    assert features["length"] == pytest.approx([4, 3, 5])
    assert features["relative_length"] == pytest.approx([1, 3 / 4, 5 / 3])
    assert np.degrees(features["angle"]) == pytest.approx([0, 90, 216.8699], abs=1e-3)
    assert features["relative_angle"] == pytest.approx([0, 1, 4 / 5])
    assert features["turn"].tolist() == [1, 0, 0]


def test_turn_alternates_along_a_zigzag():
    features = compute_features(make_polyline((0, 0), (1, 2), (2, 0), (3, 2), (4, 0)))
    assert features["turn"].tolist() == [1, 1, 0, 1]


def test_previous_primitive_may_be_in_another_stroke():
    features = compute_features(make_polyline((0, 0), (2, 0)), make_polyline((5, 5), (5, 6)))
    assert features["relative_length"] == pytest.approx([1, 0.5])
    assert features["relative_angle"] == pytest.approx([0, 1])


def test_angle_is_continuous_at_180_degrees():
    features = compute_features(make_polyline((9, 0), (0, 0.1)), make_polyline((9, 0), (0, -0.1)))
    assert features["angle"] == pytest.approx([np.pi, np.pi], abs=0.02)


def test_features_are_invariant_to_units_and_origin():
    corners = np.array([(0, 0), (4, 0), (4, 3), (1, 5)])
    original = compute_features(make_polyline(*corners), scale=None)
    transformed = compute_features(make_polyline(*(corners * 25.4 - 1000)), scale=None)
    for name in FEATURE_NAMES:
        assert transformed[name] == pytest.approx(original[name])


def test_dots_have_finite_features():
    dot = make_stroke([(1, 1)])
    features = compute_features(dot, dot, make_polyline((0, 0), (3, 0)), dot)
    assert np.isfinite(list(features.values())).all()
    assert (features["relative_length"] > 0).all()


def test_empty_sketch_has_no_rows():
    assert compute_paper_features(segment_strokes(make_sketch())).shape == (0, 5)
