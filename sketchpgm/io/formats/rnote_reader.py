"""The reader of Rnote documents, from version 0.6. The whole canvas is one sketch."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.limits import check_point_count
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch
from sketchpgm.io.page import (
    WHITE,
    Page,
    build_page_sketches,
    estimate_text_size,
    report_malformed_data,
)
from sketchpgm.io.shapes import (
    build_arrowhead,
    build_outline,
    convert_to_points,
    sample_bezier,
    transform_points,
)

_CONTROL_POINT_KEYS = ("cp", "cp1", "cp2")
_ARROWHEAD_ANGLE = 3 * math.pi / 16


def read_rnote(document: dict[str, Any], default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Yield the sketch of the parsed `document`, if it has strokes."""
    with report_malformed_data("Rnote document"):
        if "engine_snapshot" not in document["data"]:
            raise InkError("the format is older than Rnote 0.6; open the file and save it again")
        snapshot = document["data"]["engine_snapshot"]
        settings = snapshot.get("document", {})
        background = settings.get("config", settings).get("background", {})
        page = Page(_format_color(background.get("color")) or WHITE)
        slots = zip(snapshot["stroke_components"], snapshot["chrono_components"], strict=False)
        entries = [
            (chrono["value"] or {}, index, component["value"])
            for index, (component, chrono) in enumerate(slots)
            if component["value"]
        ]
        for chrono, index, component in sorted(entries, key=lambda entry: entry[0].get("t", 0)):
            if chrono.get("layer") not in ("highlighter", "Highlighter"):
                with report_malformed_data(f"stroke component {index}"):
                    _paint_component(page, component)
    return build_page_sketches([page], 1, default_id)


def _paint_component(page: Page, component: dict[str, Any]) -> None:
    if brush := component.get("brushstroke"):
        points, pressure = _sample_pen_path(brush["path"])
        page.add_stroke(points, pressure=pressure, **_parse_style(brush))
    elif shape := component.get("shapestroke"):
        style = _parse_style(shape)
        ((kind, geometry),) = shape["shape"].items()
        points = _sample_shape(kind, geometry)
        page.add_stroke(points, **style)
        if kind == "arrow":
            length = 10 * (1 + 0.18 * (style["width"] or 0))
            page.add_stroke(build_arrowhead(points, length, _ARROWHEAD_ANGLE), **style)
    elif text := component.get("textstroke"):
        size = estimate_text_size(text["text"], text.get("text_style", {}).get("font_size", 32))
        page.add_text(
            text["text"], _apply_affine(build_outline("rectangle", size.real, size.imag), text)
        )
    else:
        page.unknown_types.update(component)


def _sample_pen_path(path: dict[str, Any]) -> tuple[ComplexArray, list[float]]:
    points, pressures = [complex(*path["start"]["pos"])], [path["start"].get("pressure", 0.5)]
    for entry in path["segments"]:
        (segment,) = entry.values()
        samples = [complex(*segment["end"]["pos"])]
        if controls := [complex(*segment[key]) for key in _CONTROL_POINT_KEYS if key in segment]:
            samples = sample_bezier([points[-1], *controls, *samples], step=4)[1:].tolist()
        points += samples
        pressures += [segment["end"].get("pressure", 0.5)] * len(samples)
        check_point_count(len(points))
    return np.array(points), pressures


def _sample_shape(kind: str, geometry: dict[str, Any]) -> ComplexArray:
    if kind in ("rect", "ellipse"):
        x, y = geometry["cuboid"]["half_extents"] if kind == "rect" else geometry["radii"]
        outline = build_outline("rectangle" if kind == "rect" else kind, 2 * x, 2 * y)
        return _apply_affine(outline - complex(x, y), geometry)
    if kind in ("polyline", "polygon"):
        points = convert_to_points([geometry["start"], *geometry["path"]])
        return np.append(points, points[0]) if kind == "polygon" else points
    if kind not in ("line", "arrow", "quadbez", "cubbez"):
        raise InkError(f"unknown shape {format_value(kind)}")
    keys = ("start", *_CONTROL_POINT_KEYS, "end", "tip")
    points = convert_to_points([geometry[key] for key in keys if key in geometry])
    return sample_bezier(points) if len(points) > 2 else points


def _apply_affine(points: ComplexArray, owner: dict[str, Any]) -> ComplexArray:
    """Apply a column-major matrix: 3 by 3 in "transform", or 2 by 3 from Rnote 0.15."""
    columns = np.array(owner.get("transform", owner)["affine"], np.float64).reshape(3, -1)
    return transform_points(points, columns[:, :2].ravel().tolist())


def _parse_style(stroke: dict[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = next(iter(stroke.get("style", {}).values()), {})
    width = options.get("stroke_width")
    return {"color": _format_color(options.get("stroke_color")), "width": width and float(width)}


def _format_color(color: dict[str, float] | None) -> str | None:
    return "#" + "".join(f"{round(255 * color[key]):02x}" for key in "rgb") if color else None
