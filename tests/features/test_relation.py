"""Relation features against the known geometry of two lines, and against brute force."""

import numpy as np
import pytest
from pen import make_stroke
from scipy.spatial.distance import cdist

from sketchpgm.features.relation import RELATION_FEATURE_NAMES, compute_relation_features
from sketchpgm.geometry.neighbors import find_neighbors


def compute_edge_features(outline):
    """Return the features by edge (source, target) and then by name."""
    neighbors = find_neighbors(outline)
    rows = compute_relation_features(outline, neighbors).tolist()
    return {
        (i, j): dict(zip(RELATION_FEATURE_NAMES, row, strict=True))
        for i, j, row in zip(neighbors.source, neighbors.target, rows, strict=True)
    }


def compress_value(value):
    return value / (abs(value) + 0.5)


def test_perpendicular_lines_match_known_values(make_outline):
    horizontal = make_stroke([(0, 0), (4, 0)], [0, 200])
    vertical = make_stroke([(3, 1), (3, 3)], [1200, 1300])
    unbounded = {
        "gap": 3 * 1,
        "distance_ac": np.hypot(3, 1),
        "distance_ad": np.hypot(3, 3),
        "distance_bc": np.hypot(1, 1),
        "distance_bd": np.hypot(1, 3),
        "distance_a_target": np.hypot(3, 1),
        "distance_b_target": np.hypot(1, 1),
        "distance_c_source": 1,
        "distance_d_source": 3,
        "c_tangent": 1,
        "d_tangent": 1,
        "c_normal": 1,
        "d_normal": 3,
        "center_dx": 1,
        "center_dy": 2,
        "left_dx": 3,
        "top_dy": 1,
        "right_dx": -1,
        "bottom_dy": 3,
        "overlap_width": 0.05,
        "overlap_height": -0.95,
        "elapsed_time": 1000 / 2000,
    }
    expected = {name: compress_value(value) for name, value in unbounded.items()} | {
        "cos": 0,
        "sin": 1,
        "cos_squared": 0,
        "relative_length_difference": -2 / 6.02,
        "relative_gap": 1 / 1.61,
        "relative_c_tangent": 1 / 3,
        "relative_d_tangent": 1 / 3,
        # The contact point is (3, 0.5).
        "contact_source_x": 2 / 4.05,
        "contact_source_y": 1.5,
        "contact_target_x": 0,
        "contact_target_y": -3 / 2.05,
        "source_overlap_fraction": 0,
        "target_overlap_fraction": 0,
        "is_same_stroke": 0,
        "is_next_stroke": 1,
        "is_previous_stroke": 0,
        "stroke_offset": 1 / 4,
        "stroke_distance": 1 / 4,
        "is_next_primitive": 1,
        "is_previous_primitive": 0,
    }
    features = compute_edge_features(make_outline(horizontal, vertical))
    assert features[0, 1] == pytest.approx(expected, abs=1e-3)


def test_overlap_fractions_of_nested_boxes(make_outline):
    outline = make_outline(make_stroke([(0, 0), (4, 4)]), make_stroke([(1, 2), (2, 3)]))
    features = compute_edge_features(outline)[0, 1]
    assert features["source_overlap_fraction"] == pytest.approx((1.05 / 4.05) ** 2)
    assert features["target_overlap_fraction"] == pytest.approx(1)
    assert features["elapsed_time"] == 0


@pytest.mark.parametrize("seed", range(3))
def test_distances_equal_brute_force_and_reverse_edges_are_consistent(make_outline, seed):
    lines = np.random.default_rng(seed).uniform(0, 3, (6, 2, 2))
    features = compute_edge_features(make_outline(*map(make_stroke, lines)))
    assert len(features) == 30
    for (i, j), forward in features.items():
        source_to_target = cdist(lines[i], np.linspace(*lines[j], 20_000)).min(axis=1)
        target_to_source = cdist(lines[j], np.linspace(*lines[i], 20_000)).min(axis=1)
        expected = {
            "distance_a_target": source_to_target[0],
            "distance_b_target": source_to_target[1],
            "distance_c_source": target_to_source[0],
            "distance_d_source": target_to_source[1],
            "gap": 3 * min(*source_to_target, *target_to_source),
        }
        for name, distance in expected.items():
            assert forward[name] == pytest.approx(compress_value(distance), abs=1e-3), name
        for name in ("cos", "overlap_width", "stroke_distance"):
            assert features[j, i][name] == pytest.approx(forward[name], abs=1e-6), name
        for name in ("sin", "center_dx", "top_dy", "stroke_offset"):
            assert features[j, i][name] == pytest.approx(-forward[name], abs=1e-6), name


def test_features_in_the_source_frame_are_invariant_to_rotation(make_outline):
    lines = np.array([[(0, 0), (2, 1)], [(1, 2), (3, 4)]])
    rotation = np.array([[0.6, 0.8], [-0.8, 0.6]])
    original = compute_edge_features(make_outline(*map(make_stroke, lines)))[0, 1]
    rotated = compute_edge_features(make_outline(*map(make_stroke, lines @ rotation)))[0, 1]
    for name in ("c_tangent", "d_tangent", "c_normal", "d_normal", "cos", "sin", "gap"):
        assert rotated[name] == pytest.approx(original[name], abs=1e-4), name
    assert rotated["center_dx"] != pytest.approx(original["center_dx"], abs=0.1)
