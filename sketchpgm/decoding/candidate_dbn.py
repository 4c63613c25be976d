"""The paper's network with a process for each candidate object, rather than for each class.

MUX      the active process, and the set of suspended ones
END      whether this frame is the active process's last
OBS      the evidence of the active process alone; all of it enters in the process's first frame

The states depend on the sketch, so the network unrolls to a `TimeVaryingChain`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm.dbn.time_varying import TimeVaryingChain
from sketchpgm.decoding.factors import EVIDENCE_FACTORS
from sketchpgm.decoding.lattice import LatticeInput, expand_states
from sketchpgm.decoding.processes import Processes
from sketchpgm.decoding.pruning import keep_probable_arcs, subtract_frame_prices
from sketchpgm.decoding.transitions import TRANSITION_FACTORS, MuxTables, build_transition_factors

FACTOR_NAMES = (*EVIDENCE_FACTORS, *TRANSITION_FACTORS)
"""The factors that `CandidateDbn.weights` multiply."""

PRUNING_MARGIN = 9.0
"""States are dropped if their best path is exp(`PRUNING_MARGIN`) times less probable than the
best of all."""
BEAM_WIDTH = 64
"""The maximum number of states in a frame."""


class UnrolledDbn(NamedTuple):
    """The candidate DBN of one sketch, with T frames and A arcs."""

    chain: TimeVaryingChain
    processes: Processes
    arc_process: IntArray
    """(A,) the active process in the arc's target state."""
    arc_kind: IntArray
    """(A,) the kind of transition: `CONTINUES`, `FOLLOWS`, `INTERRUPTS` or `RETURNS`."""
    arc_begins: BoolArray
    """(A,) whether the arc leads into the first frame of its active process."""
    is_beam_full: BoolArray
    """(T,) the frame had more probable states than the beam width."""

    def lookup_transitions(self, table: FloatArray) -> FloatArray:
        """Return each arc's entry in a `table` by kind, previous class and class."""
        state_labels = np.zeros(len(self.chain.log_evidence), np.int64)
        state_labels[self.chain.target] = labels = self.processes.label[self.arc_process]
        return table[self.arc_kind, state_labels[self.chain.source], labels]


@dataclass(frozen=True, eq=False, repr=False)
class CandidateDbn:
    """The parameters of the candidate DBN, with C classes.

    Attributes
    ----------
    tables : MuxTables
    weights : ndarray
        The weight of each of `FACTOR_NAMES`.
    pair_mask : ndarray of shape (C, C)
        Whether the second class may be active while the first is suspended.
    is_connector : ndarray of shape (C,)
    """

    tables: MuxTables
    weights: FloatArray
    pair_mask: BoolArray
    is_connector: BoolArray

    @cached_property
    def transition_scores(self) -> FloatArray:
        """(4, C, C) the weighted temporal factors, by kind, previous class and class."""
        return build_transition_factors(self.tables) @ self.weights[len(EVIDENCE_FACTORS) :]

    def unroll(
        self,
        processes: Processes,
        stroke: IntArray,
        margin: float = PRUNING_MARGIN,
        beam_width: int = BEAM_WIDTH,
    ) -> UnrolledDbn:
        """Build the chain of one sketch.

        Parameters
        ----------
        processes : Processes
            Each frame must have a process of its own, or be in a correction.
        stroke : ndarray of shape (T,)
            The stroke of each frame.
        margin, beam_width
            See `PRUNING_MARGIN` and `BEAM_WIDTH`.

        Returns
        -------
        UnrolledDbn
        """
        frame_count = len(stroke)
        scores = processes.factors @ self.weights[: len(EVIDENCE_FACTORS)]
        extends_connector = np.zeros((frame_count, len(self.is_connector)), np.bool_)
        extends_connector[1:][stroke[1:] == stroke[:-1]] = self.is_connector
        data = LatticeInput(
            *processes.frames,
            processes.label,
            processes.is_correction,
            subtract_frame_prices(*processes.frames, scores, frame_count),
            extends_connector,
            self.transition_scores,
            self.pair_mask,
        )
        arcs, is_beam_full = expand_states(data, 1.5 * margin, beam_width)
        arcs = keep_probable_arcs(arcs, margin)
        frame, source, target, arc_process, arc_kind = (
            arcs[field].astype(np.int64)
            for field in ("frame", "source", "target", "process", "kind")
        )
        arc_starts = frame.searchsorted(np.arange(frame_count + 1))
        state_starts = np.ones(frame_count + 1, np.int64)
        state_starts[1:] += np.maximum.reduceat(target, arc_starts[:-1])
        log_transitions, log_evidence = np.zeros(len(source)), np.zeros(state_starts[-1])
        chain = TimeVaryingChain(
            state_starts, arc_starts, source, target, log_transitions, log_evidence
        )
        arc_begins = processes.first_frames[arc_process] == frame
        unrolled = UnrolledDbn(chain, processes, arc_process, arc_kind, arc_begins, is_beam_full)
        log_transitions[:] = unrolled.lookup_transitions(self.transition_scores)
        log_evidence[target] = scores[arc_process] * arc_begins
        return unrolled
