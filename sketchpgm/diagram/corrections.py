"""The parts of a user's corrections that concern the diagram: retyped texts and flip marks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sketchpgm.ink import InkObject
from sketchpgm.ink.marks import FLIPPED_KEY, get_mark, set_mark


def apply_corrections(
    objects: Sequence[InkObject], corrections: Sequence[InkObject]
) -> list[InkObject]:
    """Give the `text` and the flip mark of each correction to the object with its first point."""
    objects = list(objects)
    indices_by_stroke = defaultdict(list)
    for index, obj in enumerate(objects if corrections else ()):
        for stroke, start, stop in obj.parts:
            indices_by_stroke[stroke].append((start, stop, index))
    for correction in corrections:
        (stroke, point, _), is_flipped = correction.parts[0], get_mark(correction, FLIPPED_KEY)
        for start, stop, index in indices_by_stroke[stroke]:
            if start <= point < stop and (is_flipped or correction.text is not None):
                obj = objects[index]
                if correction.text is not None:
                    obj = replace(obj, text=correction.text, text_confidence=None)
                objects[index] = set_mark(obj, FLIPPED_KEY, is_flipped)
    return objects
