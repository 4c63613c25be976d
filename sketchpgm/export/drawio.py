"""draw.io (diagrams.net) files, with each shape where it was drawn."""

from statistics import median
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sketchpgm._utils.text import replace_control_characters
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.problems import collect_problems
from sketchpgm.export.document import ExportedDocument
from sketchpgm.export.graph import list_graph_elements
from sketchpgm.ink import Sketch

_SYMBOL_DIAGONAL = 120
_MARGIN = 40 + 40j
# Without "html=1" or "whiteSpace=wrap" in its style, a cell's value is shown as plain text.
_NODE_STYLES = {
    "terminator": "rounded=1;arcSize=50;",
    "data": "shape=parallelogram;perimeter=parallelogramPerimeter;",
    "decision": "rhombus;",
    "connection": "ellipse;",
    "net": "ellipse;fillColor=#000000;verticalLabelPosition=top;verticalAlign=bottom;",
}


def render_drawio(sketch: Sketch, config: DiagramConfig) -> ExportedDocument:
    """Return an editable diagram. Problems are red notes at their locations."""
    problems = collect_problems(sketch, config)
    nodes, edges = list_graph_elements(sketch, config, problems)
    scale = _SYMBOL_DIAGONAL / median([abs(node.size) for node in nodes if node.size] or [1])
    corners = [node.center - node.size / 2 for node in nodes] or [0j]
    origin = complex(min(z.real for z in corners), min(z.imag for z in corners))

    document = Element("mxfile")
    page = SubElement(document, "diagram", id="page", name=replace_control_characters(sketch.id))
    root = SubElement(SubElement(page, "mxGraphModel"), "root")
    SubElement(root, "mxCell", id="0")
    SubElement(root, "mxCell", {"id": "1", "parent": "0"})

    def add_cell(cell_id: str, text: str, style: str, **attributes: str) -> Element:
        value = "\n".join(map(replace_control_characters, text.split("\n")))
        cell = SubElement(
            root, "mxCell", attributes | {"parent": "1"}, id=cell_id, value=value, style=style
        )
        return SubElement(cell, "mxGeometry", {"as": "geometry"})

    def add_vertex(cell_id: str, text: str, style: str, center: complex, size: complex) -> None:
        corner = (center - origin) * scale - size / 2 + _MARGIN
        values = {"x": corner.real, "y": corner.imag, "width": size.real, "height": size.imag}
        geometry = add_cell(cell_id, text, style, vertex="1")
        geometry.attrib |= {key: str(round(value)) for key, value in values.items()}

    for node in nodes:
        style = _NODE_STYLES.get(node.kind, "") + "strokeColor=#CC0000;" * node.is_doubtful
        size = complex(max(node.size.real * scale, 40), max(node.size.imag * scale, 30))
        add_vertex(node.id, node.text, style, node.center, 8 + 8j if node.kind == "net" else size)
    for index, edge in enumerate(edges):
        style = "edgeStyle=orthogonalEdgeStyle;" + "endArrow=none;" * (not edge.is_directed)
        geometry = add_cell(
            f"e{index}", edge.text, style, edge="1", source=edge.source, target=edge.target
        )
        geometry.set("relative", "1")
    for index, problem in enumerate(problems):
        position = complex(problem.x, problem.y) + 35j / scale
        add_vertex(
            f"p{index}",
            f"WARNING: {problem.message}",
            "text;fontColor=#CC0000;",
            position,
            200 + 20j,
        )
    indent(document)
    return ExportedDocument(tostring(document, "utf-8", xml_declaration=True), problems)
