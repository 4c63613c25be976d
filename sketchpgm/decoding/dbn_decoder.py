"""The paper's network with one state per class, and classifier scores instead of OBS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.config.full import FullConfig
from sketchpgm.dbn import Evidence
from sketchpgm.decoding.interspersing import Stack
from sketchpgm.decoding.network import SketchNetwork, pack_stacks, unpack_stacks
from sketchpgm.decoding.trace import Trace, infer_trace

MAX_LOG_SCORE_RANGE = 50.0
"""Within a frame, log scores are clipped to this distance below their maximum."""


def build_decoder_network(
    config: FullConfig, classes: Sequence[str], stacks: Sequence[Stack]
) -> SketchNetwork:
    """Return an untrained network over `classes` and `stacks`, with MOVE and one state a class."""
    return SketchNetwork(classes, stacks, 1, config.training.smoothing, include_move=True)


@dataclass(frozen=True, eq=False, repr=False)
class DbnDecoder:
    """Decodes per-frame scores for the class, END and MOVE into one consistent path.

    The priors are the log frequencies in the training frames. A classifier's log posterior minus
    the log prior is a scaled log likelihood, which is what `decode_frames` expects.

    Attributes
    ----------
    network : SketchNetwork
        A trained network from `build_decoder_network`, with C classes.
    log_class_prior : ndarray of shape (C,)
    log_end_prior : ndarray of shape (2,)
    log_move_prior : ndarray of shape (3,)
    inexpressible : int
        The number of training objects that were split because no value of MUX can suspend them.
    """

    network: SketchNetwork
    log_class_prior: FloatArray
    log_end_prior: FloatArray
    log_move_prior: FloatArray
    inexpressible: int

    def decode_frames(
        self,
        class_scores: FloatArray,
        end_scores: FloatArray,
        move_scores: FloatArray,
        engine: str = "compiled",
        finished: bool = True,
    ) -> Trace:
        """Run inference on T frames of log scores.

        Parameters
        ----------
        class_scores : ndarray of shape (T, C)
            A score of -inf excludes that class, unless all the frame's scores are -inf.
        end_scores : ndarray of shape (T, 2)
        move_scores : ndarray of shape (T, 3)
            These and `end_scores` are clipped and exclude nothing, so a path always exists.
        engine : str
            The inference engine.
        finished : bool
            Whether every object must have ended by the last frame.

        Returns
        -------
        Trace
        """
        clipped_class_scores = _clip_log_scores(class_scores)
        is_excluded = np.isneginf(class_scores)
        if is_excluded.any():
            clipped_class_scores[is_excluded & ~is_excluded.all(axis=1, keepdims=True)] = -np.inf
        soft_evidence = {
            "MUX": clipped_class_scores[:, self.network.active_class],
            "END": _clip_log_scores(end_scores),
            "MOVE": _clip_log_scores(move_scores),
        }
        final = self.network.final_constraints if finished else {}
        return infer_trace(self.network, Evidence(soft=soft_evidence, final=final), engine)

    def compute_succession_table(self) -> tuple[FloatArray, FloatArray]:
        """Return P(next class | class that ended), (C, C), and the prior of the next class."""
        classes = self.network.classes
        succession = self.network.mux_after_end.probabilities[: len(classes), : len(classes)]
        end_probabilities = [self.network.end[label].probabilities[1, 1] for label in classes]
        frequencies = np.exp(self.log_class_prior) * end_probabilities
        return succession, frequencies / frequencies.sum()

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the learned parameters as named numeric arrays."""
        return self.network.dbn.to_arrays() | {
            "stacks": pack_stacks(self.network.stacks),
            "log_class_prior": self.log_class_prior,
            "log_end_prior": self.log_end_prior,
            "log_move_prior": self.log_move_prior,
            "inexpressible": np.array(self.inexpressible),
        }

    @classmethod
    def from_arrays(
        cls, config: FullConfig, classes: Sequence[str], arrays: Mapping[str, np.ndarray]
    ) -> Self:
        """Restore a decoder from its `config`, its `classes` and the result of `to_arrays`."""
        network = build_decoder_network(config, classes, unpack_stacks(arrays["stacks"]))
        network.dbn.load_arrays(arrays)
        return cls(
            network,
            arrays["log_class_prior"],
            arrays["log_end_prior"],
            arrays["log_move_prior"],
            int(arrays["inexpressible"]),
        )


def _clip_log_scores(scores: FloatArray) -> FloatArray:
    """Subtract each row's maximum, and clip the result at `-MAX_LOG_SCORE_RANGE`."""
    finite_scores = np.fmax(scores, -1e300, dtype=np.float64)
    relative_scores = finite_scores - finite_scores.max(axis=1, keepdims=True)
    return np.maximum(relative_scores, -MAX_LOG_SCORE_RANGE)
