"""The E-step: expected sufficient statistics of every distribution, over batches of sequences."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.compiler.batches import SequenceBatch, batch_sequences
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores, get_column_map
from sketchpgm.dbn.distributions.base import StatisticsFunction
from sketchpgm.dbn.engines.log_space import SmoothingResult
from sketchpgm.dbn.evidence import Evidence
from sketchpgm.dbn.network import Network
from sketchpgm.errors import NetworkError


@dataclass(frozen=True)
class Counts:
    """The expected sufficient statistics of a set of sequences.

    `counts[name]` is an array of a table's shape, a `Mixture`'s `Moments`, or the array of
    another family's `compute_statistics`.
    """

    log_likelihood: float
    by_name: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.by_name[name]


class BatchPosteriors(NamedTuple):
    """The result of forward-backward on a `SequenceBatch`. The dicts are keyed by observation."""

    smoothing: SmoothingResult
    occupancies: dict[str, FloatArray]
    """(T, K) the posteriors of the observation's rows."""
    statistics_functions: dict[str, StatisticsFunction]


def expected_counts(network: Network, sequences: Iterable[Evidence]) -> Counts:
    """Run one E-step without changing the network.

    Parameters
    ----------
    network : Network
    sequences : iterable of Evidence, or DataFrame

    Returns
    -------
    Counts

    Raises
    ------
    NetworkError
        If `sequences` is empty, or a sequence is invalid or impossible.
    """
    chain = network.compile()
    return run_e_step(chain, batch_training_sequences(chain, sequences))


def batch_training_sequences(chain: Chain, sequences: Iterable[Evidence]) -> list[SequenceBatch]:
    """Validate and concatenate `sequences`, once for all EM iterations."""
    if not (batches := batch_sequences(chain, sequences)):
        raise NetworkError("there are no sequences to learn from")
    return batches


def list_observed_values(batches: list[SequenceBatch], name: str) -> list[np.ndarray]:
    """Return the values of the observation `name` in each of the `batches` that has any."""
    return [term.values for batch in batches for term in batch.terms if term.observation == name]


def run_e_step(chain: Chain, batches: list[SequenceBatch]) -> Counts:
    """Return the expected sufficient statistics of `batches` under the current parameters."""
    log_likelihood = 0.0
    initial_counts: FloatArray = np.zeros(1)
    edge_counts: FloatArray = np.zeros(1)
    row_statistics: dict[str, FloatArray] = {}
    for batch in batches:
        smoothing, occupancies, statistics_functions = smooth_batch(chain, batch)
        log_likelihood += smoothing.log_likelihood
        initial_counts = initial_counts + smoothing.initial_counts
        edge_counts = edge_counts + smoothing.edge_counts
        for name, occupancy in occupancies.items():
            row_statistics[name] = row_statistics.get(name, 0) + statistics_functions[name](
                occupancy
            )
    packed = chain.compute_table_counts(initial_counts, edge_counts)
    for name, emission in chain.emissions.items():
        for key, statistics in emission.split_statistics(row_statistics.get(name, 0)).items():
            packed[key] = packed.get(key, 0) + statistics
    by_name = {name: chain.distributions[name].unpack_statistics(packed[name]) for name in packed}
    return Counts(log_likelihood, by_name)


def smooth_batch(
    chain: Chain, batch: SequenceBatch, ignored_observations: Collection[str] = ()
) -> BatchPosteriors:
    """Run forward-backward on `batch`, treating `ignored_observations` as missing."""
    from sketchpgm.dbn.engines.compiled.lanes import allocate_probabilities
    from sketchpgm.dbn.engines.compiled.passes import ScoredBatch, count_transitions

    column_map = get_column_map(chain, batch.terms)
    term_scores, statistics_functions = [], {}
    for term in batch.terms:
        log_scores = term.values
        if term.observation is not None:
            evaluator = chain.emissions[term.observation].get_evaluator()
            log_scores, compute_statistics = evaluator.evaluate_for_training(term.values)
            statistics_functions[term.observation] = compute_statistics
        is_ignored = term.name in ignored_observations
        term_scores.append(np.zeros(log_scores.shape) if is_ignored else log_scores)
    total_scores = column_map.sum_terms(batch.frame_offsets[-1], term_scores)
    scores = Scores(chain, total_scores, column_map, batch.final_mask)
    smoothing = count_transitions(
        ScoredBatch(chain, scores, batch.frame_offsets, batch.sequence_indices),
        None if column_map.is_identity else column_map.columns,
        allocate_probabilities(*total_scores.shape),
    )
    occupancies = {
        term.observation: column_map.marginalize_to_term(
            smoothing.posteriors, index, term_scores[index].shape[1]
        )
        for index, term in enumerate(batch.terms)
        if term.observation is not None
    }
    return BatchPosteriors(smoothing, occupancies, statistics_functions)
