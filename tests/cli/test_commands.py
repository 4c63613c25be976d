import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from command_line import get_cli_error, run_cli, run_cli_successfully
from matplotlib.image import imread

import sketchpgm
from sketchpgm import Recognizer, Sketch, read, write

QUICK_CONFIG = "extends: paper-auto\ntraining: {iterations: 3}\nsizes: {states: 3, components: 1}\n"


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    """A directory with a config, generated ink, and a model trained from both."""
    directory = tmp_path_factory.mktemp("template")
    config_path, ink_path = directory / "quick.yaml", directory / "ink.jsonl"
    config_path.write_text(QUICK_CONFIG)
    run_cli_successfully("generate", "-n", 6, "-o", ink_path)
    run_cli_successfully("train", config_path, ink_path, "-o", directory / "my.model")
    return directory


@pytest.fixture(autouse=True)
def working_directory(template_directory, tmp_path, monkeypatch):
    shutil.copytree(template_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def snapshot_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def list_objects(sketch):
    return [(ink_object.label, ink_object.parts) for ink_object in sketch.objects]


def count_colored_pixels(pixels):
    """Count the pixels that are not grey. Only the ink of a symbol and its label have colour."""
    return np.count_nonzero(np.ptp(pixels[..., :3], axis=-1) > 0.3)


def test_commands_match_the_python_api():
    sketches = sketchpgm.generate(6)
    assert read("ink.jsonl") == sketches
    predictions = Recognizer.from_config("quick.yaml").fit(sketches).predict(sketches)

    run_cli_successfully("recognize", "ink.jsonl", "-m", "my.model", "-o", "out.jsonl")
    for actual, expected in zip(read("out.jsonl"), predictions, strict=True):
        assert (actual.id, actual.strokes) == (expected.id, expected.strokes)
        assert list_objects(actual) == list_objects(expected)

    result = run_cli_successfully("evaluate", "ink.jsonl", "out.jsonl", "--json")
    tally = sketchpgm.evaluate(sketches, predictions)
    assert json.loads(result.stdout) == tally.measures() | {"by_class": tally.by_class()}


def test_generate_passes_every_option():
    options = "--domain analog --seed 3 --writers 2 --interspersing 1"
    run_cli_successfully("generate", "-n", 3, "-o", "out.jsonl", *options.split())
    expected = sketchpgm.generate(3, domain="analog", seed=3, writers=2, interspersing=1)
    assert read("out.jsonl") == expected


def test_recognize_without_output_lists_every_symbol():
    stdout = run_cli_successfully("recognize", "ink.jsonl", "-m", "my.model").stdout
    predictions = Recognizer.load("my.model").predict(read("ink.jsonl"))
    for section, prediction in zip(stdout.strip().split("\n\n"), predictions, strict=True):
        labels = [ink_object.label for ink_object in prediction.objects]
        title, _, *rows, footer = section.splitlines()
        assert title == f"Sketch {prediction.id!r}: {len(labels)} objects"
        assert [row.split()[0] for row in rows] == [label for label in labels if label != "wire"]
        assert footer == f"pieces of wire: {labels.count('wire')}"


def test_recognize_writes_json_lines_to_stdout():
    stdout = run_cli_successfully("recognize", "ink.jsonl", "-m", "my.model", "-o", "-").stdout
    run_cli_successfully("recognize", "ink.jsonl", "-m", "my.model", "-o", "out.jsonl")
    assert stdout == Path("out.jsonl").read_text()
    expected_ids = [sketch.id for sketch in read("ink.jsonl")]
    assert [json.loads(line)["id"] for line in stdout.splitlines()] == expected_ids


def test_recognize_selects_and_reports_a_bundled_model_for_each_sketch():
    truths = [*read("ink.jsonl")[:2], *sketchpgm.generate(1, domain="logic", seed=2)]
    write([Sketch(truth.strokes, id=truth.id) for truth in truths], "mixed.jsonl")
    stderr = run_cli_successfully("recognize", "mixed.jsonl", "-o", "out.jsonl").stderr
    assert "-m analog for 2 of 3" in stderr
    assert [result.domain for result in read("out.jsonl")] == ["analog", "analog", "logic"]
    assert sketchpgm.evaluate(truths, read("out.jsonl")).share("symbol_f1") > 70
    assert "objects (logic)" in run_cli_successfully("recognize", "mixed.jsonl").stdout


def test_a_domain_name_is_a_bundled_model_unless_a_file_has_that_name():
    Path("flowcharts").mkdir()
    shutil.copy("my.model", "logic")
    expected_models = {
        "flowcharts": Recognizer.bundled("flowcharts"),
        "logic": Recognizer.load("my.model"),
    }
    for name, recognizer in expected_models.items():
        run_cli_successfully("recognize", "ink.jsonl", "-m", name, "-o", "out.jsonl")
        expected = recognizer.predict(read("ink.jsonl")[0])
        assert list_objects(read("out.jsonl")[0]) == list_objects(expected)


def test_images_stay_in_the_plot_directory_and_an_empty_sketch_gives_an_empty_result():
    write([Sketch(read("ink.jsonl")[0].strokes, id="../a"), Sketch([], id="a")], "two.jsonl")
    run_cli_successfully(
        "recognize", "two.jsonl", "-m", "my.model", "-o", "out.jsonl", "--plot", "images"
    )
    image_paths = list(Path("images").iterdir())
    assert len(list(Path().rglob("*.png"))) == len(image_paths) == 2
    empty_count, circuit_count = sorted(count_colored_pixels(imread(path)) for path in image_paths)
    assert empty_count == 0
    assert circuit_count > 500
    assert [bool(result.objects) for result in read("out.jsonl")] == [True, False]


def test_set_overrides_config_keys():
    overrides = ["--set", "sizes.states=2", "--set", "interspersing.pairs=[]"]
    result = run_cli_successfully("train", "quick.yaml", "ink.jsonl", "-o", "new.model", *overrides)
    assert "interrupted: none" in result.stdout
    assert Recognizer.load("new.model").config_.sizes.states == 2


def test_unicode_labels_are_printed_and_control_characters_are_escaped():
    sketches = read("ink.jsonl")
    label_map = {"resistor": "抵抗 R", "battery": "\x1b[2Jno"}
    for sketch in sketches:
        for ink_object in sketch.objects:
            ink_object.label = label_map.get(ink_object.label, ink_object.label)
    write(sketches, "ink.jsonl")
    for command in (
        "train quick.yaml ink.jsonl -o my.model",
        "recognize ink.jsonl -m my.model",
        "evaluate ink.jsonl ink.jsonl",
    ):
        stdout = run_cli_successfully(*command.split()).stdout
        assert "抵抗 R" in stdout
        assert "\x1b" not in stdout


def test_evaluate_applies_connectors_and_warns_of_missing_sketches_and_classes():
    sketches = read("ink.jsonl")
    write(sketches[:-1], "subset.jsonl")
    connectors = ["--connector", "wire", "--connector", "Resistor", "--connector", "batery"]
    result = run_cli_successfully("evaluate", "ink.jsonl", "subset.jsonl", "--json", *connectors)
    labels = [ink_object.label for sketch in sketches for ink_object in sketch.objects]
    expected_symbol_count = sum(label not in ("wire", "resistor") for label in labels)
    assert json.loads(result.stdout)["symbols"] == expected_symbol_count
    assert "lacks 1 sketch" in result.stderr
    assert "did you mean 'battery'" in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "train quick.yaml ink.jsonl -o ink.jsonl",
        "train quick.yaml . -o ink.jsonl",
        "train quick.yaml ink.jsonl -o quick.yaml",
        "train child.yaml ink.jsonl -o quick.yaml",
        "recognize ink.jsonl -m my.model -o ink.jsonl",
        "recognize ink.jsonl -m my.model -o link.jsonl",
        "recognize ink.jsonl -m model.json -o model.json",
    ],
)
def test_no_command_overwrites_its_input(command):
    Path("child.yaml").write_text("extends: quick.yaml")
    Path("link.jsonl").hardlink_to("ink.jsonl")
    shutil.copy("my.model", "model.json")
    expected_files = snapshot_files()
    assert "would overwrite an input" in get_cli_error(*command.split())
    assert snapshot_files() == expected_files


