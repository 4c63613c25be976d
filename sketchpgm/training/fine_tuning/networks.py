"""The training loop of fine-tuning."""

from collections.abc import Sequence
from typing import NamedTuple

from numpy.random import Generator
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from sketchpgm.model.full import FullModel
from sketchpgm.nn.layers import Weights
from sketchpgm.nn.optimizer import Optimizer
from sketchpgm.training.fine_tuning.member import StudentMember
from sketchpgm.training.fine_tuning.pool import SamplePool
from sketchpgm.training.fine_tuning.sources import LabelledSource
from sketchpgm.training.samples import TrainingSet

# A classifier step samples this many candidates for each batch of a round.
_CANDIDATES_PER_BATCH = 16
_REHEARSED_CANDIDATES_PER_BATCH = 30
_CLASSIFIER_STEP_RATIO = 2  # classifier steps for each step of the graph network


class Schedule(NamedTuple):
    """The hyperparameters of fine-tuning. A round takes one step for each labelled batch."""

    round_count: int
    learning_rate: float
    rehearsal_batch_count: int
    """In each round."""
    decay: float
    """The fraction of the change in the hidden layers that is undone after each round."""


def fine_tune_networks(
    model: FullModel,
    sources: Sequence[LabelledSource],
    rehearsal_set: TrainingSet,
    schedule: Schedule,
    rng: Generator,
    progress: bool,
) -> list[StudentMember]:
    """Fine-tune a copy of every member of an ensemble.

    Parameters
    ----------
    model : FullModel
        Not modified.
    sources : sequence of LabelledSource
    rehearsal_set : TrainingSet
        Ink on which the networks are trained to reproduce the outputs of `model`.
    schedule : Schedule
    rng : Generator
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    list of StudentMember
    """
    new_classes = range(len(model.classes), len(sources[0].training_set.augmenter.is_connector))
    members = [
        StudentMember(*weights, new_classes)
        for weights in zip(model.graph_networks, model.candidate_classifiers, strict=True)
    ]
    steps_per_round = sum(source.batch_count for source in sources)
    step_count, learning_rate = schedule.round_count * steps_per_round, schedule.learning_rate
    optimizers = [
        (
            Optimizer(member.network, step_count, learning_rate, weight_decay=0),
            Optimizer(
                member.classifier,
                step_count * _CLASSIFIER_STEP_RATIO,
                learning_rate,
                weight_decay=0,
            ),
        )
        for member in members
    ]
    pools = [(source, SamplePool(source.training_set, rng)) for source in sources]
    rehearsal_pool = SamplePool(rehearsal_set, rng)
    with threadpool_limits(1):
        rounds = range(schedule.round_count)
        for round_index in tqdm(rounds, desc="fine-tuning", unit="round", disable=not progress):
            # The decay falls to 0 with the learning rate.
            decay = schedule.decay * min(1, 2 * (1 - (round_index + 1) / schedule.round_count))
            rehearsal_pool.add_round(schedule.rehearsal_batch_count)
            for source, pool in pools:
                pool.add_round(source.batch_count)
            for member, (graph_optimizer, classifier_optimizer) in zip(
                members, optimizers, strict=True
            ):
                _train_graph_network(member, graph_optimizer, pools, rehearsal_pool, rng)
                for _ in range(steps_per_round * _CLASSIFIER_STEP_RATIO):
                    _train_classifier(member, classifier_optimizer, pools, rehearsal_pool)
                member.decay_towards_teacher(decay)
    return members


def _train_graph_network(
    member: StudentMember,
    optimizer: Optimizer,
    pools: Sequence[tuple[LabelledSource, SamplePool]],
    rehearsal_pool: SamplePool,
    rng: Generator,
) -> None:
    """Take a step on each new labelled batch, and add each new rehearsal batch to one step."""
    batches = [
        (batch, source.merged_classes) for source, pool in pools for batch in pool.get_new_batches()
    ]
    rehearsal_batches = rehearsal_pool.get_new_batches()
    rehearsal_indices = rng.permutation(len(batches))
    for index, rehearsal_index in zip(
        rng.permutation(len(batches)), rehearsal_indices, strict=True
    ):
        terms = [member.compute_network_gradients(*batches[index])]
        if rehearsal_index < len(rehearsal_batches):
            batch = rehearsal_batches[rehearsal_index]
            terms.append(member.compute_network_distillation_gradients(batch))
        optimizer.apply_gradients(_sum_gradients(terms))


def _train_classifier(
    member: StudentMember,
    optimizer: Optimizer,
    pools: Sequence[tuple[LabelledSource, SamplePool]],
    rehearsal_pool: SamplePool,
) -> None:
    """Take one step on candidates from every pool, in proportion to the pools' batches."""
    count = _REHEARSED_CANDIDATES_PER_BATCH * len(rehearsal_pool.get_new_batches())
    features = rehearsal_pool.sample_mixed_features(count)
    terms = [member.compute_classifier_distillation_gradients(features)]
    for source, pool in pools:
        candidates = pool.sample_candidates(_CANDIDATES_PER_BATCH * source.batch_count)
        terms.append(member.compute_classifier_gradients(*candidates, source.merged_classes))
    optimizer.apply_gradients(_sum_gradients(terms))


def _sum_gradients(terms: Sequence[Weights]) -> Weights:
    first, *others = terms
    return {name: sum((term[name] for term in others), first[name]) for name in first}
