"""The paper's five features of a primitive (section 3.3), and their registry."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.features.custom import compute_custom_feature
from sketchpgm.geometry.segmentation import Primitives

_MIN_LENGTH = 0.01  # assigned to dots, so that the ratio of two lengths is finite

# The branch cut of the angle is on a diagonal. At the usual 180 degrees, lines drawn leftwards
# would fall at both ends of the range.
_BRANCH_CUT = -0.75 * np.pi - 1e-9


class Chords(NamedTuple):
    """The input of a feature extractor: the chords of T primitives. Each array has shape (T,).

    The first primitive counts as its own predecessor.
    """

    dx: FloatArray
    dy: FloatArray
    length: FloatArray
    previous_length: FloatArray
    cross_product: FloatArray
    """u x v, for the unit vectors u along primitive t and v along primitive t - 1."""


def _get_length(chords: Chords) -> FloatArray:
    """Return the paper's l: the length in units of the sketch's scale."""
    return chords.length


def _compute_relative_length(chords: Chords) -> FloatArray:
    """Return the paper's delta l: l[t] / l[t - 1]."""
    return chords.length / chords.previous_length


def _compute_angle(chords: Chords) -> FloatArray:
    """Return the paper's theta: the direction from the x axis, from -0.75 pi to 1.25 pi."""
    return (np.arctan2(chords.dy, chords.dx) - _BRANCH_CUT) % (2 * np.pi) + _BRANCH_CUT


def _compute_relative_angle(chords: Chords) -> FloatArray:
    """Return the paper's delta theta: |u x v|."""
    return np.abs(chords.cross_product)


def _compute_turn(chords: Chords) -> FloatArray:
    """Return the paper's sgn: 0 where u x v is negative, and otherwise 1."""
    return (chords.cross_product >= 0).astype(np.float64)


FEATURE_EXTRACTORS: dict[str, Callable[[Chords], FloatArray]] = {
    "length": _get_length,
    "relative_length": _compute_relative_length,
    "angle": _compute_angle,
    "relative_angle": _compute_relative_angle,
    "turn": _compute_turn,
}
"""The extractor for each name in the config key `features`. Each returns an array of shape (T,)."""

FEATURE_NAMES = tuple(FEATURE_EXTRACTORS)
"""The column order of `compute_paper_features`."""


def compute_paper_features(primitives: Primitives, custom_names: Sequence[str] = ()) -> FloatArray:
    """Apply every extractor in `FEATURE_EXTRACTORS`, and then the custom ones, to each primitive.

    Parameters
    ----------
    primitives : Primitives
    custom_names : sequence of str
        Registered or installed features; see `register_feature`.

    Returns
    -------
    ndarray of shape (T, len(FEATURE_NAMES) + len(custom_names))
    """
    dx, dy = primitives.vectors.T
    length = np.maximum(np.hypot(dx, dy), _MIN_LENGTH)
    previous = np.maximum(np.arange(len(length)) - 1, 0)
    previous_length = length[previous]
    cross_product = (dx * dy[previous] - dy * dx[previous]) / (length * previous_length)
    chords = Chords(dx, dy, length, previous_length, cross_product)
    columns = [extractor(chords) for extractor in FEATURE_EXTRACTORS.values()]
    columns += [compute_custom_feature(name, primitives) for name in custom_names]
    return np.array(columns).T
