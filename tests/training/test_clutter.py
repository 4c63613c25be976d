import numpy as np
import pytest

from sketchpgm import generate, load_config
from sketchpgm.training import clutter, digitizer
from sketchpgm.training.augmentation import OUTLIER_CLASS
from sketchpgm.training.training_set import build_training_set

CLUTTER_KINDS = ("SUBSTITUTION", "DOODLE", "NOTE", "SPECK", "DASH")
CLASSES = load_config("paper").classes


@pytest.fixture(scope="module")
def training_set():
    return build_training_set(load_config("default"), CLASSES, generate(3))


def add_one_kind(kind, training_set, monkeypatch, text_class=OUTLIER_CLASS):
    for name in (*CLUTTER_KINDS, "BLANK_PAGE"):
        monkeypatch.setattr(clutter, f"_{name}_PROBABILITY", float(name == kind))
    rng, is_connector = np.random.default_rng(0), training_set.augmenter.is_connector
    for sketch in list(training_set.sketches) * 5:
        yield (
            sketch,
            clutter.add_clutter(
                sketch,
                is_connector,
                text_class,
                rng,
                cross_out_probability=float(kind == "CROSS_OUT"),
            ),
        )


@pytest.mark.parametrize("kind", ["DOODLE", "NOTE", "SPECK", "DASH"])
def test_added_ink_is_an_outlier_and_leaves_the_sketch_unchanged(kind, training_set, monkeypatch):
    for sketch, (points, owners, labels) in add_one_kind(kind, training_set, monkeypatch):
        is_original = labels[owners] != OUTLIER_CLASS
        assert not is_original.all()
        np.testing.assert_array_equal(points.xy[is_original], sketch.points.xy)
        np.testing.assert_array_equal(owners[is_original], sketch.point_owners)
        assert (np.diff(points.offsets) > 0).all()
        assert points.offsets[-1] == len(points.xy)
        assert (np.diff(points.t) >= 0).all()


@pytest.mark.parametrize("kind", ["CROSS_OUT", "SUBSTITUTION"])
def test_an_edited_symbol_loses_its_class(kind, training_set, monkeypatch):
    for sketch, (points, owners, labels) in add_one_kind(kind, training_set, monkeypatch):
        is_outlier = labels[owners] == OUTLIER_CLASS
        [symbol] = set(sketch.point_owners) - set(owners[~is_outlier])
        assert CLASSES[sketch.object_labels[symbol]] != "wire"
        symbol_xy = sketch.points.xy[sketch.point_owners == symbol]
        distance = np.hypot(*(points.xy[is_outlier].mean(axis=0) - symbol_xy.mean(axis=0)))
        assert distance < np.ptp(symbol_xy, axis=0).max()


def test_notes_get_the_text_class(training_set, monkeypatch):
    for sketch, result in add_one_kind("NOTE", training_set, monkeypatch, text_class=7):
        assert set(result.object_labels[len(sketch.object_labels) :]) == {7}


def test_oversampling_keeps_the_original_points_and_their_owners(training_set):
    sketch = training_set.sketches[0]
    points, owners, _ = digitizer._oversample_strokes(sketch, 3)
    for stroke in range(len(points.offsets) - 1):
        original = slice(*sketch.points.offsets[stroke : stroke + 2])
        every_third = slice(*points.offsets[stroke : stroke + 2], 3)
        np.testing.assert_array_equal(points.xy[every_third], sketch.points.xy[original])
        np.testing.assert_array_equal(owners[every_third], sketch.point_owners[original])
