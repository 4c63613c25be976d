"""Graphviz graphs."""

from sketchpgm._utils.text import replace_control_characters
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.problems import collect_problems
from sketchpgm.export.document import ExportedDocument
from sketchpgm.export.graph import list_graph_elements
from sketchpgm.ink import Sketch

_NODE_STYLES = {
    "terminator": "shape=box, style=rounded",
    "data": "shape=parallelogram",
    "decision": "shape=diamond",
    "connection": "shape=circle",
    "net": "shape=plain",
}


def render_dot(sketch: Sketch, config: DiagramConfig) -> ExportedDocument:
    """Return a graph of symbols and arrows, or of symbols and nets. Problems are its caption."""
    problems = collect_problems(sketch, config)
    nodes, edges = list_graph_elements(sketch, config, problems)
    lines = [f"digraph {_quote_text(sketch.id)} {{"]
    if problems:
        caption = "\n".join(
            replace_control_characters(f"WARNING: {problem}") for problem in problems
        )
        lines.append(f"  label={_quote_text(caption)};")
    for node in nodes:
        style = _NODE_STYLES.get(node.kind, "shape=box") + ", color=red" * node.is_doubtful
        lines.append(f"  {_quote_text(node.id)} [label={_quote_text(node.text)}, {style}];")
    for edge in edges:
        attributes = f"label={_quote_text(edge.text)}" + ", dir=none" * (not edge.is_directed)
        lines.append(f"  {_quote_text(edge.source)} -> {_quote_text(edge.target)} [{attributes}];")
    return ExportedDocument.from_lines([*lines, "}"], problems)


def _quote_text(text: str) -> str:
    """Quote `text`, so that Graphviz expands neither its backslashes nor its HTML entities."""
    lines = (replace_control_characters(line) for line in text.split("\n"))
    escaped = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'
