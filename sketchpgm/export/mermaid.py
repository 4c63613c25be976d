"""Mermaid flowcharts."""

import re

from sketchpgm._utils.text import format_comment
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.netlist import list_attached_texts, list_symbols, locate_object
from sketchpgm.diagram.problems import collect_problems
from sketchpgm.errors import DiagramError
from sketchpgm.export.document import ExportedDocument
from sketchpgm.ink import Sketch

_BRACKETS = {
    "terminator": ("([", "])"),
    "data": ("[/", "/]"),
    "decision": ("{", "}"),
    "connection": ("((", "))"),
}


def render_mermaid(sketch: Sketch, config: DiagramConfig) -> ExportedDocument:
    """Return a flowchart that runs downwards or rightwards, as the drawing does."""
    symbols = list_symbols(sketch, config)
    if not symbols or not config.arrows or any(symbol.spec.terminals for symbol in symbols):
        raise DiagramError(
            "Mermaid needs symbols that are joined by arrows; use a result of the flowcharts model"
        )
    problems, texts = collect_problems(sketch, config), list_attached_texts(sketch)
    positions = {
        symbol.index: complex(*locate_object(sketch, symbol.ink_object)) for symbol in symbols
    }
    edges, horizontal_excess = [], 0
    for index, obj in enumerate(sketch.objects):
        if obj.source in positions and obj.target in positions:
            caption = f"|{_quote_text(' '.join(texts[index]))}|" if index in texts else ""
            edges.append(f"    n{obj.source} -->{caption} n{obj.target}")
            step = positions[obj.target] - positions[obj.source]
            horizontal_excess += 1 if abs(step.real) > abs(step.imag) else -1

    lines = [f"flowchart {'LR' if horizontal_excess > 0 else 'TD'}"]
    lines += [f"    %% WARNING: {format_comment(str(problem))}" for problem in problems]
    for symbol in symbols:
        opening, closing = _BRACKETS.get(symbol.ink_object.label, ("[", "]"))
        lines.append(f"    n{symbol.index}{opening}{_quote_text(' '.join(symbol.texts))}{closing}")
    doubtful = {problem.object_index for problem in problems}
    doubtful |= {sketch.objects[index].attached_to for index in doubtful if index is not None}
    styles = [
        f"    style n{index} stroke:#c00,stroke-dasharray:4"
        for index in positions
        if index in doubtful
    ]
    return ExportedDocument.from_lines([*lines, *edges, *styles], problems)


def _quote_text(text: str) -> str:
    """Quote `text`, with an entity code for each character that Mermaid or HTML could act on."""
    escaped = re.sub(r"[^\w ?!,.=+/()-]|_", lambda match: f"#{ord(match[0])};", text)
    # The lexer takes "direction TB" as a statement wherever it is, and "fa:" is covered above.
    return '"' + (escaped.replace("direction ", "direction#32;") or " ") + '"'
