import unicodedata

import pytest

from sketchpgm import InkObject, Part, Sketch, Stroke, load_config
from sketchpgm.errors import ConfigError, InkError
from sketchpgm.model.classes import find_classes, relabel_sketches, restrict_config


def make_sketches(*labels):
    objects = [InkObject(label, (Part(k, 0, 2),)) for k, label in enumerate(labels)]
    return [Sketch([Stroke([0, 1], [k, k]) for k in range(len(labels))], objects, "s1")]


def map_labels(settings, *labels):
    config, sketches = load_config(settings), make_sketches(*labels)
    (sketch,) = relabel_sketches(config, find_classes(config, sketches), sketches)
    assert [obj.label for obj in sketches[0].objects] == list(labels)
    return [obj.label for obj in sketch.objects]


def test_labels_are_normalized_to_the_spelling_in_the_config():
    classes = ["and_gate", "résistance", "провод"]
    raw_labels = ["AND Gate", unicodedata.normalize("NFD", "Résistance"), " ПРОВОД"]
    assert map_labels({"classes": classes}, *raw_labels) == classes


def test_the_label_map_renames_merges_and_ignores():
    label_map = {"npn": "transistor", "pnp": "transistor", "text": None}
    labels = map_labels({"label_map": label_map}, "NPN", "text", "pnp", "wire")
    assert labels == ["transistor", "transistor", "wire"]


def test_inferred_classes_use_the_most_frequent_spelling_and_warn():
    with pytest.warns(UserWarning, match="merging the label 'Wire' into 'wire'"):
        assert map_labels({}, "Wire", "wire", "wire") == ["wire"] * 3


def test_single_letters_and_listed_classes_are_case_sensitive():
    assert map_labels({}, "a", "A") == ["a", "A"]
    assert map_labels({"classes": ["Pi", "pi"]}, "pi", "Pi") == ["pi", "Pi"]


def test_a_class_without_examples_is_omitted_with_its_pairs():
    pairs = [["fet", "wire"], ["Diode", "WIRE"]]
    config = load_config({"classes": ["wire", "fet", "diode"], "interspersing": {"pairs": pairs}})
    with pytest.warns(UserWarning, match=r"no examples of \['fet'\]"):
        classes = find_classes(config, make_sketches("diode", "wire"))
    assert classes == ("wire", "diode")
    assert restrict_config(config, classes).interspersing.pairs == (("diode", "wire"),)


@pytest.mark.parametrize(
    ("settings", "labels", "error", "message"),
    [
        ({}, [], InkError, "no labels"),
        ({"label_map": {"wire": None}}, ["wire"], InkError, "maps every label to null"),
        ({"classes": ["diode"]}, ["diode", "diod"], ConfigError, "'s1', object 1.*'diod'.*'diode'"),
        ({"connectors": "arow"}, ["arrow"], ConfigError, "'arow'.*did you mean 'arrow'"),
        ({"interspersing.pairs": [["fet", "wire"]]}, ["wire"], ConfigError, "'fet'.*no such class"),
    ],
)
def test_labels_that_conflict_with_the_config_are_rejected(settings, labels, error, message):
    with pytest.raises(error, match=message):
        find_classes(load_config(settings), make_sketches(*labels))
