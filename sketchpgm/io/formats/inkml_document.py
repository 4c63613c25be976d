"""The references in an InkML document: ids, contexts and views of parts of traces."""

from dataclasses import replace
from xml.etree.ElementTree import Element

from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.limits import MAX_DEPTH, MAX_REFERENCES, check_limit
from sketchpgm.errors import InkError
from sketchpgm.ink import Part
from sketchpgm.io.formats.inkml_context import ContextResolver, TraceContext

_TAG_BY_PREDEFINED_ID = {
    "DefaultContext": "context",
    "DefaultTraceFormat": "traceFormat",
    "DefaultBrush": "brush",
    "DefaultCanvasTransform": "canvasTransform",
}

type PartTree = Part | list[PartTree]
"""Parts nested like their trace groups. A view's `from` and `to` are index paths into this."""


class InkmlDocument:
    """An index of the elements by id, and the context of each trace."""

    def __init__(self, root: Element) -> None:
        self._element_by_id = {name: Element(tag) for name, tag in _TAG_BY_PREDEFINED_ID.items()}
        self._index_elements(root)
        self._resolver = ContextResolver(self.find_element)
        self._reference_count = 0
        self.dangling_references: dict[str, None] = {}
        self.context_by_element: dict[Element, TraceContext] = {}
        self._assign_contexts(root, TraceContext())

    def find_element(self, reference: str) -> Element:
        """Return the element that `reference` names, with or without a leading `#`."""
        if (element := self._element_by_id.get(reference.removeprefix("#"))) is None:
            raise InkError(f"the reference {format_value(reference)} matches no id in the file")
        return element

    def find_view_target(self, view: Element) -> Element | None:
        """Return the element that `view` refers to. Record a reference that matches no id."""
        if not (reference := view.get("traceDataRef")):
            return None
        if (target := self._element_by_id.get(reference.removeprefix("#"))) is None:
            self.dangling_references[reference] = None
        return target

    def find_time_origin(self, context: TraceContext) -> float | None:
        """Return the time of the timestamp that the T channel's `respectTo` names, if any."""
        reference = context.all_channels.get("T", {}).get("respectTo")
        if reference is None:
            return None
        timestamp = self._element_by_id.get(reference.removeprefix("#"))
        return (
            context.time_origin
            if timestamp is None
            else self._resolver.resolve_timestamp(timestamp)
        )

    def count_references(self, count: int) -> None:
        """Add `count` to the resolved references. Nested views can multiply them exponentially."""
        self._reference_count += count
        check_limit(self._reference_count, MAX_REFERENCES, "references to traces")

    def _index_elements(self, parent: Element) -> None:
        for element in parent:
            if element.tag != "annotationXML":
                element_id = element.get("xml:id", element.get("id"))
                # Some corpora use one id for a trace and a group. Their views refer to the trace.
                if element_id is not None and (
                    element_id not in self._element_by_id or element.tag == "trace"
                ):
                    self._element_by_id[element_id] = element
                self._index_elements(element)

    def _assign_contexts(self, parent: Element, context: TraceContext) -> None:
        for element in parent:
            if element.tag in ("context", "inkSource", "traceFormat"):
                if parent.tag != "definitions":
                    context = self._resolver.apply_element(context, element)
            elif element.tag in ("trace", "traceGroup", "definitions"):
                reference = element.get("contextRef")
                base = self._resolver.resolve_reference(reference) if reference else context
                if not base.brush and context.brush:
                    base = replace(base, brush=context.brush)
                self.context_by_element[element] = self._resolver.apply_brush(base, element)
                self._assign_contexts(element, self.context_by_element[element])


def apply_view(view: Element, tree: PartTree) -> PartTree:
    """Return the slice of `tree` between the `from` and `to` attributes of `view`."""
    bounds = view.get("from", ""), view.get("to", "")
    try:
        first, last = ([int(i) for i in bound.split(":", MAX_DEPTH) if i] for bound in bounds)
        return _slice_part_tree(tree, first, last) if tree else tree
    except ValueError:
        raise InkError(
            f"from={format_value(bounds[0])} to={format_value(bounds[1])} is out of range for "
            f"{format_value(view.get('traceDataRef'))}"
        ) from None


def _slice_part_tree(tree: PartTree, first: list[int], last: list[int]) -> PartTree:
    """Return the slice between two index paths. Indices are 1-based and inclusive."""
    if not first and not last:
        return tree
    size = tree.stop - tree.start if isinstance(tree, Part) else len(tree)
    low, high = first[0] if first else 1, last[0] if last else size
    if not 1 <= low <= high <= size:
        raise ValueError
    if isinstance(tree, Part):
        return Part(tree.stroke, tree.start + low - 1, tree.start + high)
    return [
        _slice_part_tree(tree[i - 1], first[1:] if i == low else [], last[1:] if i == high else [])
        for i in range(low, high + 1)
    ]
