"""Polygons, in the stroke orders that people use for boxes, diamonds and triangles."""

from itertools import pairwise

from sketchpgm.datasets.pen.marks import Mark
from sketchpgm.datasets.pen.shapes import build_arc, orient_path
from sketchpgm.datasets.pen.writer import WriterRandom


def build_polygon(corners: list[complex], rng: WriterRandom, habit_prefix: str) -> list[Mark]:
    """Return the outline through `corners`, in one stroke or in several.

    Parameters
    ----------
    corners : list of complex
        Anticlockwise on the page, starting at the top left.
    rng : WriterRandom
    habit_prefix : str
        Names the kind of figure. A writer draws figures of one kind alike.
    """
    size = min(abs(end - start) for start, end in pairwise(corners))
    corners = [corner + rng.sample_offset(0.035 * size) for corner in corners]
    is_continuous = rng.sample_habit(f"{habit_prefix} round the outline", 0.3)
    if is_continuous:
        if rng.sample_habit(f"{habit_prefix} clockwise", 0.3):
            corners = corners[:1] + corners[:0:-1]
        sides = [list(side) for side in pairwise([*corners, corners[0]])]
    else:
        sides = _order_sides(
            [list(side) for side in pairwise([*corners, corners[0]])], rng, habit_prefix
        )

    paths: list[list[complex]] = []
    previous_end = None
    for start, end in sides:
        join_habit = ("round corners", 0.8) if is_continuous else ("at corners", 0.5)
        is_joined = start == previous_end and rng.sample_habit(
            f"{habit_prefix} {join_habit[0]}", join_habit[1]
        )
        bulge = rng.gauss(0, 0.025) * min(1, 1.5 / abs(end - start))
        previous_end = end
        if is_joined:
            paths[-1] += build_arc(start, end, bulge)[1:]
        else:
            paths.append(build_arc(start, end, bulge))
    for path in paths:
        for end_index, neighbor in ((0, 1), (-1, -2)):
            inward = path[neighbor] - path[end_index]
            shortfall = min(rng.sample_normal("corner gaps", 0.04, 0.07) * size, 0.8 * abs(inward))
            path[end_index] += inward / abs(inward) * shortfall + rng.sample_offset(0.02 * size)
    return [Mark(path, "outline") for path in paths]


def _order_sides(
    sides: list[list[complex]], rng: WriterRandom, habit_prefix: str
) -> list[list[complex]]:
    """Order the sides as separate lines: most begin with the left side, then cross the top."""
    first, *others = sides
    if rng.sample_habit(f"{habit_prefix} along the bottom first", 0.3):
        ordered = [first, others[0], *others[:0:-1]]
    elif rng.sample_habit(f"{habit_prefix} along the top first", 0.2):
        ordered = [others[-1], first, *others[:-1]]
    else:
        ordered = [first, *others[::-1]]
    oriented: list[list[complex]] = []
    for side in ordered:
        continues = (
            oriented and oriented[-1][-1] in side and rng.sample_habit(f"{habit_prefix} on", 0.4)
        )
        if continues:
            oriented.append(side if side[0] == oriented[-1][-1] else side[::-1])
        else:
            oriented.append(orient_path(side, rng))
    return oriented
