"""The paper's network (its Fig. 3 and section 3.2), declared once for every model and engine.

MUX      the active class and the classes suspended under it: a stack of class names
C[wire]  the stroke-level process of a class: its begin state, or one of its drawing states
END      whether this frame finishes the active object
OBS      this frame's features, which the process that MUX selects emits
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn import Given, Mixture, Network, Switch, Table, prev
from sketchpgm.decoding.interspersing import Stack
from sketchpgm.decoding.sequences import MOVES, classify_move

MuxValue = tuple[str, ...]
"""A value of MUX: the suspended classes, outermost first, followed by the active class."""

BEGIN = 0
"""The state of a process that is neither active nor suspended. It emits nothing."""


class Process(NamedTuple):
    """A class's process. A class that interrupts itself has several, which share its tables."""

    label: str
    instance: int = 1

    @property
    def name(self) -> str:
        """The name of the variable, such as `C[wire]` or `C2[wire]`."""
        return f"C{self.instance if self.instance > 1 else ''}[{self.label}]"


def list_live_processes(mux: MuxValue) -> tuple[Process, ...]:
    """Return the processes that are suspended under `mux`, followed by the active one."""
    return tuple(Process(label, mux[: i + 1].count(label)) for i, label in enumerate(mux))


def is_allowed_after_end(previous_mux: MuxValue, mux: MuxValue) -> bool:
    """Return whether `mux` begins an object at the same depth, or resumes the one below."""
    return previous_mux[:-1] in (mux[:-1], mux)


def is_allowed_while_unfinished(previous_mux: MuxValue, mux: MuxValue) -> bool:
    """Return whether `mux` continues the active object, or suspends it and begins another."""
    return previous_mux in (mux, mux[:-1])


