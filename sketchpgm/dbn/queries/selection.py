"""Model selection: the number of free parameters, AIC and BIC."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from sketchpgm.dbn.compiler.batches import map_sequences
from sketchpgm.dbn.dataframes import list_sequences
from sketchpgm.dbn.engines import get_engine
from sketchpgm.dbn.engines.base import EvidenceLike
from sketchpgm.dbn.network import Network
from sketchpgm.errors import NetworkError


class InformationCriteria(NamedTuple):
    """A network's fit to its training data, penalised for its size. Lower `aic` and `bic` win."""

    log_likelihood: float
    parameter_count: int
    frame_count: int
    """The sample size n: the number of frames that have evidence."""
    aic: float
    """2 * parameter_count - 2 * log_likelihood"""
    bic: float
    """log(frame_count) * parameter_count - 2 * log_likelihood"""


def count_free_parameters(network: Network) -> int:
    """Count the independent parameters that training can change.

    A tied distribution counts once. Masked and fixed entries do not count, and neither does one
    entry of each row of probabilities, which the others determine.

    Parameters
    ----------
    network : Network

    Returns
    -------
    int
    """
    return sum(item.free_parameter_count for item in network.distributions.values())


def compute_information_criteria(
    network: Network, sequences: Iterable[EvidenceLike]
) -> InformationCriteria:
    """Compute Akaike's and the Bayesian information criterion of a trained network.

    Compare only results that have the same `frame_count`: a missing frame is not scored, and
    neither are the first `lags` frames of an autoregression.

    Parameters
    ----------
    network : Network
    sequences : iterable of Evidence, or DataFrame
        The training data.

    Returns
    -------
    InformationCriteria

    Raises
    ------
    NetworkError
        If a sequence is invalid or has probability 0, or no frame has evidence.
    """
    chain, engine = network.compile(), get_engine()

    def score_sequence(evidence: EvidenceLike) -> tuple[float, int]:
        scores = chain.scores(evidence)
        return engine.log_likelihood(chain, scores), int(scores.log_scores.any(axis=1).sum())

    results = map_sequences(score_sequence, list_sequences(network, sequences))
    frame_count = sum(count for _, count in results)
    if not frame_count:
        raise NetworkError("sequences must have at least 1 frame with evidence")
    log_likelihood = math.fsum(value for value, _ in results)
    parameter_count = count_free_parameters(network)
    aic, bic = (cost * parameter_count - 2 * log_likelihood for cost in (2, math.log(frame_count)))
    return InformationCriteria(log_likelihood, parameter_count, frame_count, aic, bic)
