"""From labelled objects to a diagram: nets, terminals, arrows' ends, text and problems."""

from collections.abc import Sequence
from dataclasses import replace

from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.config.diagram_loading import DiagramSource, resolve_diagram_config
from sketchpgm.diagram.assembly import assemble_diagram, copy_without_structure
from sketchpgm.diagram.corrections import apply_corrections
from sketchpgm.diagram.page import build_page
from sketchpgm.diagram.tracing import Doubt, trace_page
from sketchpgm.diagram.transcription import read_texts
from sketchpgm.ink import InkObject, Problem, Sketch, validate


def infer_structure(sketch: Sketch, domain: DiagramSource | None = None) -> Sketch:
    """Find what is connected to what in a sketch whose objects are given, and read its text.

    Parameters
    ----------
    sketch : Sketch
        Its objects' connections are ignored. A `text` that is already set is kept.
    domain : str, path, dict or DiagramConfig, optional
        "analog", "logic", "flowcharts", or the roles of your own classes. By default, the built-in
        domain that best matches the labels.

    Returns
    -------
    Sketch
        A copy with `terminals`, `net`, `source`, `target`, `text`, `attached_to` and `problems`.
        Objects keep their indices. A wire that lies on several nets is split, and its further
        pieces are appended.

    Raises
    ------
    InkError
        If the sketch is invalid.
    ConfigError
        If `domain` is unknown or invalid.
    """
    validate(sketch)
    return build_diagram(sketch, resolve_diagram_config(sketch, domain))


def build_diagram(
    sketch: Sketch, config: DiagramConfig, corrections: Sequence[InkObject] = ()
) -> Sketch:
    """Do the work of `infer_structure` on a valid sketch.

    The `text` and the flip mark of a correction apply to the object that has its first point.
    """
    sketch = replace(sketch, objects=apply_corrections(sketch.objects, corrections))
    page = build_page(sketch.strokes, dict(enumerate(sketch.objects)), config)
    for key, (_, x, y, width, height, _) in enumerate(sketch.typed_texts, len(sketch.objects)):
        page.text_boxes[key] = complex(x, y) / page.unit, complex(x + width, y + height) / page.unit
    tracing = trace_page(page)
    if isinstance(tracing, Doubt):
        problem = Problem("doubtful_connection", tracing.message, *tracing.position)
        objects = list(map(copy_without_structure, sketch.objects))
        return replace(sketch, objects=objects, domain=config.name, problems=(problem,))
    read_texts(page, tracing.readings)
    keys = range(len(sketch.objects) + len(sketch.typed_texts))
    return assemble_diagram(sketch, config, tracing, keys, page.unit)
