"""Render stroke plans as a labelled sketch."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import pairwise, zip_longest

from sketchpgm.datasets.pen.dynamics import PenSimulator
from sketchpgm.datasets.pen.marks import Annotation, Element, StrokePlan
from sketchpgm.datasets.pen.writer import WriterRandom
from sketchpgm.ink import InkObject, Part, Sketch


def render_sketch(
    plans: list[StrokePlan],
    rng: WriterRandom,
    object_keys: Mapping[Element, Hashable] | None = None,
    annotations: Mapping[Element, Annotation] | None = None,
    resolution: float = 1.0,
) -> Sketch:
    """Simulate the pen on every stroke, and assign each point to an object.

    Parameters
    ----------
    plans : list of StrokePlan
        The strokes in drawing order, as `join_into_strokes` returns them.
    rng : WriterRandom
    object_keys : mapping from Element to hashable, optional
        Elements with equal labels and equal keys form one object, such as the wire segments of a
        net. An element without a key is an object by itself.
    annotations : mapping from Element to Annotation, optional
        The true connections and text, which are copied to the elements' objects.
    resolution : float
        Multiplies the digitiser's resolution, which is about 50 pixels per unit.

    Returns
    -------
    Sketch
        One stroke for each plan. The objects are ordered by their first point, and every point
        belongs to exactly one of them. An element too short to receive a point has no object.
    """
    pen = PenSimulator(rng, resolution)
    object_keys = object_keys or {}

    def get_object_id(element: Element) -> tuple[str, Hashable]:
        return element.label, object_keys.get(element, element)

    strokes = []
    parts_by_object: dict[tuple[str, Hashable], list[Part]] = {}
    for stroke_index, (plan, next_plan) in enumerate(zip_longest(plans, plans[1:])):
        stroke, stop_indices = pen.draw_stroke(plan, next_plan[0] if next_plan else None)
        strokes.append(stroke)
        for (_, element), (start, stop) in zip(plan, pairwise([0, *stop_indices]), strict=True):
            if start == stop:
                continue
            parts = parts_by_object.setdefault(get_object_id(element), [])
            if parts and (parts[-1].stroke, parts[-1].stop) == (stroke_index, start):
                start = parts.pop().start
            parts.append(Part(stroke_index, start, stop))
    objects = [InkObject(label, tuple(parts)) for (label, _), parts in parts_by_object.items()]
    indices = {object_id: index for index, object_id in enumerate(parts_by_object)}

    def find_index(element: Element | None) -> int | None:
        return None if element is None else indices.get(get_object_id(element))

    for element, annotation in (annotations or {}).items():
        if (index := find_index(element)) is not None:
            objects[index] = replace(
                objects[index],
                terminals=annotation.terminals,
                variant=annotation.variant,
                net=annotation.net,
                source=find_index(annotation.source),
                target=find_index(annotation.target),
                text=annotation.text,
                attached_to=find_index(annotation.attached_to),
            )
    return Sketch(strokes, objects)
