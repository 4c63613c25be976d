"""The centre lines of a filled area with holes or branches, found by thinning its raster image."""

import numpy as np

from sketchpgm._utils.arrays import BoolArray, ComplexArray, expand_ranges
from sketchpgm._utils.limits import MAX_POINTS, check_limit
from sketchpgm.io.shapes import compute_bounds

_PIXELS_PER_WIDTH = 4
_MAX_IMAGE_SIDE = 2000
_MAX_THINNING_PASSES = 8 * _PIXELS_PER_WIDTH
_NEIGHBOUR_STEPS = (-1j, 1 - 1j, 1, 1 + 1j, 1j, -1 + 1j, -1, -1 - 1j)
"""Clockwise from the pixel above."""


def trace_skeleton(
    contours: list[ComplexArray], width: float, is_even_odd: bool
) -> list[ComplexArray]:
    """Return the centre lines of the area inside closed `contours`, whose lines are `width` wide.

    `is_even_odd` selects the fill rule. Otherwise it is the non-zero winding rule.
    """
    start, end = compute_bounds(np.concatenate(contours))
    size = end - start
    pixel_size = max(width / _PIXELS_PER_WIDTH, max(size.real, size.imag) / _MAX_IMAGE_SIDE)
    origin = start - (2 + 2j) * pixel_size
    shape = int(size.imag / pixel_size) + 6, int(size.real / pixel_size) + 6
    winding = _compute_winding([(contour - origin) / pixel_size for contour in contours], shape)
    rows, columns = np.nonzero(_thin_image(winding % 2 == 1 if is_even_odd else winding != 0))
    paths = _trace_paths((columns + 1j * rows).tolist())
    # A short path beside a longer one is a spur that thinning leaves at a corner.
    paths = [path for path in paths if len(path) > 2 * _PIXELS_PER_WIDTH] or paths[:1]
    return [origin + pixel_size * _smooth_path(np.array(path)) for path in paths]


def _compute_winding(contours: list[ComplexArray], shape: tuple[int, int]) -> np.ndarray:
    """Return the winding number at each pixel, by counting the edges that cross its row."""
    starts = np.concatenate([contour[:-1] for contour in contours])
    ends = np.concatenate([contour[1:] for contour in contours])
    low, high = np.ceil(np.sort([starts.imag, ends.imag], axis=0)).astype(np.int64)
    check_limit(int((high - low).sum()), 5 * MAX_POINTS, "pixels on the outline of a filled path")
    edges, rows = expand_ranges(low, high)
    starts, steps = starts[edges], (ends - starts)[edges]
    columns = np.ceil(starts.real + (rows - starts.imag) * steps.real / steps.imag).astype(np.int64)
    crossings = np.zeros(shape, np.int32)
    np.add.at(crossings, (rows, columns), np.sign(steps.imag).astype(np.int32))
    return crossings.cumsum(axis=1, dtype=np.int32)


def _thin_image(image: BoolArray) -> BoolArray:
    """Thin `image` in place, by the two alternating passes of Zhang and Suen (1984)."""
    pixels = image.reshape(-1)
    offsets = np.array([int(step.imag * image.shape[1] + step.real) for step in _NEIGHBOUR_STEPS])
    indices, idle_pass_count = np.flatnonzero(pixels), 0
    for pass_index in range(_MAX_THINNING_PASSES):
        ring = np.array([pixels[indices + offset] for offset in offsets])
        neighbour_counts = ring.sum(axis=0)
        is_removed = (~ring & np.roll(ring, -1, axis=0)).sum(axis=0) == 1
        # Requiring three neighbours, not two, preserves diagonal lines (Lu and Wang, 1986).
        is_removed &= (neighbour_counts >= 3) & (neighbour_counts <= 6)
        up, right, down, left = np.roll(ring[::2], 2 * (pass_index % 2), axis=0)
        is_removed &= ~(right & down & (up | left))
        pixels[indices[is_removed]] = False
        indices = indices[~is_removed]
        idle_pass_count = 0 if is_removed.any() else idle_pass_count + 1
        if idle_pass_count == 2:
            break
    return image


def _trace_paths(pixels: list[complex]) -> list[list[complex]]:
    """Split `pixels` into paths that take the straightest way through each junction."""
    unvisited = set(pixels)

    def list_neighbours(pixel: complex) -> list[complex]:
        return [pixel + step for step in _NEIGHBOUR_STEPS if pixel + step in unvisited]

    def extend_path(path: list[complex]) -> None:
        while neighbours := list_neighbours(path[-1]):
            heading = path[-1] - path[max(0, len(path) - 2 * _PIXELS_PER_WIDTH)]
            steps = [pixel - path[-1] for pixel in neighbours]
            step = max(steps, key=lambda step: (step * heading.conjugate()).real / abs(step))
            # A diagonal step also consumes the corner pixel that it cuts.
            unvisited.difference_update(
                path[-1] + part for part in (step, step.real, 1j * step.imag)
            )
            path.append(path[-1] + step)

    paths = []
    for pixel in sorted(pixels, key=lambda pixel: len(list_neighbours(pixel)) > 1):
        if pixel in unvisited:
            unvisited.remove(pixel)
            path = [pixel]
            for _ in range(2):
                extend_path(path)
                path.reverse()
            paths.append(path)
    return paths


def _smooth_path(path: ComplexArray) -> ComplexArray:
    """Return one point per line width, without the staircase of the pixels."""
    smoothed = np.convolve(np.pad(path, 2, mode="edge"), np.full(5, 0.2), mode="valid")
    return np.append(smoothed[:-1:_PIXELS_PER_WIDTH], path[-1])
