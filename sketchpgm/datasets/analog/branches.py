"""Size two-terminal symbols, and position them in series along a straight branch."""

from collections.abc import Sequence
from typing import NamedTuple

from sketchpgm.datasets.analog.circuit import CELL_GAP, WIRE, Branch
from sketchpgm.datasets.pen import WriterRandom
from sketchpgm.datasets.pen.vectors import normalize_vector

TERMINAL_DISTANCES = {
    "resistor": 1.1,
    "capacitor": 0.32,
    "battery": 0.3,
    "diode": 0.68,
    "voltage_source": 0.95,
    "current_source": 0.9,
    "ac_source": 1.15,
    "inductor": 1.4,
    "switch": 0.85,
    "ground": 0.58,
}
"""Median distance between the two terminals of each class."""


class Footprint(NamedTuple):
    """The class and dimensions of a two-terminal symbol that has no position yet.

    Attributes
    ----------
    label : str
    size : float
        Scale, relative to the typical size of the class.
    terminal_distance : float
    cell_count : int
        Number of battery cells that are stacked without wires. Each cell is a separate symbol.
    """

    label: str
    size: float
    terminal_distance: float
    cell_count: int = 1

    @property
    def length(self) -> float:
        """Length along the branch, including the gaps between cells."""
        return self.terminal_distance * (2 * self.cell_count - 1)


def sample_footprint(label: str, rng: WriterRandom, scale: float = 1.0) -> Footprint:
    """Sample the dimensions of a symbol of class `label`, multiplied by `scale`."""
    size = scale * rng.sample_lognormal(f"{label} size", 1.0, 0.11, 0.16)
    distance = rng.sample_lognormal(f"{label} span", TERMINAL_DISTANCES[label], 0.12, 0.13)
    return Footprint(label, size, size * distance)


def build_branch(
    start: complex, end: complex, footprints: Sequence[Footprint], rng: WriterRandom
) -> Branch:
    """Return a branch from `start` to `end`, with a wire before and after each of `footprints`.

    The symbols are shortened if they would occupy more than three quarters of the branch.
    """
    direction, length = normalize_vector(end - start), abs(end - start)
    symbol_length = sum(footprint.length for footprint in footprints)
    compression = min(1.0, 0.75 * length / symbol_length) if footprints else 1.0
    wire_weights = [rng.uniform(0.35, 1) for _ in range(len(footprints) + 1)]
    length_per_weight = (length - compression * symbol_length) / sum(wire_weights)
    branch = Branch([], [start])
    for footprint, weight in zip(footprints, wire_weights[:-1], strict=True):
        branch.append_element(WIRE, branch.nodes[-1] + direction * length_per_weight * weight)
        is_reversed = rng.sample_bernoulli(0.5 if footprint.label == "current_source" else 0.22)
        for i in range(2 * footprint.cell_count - 1):
            node = branch.nodes[-1] + direction * footprint.terminal_distance * compression
            label = CELL_GAP if i % 2 else footprint.label
            branch.append_element(label, node, footprint.size, is_reversed)
    branch.append_element(WIRE, end)
    return branch


def append_ground(branch: Branch, rng: WriterRandom) -> None:
    """Extend `branch` by a ground symbol, in the direction of the branch."""
    footprint = sample_footprint("ground", rng)
    direction = normalize_vector(branch.nodes[-1] - branch.nodes[0])
    end = branch.nodes[-1] + direction * footprint.terminal_distance
    branch.append_element("ground", end, footprint.size)
