"""Handwriting as marks, in the style of the sketch's writer."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sketchpgm.datasets.handwriting import HandwritingStyle, sample_handwriting_style, write_text
from sketchpgm.datasets.pen.marks import Mark
from sketchpgm.datasets.pen.writer import WriterProfile, WriterRandom


class TextBlock(NamedTuple):
    """Handwriting whose bounding box is centred on the origin."""

    text: str
    paths: list[list[complex]]
    size: complex
    """The width and the height of the bounding box."""

    def build_marks(self, center: complex) -> list[Mark]:
        """Return the block's strokes, moved to `center`."""
        return [Mark([center + point for point in path], "text") for path in self.paths]


def build_text_block(text: str, height: float, rng: WriterRandom) -> TextBlock:
    """Write `text`, which may have several lines, with capitals about `height` high."""
    strokes = write_text(text, _get_writer_style(rng.writer), rng.create_array_rng())
    points = height * np.concatenate([stroke.points for stroke in strokes])
    low = complex(points.real.min(), points.imag.min())
    size = complex(points.real.max(), points.imag.max()) - low
    paths = [(height * stroke.points - low - size / 2).tolist() for stroke in strokes]
    # A mark needs two vertices, so a dot becomes a very short line.
    paths = [path if len(path) > 1 else [path[0], path[0] + 0.02j] for path in paths]
    return TextBlock(" ".join(text.split()), paths, size)


@lru_cache(1)
def _get_writer_style(writer: WriterProfile) -> HandwritingStyle:
    return sample_handwriting_style(np.random.default_rng(writer.get_seed("handwriting")))
