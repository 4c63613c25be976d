import numpy as np
import pytest

from sketchpgm.config.common import InterspersingSettings
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.decoding.interspersing import build_interspersing_function, count_stacks
from sketchpgm.decoding.sequences import decode_grouping, encode_grouping
from sketchpgm.errors import ConfigError

CLASSES = ("n", "r", "w")
N, R, W = range(3)
SINGLE_CLASS_STACKS = ((N,), (R,), (W,))


def parse_grouping(text):
    """Parse tokens such as "n1 w1 n1": a class and an instance per frame, or "-" if unlabelled."""
    tokens = text.split()
    objects = list(dict.fromkeys(token for token in tokens if token != "-"))
    group = [objects.index(token) if token != "-" else -1 for token in tokens]
    return Grouping(np.array(group), np.array([CLASSES.index(token[0]) for token in objects]))


def encode_text(text, *pairs):
    """Return each frame's stack as text, END, and the count of inexpressible objects."""
    stacks = (*SINGLE_CLASS_STACKS, *pairs)
    labels = encode_grouping(parse_grouping(text), stacks)
    stack_names = ("".join(CLASSES[label] for label in stacks[index]) for index in labels.mux)
    return " ".join(stack_names), labels.end.tolist(), labels.inexpressible


def test_end_refers_to_the_innermost_object():
    assert encode_text("n1 w1 w1 w2 n1 r1", (N, W)) == ("n nw nw nw n r", [0, 0, 1, 1, 1, 1], 0)


def test_an_unlisted_pair_splits_the_object_and_is_counted():
    assert encode_text("n1 r1 n1", (N, W)) == ("n r n", [1, 1, 1], 1)


def test_only_the_inexpressible_suspension_is_dropped():
    assert encode_text("n1 w1 n1 r1 n1", (N, W)) == ("n nw n r n", [0, 1, 1, 1, 1], 1)


def test_one_of_two_crossing_suspensions_is_kept():
    assert encode_text("n1 r1 n1 r1", (N, R), (R, N)) == ("n nr n r", [0, 1, 1, 1], 1)


def test_nested_suspensions_require_a_deeper_stack():
    text = "n1 r1 w1 r1 n1"
    assert encode_text(text, (N, R), (N, R, W)) == ("n nr nrw nr n", [0, 0, 1, 1, 1], 0)
    assert encode_text(text, (N, R), (N, W)) == ("n nr nw nr n", [0, 1, 1, 1, 1], 1)


def test_unlabelled_primitives_produce_no_frames():
    labels = encode_grouping(parse_grouping("- n1 - n1 w1"), SINGLE_CLASS_STACKS)
    assert labels.primitive_indices.tolist() == [1, 3, 4]
    assert encode_text("- n1 - n1 w1") == ("n n w", [0, 1, 1], 0)


def test_objects_on_the_last_stack_of_an_unfinished_path_are_open():
    stacks = (*SINGLE_CLASS_STACKS, (N, W))
    grouping, is_open = decode_grouping(np.array([1, 0, 3]), np.array([1, 0, 0]), stacks)
    assert grouping.label.tolist() == [R, N, W]
    assert is_open.tolist() == [False, True, True]


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_round_trip_splits_only_the_objects_counted_as_inexpressible(depth):
    rng = np.random.default_rng(depth)
    settings = InterspersingSettings(min_count=1, depth=depth, same_class=True)
    lossless_count = 0
    for _ in range(200):
        truth = parse_grouping(" ".join(rng.choice(["n1", "n2", "r1", "r2", "w1"], 7)))
        stacks = build_interspersing_function(settings, CLASSES, [truth])
        labels = encode_grouping(truth, stacks)
        grouping, is_open = decode_grouping(labels.mux, labels.end, stacks)
        assert not is_open.any()
        assert (grouping.primitive_labels == truth.primitive_labels).all()
        fragment_counts = [
            len(set(grouping.group[truth.group == k])) for k in range(len(truth.label))
        ]
        assert sum(fragment_counts) == len(grouping.label)
        assert sum(count > 1 for count in fragment_counts) == labels.inexpressible
        lossless_count += not labels.inexpressible
    assert 20 < lossless_count < 180


def test_a_pair_is_counted_once_per_suspension():
    assert count_stacks([parse_grouping("n1 w1 w2 n1 w3 r1 n1")], 1) == {(N, W): 2, (N, R): 1}


def test_pair_selection_follows_the_settings():
    groupings = [parse_grouping("n1 w1 n1 w2 n1 n2 n1"), parse_grouping("r1 n1 w1 n1 r1")]

    def select_pairs(**changes):
        defaults = {"min_count": 1, "depth": 1, "same_class": False}
        settings = InterspersingSettings(**defaults | changes)
        return build_interspersing_function(settings, CLASSES, groupings)[len(CLASSES) :]

    assert select_pairs() == ((N, W), (R, N))
    assert select_pairs(min_count=2) == ((N, W),)
    assert select_pairs(same_class=True) == ((N, N), (N, W), (R, N))
    assert select_pairs(depth=2) == ((N, W), (R, N), (R, N, W))
    assert select_pairs(pairs=[]) == ()
    assert select_pairs(pairs=[["w", "r", "n"]]) == ((W, R), (W, R, N))
    with pytest.raises(ConfigError, match="'x' is not one of the classes"):
        select_pairs(pairs=[["n", "x"]])
