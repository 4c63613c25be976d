import numpy as np
import pytest

from sketchpgm import Stroke, generate
from sketchpgm.geometry.pauses import move_boundaries_into_pauses
from sketchpgm.geometry.points import concatenate_strokes
from sketchpgm.geometry.preprocessing import compute_diagram_scale, preprocess_points
from sketchpgm.geometry.segmentation import segment_points, split_primitives
from sketchpgm.geometry.smoothing import estimate_noise, smooth_points


def build_square(noise, point_count=200):
    corners = np.array([0, 1, 1 + 1j, 1j, 0]) * 2
    z = np.interp(np.linspace(0, 4, point_count + 1), range(5), corners)
    z += np.random.default_rng(0).normal(0, noise, (len(z), 2)) @ [1, 1j]
    return concatenate_strokes([Stroke(z.real, z.imag)], scale=1)


def measure_page_width(points, point_count):
    return np.ptp(points.xy[:point_count, 0])


@pytest.mark.parametrize("noise", [0.005, 0.02, 0.04])
def test_noise_estimate_is_near_the_standard_deviation(noise):
    assert estimate_noise(build_square(noise, 1000)) == pytest.approx(noise, rel=0.2)


def test_smoothing_removes_most_noise_and_keeps_corners():
    clean, noisy = build_square(0), build_square(0.025)
    errors = [points.xy - clean.xy for points in (noisy, smooth_points(noisy))]
    before, after = (error - error.mean(axis=0) for error in errors)
    assert after.std() < 0.55 * before.std()
    assert np.abs(after[[50, 100, 150]]).max() < 0.06


def test_pixel_staircase_with_merged_collinear_steps_is_not_smoothed():
    steps = [step for run in np.random.default_rng(0).integers(3, 9, 60) for step in (run, 1j)]
    z = 0.02 * np.cumsum(steps)
    points = concatenate_strokes([Stroke(z.real, z.imag)], scale=1)
    assert estimate_noise(points) > 0.006
    assert smooth_points(points) is points


def test_clean_ink_and_sparse_zigzags_are_not_smoothed():
    zigzag = Stroke(np.arange(100) * 0.05, np.arange(100) % 2 * 0.06)
    for points in (build_square(0), concatenate_strokes([zigzag], scale=1)):
        assert smooth_points(points) is points


@pytest.mark.parametrize("length", [0.002, 0.02])
def test_hundreds_of_short_marks_barely_change_the_scale(length):
    for sketch in generate(5, seed=4):
        clean = concatenate_strokes(sketch.strokes)
        x, y = (np.concatenate([getattr(s, axis) for s in sketch.strokes]) for axis in "xy")
        size = max(np.ptp(x), np.ptp(y))
        starts = np.random.default_rng(0).uniform(0.3, 1, (200, 2)) * size + (x.min(), y.max())
        marks = [Stroke([a, a + length * size], [b, b]) for a, b in starts]
        cluttered = concatenate_strokes([*sketch.strokes, *marks])
        expected = measure_page_width(preprocess_points(clean), len(x))
        assert measure_page_width(cluttered, len(x)) > 2 * expected
        actual = measure_page_width(preprocess_points(cluttered), len(x))
        assert actual == pytest.approx(expected, rel=0.35)


@pytest.mark.parametrize("strokes", [[], [Stroke([], [])], [Stroke([1], [2]), Stroke([5], [2])]])
def test_ink_without_extent_has_no_diagram_scale(strokes):
    points = concatenate_strokes(strokes)
    assert compute_diagram_scale(points) == 0
    assert preprocess_points(points) is points


@pytest.mark.parametrize(("is_movable", "expected"), [(True, 19), (False, 35)])
def test_a_boundary_moves_to_the_first_third_of_a_noisy_pause(is_movable, expected):
    pause = 1 + np.random.default_rng(0).normal(0, 0.003, (30, 2)) @ [1, 1j]
    z = np.concatenate([np.arange(10) / 10, pause, 1 + np.arange(1, 10) * 0.1j])
    stroke = segment_points(concatenate_strokes([Stroke(z.real, z.imag)], scale=1), np.inf)
    primitives = split_primitives(stroke, np.array([35]))
    moved = move_boundaries_into_pauses(primitives, np.full(2, is_movable))
    assert (moved.first.tolist(), moved.last.tolist()) == ([0, expected], [expected, 48])


@pytest.mark.parametrize("seed", range(20))
def test_moved_boundaries_keep_every_primitive_and_every_stroke(seed):
    rng = np.random.default_rng(seed)
    strokes = [Stroke(*rng.normal(0, 0.03, (2, size)).cumsum(axis=1)) for size in (1, 40, 2, 60)]
    primitives = segment_points(concatenate_strokes(strokes, scale=1), 0.02)
    moved = move_boundaries_into_pauses(primitives, np.ones(len(primitives), bool))
    assert (moved.first != primitives.first).any()
    expected = split_primitives(segment_points(primitives.points, np.inf), moved.first)
    for name in ("stroke", "first", "last"):
        np.testing.assert_array_equal(getattr(moved, name), getattr(expected, name))
