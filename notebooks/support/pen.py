"""A pen simulator that converts ideal polylines to noisy, labelled strokes."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm import InkObject, Part, Sketch, Stroke
from sketchpgm.ink.parts import compute_stroke_offsets, is_interspersed

POINT_SPACING = 2.0


class LabelledStroke(NamedTuple):
    """A stroke of an object. Strokes with the same `label` and `object_id` form one object."""

    label: str
    object_id: Hashable
    stroke: Stroke


def simulate_stroke(vertices: ArrayLike, rng: np.random.Generator, noise: float) -> Stroke:
    """Sample a stroke through (N, 2) `vertices`, perturbed with standard deviation `noise`."""
    vertices = np.asarray(vertices, float)
    vertices = vertices + rng.normal(0, noise, vertices.shape)
    arc_lengths = np.append(0, np.hypot(*np.diff(vertices, axis=0).T).cumsum())
    sample_lengths = np.linspace(0, arc_lengths[-1], int(arc_lengths[-1] / POINT_SPACING) + 2)
    phases = rng.uniform(0, 2 * np.pi, (2, 1))
    tremor = 0.3 * noise * np.sin(sample_lengths / 11 + phases)
    points = np.array([np.interp(sample_lengths, arc_lengths, axis) for axis in vertices.T])
    return Stroke(*(points + tremor))


def assemble_sketch(labelled_strokes: Sequence[LabelledStroke], sketch_id: str) -> Sketch:
    """Build a labelled sketch from `labelled_strokes`, which are in drawing order."""
    parts_by_object: dict[tuple[str, Hashable], list[Part]] = {}
    for index, (label, object_id, stroke) in enumerate(labelled_strokes):
        parts_by_object.setdefault((label, object_id), []).append(Part(index, 0, len(stroke)))
    strokes = [labelled.stroke for labelled in labelled_strokes]
    offsets = compute_stroke_offsets(strokes).tolist()
    objects = [
        InkObject(label, tuple(parts), interspersed=is_interspersed(parts, offsets))
        for (label, _), parts in parts_by_object.items()
    ]
    return Sketch(strokes, objects, sketch_id)
