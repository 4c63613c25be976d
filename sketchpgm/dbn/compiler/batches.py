"""Concatenation of many sequences, so that Python's overhead is paid once per batch."""

import itertools
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.scores import Scores, get_column_map
from sketchpgm.dbn.compiler.state_space import StateSpace
from sketchpgm.dbn.compiler.terms import (
    EvidenceTerm,
    get_final_mask,
    parse_evidence,
    resolve_evidence,
)
from sketchpgm.dbn.dataframes import list_sequences
from sketchpgm.dbn.distributions.base import EmissionFamily
from sketchpgm.dbn.evidence import Evidence, Shared, validate_inputs
from sketchpgm.errors import NetworkError

LANE_COUNT = 8
"""The number of sequences that the compiled engine processes in one pass."""

# An entry is one score column of one frame.
_BATCH_ENTRIES, _MAX_BATCH_ENTRIES = 2**18, 2**22
_MIN_BATCH_SEQUENCES = 4 * LANE_COUNT  # Enough to find sequences of similar lengths for a pass.


class SequenceBatch(NamedTuple):
    """Concatenated sequences that have the same evidence keys and end condition."""

    sequence_indices: list[int]
    """The index of each sequence in the caller's list."""
    frame_offsets: IntArray
    """(sequences + 1,) the first frame of each sequence, and then the total frame count."""
    terms: list[EvidenceTerm]
    final_mask: FloatArray


def batch_sequences(space: StateSpace, sequences: Iterable[Evidence]) -> list[SequenceBatch]:
    """Validate and concatenate `sequences`. A `NetworkError` names the sequence's index."""
    items = validate_sequence_list(list_sequences(space.network, sequences))
    groups = _parse_together(space, items) or _parse_separately(space, items)
    return [batch for group in groups for batch in _split_batch(space, group)]


def map_sequences[Item, Result](
    function: Callable[[Item], Result], sequences: Iterable[Item]
) -> list[Result]:
    """Apply `function` to each of `sequences`, adding the index to any `NetworkError`."""
    results = []
    for index, sequence in enumerate(validate_sequence_list(sequences)):
        try:
            results.append(function(sequence))
        except NetworkError as error:
            raise add_sequence_context(error, index) from None
    return results


def validate_sequence_list[Item](sequences: Iterable[Item]) -> list[Item]:
    """Return `sequences` as a list, or raise `NetworkError` if it is a single sequence."""
    if isinstance(sequences, Evidence | Scores):
        raise NetworkError("expected a list of sequences; put a single Evidence in a list")
    return list(sequences)


def add_sequence_context(error: NetworkError, sequence_index: int) -> NetworkError:
    """Return a copy of `error` whose message starts with `sequence_index`."""
    return type(error)(f"sequence {sequence_index}: {error}")


def _parse_together(space: StateSpace, sequences: list[Any]) -> list[SequenceBatch]:
    """Concatenate sequences of plain arrays with the same keys first, and validate them once.

    Return an empty list if the sequences need `_parse_separately`, or if one is invalid.
    """
    if set(map(type, sequences)) != {Evidence} or any(
        item.frames is not None for item in sequences
    ):
        return []
    final, lengths = sequences[0].final, list[int]()
    try:
        if [item.final for item in sequences].count(final) < len(sequences):
            return []
        evidence = Evidence(
            _join_mappings([item.observed for item in sequences], lengths),
            _join_mappings([item.soft for item in sequences], lengths),
            final,
            inputs=_join_mappings([item.inputs for item in sequences], lengths),
        )
        _, terms = parse_evidence(space, evidence)
        final_mask = get_final_mask(space, evidence)
    except NetworkError, KeyError, TypeError, ValueError:
        return []
    frame_offsets = np.fromiter(itertools.accumulate(lengths, initial=0), np.intp)
    terms = [_separate_lags(space, evidence, term, frame_offsets) for term in terms]
    return [SequenceBatch(list(range(len(sequences))), frame_offsets, terms, final_mask)]


