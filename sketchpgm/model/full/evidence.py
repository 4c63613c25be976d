"""From the networks' predictions to the processes of the candidate DBN, with their factors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm.decoding.candidates import CandidateSet
from sketchpgm.decoding.constraints import CorrectionConstraints
from sketchpgm.decoding.factors import (
    CLASS_FACTORS,
    EVIDENCE_FACTORS,
    compute_candidate_factors,
    compute_conditional_logs,
)
from sketchpgm.decoding.process_options import ProcessOptions
from sketchpgm.decoding.processes import Processes
from sketchpgm.decoding.proposals import propose_symbols
from sketchpgm.features.appearance import compute_appearance_features
from sketchpgm.geometry.neighbors import Neighbors
from sketchpgm.geometry.outline import Outline
from sketchpgm.nn.candidate_classifier import classify_candidates
from sketchpgm.nn.layers import Weights
from sketchpgm.nn.primitive_classifier import PrimitivePredictions

_CLASS_MARGIN = 6.0  # the range of summed log class probabilities that a candidate's processes span
_MAX_PROCESSES_PER_FRAME = 24
"""On a large sketch that would exceed this mean, the class margin shrinks, to bound the memory."""
_CANDIDATES_PER_BATCH = 512
_MIN_INTERRUPTER_PROBABILITY = 0.02


@dataclass(frozen=True)
class ProcessBuilder:
    """Proposes the objects of a sketch, and computes their evidence.

    Attributes
    ----------
    classifiers : sequence of Weights
        The ensemble of candidate classifiers.
    is_connector : ndarray of shape (C,)
    pair_mask : ndarray of shape (C, C)
        Whether the second class may be active while the first is suspended.
    """

    classifiers: Sequence[Weights]
    is_connector: BoolArray
    pair_mask: BoolArray

    def build_processes(
        self,
        outline: Outline,
        neighbors: Neighbors,
        predictions: PrimitivePredictions,
        constraints: CorrectionConstraints,
    ) -> Processes:
        """Build a process for each candidate with each probable class, and for each frame.

        Parameters
        ----------
        outline : Outline
        neighbors : Neighbors
        predictions : PrimitivePredictions
        constraints : CorrectionConstraints

        Returns
        -------
        Processes
            Every set of them that covers each frame once satisfies `constraints`.
        """
        options = self._list_frame_options(predictions.label, constraints.label)
        proposals = propose_symbols(neighbors, predictions, self.is_connector)
        if proposals := constraints.constrain_candidates(proposals, self.is_connector):
            candidates = CandidateSet.from_sets(proposals)
            del proposals  # lowers the peak memory
            appearance = self._classify_appearance(outline, neighbors, candidates)
            factors = compute_candidate_factors(
                candidates, predictions, neighbors, appearance, self.is_connector
            )
            symbols = self._list_symbol_options(candidates, factors, predictions, constraints)
            options = options.append_options(symbols)
        return options.expand_processes()

    def _classify_appearance(
        self, outline: Outline, neighbors: Neighbors, candidates: CandidateSet
    ) -> FloatArray:
        """Return `classify_candidates` of each candidate, with few images in memory at a time."""
        probabilities = []
        for start in range(0, len(candidates.starts) - 1, _CANDIDATES_PER_BATCH):
            starts = candidates.starts[start : start + _CANDIDATES_PER_BATCH + 1]
            features = compute_appearance_features(outline, neighbors, starts, candidates.members)
            probabilities.append(classify_candidates(self.classifiers, features))
        return np.concatenate(probabilities)

    def _list_frame_options(self, probabilities: FloatArray, required: IntArray) -> ProcessOptions:
        """Let each frame be any connector or, if there is none, a symbol of its best class."""
        (frame_count, class_count), is_free = probabilities.shape, required[:, None] < 0
        classes, class_factors = np.arange(class_count), np.zeros((frame_count, class_count, 2))
        if self.is_connector.any():
            is_allowed = self.is_connector & (is_free | (required[:, None] == classes))
            class_factors[:, :, 0] = compute_conditional_logs(probabilities, self.is_connector)
        else:
            is_allowed = is_free & (probabilities.argmax(axis=1)[:, None] == classes)
        return ProcessOptions(
            CandidateSet(np.arange(frame_count + 1), np.arange(frame_count)),
            is_allowed,
            np.zeros(frame_count, np.bool_),
            np.zeros(frame_count),
            class_factors,
            np.zeros((frame_count, len(EVIDENCE_FACTORS))),
        )

    def _list_symbol_options(
        self,
        candidates: CandidateSet,
        factors: dict[str, FloatArray],
        predictions: PrimitivePredictions,
        constraints: CorrectionConstraints,
    ) -> ProcessOptions:
        """Let each candidate be a symbol of each of its probable classes."""
        required, is_correction = constraints.match_candidates(candidates)
        is_required = required[:, None] == np.arange(len(self.is_connector))
        is_allowed = np.where(required[:, None] < 0, ~self.is_connector, is_required)
        class_factors = np.stack([factors[name] for name in CLASS_FACTORS], axis=2)
        scores = np.where(is_allowed, class_factors[:, :, 0] + class_factors[:, :, 1], -np.inf)
        deficits = scores.max(axis=1, keepdims=True) - scores
        margin, budget = _CLASS_MARGIN, _MAX_PROCESSES_PER_FRAME * max(len(predictions.label), 1000)
        if deficits.size > budget:
            margin = min(margin, np.partition(deficits, budget, axis=None)[budget])
        is_allowed &= deficits <= margin
        is_allowed &= self._find_suspendable(candidates, predictions.label) | is_correction[:, None]

        shared_factors = np.zeros((len(is_allowed), len(EVIDENCE_FACTORS)))
        for name in factors.keys() - CLASS_FACTORS:
            shared_factors[:, EVIDENCE_FACTORS.index(name)] = factors[name]
        unfinished = candidates.average_primitive_values(predictions.unfinished)[:, 1]
        return ProcessOptions(
            candidates, is_allowed, is_correction, unfinished, class_factors, shared_factors
        )

    def _find_suspendable(self, candidates: CandidateSet, probabilities: FloatArray) -> BoolArray:
        """Return, (N, C), whether every frame in a candidate's gaps may interrupt each class.

        The chain enforces `pair_mask`. This only keeps hopeless processes out of the beam.
        """
        is_blocked = probabilities @ self.pair_mask.T < _MIN_INTERRUPTER_PROBABILITY
        counts = is_blocked.cumsum(axis=0)
        first = candidates.members[candidates.starts[:-1]]
        last = candidates.members[candidates.starts[1:] - 1]
        member_counts = candidates.sum_primitive_values(is_blocked)
        return counts[last] - counts[first] + is_blocked[first] == member_counts
