import numpy as np
import pytest
from pen import make_sketch

from sketchpgm.geometry.outline import build_outline
from sketchpgm.geometry.segmentation import segment_strokes


@pytest.fixture
def make_outline():
    """Return a function that builds the outline of strokes, by default unscaled and unsplit."""

    def build_stroke_outline(*strokes, tolerance=np.inf, scale=1.0):
        return build_outline(segment_strokes(make_sketch(*strokes), tolerance, scale))

    return build_stroke_outline