@pytest.mark.parametrize(
    ("command", "expected_fragments"),
    [
        ("train papr ink.jsonl -o my.model", ["papr", "did you mean 'paper'"]),
        ("train paper unlabelled.jsonl -o my.model", ["unlabelled.jsonl", "no labels"]),
        ("train logic ink.jsonl -o my.model", ["logic", "ink.jsonl", "object", "lacks the label"]),
        ("train paper ink.jsonl -o ink.jsonl/my.model", ["cannot write"]),
        ("train paper ink.jsonl -o my.model --set size.states=2", ["--set", "'sizes'"]),
        ("train paper ink.jsonl -o my.model --set seed", ["KEY=VALUE"]),
        ("train my.model ink.jsonl -o new.model", ["my.model", "YAML"]),
        (
            "recognize truncated.jsonl -m my.model -o unlabelled.jsonl",
            ["truncated.jsonl", "line 6"],
        ),
        ("recognize missing.jsonl -m my.model", ["missing.jsonl", "no such file"]),
        (
            "recognize ink.jsonl -m truncated.model -o unlabelled.jsonl",
            ["truncated.model", "damaged"],
        ),
        ("recognize ink.jsonl -m flowchart", ["no such file", "did you mean 'flowcharts'"]),
        ("recognize ink.jsonl -m missing.model", ["missing.model", "cannot read"]),
        ("recognize ink.jsonl -m my.model --engine compile", ["did you mean 'compiled'"]),
        ("recognize ink.jsonl -m my.model -o out.txt", ["out.txt", ".jsonl"]),
        ("recognize ink.jsonl -m my.model --plot my.model", ["my.model", "directory"]),
        ("recognize ink.jsonl -m my.model -j 0", ["at least 1"]),
        ("evaluate unlabelled.jsonl ink.jsonl", ["unlabelled.jsonl", "no labels"]),
        ("generate -n 1 --domain music -o unlabelled.jsonl", ["unknown domain"]),
    ],
)
def test_invalid_input_prints_one_line_and_changes_no_file(command, expected_fragments):
    sketches = [Sketch(sketch.strokes, id=sketch.id) for sketch in read("ink.jsonl")]
    write(sketches, "unlabelled.jsonl")
    Path("truncated.jsonl").write_bytes(Path("ink.jsonl").read_bytes()[:-50])
    Path("truncated.model").write_bytes(Path("my.model").read_bytes()[:-50])
    expected_files = snapshot_files()
    error = get_cli_error(*command.split())
    assert all(fragment in error for fragment in expected_fragments), error
    assert snapshot_files() == expected_files


