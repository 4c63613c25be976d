import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pen import make_polyline, make_sketch, make_stroke

from sketchpgm.geometry.points import compute_point_lengths, concatenate_strokes
from sketchpgm.geometry.segmentation import DEFAULT_TOLERANCE, segment_strokes
from sketchpgm.ink import Stroke

RESISTOR = [(0, 0), (30, 0), (35, -12), (45, 12), (55, -12), (65, 12), (70, 0), (100, 0)]


def find_corners(*strokes, **options):
    """Return the first point of each primitive, in the strokes' own units."""
    xy = np.concatenate([np.c_[stroke.x, stroke.y] for stroke in strokes])
    return xy[segment_strokes(make_sketch(*strokes), **options).first]


def make_pixel_walks(seed):
    """Return random walks with integer coordinates and coarse timestamps, to produce exact ties."""
    rng = np.random.default_rng(seed)
    return [
        make_stroke(
            rng.integers(-3, 5, (size, 2)).cumsum(0), 10 * rng.integers(0, 4, size).cumsum()
        )
        for size in rng.integers(1, 80, 6)
    ]


def make_paused_line(samples, pause):
    stroke = make_polyline((0, 0), (100, 0), samples=samples)
    stroke.t = 4 * stroke.x + pause * np.clip((stroke.x - 58) / 4, 0, 1)
    return stroke


@pytest.mark.parametrize("samples", [1, 3, 20, 500])
@pytest.mark.parametrize("timed", [False, True])
def test_known_corners_are_found_at_any_sampling_rate(samples, timed):
    corners = find_corners(make_polyline(*RESISTOR, samples=samples, timed=timed))
    np.testing.assert_allclose(corners, RESISTOR[:-1], atol=1e-9)


def test_corners_are_found_despite_noise():
    stroke = make_polyline(*RESISTOR)
    stroke.y += np.random.default_rng(0).normal(0, 0.2, len(stroke))
    np.testing.assert_allclose(find_corners(stroke), RESISTOR[:-1], atol=2)


@pytest.mark.parametrize("samples", [5, 20, 33])
def test_corners_are_found_next_to_a_side_parallel_to_the_chord(samples):
    u_shape = [(0, 0), (0, 50), (80, 50), (80, 0)]
    stroke = make_polyline(*u_shape, samples=samples)
    stroke.y[samples + samples // 2] += 0.5
    assert set(u_shape[:-1]) <= set(map(tuple, find_corners(stroke).tolist()))


def test_retraced_line_is_split_at_the_reversal():
    assert find_corners(make_polyline((0, 0), (100, 0), (40, 0))).tolist() == [[0, 0], [100, 0]]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(("unit", "origin"), [(25.4, 0), (1e-3, 7.3), (1 / 3, -1e4), (1e6, 1e9)])
def test_segmentation_is_invariant_to_units_and_origin(seed, unit, origin):
    strokes = make_pixel_walks(seed)
    transformed = [
        Stroke(stroke.x * unit + origin, stroke.y * unit - origin, stroke.t + 1e12)
        for stroke in strokes
    ]
    expected = segment_strokes(make_sketch(*strokes)).first.tolist()
    assert segment_strokes(make_sketch(*transformed)).first.tolist() == expected


@pytest.mark.parametrize("samples", [50, 200, 2000])
def test_straight_line_is_split_at_a_pause(samples):
    np.testing.assert_allclose(
        find_corners(make_paused_line(samples, 400)), [(0, 0), (60, 0)], atol=4
    )
    assert len(find_corners(make_paused_line(samples, 0))) == 1


@pytest.mark.parametrize("transform_times", [np.zeros_like, np.negative, lambda t: t // 30 * 30])
def test_constant_decreasing_or_coarse_timestamps_add_no_boundary(transform_times):
    stroke = make_polyline(*RESISTOR, timed=True)
    stroke.t = transform_times(stroke.t)
    np.testing.assert_allclose(find_corners(stroke), RESISTOR[:-1], atol=1e-9)


def test_repeated_points_do_not_change_the_corners():
    stroke = make_polyline(*RESISTOR, timed=True)
    repeated = Stroke(*(np.repeat(values, 3) for values in (stroke.x, stroke.y, stroke.t)))
    np.testing.assert_allclose(find_corners(repeated), RESISTOR[:-1], atol=1e-9)


def test_dot_is_one_primitive_and_empty_stroke_is_none():
    empty, dot, stationary = (
        make_stroke([]),
        make_stroke([(3, 3)]),
        make_stroke([(5, 5)] * 4, [0, 1, 2, 3]),
    )
    primitives = segment_strokes(
        make_sketch(empty, dot, empty, stationary, make_polyline((0, 0), (9, 0)), empty)
    )
    assert primitives.stroke.tolist() == [1, 3, 4]
    assert not primitives.vectors[:2].any()


@pytest.mark.parametrize("strokes", [[], [make_stroke([])]])
def test_sketch_without_points_has_no_primitives(strokes):
    assert len(segment_strokes(make_sketch(*strokes))) == 0


def test_infinite_tolerance_yields_one_primitive_per_stroke():
    assert (
        len(find_corners(make_polyline(*RESISTOR), make_paused_line(50, 400), tolerance=np.inf))
        == 2
    )


def test_long_zigzag_is_split_at_every_vertex():
    vertices = np.c_[np.arange(20_001), np.arange(20_001) % 2 * 3]
    assert len(find_corners(make_stroke(vertices), scale=1.0)) == 20_000


def test_scale_is_robust_to_tiny_strokes():
    lines = [make_polyline((0, 0), (100, 0))] * 9
    tiny_stroke = make_stroke([(0, 0), (1e-6, 0)])
    assert concatenate_strokes([*lines, tiny_stroke]).xy.max() == pytest.approx(1, rel=0.3)


def test_point_lengths_sum_to_the_arc_length_of_the_strokes():
    points = concatenate_strokes(
        [make_polyline((0, 0), (3, 4)), make_polyline((50, 50), (50, 52))], scale=1.0
    )
    assert compute_point_lengths(points).sum() == pytest.approx(7, abs=0.01)


POINT_STRATEGY = st.tuples(st.integers(-30, 30), st.integers(-30, 30), st.integers(0, 99))


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(POINT_STRATEGY, max_size=25), max_size=4))
def test_primitives_partition_the_strokes_within_the_tolerance(rows):
    strokes = [
        make_stroke([point[:2] for point in row], [point[2] for point in row]) for row in rows
    ]
    primitives = segment_strokes(make_sketch(*strokes))
    xy, _, offsets = primitives.points
    sizes = np.diff(primitives.bounds)
    assert (sizes > 0).all()
    assert np.repeat(primitives.stroke, sizes).tolist() == [
        i for i, row in enumerate(rows) for _ in row
    ]
    assert (primitives.last < offsets[primitives.stroke + 1]).all()
    for first, last in zip(primitives.first, primitives.last, strict=True):
        line = np.linspace(xy[first], xy[last], 2000)
        distances = np.linalg.norm(xy[first : last + 1, None] - line, axis=2).min(axis=1)
        assert distances.max() <= DEFAULT_TOLERANCE + np.linalg.norm(line[1] - line[0])
