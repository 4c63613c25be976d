"""Train an ensemble whose members each have a graph network and a candidate classifier."""

from collections import deque
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import chain, cycle
from typing import Self

import numpy as np
from joblib import Parallel, cpu_count, delayed
from numpy.random import Generator
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from sketchpgm._utils.arrays import Float32Array
from sketchpgm.features.graph import batch_graphs
from sketchpgm.geometry.segmentation import segment_points
from sketchpgm.nn.candidate_classifier import initialize_candidate_classifier
from sketchpgm.nn.graph_network import initialize_graph_network
from sketchpgm.nn.layers import Weights
from sketchpgm.nn.optimizer import Optimizer
from sketchpgm.nn.primitive_classifier import HEAD_SLICES
from sketchpgm.training.candidate_samples import build_candidate_batch
from sketchpgm.training.losses import compute_classifier_gradients, compute_graph_network_gradients
from sketchpgm.training.recombination import recombine_sketches
from sketchpgm.training.samples import TrainingSample, TrainingSet

_MEMBER_COUNT = 2
_CONTINUATION_LEARNING_RATE = 0.002
_BASE_ROUND_COUNT = 200
_FULL_SCHEDULE_PRIMITIVES = 5000  # smaller training sets get fewer rounds
_GRAPH_STEPS_PER_ROUND = 20
_CLASSIFIER_STEPS_PER_ROUND = 10
# Augmentation costs as much as a gradient step, so each sample is used in several rounds.
_NEW_BATCHES_PER_ROUND = 8
_REPLAYED_ROUNDS = 3
_BATCH_PRIMITIVES = 300
_MAX_BATCH_SAMPLES = 12
_ROUNDS_PER_JOB = 20
_SKETCHES_PER_JOB = 1000
_MIN_PARALLEL_ROUNDS = 5


class EnsembleMemberTrainer:
    """The optimisers and the random number generator of one ensemble member.

    Parameters
    ----------
    training_set : TrainingSet
        Sampled to standardise the networks' inputs.
    total_rounds : int
        The length of the learning-rate schedules.
    rng : Generator
    """

    def __init__(self, training_set: TrainingSet, total_rounds: int, rng: Generator) -> None:
        self._rng = rng
        self._class_count = class_count = len(training_set.augmenter.is_connector)
        samples = _take_samples(training_set.generate_samples(rng), _NEW_BATCHES_PER_ROUND)
        graph = batch_graphs([sample.graph for sample in samples])
        network = initialize_graph_network(graph, HEAD_SLICES["label"].start + class_count, rng)
        features, _ = build_candidate_batch(samples, class_count, rng)
        classifier = initialize_candidate_classifier(features, class_count, rng)
        self.graph_optimizer = Optimizer(network, total_rounds * _GRAPH_STEPS_PER_ROUND)
        self.classifier_optimizer = Optimizer(
            classifier, total_rounds * _CLASSIFIER_STEPS_PER_ROUND
        )

    def train_rounds(self, training_set: TrainingSet, round_count: int) -> Self:
        """Train both networks. They share the samples of the most recent rounds.

        Parameters
        ----------
        training_set : TrainingSet
        round_count : int

        Returns
        -------
        EnsembleMemberTrainer
            `self`, so that a worker process returns the updated state.
        """
        samples = training_set.generate_samples(self._rng)
        recent_samples: deque[list[TrainingSample]] = deque(maxlen=_REPLAYED_ROUNDS)
        recent_candidates: deque[tuple[Float32Array, Float32Array]] = deque(maxlen=_REPLAYED_ROUNDS)
        with threadpool_limits(1):
            for _ in range(round_count):
                new_samples = _take_samples(samples, _NEW_BATCHES_PER_ROUND)
                recent_samples.append(new_samples)
                self._train_graph_network(list(chain.from_iterable(recent_samples)))
                recent_candidates.append(
                    build_candidate_batch(new_samples, self._class_count, self._rng)
                )
                self._train_classifier(*map(np.concatenate, zip(*recent_candidates, strict=True)))
        return self

    def _train_graph_network(self, samples: list[TrainingSample]) -> None:
        optimizer = self.graph_optimizer
        shuffled = cycle([samples[k] for k in self._rng.permutation(len(samples))])
        for batch in _generate_batches(shuffled, _GRAPH_STEPS_PER_ROUND):
            optimizer.apply_gradients(compute_graph_network_gradients(optimizer.weights, batch))

    def _train_classifier(self, features: Float32Array, targets: Float32Array) -> None:
        optimizer = self.classifier_optimizer
        order = self._rng.permutation(len(features))
        for rows in np.array_split(order, _CLASSIFIER_STEPS_PER_ROUND):
            optimizer.apply_gradients(
                compute_classifier_gradients(optimizer.weights, features[rows], targets[rows])
            )