def test_sigterm_preserves_the_previous_output_and_removes_the_temporary_file():
    def has_partial_output():
        return any(path.stat().st_size for path in Path().glob(".*.part"))

    expected_files = snapshot_files()
    command = [sys.executable, "-m", "sketchpgm", "generate", "-n", "5000", "-o", "ink.jsonl"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not has_partial_output():
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert snapshot_files() == expected_files


def test_demo_shows_a_transistor_that_only_the_pair_rejoins():
    stdout = run_cli_successfully("demo", "-o", "demo").stdout
    without_pairs, with_pair = stdout.split("\n\n")[1:3]
    found_without, found_with = (
        int(text.split(": ")[1].split()[0]) for text in (without_pairs, with_pair)
    )
    assert found_with > found_without
    assert "interspersed" in with_pair
    assert "interspersed" not in without_pairs
    for panel in np.array_split(imread("demo/demo.png"), 2, axis=1):
        assert count_colored_pixels(panel) > 500
    (sketch,) = read("demo/circuit.jsonl")
    symbol_count = sum(ink_object.label != "wire" for ink_object in sketch.objects)
    assert f"of {symbol_count} symbols found" in with_pair
    netlist = Path("demo/netlist.cir").read_text()
    assert netlist in stdout and "\nR1 1 2 1k\nC1 2 0 100n\n" in netlist


def test_missing_argument_exits_with_code_2():
    assert run_cli("train").exit_code == 2


def test_version_option_prints_the_version():
    assert run_cli_successfully("--version").stdout == f"sketchpgm {sketchpgm.__version__}\n"
