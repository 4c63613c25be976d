"""The full recogniser's inference pipeline, from pen points to objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray
from sketchpgm._utils.limits import check_limit
from sketchpgm.config.full import FullConfig
from sketchpgm.dbn import Mixture
from sketchpgm.decoding.candidate_dbn import FACTOR_NAMES, CandidateDbn
from sketchpgm.decoding.candidate_trace import CandidateTrace
from sketchpgm.decoding.constraints import CorrectionConstraints
from sketchpgm.decoding.dbn_decoder import DbnDecoder
from sketchpgm.decoding.grouping import (
    Grouping,
    build_ink_objects,
    split_at_corrections,
    split_connectors,
)
from sketchpgm.decoding.network import MuxValue, SketchNetwork
from sketchpgm.decoding.trace import Trace
from sketchpgm.decoding.transitions import MuxTables, build_pair_mask
from sketchpgm.features.appearance import compute_appearance_features
from sketchpgm.features.graph import build_feature_graph
from sketchpgm.geometry.neighbors import Neighbors
from sketchpgm.geometry.outline import Outline, build_outline
from sketchpgm.geometry.pauses import move_boundaries_into_pauses
from sketchpgm.geometry.points import concatenate_strokes
from sketchpgm.geometry.preprocessing import preprocess_points
from sketchpgm.geometry.segmentation import Primitives, segment_points
from sketchpgm.ink import UNKNOWN_LABEL, InkObject, Sketch
from sketchpgm.model.base import RecognitionResult
from sketchpgm.model.confidence import assign_confidences
from sketchpgm.model.full.evidence import ProcessBuilder
from sketchpgm.model.full.symbol_density import SymbolDensity
from sketchpgm.model.full.unknown_ink import (
    discount_novel_symbols,
    label_outlier_objects,
    reweight_outliers,
)
from sketchpgm.nn.candidate_classifier import embed_candidates, freeze_candidate_classifier
from sketchpgm.nn.graph_network import freeze_graph_network, validate_graph_network
from sketchpgm.nn.layers import Weights
from sketchpgm.nn.primitive_classifier import (
    MOVE_CONTINUE,
    PrimitivePredictions,
    predict_primitive_probabilities,
)

MAX_PRIMITIVES = 250_000
"""The limit for one sketch, at which finding the objects takes 1.5 to 5 GB of memory."""

_PRUNED_PROBABILITY = 1e-3
"""The share of the confidences that the graph networks assign, in place of the pruned paths."""


@dataclass(frozen=True, eq=False, repr=False)
class FullModel:
    """A trained full recogniser. It implements `Model`, and `train_full_model` creates it."""

    config: FullConfig
    classes: tuple[str, ...]
    tolerance: float
    """The segmentation tolerance; infinite if each stroke is one primitive."""
    graph_networks: list[Weights]
    """One for each member of the ensemble."""
    decoder: DbnDecoder
    """The DBN over classes. It decodes if `stages.objects` is false."""
    candidate_classifiers: list[Weights]
    """One for each member of the ensemble."""
    interruption: FloatArray
    """See `MuxTables`."""
    factor_weights: FloatArray
    """The weight of each of `FACTOR_NAMES`."""
    outlier_weight: float = 1.0
    """Multiplies the odds that ink is `unknown`; see `compute_outlier_weight`."""
    symbol_density: SymbolDensity | None = None
    """Valid only for `candidate_classifiers`, so whatever retrains those must discard it."""

    @property
    def network(self) -> SketchNetwork:
        """The sketch DBN."""
        return self.decoder.network

    @property
    def pairs(self) -> tuple[MuxValue, ...]:
        """The pairs and deeper stacks that are listed or, under auto, frequent in the data."""
        return self.network.pairs

    @property
    def interruption_probabilities(self) -> FloatArray:
        """(C, C) per frame, that an unfinished object is suspended for a class; NaN if never."""
        if not self.config.stages.objects:
            return self.network.compute_interruption_probabilities()
        is_allowed = self.candidate_dbn.pair_mask & ~self.is_connector[:, None]
        return np.where(is_allowed, self.interruption[:, :-1], np.nan)

    @property
    def inexpressible(self) -> int:
        """The number of training objects that were split because no pair represents them."""
        is_unrestricted = self.config.stages.objects and self.config.interspersing.pairs == "auto"
        return 0 if is_unrestricted else self.decoder.inexpressible

    @property
    def history(self) -> None:
        """None: this DBN is estimated by counting, not by EM."""
        return None

    @property
    def emission_mixtures(self) -> Mapping[str, Mixture]:
        """Empty: the graph networks replace the emission distributions."""
        return {}

    @property
    def mixture_feature_names(self) -> tuple[str, ...]:
        """Empty, like `emission_mixtures`."""
        return ()

    @cached_property
    def is_connector(self) -> BoolArray:
        """(C,) whether each class is a connector."""
        return np.array([name in self.config.connectors for name in self.classes])

    @cached_property
    def candidate_dbn(self) -> CandidateDbn:
        """The DBN over candidates. It decodes if `stages.objects` is true."""
        tables = MuxTables(*self.decoder.compute_succession_table(), self.interruption)
        pair_mask = build_pair_mask(self.config.interspersing, self.classes)
        pair_mask |= not self.config.stages.dbn
        return CandidateDbn(tables, self.factor_weights, pair_mask, self.is_connector)

    @cached_property
    def process_builder(self) -> ProcessBuilder:
        """The source of the processes of `candidate_dbn`."""
        classifiers = list(map(freeze_candidate_classifier, self.candidate_classifiers))
        return ProcessBuilder(classifiers, self.is_connector, self.candidate_dbn.pair_mask)

    @cached_property
    def _frozen_graph_networks(self) -> list[Weights]:
        return list(map(freeze_graph_network, self.graph_networks))

    def recognize_sketch(
        self,
        sketch: Sketch,
        engine: str,
        *,
        finished: bool = True,
        corrections: Sequence[InkObject] = (),
        scale: float | None = None,
    ) -> RecognitionResult:
        """Recognise a sketch with the stages that `config.stages` enables.

        Parameters
        ----------
        sketch : Sketch
        engine : str
            The name of the DBN's inference engine.
        finished : bool
            If false, objects may be left open.
        corrections : sequence of InkObject
            Ink that must get the given labels, which are in `classes`.
        scale : float, optional
            Replaces the sketch's scale, before `preprocess_points` corrects it for clutter.

        Returns
        -------
        RecognitionResult

        Raises
        ------
        LimitError
            If the sketch has more than `MAX_PRIMITIVES` primitives.
        """
        primitives = segment_within_limit(sketch, self.tolerance, scale)
        if not len(primitives):
            return RecognitionResult.create_empty(primitives)
        correction_indices = np.full(len(primitives), -1)
        if corrections:
            primitives, correction_indices = split_at_corrections(corrections, primitives)
        labels = np.array([*(self.classes.index(obj.label) for obj in corrections), -1])
        constraints = CorrectionConstraints(correction_indices, labels[correction_indices])

        outline = build_outline(primitives)
        neighbors, predictions = self._predict_primitives(outline)
        predictions = constraints.clamp_predictions(predictions)
        if finished:
            predictions.unfinished[:] = (1, 0)

        trace: Trace | None = None
        probabilities = predictions.label
        if self.config.stages.objects:
            unrolled = self.candidate_dbn.unroll(
                self.process_builder.build_processes(outline, neighbors, predictions, constraints),
                primitives.stroke,
            )
            trace = CandidateTrace(unrolled, self.classes, engine)
            grouping, is_open = trace.grouping, trace.is_open
            posteriors = trace.compute_object_posteriors(outline.length, self.is_connector)
            probabilities = posteriors + _PRUNED_PROBABILITY * (probabilities - posteriors)
        else:
            if self.config.stages.dbn:
                trace = self._decode_frames(predictions, engine, finished)
                probabilities = trace.class_posteriors
            grouping = trace.grouping if trace else _group_greedily(predictions)
            grouping = split_connectors(grouping, primitives, self.is_connector)
            sizes = np.bincount(grouping.group)
            is_open = np.bincount(grouping.group, predictions.unfinished[:, 1]) > sizes / 2

        is_free = correction_indices < 0
        is_movable = is_free.copy()
        is_movable[1:] &= is_free[:-1] & (grouping.group[1:] != grouping.group[:-1])
        primitives = move_boundaries_into_pauses(primitives, is_movable)
        objects = build_ink_objects(grouping, primitives, self.classes)
        inlier_probabilities = predictions.outlier[:, :1]
        class_probabilities = probabilities * inlier_probabilities
        assign_confidences(objects, grouping, class_probabilities, is_open, self.classes)
        # An object that contains a correction keeps the class of that correction.
        is_corrected = np.bincount(grouping.group, ~is_free) > 0
        outliers = reweight_outliers(predictions.outlier, self.outlier_weight)
        outliers[is_corrected[grouping.group]] = 0
        label_outlier_objects(objects, grouping, outliers, outline.length)
        if isinstance(trace, CandidateTrace) and (density := self.symbol_density):
            is_known = np.array([obj.label != UNKNOWN_LABEL for obj in objects])
            is_compared = is_known & ~is_open & ~is_corrected & (density.scales[grouping.label] > 0)
            if len(indices := np.flatnonzero(is_compared)):
                symbols = trace.object_processes.select(indices)
                features = compute_appearance_features(outline, neighbors, *symbols.frames)
                embeddings = embed_candidates(self.process_builder.classifiers, features)
                distances = density.compute_distances(embeddings, symbols.label)
                discount_novel_symbols(
                    [objects[k] for k in indices], distances, self.outlier_weight
                )
        trace = trace if self.config.stages.dbn else None
        return RecognitionResult(objects, primitives, grouping, trace)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Export the learned parameters.

        Returns
        -------
        dict of str to ndarray
            Numeric arrays, under the keys of the model file format.
        """
        components = {"backbone": self.decoder.to_arrays()}
        if self.symbol_density:
            components["density"] = self.symbol_density._asdict()
        members = zip(self.graph_networks, self.candidate_classifiers, strict=True)
        for k, (graph_network, classifier) in enumerate(members):
            components |= {f"network{k}": graph_network, f"factor{k}": classifier}
        arrays = {
            f"{prefix}.{name}": array
            for prefix, component in components.items()
            for name, array in component.items()
        }
        return arrays | {
            "tolerance": np.array(self.tolerance),
            "members": np.array(len(self.graph_networks)),
            "interruption": self.interruption,
            "factor_weights": self.factor_weights,
            "outlier_weight": np.array(self.outlier_weight),
        }

    @classmethod
    def from_arrays(
        cls, config: FullConfig, classes: Sequence[str], arrays: Mapping[str, np.ndarray]
    ) -> Self:
        """Restore a model from the result of `to_arrays`.

        Parameters
        ----------
        config : FullConfig
        classes : sequence of str
        arrays : mapping of str to ndarray

        Returns
        -------
        FullModel

        Raises
        ------
        KeyError, ValueError
            If an array is missing or has an inconsistent shape.
        """
        components: dict[str, dict[str, np.ndarray]] = {}
        for key, array in arrays.items():
            prefix, _, name = key.partition(".")
            components.setdefault(prefix, {})[name] = array
        member_indices = range(int(arrays["members"]))
        graph_networks = [components[f"network{k}"] for k in member_indices]
        for weights in graph_networks:
            validate_graph_network(weights)
        return cls(
            config,
            tuple(classes),
            float(arrays["tolerance"]),
            graph_networks,
            DbnDecoder.from_arrays(config, classes, components["backbone"]),
            [components[f"factor{k}"] for k in member_indices],
            arrays["interruption"].reshape(len(classes), len(classes) + 1),
            arrays["factor_weights"].reshape(len(FACTOR_NAMES)),
            float(arrays.get("outlier_weight", 1)),
            SymbolDensity.from_arrays(components["density"], len(classes))
            if "density" in components
            else None,
        )

    def _predict_primitives(self, outline: Outline) -> tuple[Neighbors, PrimitivePredictions]:
        """Run the graph networks, and release the features, which no later stage needs."""
        graph = build_feature_graph(outline)
        return graph.neighbors, predict_primitive_probabilities(self._frozen_graph_networks, graph)

    def _decode_frames(
        self, predictions: PrimitivePredictions, engine: str, finished: bool
    ) -> Trace:
        """Decode with scaled likelihoods: each predicted posterior divided by its prior."""
        decoder = self.decoder
        with np.errstate(divide="ignore"):
            class_scores = np.log(predictions.label) - decoder.log_class_prior
            end_scores = np.log(predictions.end) - decoder.log_end_prior
            move_scores = np.log(predictions.move) - decoder.log_move_prior
        return decoder.decode_frames(class_scores, end_scores, move_scores, engine, finished)


def segment_within_limit(
    sketch: Sketch, tolerance: float, scale: float | None = None
) -> Primitives:
    """Preprocess and segment a sketch, and reject it if it has too many primitives.

    Parameters
    ----------
    sketch, tolerance, scale
        See `segment_strokes`.

    Returns
    -------
    Primitives

    Raises
    ------
    LimitError
        If there are more than `MAX_PRIMITIVES` primitives.
    """
    points = preprocess_points(concatenate_strokes(sketch.strokes, scale))
    primitives = segment_points(points, tolerance)
    check_limit(len(primitives), MAX_PRIMITIVES, "primitives in a sketch")
    return primitives


def _group_greedily(predictions: PrimitivePredictions) -> Grouping:
    """Group without the DBN, from each primitive's most probable class and move."""
    labels = predictions.label.argmax(axis=1)
    starts_object = (predictions.move[:, MOVE_CONTINUE] < 0.5) | (np.diff(labels, prepend=-1) != 0)
    return Grouping(np.cumsum(starts_object) - 1, labels[starts_object])
