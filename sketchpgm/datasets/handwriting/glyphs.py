"""The pen paths of single characters, read from `glyphs.txt`."""

from collections import defaultdict
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, FloatArray

CAPITAL_HEIGHT = 10.0
"""In the units of `glyphs.txt`."""
_SAMPLES_PER_SEGMENT = 5


class GlyphStroke(NamedTuple):
    """A curve through K control points."""

    control_points: ComplexArray
    """(K,) x + iy, with y pointing up and capitals 1 high."""
    basis: FloatArray
    """(N, K): `basis @ control_points` gives N points along the curve."""
    can_be_delayed: bool


class Glyph(NamedTuple):
    """One way to write one character."""

    strokes: tuple[GlyphStroke, ...]
    is_cursive: bool


@cache
def load_glyphs() -> dict[str, list[Glyph]]:
    """Return the variants of each character."""
    glyphs = defaultdict(list)
    for line in files(__package__).joinpath("glyphs.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            character, style, strokes = line.split(maxsplit=2)
            parsed = tuple(_parse_stroke(stroke) for stroke in strokes.split(" / "))
            glyphs[character].append(Glyph(parsed, is_cursive=style == "c"))
    return dict(glyphs)


def _parse_stroke(text: str) -> GlyphStroke:
    tokens = text.removeprefix("*").split()
    points = [complex(*map(float, token.removesuffix("!").split(","))) for token in tokens]
    corners = {0, len(tokens) - 1, *(k for k, token in enumerate(tokens) if token.endswith("!"))}
    basis = _build_spline_basis(np.array(points), sorted(corners))
    return GlyphStroke(np.array(points) / CAPITAL_HEIGHT, basis, text.startswith("*"))


def _build_spline_basis(points: ComplexArray, corners: list[int]) -> FloatArray:
    """Return the weights of natural cubic splines that interpolate between successive corners."""
    from scipy.interpolate import CubicSpline

    identity = np.eye(len(points))
    rows = [identity[:1]]
    for start, stop in pairwise(corners):
        span = slice(start, stop + 1)
        # Centripetal knots keep a spline from looping between unevenly spaced points.
        knots = np.append(0, np.cumsum(np.sqrt(np.abs(np.diff(points[span])))))
        steps = np.arange(1, _SAMPLES_PER_SEGMENT * (stop - start) + 1) / _SAMPLES_PER_SEGMENT
        spline = CubicSpline(knots, identity[span], bc_type="natural")
        rows.append(spline(np.interp(steps, np.arange(len(knots)), knots)))
    return np.concatenate(rows)
