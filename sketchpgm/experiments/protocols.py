"""Division of sketches into folds with disjoint training and test sets."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.limits import check_limit
from sketchpgm.errors import ConfigError
from sketchpgm.experiments.data import filter_by_writers, list_writers
from sketchpgm.experiments.hashing import hash_json, hash_strokes
from sketchpgm.experiments.schema import EvaluationProtocol
from sketchpgm.ink import Sketch

MAX_LEAVE_ONE_OUT_SKETCHES = 1000
"""The limit per writer. The cost of leave-one-out is quadratic in this count."""


class Fold(NamedTuple):
    """A named pair of training and test sets."""

    name: str
    train_sketches: list[Sketch]
    test_sketches: list[Sketch]


def build_folds(
    protocol: EvaluationProtocol, sketches: Sequence[Sketch], test_sketches: Sequence[Sketch] = ()
) -> list[Fold]:
    """Divide sketches into folds.

    Parameters
    ----------
    protocol : EvaluationProtocol
        The kind of division and its settings.
    sketches : sequence of Sketch
        The experiment's `data`.
    test_sketches : sequence of Sketch
        The sketches of `protocol.test`, if that key is set.

    Returns
    -------
    list of Fold

    Raises
    ------
    ConfigError
        If the protocol's writers are missing, or a split's training and test sets overlap.
    """
    if protocol.kind == "leave-one-out":
        return _build_leave_one_out_folds(sketches)
    if protocol.kind == "folds-by-writer":
        return _build_writer_folds(sketches, protocol.folds)
    if protocol.kind == "k-fold":
        return _build_k_folds(sketches, protocol.folds, protocol.seed)
    if protocol.kind == "random-split":
        return _build_random_splits(sketches, protocol)
    if protocol.test_writers:
        test_sketches = filter_by_writers(sketches, protocol.test_writers)
        test_writers = set(list_writers(test_sketches))
        sketches = [sketch for sketch in sketches if sketch.writer not in test_writers]
    _validate_disjoint(sketches, test_sketches)
    return [Fold("test", list(sketches), list(test_sketches))]


def _build_leave_one_out_folds(sketches: Sequence[Sketch]) -> list[Fold]:
    """Test each sketch on a model trained on its writer's other sketches (section 4.1)."""
    sketches_by_writer = defaultdict(list)
    for sketch in sketches:
        sketches_by_writer[sketch.writer].append(sketch)
    max_count = max(map(len, sketches_by_writer.values()))
    check_limit(max_count, MAX_LEAVE_ONE_OUT_SKETCHES, "sketches by one writer for leave-one-out")
    folds = []
    for sketch in sketches:
        others = [other for other in sketches_by_writer[sketch.writer] if other is not sketch]
        folds.append(Fold(sketch.id, others, [sketch]))
    return folds


def _build_writer_folds(sketches: Sequence[Sketch], fold_count: int) -> list[Fold]:
    """Sort the writers by name, and test writer i in fold i mod `fold_count`."""
    for sketch in sketches:
        if sketch.writer is None:
            raise ConfigError(
                f"folds-by-writer requires a `writer`; sketch {format_value(sketch.id)} has none. "
                "For data without writers, set `protocol: k-fold`"
            )
    writers = list_writers(sketches)
    if len(writers) < fold_count:
        raise ConfigError(
            f"{fold_count} folds require {fold_count} writers, but the data has {len(writers)}"
        )
    keys = [str(sketch.writer) for sketch in sketches]
    return [
        _split_by_key(str(index), sketches, keys, set(writers[index::fold_count]))
        for index in range(fold_count)
    ]


def _build_k_folds(sketches: Sequence[Sketch], fold_count: int, seed: int) -> list[Fold]:
    """Shuffle the distinct drawings, and test drawing i in fold i mod `fold_count`."""
    keys = list(map(hash_strokes, sketches))
    shuffled_keys = _shuffle_distinct_keys(keys, seed)
    if len(shuffled_keys) < fold_count:
        raise ConfigError(
            f"{fold_count} folds require {fold_count} distinct sketches, "
            f"but the data has {len(shuffled_keys)}"
        )
    return [
        _split_by_key(str(index), sketches, keys, set(shuffled_keys[index::fold_count]))
        for index in range(fold_count)
    ]


def _build_random_splits(sketches: Sequence[Sketch], protocol: EvaluationProtocol) -> list[Fold]:
    """Draw `protocol.repeats` independent test sets from the distinct drawings."""
    keys = list(map(hash_strokes, sketches))
    distinct_count = len(set(keys))
    test_count = round(protocol.test_fraction * distinct_count)
    if not 0 < test_count < distinct_count:
        raise ConfigError(
            f"test_fraction {protocol.test_fraction} selects {test_count} of {distinct_count} "
            "distinct sketches, but the training and test sets each require at least 1"
        )
    folds = []
    for index in range(protocol.repeats):
        test_keys = _shuffle_distinct_keys(keys, protocol.seed, index)[:test_count]
        folds.append(_split_by_key(str(index), sketches, keys, set(test_keys)))
    return folds


def _shuffle_distinct_keys(keys: Sequence[str], *seeds: int) -> list[str]:
    """Return a pseudo-random order that depends neither on the input order nor on a library."""
    return sorted(set(keys), key=lambda key: hash_json([*seeds, key]))


def _split_by_key(
    name: str, sketches: Sequence[Sketch], keys: Sequence[str], test_keys: set[str]
) -> Fold:
    """Test the sketches whose key is in `test_keys`, so that equal keys are never separated."""
    fold = Fold(name, [], [])
    for sketch, key in zip(sketches, keys, strict=True):
        (fold.test_sketches if key in test_keys else fold.train_sketches).append(sketch)
    return fold


def _validate_disjoint(train_sketches: Sequence[Sketch], test_sketches: Sequence[Sketch]) -> None:
    """Raise ConfigError if a test sketch has the same strokes as a training sketch."""
    train_ids_by_hash = {hash_strokes(sketch): sketch.id for sketch in train_sketches}
    for sketch in test_sketches:
        if (duplicate_id := train_ids_by_hash.get(hash_strokes(sketch))) is not None:
            raise ConfigError(
                f"the test sketch {format_value(sketch.id)} is also in the training data, "
                f"as {format_value(duplicate_id)}"
            )
