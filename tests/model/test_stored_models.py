"""Stored models must keep working. Never regenerate the files: add a directory for a new format.

Each model was trained on generated circuits, and is stored with its result on one more circuit.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from sketchpgm import Recognizer, Sketch, Stroke, read
from sketchpgm.model.storage import unpack_model

MODEL_PATHS = sorted(Path(__file__).parent.glob("format-*/*.model"))

pytestmark = pytest.mark.parametrize(
    "path", MODEL_PATHS, ids=lambda path: f"{path.parent.name}/{path.stem}"
)


def test_a_stored_model_reproduces_its_stored_result(path):
    [expected] = read(path.with_suffix(".jsonl.gz"))
    actual = Recognizer.load(path).predict(expected)
    assert [(obj.label, obj.parts) for obj in actual.objects] == [
        (obj.label, obj.parts) for obj in expected.objects
    ]


def test_saving_a_stored_model_preserves_its_config_and_arrays(path):
    with zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read("model.json"))
    metadata, arrays = unpack_model(Recognizer.load(path).to_bytes())
    assert metadata["classes"] == header["about"]["classes"]
    # Keys that were added since then have their defaults.
    assert metadata["config"] == {"diagram": "auto"} | header["about"]["config"]
    with np.load(path) as expected_arrays:
        assert all((arrays[name] == expected_arrays[name]).all() for name in header["dtypes"])


def test_a_stored_model_returns_only_its_own_classes_for_a_scribble(path):
    scribble = Stroke(*np.random.default_rng(0).uniform(0, 100, (2, 25)).repeat(3, axis=1))
    model = Recognizer.from_bytes(Recognizer.load(path).to_bytes())
    assert {obj.label for obj in model.predict(Sketch([scribble])).objects} <= {*model.classes_}