def _join_mappings(mappings: list[Any], lengths: list[int]) -> dict[Any, Any]:
    """Concatenate the arrays under each key, whose lengths must equal `lengths` or else fill it.

    Raise `KeyError`, `TypeError` or `ValueError` unless the mappings match.
    """
    if len(set(map(len, mappings))) > 1:
        raise KeyError("the sequences have different keys")
    joined = {}
    for key, first in mappings[0].items():
        arrays = [mapping[key] for mapping in mappings]
        if is_shared := isinstance(first, Shared):
            if not all(type(item) is Shared and item.columns is first.columns for item in arrays):
                raise ValueError(f"the sequences have different columns for {key}")
            arrays = [item.scores for item in arrays]
        array_lengths = [*map(len, arrays)]
        lengths[:] = lengths or array_lengths
        if set(map(type, arrays)) != {np.ndarray} or array_lengths != lengths or 0 in lengths:
            raise ValueError(f"{key} is not an array of its sequence's length")
        array = arrays[0] if len(arrays) == 1 else np.concatenate(arrays, casting="no")
        joined[key] = Shared(array, first.columns) if is_shared else array
    return joined


def _separate_lags(
    space: StateSpace, evidence: Evidence, term: EvidenceTerm, frame_offsets: IntArray
) -> EvidenceTerm:
    """Rebuild an autoregression's frames, so that none has lags from the preceding sequence."""
    family = term.observation and space.emissions[term.observation].conditional.prototype
    if not isinstance(family, EmissionFamily) or not family.lags or len(frame_offsets) == 2:
        return term
    gaps = frame_offsets[1:-1].repeat(family.lags)
    inputs = validate_inputs(space.network, evidence.inputs)
    frames = family.build_frames(
        np.insert(term.values[:, : family.features], gaps, np.nan, axis=0),
        {name: np.insert(series, gaps, np.nan) for name, series in inputs.items()},
    )
    return term._replace(values=np.delete(frames, gaps + np.arange(len(gaps)), axis=0))


def _parse_separately(space: StateSpace, sequences: list[Any]) -> list[SequenceBatch]:
    """Validate each sequence, and concatenate those with the same keys and end condition."""

    def parse_sequence(sequence: object) -> tuple[int, list[EvidenceTerm], FloatArray]:
        evidence = resolve_evidence(space, sequence)
        return *parse_evidence(space, evidence), get_final_mask(space, evidence)

    parsed = map_sequences(parse_sequence, sequences)
    indices_by_key: dict[Hashable, list[int]] = {}
    for index, (_, terms, final_mask) in enumerate(parsed):
        # The chain caches the masks, so equal end conditions give the same object.
        key = (id(final_mask), *[term.key for term in terms])
        indices_by_key.setdefault(key, []).append(index)
    groups = []
    for indices in indices_by_key.values():
        lengths, term_lists, final_masks = zip(*(parsed[index] for index in indices), strict=True)
        terms = [
            parts[0]._replace(values=np.concatenate([part.values for part in parts]))
            for parts in zip(*term_lists, strict=True)
        ]
        groups.append(SequenceBatch(indices, np.cumsum([0, *lengths]), terms, final_masks[0]))
    return groups


def _split_batch(space: StateSpace, batch: SequenceBatch) -> Iterable[SequenceBatch]:
    """Split `batch` between sequences, into parts that fit the CPU cache and fill the lanes."""
    offsets, start = batch.frame_offsets, 0
    entry_offsets = offsets * get_column_map(space, batch.terms).column_count
    while (remaining := len(offsets) - 1 - start) > 0:
        limits = entry_offsets[start] + [_BATCH_ENTRIES, _MAX_BATCH_ENTRIES]
        count, max_count = (entry_offsets.searchsorted(limits, "right") - 1 - start).tolist()
        count = max(count - count % LANE_COUNT, _MIN_BATCH_SEQUENCES)
        count = remaining if remaining < count + LANE_COUNT else count
        stop = start + max(1, min(count, max_count))
        frames = slice(offsets[start], offsets[stop])
        yield SequenceBatch(
            batch.sequence_indices[start:stop],
            offsets[start : stop + 1] - offsets[start],
            [term._replace(values=term.values[frames]) for term in batch.terms],
            batch.final_mask,
        )
        start = stop
