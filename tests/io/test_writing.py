"""Writing files: round trips, escaping, atomicity and overwrite protection."""

import csv
import subprocess
import sys

import pytest
from ink_examples import make_example_sketch

from sketchpgm import read, write
from sketchpgm._utils import atomic
from sketchpgm.cli import main
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch, Stroke
from sketchpgm.io.overwrite import reject_input_overwrite
from sketchpgm.viz.rendering import save_images


def test_convert_round_trips_through_every_format(tmp_path):
    names = ["a.jsonl", "b.inkml", "c.csv.gz", "d.json", "e.tsv", "f.xml", "g.jsonl"]
    paths = [tmp_path / "new" / name for name in names]
    write([make_example_sketch("1"), Sketch([], id="empty"), make_example_sketch("2")], paths[0])
    for index, path in enumerate(paths[1:]):
        with pytest.raises(SystemExit, match="0"):
            main(["convert", str(paths[index]), "-o", str(path)])
    assert paths[-1].read_bytes() == paths[0].read_bytes()


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "'=1"])
def test_no_csv_cell_is_a_formula(tmp_path, text):
    write(make_example_sketch(text, text), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert not any(
        row[key].startswith(tuple("=+-@\t")) for row in rows for key in ("sketch", "label")
    )
    assert read(tmp_path / "a.csv") == [make_example_sketch(text, text)]


def test_sketches_without_ids_are_numbered(tmp_path):
    write([Sketch([]), Sketch([]), Sketch([], id="")], tmp_path / "a.csv")
    assert [sketch.id for sketch in read(tmp_path / "a.csv")] == ["sketch", "sketch-2", "sketch-3"]


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.csv", "a.inkml", "a.svg"])
@pytest.mark.parametrize(
    "rejected_sketch", [make_example_sketch(), Sketch([Stroke([1], [float("nan")])])]
)
def test_failed_write_leaves_only_the_original_file(tmp_path, name, rejected_sketch):
    (tmp_path / name).write_text("original")
    with pytest.raises(InkError):
        write([make_example_sketch(), rejected_sketch], tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["original"]


def test_process_exit_during_write_leaves_the_original_file(tmp_path):
    path = tmp_path / "a.jsonl"
    write(make_example_sketch(), path)
    script = """
import os, sys, sketchpgm
def generate_sketches():
    yield from (sketchpgm.Sketch([], id=str(i)) for i in range(2000))
    os._exit(9)
sketchpgm.write(generate_sketches(), sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert read(tmp_path) == [make_example_sketch()]
    assert len(list(tmp_path.iterdir())) == 2
    write(make_example_sketch(), tmp_path / "b.jsonl")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl", "b.jsonl"]


def test_temporary_file_of_a_running_write_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "_SCAN_INTERVAL_FACTOR", 0)
    with atomic.atomic_write(tmp_path / "a.txt") as file:
        file.write(b"first")
        atomic.write_text(tmp_path / "b.txt", "second")
    assert (tmp_path / "a.txt").read_text() == "first"


def test_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text("original")
    path.chmod(0o444)
    with pytest.raises(InkError, match="read-only"):
        write(make_example_sketch(), path)
    assert path.read_text() == "original"


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_only_rendered_images_are_replaced(tmp_path, suffix):
    scan_path = tmp_path / f"a-1{suffix}"
    scan_path.write_text("a scan")
    for _ in range(2):
        with pytest.warns(UserWarning, match="did not render"):
            paths = save_images([make_example_sketch()], tmp_path, suffix)
        assert paths == [tmp_path / f"a-1-2{suffix}"]
    assert scan_path.read_text() == "a scan"


def test_input_is_protected_through_links_and_relative_paths(tmp_path):
    path = tmp_path / "ink" / "a.jsonl"
    write(make_example_sketch(), path)
    (tmp_path / "soft.jsonl").symlink_to(path)
    (tmp_path / "hard.jsonl").hardlink_to(path)
    for output in ["ink/a.jsonl", "soft.jsonl", "hard.jsonl", "missing/../ink/a.jsonl"]:
        for source in (path, path.parent):
            with pytest.raises(InkError, match="overwrite an input"):
                reject_input_overwrite(tmp_path / output, [source])
    reject_input_overwrite(tmp_path / "ink" / "b.jsonl", [path.parent])


def test_convert_rejects_overwriting_its_input_with_one_error_line(tmp_path, capsys):
    path = tmp_path / "a.csv"
    path.write_text("x;y;stroke\n1;2;0\n")
    with pytest.raises(SystemExit, match="1"):
        main(["convert", str(path), "-o", str(path)])
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert path.read_text() == "x;y;stroke\n1;2;0\n"


@pytest.mark.parametrize("name", ["a.txt", "a.png.gz", "file/a.csv", "directory.csv"])
def test_write_error_names_the_output_path(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "directory.csv").mkdir()
    with pytest.raises(InkError, match=name):
        write(make_example_sketch(), tmp_path / name)
