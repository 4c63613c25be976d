"""Fetching corpora, always from a local repository that the test creates."""

import subprocess
from dataclasses import replace

import pytest
from command_line import run_cli_successfully
from ink_examples import list_labels, list_points

from sketchpgm import read
from sketchpgm.datasets.corpora import CORPORA, download, fetch_corpus
from sketchpgm.errors import InkError


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    return tmp_path / "cache"


@pytest.fixture
def repository(tmp_path):
    return tmp_path / "repository"


def commit_files(repository, text_by_path):
    """Write and commit the files, and return the commit's hash."""
    for path, text in text_by_path.items():
        (repository / path).parent.mkdir(parents=True, exist_ok=True)
        (repository / path).write_text(text)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ["init -q", "add .", "commit -qm files --no-gpg-sign", "rev-parse HEAD"]:
        arguments = ["git", "-C", repository, *identity, *command.split()]
        output = subprocess.check_output(arguments, text=True)
    return output.strip()


def make_mit_xml(*labels):
    """Return a sketch with one stroke for each label. A stroke's two points have the same time."""
    return "<sketch>{}</sketch>".format(
        "".join(
            f'<point id="a{i}" x="1.004" y="{i}" time="{500 + i}"/>'
            f'<point id="b{i}" x="2" y="{i}" time="{500 + i}"/>'
            f'<shape type="substroke" id="u{i}"><arg type="point">a{i}</arg>'
            f'<arg type="point">b{i}</arg></shape>'
            f'<shape type="stroke" id="s{i}"><arg type="substroke">u{i}</arg></shape>'
            f'<shape type="{label}"><arg type="substroke">u{i}</arg></shape>'
            for i, label in enumerate(labels)
        )
    )


def make_logic_file(stem, *labels):
    return {f"GateStudyData/AllLabeledSketches/{stem}.labeled.xml": make_mit_xml(*labels)}


def test_fetch_command_converts_the_corpus_and_prints_its_credit(
    repository, cache_directory, tmp_path
):
    commit_files(
        repository,
        make_logic_file("9_EQ1_T", "AND", "NOTBUBBLE", "LabelBox", "Other")
        | make_logic_file("10_COPY2_P", "Wire")
        | make_logic_file("10_GATE_P", "Wire")
        | {"unrelated/large.bin": "not part of the corpus"},
    )
    output_path = tmp_path / "logic.jsonl.gz"
    result = run_cli_successfully(
        "fetch", "logic", "--source", repository.as_uri(), "-o", output_path
    )
    first, second = read(output_path)
    assert (first.id, second.id, second.writer) == ("logic-w01-01", "logic-w02-01", "w02")
    assert (first.metadata, second.metadata) == ({"task": "copy2"}, {"task": "eq1"})
    assert [label for label, _ in list_labels(second)] == ["and_gate", "bubble", "label_box"]
    assert (list_points(first), first.strokes[0].t.tolist()) == ([[(1, 0), (2, 0)]], [0, 0])
    for expected in ("Stahovich", "none stated", "lacks commit"):
        assert expected in result.stdout
    assert not list(cache_directory.rglob("large.bin"))


@pytest.mark.parametrize(("suffix", "expected_y"), [("T", [0, 1, 2]), ("P", [0, -1, -2])])
def test_logic_sketches_have_y_pointing_down(repository, suffix, expected_y):
    commit_files(repository, make_logic_file(f"1_EQ1_{suffix}", "AND", "Wire", "Wire"))
    (sketch,) = fetch_corpus("logic", repository)
    assert [stroke.y[0] for stroke in sketch.strokes] == expected_y


def test_analog_point_order_comes_from_the_recording(repository):
    recording = "".join(f"{{ (2 {i} {500 + i}) (1 {i} {500 + i}) }}\n" for i in range(16))
    commit_files(
        repository,
        {
            "CircuitsFromMIT/labeled/a-circuit1-2-labeler.xml": make_mit_xml(
                "ACSource", "DigitalTransistor", *["Wire"] * 14
            ),
            "CircuitsFromMIT/labeled/a-circuit1-1-labeled.xml": make_mit_xml(*["Wire"] * 15),
            "CircuitsFromMIT/drs/a-circuit1-2.drs": "version=v2.0\n" + recording,
        },
    )
    (sketch,) = fetch_corpus("analog", repository)
    assert list_points(sketch)[3] == [(2, 3), (1, 3)]
    assert list_labels(sketch)[:2] == [("ac_source", [(0, 0, 2)]), ("fet", [(1, 0, 2)])]


def test_flowcharts_are_the_training_list_without_its_duplicate(repository):
    file_names = ["writer1_1.inkml", "writer12_6_.inkml", "writer2_1.inkml"]
    files = {f"FCinkML/{name}": "<ink><trace>1 2</trace></ink>" for name in file_names}
    commit_files(repository, files | {"FCinkML/listInkML_Train.txt": "\r\n".join(file_names[:2])})
    sketches = fetch_corpus("flowcharts", repository)
    assert [(sketch.id, sketch.writer) for sketch in sketches] == [("writer1_1", "writer1")]


def test_pinned_commit_is_checked_out_and_cached(repository, monkeypatch):
    pinned_commit = commit_files(repository, make_logic_file("1_EQ1_T", "AND"))
    commit_files(repository, make_logic_file("1_EQ1_T", "OR"))
    monkeypatch.setitem(CORPORA, "logic", replace(CORPORA["logic"], commit=pinned_commit))
    assert fetch_corpus("logic", repository)[0].objects[0].label == "and_gate"
    monkeypatch.delattr(download, "_run_git")
    assert fetch_corpus("logic", repository)[0].objects[0].label == "and_gate"


def test_errors_name_the_cause(repository):
    with pytest.raises(InkError, match="git failed"):
        fetch_corpus("logic", repository)
    commit_files(repository, {"README": "no ink here"})
    with pytest.raises(InkError, match="no directory FCinkML"):
        fetch_corpus("flowcharts", repository)
    with pytest.raises(InkError, match="choose from analog, logic, flowcharts"):
        fetch_corpus("music", repository)
