"""Standard input, file objects, and batches with unreadable files."""

import io
import json
import subprocess
import sys

import pytest
from ink_examples import make_example_sketch

from sketchpgm import read, write
from sketchpgm.cli import main
from sketchpgm.errors import InkError


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.inkml", "a.tsv", "a.csv.gz"])
def test_format_of_a_file_object_is_found_from_its_content(tmp_path, name):
    write(make_example_sketch(label="é"), path := tmp_path / name)
    expected = read(path)
    file = io.BytesIO(b"consumed" + path.read_bytes())
    file.read(len("consumed"))
    assert read(file) == expected
    assert not file.closed
    if not name.endswith(".gz"):
        assert read(io.StringIO(path.read_text("utf-8"))) == expected


def test_file_objects_have_distinct_default_ids_and_named_errors(tmp_path):
    files = [io.StringIO("stroke,x,y\n0,1,2\n") for _ in range(2)]
    assert [sketch.id for sketch in read(files)] == ["sketch-1", "sketch-2"]
    (path := tmp_path / "a.json").write_text("{}")
    with path.open() as file, pytest.raises(InkError, match=r"a\.json: line 1"):
        read(file)


def test_convert_works_in_a_pipeline():
    command = [sys.executable, "-m", "sketchpgm", "convert", "-", "-o", "-"]
    output = subprocess.check_output(command, input=b"<ink><trace>1 2</trace></ink>")
    assert json.loads(output) == {"id": "stdin", "strokes": [{"x": [1], "y": [2]}], "objects": []}


@pytest.mark.parametrize("command", ["convert", "recognize"])
def test_skip_invalid_lists_bad_files_and_writes_the_rest(tmp_path, capsys, command):
    for name in "ac":
        write(make_example_sketch(name), tmp_path / "ink" / f"{name}.jsonl")
    (tmp_path / "ink" / "b.inkml").write_text("<ink><trace>")
    arguments = [command, str(tmp_path / "ink"), "-o", str(output_path := tmp_path / "out.jsonl")]
    with pytest.raises(SystemExit, match="1"):
        main(arguments)
    assert not output_path.exists()
    capsys.readouterr()
    with pytest.raises(SystemExit, match="1"):
        main([*arguments, "absent.csv", "--skip-invalid"])
    assert [sketch.id for sketch in read(output_path)] == ["a", "c"]
    messages = capsys.readouterr().err
    assert all(text in messages for text in ("b.inkml", "absent.csv", "skipped 2 files"))


def test_output_is_kept_if_every_file_is_skipped(tmp_path):
    (path := tmp_path / "out.jsonl").write_text("original")
    with pytest.raises(SystemExit, match="1"):
        main(["convert", "absent.csv", "-o", str(path), "--skip-invalid"])
    assert path.read_text() == "original"
