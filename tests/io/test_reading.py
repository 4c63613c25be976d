"""Reading JSON, directories and Python objects."""

import gzip
import json

import numpy as np
import pytest
from ink_examples import list_labels, list_points, make_example_sketch

from sketchpgm import Stroke, read, write
from sketchpgm.errors import InkError

STROKE = {"x": [1, 2.5], "y": [3, 4], "t": [20, 10]}
RECORD = {"id": "a", "strokes": [STROKE], "objects": [{"label": "é", "parts": [[0, 0, 2]]}]}
LINE = json.dumps(RECORD, ensure_ascii=False)


def format_record(**fields):
    return json.dumps(RECORD | fields)


@pytest.mark.parametrize(
    "content",
    [
        LINE,
        f"\ufeff\r\n{LINE}\r\n\r\n",
        f"[{LINE}]",
        "\ufeff" + json.dumps([RECORD], indent=2),
        json.dumps({"sketches": [RECORD]}),
        gzip.compress(LINE.encode()),
        LINE.replace("strokes", "Strokes").replace('"x"', '"X"'),
        LINE.replace("[0, 0, 2]", '[0.0, "0", 2]').replace("2.5", '"2.5"'),
        LINE.replace("é", " e\u0301 "),
    ],
)
@pytest.mark.parametrize("name", ["a.json", "a.JSONL"])
def test_common_variants_give_the_same_sketch(read_content, name, content):
    (sketch,) = read_content(name, content)
    assert (sketch.id, list_points(sketch)) == ("a", [[(1, 3), (2.5, 4)]])
    assert list_labels(sketch) == [("é", [(0, 0, 2)])]


def test_quick_draw_raw_and_simplified(read_content):
    raw, simplified = read_content(
        "a.ndjson",
        '{"word": "cat", "key_id": "12", "drawing": [[[1, 2], [3, 4], [0, 9]]]}\n'
        '{"word": "cat", "key_id": 13, "drawing": [[[1, 2], [3, 4]], [[5], [6]]]}\n',
    )
    assert (raw.id, raw.strokes[0].t.tolist()) == ("12", [0, 9])
    assert list_points(simplified) == [[(1, 3), (2, 4)], [(5, 6)]]
    assert list_labels(simplified) == [("cat", [(0, 0, 2), (1, 0, 1)])]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINE[:30], "truncated"),
        (LINE, "duplicate id 'a', first used in .*line 1"),
        (format_record(strokes=[STROKE | {"x": [1, np.nan]}]), "NaN or infinite"),
        (LINE.replace("2.5", "1e999"), "NaN or infinite"),
        (format_record(strokes=[STROKE | {"y": [1]}]), "stroke 0: lists of unequal length"),
        (format_record(strokes=[STROKE | {"y": [1, None]}]), "stroke 0: y of point 1"),
        (format_record(strokes=[]), "object 0: part .* out of range"),
        (LINE.replace("0, 0, 2", "0, 0, 3"), "stroke 0 has 2 points"),
        (LINE.replace("0, 0, 2", "0, 0.5, 2"), "three integers"),
        (format_record(objects=RECORD["objects"] * 2), "objects 0 and 1 overlap"),
        ('{"id": "b"}', '"strokes" is missing'),
        ("7", "must be a JSON object"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(read_content, line, message):
    with pytest.raises(InkError, match=f"a.jsonl: line 2.*{message}"):
        read_content("a.jsonl", f"{LINE}\n{line}\n")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.png", b"\x89PNG", "pen strokes .* are required"),
        ("a.odg", b"PK", "unknown format"),
        ("a.docx", b"PK", "zip file is truncated"),
        ("a.jsonl.gz", gzip.compress(LINE.encode())[:-9], "truncated"),
        ("a.inkml", b"<ink><trace>1 2", "truncated.*line 1"),
        ("a.jsonl", b"", "no ink"),
        ("a.svg", b"", "no ink"),
    ],
)
def test_unreadable_files_are_rejected(read_content, name, content, message):
    with pytest.raises(InkError, match=f"{name}: .*{message}"):
        read_content(name, content)


def test_strokes_keep_their_values_across_conversion_batches(read_content):
    rng = np.random.default_rng(0)
    strokes = [dict(zip("xyt", rng.random((3, 700)).tolist(), strict=True)) for _ in range(9)]
    (sketch,) = read_content("a.json", json.dumps({"strokes": strokes}))
    assert sketch.strokes == [Stroke(**stroke) for stroke in strokes]
    strokes[7]["y"][5] = "?"
    with pytest.raises(InkError, match="stroke 7: y of point 5"):
        read_content("a.json", json.dumps({"strokes": strokes}))


def test_empty_sketch_is_allowed(read_content):
    assert read_content("a.jsonl", '{"strokes": []}')[0].strokes == []


def test_directory_yields_its_ink_files_with_unique_ids(tmp_path):
    for name in ["one/a.inkml", "two/a.inkml", "b.inkml", ".hidden/c.inkml", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("<ink><trace>1 2</trace></ink>")
    (tmp_path / "blank.inkml").write_text("<ink/>")
    with pytest.warns(UserWarning, match="blank.inkml: no ink"):
        ids = [sketch.id for sketch in read(tmp_path)]
    assert ids == ["b", *((tmp_path / name / "a.inkml").as_posix() for name in ("one", "two"))]


def test_multiple_paths_are_read_in_order(tmp_path):
    paths = [tmp_path / "1.csv", tmp_path / "2.jsonl"]
    for path in paths:
        write(make_example_sketch(path.stem), path)
    assert read(*paths) == read(paths) == [make_example_sketch("1"), make_example_sketch("2")]
    with pytest.raises(InkError, match=r"3\.csv: no such file"):
        read(*paths, tmp_path / "3.csv")


def test_arrays_are_strokes_and_lists_of_them_are_sketches():
    strokes = [np.array([[0, 1], [2, 3]]), [(4, 5, 60)]]
    (sketch,) = read(strokes)
    assert list_points(sketch) == [[(0, 1), (2, 3)], [(4, 5)]]
    assert [sketch.id for sketch in read([strokes, strokes])] == ["sketch-1", "sketch-2"]


@pytest.mark.parametrize(
    "source", [None, 3, np.array(3), [np.ones((4, 5))], [[(1, 2), (3,)]], [[(np.inf, 1)]]]
)
def test_unsupported_objects_are_rejected(source):
    with pytest.raises(InkError):
        read(source)
