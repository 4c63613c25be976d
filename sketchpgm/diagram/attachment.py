"""What each text names, or gives a value to."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm.config.diagram import SymbolSpec
from sketchpgm.diagram.arrows import ArrowEnds
from sketchpgm.diagram.links import Link
from sketchpgm.diagram.page import Page
from sketchpgm.diagram.points import PointGroups, compute_center, find_run_starts, to_coordinates
from sketchpgm.diagram.polylines import SampleIndex, concatenate_points
from sketchpgm.diagram.poses import Pose
from sketchpgm.diagram.probes import ProbeKind, Probes

_SEARCH_RADIUS = 1.5
"""Text further than this from everything is a note, and is attached to nothing."""
_SHARING_PENALTY = 0.35
"""Added to the cost of an object for each text that it already has."""


class Attachment(NamedTuple):
    """The key of the object that a text belongs to, or else the wire's end that it names."""

    key: int | None = None
    probe: int | None = None


def attach_texts(
    page: Page,
    poses: dict[int, Pose],
    arrows: dict[int, ArrowEnds],
    probes: Probes,
    links: Sequence[Link],
) -> dict[int, Attachment]:
    """Attach each text of `page` to the symbol round it, or to the nearest suitable neighbour.

    The total cost is minimised. An object costs more once it has a text, and a wire's
    end takes only one.
    """
    arrow_ink = {key: concatenate_points(page.arrows[key]) for key in arrows}
    ends = (probes.kinds == ProbeKind.END).nonzero()[0]
    candidates = [
        *map(Attachment, (*poses, *arrows)),
        *(Attachment(None, k) for k in ends.tolist()),
    ]
    if not (candidates and page.text_boxes):
        return {}
    arrays = [*(pose.body for pose in poses.values()), *arrow_ink.values()]
    ink = PointGroups(
        np.concatenate([*arrays, probes.positions[ends]]), [*map(len, arrays), *[1] * len(ends)]
    )
    gaps = {link.probe: link.cost for link in reversed(links)}
    texts, (lows, highs) = list(page.text_boxes), np.array(list(page.text_boxes.values())).T
    centers = ((lows + highs) / 2).tolist()

    options: dict[int, list[tuple[float, Attachment]]] = {text: [] for text in texts}
    for box, owner, distance in _measure_box_distances(ink, lows, highs):
        (key, probe), center = candidates[owner], centers[box]
        if probe is not None:
            cost = _score_wire_end(probes, probe, center, distance, gaps.get(probe, 1.0))
        elif key in arrows:
            cost = _score_arrow(page, arrows[key], arrow_ink[key], center, distance)
        elif key is not None:
            cost = _score_symbol(page.specs[key], poses[key], center, distance)
        if cost < _SEARCH_RADIUS:
            options[texts[box]].append((cost, candidates[owner]))
    return _assign_texts(options)


def _measure_box_distances(
    ink: PointGroups, lows: ComplexArray, highs: ComplexArray
) -> Iterator[tuple[int, int, float]]:
    """Yield a box, a group of `ink` near it, and the distance between them."""
    centers, half_sizes = (lows + highs) / 2, (highs - lows) / 2
    boxes, samples = SampleIndex(ink.points, ink.owners).find_samples(
        centers, np.abs(half_sizes) + _SEARCH_RADIUS
    )
    offsets = np.abs(to_coordinates(ink.points[samples] - centers[boxes]))
    gaps = np.maximum(offsets - to_coordinates(half_sizes[boxes]), 0)
    owners = ink.owners[samples]
    starts = find_run_starts(boxes * len(ink.sizes) + owners)
    distances = np.minimum.reduceat(np.abs(gaps.view(complex)[:, 0]), starts)
    return zip(boxes[starts].tolist(), owners[starts].tolist(), distances.tolist(), strict=True)


def _assign_texts(options: dict[int, list[tuple[float, Attachment]]]) -> dict[int, Attachment]:
    """Choose one option for each text by minimum-cost bipartite matching."""
    cheapest = {
        text: min(choices, key=itemgetter(0)) for text, choices in options.items() if choices
    }
    contested = [candidate for cost, candidate in cheapest.values() if cost >= 0]
    if len(set(contested)) == len(contested):
        return {text: candidate for text, (_, candidate) in cheapest.items()}
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    columns: dict[tuple[Attachment | int, int], int] = {}
    entries = []
    for row, (text, choices) in enumerate(options.items()):
        entries.append((2 * _SEARCH_RADIUS, row, columns.setdefault((text, 0), len(columns))))
        for cost, candidate in choices:
            if cost < 0:  # An enclosing symbol takes any number of texts.
                slots = [(cost, 2 + row)]
            else:
                slots = [(cost, 0), (cost + _SHARING_PENALTY, 1)][: 1 + (candidate.probe is None)]
            for slot_cost, slot in slots:
                entries.append(
                    (slot_cost, row, columns.setdefault((candidate, slot), len(columns)))
                )
    costs, rows, column_indices = np.transpose(entries)
    matrix = csr_array((costs + 2, (rows.astype(np.int32), column_indices.astype(np.int32))))
    keys = list(columns)
    chosen = [keys[column][0] for column in min_weight_full_bipartite_matching(matrix)[1]]
    return {
        text: candidate
        for text, candidate in zip(options, chosen, strict=True)
        if isinstance(candidate, Attachment)
    }


def _score_symbol(spec: SymbolSpec, pose: Pose, center: complex, distance: float) -> float:
    """Return a negative cost if the symbol's outline encloses `center`."""
    if spec.shape in ("node", "tag"):
        angles = np.sort(np.angle(pose.body - center))
        if np.diff(angles, append=angles[0] + 2 * np.pi).max() < 0.7 * np.pi:
            return -1 / (1 + abs(compute_center(pose.body) - center))
        return distance + 0.5
    if spec.prefix is None:
        return distance + 1.0
    return distance + 0.4 * abs(center - pose.center)


def _score_arrow(
    page: Page, ends: ArrowEnds, ink: ComplexArray, center: complex, distance: float
) -> float:
    is_branch = bool(page.specs[ends.source].branches)
    return (
        distance
        + 0.3 * np.abs(ink - center).min()
        + 0.05 * min(abs(center - ends.tail), 4)
        + 0.3 * (not is_branch)
    )


def _score_wire_end(
    probes: Probes, probe: int, center: complex, distance: float, gap: float
) -> float:
    """A name stands ahead of an end that touches nothing else."""
    offset = (center - probes.positions.item(probe)) * probes.directions.item(probe).conjugate()
    return distance + 0.2 * (abs(offset) - offset.real) + max(0.7 - 3 * gap, 0)
