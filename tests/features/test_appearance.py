"""Appearance features against known arc lengths and symmetries."""

from math import prod

import numpy as np
import pytest
from pen import make_stroke

from sketchpgm.features.appearance import (
    CONTEXT_IMAGE_SHAPE,
    IMAGE_SHAPE,
    compute_appearance_features,
)
from sketchpgm.features.raster import rasterize_polyline
from sketchpgm.geometry.neighbors import find_neighbors

CROSS = [make_stroke([(-2, 0), (2, 0)]), make_stroke([(0, -1.5), (0, 1.5)])]
FIGURE = [np.array([(0, 0), (3, 1), (2, 4)]), np.array([(1, 3), (-1, 2)])]


def compute_appearance(outline, *primitive_sets):
    """Return the last set's image and context image, in pixels of arc length, and size features."""
    starts = np.cumsum([0, *map(len, primitive_sets)])
    members = np.concatenate(primitive_sets)
    features = compute_appearance_features(outline, find_neighbors(outline), starts, members)[-1]
    image, context, sizes = np.split(features, [prod(IMAGE_SHAPE), -4])
    return image.reshape(IMAGE_SHAPE) ** 2, context.reshape(CONTEXT_IMAGE_SHAPE) ** 2, sizes


@pytest.mark.parametrize(("end", "channel"), [((9, 0), 0), ((9, 9), 1), ((0, 9), 2), ((9, -9), 3)])
def test_line_is_clipped_and_rasterized_into_its_orientation_channel(end, channel):
    image = np.zeros((6, 6, 4), np.float32)
    rasterize_polyline(
        np.array([np.negative(end), end], float),
        0,
        1,
        0.0,
        0.0,
        2.0,
        2.0,
        len(image),
        image.ravel(),
    )
    clipped_length = 6 * np.hypot(*end) / 9
    assert image.sum(axis=(0, 1)) == pytest.approx(np.eye(4)[channel] * clipped_length, abs=0.01)


def test_cross_fills_the_center_row_and_column(make_outline):
    image, context, sizes = compute_appearance(make_outline(*CROSS), [0, 1])
    # The window is 1.1 times the bounding box, and 9 pixels wide.
    assert [image[4, :, 0].sum(), image[:, 4, 2].sum()] == pytest.approx([9 / 1.1] * 2, abs=1e-3)
    assert image.sum() == pytest.approx(18 / 1.1, abs=1e-3)
    assert not context.any()
    assert sizes == pytest.approx([np.log(4.05), np.log(3.05), np.log(7 / 4.02 + 0.1), -1 / 4.02])


def test_neighbor_of_two_members_appears_once_and_only_in_the_context(make_outline):
    outline = make_outline(*CROSS, make_stroke([(3, -1), (3, 1)]))
    image, context, _ = compute_appearance(outline, [0, 1])
    assert image == pytest.approx(compute_appearance(make_outline(*CROSS), [0, 1])[0])
    assert context.sum() == pytest.approx(2 * 7 / (3 * 1.1 * 1.9), abs=1e-3)
    assert context[:, 5:, 2].sum() == pytest.approx(context.sum(), abs=1e-3)


def test_mirroring_flips_the_columns_and_swaps_the_diagonal_channels(make_outline):
    original = make_outline(*map(make_stroke, FIGURE))
    mirrored = make_outline(*(make_stroke(points * (-1, 1)) for points in FIGURE))
    for index in (0, 1):
        expected = compute_appearance(original, [0])[index][:, ::-1, [0, 3, 2, 1]]
        assert expected.sum() > 1
        assert compute_appearance(mirrored, [0])[index] == pytest.approx(expected, abs=0.01)


def test_features_are_invariant_to_stroke_order_and_direction(make_outline):
    original = compute_appearance(make_outline(*map(make_stroke, FIGURE)), [0, 1])
    reversed_outline = make_outline(*(make_stroke(points[::-1]) for points in FIGURE[::-1]))
    for actual, expected in zip(
        compute_appearance(reversed_outline, [0, 1]), original, strict=True
    ):
        assert actual == pytest.approx(expected, abs=1e-4)


def test_sets_in_one_call_are_independent(make_outline):
    outline = make_outline(*CROSS, *map(make_stroke, FIGURE))
    np.testing.assert_equal(
        compute_appearance(outline, [0, 1, 2], [3], [1, 2]), compute_appearance(outline, [1, 2])
    )
