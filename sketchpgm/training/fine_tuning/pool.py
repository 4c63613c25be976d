"""A replay buffer of augmented samples, which the members of an ensemble share."""

from collections import deque

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import Float32Array
from sketchpgm.training.candidate_samples import build_candidate_batch
from sketchpgm.training.samples import TrainingSample, TrainingSet

_REPLAYED_ROUNDS = 6
_BATCH_PRIMITIVES = 120
_MAX_BATCH_SAMPLES = 6
_MIXUP_STD = 0.3


class SamplePool:
    """Recent augmented samples and their candidates. Reuse is cheaper than augmentation.

    Parameters
    ----------
    training_set : TrainingSet
    rng : Generator
    """

    def __init__(self, training_set: TrainingSet, rng: Generator) -> None:
        self._class_count, self._rng = len(training_set.augmenter.is_connector), rng
        self._new_samples = training_set.generate_samples(rng)
        self._rounds: deque[list[list[TrainingSample]]] = deque(maxlen=_REPLAYED_ROUNDS)
        self._candidates: deque[tuple[Float32Array, Float32Array]] = deque(maxlen=_REPLAYED_ROUNDS)

    def add_round(self, batch_count: int) -> None:
        """Augment `batch_count` new batches, and discard those of the oldest round."""
        self._rounds.append([self._take_batch() for _ in range(batch_count)])
        samples = [sample for batch in self._rounds[-1] for sample in batch]
        self._candidates.append(build_candidate_batch(samples, self._class_count, self._rng))
        self._features, self._targets = map(np.concatenate, zip(*self._candidates, strict=True))

    def get_new_batches(self) -> list[list[TrainingSample]]:
        """Return the batches of the latest round."""
        return self._rounds[-1]

    def sample_candidates(self, count: int) -> tuple[Float32Array, Float32Array]:
        """Return the features, (count, F), and targets, (count, C + 1), of random candidates."""
        rows = self._rng.integers(len(self._features), size=count)
        return self._features[rows], self._targets[rows]

    def sample_mixed_features(self, count: int) -> Float32Array:
        """Interpolate between random candidates (mixup), so that no input occurs twice."""
        (first, _), (second, _) = self.sample_candidates(count), self.sample_candidates(count)
        fractions = _MIXUP_STD * np.abs(self._rng.standard_normal((count, 1), np.float32))
        return first + fractions * (second - first)

    def _take_batch(self) -> list[TrainingSample]:
        batch: list[TrainingSample] = []
        primitive_count = 0
        while primitive_count < _BATCH_PRIMITIVES and len(batch) < _MAX_BATCH_SAMPLES:
            batch.append(next(self._new_samples))
            primitive_count += len(batch[-1].graph.node_features)
        return batch
