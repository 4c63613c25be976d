"""The confidence and the alternative labels of each recognised object."""

from collections.abc import Sequence

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.ink import InkObject

MAX_ALTERNATIVES = 3


def assign_confidences(
    objects: Sequence[InkObject],
    grouping: Grouping,
    class_probabilities: FloatArray,
    is_open: BoolArray,
    classes: Sequence[str],
) -> None:
    """Set `confidence`, `alternatives` and `open` on each object, in place.

    An object's probability of a class is the mean over its primitives.

    Parameters
    ----------
    objects : sequence of InkObject
        The K objects of `grouping`.
    grouping : Grouping
        A grouping of T primitives.
    class_probabilities : ndarray of shape (T, C)
        The probability of each class for each primitive.
    is_open : ndarray of shape (K,)
        Whether each object is unfinished.
    classes : sequence of str
        The C class names.
    """
    group, labels = grouping
    totals = np.zeros((len(labels), len(classes)))
    np.add.at(totals, group, class_probabilities)
    means = np.minimum(totals / np.bincount(group)[:, None], 1)
    rankings = np.argsort(-means, kind="stable")[:, : MAX_ALTERNATIVES + 1]
    rows = zip(labels.tolist(), means.tolist(), rankings.tolist(), is_open.tolist(), strict=True)
    for obj, (label, probabilities, ranking, is_unfinished) in zip(objects, rows, strict=True):
        alternatives = [
            (classes[index], probabilities[index])
            for index in ranking
            if index != label and probabilities[index] > 0
        ]
        obj.confidence, obj.open = probabilities[label], is_unfinished
        obj.alternatives = tuple(alternatives[:MAX_ALTERNATIVES])
