"""Evidence as log scores on the joint states, which is the form that the engines consume."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.state_space import StateSpace
from sketchpgm.dbn.compiler.terms import (
    EvidenceTerm,
    get_final_mask,
    parse_evidence,
    resolve_evidence,
)
from sketchpgm.dbn.distributions.base import InputSeries
from sketchpgm.dbn.evidence import Evidence, FrameLabels, validate_inputs


class ScoreColumnMap:
    """The columns of a sum of terms: one for each combination of term columns that occurs.

    Attributes
    ----------
    columns : ndarray of int, shape (S,)
        Each joint state's column in the sum.
    column_count : int
    is_identity : bool
        Whether joint state s has column s.
    """

    def __init__(self, state_count: int, terms: Sequence[EvidenceTerm]) -> None:
        self.columns = np.zeros(state_count, np.intp)
        representatives = np.zeros(1, np.intp)
        for term in terms:
            pairs = self.columns * (term.columns.max() + 1) + term.columns
            _, representatives, self.columns = np.unique(
                pairs, return_index=True, return_inverse=True
            )
        self.column_count = len(representatives)
        self.is_identity = np.array_equal(self.columns, np.arange(state_count))
        # For each term, its column for each column of the sum; None denotes the identity.
        self._term_columns: list[IntArray | None] = []
        for term in terms:
            columns = term.columns[representatives]
            count = term.values.shape[1] if term.observation is None else term.columns.max() + 1
            self._term_columns.append(
                None if np.array_equal(columns, np.arange(count)) else columns
            )

    def sum_terms(self, frame_count: int, term_scores: Sequence[FloatArray]) -> FloatArray:
        """Return the C-contiguous (T, column_count) sum of each term's (T, K) log scores."""
        total = None
        for scores, columns in zip(term_scores, self._term_columns, strict=True):
            expanded = scores if columns is None else scores.take(columns, axis=1)
            total = expanded if total is None else total + expanded
        if total is None:
            return np.zeros((frame_count, 1))
        return total if total.flags.carray else total.copy()

    def marginalize_to_term(
        self, posteriors: FloatArray, term_index: int, term_column_count: int
    ) -> FloatArray:
        """Reduce `posteriors` (T, column_count) to the (T, term_column_count) of one term."""
        columns = self._term_columns[term_index]
        if columns is None:
            return posteriors
        return posteriors @ (columns[:, None] == np.arange(term_column_count))


class Scores(NamedTuple):
    """Evaluated evidence: joint state s has the score `log_scores[t, columns[s]]` in frame t."""

    state_space: StateSpace
    log_scores: FloatArray
    """(T, K)"""
    column_map: ScoreColumnMap
    final_mask: FloatArray
    """(S,) 1 for the states in which the sequence may end, else 0."""
    observed: Mapping[str, np.ndarray] = {}
    """The validated values of each observation that the evidence names."""
    labels: FrameLabels | None = None
    inputs: Mapping[str, FloatArray] = {}

    @property
    def columns(self) -> IntArray:
        """(S,) the score column of each joint state."""
        return self.column_map.columns

    @property
    def frame_count(self) -> int:
        """T."""
        return len(self.log_scores)


def evaluate_evidence(space: StateSpace, evidence: Evidence) -> Scores:
    """Validate `evidence`, evaluate its observations and sum its terms."""
    evidence = resolve_evidence(space, evidence)
    frame_count, terms = parse_evidence(space, evidence)
    final_mask = get_final_mask(space, evidence)
    inputs = validate_inputs(space.network, evidence.inputs)
    return evaluate_terms(space, frame_count, terms, final_mask, evidence.labels, inputs)


def evaluate_terms(
    space: StateSpace,
    frame_count: int,
    terms: Sequence[EvidenceTerm],
    final_mask: FloatArray,
    labels: FrameLabels | None = None,
    inputs: InputSeries | None = None,
) -> Scores:
    """Evaluate the observations among `terms`, and sum them all."""
    column_map = get_column_map(space, terms)
    term_scores = [
        term.values
        if term.observation is None
        else space.emissions[term.observation].get_evaluator().compute_log_scores(term.values)
        for term in terms
    ]
    log_scores = column_map.sum_terms(frame_count, term_scores)
    observed = {term.observation: term.values for term in terms if term.observation is not None}
    return Scores(space, log_scores, column_map, final_mask, observed, labels, inputs or {})


def get_column_map(space: StateSpace, terms: Sequence[EvidenceTerm]) -> ScoreColumnMap:
    """Return the cached column map for the keys of `terms`."""
    key = ("column_map", *[term.key for term in terms])
    return space.get_or_compute_cached(key, lambda: ScoreColumnMap(len(space), terms))
