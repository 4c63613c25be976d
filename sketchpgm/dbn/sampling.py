"""Ancestral sampling and the log joint probability, computed directly from the declaration."""

from collections.abc import Mapping

import numpy as np

from sketchpgm._utils.arrays import IntArray
from sketchpgm.dbn.compiler.emissions import Emission
from sketchpgm.dbn.conditionals import Conditional
from sketchpgm.dbn.declaration import Declaration
from sketchpgm.dbn.distributions.base import EmissionFamily
from sketchpgm.dbn.distributions.probability import compute_log, sample_categorical
from sketchpgm.dbn.evaluators import create_evaluator
from sketchpgm.dbn.evidence import (
    ObservedValues,
    validate_frame_count,
    validate_inputs,
    validate_observed_values,
)
from sketchpgm.errors import NetworkError

type _Trajectories = dict[str, IntArray]
"""By variable, (T + 1,) state indices: the primed node, and then each frame."""


def sample_sequence(
    network: Declaration,
    frame_count: int,
    rng: np.random.Generator,
    inputs: Mapping[str, ObservedValues] | None = None,
) -> dict[str, np.ndarray]:
    """Implement `Network.sample`."""
    series = validate_inputs(network, inputs)
    trajectories = _allocate_trajectories(network, validate_frame_count(frame_count))
    for first, frames in ((True, range(1)), (False, range(1, frame_count))):
        conditionals = [network.conditional(name, first) for name in network.variables]
        tables = [conditional.stack_parameters()["probabilities"] for conditional in conditionals]
        for frame in frames:
            for conditional, table in zip(conditionals, tables, strict=True):
                row = _select_frame_rows(conditional, trajectories, frame)
                trajectories[conditional.child][frame + 1] = sample_categorical(table[row], rng)
    values: dict[str, np.ndarray] = {name: states[1:] for name, states in trajectories.items()}
    for name in network.observations:
        conditional = network.conditional(name)
        rows = _select_frame_rows(conditional, trajectories, np.arange(frame_count))
        family, rows = conditional.prototype, np.broadcast_to(rows, frame_count)
        if isinstance(family, EmissionFamily):
            values[name] = family.sample_frames(conditional.stack_parameters(), rows, rng, series)
        else:
            values[name] = family.sample_rows(conditional.stack_parameters(), rows, rng)
    return values


def compute_log_joint(
    network: Declaration,
    values: Mapping[str, ObservedValues],
    inputs: Mapping[str, ObservedValues] | None = None,
) -> float:
    """Implement `Network.score`."""
    series = validate_inputs(network, inputs)
    arrays = {
        name: validate_observed_values(network, name, values[name], series) for name in values
    }
    frame_count = max(map(len, arrays.values()), default=1)
    trajectories = _allocate_trajectories(network, frame_count)
    for name in (*network.variables, *arrays):
        is_variable = name in trajectories
        if len(arrays.get(name, ())) != frame_count or (is_variable and arrays[name].min() < 0):
            raise NetworkError(f"{name}: score() needs a value in each of the {frame_count} frames")
        if is_variable:
            trajectories[name][1:] = arrays[name]
    log_joint, all_frames = 0.0, np.arange(frame_count)
    for name, array in arrays.items():
        if name in trajectories:
            for first, frames in ((True, all_frames[:1]), (False, all_frames[1:])):
                conditional = network.conditional(name, first)
                rows = _select_frame_rows(conditional, trajectories, frames)
                table = conditional.stack_parameters()["probabilities"]
                log_joint += compute_log(table[rows, array[frames]]).sum()
        else:
            conditional = network.conditional(name)
            rows = _select_frame_rows(conditional, trajectories, all_frames)
            emission = Emission(conditional, np.broadcast_to(rows, frame_count), create_evaluator)
            log_scores = emission.get_evaluator().compute_log_scores(array)
            log_joint += log_scores[all_frames, emission.columns].sum()
    return float(log_joint)


def _allocate_trajectories(network: Declaration, frame_count: int) -> _Trajectories:
    return {
        name: np.full(frame_count + 1, node.primed_index)
        for name, node in network.variables.items()
    }


def _select_frame_rows(
    conditional: Conditional, trajectories: _Trajectories, frames: int | IntArray
) -> IntArray:
    return conditional.select_rows(
        lambda parent: trajectories[parent.name][frames + 1 - parent.previous]
    )
