"""A domain-independent simulator of a person drawing with a pen.

A domain describes a diagram as `Element`s, each drawn as one or more `Mark`s. Three stages turn
the marks into labelled ink::

    schedule = DrawingSchedule(rng)                      # 1. drawing order and interspersing
    schedule.append_marks(element, marks)
    strokes = join_into_strokes(schedule.finish_steps(), rng)  # 2. pen lifts
    sketch = render_sketch(strokes, rng)                 # 3. timed points and labels

`shapes`, `polygons` and `text` build common marks, and `vectors` has the geometry helpers.

Conventions
-----------
- A point is the complex number x + iy with y down, so multiplying by a unit number rotates it.
- The unit of length is the size of a small symbol: about 50 pixels of output.
- All randomness comes from one `WriterRandom`, so the ink depends on the order of its calls.
"""

from sketchpgm.datasets.pen.marks import (
    Annotation,
    DrawingStep,
    Element,
    Mark,
    MarkKind,
    StrokePlan,
)
from sketchpgm.datasets.pen.rendering import render_sketch
from sketchpgm.datasets.pen.schedule import DELAY_TO_END, DrawingSchedule
from sketchpgm.datasets.pen.strokes import estimate_primitive_count, join_into_strokes
from sketchpgm.datasets.pen.writer import WriterProfile, WriterRandom

__all__ = [
    "DELAY_TO_END",
    "Annotation",
    "DrawingSchedule",
    "DrawingStep",
    "Element",
    "Mark",
    "MarkKind",
    "StrokePlan",
    "WriterProfile",
    "WriterRandom",
    "estimate_primitive_count",
    "join_into_strokes",
    "render_sketch",
]
