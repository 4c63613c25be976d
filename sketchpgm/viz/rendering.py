"""Render sketches to SVG, PNG and PDF files: one file per sketch, or one file for all."""

import math
import os
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from sketchpgm._utils.atomic import atomic_write
from sketchpgm._utils.limits import check_limit
from sketchpgm._utils.paths import PathLike
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch, validate
from sketchpgm.io.overwrite import InputFiles
from sketchpgm.viz.palette import assign_sketch_colours
from sketchpgm.viz.style import DPI, suppress_glyph_warnings
from sketchpgm.viz.svg import render_svg

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SKETCHES_PER_IMAGE = 100
_MAX_SKETCHES_AT_FULL_DPI = 9
_MAX_STEM_BYTES = 120
_CREATOR = "Rendered by sketchpgm"
"""Marks an image, in its metadata, as one that a later run may replace."""
_METADATA_BYTES = 1 << 16
_WINDOWS_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def save_images(
    sketches: Iterable[Sketch],
    output_directory: PathLike,
    suffix: str = ".png",
    inputs: Sequence[PathLike] = (),
) -> list[Path]:
    """Write one image file per sketch, named after the sketch's id.

    For any ids, the file names are distinct and the paths stay inside `output_directory`. An
    existing file is replaced only if sketchpgm rendered it; otherwise the image gets a numbered
    name, with a warning.

    Parameters
    ----------
    sketches : iterable of Sketch
        The sketches to render. A class has the same colour in all the images.
    output_directory : path
        The directory to write to.
    suffix : {".png", ".svg", ".pdf"}
        The image format.
    inputs : sequence of path
        Input files and directories, which must not be overwritten.

    Returns
    -------
    list of Path
        The files written, in the order of `sketches`.

    Raises
    ------
    InkError
        If `suffix` is unknown, a sketch is invalid, or an image would overwrite an input.
    """
    if suffix not in IMAGE_WRITERS:
        raise InkError(f"unknown image suffix {suffix!r}; use one of {', '.join(IMAGE_WRITERS)}")
    stem_allocator, protected_inputs = FileStemAllocator(), InputFiles(inputs)
    colours: dict[str, str] = {}
    paths, kept_paths = [], []
    for sketch in map(validate, sketches):
        while True:
            path = Path(output_directory, stem_allocator.allocate_stem(sketch.id) + suffix)
            protected_inputs.reject_overwrite(path)
            if _is_replaceable(path.expanduser()):
                break
            kept_paths.append(path)
        colours = assign_sketch_colours([sketch], colours)
        with atomic_write(path) as file:
            IMAGE_WRITERS[suffix]([sketch], file, colours)
        paths.append(path)
    if kept_paths:
        others = f" and {len(kept_paths) - 1} more" if len(kept_paths) > 1 else ""
        warnings.warn(
            f"kept {kept_paths[0]}{others}, which sketchpgm did not render; "
            "the new images have numbered names",
            stacklevel=2,
        )
    return paths


def _is_replaceable(path: Path) -> bool:
    """Return whether `path` is unused, or is an image that this module wrote."""
    if not os.path.lexists(path):
        return True
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    # PNG has its metadata near the start, and PDF near the end.
    with path.open("rb") as file:
        head = file.read(_METADATA_BYTES)
        file.seek(max(0, path.stat().st_size - _METADATA_BYTES))
        return _CREATOR.encode() in head + file.read()


class FileStemAllocator:
    """Derives file stems from ids, unique even on a case-insensitive file system."""

    def __init__(self) -> None:
        self._use_counts: Counter[str] = Counter()

    def allocate_stem(self, sketch_id: str) -> str:
        """Sanitise `sketch_id`, and append a number if the result is already in use."""
        base = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFKC", sketch_id))
        base = base.encode()[:_MAX_STEM_BYTES].decode(errors="ignore").strip("._-") or "sketch"
        stem = base = "_" + base if _WINDOWS_DEVICE_NAME.match(base) else base
        while self._use_counts[stem.casefold()]:
            self._use_counts[base.casefold()] += 1
            stem = f"{base}-{self._use_counts[base.casefold()]}"
        self._use_counts[stem.casefold()] += 1
        return stem


def write_svg(
    sketches: Iterable[Sketch], file: BinaryIO, colours: Mapping[str, str] | None = None
) -> None:
    """Write `sketches` to `file` as one SVG image, in a single column."""
    file.write(render_svg(_collect_sketches(sketches), colours).encode())
    file.write(f"<!-- {_CREATOR} -->\n".encode())


def write_png(
    sketches: Iterable[Sketch], file: BinaryIO, colours: Mapping[str, str] | None = None
) -> None:
    """Write `sketches` to `file` as one PNG image, in a grid."""
    sketches = _collect_sketches(sketches)
    dpi = DPI if len(sketches) <= _MAX_SKETCHES_AT_FULL_DPI else DPI // 2
    with suppress_glyph_warnings():
        figure = _build_grid_figure(sketches, assign_sketch_colours(sketches, colours))
        figure.savefig(file, format="png", dpi=dpi, metadata={"Software": _CREATOR})


def write_pdf(
    sketches: Iterable[Sketch], file: BinaryIO, colours: Mapping[str, str] | None = None
) -> None:
    """Write `sketches` to `file` as a PDF document with one page per sketch."""
    from matplotlib.backends.backend_pdf import PdfPages

    metadata = {"CreationDate": None, "Creator": _CREATOR}
    with PdfPages(file, metadata=metadata) as pages, suppress_glyph_warnings():
        for sketch in sketches:
            colours = assign_sketch_colours([sketch], colours)
            pages.savefig(_build_grid_figure([sketch], colours))


IMAGE_WRITERS = {".png": write_png, ".svg": write_svg, ".pdf": write_pdf}


def _collect_sketches(sketches: Iterable[Sketch]) -> list[Sketch]:
    """Convert `sketches` to a list, raising as soon as it exceeds `MAX_SKETCHES_PER_IMAGE`."""
    description = "sketches in one image; write a PDF or a directory instead"
    collected = []
    for sketch_count, sketch in enumerate(sketches, 1):
        check_limit(sketch_count, MAX_SKETCHES_PER_IMAGE, description)
        collected.append(sketch)
    return collected


def _build_grid_figure(sketches: list[Sketch], colours: Mapping[str, str]) -> Figure:
    from matplotlib.figure import Figure

    from sketchpgm.viz.sketch import FIGURE_SIZE, plot_sketch

    column_count = max(1, math.ceil(math.sqrt(len(sketches))))
    row_count = max(1, math.ceil(len(sketches) / column_count))
    figure = Figure(figsize=(FIGURE_SIZE[0] * column_count, FIGURE_SIZE[1] * row_count))
    for index, sketch in enumerate(sketches):
        row, column = divmod(index, column_count)
        # The margins leave space for the title above and the legend below.
        left, bottom = (column + 0.02) / column_count, (row_count - row - 0.88) / row_count
        ax = figure.add_axes((left, bottom, 0.96 / column_count, 0.82 / row_count))
        plot_sketch(sketch, ax, colours=colours)
    return figure
