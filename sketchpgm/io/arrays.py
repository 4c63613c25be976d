"""Conversion of arrays and nested lists to strokes."""

from numbers import Real
from typing import Any

import numpy as np

from sketchpgm._utils.error_context import add_error_context
from sketchpgm.errors import InkError
from sketchpgm.ink import Stroke


def convert_to_stroke(points: Any) -> Stroke:
    """Convert `points` to a stroke.

    Parameters
    ----------
    points : Stroke, dict or array-like
        A dict has the keys x, y and optionally t. An array has shape (points, 2) or (points, 3).

    Raises
    ------
    InkError
        If `points` has another shape or is not numeric.
    """
    if isinstance(points, Stroke):
        return points
    if isinstance(points, dict) and {"x", "y"} <= points.keys():
        metadata = {key: value for key, value in points.items() if key not in ("x", "y", "t")}
        return Stroke(points["x"], points["y"], points.get("t"), metadata)
    try:
        array = np.array(points, np.float64)
    except TypeError, ValueError, OverflowError:
        raise InkError("points must be numeric, and either all (x, y) or all (x, y, t)") from None
    if array.size == 0:
        return Stroke([], [])
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise InkError(f"expected shape (points, 2) or (points, 3), not {array.shape}")
    return Stroke(*np.ascontiguousarray(array.T))


def convert_to_strokes(source: Any) -> list[Stroke] | None:
    """Convert one stroke-like value, or a sequence of them. Return None for anything else."""
    if _is_stroke_like(source):
        source = [source]
    elif not (_is_nonempty_sequence(source) and any(map(_is_stroke_like, source))):
        return None
    strokes = []
    for index, points in enumerate(source):
        with add_error_context(f"stroke {index}"):
            strokes.append(convert_to_stroke(points))
    return strokes


def _is_stroke_like(value: Any) -> bool:
    if isinstance(value, dict):
        return "x" in value
    if _is_nonempty_sequence(value):
        return _is_nonempty_sequence(value[0]) and isinstance(value[0][0], Real)
    return isinstance(value, Stroke)


def _is_nonempty_sequence(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0 and len(value) > 0
    return isinstance(value, list | tuple) and len(value) > 0
