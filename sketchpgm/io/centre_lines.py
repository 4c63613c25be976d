"""The centre line of a pen stroke that an application exported as its filled outline.

Such an outline runs along one side of the stroke, round the tip and back along the other side, so
pairing the two sides recovers the stroke even where it crosses itself.
"""

import numpy as np

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm.io.shapes import compute_arc_lengths

MIN_RIBBON_ELONGATION = 6.5
"""Half the perimeter over the width: 3.1 for a disc, 4 for a square, 7.2 for a 5 by 1 bar."""
_SAMPLES_PER_WIDTH = 2
_MAX_SAMPLES = 40_000
_MAX_TIP_CANDIDATES = 12
_MAX_CHORD, _MAX_MEAN_CHORD = 7.0, 1.7
"""The distances between paired points that a stroke can have, in mean widths."""


def compute_signed_area(contour: ComplexArray) -> float:
    """Return the area of the polygon `contour`, positive if it runs clockwise on the page."""
    points = contour - contour[0]
    return float((points[:-1].conj() * points[1:]).imag.sum() / 2)


def measure_outline(contours: list[ComplexArray]) -> tuple[float, float]:
    """Return the mean width and the elongation of the area that closed `contours` enclose."""
    perimeter = sum(np.abs(np.diff(contour)).sum() for contour in contours)
    area = abs(sum(map(compute_signed_area, contours)))
    if not area > 1e-9 * perimeter**2:
        return 0.0, 0.0
    return 2 * area / perimeter, perimeter**2 / (4 * area)


def pair_outline_sides(contour: ComplexArray) -> ComplexArray | None:
    """Return the centre line of the closed `contour`, or None if it does not have two sides."""
    width, elongation = measure_outline([contour])
    if elongation < MIN_RIBBON_ELONGATION:
        return None
    lengths = compute_arc_lengths(contour)
    sample_count = int(min(_SAMPLES_PER_WIDTH * lengths[-1] / width, _MAX_SAMPLES))
    samples = np.interp(np.linspace(0, lengths[-1], sample_count, endpoint=False), lengths, contour)
    width = max(width, lengths[-1] / sample_count)
    best_cost, best_line = _MAX_MEAN_CHORD * width * sample_count, None
    tips = _find_tip_candidates(samples)
    for tip in tips:
        ring = np.roll(samples, -tip).tolist()
        if walk := _walk_sides([*ring, ring[0]], _MAX_CHORD * width, best_cost):
            best_cost, line = walk
            best_line = np.array(line)
    if best_line is None:
        return None
    # The outline overshoots each end of the stroke by the radius of the pen.
    trim = min(2 * _SAMPLES_PER_WIDTH - 1, (len(best_line) - 2) // 2)
    best_line = best_line[trim : len(best_line) - trim]
    best_line = np.append(best_line[: -1 : 2 * _SAMPLES_PER_WIDTH], best_line[-1])
    # Applications start the outline at the start of the stroke.
    is_reversed = abs(best_line[-1] - contour[0]) < abs(best_line[0] - contour[0])
    return best_line[::-1] if is_reversed else best_line


def _find_tip_candidates(samples: ComplexArray) -> list[int]:
    """Return the indices at which the outline folds back on itself most closely."""
    fold_widths = sum(
        np.abs(np.roll(samples, shift) - np.roll(samples, -shift))
        for shift in range(1, min(6 * _SAMPLES_PER_WIDTH, len(samples) // 4))
    )
    widths = np.asarray(fold_widths)
    is_minimum = (widths <= np.roll(widths, 1)) & (widths < np.roll(widths, -1))
    is_minimum &= widths < np.percentile(widths, 50)
    indices = np.flatnonzero(is_minimum)
    return indices[np.argsort(widths[indices])][:_MAX_TIP_CANDIDATES].tolist()


def _walk_sides(
    ring: list[complex], max_chord: float, max_cost: float
) -> tuple[float, list[complex]] | None:
    """Walk inwards from both ends of `ring`, always on the side that leaves the shorter chord.

    Return the total length and the midpoints of the chords, or None if they exceed a maximum.
    """
    left, right, cost, midpoints = 0, len(ring) - 1, 0.0, []
    while left < right:
        midpoints.append((ring[left] + ring[right]) / 2)
        left_chord = abs(ring[left + 1] - ring[right])
        right_chord = abs(ring[left] - ring[right - 1])
        if left_chord < right_chord:
            left, chord = left + 1, left_chord
        else:
            right, chord = right - 1, right_chord
        cost += chord
        if chord > max_chord or cost > max_cost:
            return None
    return cost, [*midpoints, ring[left]]
