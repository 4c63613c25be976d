"""Augmentation that fills triangles with a scribble, as some people draw diodes and arrowheads."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import BoolArray, ComplexArray
from sketchpgm.geometry.points import Points
from sketchpgm.training.augmentation import LabeledPoints
from sketchpgm.training.splicing import insert_points

_MAX_GAP = 0.5  # between the ends of a closed stroke, relative to its longest side
_AREA_RANGE = (0.75, 1.25)  # of the stroke, relative to that of its triangle
_MIN_HEIGHT = 0.4  # relative to the longest side
_POINTS_PER_PASS = 5
_INTERVAL_MS = 15.0


def shade_triangles(sketch: LabeledPoints, is_symbol: BoolArray, rng: Generator) -> LabeledPoints:
    """Continue each triangular stroke of a symbol with a zigzag that fills it.

    Parameters
    ----------
    sketch : LabeledPoints
        Not modified.
    is_symbol : ndarray of shape (C,)
        Whether each class may be shaded.
    rng : Generator

    Returns
    -------
    LabeledPoints
    """
    (xy, t, offsets), owners, labels = sketch
    is_eligible = np.append(is_symbol[labels], False)
    # In reverse order, an insertion changes neither the indices nor the times of the other strokes.
    for start, stop in reversed(list(pairwise(offsets))):
        owner = owners[(start + stop) // 2]
        if not is_eligible[owner] or owners[stop - 1] != owner:
            continue
        corners = _find_triangle(xy[start:stop][owners[start:stop] == owner] @ [1, 1j])
        if corners is None:
            continue
        zigzag = _sample_zigzag(corners, rng)
        elapsed_time = _INTERVAL_MS * np.arange(1, len(zigzag) + 1)
        lifts_pen = rng.random() < 0.5
        points = Points(
            np.column_stack([zigzag.real, zigzag.imag]),
            t[stop - 1] + elapsed_time,
            np.array([0, len(zigzag)] if lifts_pen else [len(zigzag)]),
        )
        sketch = insert_points(sketch, stop, points, owner, elapsed_time[-1])
    return sketch


def _find_triangle(path: ComplexArray) -> ComplexArray | None:
    """Return the three corners of `path`, x + iy, or None if it is not a closed triangle."""
    first = path[np.abs(path - path.mean()).argmax()]
    second = path[np.abs(path - first).argmax()]
    if not (side := abs(second - first)) or abs(path[-1] - path[0]) > _MAX_GAP * side:
        return None
    normalized = (path - first) / (second - first)
    third = np.abs(normalized.imag).argmax()
    if (height := abs(normalized[third].imag)) < _MIN_HEIGHT:
        return None
    area_ratio = abs(np.vdot(normalized, np.roll(normalized, 1)).imag) / height
    is_triangle = _AREA_RANGE[0] < area_ratio < _AREA_RANGE[1]
    return np.array([first, second, path[third]]) if is_triangle else None


def _sample_zigzag(corners: ComplexArray, rng: Generator) -> ComplexArray:
    """Alternate between the two sides that meet at a random corner."""
    apex, *bases = rng.permutation(corners)
    turn_count = int(rng.integers(5, 18))
    fractions = np.linspace(0.1, 1, turn_count) + rng.normal(0, 0.04, turn_count)
    turns = apex + fractions * (np.resize(bases, turn_count) - apex)
    turns += (corners.mean() - turns) * rng.uniform(0, 0.25, turn_count)
    positions = np.linspace(0, turn_count - 1, turn_count * _POINTS_PER_PASS)
    return np.interp(positions, np.arange(turn_count), turns)[:: rng.choice([-1, 1])]
