"""The reader of MIT sketch XML, in which shapes refer to points and other shapes by id."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.limits import check_point_count
from sketchpgm.errors import InkError
from sketchpgm.ink import InkObject, Part, Sketch, Stroke
from sketchpgm.ink.parts import merge_parts
from sketchpgm.io.arrays import convert_to_stroke
from sketchpgm.io.label_overlap import resolve_label_overlaps
from sketchpgm.io.streams import read_file_bytes

_INK_TYPES = ("point", "substroke", "stroke")


def read_mit_xml(root: Element, default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Yield the file's sketch, with an empty location, if it has strokes."""
    if (sketch := _MitSketchBuilder(root).build_sketch(default_id)).strokes:
        yield "", sketch


def restore_point_order(sketch: Sketch, drs_path: Path) -> Sketch:
    """Return `sketch` with each stroke's points in the order of the recording `drs_path`.

    The XML files can swap points that have equal timestamps; the `.drs` files do not.
    """
    stroke_by_key = {}
    with add_error_context(drs_path):
        lines = read_file_bytes(drs_path).decode("latin-1").splitlines()
        for line_number, line in enumerate(lines, 1):
            if line.lstrip().startswith("{"):
                points = [point.split() for point in re.findall(r"\(([^()]*)\)", line)]
                with add_error_context(f"line {line_number}"):
                    stroke = convert_to_stroke(points)
                stroke_by_key[_compute_stroke_key(stroke)] = stroke
    strokes = [stroke_by_key.get(_compute_stroke_key(stroke), stroke) for stroke in sketch.strokes]
    return replace(sketch, strokes=strokes)


def _compute_stroke_key(stroke: Stroke) -> tuple[float, ...]:
    """Return a key that does not depend on the order of the points."""
    times = stroke.x if stroke.t is None else stroke.t
    return len(times), np.min(times, initial=np.inf), np.max(times, initial=-np.inf)


def _get_element_id(element: Element) -> str:
    return element.get("id", "").strip()


def _get_element_type(element: Element) -> str:
    return element.get("type", "").strip().lower()


def _list_argument_ids(shape: Element, *types: str) -> list[str]:
    return [
        (argument.text or "").strip()
        for argument in shape.findall("arg")
        if _get_element_type(argument) in types
    ]


def _parse_point(element: Element) -> tuple[float, ...]:
    try:
        x, y, time = element.attrib["x"], element.attrib["y"], element.get("time")
        return (float(x), float(y)) if time is None else (float(x), float(y), float(time))
    except KeyError, ValueError:
        raise InkError(
            f"point {format_value(element.get('id'))}: x, y and time must be numbers"
        ) from None


def _parse_pressure(point: Element) -> float | None:
    try:
        return float(point.attrib["pressure"])
    except ValueError:
        return None


def _build_reference_error(shape: Element, missing_id: str) -> InkError:
    return InkError(
        f"shape {format_value(shape.get('id'))} refers to {format_value(missing_id)}, "
        "which is not in the file"
    )


