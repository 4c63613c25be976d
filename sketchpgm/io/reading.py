"""Reading validated sketches from files, directories and Python objects."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Any

import numpy as np

from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.garbage_collection import iterate_without_collection
from sketchpgm._utils.limits import check_depth
from sketchpgm._utils.paths import split_file_name
from sketchpgm._utils.text import normalize_label, replace_control_characters
from sketchpgm.errors import InkError, NoInkError, SketchpgmError
from sketchpgm.ink import Sketch, validate
from sketchpgm.ink.sketch import DEFAULT_ID
from sketchpgm.io.arrays import convert_to_strokes
from sketchpgm.io.file_objects import detect_suffix, spool_file
from sketchpgm.io.records import parse_sketch_record
from sketchpgm.io.registry import find_ink_files, get_readable_formats, list_readable_suffixes
from sketchpgm.io.streams import InkFile

_IMAGE_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".avif", ".pdf")
}
_STDIN_PATH = Path("-")

type ErrorHandler = Callable[[SketchpgmError], object]
type _Source = Path | IO[Any]


def read(*sources: Any, on_error: ErrorHandler | None = None) -> list[Sketch]:
    """Read sketches from files, directories or Python objects.

    Parameters
    ----------
    *sources
        Each is one of the following, or a list of them:

        - a file, optionally gzipped: JSON Lines, JSON, InkML, MIT sketch XML, CSV, SVG,
          Xournal++, Excalidraw, tldraw, Rnote, Word, PowerPoint or Quick, Draw!;
        - a binary or text file object with such content, or `"-"` for standard input;
        - a directory of such files;
        - a `Sketch`, or a dict with the keys of the JSON format;
        - a DataFrame with one row per point;
        - a list of strokes, each an array of shape (points, 2) or (points, 3).
    on_error : callable, optional
        Receives the error of each file that cannot be read, instead of its being raised. Reading
        continues with the next file; the sketches that precede the error in its file are kept.

    Returns
    -------
    list of Sketch
        The validated sketches, in the order of `sources`.

    Raises
    ------
    InkError
        If a source is missing or malformed, or two sketches in files have the same id.
    NoInkError
        If a file or directory in `sources` contains no pen strokes, or every file was skipped.
    LimitError
        If a source exceeds a documented limit.
    """
    return list(iter_read(*sources, on_error=on_error))


def iter_read(*sources: Any, on_error: ErrorHandler | None = None) -> Iterator[Sketch]:
    """Yield the sketches of `read(*sources)` lazily, so that a corpus need not fit in memory."""
    if len(sources) == 1 and isinstance(sources[0], list | tuple):
        sources = tuple(sources[0]) if all(map(_is_file, sources[0])) else sources
    if all(map(_is_file, sources)):
        return _read_files(sources, on_error)
    return _assign_missing_ids(
        sketch for source in sources for sketch in _read_object(source, on_error, depth=0)
    )


def _is_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) or callable(getattr(source, "read", None))


def _read_object(source: Any, on_error: ErrorHandler | None, depth: int) -> Iterator[Sketch]:
    """Yield the sketches in a Python object. The id is empty if the object specifies none."""
    check_depth(depth)
    if isinstance(source, Sketch):
        yield validate(source)
    elif _is_file(source):
        yield from _read_files([source], on_error)
    elif isinstance(source, dict):
        yield validate(_normalize_labels(parse_sketch_record(source, "")))
    elif hasattr(source, "columns"):  # An isinstance test would import pandas for every source.
        from sketchpgm.io.dataframe import convert_dataframe

        with add_error_context("DataFrame"):
            for sketch in convert_dataframe(source, ""):
                yield validate(_normalize_labels(sketch))
    elif (strokes := convert_to_strokes(source)) is not None:
        yield validate(Sketch(strokes, id=""))
    elif _is_source_collection(source):
        for member in source:
            yield from _read_object(member, on_error, depth + 1)
    else:
        raise InkError(
            f"cannot read ink from {format_value(source)}: pass a path, a Sketch, a DataFrame, or "
            "a list of strokes, each an array of shape (points, 2) or (points, 3)"
        )


def _is_source_collection(source: object) -> bool:
    if isinstance(source, np.ndarray):
        return source.ndim > 0
    return isinstance(source, Iterable) and not isinstance(source, bytes)


def _assign_missing_ids(sketches: Iterable[Sketch]) -> Iterator[Sketch]:
    for number, sketch in enumerate(sketches, 1):
        yield sketch if sketch.id else replace(sketch, id=f"{DEFAULT_ID}-{number}")


def _read_files(sources: Iterable[Any], on_error: ErrorHandler | None) -> Iterator[Sketch]:
    """Yield the sketches in paths and file objects, with ids that are unique among them."""
    explicit_files = [
        source if hasattr(source, "read") else Path(source).expanduser() for source in sources
    ]
    files: list[_Source] = []
    error_count = 0

    def handle_error(error: SketchpgmError) -> None:
        nonlocal error_count
        if on_error is None:
            raise error
        error_count += 1
        on_error(error)

    for source in explicit_files:
        try:
            files += _list_files(source)
        except SketchpgmError as error:
            handle_error(error)
    names = [_get_file_name(file, number, len(files)) for number, file in enumerate(files, 1)]
    stem_counts = Counter(split_file_name(name)[0] for name in names)
    explicit_ids = set(map(id, explicit_files))
    location_by_id: dict[str, str] = {}
    for file, name in zip(files, names, strict=True):
        stem = split_file_name(name)[0]
        default_id = replace_control_characters(stem if stem_counts[stem] == 1 else name.as_posix())
        try:
            with add_error_context(name):
                for location, sketch in _read_file(file, name, default_id):
                    with add_error_context(location):
                        validate(_normalize_labels(sketch))
                        _check_unique_id(sketch.id, location_by_id)
                    location_by_id[sketch.id] = f"{name}, {location}" if location else str(name)
                    yield sketch
        except SketchpgmError as error:
            if isinstance(error, NoInkError) and id(file) not in explicit_ids and len(files) > 1:
                warnings.warn(f"skipped {error}", stacklevel=2)
            else:
                handle_error(error)
    if error_count and not location_by_id:
        raise NoInkError("no ink: every file was skipped")
    if files and not location_by_id:
        raise NoInkError(f"{explicit_files[0]}: no ink: none of its files contains pen strokes")


def _get_file_name(file: _Source, number: int, file_count: int) -> Path:
    """Return the name for error messages and default ids."""
    if isinstance(file, Path):
        return Path("stdin") if file == _STDIN_PATH else file
    name = getattr(file, "name", None)
    if isinstance(name, str | Path) and (name := str(name).strip("<>")):
        return Path(name)
    return Path(DEFAULT_ID if file_count == 1 else f"{DEFAULT_ID}-{number}")


def _normalize_labels(sketch: Sketch) -> Sketch:
    """Normalise the writer and the labels of `sketch` in place, and return it."""
    sketch.writer = normalize_label(sketch.writer or "") or None
    for ink_object in sketch.objects:
        ink_object.label = normalize_label(ink_object.label)
    return sketch


def _check_unique_id(sketch_id: str, location_by_id: dict[str, str]) -> None:
    if sketch_id in location_by_id:
        raise InkError(
            f"duplicate id {format_value(sketch_id)}, first used in {location_by_id[sketch_id]}"
        )


def _list_files(path: _Source) -> list[_Source]:
    if not isinstance(path, Path) or path == _STDIN_PATH:
        return [path]
    if not path.exists():
        raise InkError(f"{path}: no such file or directory")
    if not path.is_dir():
        return [path]
    if files := find_ink_files(path):
        return [*files]
    suffixes = ", ".join(list_readable_suffixes())
    raise NoInkError(f"{path}: no ink: the directory contains no ink files ({suffixes})")


def _read_file(source: _Source, name: Path, default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Yield each sketch in `source` with its location in the file."""
    suffix = split_file_name(name)[1]
    with ExitStack() as stack:
        if isinstance(source, Path) and source != _STDIN_PATH and source.is_file():
            file: InkFile = source
        else:
            stream = getattr(sys.stdin, "buffer", sys.stdin) if source == _STDIN_PATH else source
            file = stack.enter_context(spool_file(stream))
            suffix = suffix if suffix in get_readable_formats() else detect_suffix(file)
        entries = iterate_without_collection(_call_reader(file, suffix, default_id))
        if (first_entry := next(entries, None)) is None:
            raise NoInkError("no ink: the file contains no pen strokes")
        yield first_entry
        yield from entries


def _call_reader(file: InkFile, suffix: str, default_id: str) -> Iterator[tuple[str, Sketch]]:
    file_format = get_readable_formats().get(suffix)
    if file_format and file_format.xml_root:
        from sketchpgm.io.xml_document import read_xml

        yield from read_xml(file, default_id)
    elif file_format and file_format.reader:
        yield from resolve_name(file_format.reader)(file, default_id)
    elif suffix in _IMAGE_SUFFIXES:
        raise InkError("the file is an image; pen strokes (points in drawing order) are required")
    else:
        suffixes = ", ".join(list_readable_suffixes())
        raise InkError(f"unknown format {suffix!r}; the readable formats are {suffixes}")
