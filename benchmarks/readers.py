"""The time of each file format's reader, as one sketch grows."""

import gzip
import io
import zipfile
from collections.abc import Callable
from functools import partial

import numpy as np
import orjson

import sketchpgm
from benchmarks.growth import MAX_COST_RATIO, SCALE_FACTORS
from benchmarks.reporting import Rows, format_duration, format_target
from benchmarks.timing import time_interleaved
from benchmarks.workload import Workload, tile_sketch
from sketchpgm import Sketch

type Polylines = list[list[list[float]]]
"""The x and y of each point of each stroke."""


def benchmark_readers(workload: Workload) -> Rows:
    """Time `sketchpgm.read` on the same ink in each format, at each scale factor."""
    sketches = [tile_sketch(workload.median_sketch, factor) for factor in SCALE_FACTORS]
    yield "Format", "Time per point", *(f"at {factor}x" for factor in SCALE_FACTORS[1:]), "Target"
    for name, (suffix, encode_ink) in FORMATS.items():
        tasks = {}
        for factor, sketch in zip(SCALE_FACTORS, sketches, strict=True):
            path = workload.working_directory / f"reader-{factor}{suffix}"
            if encode_ink:
                path.write_bytes(encode_ink(list_polylines(sketch)))
            else:
                sketchpgm.write(sketch, path)
            tasks[str(factor)] = partial(sketchpgm.read, path)
        assert tasks["1"]()[0].n_points == sketches[0].n_points, name
        times = time_interleaved(tasks, round_count=5, budget_seconds=0.5, is_warmed_up=True)
        ratios = [times[str(factor)] / factor / times["1"] for factor in SCALE_FACTORS[1:]]
        yield (
            name,
            format_duration(times["1"] / sketches[0].n_points),
            *(f"{ratio:.2f}x" for ratio in ratios),
            format_target(f"at most {MAX_COST_RATIO}x", max(ratios) <= MAX_COST_RATIO),
        )


def list_polylines(sketch: Sketch) -> Polylines:
    """Return the points of `sketch`, to two decimals."""
    return [np.column_stack((stroke.x, stroke.y)).round(2).tolist() for stroke in sketch.strokes]


def _format_elements(template: str, polylines: Polylines, separator: str = " ") -> str:
    texts = (separator.join(f"{x} {y}" for x, y in points) for points in polylines)
    return "\n".join(map(template.format, texts))


def _encode_svg(polylines: Polylines) -> bytes:
    paths = _format_elements('<path fill="none" stroke="black" d="M {}"/>', polylines, " L ")
    return f"<svg>{paths}</svg>".encode()


def _encode_xournal(polylines: Polylines) -> bytes:
    strokes = _format_elements('<stroke tool="pen" width="1.4">{}</stroke>', polylines)
    return gzip.compress(f"<xournal><page><layer>{strokes}</layer></page></xournal>".encode(), 1)


def _encode_mit(polylines: Polylines) -> bytes:
    points, shapes = [], []
    for index, polyline in enumerate(polylines):
        arguments = ""
        for x, y in polyline:
            arguments += f'<arg type="point">p{len(points)}</arg>'
            points.append(f'<point id="p{len(points)}" x="{x}" y="{y}" time="{len(points)}"/>')
        shapes.append(
            f'<shape type="substroke" id="u{index}">{arguments}</shape>'
            f'<shape type="stroke" id="s{index}"><arg type="substroke">u{index}</arg></shape>'
        )
    return "\n".join(["<sketch>", *points, *shapes, "</sketch>"]).encode()


def _encode_excalidraw(polylines: Polylines) -> bytes:
    elements = [{"type": "freedraw", "x": 0, "y": 0, "points": points} for points in polylines]
    return orjson.dumps({"type": "excalidraw", "elements": elements}, option=orjson.OPT_INDENT_2)


def _encode_tldraw(polylines: Polylines) -> bytes:
    shape = {"typeName": "shape", "type": "draw", "parentId": "page", "x": 0, "y": 0}
    records: list[dict] = [{"typeName": "page", "id": "page"}]
    for index, points in enumerate(polylines):
        segment = {"points": [{"x": x, "y": y, "z": 0.5} for x, y in points]}
        records.append(shape | {"id": f"shape:{index}", "props": {"segments": [segment]}})
    return orjson.dumps({"tldrawFileFormatVersion": 1, "records": records})


def _encode_rnote(polylines: Polylines) -> bytes:
    components = []
    for first, *rest in polylines:
        segments = [{"lineto": {"end": {"pos": point, "pressure": 0.5}}} for point in rest]
        path = {"start": {"pos": first, "pressure": 0.5}, "segments": segments}
        components.append({"value": {"brushstroke": {"path": path}}})
    order = [{"value": {"t": index}} for index in range(len(polylines))]
    snapshot = {"stroke_components": components, "chrono_components": order}
    return gzip.compress(orjson.dumps({"data": {"engine_snapshot": snapshot}}), 1)


def _encode_word(polylines: Polylines) -> bytes:
    """Store each stroke in an ink part of its own."""
    body = relationships = ""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for index, points in enumerate(polylines):
            ink = _format_elements("<ink><trace>{}</trace></ink>", [points], ",")
            archive.writestr(f"word/ink/{index}.xml", ink)
            body += f'<wp:anchor><w14:contentPart r:id="{index}"/></wp:anchor>'
            relationships += f'<Relationship Id="{index}" Target="ink/{index}.xml"/>'
        archive.writestr("word/document.xml", f"<w:document><w:p>{body}</w:p></w:document>")
        archive.writestr("word/_rels/document.xml.rels", f"<list>{relationships}</list>")
    return file.getvalue()


FORMATS: dict[str, tuple[str, Callable[[Polylines], bytes] | None]] = {
    "JSON Lines": (".jsonl", None),
    "CSV": (".csv", None),
    "InkML": (".inkml", None),
    "MIT sketch XML": (".xml", _encode_mit),
    "SVG": (".svg", _encode_svg),
    "Xournal++": (".xopp", _encode_xournal),
    "Excalidraw": (".excalidraw", _encode_excalidraw),
    "tldraw": (".tldr", _encode_tldraw),
    "Rnote": (".rnote", _encode_rnote),
    "Word": (".docx", _encode_word),
}
"""The suffix of each format, and its encoder unless `sketchpgm.write` has one."""
