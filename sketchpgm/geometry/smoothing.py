"""Estimate a digitiser's noise from the ink, and smooth the strokes by that amount."""

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm.geometry.points import Points, compute_stroke_diagonals

# Standard deviations of the noise, in units of the sketch's scale.
_NEGLIGIBLE_NOISE = 0.006  # about that of rounding to pixels
_MAX_NOISE = 0.08  # a larger estimate comes from the corners of sparsely sampled strokes

_MIN_WINDOW_COUNT = 30
_MEDIAN_FOURTH_DIFFERENCE = 0.6745 * 70**0.5  # absolute, for white noise of unit variance
_MAX_DISPLACEMENT = 2.5  # in standard deviations of the noise
_PASS_COUNT = 6
_MIN_MERGED_STEP_RATIO = 2.5  # to the longer of the adjacent steps
_MIN_MERGED_LENGTH_FRACTION = 0.25


def estimate_noise(points: Points) -> float:
    """Estimate the standard deviation of the noise in each coordinate.

    The fourth difference of a smooth trajectory is near zero, so its median measures the noise.
    Noise has components along and across the stroke, whereas a zigzag has only the second and a
    change of speed only the first, so the smaller estimate counts.

    Parameters
    ----------
    points : Points

    Returns
    -------
    float
        In the units of `points`; 0 if there are too few points.
    """
    sizes = np.diff(points.offsets)
    sizes = sizes[sizes > 0]
    if len(points.xy) < _MIN_WINDOW_COUNT:
        return 0.0
    # Small strokes are mostly handwriting, whose tight curves resemble noise.
    diagonals = compute_stroke_diagonals(points)
    is_large = np.repeat(diagonals >= min(1.0, diagonals.max()), sizes)
    stroke = np.repeat(np.arange(len(sizes)), sizes)
    z = np.ascontiguousarray(points.xy).view(np.complex128)[:, 0]
    chords = z[4:] - z[:-4]
    is_window = (stroke[4:] == stroke[:-4]) & is_large[4:] & (chords != 0)
    if np.count_nonzero(is_window) < _MIN_WINDOW_COUNT:
        return 0.0
    chords = chords[is_window]
    differences = np.diff(z, 4)[is_window] * chords.conj()
    lengths = np.sqrt(chords.real**2 + chords.imag**2)
    middle = len(differences) // 2
    along, across = (
        np.partition(np.abs(part) / lengths, middle)[middle]
        for part in (differences.real, differences.imag)
    )
    return float(min(along, across)) / _MEDIAN_FOURTH_DIFFERENCE


def smooth_points(points: Points) -> Points:
    """Smooth each stroke, moving no point farther than the noise explains.

    The bound on the displacement preserves corners.

    Parameters
    ----------
    points : Points
        Normalised points. They are not modified.

    Returns
    -------
    Points
        The same number of points; `points` itself if the noise is negligible.
    """
    noise = estimate_noise(points)
    if not _NEGLIGIBLE_NOISE < noise < _MAX_NOISE or _is_simplified(points):
        return points
    radius = _MAX_DISPLACEMENT * (noise**2 - _NEGLIGIBLE_NOISE**2) ** 0.5
    smoothed = points.xy.copy()
    _smooth_strokes(points.xy, points.offsets, radius, smoothed)
    return points._replace(xy=smoothed)


def _is_simplified(points: Points) -> bool:
    """Return whether an exporter has merged collinear steps, as Cairo's SVG output does.

    The remaining vertices are all corners, which resemble noise. A pen's speed is continuous, so
    a step that is much longer than both of its neighbours is a merged one.
    """
    stroke = np.repeat(np.arange(len(points.offsets) - 1), np.diff(points.offsets))
    steps = np.hypot(*np.diff(points.xy, axis=0).T)
    is_interior = stroke[3:] == stroke[:-3]
    lengths, neighbours = steps[1:-1][is_interior], np.maximum(steps[2:], steps[:-2])[is_interior]
    merged_length = lengths[lengths > _MIN_MERGED_STEP_RATIO * neighbours].sum()
    return bool(merged_length > _MIN_MERGED_LENGTH_FRACTION * lengths.sum())


@compile_kernel
def _smooth_strokes(xy: FloatArray, offsets: IntArray, radius: float, smoothed: FloatArray) -> None:
    """Apply the kernel [1, 2, 1] / 4 to `smoothed`, keeping it within `radius` of `xy`."""
    for stroke in range(len(offsets) - 1):
        first, last = offsets[stroke], offsets[stroke + 1] - 1
        if last - first < 2:
            continue
        for _ in range(_PASS_COUNT):
            previous_x, previous_y = smoothed[first, 0], smoothed[first, 1]
            for i in range(first, last + 1):
                x, y, following = smoothed[i, 0], smoothed[i, 1], min(i + 1, last)
                dx = (previous_x + 2 * x + smoothed[following, 0]) / 4 - xy[i, 0]
                dy = (previous_y + 2 * y + smoothed[following, 1]) / 4 - xy[i, 1]
                gain = radius / max(np.sqrt(dx * dx + dy * dy), radius)
                smoothed[i, 0], smoothed[i, 1] = xy[i, 0] + gain * dx, xy[i, 1] + gain * dy
                previous_x, previous_y = x, y
