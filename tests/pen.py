"""Builders of strokes and sketches with known geometry."""

import numpy as np

from sketchpgm.ink import Sketch, Stroke


def make_polyline(*corners, samples=20, timed=False):
    """Return a stroke through `corners`, with `samples` steps per side and 10 ms per step."""
    x, y = np.array(corners, float).T
    positions = np.arange((len(corners) - 1) * samples + 1) / samples
    knots = np.arange(len(corners))
    times = 10.0 * np.arange(len(positions)) if timed else None
    return Stroke(np.interp(positions, knots, x), np.interp(positions, knots, y), times)


def make_sketch(*strokes):
    return Sketch(list(strokes))


def make_stroke(points, t=None):
    x, y = np.array(points, float).reshape(-1, 2).T
    return Stroke(x, y, None if t is None else np.array(t, float))
