"""A diagram as captioned nodes and edges with positions, for the formats of graph editors."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.netlist import compute_object_bounds
from sketchpgm.ink import Problem, Sketch


class GraphNode(NamedTuple):
    """A symbol or a net. `kind` is the symbol's class, or "net"."""

    id: str
    kind: str
    text: str
    center: complex
    size: complex
    is_doubtful: bool


class GraphEdge(NamedTuple):
    """An arrow, or the connection of a terminal to its net."""

    source: str
    target: str
    text: str
    is_directed: bool


def list_graph_elements(
    sketch: Sketch, config: DiagramConfig, problems: Sequence[Problem]
) -> tuple[list[GraphNode], list[GraphEdge]]:
    """Return the nodes and edges of `sketch.to_networkx()`, placed as in the drawing."""
    graph = sketch.to_networkx()
    doubtful = {problem.object_index for problem in problems}
    nodes, terminal_positions = {}, defaultdict(list)
    for index, kind in graph.nodes(data="kind"):
        if kind != "symbol" or config.get_role(sketch.objects[index].label) not in (
            "symbol",
            "unknown",
        ):
            continue
        obj, text = sketch.objects[index], graph.nodes[index]["text"]
        left, top, right, bottom = compute_object_bounds(sketch, obj)
        center, size = complex(left + right, top + bottom) / 2, complex(right - left, bottom - top)
        # A flowchart's shapes show their classes. Any other symbol is a box with a caption.
        caption = text if config.name == "flowcharts" else f"{obj.label}\n{text}".strip()
        nodes[index] = GraphNode(f"n{index}", obj.label, caption, center, size, index in doubtful)
        for terminal, net in (obj.terminals or {}).items():
            position = (obj.terminal_positions or {}).get(terminal)
            terminal_positions[f"net{net}"].append(complex(*position) if position else center)
    for key, positions in terminal_positions.items():
        text = graph.nodes[key]["text"] or str(graph.nodes[key]["net"])
        nodes[key] = GraphNode(key, "net", text, sum(positions) / len(positions), 0j, False)
    edges = [
        GraphEdge(
            nodes[source].id,
            nodes[target].id,
            data.get("terminal") or data["text"],
            "terminal" not in data,
        )
        for source, target, data in graph.edges(data=True)
        if source in nodes and target in nodes
    ]
    return list(nodes.values()), edges