def train_ensemble(
    training_set: TrainingSet,
    effort: float,
    seed: int,
    progress: bool,
    initial_weights: Sequence[tuple[Weights, Weights]] = (),
) -> list[EnsembleMemberTrainer]:
    """Train the members in parallel. The result does not depend on the number of cores.

    Parameters
    ----------
    training_set : TrainingSet
        At least one sketch.
    effort : float
        Multiplies the number of rounds.
    seed : int
    progress : bool
        Whether to show a progress bar.
    initial_weights : sequence of tuple of Weights
        Each member's graph network and candidate classifier, to continue their training at a
        lower learning rate. They are not modified.

    Returns
    -------
    list of EnsembleMemberTrainer
    """
    sketches = training_set.sketches
    primitive_count = sum(
        len(segment_points(sketch.points, training_set.tolerance)) for sketch in sketches
    )
    size_factor = min(primitive_count / _FULL_SCHEDULE_PRIMITIVES, 1) ** 0.5
    total_rounds = 1 + int(_BASE_ROUND_COUNT * effort * size_factor)
    subset_rng, *member_rngs = np.random.default_rng(seed).spawn(_MEMBER_COUNT + 1)
    members = [EnsembleMemberTrainer(training_set, total_rounds, rng) for rng in member_rngs]
    for member, weights in zip(members, initial_weights, strict=False):
        member.graph_optimizer, member.classifier_optimizer = (
            Optimizer(deepcopy(network), total_rounds * step_count, _CONTINUATION_LEARNING_RATE)
            for network, step_count in zip(
                weights, (_GRAPH_STEPS_PER_ROUND, _CLASSIFIER_STEPS_PER_ROUND), strict=True
            )
        )
    # For very few rounds, starting worker processes takes longer than the training.
    worker_count = min(_MEMBER_COUNT, cpu_count()) if total_rounds >= _MIN_PARALLEL_ROUNDS else 1
    with (
        threadpool_limits(1),
        Parallel(worker_count, max_nbytes=None) as pool,
        tqdm(total=total_rounds, desc="training", unit="round", disable=not progress) as bar,
    ):
        for completed_rounds in range(0, total_rounds, _ROUNDS_PER_JOB):
            round_count = min(_ROUNDS_PER_JOB, total_rounds - completed_rounds)
            indices = subset_rng.permutation(len(sketches))[:_SKETCHES_PER_JOB]
            subset = replace(training_set, sketches=[sketches[k] for k in indices])
            subset = recombine_sketches(subset, subset_rng)
            members = pool(delayed(member.train_rounds)(subset, round_count) for member in members)
            bar.update(round_count)
    return members


def _take_samples(samples: Iterator[TrainingSample], batch_count: int) -> list[TrainingSample]:
    return list(chain.from_iterable(_generate_batches(samples, batch_count)))


def _generate_batches(
    samples: Iterator[TrainingSample], batch_count: int
) -> Iterator[list[TrainingSample]]:
    """Yield minibatches. Each ends at `_BATCH_PRIMITIVES` or `_MAX_BATCH_SAMPLES`."""
    for _ in range(batch_count):
        batch: list[TrainingSample] = []
        primitive_count = 0
        while primitive_count < _BATCH_PRIMITIVES and len(batch) < _MAX_BATCH_SAMPLES:
            batch.append(next(samples))
            primitive_count += len(batch[-1].graph.node_features)
        yield batch
