"""A chain with its own states in each frame, stored as a layered graph."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray

if TYPE_CHECKING:
    from pgmpy.models import FactorGraph


@dataclass(frozen=True, eq=False, repr=False)
class TimeVaryingChain:
    """A distribution over paths through T frames, with S states and A arcs in total.

    State 0 precedes the first frame. An arc leads from a state of one frame to a state of the
    next, and every state is on a complete path. A path's probability is proportional to the
    exponential of its total log weight.

    Attributes
    ----------
    state_starts : ndarray of shape (T + 1,)
        Frame t has the states `state_starts[t]:state_starts[t + 1]`. The first entry is 1.
    arc_starts : ndarray of shape (T + 1,)
        The arcs `arc_starts[t]:arc_starts[t + 1]` lead into frame t.
    source, target : ndarray of shape (A,)
        The states that each arc connects. No two arcs connect the same states.
    log_transitions : ndarray of shape (A,)
        The finite log factor of each arc.
    log_evidence : ndarray of shape (S,)
        The finite log factor of each state.
    """

    state_starts: IntArray
    arc_starts: IntArray
    source: IntArray
    target: IntArray
    log_transitions: FloatArray
    log_evidence: FloatArray

    def __repr__(self) -> str:
        state_count = len(self.log_evidence) - 1
        return f"<TimeVaryingChain: {self.frame_count} frames, {state_count} states>"

    @property
    def frame_count(self) -> int:
        """T."""
        return len(self.state_starts) - 1

    @property
    def arc_frames(self) -> IntArray:
        """(A,) the frame into which each arc leads."""
        return np.arange(self.frame_count).repeat(self.arc_starts[1:] - self.arc_starts[:-1])

    @property
    def log_weights(self) -> FloatArray:
        """(A,) each arc's log factor plus that of its target."""
        return self.log_transitions + self.log_evidence[self.target]

    def locate_arcs(self, frame: int) -> tuple[slice, IntArray, IntArray]:
        """Return the arcs into `frame`, and their rows and columns in its transition matrix."""
        arcs = slice(self.arc_starts[frame], self.arc_starts[frame + 1])
        first_source = self.state_starts[frame - 1] if frame else 0
        return arcs, self.source[arcs] - first_source, self.target[arcs] - self.state_starts[frame]

    def build_log_matrices(self) -> list[FloatArray]:
        """Return `log_weights` as a (previous states, states) matrix for each frame."""
        log_weights, matrices = self.log_weights, []
        for frame in range(self.frame_count):
            arcs, rows, columns = self.locate_arcs(frame)
            matrices.append(np.full((rows.max() + 1, columns.max() + 1), -np.inf))
            matrices[-1][rows, columns] = log_weights[arcs]
        return matrices

    def select_arcs(self, columns: Sequence[int] | IntArray) -> IntArray:
        """Return the (T,) arcs of the path that has state `columns[t]` of each frame t."""
        states = np.append(0, self.state_starts[:-1] + columns)
        frames = self.arc_frames
        return np.flatnonzero((self.source == states[frames]) & (self.target == states[frames + 1]))

    def gather_arc_values(self, matrices: Sequence[FloatArray]) -> FloatArray:
        """Return each arc's entry in `matrices`, which are shaped like `build_log_matrices`."""
        locations = map(self.locate_arcs, range(self.frame_count))
        return np.concatenate(
            [matrix[row, column] for matrix, (_, row, column) in zip(matrices, locations)]  # noqa: B905
        )

    def to_pgmpy(self, state_names: Sequence[str] | None = None) -> "FactorGraph":  # noqa: UP037
        """Return the unrolled factor graph, with a variable `S_t` for each frame t.

        Each frame has an evidence factor over `S_t`, and a transition factor over `S_t-1` and
        `S_t`. pgmpy has no log space, so the factors are scaled to a partition function of 1.

        Parameters
        ----------
        state_names : sequence of str, optional
            A name for each of the S states, distinct within a frame. By default, their indices.

        Returns
        -------
        pgmpy.models.FactorGraph
        """
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            from pgmpy.factors.discrete import DiscreteFactor
            from pgmpy.models import FactorGraph

        all_names = range(len(self.log_evidence)) if state_names is None else state_names
        graph, names, forward = FactorGraph(), {}, np.ones(1)
        for frame in range(self.frame_count):
            states = slice(self.state_starts[frame], self.state_starts[frame + 1])
            variable = f"S_{frame}"
            names[variable] = list(all_names[states])
            arcs, rows, columns = self.locate_arcs(frame)
            transitions = np.zeros((len(forward), len(names[variable])))
            transitions[rows, columns] = np.exp(self.log_transitions[arcs])
            evidence = np.exp(self.log_evidence[states] - self.log_evidence[states].max())
            evidence /= forward @ transitions @ evidence
            forward = forward @ transitions * evidence
            tables = [((f"S_{frame - 1}", variable), transitions), ((variable,), evidence)]
            if not frame:
                tables = [((variable,), transitions[0] * evidence)]
            for scope, values in tables:
                scope_names = {name: names[name] for name in scope}
                factor = DiscreteFactor(scope, values.shape, values, scope_names)
                graph.add_edges_from([(name, factor) for name in scope])
                graph.add_factors(factor)
        return graph


class TimeVaryingEngine(Protocol):
    """Exact inference on a `TimeVaryingChain`."""

    def find_best_path(self, chain: TimeVaryingChain) -> IntArray:
        """Return the (T,) arcs of the path with the highest total log weight."""

    def compute_posteriors(self, chain: TimeVaryingChain) -> tuple[FloatArray, float]:
        """Return the (A,) probability of each arc, and the log of the sum of all paths' weights."""
