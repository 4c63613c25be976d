"""For each shape, where the terminals would be along each candidate axis, and how well it fits.

Each function takes all G symbols of one shape, and scores the A axes at once.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, FloatArray
from sketchpgm.diagram.points import PointGroups
from sketchpgm.diagram.polarity import locate_bar

AXES = np.exp(2j * np.pi * np.arange(16) / 16)
OBLIQUE_COSTS = np.tile([0, 0.12, 0.08, 0.12], 4)[:, None]
_PROJECTIONS = np.column_stack([AXES.real, AXES.imag])
_PERPENDICULAR, _OPPOSITE = (np.roll(np.arange(16), -count) for count in (4, 8))
"""For each axis, the index of the one that is a quarter turn, or half a turn, further."""


class SymbolInk(PointGroups):
    """The N samples of G symbols, each about its own centre, in the frame of each axis."""

    def __init__(self, points: ComplexArray, sizes: Sequence[int], tangents: ComplexArray) -> None:
        super().__init__(points, sizes)
        self.tangents = tangents
        self.along = _project_vectors(points)
        """(A, N)"""
        self.reach = self.compute_maxima(self.along)
        """(A, G) how far the ink extends in the direction of each axis."""
        middles = 0.5j * (self.reach - self.reach[_OPPOSITE])[_PERPENDICULAR]
        self.front, self.back = self.reach + middles, middles - self.reach[_OPPOSITE]
        """(A, G) the midpoints of two sides of the bounding box."""

    @cached_property
    def across(self) -> FloatArray:
        """(A, N)"""
        return self.along[_PERPENDICULAR]


class Proposals(NamedTuple):
    """T terminals of G symbols, in the frame of each of the A axes."""

    positions: Sequence[ComplexArray]
    """T arrays (A, G)"""
    directions: Sequence[complex]
    """(T,)"""
    costs: FloatArray
    """(A, G)"""


def _project_vectors(vectors: ComplexArray) -> FloatArray:
    return _PROJECTIONS @ vectors.view(np.float64).reshape(-1, 2).T


def _propose_ends(ink: SymbolInk, costs: FloatArray) -> Proposals:
    return Proposals((ink.front, ink.back), (1, -1), costs)


def _propose_inline(ink: SymbolInk) -> Proposals:
    """A zigzag or a coil advances along its axis, so its ink is longer than it is wide."""
    variances = ink.compute_means(ink.along**2) - ink.compute_means(ink.along) ** 2
    along = np.sqrt(np.maximum(variances, 0))
    across = along[_PERPENDICULAR]
    return _propose_ends(ink, 0.5 * across / (along + across + 1e-9))


def _propose_plates(ink: SymbolInk) -> Proposals:
    return _propose_ends(ink, 0.8 * ink.compute_means(_project_vectors(ink.tangents) ** 2))


def _propose_diode(ink: SymbolInk) -> Proposals:
    is_along = np.abs(_project_vectors(ink.tangents)[_PERPENDICULAR]) < 0.93
    return _propose_ends(ink, 0.4 * ink.compute_means(is_along))


def _propose_circle(ink: SymbolInk) -> Proposals:
    return _propose_ends(ink, np.zeros(ink.reach.shape))


def _propose_bubble(ink: SymbolInk) -> Proposals:
    """Signals run to the right, or else downwards."""
    return _propose_ends(
        ink, np.outer(-0.04 * AXES.real - 0.02 * AXES.imag, np.ones(len(ink.sizes)))
    )


def _propose_gate(ink: SymbolInk) -> Proposals:
    """A gate is wide at its inputs and narrow at its output."""
    back, length = ink.back.real, (ink.front - ink.back).real + 1e-9
    is_front = ink.along > ink.expand_values(back + 0.88 * length)
    is_back = ink.along < ink.expand_values(back + 0.25 * length)
    widths = np.abs(ink.across - ink.expand_values(ink.front.imag))
    taper = ink.compute_maxima(widths * is_front) - ink.compute_maxima(widths * is_back)
    taper /= length[_PERPENDICULAR] / 2
    tip = ink.compute_means(ink.across * is_front) / (ink.compute_means(is_front) + 1e-12)
    costs = 0.5 * taper + 2 * OBLIQUE_COSTS
    return Proposals((ink.front.real + 1j * tip, ink.back), (1, -1), costs)


def _propose_amplifier(ink: SymbolInk) -> Proposals:
    """An amplifier has the outline of a gate, and most face to the right."""
    (tip, back), _, costs = _propose_gate(ink)
    costs[0] -= 0.2
    offset = 0.22j * (ink.front - ink.back).real[_PERPENDICULAR]
    return Proposals((tip, back + offset, back - offset), (1, -1, -1), costs)


def _propose_transistor(ink: SymbolInk) -> Proposals:
    """The control terminal is behind a bar, and two legs leave the bar's other side."""
    legs, costs = np.empty((2, *ink.back.shape), complex), np.empty(ink.back.shape)
    slopes, axes = _project_vectors(ink.tangents)[_PERPENDICULAR], np.arange(len(AXES))
    half_widths = (ink.front - ink.back).real[_PERPENDICULAR] / 2
    for symbol, samples in enumerate(map(slice, ink.starts, ink.stops, strict=True)):
        along, across = ink.along[:, samples], ink.across[:, samples]
        # Opposite axes have the same bar.
        bars, shares = locate_bar(along[:8], slopes[:8, samples], np.abs(ink.points[samples]).max())
        bars, costs[:, symbol] = np.append(bars, -bars), -np.append(shares, shares)
        offsets, half_width = across - ink.back.imag[:, symbol, None], half_widths[:, symbol]
        for leg, side in zip(legs[..., symbol], (offsets, -offsets), strict=True):
            tips = np.where(side >= 0.2 * half_width[:, None], along + 0.5 * side, -np.inf).argmax(
                1
            )
            leg[:] = along[axes, tips] + 1j * across[axes, tips]
            costs[:, symbol] -= 0.3 * np.minimum((leg.real - bars) / (half_width + 1e-9), 0.6)
    return Proposals((ink.back, *legs), (-1, complex(AXES[2]), complex(AXES[-2])), costs)


PROPOSERS: dict[str, Callable[[SymbolInk], Proposals]] = {
    "inline": _propose_inline,
    "plates": _propose_plates,
    "diode": _propose_diode,
    "amplifier": _propose_amplifier,
    "bubble": _propose_bubble,
    **dict.fromkeys(("circle", "signed_circle", "arrow_circle"), _propose_circle),
    **dict.fromkeys(("bipolar", "field_effect"), _propose_transistor),
    **dict.fromkeys(("gate", "buffer"), _propose_gate),
}
"""By shape. Wires attach anywhere to a shape that is not listed."""
