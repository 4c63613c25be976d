"""The polylines of the curves, shapes and arrowheads that drawing applications store.

A point is the complex number x + iy. As y increases downwards, a positive angle is clockwise.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import ComplexArray

_CURVE_POSITIONS = np.linspace(0, 1, 17)
_CIRCLE = np.exp(2j * np.pi * np.arange(64) / 64)
_POLYGON_BY_NAME = {
    "rectangle": [0, 1, 1 + 1j, 1j],
    "diamond": [0.5, 1 + 0.5j, 0.5 + 1j, 0.5j],
    "triangle": [0.5, 1 + 1j, 1j],
    "parallelogram": [0.2, 1, 0.8 + 1j, 1j],
    "trapezoid": [0.2, 0.8, 1 + 1j, 1j],
    "hexagon": [0.25, 0.75, 1 + 0.5j, 0.75 + 1j, 0.25 + 1j, 0.5j],
    "ellipse": (_CIRCLE + 1 + 1j) / 2,
}
SHAPE_NAMES = (*_POLYGON_BY_NAME, "stadium")


def convert_to_points(pairs: Any) -> ComplexArray:
    """Convert rows that start with x and y to points. Raise `ValueError` for another shape."""
    array = np.array(pairs, np.float64)
    if not array.size:
        return np.empty(0, complex)
    if array.ndim != 2 or array.shape[1] < 2:
        raise ValueError("expected a list of [x, y] points")
    return array[:, 0] + 1j * array[:, 1]


def scale_points(points: ComplexArray, x_scale: float, y_scale: float) -> ComplexArray:
    """Return `points` scaled about the origin."""
    return points.real * x_scale + 1j * (points.imag * y_scale)


def transform_points(points: ComplexArray, matrix: Sequence[float]) -> ComplexArray:
    """Apply the affine map with the coefficients a, b, c, d, e, f of SVG's `matrix()`."""
    a, b, c, d, e, f = matrix
    return points.real * complex(a, b) + points.imag * complex(c, d) + complex(e, f)


def compute_bounds(points: ComplexArray) -> tuple[complex, complex]:
    """Return the top left and the bottom right corner of the bounding box of `points`."""
    x, y = points.real, points.imag
    return complex(x.min(), y.min()), complex(x.max(), y.max())


def compute_arc_lengths(points: ComplexArray) -> np.ndarray:
    """Return the distance along the polyline from its start to each point."""
    return np.concatenate([[0], np.cumsum(np.abs(np.diff(points)))])


def build_outline(name: str, width: float, height: float) -> ComplexArray:
    """Return the closed outline of one of `SHAPE_NAMES`, in the box from 0 to (width, height)."""
    if name == "stadium":
        radius = min(width, height) / 2
        circle = _CIRCLE * np.exp(1j * np.pi / 64)
        offsets = (circle.real > 0) * (width - 2 * radius) + 1j * (circle.imag > 0) * (
            height - 2 * radius
        )
        points = radius * (circle + 1 + 1j) + offsets
    else:
        points = scale_points(np.array(_POLYGON_BY_NAME[name], complex), width, height)
    return np.append(points, points[0])


def build_arrowhead(shaft: ComplexArray, length: float, half_angle: float) -> ComplexArray:
    """Return the V at the end of `shaft`, or no points if it has no direction. Angles: radians."""
    offsets = shaft[shaft != shaft[-1]] - shaft[-1]
    if not len(offsets):
        return offsets
    barb = length * offsets[-1] / abs(offsets[-1])
    return shaft[-1] + barb * np.array([np.exp(1j * half_angle), 0, np.exp(-1j * half_angle)])


def sample_bezier(control_points: Sequence[complex] | ComplexArray, step: int = 1) -> ComplexArray:
    """Return every `step`th of 17 points along a Bezier curve of any degree."""
    degree, t = len(control_points) - 1, _CURVE_POSITIONS[::step]
    points = np.zeros(len(t), complex)
    for index, point in enumerate(control_points):
        points += math.comb(degree, index) * t**index * (1 - t) ** (degree - index) * point
    return points


def sample_spline(points: ComplexArray) -> ComplexArray:
    """Return points along the Catmull-Rom spline through `points`."""
    if len(points) < 3:
        return points
    padded = np.pad(points, 1, mode="edge")
    tangents = (padded[2:] - padded[:-2]) / 6
    curves = np.column_stack(
        [points[:-1], (points + tangents)[:-1], (points - tangents)[1:], points[1:]]
    )
    basis = np.array([sample_bezier(row, step=2)[1:] for row in np.eye(4, dtype=complex)])
    return np.append(points[0], curves @ basis)
