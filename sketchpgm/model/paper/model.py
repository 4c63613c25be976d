"""Recognition with the paper's features and network."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.config.paper import PaperConfig
from sketchpgm.dbn import Evidence, History, Mixture
from sketchpgm.decoding.grouping import build_ink_objects, split_at_corrections
from sketchpgm.decoding.interspersing import Stack
from sketchpgm.decoding.network import MuxValue, SketchNetwork, pack_stacks, unpack_stacks
from sketchpgm.decoding.trace import infer_trace
from sketchpgm.features.paper import compute_paper_features
from sketchpgm.geometry.segmentation import segment_strokes
from sketchpgm.ink import InkObject, Sketch
from sketchpgm.model.base import RecognitionResult
from sketchpgm.model.confidence import assign_confidences
from sketchpgm.model.paper.calibration import SHARED_FEATURE_COUNT, compute_reliabilities
from sketchpgm.model.paper.emissions import Emissions

SEGMENTATION_TOLERANCE = 0.1
"""The maximum distance of ink from its primitive, in units of the sketch's scale.

A smaller value turns tremor and hooks into frames, which six states cannot model. A larger one
loses the zigzag of a resistor.
"""


class PaperModel:
    """The recogniser of the paper's section 3. It implements `Model`.

    The constructor builds an untrained model; see `sketchpgm.training.paper`.

    Parameters
    ----------
    config : PaperConfig
        A config that is restricted to `classes`.
    classes : sequence of str
        The class names.
    stacks : sequence of Stack
        The interspersing function.

    Attributes
    ----------
    network : SketchNetwork
        The DBN and its tables.
    emissions : Emissions
        The OBS nodes of `network`.
    history : History
        The convergence history of EM, summed over the classes.
    inexpressible : int
        The number of training objects that were split because no value of MUX can suspend them.
    calibration : ndarray
        The coefficients of `compute_reliabilities`. If empty, confidences are raw posteriors.
    """

    def __init__(
        self, config: PaperConfig, classes: Sequence[str], stacks: Sequence[Stack]
    ) -> None:
        self.classes = tuple(classes)
        self.network = SketchNetwork(
            classes,
            stacks,
            config.sizes.states,
            config.training.smoothing,
            state_dependent=config.interspersing.state_dependent,
        )
        self.emissions = Emissions(config, self.network)
        self.history = History()
        self.inexpressible = 0
        self.calibration: FloatArray = np.zeros(0)
        self._connectors = config.connectors
        self._custom_features = config.custom_features

    @property
    def pairs(self) -> tuple[MuxValue, ...]:
        """The (suspended, active) pairs and deeper stacks of the network, outermost first."""
        return self.network.pairs

    @property
    def interruption_probabilities(self) -> FloatArray:
        """(C, C) per frame, that an unfinished object is suspended for a class; NaN if never."""
        return self.network.compute_interruption_probabilities()

    @property
    def emission_mixtures(self) -> Mapping[str, Mixture]:
        """The Gaussian mixtures of each class's states. Empty if all emissions are discrete."""
        return self.emissions.mixtures

    @property
    def mixture_feature_names(self) -> tuple[str, ...]:
        """The feature of each dimension of `emission_mixtures`."""
        return self.emissions.mixture_features

    def recognize_sketch(
        self,
        sketch: Sketch,
        engine: str,
        *,
        finished: bool = True,
        corrections: Sequence[InkObject] = (),
        scale: float | None = None,
    ) -> RecognitionResult:
        """Group the ink of a sketch into labelled objects; see `Model.recognize_sketch`."""
        primitives = segment_strokes(sketch, SEGMENTATION_TOLERANCE, scale)
        if not len(primitives):
            return RecognitionResult.create_empty(primitives)
        soft_evidence, correction_indices = {}, np.full(len(primitives), -1)
        if corrections:
            primitives, correction_indices = split_at_corrections(corrections, primitives)
            soft_evidence = self._build_correction_evidence(corrections, correction_indices)
        features = compute_paper_features(primitives, self._custom_features)
        observations = self.emissions.encode_features(features)
        final = self.network.final_constraints if finished else None
        trace = infer_trace(self.network, Evidence(observations, soft_evidence, final), engine)
        grouping = trace.grouping
        objects = build_ink_objects(grouping, primitives, self.classes)
        probabilities = trace.class_posteriors
        if len(self.calibration):
            reliabilities = compute_reliabilities(trace, primitives.stroke, self.calibration)
            reliabilities = reliabilities[grouping.group]
            probabilities = (
                probabilities * np.where(correction_indices < 0, reliabilities, 1)[:, None]
            )
        assign_confidences(objects, grouping, probabilities, trace.is_open, self.classes)
        return RecognitionResult(objects, primitives, grouping, trace)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the learned parameters as named numeric arrays."""
        return self.network.dbn.to_arrays() | {
            "stacks": pack_stacks(self.network.stacks),
            "bin_edges": self.emissions.bin_edges,
            "history": np.array([self.history.log_likelihood, self.history.objective]),
            "converged": np.array(self.history.converged),
            "calibration": self.calibration,
            "inexpressible": np.array(self.inexpressible),
        }

    @classmethod
    def from_arrays(
        cls, config: PaperConfig, classes: Sequence[str], arrays: Mapping[str, np.ndarray]
    ) -> Self:
        """Restore a model from its `config`, its `classes` and the result of `to_arrays`."""
        model = cls(config, classes, unpack_stacks(arrays["stacks"]))
        model.network.dbn.load_arrays(arrays)
        model.emissions.bin_edges[:] = arrays["bin_edges"]
        log_likelihood, objective = arrays["history"].tolist()
        model.history = History(log_likelihood, objective, converged=bool(arrays["converged"]))
        model.inexpressible = int(arrays["inexpressible"])
        if len(coefficients := arrays["calibration"]):
            model.calibration = coefficients.reshape(SHARED_FEATURE_COUNT + len(classes), 2)
        return model

    def _build_correction_evidence(
        self, corrections: Sequence[InkObject], correction_indices: IntArray
    ) -> dict[str, FloatArray]:
        """Return log evidence on MUX and END, given each frame's correction index or -1.

        A corrected symbol cannot end between two adjacent frames, and must end at its last.
        """
        class_indices = [self.classes.index(correction.label) for correction in corrections]
        frame_labels = np.array([*class_indices, -1])[correction_indices, None]
        mux_allowed = (frame_labels == -1) | (frame_labels == self.network.active_class)
        end_allowed = np.ones((len(correction_indices), 2), np.bool_)
        for index, correction in enumerate(corrections):
            if correction.label not in self._connectors:
                frames = np.flatnonzero(correction_indices == index)
                end_allowed[frames[:-1][np.diff(frames) == 1], 1] = False
                end_allowed[frames[-1:], 0] = False
        return {
            "MUX": np.where(mux_allowed, 0.0, -np.inf),
            "END": np.where(end_allowed, 0.0, -np.inf),
        }
