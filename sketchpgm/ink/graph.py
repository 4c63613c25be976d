"""A sketch's connections as a NetworkX graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import networkx as nx


class _Connected(Protocol):
    """The fields of `InkObject` that the graph is built from."""

    label: str
    confidence: float | None
    terminals: dict[str, int] | None
    net: int | None
    source: int | None
    target: int | None
    text: str | None
    attached_to: int | None


def build_graph(
    objects: Sequence[_Connected], typed_texts: Sequence[tuple[str, int | None]]
) -> "nx.MultiDiGraph":  # noqa: UP037
    """Return the graph that `Sketch.to_networkx` describes.

    Each of `typed_texts` is a text, and the index of the object that it is attached to.
    """
    import networkx as nx

    texts: dict[int | str, list[str]] = {}
    for text, index in [*((obj.text, obj.attached_to) for obj in objects), *typed_texts]:
        if text and index is not None and 0 <= index < len(objects):
            owner = index if objects[index].net is None else f"net{objects[index].net}"
            if text not in texts.setdefault(owner, []):
                texts[owner].append(text)

    graph = nx.MultiDiGraph()
    for index, obj in enumerate(objects):
        attributes: dict[str, object] = {"label": obj.label, "text": " ".join(texts.get(index, ()))}
        if obj.confidence is not None:
            attributes["confidence"] = obj.confidence
        if obj.source is not None and obj.target is not None:
            graph.add_edge(obj.source, obj.target, **attributes)
        elif obj.net is None and obj.text is None:
            graph.add_node(index, kind="symbol", **attributes)
        for terminal, net in (obj.terminals or {}).items():
            node = f"net{net}"
            graph.add_node(node, kind="net", net=net, text=" ".join(texts.get(node, ())))
            graph.add_edge(index, node, terminal=terminal)
    return graph
