"""The reader of W3C InkML. Traces become strokes, and annotated trace groups become objects."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from xml.etree.ElementTree import Element

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray
from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.limits import (
    MAX_STROKES,
    check_depth,
    check_limit,
    check_point_count,
)
from sketchpgm.ink import InkObject, Part, Sketch, Stroke
from sketchpgm.io.erasure import select_points
from sketchpgm.io.formats.inkml_annotations import (
    LABEL_TYPES,
    assign_flowchart_relations,
    parse_annotation_fields,
    parse_annotations,
)
from sketchpgm.io.formats.inkml_context import TraceContext, parse_number
from sketchpgm.io.formats.inkml_document import InkmlDocument, PartTree, apply_view
from sketchpgm.io.formats.inkml_traces import decode_trace
from sketchpgm.io.label_overlap import resolve_label_overlaps
from sketchpgm.io.records import assign_object_fields, assign_sketch_fields
from sketchpgm.io.shapes import compute_bounds

_INK_TAGS = ("trace", "traceGroup", "traceView")


def read_inkml(root: Element, default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Yield each sketch with its location in the file.

    Every top-level trace group with a `sketch` annotation is one sketch, as `write_inkml` produces.
    All other ink forms one further sketch, with the id `default_id`.
    """
    document = InkmlDocument(root)
    for index, group in enumerate(filter(_is_sketch_group, root)):
        location = f"trace group {index}"
        with add_error_context(location):
            sketch_id = parse_annotations(group)["sketch"]
            sketch = _InkmlSketchBuilder(document).build_sketch(group, sketch_id)
        yield location, sketch
    root[:] = [element for element in root if not _is_sketch_group(element)]
    if (sketch := _InkmlSketchBuilder(document).build_sketch(root, default_id)).n_points:
        yield "", sketch
    if references := list(document.dangling_references):
        warnings.warn(
            f"{default_id}: ignored the views of traces that are not in the file: "
            f"{format_value(references)}",
            stacklevel=2,
        )


def read_ink_part(root: Element) -> tuple[list[Stroke], tuple[complex, complex]]:
    """Return the strokes of Office ink, in centimetres, and the bounds of all its traces."""
    builder = _InkmlSketchBuilder(InkmlDocument(root), length_unit="cm")
    strokes = builder.build_sketch(root, "").strokes
    points = [stroke.x + 1j * stroke.y for stroke in builder.decoded_strokes if len(stroke)]
    return strokes, compute_bounds(np.concatenate(points)) if points else (0j, 0j)


def _is_sketch_group(element: Element) -> bool:
    return element.tag == "traceGroup" and "sketch" in parse_annotations(element)


@dataclass(eq=False)
class _TraceChain:
    """A pen-down trace and its continuation traces, which together form one stroke."""

    first_trace: Element
    context: TraceContext
    points: list[str] = field(default_factory=list)

    time_offsets: list[tuple[float, int]] = field(default_factory=list)
    """The `timeOffset` and the point count of each trace."""

    def append_trace(self, trace: Element) -> None:
        text = (trace.text or "").replace("\n", " ")
        points = [point for point in text.split(",") if point.strip()]
        offset = self.time_offsets[-1][0] if self.time_offsets else 0.0
        if "timeOffset" in trace.attrib:
            offset = parse_number(trace.get("timeOffset"), "a timeOffset")
        self.points += points
        self.time_offsets.append((offset, len(points)))

    def compute_start_time(self) -> float:
        return self.context.time_origin + self.time_offsets[0][0]

    def find_ink_points(self, stroke: Stroke) -> BoolArray | None:
        """Return which points of the decoded `stroke` left ink, or None if all did.

        The tip switch channel, S, is removed from `stroke`.
        """
        is_indeterminate = self.first_trace.get("type") == "indeterminate"
        states = stroke.metadata.pop("S", None)
        if self.context.is_highlighter:
            return np.zeros(len(stroke), bool)
        if states is None and is_indeterminate:
            states = stroke.metadata.get("pressure")
        # A device without a tip switch can report it as always off.
        if states is None or not (is_indeterminate or any(states)):
            return None
        # An absent value of an intermittent channel repeats the previous one.
        filled_states: Iterator[float | None] = accumulate(
            states, lambda last, state: last if state is None else state
        )
        return np.array([state != 0 for state in filled_states])


