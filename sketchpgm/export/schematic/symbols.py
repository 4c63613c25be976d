"""Standard symbols, from schemdraw, placed and turned as they were drawn. y points up here."""

import cmath
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from schemdraw import Drawing, elements, flow, logic
from schemdraw.elements import Element

from sketchpgm.diagram.netlist import Symbol
from sketchpgm.export.schematic.routing import GRID_STEP, snap_to_grid

_DATA_SLANT = 0.3
_TWO_TERMINAL_ELEMENTS: dict[str, Callable[[], Any]] = {
    "resistor": elements.Resistor,
    "capacitor": elements.Capacitor,
    "inductor": elements.Inductor2,
    "switch": elements.Switch,
    "ac_source": elements.SourceSin,
    "battery": lambda: elements.BatteryCell().reverse(),
    "voltage_source": elements.SourceV,
    "current_source": elements.SourceI,
    "diode": elements.Diode,
    "not_gate": logic.Not,
}
"""Each runs from the second terminal of the symbol's config to the first."""
_GATES: dict[str, Callable[..., Element]] = {
    "and": logic.And,
    "or": logic.Or,
    "xor": logic.Xor,
    "nand": logic.Nand,
    "nor": logic.Nor,
    "xnor": logic.Xnor,
}
_CHART_ELEMENTS: dict[str, Callable[..., Element]] = {
    "terminator": flow.Terminal,
    "data": lambda w, h: flow.Data(w=w - _DATA_SLANT, h=h, s=_DATA_SLANT),
    "decision": flow.Decision,
    "connection": flow.Ellipse,
}
_TWO_TERMINAL_LENGTH = 1.5


class PlacedSymbol(NamedTuple):
    """Where a symbol ended up."""

    center: complex
    bounds: tuple[complex, complex]
    anchors: dict[str, complex]
    """The end of each terminal's lead."""
    port_inset: float
    """How far the middle of the left or right side lies inside `bounds`, as in a parallelogram."""


def place_symbol(
    drawing: Drawing,
    symbol: Symbol,
    center: complex,
    size: complex,
    positions: Mapping[str, complex],
) -> PlacedSymbol:
    """Add the standard symbol of `symbol` to `drawing`.

    Parameters
    ----------
    center, size : complex
        Of the symbol's ink, with the centre on the grid.
    positions : mapping of str to complex
        Of its terminals in the ink.
    """
    names, shape = symbol.spec.terminals, symbol.spec.shape
    if shape == "ground":
        element = drawing.add(elements.Ground(lead=False).at(_to_xy(center + 0.25j)).theta(0))
        anchors = dict.fromkeys(positions, center + 0.25j)
    elif shape in ("node", "tag") or not positions.keys() >= set(names):
        element = drawing.add(
            _build_box(symbol.ink_object.label, size).at(_to_xy(center)).anchor("center").theta(0)
        )
        anchors = {
            name: find_port(center, _snap_size(size), position)
            for name, position in positions.items()
        }
    elif len(names) == 2:
        direction = _snap_direction(positions[names[0]] - positions[names[1]])
        half = direction * (GRID_STEP if shape == "bubble" else _TWO_TERMINAL_LENGTH / 2)
        anchors = {names[0]: center + half, names[1]: center - half}
        default = elements.Line if shape == "bubble" else elements.RBox
        line = _TWO_TERMINAL_ELEMENTS.get(symbol.ink_object.label, default)()
        element = drawing.add(line.endpoints(_to_xy(center - half), _to_xy(center + half)))
        if shape == "bubble":
            drawing.add(elements.Dot(open=True, radius=0.13).at(_to_xy(center)))
    else:
        element, anchors = _place_multi_terminal(drawing, symbol, center, positions)
    left, bottom, right, top = element.get_bbox(transform=True, includetext=False)
    return PlacedSymbol(
        center,
        (complex(left, bottom), complex(right, top)),
        anchors,
        _DATA_SLANT / 2 * (symbol.ink_object.label == "data"),
    )


def find_port(center: complex, size: complex, point: complex) -> complex:
    """Return the middle of the side of a box that faces `point`."""
    offset = point - center
    if abs(offset.real) * size.imag > abs(offset.imag) * size.real:
        return center + math.copysign(size.real / 2, offset.real)
    return center + 1j * math.copysign(size.imag / 2, offset.imag)


def _build_box(label: str, size: complex) -> Element:
    size = _snap_size(size)
    if label == "connection":
        size = (1 + 1j) * min(size.real, size.imag)
    return _CHART_ELEMENTS.get(label, flow.Box)(w=size.real, h=size.imag)


def _place_multi_terminal(
    drawing: Drawing, symbol: Symbol, center: complex, positions: Mapping[str, complex]
) -> tuple[Element, dict[str, complex]]:
    """Place a gate, an amplifier or a transistor, whose first terminal sets its direction."""
    first, shape = symbol.spec.terminals[0], symbol.spec.shape
    others = [name for name in positions if name != first]
    opposite = sum(positions[name] for name in others) / len(others) if others else center
    direction = _snap_direction(positions[first] - opposite)
    if shape in ("bipolar", "field_effect"):
        direction = -direction
    # From the left of the direction to its right, which is top to bottom before rotation.
    others.sort(key=lambda name: -(positions[name] / direction).imag)
    is_flipped = False
    if shape == "gate":
        build_gate = partial(
            _GATES.get(symbol.spec.function or "", logic.And), inputs=max(len(others), 2)
        )
        element, origin = build_gate(), center - direction
        anchor_names = {first: "out"} | {name: f"in{k}" for k, name in enumerate(others, 1)}
    elif shape == "amplifier":
        element, origin = elements.Opamp().scale(0.8), center - 0.75 * direction
        anchor_names = dict(zip(symbol.spec.terminals, ("out", "in2", "in1"), strict=True))
        is_flipped = anchor_names[others[0]] == "in2"
    elif shape == "bipolar":
        is_pnp = symbol.ink_object.variant == "pnp"
        element, origin = (elements.BjtPnp if is_pnp else elements.BjtNpn)(), center - direction / 2
        anchor_names = dict(
            zip(symbol.spec.terminals, ("base", "collector", "emitter"), strict=True)
        )
        is_flipped = (anchor_names[others[0]] == "emitter") != is_pnp
    else:
        element, origin = elements.NFet().reverse().anchor("gate"), center - 0.75 * direction
        anchor_names = {first: "gate", others[0]: "drain", others[1]: "source"}
    element = element.at(_to_xy(origin)).theta(math.degrees(cmath.phase(direction)))
    element = drawing.add(element.flip() if is_flipped else element)
    return element, {
        name: complex(*element.absanchors[anchor]) for name, anchor in anchor_names.items()
    }


def _snap_direction(vector: complex) -> complex:
    return 1j ** (round(cmath.phase(vector) / (math.pi / 2)) % 4)


def _snap_size(size: complex) -> complex:
    half = snap_to_grid(size / 2)
    return 2 * complex(max(half.real, GRID_STEP), max(half.imag, GRID_STEP))


def _to_xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag
