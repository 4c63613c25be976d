"""Generated handwriting: several ways to write each character, printed and joined."""

from sketchpgm.datasets.handwriting.glyphs import load_glyphs
from sketchpgm.datasets.handwriting.lettering import (
    HandwritingStyle,
    TextStroke,
    sample_handwriting_style,
    write_text,
)

__all__ = [
    "HandwritingStyle",
    "TextStroke",
    "load_glyphs",
    "sample_handwriting_style",
    "write_text",
]
