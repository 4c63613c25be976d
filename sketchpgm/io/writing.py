"""Writing sketches in the format that the file suffix selects."""

import gzip
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from sketchpgm._utils.atomic import atomic_write
from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.paths import PathLike, has_gzip_suffix, split_file_name
from sketchpgm._utils.text import truncate_text
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch, validate
from sketchpgm.ink.sketch import DEFAULT_ID
from sketchpgm.io.registry import FileFormat, get_writable_formats


def write(sketches: Sketch | Iterable[Sketch], path: PathLike) -> None:
    """Write sketches as JSON Lines, JSON, InkML or CSV, or render them as SVG, PNG or PDF.

    Parameters
    ----------
    sketches : Sketch or iterable of Sketch
        An iterable is consumed one sketch at a time.
    path : path-like
        The suffix selects the format. A further `.gz` compresses any format except the images.
        The file is replaced only after every sketch has been written.

    Raises
    ------
    InkError
        If the suffix is unsupported, a sketch is invalid, two sketches have the same id, or the
        file is read-only or cannot be written.
    LimitError
        If the file would exceed a limit of `read`.
    """
    file_format = _get_output_format(path)
    write_format = resolve_name(str(file_format.writer))
    omitted_keys: dict[str, None] = {}
    valid_sketches = _validate_sketches(
        sketches if isinstance(sketches, Iterable) else [sketches], path
    )
    if not file_format.keeps_metadata:
        valid_sketches = _collect_metadata_keys(valid_sketches, omitted_keys)
    with atomic_write(path) as file:
        if has_gzip_suffix(Path(path)):
            # Omitting the file name and time from the header makes the output reproducible.
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as gzip_file:
                write_format(valid_sketches, gzip_file)
        else:
            write_format(valid_sketches, file)
    if omitted_keys:
        names = truncate_text(", ".join(omitted_keys), 200)
        warnings.warn(f"{path}: the format cannot hold, and leaves out: {names}", stacklevel=2)


def check_output_format(path: PathLike) -> None:
    """Raise `InkError` if `write` does not support the suffix of `path`, without writing."""
    _get_output_format(path)


def _collect_metadata_keys(sketches: Iterable[Sketch], keys: dict[str, None]) -> Iterator[Sketch]:
    """Yield `sketches`, adding the keys of their metadata to `keys`."""
    for sketch in sketches:
        for owners in ([sketch], sketch.strokes, sketch.objects):
            keys |= dict.fromkeys(str(key) for owner in owners for key in owner.metadata)
        if sketch.typed_texts:
            keys["typed_texts"] = None
        yield sketch


def _get_output_format(path: PathLike) -> FileFormat:
    file_formats = get_writable_formats()
    file_format = file_formats.get(split_file_name(Path(path))[1])
    is_compressed = has_gzip_suffix(Path(path))
    if file_format and file_format.writer and (file_format.allows_gzip or not is_compressed):
        return file_format
    raise InkError(
        f"{path}: unsupported output format; the name must end in one of {', '.join(file_formats)}"
    )


def _validate_sketches(sketches: Iterable[Sketch], path: PathLike) -> Iterator[Sketch]:
    """Yield valid sketches with unique ids. An empty or repeated default id gets a number."""
    used_ids = set()
    for number, sketch in enumerate(map(validate, sketches), 1):
        if not sketch.id or (sketch.id == DEFAULT_ID and sketch.id in used_ids):
            sketch = replace(sketch, id=f"{DEFAULT_ID}-{number}")
        if sketch.id in used_ids:
            raise InkError(
                f"{path}: duplicate id {format_value(sketch.id)} among the sketches to write"
            )
        used_ids.add(sketch.id)
        yield sketch
