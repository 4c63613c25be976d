"""The conductors of a page, and the points from which their connections can start.

A probe is a wire's end or sharp corner, a junction dot, or a terminal. Two wires that only cross,
or hop, have no probe there.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, FloatArray, IntArray
from sketchpgm.diagram.page import Page
from sketchpgm.diagram.points import PointGroups, normalize_vectors
from sketchpgm.diagram.polylines import Polyline
from sketchpgm.diagram.poses import Pose

_TANGENT_SAMPLES = 8
_MAX_DOT_DIAGONAL = 0.24


class ProbeKind(IntEnum):
    """What a connection starts from."""

    END = 0
    CORNER = 1
    DOT = 2
    TERMINAL = 3


class Node(NamedTuple):
    """A conductor: a wire, or one terminal of a symbol."""

    symbol: int | None
    """The symbol's key; None for a wire, whose node index is its index among the wires."""
    terminal: str | None = None
    """None stands for all the numbered terminals that wires create, such as a gate's inputs."""


class Probes(NamedTuple):
    """P points from which connections start. Wire k's two ends are probes 2k and 2k + 1."""

    nodes: IntArray
    kinds: IntArray
    positions: ComplexArray
    directions: ComplexArray
    """(P,) outward unit vectors, or 0."""
    radii: FloatArray
    """(P,) the part of a gap that a dot covers."""
    samples: IntArray
    """(P,) the index of a wire's probe among that wire's samples."""


def find_probes(
    page: Page, poses: Mapping[int, Pose], wires: Sequence[Polyline]
) -> tuple[list[Node], Probes]:
    """List the conductors of `page`, with `wires` first, and their probes."""
    nodes = [Node(None)] * len(wires)
    rows: list[tuple[int, complex, complex]] = []
    for key, pose in poses.items():
        spec, first = page.specs[key], len(nodes)
        rows += zip(range(first, first + 3), pose.positions, pose.directions, strict=False)
        if spec.shape in ("ground", "tag"):
            rows += [(first, point, 0j) for point in pose.body[::6].tolist()]
        nodes += [Node(key, name) for name in spec.terminals]
        if spec.shape in ("gate", "node"):
            nodes.append(Node(key))
    owners, positions, directions = np.array(rows, complex).reshape(-1, 3).T
    terminals = _create_probes(ProbeKind.TERMINAL, owners.real.astype(int), positions, directions)
    ink = PointGroups.from_arrays([wire.points for wire in wires])
    ends = _probe_ends(ink, np.array([wire.length for wire in wires]))
    corners = _probe_corners(ink, is_dot=ends.kinds[::2] == ProbeKind.DOT)
    return nodes, Probes._make(map(np.concatenate, zip(ends, corners, terminals, strict=True)))


def _create_probes(
    kind: ProbeKind,
    nodes: IntArray,
    positions: ComplexArray,
    directions: ComplexArray,
    samples: IntArray | None = None,
) -> Probes:
    count = len(nodes)
    samples = np.zeros(count, np.int64) if samples is None else samples
    return Probes(nodes, np.full(count, int(kind)), positions, directions, np.zeros(count), samples)


def _probe_ends(wires: PointGroups, lengths: FloatArray) -> Probes:
    """Return both ends of each wire or, for a wire that is a dot, its centre twice."""
    nodes = np.arange(len(lengths)).repeat(2)
    samples, inward = np.zeros_like(nodes), np.minimum(_TANGENT_SAMPLES, wires.sizes - 1).repeat(2)
    samples[1::2] = wires.sizes - 1
    inward[1::2] *= -1
    ends = wires.starts[nodes] + samples
    directions = normalize_vectors(wires.points[ends] - wires.points[ends + inward])
    probes = _create_probes(ProbeKind.END, nodes, wires.points[ends], directions, samples)

    diagonals = np.abs(np.subtract(*wires.compute_bounds()))
    is_dot = (diagonals < _MAX_DOT_DIAGONAL) & ((lengths > 1.7 * diagonals) | (diagonals < 0.05))
    if len(dots := is_dot[nodes].nonzero()[0]):
        probes.kinds[dots], probes.directions[dots] = ProbeKind.DOT, 0
        probes.positions[dots] = wires.compute_means(wires.points)[nodes[dots]]
        probes.radii[dots] = diagonals[nodes[dots]] / 2
    return probes


def _probe_corners(wires: PointGroups, is_dot: np.ndarray) -> Probes:
    """Return each turn of about 70 degrees or more."""
    reach = _TANGENT_SAMPLES // 2
    chords = normalize_vectors(wires.points[reach:] - wires.points[:-reach])
    outward = chords[:-reach] - chords[reach:]
    sharpness = np.abs(outward)
    middle = sharpness[1:-1]
    peaks = ((middle > 1.1) & (middle >= np.maximum(sharpness[:-2], sharpness[2:]))).nonzero()[
        0
    ] + 1
    nodes = wires.owners[peaks + reach]
    samples = peaks + reach - wires.starts[nodes]
    is_valid = (samples > reach) & (samples < wires.sizes[nodes] - reach - 1) & ~is_dot[nodes]
    peaks = peaks[is_valid]
    positions, directions = wires.points[peaks + reach], outward[peaks] / sharpness[peaks]
    return _create_probes(
        ProbeKind.CORNER, nodes[is_valid], positions, directions, samples[is_valid]
    )
