"""A small labelled sketch, and helpers that convert sketches to comparable lists."""

from sketchpgm.ink import InkObject, Part, Sketch, Stroke


def make_example_sketch(sketch_id="a-1", label="resistor"):
    """Return a sketch with a shared stroke, an interspersed object and an unlabelled point."""
    strokes = [
        Stroke([0.5, 5, 9, 1400.25], [0, -3.5, 4, 0], [0, 10, 20, 30]),
        Stroke([1, 2, 3], [7, 8, 9], [40, 50, 60]),
        Stroke([5, 6], [5, 6], [70, 80]),
    ]
    objects = [
        InkObject("wire", (Part(0, 0, 2),)),
        InkObject(label, (Part(0, 2, 4), Part(2, 0, 2)), 0.75, interspersed=True),
        InkObject("and gate", (Part(1, 0, 2),)),
    ]
    return Sketch(strokes, objects, sketch_id, "w01")


def list_points(sketch):
    """Return each stroke as a list of (x, y), rounded to six decimals."""
    return [
        list(zip(stroke.x.round(6).tolist(), stroke.y.round(6).tolist(), strict=True))
        for stroke in sketch.strokes
    ]


def list_labels(sketch):
    """Return each object as (label, parts)."""
    return [
        (ink_object.label, [tuple(part) for part in ink_object.parts])
        for ink_object in sketch.objects
    ]
