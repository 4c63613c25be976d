"""Augmentation that moves, repeats and shades the symbols of labelled sketches."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import BoolArray
from sketchpgm.geometry.points import Points
from sketchpgm.training.augmentation import LabeledPoints
from sketchpgm.training.samples import TrainingSet
from sketchpgm.training.shading import shade_triangles
from sketchpgm.training.splicing import insert_points, select_points
from sketchpgm.training.transplantation import transplant_symbols

_MIN_SKETCH_COUNT = 200
_REPETITION_PROBABILITY = 0.4
_SHADING_PROBABILITY = 0.25
_MAX_TRANSPLANT_PROBABILITY = 0.5
_SUFFICIENT_SKETCH_COUNT = 60  # at which the probability of transplants falls to 0
_PAUSE_MS = 400.0
_PERIOD_RANGE = (1.15, 2.1)  # of a repetition, relative to the symbol's extent


def recombine_sketches(training_set: TrainingSet, rng: Generator) -> TrainingSet:
    """Return a copy of `training_set` in which some symbols are moved, repeated or shaded.

    A few sketches show each class in few contexts, and some classes only once. So the fewer there
    are, the more of their symbols are replaced by transplants, which are of all classes equally.

    Parameters
    ----------
    training_set : TrainingSet
        Not modified. It is returned as it is if no class is a connector, because the symbols then
        touch or contain each other.
    rng : Generator

    Returns
    -------
    TrainingSet
    """
    originals, augmenter = training_set.sketches, training_set.augmenter
    is_connector = augmenter.is_connector
    if not is_connector.any():
        return training_set
    is_symbol = ~is_connector & (np.arange(len(is_connector)) != augmenter.text_class)
    sketches = list(originals) * max(1, _MIN_SKETCH_COUNT // len(originals))
    scarcity = max(0, 1 - len(originals) / _SUFFICIENT_SKETCH_COUNT)
    if host_count := int(len(sketches) * _MAX_TRANSPLANT_PROBABILITY * scarcity):
        labels = np.flatnonzero(is_symbol).tolist()
        allows_rotation = augmenter.rotation_probability == 1
        sketches[:host_count] = transplant_symbols(
            originals, labels, sketches[:host_count], labels, allows_rotation, rng, distorts=True
        )
    for index in np.flatnonzero(rng.random(len(sketches)) < _REPETITION_PROBABILITY):
        sketches[index] = repeat_symbol(sketches[index], is_symbol, is_connector, rng)
    for index in np.flatnonzero(rng.random(len(sketches)) < _SHADING_PROBABILITY):
        sketches[index] = shade_triangles(sketches[index], is_symbol, rng)
    return replace(training_set, sketches=sketches)


def repeat_symbol(
    sketch: LabeledPoints, is_symbol: BoolArray, is_connector: BoolArray, rng: Generator
) -> LabeledPoints:
    """Draw a random symbol again next to itself, like the cells of a battery.

    The ink beyond the symbol moves to make room, so connectors still end at the outer sides.

    Parameters
    ----------
    sketch : LabeledPoints
        Not modified.
    is_symbol : ndarray of shape (C,)
        Whether each class may be repeated. Those in the sketch are equally likely.
    is_connector : ndarray of shape (C,)
    rng : Generator

    Returns
    -------
    LabeledPoints
        With one more object, or `sketch` itself if it has no such symbol.
    """
    (xy, t, offsets), owners, labels = sketch
    symbols = np.intersect1d(np.flatnonzero(is_symbol[labels]), owners)
    if not len(symbols):
        return sketch
    weights = 1 / np.bincount(labels[symbols])[labels[symbols]]
    is_member = owners == (symbol := rng.choice(symbols, p=weights / weights.sum()))
    copy, stop = select_points(sketch, is_member).points, np.flatnonzero(is_member)[-1] + 1
    extent = np.ptp(copy.xy, axis=0)
    axis = int(extent.argmin() if rng.random() < 0.75 else extent.argmax())
    # The copy continues in the direction in which the symbol was drawn.
    shift = np.zeros(2)
    shift[axis] = np.copysign(extent[axis], copy.xy[-1, axis] - copy.xy[0, axis])
    shift *= rng.uniform(*_PERIOD_RANGE)

    # A connector stretches, and any other object moves as a whole.
    positions = (xy - copy.xy.mean(axis=0)) @ shift
    means = np.bincount(owners + 1, positions) / np.bincount(owners + 1).clip(1)
    is_rigid = np.append(~is_connector[labels], False)[owners]
    is_moved = (np.where(is_rigid, means[owners + 1], positions) > 0) & ~is_member
    elapsed_time = copy.t - copy.t[0] + _PAUSE_MS
    moved = Points(xy + is_moved[:, None] * shift, t, offsets)
    extended = LabeledPoints(moved, owners, np.append(labels, labels[symbol]))
    points = Points(copy.xy + shift, t[stop - 1] + elapsed_time, copy.offsets)
    return insert_points(extended, stop, points, len(labels), elapsed_time[-1])
