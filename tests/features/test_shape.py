"""Shape features against the known geometry of simple figures."""

import numpy as np
import pytest
from pen import make_polyline, make_stroke

from sketchpgm.features.shape import SHAPE_FEATURE_NAMES, compute_shape_features

SQUARE = [(0, 0), (2, 0), (2, 2), (0, 2), (0, 0)]


def compute_columns(outline):
    return dict(zip(SHAPE_FEATURE_NAMES, compute_shape_features(outline).T, strict=True))


def test_line_descriptors_match_known_values(make_outline):
    columns = compute_columns(make_outline(make_polyline((0, 0), (4, 3))))
    expected = {
        "log_length": np.log(5.03),
        "log_width": np.log(4.05),
        "log_height": np.log(3.05),
        "log_chord": np.log(5.05),
        "straightness": 1,
        "cos": 0.8,
        "sin": 0.6,
        "cos_double_angle": np.cos(2 * np.arctan2(3, 4)),
        "sin_double_angle": np.sin(2 * np.arctan2(3, 4)),
        "signed_turning": 0,
        "absolute_turning": 0,
        "max_turn": 0,
        "signed_area": 0,
        "aspect": 1 / 4,
    }
    for prefix in ("", "stroke_"):
        actual = {name: columns[prefix + name][0] for name in expected}
        assert actual == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("direction", [1, -1])
def test_square_turning_and_area_follow_the_drawing_direction(make_outline, direction):
    columns = compute_columns(make_outline(make_polyline(*SQUARE[::direction])))
    expected = {
        "signed_turning": direction * np.tanh(1.5 * np.pi / 6),
        "absolute_turning": np.log(1 + 1.5 * np.pi),
        "max_turn": np.pi / 2,
        "signed_area": direction * np.tanh(2),
        "straightness": 0,
    }
    assert {name: columns[name][0] for name in expected} == pytest.approx(expected, abs=2e-3)


def test_stroke_samples_are_equidistant_in_arc_length(make_outline):
    columns = compute_columns(make_outline(make_polyline((0, 0), (4, 0), (4, 3))))
    samples = np.array([[columns[f"stroke_{axis}{i}"][0] for axis in "xy"] for i in range(8)])
    points = np.array([(0, 0), (1, 0), (2, 0), (3, 0), (4, 0), (4, 1), (4, 2), (4, 3)])
    assert samples == pytest.approx((points - (2, 1.5)) / (4.4, 3.3), abs=1e-5)


def test_stroke_image_contains_each_side_at_its_location(make_outline):
    columns = compute_columns(make_outline(make_polyline((0, 0), (4, 0), (4, 3))))
    image = np.array([columns[f"stroke_image{i}"][0] for i in range(64)]).reshape(4, 4, 4) ** 2
    top_row, right_column = image[0, :, 0].sum(), image[:, -1, 2].sum()
    assert [top_row, right_column] == pytest.approx([4 / 1.1, 4 / 1.1], abs=0.01)
    assert image.sum() == pytest.approx(8 / 1.1, abs=0.01)


def test_position_in_stroke_and_timing_match_known_values(make_outline):
    corner = make_stroke([(0, 0), (4, 0), (4, 3)], [0, 100, 700])
    line = make_stroke([(9, 0), (9, 2)], [1650, 1750])
    columns = compute_columns(make_outline(corner, line, tolerance=0.05))
    corner_pace = 720 / 7.05
    expected = {
        "log_length": np.log([4.03, 3.03, 2.03]),
        "stroke_log_length": np.log([7.03, 7.03, 2.03]),
        "starts_stroke": [1, 0, 1],
        "ends_stroke": [0, 1, 1],
        "log_length_before": np.log([0.1, 4.1, 0.1]),
        "log_length_after": np.log([3.1, 0.1, 0.1]),
        "is_untimed": [0, 0, 0],
        "log_pause_before": np.log([1, 1, 2]),
        "log_pause_after": np.log([2, 2, 1]),
        "log_relative_pace": np.log([120 / 4.05 / corner_pace, 620 / 3.05 / corner_pace, 1]),
    }
    for name, values in expected.items():
        assert columns[name] == pytest.approx(values, abs=1e-5), name


def test_timing_features_are_zero_without_timestamps(make_outline):
    columns = compute_columns(make_outline(make_polyline(*SQUARE), make_stroke([(5, 5)])))
    assert np.isfinite(list(columns.values())).all()
    assert columns["is_untimed"].all()
    for name in ("log_pause_before", "log_pause_after", "log_relative_pace"):
        assert not columns[name].any()


def test_features_are_invariant_to_units_origin_and_sampling_rate(make_outline):
    corners = np.array([(0, 0), (4, 1), (3, 5), (-2, 2)])
    original = make_outline(make_polyline(*corners, samples=3), scale=None)
    transformed = make_outline(make_polyline(*(corners * 25.4 - 900), samples=50), scale=None)
    assert compute_shape_features(transformed) == pytest.approx(compute_shape_features(original))
