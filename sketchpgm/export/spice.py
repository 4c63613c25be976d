"""SPICE netlists."""

from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.circuit import build_spice_deck
from sketchpgm.export.document import ExportedDocument
from sketchpgm.ink import Sketch


def render_spice(sketch: Sketch, config: DiagramConfig) -> ExportedDocument:
    """Return a netlist that asks for the operating point."""
    lines, problems = build_spice_deck(sketch, config)
    return ExportedDocument.from_lines([*lines, ".op", ".end"], problems)
