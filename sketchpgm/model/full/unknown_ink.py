"""Label the objects that belong to no class as `unknown`."""

from collections.abc import Sequence

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.ink import UNKNOWN_LABEL, InkObject
from sketchpgm.model.confidence import MAX_ALTERNATIVES

_MIN_OUTLIER_PROBABILITY = 0.5
_SUFFICIENT_SYMBOL_COUNT = 400
# Distances from a class: up to the first a symbol is typical, at the second it loses half of its
# confidence, and beyond the third it is unknown.
_TYPICAL_DISTANCE, _EVEN_ODDS_DISTANCE, _UNKNOWN_DISTANCE = 2.0, 2.5, 5.0
_WEIGHT_EXPONENT = 1 / 8


def compute_outlier_weight(symbol_count: int) -> float:
    """Return the factor on the odds of an outlier, for a model trained on `symbol_count` symbols.

    Few symbols show few styles. Unfamiliar ink is then more often a known class in another style.
    """
    return min(symbol_count / _SUFFICIENT_SYMBOL_COUNT, 1) ** 2


def reweight_outliers(probabilities: FloatArray, weight: float) -> FloatArray:
    """Return, (T,), the probability of an outlier after its odds are multiplied by `weight`.

    `probabilities`, (T, 2), are those of an inlier and an outlier.
    """
    outliers = weight * probabilities[:, 1]
    return outliers / (outliers + probabilities[:, 0] + 1e-9)


def discount_novel_symbols(
    objects: Sequence[InkObject], distances: FloatArray, weight: float
) -> None:
    """Lower, in place, the confidence of symbols that are unlike their class, or relabel them.

    Parameters
    ----------
    objects : sequence of InkObject
        K complete symbols, with their confidences.
    distances : ndarray of shape (K,)
        See `SymbolDensity`. A symbol with confidence 0 counts as twice as far.
    weight : float
        See `compute_outlier_weight`. A lower one shortens the distances.
    """
    for obj, distance in zip(objects, distances.tolist(), strict=True):
        confidence = obj.confidence or 0.0
        distance *= (2 - confidence) * weight**_WEIGHT_EXPONENT
        if distance <= _TYPICAL_DISTANCE:
            continue
        odds = ((distance - _TYPICAL_DISTANCE) / (_EVEN_ODDS_DISTANCE - _TYPICAL_DISTANCE)) ** 2
        obj.confidence = confidence / (1 + odds)
        obj.alternatives = tuple((label, p / (1 + odds)) for label, p in obj.alternatives)
        if distance > _UNKNOWN_DISTANCE:
            _relabel_as_unknown(obj, odds / (1 + odds))


def label_outlier_objects(
    objects: Sequence[InkObject],
    grouping: Grouping,
    outlier_probabilities: FloatArray,
    lengths: FloatArray,
) -> None:
    """Relabel, in place, each object whose primitives are probably outliers.

    Parameters
    ----------
    objects : sequence of InkObject
        The objects of `grouping`, with their confidences.
    grouping : Grouping
        A grouping of T primitives.
    outlier_probabilities : ndarray of shape (T,)
    lengths : ndarray of shape (T,)
        The arc lengths, which weight the probabilities within an object.
    """
    weights = lengths + 1e-3
    totals = np.bincount(grouping.group, weights * outlier_probabilities)
    probabilities = totals / np.bincount(grouping.group, weights)
    for k in np.flatnonzero(probabilities > _MIN_OUTLIER_PROBABILITY).tolist():
        _relabel_as_unknown(objects[k], float(probabilities[k]))


def _relabel_as_unknown(obj: InkObject, confidence: float) -> None:
    """Make the class that the DBN had to give `obj` its first alternative."""
    obj.alternatives = ((obj.label, obj.confidence or 0.0), *obj.alternatives)[:MAX_ALTERNATIVES]
    obj.label, obj.confidence, obj.open = UNKNOWN_LABEL, confidence, False
