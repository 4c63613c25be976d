"""Validation of `Evidence` against a state space, giving one additive term for each item."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.state_space import StateSpace
from sketchpgm.dbn.dataframes import is_dataframe, split_dataframe
from sketchpgm.dbn.distributions.base import InputSeries
from sketchpgm.dbn.evidence import (
    HIDDEN,
    Evidence,
    ObservedValues,
    Shared,
    validate_frame_count,
    validate_inputs,
    validate_observed_values,
)
from sketchpgm.errors import NetworkError

type _SoftKey = str | tuple[str, ...]


class EvidenceTerm(NamedTuple):
    """One validated item of `Evidence.observed` or `Evidence.soft`."""

    key: Hashable
    """Equal for terms that have the same `columns`, whose values can be concatenated."""
    name: _SoftKey
    """The item's key in the evidence."""
    values: np.ndarray
    """The observed values if `observation` is set, else (T, K) log scores."""
    columns: IntArray
    """(S,) the score column of each joint state."""
    observation: str | None = None
    """The observation whose evaluator converts `values` to log scores."""


def resolve_evidence(space: StateSpace, evidence: object) -> Evidence:
    """Return `evidence`, converted if it is a data frame, or raise `NetworkError`."""
    if isinstance(evidence, Evidence):
        return evidence
    if not is_dataframe(evidence):
        raise NetworkError(f"expected Evidence or a DataFrame, got {type(evidence).__name__}")
    sequences = split_dataframe(space.network, evidence)
    if len(sequences) > 1:
        raise NetworkError(
            f"expected 1 sequence, but the data frame has {len(sequences)}; use all_posteriors or "
            "best_paths, or loop over split_dataframe(network, data)"
        )
    return sequences[0]


def parse_evidence(space: StateSpace, evidence: Evidence) -> tuple[int, list[EvidenceTerm]]:
    """Return the frame count and the terms of `evidence`, or raise `NetworkError`."""
    inputs = validate_inputs(space.network, evidence.inputs)
    terms = [
        _parse_observed(space, name, values, inputs) for name, values in evidence.observed.items()
    ]
    terms += [_parse_soft(space, key, scores) for key, scores in evidence.soft.items()]
    if evidence.frames is None and not terms:
        raise NetworkError("Evidence without observed= or soft= needs frames=")
    frame_count = validate_frame_count(
        len(terms[0].values) if evidence.frames is None else evidence.frames
    )
    for term in terms:
        if len(term.values) != frame_count:
            raise NetworkError(
                f"{term.name} has {len(term.values)} frames, but the sequence has {frame_count}"
            )
    return frame_count, terms


def get_final_mask(space: StateSpace, evidence: Evidence) -> FloatArray:
    """Return the cached (S,) mask that is 1 where a joint state satisfies `evidence.final`."""
    conditions = [
        (name, tuple(states) if isinstance(states, list | set | range | np.ndarray) else (states,))
        for name, states in (evidence.final or {}).items()
    ]

    def compute_final_mask() -> FloatArray:
        mask = np.ones(len(space))
        for name, states in conditions:
            node = space.network.get_node(name)
            mask *= np.isin(space.get_state_indices(name), [*map(node.get_state_index, states)])
        return mask

    return space.get_or_compute_cached(("final", *conditions), compute_final_mask)


def _parse_observed(
    space: StateSpace, name: str, observed: ObservedValues, inputs: InputSeries
) -> EvidenceTerm:
    values = validate_observed_values(space.network, name, observed, inputs)
    if name in space.emissions:
        return EvidenceTerm(name, name, values, space.emissions[name].columns, name)
    columns, (state_count,) = space.get_flat_indices((name,))
    is_possible = (values[:, None] == np.arange(state_count)) | (values[:, None] == HIDDEN)
    return EvidenceTerm((name,), name, np.where(is_possible, 0.0, -np.inf), columns)


def _parse_soft(space: StateSpace, key: _SoftKey, soft: ArrayLike | Shared) -> EvidenceTerm:
    is_shared = isinstance(soft, Shared)
    try:
        scores = np.asanyarray(soft.scores if isinstance(soft, Shared) else soft, float)
    except TypeError, ValueError:
        raise NetworkError(f"{key}: soft evidence must be an array of log scores") from None
    if scores.ndim < 2 or not scores.size or (is_shared and scores.ndim > 2):
        raise NetworkError(
            f"{key}: expected log scores by frame and state, got shape {scores.shape}"
        )
    if isinstance(scores, np.ma.MaskedArray):  # A fully masked frame has no evidence.
        is_hidden = np.ma.getmaskarray(scores).all(tuple(range(1, scores.ndim)), keepdims=True)
        scores = np.where(is_hidden, 0.0, scores.filled(np.nan))
    if not scores.max() < np.inf:
        frame = np.argwhere(~(scores < np.inf))[0, 0]
        raise NetworkError(f"{key}: frame {frame} has a log score that is NaN, masked or +inf")
    if isinstance(soft, Shared):
        shared, column_count = np.asarray(soft.columns), scores.shape[1]
        term_key = ("shared", key, column_count, shared.shape, shared.dtype, shared.tobytes())
        columns = space.get_or_compute_cached(
            term_key, lambda: _resolve_shared_columns(space, key, shared, column_count)
        )
        return EvidenceTerm(term_key, key, scores, columns)
    names = key if isinstance(key, tuple) else (key,)
    columns, shape = space.get_flat_indices(names)
    if scores.shape[1:] != shape:
        raise NetworkError(
            f"{key}: expected log scores of shape {(len(scores), *shape)}, got {scores.shape}"
        )
    return EvidenceTerm(names, key, scores.reshape(len(scores), -1), columns)


def _resolve_shared_columns(
    space: StateSpace, key: _SoftKey, shared_columns: np.ndarray, column_count: int
) -> IntArray:
    """Convert `Shared.columns` to the (S,) column of each joint state."""
    if isinstance(key, tuple) or key in space.network.variables:
        flat_indices, shape = space.get_flat_indices(key if isinstance(key, tuple) else (key,))
    else:
        flat_indices, shape = np.arange(len(space)), (len(space),)
    if shared_columns.shape != shape or shared_columns.dtype.kind not in "iub":
        raise NetworkError(f"{key}: columns must be integers of shape {shape}")
    columns = shared_columns.ravel()[flat_indices].astype(np.intp)
    if columns.min() < 0 or columns.max() >= column_count:
        raise NetworkError(f"{key}: columns must be from 0 to {column_count - 1}")
    return columns
