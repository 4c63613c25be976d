import io
import json
import random
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from sketchpgm.errors import LimitError, ModelError
from sketchpgm.model import storage
from sketchpgm.model.storage import pack_model, read_model_file, unpack_model

METADATA = {"classes": ["wire", "抵抗"]}
ARRAYS = {
    "thirds": np.arange(6).reshape(2, 3) / 3,
    "halves": np.array([0.5, -np.inf], np.float32),
    "tables/mask": np.array([True, False]),
    "count": np.array(7),
    "empty": np.zeros((0, 2), np.int32),
}
MODEL_BYTES = pack_model(METADATA, ARRAYS)


def assert_equal_to_original(metadata, arrays):
    assert metadata == METADATA
    assert list(arrays) == list(ARRAYS)
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


def replace_header_fields(**changes):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(MODEL_BYTES)) as source, zipfile.ZipFile(buffer, "w") as target:
        members = {name: source.read(name) for name in source.namelist()}
        members["model.json"] = json.dumps(json.loads(members["model.json"]) | changes)
        for name, data in members.items():
            target.writestr(name, data)
    return buffer.getvalue()


def test_round_trip_is_exact_and_deterministic():
    assert_equal_to_original(*unpack_model(MODEL_BYTES))
    assert pack_model(*unpack_model(MODEL_BYTES)) == MODEL_BYTES


def test_arrays_are_stored_without_pickle():
    with np.load(io.BytesIO(MODEL_BYTES), allow_pickle=False) as archive:
        np.testing.assert_array_equal(archive["thirds"], ARRAYS["thirds"])
    with pytest.raises(ValueError, match="allow_pickle"):
        pack_model(METADATA, {"objects": np.array([{}])})


def test_a_newer_format_is_rejected_with_an_upgrade_hint():
    with pytest.raises(ModelError, match=r"newer version.*upgrade"):
        unpack_model(replace_header_fields(format=storage.FORMAT_VERSION + 1))


def test_a_modified_header_fails_the_checksum():
    with pytest.raises(ModelError, match="checksum"):
        unpack_model(replace_header_fields(about={"classes": ["wire"]}))


def test_a_truncated_model_is_rejected():
    for length in range(0, len(MODEL_BYTES), 50):
        with pytest.raises(ModelError, match="damaged"):
            unpack_model(MODEL_BYTES[:length])


def test_a_flipped_bit_is_rejected_or_has_no_effect():
    rng = random.Random(0)
    for _ in range(300):
        content = bytearray(MODEL_BYTES)
        content[rng.randrange(len(MODEL_BYTES))] ^= 1 << rng.randrange(8)
        with suppress(ModelError, LimitError):
            assert_equal_to_original(*unpack_model(bytes(content)))


def test_the_size_limit_applies_to_the_file_and_to_its_uncompressed_content(tmp_path, monkeypatch):
    compressible_model = pack_model(METADATA, {"zeros": np.zeros(100_000, np.int64)})
    (tmp_path / "large.model").write_bytes(bytes(50_001))
    monkeypatch.setattr(storage, "MAX_MODEL_BYTES", 50_000)
    with pytest.raises(LimitError, match="uncompressed"):
        unpack_model(compressible_model)
    with pytest.raises(LimitError, match="bytes in a model"):
        read_model_file(tmp_path / "large.model")
