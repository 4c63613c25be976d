"""Keys, columns and channels that recognition does not use survive conversion."""

import json

import pytest

from sketchpgm import Stroke, TypedText, read, write
from sketchpgm.errors import InkError

RECORD = {
    "id": "a",
    "strokes": [
        {"x": [0, 5], "y": [0, 0], "time": [0, 10], "pressure": [0.25, 1], "color": "red"},
        {"x": [1, 2], "y": [3, 4], "t": [5, 6], "color": "#00ff00", "width": 1.5, "X": None},
        {"x": [7, 8], "y": [9, 9], "Tilt": [-3, 4], "tags": ["=1", "=1"], "label": "7"},
    ],
    "objects": [
        {
            "label": "resistor",
            "parts": [[0, 0, 2]],
            "confidence": 0.5,
            "interspersed": False,
            "alternatives": [["wire", 0.25]],
            "open": True,
            "terminals": {"1": 0, "2": 3},
            "terminal_positions": {"1": [0, 0.5], "2": [5, 0]},
            "variant": "european",
            "value": "10k",
            "class": {"nested": [1, True]},
        },
        {"label": "arrow", "parts": [[1, 0, 2]], "source": 0, "target": 2, "net": 0},
        {"label": "text", "parts": [[2, 0, 2]], "text": "10", "attached_to": 0, "truth": ""},
    ],
    "domain": "analog",
    "problems": [{"kind": "gap", "message": "a <gap>", "x": 1, "y": 2, "object_index": 0}],
    "typed_texts": [{"text": "R1\n4 kΩ", "x": 1, "y": 2, "width": 3, "height": 4}],
    "Notes": " exam 3, page 2 ",
    "sketch": "007",
    "grade (%)": 95,
}


@pytest.mark.parametrize("name", ["a.json", "a.inkml", "a.csv", "a.tsv.gz"])
def test_every_key_survives_conversion(tmp_path, name):
    write(read(RECORD), tmp_path / name)
    write(read(tmp_path / name), tmp_path / "b.jsonl")
    assert json.loads((tmp_path / "b.jsonl").read_bytes()) == RECORD


def test_unknown_keys_are_metadata():
    (sketch,) = read(RECORD)
    assert sketch.metadata.keys() == {"Notes", "sketch", "grade (%)"}
    assert sketch.strokes[0].metadata == {"time": [0, 10], "pressure": [0.25, 1], "color": "red"}
    assert sketch.objects[0].metadata["value"] == "10k"
    assert sketch.typed_texts == [TypedText("R1\n4 kΩ", 1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("key", "typo"),
    [("objects", "object"), ("objects", "Objetcs"), ("objects", "labels"), ("strokes", "stroke")],
)
def test_misspelt_key_is_rejected_with_a_suggestion(key, typo):
    record = {typo if name == key else name: value for name, value in RECORD.items()}
    with pytest.raises(InkError, match=f'{typo}.*did you mean "{key}"'):
        read(record)


def test_one_warning_lists_what_a_format_leaves_out(tmp_path):
    sketches = read(RECORD, RECORD | {"id": "b"})
    with pytest.warns(UserWarning, match="leaves out: Notes, .*pressure.*value") as records:
        write(sketches, tmp_path / "a.svg")
    assert len(records) == 1
    sketches[0].strokes += [Stroke([], []), Stroke([], [])]
    with pytest.warns(UserWarning, match="strokes without points; 2 left out"):
        write(sketches, tmp_path / "a.csv")


def test_metadata_cannot_replace_a_standard_key(tmp_path):
    (sketch,) = read(RECORD)
    sketch.metadata = {"id": "other"}
    write(sketch, tmp_path / "a.json")
    (result,) = read(tmp_path / "a.json")
    assert (result.id, result.metadata) == ("a", {"id_": "other"})
