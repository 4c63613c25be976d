"""The ink data types, their validation, and arithmetic on the parts of strokes."""

from sketchpgm.ink.sketch import UNKNOWN_LABEL, InkObject, Part, Problem, Sketch, Stroke, TypedText
from sketchpgm.ink.validation import validate

__all__ = [
    "UNKNOWN_LABEL",
    "InkObject",
    "Part",
    "Problem",
    "Sketch",
    "Stroke",
    "TypedText",
    "validate",
]
