"""Inference on the candidate DBN, and its result in terms of the paper's variables."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm.dbn import BestPath, Posteriors
from sketchpgm.dbn.compiler.state_space import StateSpace
from sketchpgm.dbn.time_varying import get_time_varying_engine
from sketchpgm.decoding.candidate_dbn import UnrolledDbn
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.decoding.interspersing import Stack
from sketchpgm.decoding.network import SketchNetwork, list_live_processes
from sketchpgm.decoding.sequences import MOVES
from sketchpgm.decoding.trace import Trace
from sketchpgm.decoding.transitions import CONTINUES

if TYPE_CHECKING:
    from pgmpy.models import FactorGraph

_MIN_SUPPORT_IOU = 0.75  # by arc length; such a process counts towards a symbol's confidence


class CandidateTrace(Trace):
    """The best path and the posteriors of the candidate DBN, over T frames and A arcs.

    The constructor runs inference. `network`, `path` and `posteriors` restate its result with a
    class in place of each process, and are built on first use. That network has the values of MUX
    that occur in this sketch, and only names the variables: its tables are not used.

    Parameters
    ----------
    unrolled : UnrolledDbn
    classes : tuple of str
    engine_name : str
        The engine that computes the best path and the posteriors.

    Attributes
    ----------
    unrolled : UnrolledDbn
    classes : tuple of str
    best_arcs : ndarray of shape (T,)
        The best path through `unrolled.chain`.
    object_processes : Processes
        The first process of each object on that path.
    arc_posteriors : ndarray of shape (A,)
    log_partition : float
        The log of the summed weights of all paths.
    """

    def __init__(self, unrolled: UnrolledDbn, classes: tuple[str, ...], engine_name: str) -> None:
        engine = get_time_varying_engine(engine_name)
        self.unrolled, self.classes = unrolled, classes
        self.best_arcs = engine.find_best_path(unrolled.chain)
        self.arc_posteriors, self.log_partition = engine.compute_posteriors(unrolled.chain)
        self.log_evidence = unrolled.chain.log_evidence[unrolled.chain.target[self.best_arcs]]
        self.beam_frames = np.flatnonzero(unrolled.is_beam_full)

        # Consecutive frames of a connector are separate processes, but one object.
        active = unrolled.arc_process[self.best_arcs]
        begins_object = self._arc_moves[self.best_arcs] == MOVES.index("begins")
        object_counts = np.cumsum(begins_object)
        group = object_counts[unrolled.processes.first_frames[active]] - 1
        self.object_processes = unrolled.processes.select(active[begins_object])
        self.grouping = Grouping(group, self.object_processes.label)
        self.is_open = self.object_processes.is_open

    def __repr__(self) -> str:
        beam_note = f", beam full in {len(self.beam_frames)}" if len(self.beam_frames) else ""
        return f"<Trace: {len(self.best_arcs)} frames{beam_note}, {len(self.is_open)} objects>"

    @cached_property
    def process_posteriors(self) -> FloatArray:
        """(P,) the probability that each of `unrolled.processes` is an object."""
        unrolled = self.unrolled
        weights = self.arc_posteriors * unrolled.arc_begins
        return np.bincount(unrolled.arc_process, weights, len(unrolled.processes.label))

    @cached_property
    def class_posteriors(self) -> FloatArray:
        """The posterior of the active class, summed over the suspended ones; shape (T, C)."""
        labels = self.unrolled.processes.label[self.unrolled.arc_process]
        return self._sum_arc_posteriors(labels, len(self.classes))

    def compute_object_posteriors(self, lengths: FloatArray, is_connector: BoolArray) -> FloatArray:
        """Compute, for each frame, the probability that its object exists with each class.

        Parameters
        ----------
        lengths : ndarray of shape (T,)
            The arc length of each frame.
        is_connector : ndarray of shape (C,)

        Returns
        -------
        ndarray of shape (T, C)
            For a symbol, the sum over the processes that overlap it with an intersection over
            union of at least 0.75. For a connector, the frame's `class_posteriors`.
        """
        processes, (group, labels) = self.unrolled.processes, self.grouping
        matched_group, iou = processes.frames.match_groups(group, lengths + 1e-3)
        is_match = iou >= _MIN_SUPPORT_IOU
        support = np.zeros((len(labels), len(self.classes)))
        indices = matched_group[is_match], processes.label[is_match]
        np.add.at(support, indices, self.process_posteriors[is_match])
        return np.where(is_connector[labels[group], None], self.class_posteriors, support[group])

    @cached_property
    def state_processes(self) -> list[tuple[int, ...]]:
        """For each state of the chain, its suspended processes and then its active one."""
        chain, last_frames = self.unrolled.chain, self.unrolled.processes.last_frames.tolist()
        columns = (chain.arc_frames, chain.source, chain.target, self.unrolled.arc_process)
        states: list[tuple[int, ...]] = [()] * len(chain.log_evidence)
        for t, source, target, p in zip(*(column.tolist() for column in columns), strict=True):
            states[target] = (*(q for q in states[source] if q != p and last_frames[q] > t), p)
        return states

    def to_pgmpy(self) -> "FactorGraph":  # noqa: UP037
        """Return this sketch's unrolled factor graph; see `TimeVaryingChain.to_pgmpy`.

        A state is named like "transistor#7 > wire#12": the class and index of each suspended
        process, and then of the active one.
        """
        labels = self.unrolled.processes.label.tolist()
        names = [
            " > ".join(f"{self.classes[labels[p]]}#{p}" for p in state)
            for state in self.state_processes
        ]
        return self.unrolled.chain.to_pgmpy(names)

    @cached_property
    def network(self) -> SketchNetwork:  # type: ignore[override]
        """The paper's variables, with every stack of classes that has a state in this sketch."""
        return SketchNetwork(self.classes, self._mux_encoding[0], 1, 1.0, include_move=True)

    @cached_property
    def path(self) -> BestPath:  # type: ignore[override]
        """The best path. Its `log_probability` is its total log weight."""
        arcs, moves = self.best_arcs, self._arc_moves[self.best_arcs]
        is_continued = np.append(moves[1:] == MOVES.index("continues"), False)
        end = self._arc_may_end[arcs] & ~is_continued
        state_space = self._build_state_space(self._mux_encoding[1][arcs], moves, end)
        log_weight = float(self.unrolled.chain.log_weights[arcs].sum())
        return BestPath(state_space, np.arange(len(arcs)), log_weight)  # type: ignore[arg-type]

    @cached_property
    def posteriors(self) -> Posteriors:  # type: ignore[override]
        """The joint posterior of MUX, MOVE and END. Its `log_likelihood` is `log_partition`."""
        stacks, arc_mux = self._mux_encoding
        chain = self.unrolled.chain
        # A connector ends unless the next arc continues it, so END depends on the outgoing arcs.
        continuing = self.arc_posteriors * (self.unrolled.arc_kind == CONTINUES)
        state_count = len(chain.log_evidence)
        state_posteriors = np.bincount(chain.target, self.arc_posteriors, state_count)
        continuation = np.bincount(chain.source, continuing, state_count) / (
            state_posteriors + 1e-300
        )
        end_probabilities = self._arc_may_end * (1 - continuation[chain.target]).clip(0, 1)
        values, value_count = arc_mux * len(MOVES) + self._arc_moves, len(stacks) * len(MOVES)
        joint = np.stack(
            [
                self._sum_arc_posteriors(values, value_count, weights)
                for weights in (1 - end_probabilities, end_probabilities)
            ],
            axis=2,
        ).reshape(chain.frame_count, -1)
        configurations = np.indices((len(stacks), len(MOVES), 2)).reshape(3, -1)
        state_space = self._build_state_space(*configurations)
        return Posteriors(state_space, joint, self.log_partition, ("MUX", "MOVE", "END"))  # type: ignore[arg-type]

    @cached_property
    def _arc_moves(self) -> IntArray:
        """(A,) the index in `MOVES` of each arc."""
        moves = np.where(self.unrolled.arc_begins, MOVES.index("begins"), MOVES.index("resumes"))
        return np.where(self.unrolled.arc_kind == CONTINUES, MOVES.index("continues"), moves)

    @property
    def _arc_may_end(self) -> BoolArray:
        """(A,) whether the arc leads into the last frame of a process that is not open."""
        processes, active = self.unrolled.processes, self.unrolled.arc_process
        is_last = processes.last_frames[active] == self.unrolled.chain.arc_frames
        return is_last & ~processes.is_open[active]

    @cached_property
    def _mux_encoding(self) -> tuple[list[Stack], IntArray]:
        """The stack of each value of MUX, and the (A,) value in each arc's target."""
        labels = self.unrolled.processes.label.tolist()
        state_stacks = [tuple(labels[p] for p in state) for state in self.state_processes[1:]]
        deeper_stacks = sorted({stack for stack in state_stacks if len(stack) > 1})
        stacks = [*((label,) for label in range(len(self.classes))), *deeper_stacks]
        mux_by_stack = {stack: index for index, stack in enumerate(stacks)}
        state_mux = np.array([0, *(mux_by_stack[stack] for stack in state_stacks)])
        return stacks, state_mux[self.unrolled.chain.target]

    def _build_state_space(self, mux: IntArray, move: IntArray, end: np.ndarray) -> StateSpace:
        """Return joint states of `network` with these values, which determine its processes."""
        network, values = self.network, {"MUX": mux, "MOVE": move, "END": end}
        live_processes = list(map(list_live_processes, network.mux_values))
        for process in network.processes:
            values[process.name] = np.array([process in live for live in live_processes])[mux]
        states = np.column_stack([values[name] for name in network.dbn.variables])
        return StateSpace(network.dbn, states, None)  # type: ignore[arg-type]

    def _sum_arc_posteriors(
        self, arc_values: IntArray, value_count: int, weights: FloatArray | float = 1.0
    ) -> FloatArray:
        """Return the (T, value_count) posterior of a variable that has `arc_values`."""
        chain = self.unrolled.chain
        keys, size = chain.arc_frames * value_count + arc_values, chain.frame_count * value_count
        return np.bincount(keys, self.arc_posteriors * weights, size).reshape(-1, value_count)
