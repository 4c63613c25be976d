"""Which way a symbol faces, given its axis.

Every scoring function takes ink in the symbol's own frame: the real part runs along the axis, the
imaginary part across it, and the origin is the centre. A positive score means that the first
terminal of the symbol's config is at the positive end.
"""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import ComplexArray, FloatArray
from sketchpgm.config.diagram import SymbolSpec

POLAR_SHAPES = ("plates", "signed_circle", "arrow_circle", "diode", "bipolar", "amplifier")
_BAR_FRACTIONS = np.linspace(0, 1, 24)
_BLANK_ISOTROPY = 0.35
"""The isotropy assumed where no sign is drawn: more than that of a minus, less than a plus."""


class _EmitterArrow(NamedTuple):
    """The arrow of a bipolar transistor."""

    side: int
    """The sign of the emitter's coordinate across the axis."""
    points_outward: bool
    """True for NPN, false for PNP."""


def order_terminals(
    spec: SymbolSpec,
    center: complex,
    axis: complex,
    body: ComplexArray,
    tangents: ComplexArray,
    marks: Sequence[ComplexArray],
) -> tuple[Sequence[int], str | None]:
    """Return the index of the proposed position of each terminal, and the symbol's variant.

    `body` with its `tangents` is the symbol's outline, and `marks` are its signs or its arrow.
    """
    if spec.terminals == ("1", "2"):  # Interchangeable terminals are numbered from the top left.
        return (0, 1) if axis.real + axis.imag < 0 else (1, 0), None
    if spec.shape not in POLAR_SHAPES:
        return range(len(spec.terminals)), None
    rotation = axis.conjugate()
    ink, tangents = (body - center) * rotation, tangents * rotation
    signs = (np.concatenate([body[:0], *marks]) - center) * rotation
    match spec.shape:
        case "amplifier":
            return (0, 1, 2) if _score_plus_sign(signs * -1j) >= 0 else (0, 2, 1), None
        case "bipolar":
            bars, _ = locate_bar(ink.real[None], tangents.imag[None], np.abs(ink).max())
            side, points_outward = _find_emitter_arrow(ink, bars.item())
            return (0, 2, 1) if side > 0 else (0, 1, 2), "npn" if points_outward else "pnp"
        case "plates":
            score = _score_long_plate(ink, tangents)
        case "signed_circle":
            score = _score_plus_sign(signs)
        case "arrow_circle":
            score = _score_arrowhead(signs)
        case _:
            score = _score_apex(ink, tangents)
    return (0, 1) if score >= 0 else (1, 0), None


def locate_bar(
    along: FloatArray, slopes: FloatArray, radius: float
) -> tuple[FloatArray, FloatArray]:
    """Return the position of the longest line across each of A axes, and its share of the ink.

    `along` (A, N) is each sample's coordinate on the axis, and `slopes` (A, N) is its tangent's
    component across it. `radius` is the symbol's size.
    """
    lows, highs = along.min(axis=1, keepdims=True), along.max(axis=1, keepdims=True)
    positions = lows + (highs - lows) * _BAR_FRACTIONS
    across_only = np.where(np.abs(slopes) > 0.92, along, np.inf)
    counts = (np.abs(across_only[:, None] - positions[..., None]) <= 0.07 * radius).sum(axis=2)
    return positions[np.arange(len(along)), counts.argmax(axis=1)], counts.max(1) / along.shape[1]


def _score_long_plate(ink: ComplexArray, tangents: ComplexArray) -> float:
    """Score the end of a battery at which the plates are longer."""
    plates = ink[np.abs(tangents.imag) > 0.7]
    if not len(plates):
        return 0.0
    along = plates.real - (plates.real.min() + plates.real.max()) / 2
    return float(along @ (plates.imag - median(plates.imag.tolist())) ** 2)


def _score_plus_sign(marks: ComplexArray) -> float:
    """Score the end at which `marks` spread in two directions, as a plus sign does."""
    return _measure_isotropy(marks[marks.real > 0]) - _measure_isotropy(marks[marks.real <= 0])


def _score_arrowhead(marks: ComplexArray) -> float:
    """Score the end at which the arrow in `marks` has more ink, and wider ink."""
    if not len(marks):
        return 0.0
    along = marks.real - (marks.real.min() + marks.real.max()) / 2
    width = np.abs(marks.imag - median(marks.imag.tolist()))
    return float(along @ (width + width.mean()))


def _score_apex(ink: ComplexArray, tangents: ComplexArray) -> float:
    """Score the end towards which a diode's triangle narrows."""
    across = ink.imag - (ink.imag.min() + ink.imag.max()) / 2
    body = ink.real[np.abs(across) >= 0.3 * np.abs(across).max()]
    along = (ink.real - body.min()) / (np.ptp(body) + 1e-9)
    # The triangle's base and the bar are equally wide, so only the interior tells them apart.
    interior = (np.abs(along - 0.5) < 0.33) & (np.abs(tangents.imag) < 0.95)
    width = np.abs(across)
    first, second = width[interior & (along < 0.5)], width[interior & (along >= 0.5)]
    return float(first.sum() / max(len(first), 1) - second.sum() / max(len(second), 1))


def _find_emitter_arrow(ink: ComplexArray, bar_position: float) -> _EmitterArrow:
    """Find the arrow of a transistor whose legs leave the bar in the positive direction.

    The emitter is the leg whose ink departs further from a straight line. The barbs of an
    arrowhead spread out behind its tip, which gives the direction.
    """
    legs = ink[ink.real > bar_position + 0.12 * (ink.real.max() - bar_position)]
    if len(legs) < 4:
        return _EmitterArrow(1, True)
    middle = (legs.imag.min() + legs.imag.max()) / 2
    arrows = []
    for side in (1, -1):
        leg = legs[side * (legs.imag - middle) >= 0]
        root, tip = leg[leg.real.argmin()], leg[np.argmax(leg.real + side * leg.imag / 2)]
        span = abs(tip - root) + 1e-9
        aligned = (leg - root) * np.conj(tip - root) / span
        offset = np.abs(aligned.imag)
        barbs = offset > 0.3 * offset.max()
        spread = (
            (aligned.real[barbs] - aligned.real[barbs].mean()) @ offset[barbs] if barbs.any() else 0
        )
        arrows.append((float(offset.sum() / span), _EmitterArrow(side, bool(spread <= 0))))
    return max(arrows)[1]


def _measure_isotropy(points: ComplexArray) -> float:
    """Return the ratio of the minor to the major standard deviation of `points`."""
    if len(points) < 2:
        return _BLANK_ISOTROPY
    centered = points - points.mean()
    total, difference = np.sum(np.abs(centered) ** 2), abs(np.sum(centered**2))
    return float(np.sqrt(max(total - difference, 0) / (total + difference + 1e-12)))
