"""A large sketch is parsed in chunks, and must equal its record as `json` parses it."""

import gc
import json

import pytest

from sketchpgm import iter_read, read
from sketchpgm.errors import InkError
from sketchpgm.io.formats.json_chunks import parse_large_sketch


def build_record(**stroke_metadata):
    strokes = [{"x": list(range(k, k + 40)), "y": [k / 4] * 40} for k in range(1500)]
    return {
        "id": "large",
        "strokes": [stroke | stroke_metadata for stroke in strokes],
        "objects": [{"label": "wire", "parts": [[k, 0, 40]]} for k in range(1500)],
    }


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("metadata", [{}, {"note": "}, {"}, {"tags": [{"a": 1}, {"b": 2}]}])
def test_chunks_give_the_same_sketch(read_content, metadata, indent):
    record = build_record(**metadata)
    text = json.dumps(record, indent=indent)
    assert parse_large_sketch(text.encode()) is not None
    assert read_content("a.json", text) == read(record)


def test_nested_and_duplicate_keys_are_not_the_strokes(read_content):
    large_text = json.dumps(build_record()["strokes"])
    for prefix in (f'"old": {{"strokes": {large_text}}}', f'"strokes": {large_text}'):
        (sketch,) = read_content("a.json", f'{{{prefix}, "strokes": [{{"x": [1], "y": [2]}}]}}')
        assert sketch.n_points == 1


def test_error_names_the_stroke_by_its_index_in_the_sketch(read_content):
    record = build_record()
    record["strokes"][1200]["y"][3] = "high"
    with pytest.raises(InkError, match="stroke 1200: y of point 3"):
        read_content("a.json", json.dumps(record))


def test_garbage_collector_is_enabled_between_sketches_and_after_an_error(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"strokes": []}\n' * 3 + "{")
    states = []
    with pytest.raises(InkError):
        states.extend(gc.isenabled() for _ in iter_read(path))
    assert states == [True] * 3 and gc.isenabled()
