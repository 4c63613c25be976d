"""Learn the weights of the candidate DBN's factors by conditional likelihood.

The DBN is a conditional random field, whose paths score a weighted sum of log factors. The labels
need not be among its paths, since the candidates are only proposals. So the likelihood is that of
the paths that agree with the labels best, and its gradient is the expectation of the factors over
those paths minus their expectation over all paths.

The networks have fitted the training sketches, and make few errors even on new augmentations of
them. Weights learnt from those alone would trust the graph networks too much. So the networks'
parameters are perturbed while the examples are scored, and their factors have an informative prior.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import BoolArray, FloatArray, IntArray
from sketchpgm.dbn.time_varying import TimeVaryingChain, get_time_varying_engine
from sketchpgm.decoding.candidate_dbn import FACTOR_NAMES, CandidateDbn
from sketchpgm.decoding.constraints import CorrectionConstraints
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.decoding.processes import Processes
from sketchpgm.decoding.transitions import TRANSITION_FACTORS, build_transition_factors
from sketchpgm.model.full.model import FullModel
from sketchpgm.nn.layers import Weights
from sketchpgm.nn.primitive_classifier import predict_primitive_probabilities
from sketchpgm.training.samples import TrainingSample, TrainingSet

TEMPORAL_FACTORS = ("move", "end", *TRANSITION_FACTORS)
"""The factors whose weights are 0 if `stages.dbn` is false."""

_PRIOR_MEANS = {
    "primitive_class": 0.5,
    "appearance_class": 0.9,
    "symbol": 0.15,
    "cohesion": 0.25,
    "separation": 0.25,
    "move": 0.2,
    "end": 0.2,
    "shape": 0.9,
    "bias": 2.0,
    "unfinished": 3.0,
}
INITIAL_WEIGHTS = np.array([_PRIOR_MEANS.get(name, 0.0) for name in FACTOR_NAMES])
"""The starting point, and the mean of the Gaussian prior."""

PRIOR_PRECISIONS = np.array([5.0 if name in TRANSITION_FACTORS else 100.0 for name in FACTOR_NAMES])
"""The inverse variance of the prior of each weight."""

_SIGNED_FACTORS = ("size", "bias", "interruption_bias")  # the others' weights are non-negative
_GRAPH_NETWORK_NOISE, _CLASSIFIER_NOISE = 0.4, 0.2  # relative standard deviations
_SAMPLES_PER_PERTURBATION = 10
_AGREEMENT_SHARPNESS = 8.0  # the log weight that a path gains for each correct symbol
_MIN_CREDITED_IOU = 0.5
_MAX_ITERATIONS = 15
_MAX_SAMPLE_PRIMITIVES = 8_000
_MAX_EPOCH_COUNT = 30


class LabelledProcesses(NamedTuple):
    """The processes of one sketch, with its labels."""

    processes: Processes
    stroke: IntArray
    """(T,) the stroke of each frame."""
    lengths: FloatArray
    """(T,) the arc length of each frame."""
    truth: Grouping


def learn_factor_weights(model: FullModel, training_set: TrainingSet) -> FloatArray:
    """Fit the weights on newly augmented sketches, which the networks have not seen.

    Parameters
    ----------
    model : FullModel
        Its networks and tables are used, and its `factor_weights` are ignored.
    training_set : TrainingSet

    Returns
    -------
    ndarray
        The weight of each of `FACTOR_NAMES`.
    """
    rng = np.random.default_rng([model.config.seed, 1])
    samples = training_set.generate_samples(rng)
    examples: list[LabelledProcesses] = []
    primitive_count, max_sample_count = 0, _MAX_EPOCH_COUNT * len(training_set.sketches)
    max_primitive_count = _MAX_SAMPLE_PRIMITIVES * min(model.config.learning.effort, 1)
    while primitive_count < max_primitive_count and len(examples) < max_sample_count:
        if len(examples) % _SAMPLES_PER_PERTURBATION == 0:
            perturbed = replace(
                model,
                graph_networks=_perturb_networks(model.graph_networks, _GRAPH_NETWORK_NOISE, rng),
                candidate_classifiers=_perturb_networks(
                    model.candidate_classifiers, _CLASSIFIER_NOISE, rng
                ),
            )
        examples.append(_build_example(perturbed, next(samples)))
        primitive_count += len(examples[-1].stroke)
    is_free = np.array([model.config.stages.dbn or n not in TEMPORAL_FACTORS for n in FACTOR_NAMES])
    return fit_factor_weights(model.candidate_dbn, examples, is_free)


def fit_factor_weights(
    dbn: CandidateDbn,
    examples: Sequence[LabelledProcesses],
    is_free: BoolArray,
    precisions: FloatArray = PRIOR_PRECISIONS,
) -> FloatArray:
    """Maximise the conditional likelihood of `examples`, times the prior.

    Parameters
    ----------
    dbn : CandidateDbn
        Its pair mask is not applied, because augmentation interrupts objects of every class.
    examples : sequence of LabelledProcesses
    is_free : ndarray of bool
        Which of `FACTOR_NAMES` to use. The others get the weight 0.
    precisions : ndarray
        See `PRIOR_PRECISIONS`.

    Returns
    -------
    ndarray
        The weight of each of `FACTOR_NAMES`.
    """
    from scipy.optimize import Bounds, minimize

    weights = INITIAL_WEIGHTS * is_free
    initial_dbn = replace(dbn, weights=weights.copy(), pair_mask=np.ones_like(dbn.pair_mask))
    chain, factors, agreement = _unroll_examples(initial_dbn, examples)
    lower_bounds = np.where(np.isin(FACTOR_NAMES, _SIGNED_FACTORS), -np.inf, 0)[is_free]
    weights[is_free] = minimize(
        _compute_loss,
        weights[is_free],
        (INITIAL_WEIGHTS[is_free], precisions[is_free], chain, factors[:, is_free], agreement),
        method="L-BFGS-B",
        jac=True,
        bounds=Bounds(lower_bounds, np.inf),
        options={"maxiter": _MAX_ITERATIONS},
    ).x
    return weights


def _compute_loss(
    weights: FloatArray,
    prior_mean: FloatArray,
    precisions: FloatArray,
    chain: TimeVaryingChain,
    factors: FloatArray,
    agreement: FloatArray,
) -> tuple[float, FloatArray]:
    """Return the negative log posterior of `weights`, up to a constant, and its gradient."""
    engine, scores = get_time_varying_engine(), factors @ weights
    free, free_log_total = engine.compute_posteriors(replace(chain, log_transitions=scores))
    clamped, clamped_log_total = engine.compute_posteriors(
        replace(chain, log_transitions=scores + _AGREEMENT_SHARPNESS * agreement)
    )
    deviation = weights - prior_mean
    loss = free_log_total - clamped_log_total + precisions @ deviation**2 / 2
    return float(loss), (free - clamped) @ factors + precisions * deviation


def _perturb_networks(networks: Sequence[Weights], noise: float, rng: Generator) -> list[Weights]:
    """Multiply each entry of each matrix by a normal variate of mean 1 and deviation `noise`."""
    return [
        {
            name: array
            * (1 + noise * (array.ndim == 2) * rng.standard_normal(array.shape, np.float32))
            for name, array in weights.items()
        }
        for weights in networks
    ]


def _build_example(model: FullModel, sample: TrainingSample) -> LabelledProcesses:
    predictions = predict_primitive_probabilities(model.graph_networks, sample.graph)
    if not sample.is_unfinished.any():
        predictions.unfinished[:] = (1, 0)
    uncorrected = np.full(len(predictions.label), -1)
    builder = replace(model.process_builder, pair_mask=np.ones_like(model.candidate_dbn.pair_mask))
    constraints = CorrectionConstraints(uncorrected, uncorrected)
    outline = sample.outline
    processes = builder.build_processes(outline, sample.graph.neighbors, predictions, constraints)
    return LabelledProcesses(processes, outline.stroke, outline.length, sample.true_grouping)


def _unroll_examples(
    dbn: CandidateDbn, examples: Sequence[LabelledProcesses]
) -> tuple[TimeVaryingChain, FloatArray, FloatArray]:
    """Return one chain of all `examples`, with each arc's factors, (A, F), and agreement, (A,)."""
    transition_factors = build_transition_factors(dbn.tables)
    chains, factors, agreements = [], [], []
    for example in examples:
        unrolled = dbn.unroll(example.processes, example.stroke)
        active, begins = unrolled.arc_process, unrolled.arc_begins
        evidence = unrolled.processes.factors[active] * begins[:, None]
        factors.append(np.hstack([evidence, unrolled.lookup_transitions(transition_factors)]))
        agreement = _compute_agreement(unrolled.processes, example, dbn.is_connector)
        agreements.append(agreement[active] * begins)
        chains.append(unrolled.chain)
    return _concatenate_chains(chains), np.concatenate(factors), np.concatenate(agreements)


