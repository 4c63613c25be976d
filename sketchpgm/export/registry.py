"""The export formats, and the choice among them by name or by file suffix."""

import warnings
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from sketchpgm._utils.atomic import atomic_write, write_text
from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm._utils.paths import PathLike
from sketchpgm.config.diagram_loading import DiagramSource, resolve_diagram_config
from sketchpgm.errors import DiagramError, DiagramWarning
from sketchpgm.ink import Problem, Sketch, validate


class ExportFormat(NamedTuple):
    """The function that renders each suffix of a format. The first suffix is the default.

    A function takes the sketch and its `DiagramConfig`, and returns an `ExportedDocument`.
    """

    renderers: dict[str, str]
    domain: str | None = None
    """The one built-in domain that the format can express, if there is only one."""
    has_comments: bool = True
    """If not, the problems are written to a file beside the export."""


EXPORT_FORMATS = {
    "spice": ExportFormat({".cir": "sketchpgm.export.spice:render_spice"}, "analog"),
    "verilog": ExportFormat({".v": "sketchpgm.export.verilog:render_verilog"}, "logic"),
    "truth-table": ExportFormat(
        {".csv": "sketchpgm.export.truth_table:render_truth_table"}, "logic", has_comments=False
    ),
    "mermaid": ExportFormat({".mmd": "sketchpgm.export.mermaid:render_mermaid"}, "flowcharts"),
    "dot": ExportFormat({".dot": "sketchpgm.export.dot:render_dot"}),
    "drawio": ExportFormat({".drawio": "sketchpgm.export.drawio:render_drawio"}),
    "schematic": ExportFormat(
        {
            ".svg": "sketchpgm.export.schematic.figure:render_svg_schematic",
            ".pdf": "sketchpgm.export.schematic.figure:render_pdf_schematic",
            ".png": "sketchpgm.export.schematic.figure:render_png_schematic",
        }
    ),
}


def export_diagram(
    result: Sketch, path: PathLike, format: str | None = None, domain: DiagramSource | None = None
) -> tuple[Problem, ...]:
    """Write one recognised diagram to a file, atomically.

    Parameters
    ----------
    result : Sketch
        With connections, as `Recognizer.predict` and `infer_structure` return it.
    path : str or path
    format : str, optional
        A key of `EXPORT_FORMATS`. By default the suffix of `path` selects it.
    domain : str, path, dict or DiagramConfig, optional
        The roles of the classes. By default, those of the built-in domain that matches `result`.

    Returns
    -------
    tuple of Problem
        The reasons to doubt the export. Each is marked in the file, and is also a warning.

    Raises
    ------
    DiagramError
        If the format is unknown, or cannot express this diagram.
    """
    export_format, suffix = select_export_format(path, format)
    validate(result)
    location = f"sketch {format_value(result.id)}"
    with add_error_context(location):
        render_document = resolve_name(export_format.renderers[suffix])
        content, problems = render_document(result, resolve_diagram_config(result, domain))
    with atomic_write(path) as file:
        file.write(content)
    if not export_format.has_comments:
        report_path = Path(f"{Path(path).expanduser()}.problems.txt")
        if problems:
            write_text(report_path, "".join(f"{problem}\n" for problem in problems))
        else:
            report_path.unlink(missing_ok=True)
    for problem in problems:
        warnings.warn(f"{location}: {problem}", DiagramWarning, stacklevel=2)
    return tuple(problems)


def select_export_format(path: PathLike, name: str | None = None) -> tuple[ExportFormat, str]:
    """Return the format `name`, or else that of the suffix of `path`, and the suffix to render.

    Raises
    ------
    DiagramError
        If there is no such format, or `name` contradicts the suffix.
    """
    suffix = Path(path).suffix.lower()
    by_suffix = {key: item for item in EXPORT_FORMATS.values() for key in item.renderers}
    if name is None:
        if suffix not in by_suffix:
            raise DiagramError(f"{path}: the suffix must be one of {', '.join(by_suffix)}")
        return by_suffix[suffix], suffix
    if not (known_name := match_name(name, EXPORT_FORMATS)):
        raise DiagramError(f"unknown format {name!r}; {format_suggestion(name, EXPORT_FORMATS)}")
    export_format = EXPORT_FORMATS[known_name]
    if by_suffix.get(suffix, export_format) is not export_format:
        raise DiagramError(
            f"{path}: format {known_name!r} needs the suffix {' or '.join(export_format.renderers)}"
        )
    return export_format, suffix if suffix in by_suffix else next(iter(export_format.renderers))
