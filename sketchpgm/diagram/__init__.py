"""From labelled objects to a diagram, and what can be computed from one."""

from collections.abc import Sequence
from dataclasses import replace

from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.ink import InkObject, Sketch


def complete_result(
    sketch: Sketch,
    objects: list[InkObject],
    config: DiagramConfig | None,
    corrections: Sequence[InkObject],
) -> Sketch:
    """Return `sketch` with recognised `objects` and, if there is a `config`, their structure."""
    result = replace(sketch, objects=objects, domain=None, problems=())
    if config is None:
        return result
    # Imported here, so that a model with no diagram does not load the text reader.
    from sketchpgm.diagram.structure import build_diagram

    return build_diagram(result, config, corrections)
