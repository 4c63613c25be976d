"""Feature functions that users register or install."""

import sys

import numpy as np
import pytest

from sketchpgm import Recognizer, SketchpgmError, generate, load_config, register_feature
from sketchpgm._utils.plugins import FEATURE_PLUGINS

SKETCHES = generate(3)
SMALL_CONFIG = {"extends": "paper-auto", "sizes.states": 2, "training.iterations": 2}


@pytest.fixture(autouse=True)
def isolate_registry(monkeypatch):
    monkeypatch.setattr(FEATURE_PLUGINS, "registered", {})


@pytest.mark.parametrize("emissions", ["gmm", "discrete"])
def test_reimplemented_builtin_feature_gives_the_same_model(emissions):
    register_feature("size", lambda primitives: np.maximum(np.hypot(*primitives.vectors.T), 0.01))
    config = SMALL_CONFIG | {"emissions": emissions}
    expected = Recognizer(config | {"features": ["length", "angle"]}).fit(SKETCHES)
    actual = Recognizer(config | {"features": ["Size", "angle"]}).fit(SKETCHES)
    assert Recognizer.from_bytes(actual.to_bytes()).predict(SKETCHES) == expected.predict(SKETCHES)
    FEATURE_PLUGINS.registered.clear()
    with pytest.raises(
        SketchpgmError, match=r"^requires a custom feature.*'size'.*register_feature"
    ):
        Recognizer.from_bytes(actual.to_bytes())


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda primitives: primitives.vectors, "one number per primitive"),
        (lambda primitives: None, "one number per primitive"),
        (lambda primitives: np.full(len(primitives), np.nan), "is nan for primitive 0"),
    ],
)
def test_invalid_result_names_the_feature(function, message):
    register_feature("custom", function)
    with pytest.raises(SketchpgmError, match=f"'custom'.*{message}"):
        Recognizer(SMALL_CONFIG | {"features": ["custom"]}).fit(SKETCHES)


def test_builtin_feature_cannot_be_replaced():
    with pytest.raises(SketchpgmError, match="built-in"):
        register_feature("Length", len)


def test_entry_point_is_imported_by_training_but_not_by_loading_a_config(tmp_path, monkeypatch):
    (tmp_path / "width_plugin.py").write_text("compute = lambda p: abs(p.vectors[:, 0])")
    (metadata_directory := tmp_path / "width_plugin-1.dist-info").mkdir()
    (metadata_directory / "entry_points.txt").write_text(
        "[sketchpgm.features]\nwidth = width_plugin:compute"
    )
    monkeypatch.syspath_prepend(tmp_path)
    config = load_config(SMALL_CONFIG | {"features": ["width"]})
    assert "width_plugin" not in sys.modules
    assert Recognizer(config).fit(SKETCHES).model_.mixture_feature_names == ("width",)
    with pytest.raises(SketchpgmError, match="unknown feature"):
        load_config({"features": ["width_plugin:compute"]})
