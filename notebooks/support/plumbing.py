"""Generated plumbing diagrams: a domain for which the package has no model or generator."""

import itertools

import numpy as np

from sketchpgm import Sketch
from support.pen import LabelledStroke, assemble_sketch, simulate_stroke

_ANGLES = np.linspace(0, 2 * np.pi, 14)
_CIRCLE = np.column_stack((np.cos(_ANGLES), np.sin(_ANGLES)))
_WAVE = np.column_stack((np.linspace(-1, 1, 13), 0.15 * np.sin(np.linspace(0, 4 * np.pi, 13))))

SYMBOL_POLYLINES = {
    "valve": [[(-1, -0.6), (-1, 0.6), (1, -0.6), (1, 0.6), (-1, -0.6)]],
    "pump": [_CIRCLE, [(-0.2, -0.9), (0.95, 0), (-0.2, 0.9)]],
    "tank": [[(-1, -1.3), (-1, 1.1), (1, 1.1), (1, -1.3)], _WAVE - (0, 0.6)],
    "filter": [[(-1, 0), (0, -1), (1, 0), (0, 1), (-1, 0)], [(0, -0.9), (0, 0.9)]],
}
"""One polyline per stroke of each symbol. Pipes connect at x = -1 and x = 1."""
INTERSPERSING_PROBABILITY = 0.35
"""The probability that a symbol's second stroke is drawn after the next pipe."""


def generate_diagrams(count: int, seed: int = 0) -> list[Sketch]:
    """Generate `count` labelled diagrams, each a loop of pipe through four to six symbols."""
    return [
        _generate_diagram(np.random.default_rng([seed, index]), f"plant {seed}.{index}")
        for index in range(count)
    ]


def _generate_diagram(rng: np.random.Generator, sketch_id: str) -> Sketch:
    width, height = rng.uniform(380, 460), rng.uniform(110, 170)
    top_xs, bottom_xs = ((np.arange(n) + 0.5) * width / n for n in rng.integers(2, 4, 2))
    # The flow direction is 1 (rightwards) along the top and -1 along the bottom.
    slots = [(x, 0, 1) for x in top_xs] + [(x, height, -1) for x in bottom_xs[::-1]]
    poses = [
        (np.array([x + rng.normal(0, 8), y]), direction, rng.uniform(17, 26))
        for x, y, direction in slots
    ]
    noise = rng.uniform(0.8, 1.8)
    classes = list(SYMBOL_POLYLINES)
    labels = rng.permutation([*classes, *rng.choice(classes, 2)]).tolist()
    strokes: list[LabelledStroke] = []
    for index, (pose, next_pose) in enumerate(itertools.pairwise([*poses, poses[0]])):
        (centre, direction, size), (next_centre, next_direction, next_size) = pose, next_pose
        label = labels[index]
        scale = size * np.array([direction, 1]) * (1, rng.uniform(0.85, 1.15))
        for polyline in SYMBOL_POLYLINES[label]:
            vertices = centre + scale * np.array(polyline)[:: rng.choice([1, -1])]
            strokes.append(LabelledStroke(label, index, simulate_stroke(vertices, rng, noise)))
        edge_x = width if direction > 0 else 0
        bends = [(edge_x, centre[1]), (edge_x, next_centre[1])] * (direction != next_direction)
        outlet = centre + np.array([direction * size, 0])
        inlet = next_centre - (next_direction * next_size, 0)
        is_multistroke = len(SYMBOL_POLYLINES[label]) > 1
        interrupts_symbol = is_multistroke and rng.random() < INTERSPERSING_PROBABILITY
        pipe = LabelledStroke("pipe", index, simulate_stroke([outlet, *bends, inlet], rng, noise))
        strokes.insert(len(strokes) - interrupts_symbol, pipe)
    return assemble_sketch(strokes, sketch_id)
