"""The message that displays the diagram of the pad's sketch."""

from base64 import b64encode
from collections import defaultdict
from pkgutil import resolve_name

from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.errors import SketchpgmError
from sketchpgm.export.document import ExportedDocument
from sketchpgm.export.registry import EXPORT_FORMATS, select_export_format
from sketchpgm.ink import Sketch
from sketchpgm.viz.pad.messages import Message

_PANELS = {
    "analog": ("Netlist", ".cir"),
    "logic": ("Truth table", ".csv"),
    "flowcharts": ("Chart", ".mmd"),
}
_DEFAULT_PANEL = ("Graph", ".dot")
_MAX_PANEL_LINES = 300


def render_diagram(diagram: Sketch, config: DiagramConfig, suffix: str) -> ExportedDocument:
    """Render `diagram` in the export format of `suffix`, or raise `DiagramError`."""
    export_format, suffix = select_export_format(f"diagram{suffix}")
    return resolve_name(export_format.renderers[suffix])(diagram, config)


def list_export_formats(config: DiagramConfig) -> list[tuple[str, str]]:
    """Return the name and suffix of each format that can express the domain of `config`."""
    return [
        (name, suffix)
        for name, export_format in EXPORT_FORMATS.items()
        if export_format.domain in (None, config.name)
        for suffix in export_format.renderers
    ]


def encode_diagram(diagram: Sketch, config: DiagramConfig, has_schematic: bool) -> Message:
    """Return the nets, texts, problems and panel of `diagram`, and optionally its schematic."""
    nets: dict[int, Message] = defaultdict(lambda: {"parts": [], "terminals": []})
    for ink_object in diagram.objects:
        if ink_object.net is not None:
            nets[ink_object.net]["parts"] += ink_object.parts
        for name, net in (ink_object.terminals or {}).items():
            x, y = (ink_object.terminal_positions or {})[name]
            nets[net]["terminals"].append({"name": name, "x": float(x), "y": float(y)})
    message: Message = {
        "nets": [{"number": number, **net} for number, net in nets.items()],
        "texts": [
            {"text": ink_object.text, "parts": ink_object.parts}
            for ink_object in diagram.objects
            if ink_object.text is not None
        ],
        "problems": [
            {"message": problem.message, "x": float(problem.x), "y": float(problem.y)}
            for problem in diagram.problems
        ],
        "panel": _encode_panel(diagram, config),
        "formats": list_export_formats(config),
    }
    if has_schematic:
        message["schematic"] = b64encode(render_diagram(diagram, config, ".svg").content).decode()
    return message


def _encode_panel(diagram: Sketch, config: DiagramConfig) -> Message:
    title, suffix = _PANELS.get(config.name or "", _DEFAULT_PANEL)
    try:
        lines = render_diagram(diagram, config, suffix).content.decode().splitlines()
    except SketchpgmError as error:
        return {"title": title, "text": str(error)}
    if len(lines) > _MAX_PANEL_LINES:
        lines[_MAX_PANEL_LINES:] = [f"({len(lines) - _MAX_PANEL_LINES} more lines in the export)"]
    return {"title": title, "text": "\n".join(lines), "isTable": suffix == ".csv"}
