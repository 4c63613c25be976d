import numpy as np
import pytest

from sketchpgm import Sketch, Stroke
from sketchpgm.geometry.neighbors import (
    SEARCH_RADIUS,
    SPATIAL_NEIGHBOR_COUNT,
    TEMPORAL_NEIGHBOR_COUNT,
    find_neighbors,
)
from sketchpgm.geometry.outline import build_outline
from sketchpgm.geometry.segmentation import segment_strokes


@pytest.mark.parametrize("seed", range(5))
def test_grid_search_equals_brute_force(seed):
    dots = np.random.default_rng(seed).uniform(-8, 8, (150, 2))
    sketch = Sketch([Stroke([x], [y]) for x, y in dots])
    expected = set()
    for i, dot in enumerate(dots):
        distances = np.hypot(*(dots - dot).T)
        spatial = [
            j
            for j in distances.argsort()
            if abs(i - j) > TEMPORAL_NEIGHBOR_COUNT and distances[j] < SEARCH_RADIUS
        ]
        temporal = range(max(i - TEMPORAL_NEIGHBOR_COUNT, 0), i)
        for j in [*spatial[:SPATIAL_NEIGHBOR_COUNT], *temporal]:
            expected |= {(i, j), (j, i)}

    _, source, target = find_neighbors(build_outline(segment_strokes(sketch, scale=1.0)))

    assert list(zip(source, target, strict=True)) == sorted(expected)
