"""Augmented training samples: the graph network's input, with the ground truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import BoolArray
from sketchpgm.decoding.grouping import Grouping, compute_primitive_owners, split_connectors
from sketchpgm.features.graph import FeatureGraph, build_feature_graph
from sketchpgm.geometry.outline import Outline, build_outline
from sketchpgm.geometry.points import normalize_points
from sketchpgm.geometry.preprocessing import preprocess_points
from sketchpgm.geometry.segmentation import segment_points
from sketchpgm.training.augmentation import Augmenter, LabeledPoints
from sketchpgm.training.clutter import CROSS_OUT_PROBABILITY, Paths, add_clutter
from sketchpgm.training.digitizer import simulate_digitizer

_LOG_SCALE_STD = 0.25
_LOG_TOLERANCE_STD = 0.15


class TrainingSample(NamedTuple):
    """One augmented sketch with T primitives."""

    outline: Outline
    graph: FeatureGraph
    true_grouping: Grouping
    is_symbol: BoolArray
    """(T,) the primitive is labelled and is not a connector."""
    is_unfinished: BoolArray
    """(T,) the primitive's symbol has omitted strokes."""
    is_outlier: BoolArray
    """(T,) the primitive is part of a synthetic outlier."""


@dataclass(frozen=True)
class TrainingSet:
    """Labelled sketches, with the settings that augment and segment them."""

    sketches: Sequence[LabeledPoints]
    augmenter: Augmenter
    tolerance: float
    """The segmentation tolerance; infinite if each stroke is one primitive."""
    foreign_symbols: Sequence[Paths] = ()
    cross_out_probability: float = CROSS_OUT_PROBABILITY
    """See `add_clutter` for these two."""

    def generate_samples(self, rng: Generator) -> Iterator[TrainingSample]:
        """Yield samples indefinitely, shuffling the sketches in each epoch.

        Parameters
        ----------
        rng : Generator

        Yields
        ------
        TrainingSample
        """
        while True:
            for index in rng.permutation(len(self.sketches)):
                yield self._build_sample(self.sketches[index], rng)

    def _build_sample(self, sketch: LabeledPoints, rng: Generator) -> TrainingSample:
        sketch, is_unfinished = self.augmenter.augment_sketch(sketch, rng)
        sketch = add_clutter(
            sketch,
            self.augmenter.is_connector,
            self.augmenter.text_class,
            rng,
            self.foreign_symbols,
            self.cross_out_probability,
        )
        sketch = simulate_digitizer(sketch, rng)
        points = preprocess_points(normalize_points(sketch.points))
        points.xy[:] *= np.exp(rng.normal(0, _LOG_SCALE_STD))
        tolerance = self.tolerance * np.exp(rng.normal(0, _LOG_TOLERANCE_STD))
        primitives = segment_points(points, tolerance)
        outline = build_outline(primitives)
        owners = compute_primitive_owners(sketch.point_owners, primitives)
        is_connector = self.augmenter.is_connector
        true_grouping = split_connectors(
            Grouping(owners, sketch.object_labels), primitives, is_connector
        )
        is_labeled = true_grouping.group >= 0
        is_symbol = is_labeled & ~is_connector[true_grouping.primitive_labels]
        is_object_unfinished = np.zeros(len(sketch.object_labels) + 1, np.bool_)
        is_object_unfinished[: len(is_unfinished)] = is_unfinished  # clutter adds objects
        return TrainingSample(
            outline,
            build_feature_graph(outline),
            true_grouping,
            is_symbol,
            is_unfinished=is_object_unfinished[owners] & is_symbol,
            is_outlier=(owners >= 0) & ~is_labeled,
        )
