"""Augmentation that simulates noisy and fast-sampling digitisers."""

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import expand_ranges
from sketchpgm.geometry.points import Points
from sketchpgm.training.augmentation import LabeledPoints

_NOISE_PROBABILITY = 0.3
_OVERSAMPLING_PROBABILITY = 0.2  # given that there is noise
_NOISE_RANGE = (0.004, 0.04)  # standard deviations, in units of the scale


def simulate_digitizer(sketch: LabeledPoints, rng: Generator) -> LabeledPoints:
    """Return `sketch`, or at random a copy with white noise and possibly more points.

    Parameters
    ----------
    sketch : LabeledPoints
        Normalised points. They are not modified.
    rng : Generator

    Returns
    -------
    LabeledPoints
    """
    if rng.random() >= _NOISE_PROBABILITY:
        return sketch
    noise = rng.uniform(*_NOISE_RANGE)
    if rng.random() < _OVERSAMPLING_PROBABILITY:
        sketch, noise = _oversample_strokes(sketch, int(rng.integers(2, 4))), noise / 3
    xy = sketch.points.xy + rng.normal(0, noise, sketch.points.xy.shape)
    return sketch._replace(points=sketch.points._replace(xy=xy))


def _oversample_strokes(sketch: LabeledPoints, factor: int) -> LabeledPoints:
    """Divide each step of each stroke into `factor` equal steps."""
    (xy, t, offsets), owners, labels = sketch
    sizes = (np.diff(offsets) - 1) * factor + 1
    stroke, step = expand_ranges(np.zeros_like(sizes), sizes)
    before = offsets[stroke] + step // factor
    after = before + (step % factor > 0)
    fraction = step % factor / factor
    points = Points(
        xy[before] + fraction[:, None] * (xy[after] - xy[before]),
        t[before] + fraction * (t[after] - t[before]),
        np.append(0, np.cumsum(sizes)),
    )
    return LabeledPoints(points, owners[before], labels)