def _compute_agreement(
    processes: Processes, example: LabelledProcesses, is_connector: BoolArray
) -> FloatArray:
    """Score each process from 1, for a labelled symbol, to -1, for a symbol unlike any."""
    matched_group, iou = processes.frames.match_groups(example.truth.group, example.lengths + 1e-3)
    true_labels = np.append(example.truth.label, -1)[matched_group]
    is_correct = true_labels == processes.label
    credit = is_correct * ((iou - _MIN_CREDITED_IOU) / (1 - _MIN_CREDITED_IOU)).clip(0)
    is_symbol, is_true_connector = ~is_connector[processes.label], is_connector[true_labels]
    agreement = np.where(is_symbol, 2 * credit - 1, -1.0 * (is_true_connector & ~is_correct))
    return agreement * (true_labels >= 0)


def _concatenate_chains(chains: Sequence[TimeVaryingChain]) -> TimeVaryingChain:
    """Join `chains`, without their log factors, so that one call of an engine solves them all.

    A chain's last states are merged into one, which is the start of the next chain.
    """
    state_starts, arc_starts, sources, targets = (
        [np.ones(1, np.int64)],
        [np.zeros(1, np.int64)],
        [],
        [],
    )
    for chain in chains:
        offset, first_final = state_starts[-1][-1] - 1, chain.state_starts[-2]
        sources.append(chain.source + offset)
        targets.append(np.minimum(chain.target, first_final) + offset)
        state_starts.append(np.minimum(chain.state_starts[1:], first_final + 1) + offset)
        arc_starts.append(chain.arc_starts[1:] + arc_starts[-1][-1])
    return TimeVaryingChain(
        np.concatenate(state_starts),
        np.concatenate(arc_starts),
        np.concatenate(sources),
        np.concatenate(targets),
        np.zeros(arc_starts[-1][-1]),
        np.zeros(state_starts[-1][-1]),
    )