class _InkmlSketchBuilder:
    """Builds one sketch from an element of `document`, by default in its first trace's unit."""

    def __init__(self, document: InkmlDocument, length_unit: str = "") -> None:
        self._length_unit = length_unit
        self.decoded_strokes: list[Stroke] = []
        """The strokes, including the points that left no ink."""
        self._document = document
        self._parts_by_element: dict[Element, PartTree] = {}
        self._masks: dict[int, BoolArray] = {}
        """The points to keep, for each stroke that is not all ink."""

    def build_sketch(self, container: Element, sketch_id: str) -> Sketch:
        traces = list(dict.fromkeys(self._find_traces(container, depth=0, visited=set())))
        strokes = self.decoded_strokes = self._build_strokes(traces)
        self._hide_unviewed_points(container, strokes)
        for group in _find_ink_descendants(container, "traceGroup"):
            self._assign_stroke_metadata(group, strokes)
        objects = dict(entry for child in container for entry in self._build_objects(child))
        assign_flowchart_relations(container, objects)
        sketch = Sketch(strokes, resolve_label_overlaps([*objects.values()], strokes), sketch_id)
        assign_sketch_fields(sketch, parse_annotation_fields(container, "sketch"))
        return select_points(sketch, self._masks)

    def _hide_unviewed_points(self, container: Element, strokes: list[Stroke]) -> None:
        """Of the traces that are only defined, keep the points that a view shows."""
        masks = {index: np.zeros(len(stroke), bool) for index, stroke in enumerate(strokes)}
        for trace in _find_ink_descendants(container, "trace"):
            if isinstance(part := self._parts_by_element.get(trace), Part):
                masks.pop(part.stroke, None)
        if not masks:
            return
        for stroke, start, stop in self._flatten_parts(self._resolve_parts(container, depth=0)):
            if stroke in masks:
                masks[stroke][start:stop] = True
        self._masks |= {index: mask & self._masks.get(index, True) for index, mask in masks.items()}

    def _assign_stroke_metadata(self, group: Element, strokes: list[Stroke]) -> None:
        """Apply the annotations of a group that `write_inkml` put around one trace."""
        if "stroke" in parse_annotations(group):
            for trace in group.findall("trace"):
                if isinstance(part := self._parts_by_element.get(trace), Part):
                    strokes[part.stroke].metadata |= parse_annotation_fields(group, "stroke")

    def _find_traces(
        self, container: Element, depth: int, visited: set[Element]
    ) -> Iterator[Element]:
        """Yield the pen-down traces in `container`, then those that its views refer to."""
        check_depth(depth)
        for trace in _find_ink_descendants(container, "trace"):
            if trace.get("type") != "penUp" and trace in self._document.context_by_element:
                yield trace
        for view in _find_ink_descendants(container, "traceView"):
            target = self._document.find_view_target(view)
            if target is not None and target not in visited:
                visited.add(target)
                yield from self._find_traces(target, depth + 1, visited)

    def _build_strokes(self, traces: list[Element]) -> list[Stroke]:
        """Decode `traces`, and record the part that each one becomes."""
        check_limit(len(traces), MAX_STROKES, "strokes in a sketch")
        check_point_count(sum((trace.text or "").count(",") + 1 for trace in traces))
        chains: list[_TraceChain] = []
        span_by_trace: dict[Element, tuple[_TraceChain, int, int]] = {}
        for trace in traces:
            is_continuation = trace.get("continuation") in ("middle", "end")
            reference = trace.get("priorRef") if is_continuation else None
            if reference and (prior := self._document.find_element(reference)) in span_by_trace:
                chain = span_by_trace[prior][0]
            else:
                chain = _TraceChain(trace, self._document.context_by_element[trace])
                chains.append(chain)
            start = len(chain.points)
            chain.append_trace(trace)
            span_by_trace[trace] = chain, start, len(chain.points)
        file_indices = {chain: index for index, chain in enumerate(chains)}
        chains = _sort_by_start_time(chains)
        stroke_indices = {chain: index for index, chain in enumerate(chains)}
        self._parts_by_element = {
            trace: Part(stroke_indices[chain], start, stop)
            for trace, (chain, start, stop) in span_by_trace.items()
        }

        length_unit = self._length_unit
        if not length_unit and chains and "X" in chains[0].context.channels:
            _, length_unit = chains[0].context.compute_channel_scale("X")
        strokes: list[Stroke] = []
        for chain in chains:
            with add_error_context(f"trace {file_indices[chain]}"):
                stroke = decode_trace(chain.points, chain.context, length_unit)
                if stroke.t is not None:
                    stroke.t += self._compute_time_shift(chain, chains[0])
                if (mask := chain.find_ink_points(stroke)) is not None:
                    self._masks[len(strokes)] = mask
            strokes.append(stroke)
        return strokes

    def _compute_time_shift(
        self, chain: _TraceChain, first_chain: _TraceChain
    ) -> FloatArray | float:
        """Return what to add to the T channel of `chain`, to count from the sketch's origin."""
        sketch_origin = self._document.find_time_origin(first_chain.context)
        if sketch_origin is None:
            sketch_origin = first_chain.context.time_origin
        if (origin := self._document.find_time_origin(chain.context)) is not None:
            return origin - sketch_origin
        # Without `respectTo`, T is relative to the start of its own trace.
        offsets, point_counts = zip(*chain.time_offsets, strict=True)
        return np.repeat(offsets, point_counts) + (chain.context.time_origin - sketch_origin)

    def _build_objects(self, group: Element) -> list[tuple[Element, InkObject]]:
        """Return each labelled or transcribed group in `group`, with its object."""
        if group.tag not in _INK_TAGS:
            return []
        nested = [entry for child in group for entry in self._build_objects(child)]
        annotations = parse_annotations(group)
        label_type = next(filter(annotations.get, LABEL_TYPES), "")
        text = annotations.get("transcription")
        if not label_type and not text:
            return nested
        # A group that contains objects, such as a corpus's "Segmentation", gets only the ink of
        # its leaf children.
        members = [group]
        if nested:
            members = [child for child in group if child.tag != "traceGroup" and len(child) == 0]
        ink_object = InkObject(annotations[label_type] if label_type else "text", ())
        with add_error_context(f"group {format_value(ink_object.label)}"):
            part_trees = [self._resolve_parts(member, depth=0) for member in members]
            ink_object.parts = tuple(self._flatten_parts(part_trees))
            if len(annotations) > bool(label_type):
                fields = parse_annotation_fields(group, label_type, "transcription")
                assign_object_fields(
                    ink_object, fields if text is None else fields | {"text": text}
                )
        return [(group, ink_object), *nested]

    def _resolve_parts(self, element: Element, depth: int) -> PartTree:
        check_depth(depth)
        if element not in self._parts_by_element:
            if (target := self._document.find_view_target(element)) is not None:
                tree = apply_view(element, self._resolve_parts(target, depth + 1))
            else:
                children = [child for child in element if child.tag in _INK_TAGS]
                tree = [self._resolve_parts(child, depth + 1) for child in children]
            self._document.count_references(len(tree) if isinstance(tree, list) else 0)
            self._parts_by_element[element] = tree
        return self._parts_by_element[element]

    def _flatten_parts(self, tree: PartTree) -> Iterator[Part]:
        stack = [tree]
        while stack:
            if isinstance(node := stack.pop(), Part):
                yield node
            else:
                self._document.count_references(len(node))
                stack += reversed(node)


def _find_ink_descendants(element: Element, tag: str) -> Iterator[Element]:
    """Yield as `element.iter(tag)` does, but skip definitions and annotations."""
    if element.tag == tag:
        yield element
    for child in element:
        if child.tag in _INK_TAGS:
            yield from _find_ink_descendants(child, tag)


def _sort_by_start_time(chains: list[_TraceChain]) -> list[_TraceChain]:
    """Sort `chains`, unless several with one time origin lack a `timeOffset`.

    Microsoft Office orders traces by word, and omits the `timeOffset` of only the first.
    """
    untimed_counts = Counter(
        chain.context.time_origin
        for chain in chains
        if "timeOffset" not in chain.first_trace.attrib
    )
    if max(untimed_counts.values(), default=0) > 1:
        return chains
    return sorted(chains, key=_TraceChain.compute_start_time)