class SketchNetwork:
    """The declaration of the sketch DBN, with its tables as attributes.

    Parameters
    ----------
    classes : sequence of str
        The C class names.
    stacks : sequence of Stack
        The interspersing function: the stack of each of the M values of MUX.
    state_count : int
        The number of drawing states per class. With the begin state, a process has
        S = `state_count` + 1 states.
    smoothing : float
        The Dirichlet pseudo-count of every allowed table entry.
    state_dependent : bool
        Whether an interruption depends on the state of the active process (section 3.6.1).
    include_move : bool
        Whether to add MOVE, a deterministic function of MUX and END that receives evidence on
        whether a frame continues, begins or resumes an object.

    Attributes
    ----------
    dbn : Network
        The declaration.
    mux_values : list of MuxValue
        The M values of MUX.
    processes : list of Process
        The process variables.
    active_class : ndarray of shape (M,)
        The index of the active class under each value of MUX.
    active_class_matrix : ndarray of shape (M, C)
        The one-hot encoding of `active_class`.
    final_constraints : dict
        The allowed values of END and MUX in the last frame of a finished sketch.
    mux_prior : Table of shape (M,)
        P(MUX[1]).
    mux_after_end, mux_unfinished : Table of shape (M, M)
        P(MUX[t] | MUX[t-1]) when END[t-1] is true, and when it is false.
    interruption : dict of MuxValue to Table of shape (S, M)
        With `state_dependent`, P(MUX[t] | C[t-1]), which replaces a row of `mux_unfinished`.
    transition : dict of str to Table of shape (S, S)
        P(C[t] | C[t-1]) of each class's process while it is active.
    end : dict of str to Table of shape (S, 2)
        P(END | C) of each class.
    """

    def __init__(
        self,
        classes: Sequence[str],
        stacks: Sequence[Stack],
        state_count: int,
        smoothing: float,
        *,
        state_dependent: bool = False,
        include_move: bool = False,
    ) -> None:
        self.classes, self.stacks = tuple(classes), tuple(stacks)
        self.state_count, self.smoothing = state_count, smoothing
        self.mux_values = [tuple(classes[index] for index in stack) for stack in stacks]
        self.active_class = np.array([stack[-1] for stack in stacks])
        self.active_class_matrix = np.eye(len(classes))[self.active_class]
        self.final_constraints = {
            "END": True,
            "MUX": [mux for mux in self.mux_values if len(mux) == 1],
        }
        self._live_processes = {mux: list_live_processes(mux) for mux in self.mux_values}
        self._active_process = {mux: live[-1] for mux, live in self._live_processes.items()}
        self.processes = list(dict.fromkeys(self._active_process.values()))
        self._create_tables(state_dependent)

        # The primed nodes replace the frame before the first, in which no object is active.
        self.dbn = Network()
        self.dbn.variable(
            "MUX",
            self.mux_values,
            self._build_mux_transition(),
            first=self.mux_prior,
            primed=self.mux_values[0],
        )
        if include_move:
            self.dbn.variable("MOVE", MOVES, self._build_move_conditional())
        for process in self.processes:
            transition = self._build_process_transition(process)
            self.dbn.variable(process.name, 1 + state_count, transition, primed=BEGIN)
        self.dbn.variable("END", [False, True], self._select_active_process(self.end), primed=True)

    def __repr__(self) -> str:
        return f"<SketchNetwork: {len(self.classes)} classes, {len(self.pairs)} pairs>"

    @property
    def pairs(self) -> tuple[MuxValue, ...]:
        """The values of MUX with at least one suspended class."""
        return tuple(mux for mux in self.mux_values if len(mux) > 1)

    def compute_interruption_probabilities(self) -> FloatArray:
        """Return the (C, C) part of `mux_unfinished` that starts a pair; NaN for other pairs."""
        probabilities = np.full((len(self.classes), len(self.classes)), np.nan)
        for mux, stack in enumerate(self.stacks):
            if len(stack) == 2:
                probabilities[stack] = self.mux_unfinished.probabilities[stack[0], mux]
        return probabilities

    def add_observation(
        self, name: str, emissions: Mapping[str, Table | Mixture], value_count: int | None = None
    ) -> None:
        """Add an OBS node.

        Parameters
        ----------
        name : str
            The name of the node.
        emissions : mapping of str to Table or Mixture
            P(OBS | C) of each class. It does not depend on the suspended classes.
        value_count : int, optional
            The number of values of a discrete node; None for a continuous one.
        """
        self.dbn.observation(name, self._select_active_process(emissions), states=value_count)

    def _create_tables(self, state_dependent: bool) -> None:
        mux_values, row_count = self.mux_values, 1 + self.state_count

        def create_table(name: str, allowed: ArrayLike) -> Table:
            return Table.uniform(name, np.array(allowed, np.bool_), prior=self.smoothing)

        def build_mask(is_allowed: Callable[[MuxValue, MuxValue], bool]) -> list[list[bool]]:
            return [[is_allowed(previous, mux) for mux in mux_values] for previous in mux_values]

        unfinished_mask = build_mask(is_allowed_while_unfinished)
        self.mux_prior = create_table("mux_prior", [len(mux) == 1 for mux in mux_values])
        self.mux_after_end = create_table("mux_after_end", build_mask(is_allowed_after_end))
        self.mux_unfinished = create_table("mux_unfinished", unfinished_mask)
        self.interruption = {
            mux: create_table(f"interruption[{index}]", [unfinished_mask[index]] * row_count)
            for index, mux in enumerate(mux_values)
            if state_dependent and sum(unfinished_mask[index]) > 1
        }
        transition_mask = [np.arange(row_count) != BEGIN] * row_count
        self.transition = {
            label: create_table(f"transition[{label}]", transition_mask) for label in self.classes
        }
        self.end = {
            label: create_table(f"end[{label}]", np.ones((row_count, 2))) for label in self.classes
        }
        self._reset_table = Table.constant("reset", row_count, BEGIN)
        self._copy_table = Table.copy("copy", row_count)

    def _build_mux_transition(self) -> Switch:
        """Build P(MUX[t] | MUX[t-1], END[t-1]) of section 3.2.2.2, with the arc of 3.6.1."""
        after_end = self.mux_after_end.given(prev("MUX"))
        unfinished = self.mux_unfinished.given(prev("MUX"))
        state_dependent_cases = {
            mux: table.given(prev(self._active_process[mux].name))
            for mux, table in self.interruption.items()
        }

        def select_case(previous_end: bool, previous_mux: MuxValue) -> Given:
            if previous_end:
                return after_end
            return state_dependent_cases.get(previous_mux, unfinished)

        return Switch([prev("END"), prev("MUX")], select_case)

    def _build_process_transition(self, process: Process) -> Switch:
        """Build P(C[t] | C[t-1], MUX[t], MUX[t-1], END[t-1]) of section 3.2.2.2."""
        transition = self.transition[process.label]
        advance, restart = transition.given(prev(process.name)), transition.given(BEGIN)
        reset, suspend = self._reset_table.given(), self._copy_table.given(prev(process.name))

        def select_case(mux: MuxValue, previous_mux: MuxValue, previous_end: bool) -> Given:
            if process not in self._live_processes[mux]:
                return reset
            if process != self._active_process[mux]:
                return suspend
            # END[t-1] refers to the previously active process, so a resumed one does not restart.
            has_ended = previous_end and process == self._active_process[previous_mux]
            return restart if has_ended else advance

        return Switch(["MUX", prev("MUX"), prev("END")], select_case)

    def _select_active_process(self, distributions: Mapping[str, Table | Mixture]) -> Switch:
        """Build P(END | MUX, C) or P(OBS | MUX, C) of section 3.2.2.1: MUX selects the parent."""
        cases = {
            process: distributions[process.label].given(process.name) for process in self.processes
        }
        return Switch("MUX", lambda mux: cases[self._active_process[mux]])

    def _build_move_conditional(self) -> Switch:
        """Build the deterministic P(MOVE[t] | MUX[t], MUX[t-1], END[t-1])."""
        cases = [Table.constant(name, len(MOVES), i).given() for i, name in enumerate(MOVES)]

        def select_case(mux: MuxValue, previous_mux: MuxValue, previous_end: bool) -> Given:
            return cases[classify_move(len(mux) - len(previous_mux), previous_end)]

        return Switch(["MUX", prev("MUX"), prev("END")], select_case)


def pack_stacks(stacks: Sequence[Stack]) -> IntArray:
    """Return M stacks as an array of shape (M, maximum stack length), padded with -1."""
    width = max(map(len, stacks))
    return np.array([stack + (-1,) * (width - len(stack)) for stack in stacks], np.int64)


def unpack_stacks(array: IntArray) -> tuple[Stack, ...]:
    """Return the stacks in an array from `pack_stacks`."""
    return tuple(tuple(index for index in row if index >= 0) for row in array.tolist())