class _MitSketchBuilder:
    """Builds the sketch of one document."""

    def __init__(self, root: Element) -> None:
        self._points = {_get_element_id(point): _parse_point(point) for point in root.iter("point")}
        self._pressures = {
            _get_element_id(point): _parse_pressure(point)
            for point in root.iterfind(".//point[@pressure]")
        }
        self._has_times = all(len(point) == 3 for point in self._points.values())
        self._shapes = list(root.iter("shape"))
        self._colors = {_get_element_id(shape): shape.get("color") for shape in self._shapes}
        self._point_ids_by_substroke = {
            _get_element_id(shape): self._list_point_ids(shape)
            for shape in self._shapes
            if _get_element_type(shape) == "substroke"
        }
        self._parts_by_shape: dict[str, list[Part]] = {}
        """The parts of each stroke and substroke, by id."""
        self._indices_by_point: dict[str, tuple[int, int]] = {}
        """The stroke index and point index of each point, by id."""

    def build_sketch(self, sketch_id: str) -> Sketch:
        strokes = self._build_strokes()
        objects = [
            InkObject(shape.get("type", "").strip(), self._collect_shape_parts(shape))
            for shape in self._shapes
            if _get_element_type(shape) not in ("", *_INK_TYPES)
        ]
        objects = resolve_label_overlaps(objects, strokes)
        return Sketch(strokes, sorted(objects, key=lambda ink_object: ink_object.parts), sketch_id)

    def _list_point_ids(self, shape: Element) -> list[str]:
        point_ids = _list_argument_ids(shape, "point")
        if missing_ids := [point_id for point_id in point_ids if point_id not in self._points]:
            raise _build_reference_error(shape, missing_ids[0])
        return point_ids

    def _list_substrokes(self, stroke: Element) -> list[tuple[str, list[str]]]:
        """Return the id and the point ids of each non-empty substroke, in time order."""
        if point_ids := self._list_point_ids(stroke):
            return [("", point_ids)]
        try:
            substrokes = [
                (substroke_id, point_ids)
                for substroke_id in _list_argument_ids(stroke, "substroke")
                if (point_ids := self._point_ids_by_substroke[substroke_id])
            ]
        except KeyError as error:
            raise _build_reference_error(stroke, error.args[0]) from None
        return sorted(substrokes, key=lambda substroke: self._get_time_range(substroke[1]))

    def _get_time_range(self, point_ids: list[str]) -> tuple[float, float]:
        if not self._has_times:
            return 0, 0
        return self._points[point_ids[0]][2], self._points[point_ids[-1]][2]

    def _build_strokes(self) -> list[Stroke]:
        """Return the strokes in time order, and record the location of every shape and point."""
        entries = [
            (_get_element_id(shape), substrokes)
            for shape in self._shapes
            if _get_element_type(shape) == "stroke" and (substrokes := self._list_substrokes(shape))
        ]
        id_lists = [point_ids for _, substrokes in entries for _, point_ids in substrokes]
        check_point_count(sum(map(len, id_lists)))
        used_point_ids = {point_id for point_ids in id_lists for point_id in point_ids}
        # A substroke that belongs to no stroke becomes a stroke.
        entries += [
            ("", [(substroke_id, point_ids)])
            for substroke_id, point_ids in self._point_ids_by_substroke.items()
            if point_ids and used_point_ids.isdisjoint(point_ids)
        ]
        entries.sort(key=lambda entry: self._get_time_range(entry[1][0][1])[0])

        strokes = []
        channel_count = 3 if self._has_times else 2
        for index, (stroke_id, substrokes) in enumerate(entries):
            points: list[tuple[float, ...]] = []
            for substroke_id, point_ids in substrokes:
                start = len(points)
                self._parts_by_shape[substroke_id] = [Part(index, start, start + len(point_ids))]
                self._indices_by_point |= {
                    point_id: (index, i) for i, point_id in enumerate(point_ids, start)
                }
                points += [self._points[point_id][:channel_count] for point_id in point_ids]
            self._parts_by_shape[stroke_id] = [Part(index, 0, len(points))]
            strokes.append(convert_to_stroke(points))
            pressures = [self._pressures.get(point_id) for _, ids in substrokes for point_id in ids]
            if pressures.count(None) < len(pressures):
                strokes[-1].metadata["pressure"] = pressures
            if color := self._colors.get(stroke_id):
                strokes[-1].metadata["color"] = color
        # Older files list a stroke's points directly, and use substrokes only for labelling.
        for substroke_id, point_ids in self._point_ids_by_substroke.items():
            if substroke_id not in self._parts_by_shape:
                parts = [
                    part
                    for point_id in point_ids
                    if point_id in self._indices_by_point
                    for part in self._get_parts(point_id)
                ]
                self._parts_by_shape[substroke_id] = list(merge_parts(parts))
        return strokes

    def _get_parts(self, element_id: str) -> list[Part]:
        """Return the parts of the stroke, substroke or point with `element_id`."""
        if element_id in self._parts_by_shape:
            return self._parts_by_shape[element_id]
        stroke_index, point_index = self._indices_by_point[element_id]
        return [Part(stroke_index, point_index, point_index + 1)]

    def _collect_shape_parts(self, shape: Element) -> tuple[Part, ...]:
        element_ids = dict.fromkeys(_list_argument_ids(shape, *_INK_TYPES))
        try:
            parts = [part for element_id in element_ids for part in self._get_parts(element_id)]
        except KeyError as error:
            raise _build_reference_error(shape, error.args[0]) from None
        return merge_parts(parts)
