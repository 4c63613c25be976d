"""Select the files of each corpus, and normalise their labels, ids and coordinates."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from sketchpgm._utils.error_context import add_error_context
from sketchpgm.errors import InkError, NoInkError
from sketchpgm.ink import Sketch, Stroke
from sketchpgm.ink.references import renumber_objects
from sketchpgm.io.formats.mit_reader import restore_point_order
from sketchpgm.io.reading import read
from sketchpgm.io.streams import read_file_bytes

_ANALOG_FILE_PATTERN = re.compile(
    r"(?P<stem>(?P<writer>.+?)-circuit1-\d+)-label(?:ed|led|er|ler)\.xml"
)
_MIN_ANALOG_STROKE_COUNT = 16
_LOGIC_FILE_PATTERN = re.compile(
    r"(?P<writer>[^_]+)_(?P<task>(?:COPY|EQ)[^_.]*).*?(?P<y_up>_P)?\.labeled\.xml"
)
_DUPLICATE_FLOWCHART_FILE = "writer12_6_.inkml"
_GATE_LABELS = ("and", "or", "not", "nand", "nor", "xor", "xnor")
_LABEL_MAP = {"digital_transistor": "fet", "notbubble": "bubble"} | {
    gate: f"{gate}_gate" for gate in _GATE_LABELS
}
_WORD_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\s_]+")


def convert_analog_corpus(label_directory: Path, recording_directory: Path) -> list[Sketch]:
    """Convert the analog circuits that have at least `_MIN_ANALOG_STROKE_COUNT` strokes.

    Parameters
    ----------
    label_directory : Path
        Contains the labelled MIT XML files.
    recording_directory : Path
        Contains the `.drs` recordings, which give the true order of the points.
    """
    sketches = []
    for path, match in _find_matching_files(label_directory, _ANALOG_FILE_PATTERN):
        try:
            (sketch,) = read(path)
        except NoInkError:
            continue
        if len(sketch.strokes) >= _MIN_ANALOG_STROKE_COUNT:
            sketch = restore_point_order(sketch, recording_directory / f"{match['stem']}.drs")
            sketches.append(_normalize_sketch(sketch, match["writer"]))
    return _anonymize_sketches(sketches, "analog")


def convert_logic_corpus(directory: Path) -> list[Sketch]:
    """Convert the complete logic circuits in `directory`: the files of the COPY and EQ tasks."""
    sketches = []
    for path, match in _find_matching_files(directory, _LOGIC_FILE_PATTERN):
        (sketch,) = read(path)
        if match["y_up"]:
            # Unlike negation, subtraction from 0 never produces -0.0.
            sketch.strokes = [Stroke(stroke.x, 0 - stroke.y, stroke.t) for stroke in sketch.strokes]
        sketch = _normalize_sketch(sketch, match["writer"])
        sketches.append(replace(sketch, metadata={"task": match["task"].lower()}))
    return _anonymize_sketches(sketches, "logic")


def convert_flowcharts_corpus(directory: Path) -> list[Sketch]:
    """Convert the flowcharts of the training list in `directory`, except for one duplicate.

    Raises
    ------
    InkError
        If the training list is unreadable, or names a file that is not in `directory`.
    """
    list_path = directory / "listInkML_Train.txt"
    with add_error_context(list_path):
        file_names = set(read_file_bytes(list_path).decode("utf-8-sig", "replace").split())
        file_names.discard(_DUPLICATE_FLOWCHART_FILE)
        paths = [path for path in _list_sorted_files(directory) if path.name in file_names]
        if missing_names := file_names - {path.name for path in paths}:
            raise InkError(f"lists {min(missing_names)!r}, which is not in the same directory")
    return [_normalize_sketch(read(path)[0], path.name.partition("_")[0]) for path in paths]


def _list_sorted_files(directory: Path) -> list[Path]:
    # Sort by name, because Path objects compare case-insensitively on Windows.
    return sorted(directory.iterdir(), key=lambda path: path.name)


def _find_matching_files(
    directory: Path, pattern: re.Pattern[str]
) -> list[tuple[Path, re.Match[str]]]:
    paths = _list_sorted_files(directory)
    return [(path, match) for path in paths if (match := pattern.fullmatch(path.name))]


def _normalize_sketch(sketch: Sketch, writer: str) -> Sketch:
    """Round the coordinates, start the times at 0, normalise the labels and drop "other"."""
    start_time = min(
        (stroke.t.min() for stroke in sketch.strokes if stroke.t is not None and len(stroke)),
        default=0,
    )
    strokes = [
        Stroke(
            _round_coordinates(stroke.x.tolist()),
            _round_coordinates(stroke.y.tolist()),
            None if stroke.t is None else stroke.t - start_time,
        )
        for stroke in sketch.strokes
    ]
    objects = {
        index: replace(ink_object, label=label, parts=tuple(sorted(ink_object.parts)))
        for index, ink_object in enumerate(sketch.objects)
        if (label := _map_corpus_label(ink_object.label)) != "other"
    }
    sorted_objects = dict(sorted(objects.items(), key=lambda entry: entry[1].parts))
    return Sketch(strokes, renumber_objects(sorted_objects), sketch.id, writer)


def _round_coordinates(values: list[float]) -> list[float]:
    # np.round multiplies before it rounds, and so differs from round() on values such as 2.675.
    return [round(value, 2) for value in values]


def _map_corpus_label(label: str) -> str:
    snake_case_label = _WORD_BOUNDARY_PATTERN.sub("_", label).lower()
    return _LABEL_MAP.get(snake_case_label, snake_case_label)


def _anonymize_sketches(sketches: list[Sketch], corpus_name: str) -> list[Sketch]:
    """Rename the writers to w01, w02, ..., assign ids such as `logic-w01-03`, and sort by id."""
    writers = sorted({str(sketch.writer) for sketch in sketches})
    sketch_counts: Counter[str] = Counter()
    for sketch in sketches:
        sketch.writer = f"w{writers.index(str(sketch.writer)) + 1:02}"
        sketch_counts[sketch.writer] += 1
        sketch.id = f"{corpus_name}-{sketch.writer}-{sketch_counts[sketch.writer]:02}"
    return sorted(sketches, key=lambda sketch: sketch.id)
