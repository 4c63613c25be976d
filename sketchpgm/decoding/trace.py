"""Inference on the sketch DBN, and its result for one sketch."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm.dbn import BestPath, Evidence, Posteriors, get_engine
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.decoding.network import MuxValue, SketchNetwork
from sketchpgm.decoding.sequences import decode_grouping


@dataclass(repr=False, eq=False)
class Trace:
    """The best path and the posteriors over T frames, with C classes and M values of MUX.

    Attributes
    ----------
    network : SketchNetwork
        The network that inference ran on. Its `mux_values` name the values of MUX.
    path : BestPath
        The most probable joint assignment of the hidden variables.
    posteriors : Posteriors
        The marginal posteriors of MUX, END and, if the network has it, MOVE.
    grouping : Grouping
        The K objects on the best path.
    is_open : ndarray of shape (K,)
        Whether the best path leaves each object unfinished.
    log_evidence : ndarray of shape (T,)
        The log score of each frame's evidence, given its state on the best path.
    beam_frames : ndarray of int
        The frames in which a beam dropped probable states, so that inference is approximate.
    """

    network: SketchNetwork
    path: BestPath
    posteriors: Posteriors
    grouping: Grouping
    is_open: BoolArray
    log_evidence: FloatArray
    beam_frames: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))

    def __repr__(self) -> str:
        return f"<Trace: {len(self.mux)} frames, log probability {self.path.log_probability:.1f}>"

    @property
    def mux(self) -> IntArray:
        """MUX on the best path; shape (T,)."""
        return self.path["MUX"]

    @property
    def end(self) -> IntArray:
        """END on the best path; shape (T,)."""
        return self.path["END"]

    @property
    def stacks(self) -> list[MuxValue]:
        """For each frame of the best path, the suspended classes and then the active one."""
        return [self.network.mux_values[index] for index in self.mux]

    @property
    def process_states(self) -> dict[str, IntArray]:
        """The states of each process on the best path; shape (T,). 0 is the begin state."""
        return {process.name: self.path[process.name] for process in self.network.processes}

    @property
    def mux_posteriors(self) -> FloatArray:
        """The posterior of MUX; shape (T, M)."""
        return self.posteriors["MUX"]

    @cached_property
    def class_posteriors(self) -> FloatArray:
        """The posterior of the active class, summed over the suspended ones; shape (T, C)."""
        return self.mux_posteriors @ self.network.active_class_matrix

    @property
    def end_posteriors(self) -> FloatArray:
        """The posterior of END being false and true; shape (T, 2)."""
        return self.posteriors["END"]

    @property
    def move_posteriors(self) -> FloatArray:
        """The posterior of MOVE, in the order of `MOVES`; shape (T, 3). Needs `include_move`."""
        return self.posteriors["MOVE"]


def infer_trace(network: SketchNetwork, evidence: Evidence, engine_name: str) -> Trace:
    """Compute the best path and the posteriors (the paper's section 3.4).

    Parameters
    ----------
    network : SketchNetwork
        A trained network.
    evidence : Evidence
        The observations and soft evidence of one sketch.
    engine_name : str
        The inference engine.

    Returns
    -------
    Trace
    """
    chain, engine = network.dbn.compile(), get_engine(engine_name)
    scores = chain.scores(evidence)
    path = engine.best_path(chain, scores)
    grouping, is_open = decode_grouping(path["MUX"], path["END"], network.stacks)
    variables = [name for name in ("MUX", "MOVE", "END") if name in network.dbn.variables]
    posteriors = engine.posteriors(chain, scores, variables)
    log_evidence = scores.log_scores[np.arange(len(path.states)), scores.columns[path.states]]
    return Trace(network, path, posteriors, grouping, is_open, log_evidence)
