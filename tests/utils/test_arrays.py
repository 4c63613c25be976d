"""Index arithmetic."""

import numpy as np
import pytest

from sketchpgm._utils.arrays import expand_ranges


@pytest.mark.parametrize("range_count", [0, 1, 50])
def test_expand_ranges_matches_python_ranges(range_count):
    rng = np.random.default_rng(0)
    starts = rng.integers(-5, 20, range_count)
    stops = starts + rng.integers(0, 4, range_count)
    expected = [(i, value) for i in range(range_count) for value in range(starts[i], stops[i])]
    assert list(zip(*expand_ranges(starts, stops), strict=True)) == expected
