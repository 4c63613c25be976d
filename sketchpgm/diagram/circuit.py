"""An analog circuit as a SPICE deck."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from sketchpgm._utils.text import format_comment
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.netlist import (
    GROUND_NET,
    Symbol,
    create_problem,
    list_net_names,
    list_symbols,
)
from sketchpgm.diagram.problems import collect_problems
from sketchpgm.errors import DiagramError
from sketchpgm.ink import Problem, Sketch
from sketchpgm.text.values import parse_value


class _Device(NamedTuple):
    """How a class is written in SPICE."""

    letter: str
    template: str
    """Formatted with the node of each terminal, in the order of the config, and with `value`."""
    default_value: float | None = None
    assumption: str = ""


_DEVICES = {
    "resistor": _Device("R", "{0} {1} {value}", 1e3),
    "capacitor": _Device("C", "{0} {1} {value}", 1e-6),
    "inductor": _Device("L", "{0} {1} {value}", 1e-3),
    "switch": _Device("R", "{0} {1} 1T", assumption="is open"),
    "battery": _Device("V", "{0} {1} DC {value}", 5),
    "voltage_source": _Device("V", "{0} {1} DC {value}", 5),
    "ac_source": _Device(
        "V",
        "{0} {1} DC 0 AC {value} SIN(0 {value} 1k)",
        1,
        "runs at 1 kHz, and its value is the peak",
    ),
    "current_source": _Device("I", "{1} {0} DC {value}", 1e-3),
    "diode": _Device("D", "{1} {0} diode", assumption="has SPICE's default parameters"),
    "transistor": _Device(
        "Q", "{1} {0} {2} {variant}", assumption="has SPICE's default parameters"
    ),
    "fet": _Device(
        "M", "{1} {0} {2} 0 nmos", assumption="is an n-channel MOSFET with a threshold of 1 V"
    ),
    "op_amp": _Device("E", "{0} 0 {1} {2} 1Meg", assumption="is ideal, with a gain of a million"),
}
_MODEL_CARDS = {
    "diode": ".model diode D",
    "npn": ".model npn NPN",
    "pnp": ".model pnp PNP",
    "nmos": ".model nmos NMOS (VTO=1 KP=1m)",
}
_SUFFIXES = (
    (1e12, "T"),
    (1e9, "G"),
    (1e6, "Meg"),
    (1e3, "k"),
    (1, ""),
    (1e-3, "m"),
    (1e-6, "u"),
    (1e-9, "n"),
    (1e-12, "p"),
)
"""SPICE ignores letter case and reads M as milli, so mega is written Meg."""
_RESERVED_NODE_NAMES = {"gnd", "time", "frequency", "temper", "hertz", "all", "ac", "dc", "sin"}


class SpiceDeck(NamedTuple):
    """The lines of a netlist, without an analysis or `.end`."""

    lines: list[str]
    problems: tuple[Problem, ...]
    """Those of the diagram, and one for each value that had to be assumed."""


def build_spice_deck(sketch: Sketch, config: DiagramConfig) -> SpiceDeck:
    """Write each component of `sketch` as a SPICE element.

    Raises
    ------
    DiagramError
        If there is no analog component, or a symbol has no SPICE equivalent or no terminals.
    """
    components = [
        symbol for symbol in list_symbols(sketch, config) if symbol.spec.shape != "ground"
    ]
    if not any(symbol.ink_object.label in _DEVICES for symbol in components):
        raise DiagramError("found no analog component; use a result of the analog model")
    for symbol in components:
        label = symbol.ink_object.label
        if (
            label not in _DEVICES
            or not symbol.spec.terminals
            or symbol.spec.terminals - symbol.terminals.keys()
        ):
            cause = (
                "has no terminals; call infer_structure"
                if label in _DEVICES
                else "has no SPICE element"
            )
            raise DiagramError(
                str(create_problem(sketch, symbol.index, "unknown_ink", f"this {label} {cause}"))
            )

    net_names = list_net_names(sketch, config)
    supplies = {
        net: value
        for net, names in net_names.items()
        if net != GROUND_NET and (value := parse_value(names[0], "V")) is not None
    }
    reference_net = _choose_reference_net(components, has_supplies=bool(supplies))
    nodes = _name_nodes(components, net_names, reference_net)
    problems, notes, elements = list(collect_problems(sketch, config)), [], []
    if reference_net != GROUND_NET:
        notes.append(f"the drawing has no ground, so its net {reference_net} is node 0")
    for symbol, name in zip(components, _name_elements(components), strict=True):
        device, value = _DEVICES[symbol.ink_object.label], symbol.value
        if value is None and device.default_value is not None:
            value = device.default_value
            message = f"{name} has no value, so {format_spice_number(value)} is assumed"
            problems.append(create_problem(sketch, symbol.index, "assumed_value", message))
        if device.assumption:
            notes.append(f"{name} {device.assumption}")
        terminal_nodes = [nodes[symbol.terminals[terminal]] for terminal in symbol.spec.terminals]
        if symbol.spec.terminals == ("1", "2") and terminal_nodes[0] == "0":
            terminal_nodes.reverse()  # An AC source then drives its other node in phase.
        arguments = device.template.format(
            *terminal_nodes,
            value=format_spice_number(value or 0),
            variant="pnp" if symbol.ink_object.variant == "pnp" else "npn",
        )
        elements.append(f"{name} {arguments}")
    elements += [
        f"V_supply_{net} {nodes[net]} 0 DC {format_spice_number(value)}"
        for net, value in supplies.items()
        if net in nodes
    ]
    model_names = {element.rpartition(" ")[2] for element in elements}
    lines = [
        f"* sketch {format_comment(sketch.id)}",
        *(f"* WARNING: {format_comment(str(problem))}" for problem in problems),
        *(f"* NOTE: {note}" for note in notes),
        *elements,
        *(card for name, card in _MODEL_CARDS.items() if name in model_names),
        "* A 1 teraohm path to ground keeps a node between two capacitors solvable.",
        ".options rshunt=1e12",
    ]
    return SpiceDeck(lines, tuple(problems))


def format_spice_number(value: float) -> str:
    """Return `value` with a SPICE scale suffix, such as "4.7k" or "1Meg"."""
    scale, suffix = next(
        ((scale, suffix) for scale, suffix in _SUFFIXES if abs(value) >= scale), (1, "")
    )
    return f"{value / scale:.10g}{suffix}"


def _choose_reference_net(components: Sequence[Symbol], has_supplies: bool) -> int:
    """Return ground if it is drawn, and otherwise the second terminal of the first source."""
    if has_supplies or any(GROUND_NET in symbol.terminals.values() for symbol in components):
        return GROUND_NET
    symbol = min(
        components, key=lambda symbol: _DEVICES[symbol.ink_object.label].letter not in "VI"
    )
    return symbol.terminals[symbol.spec.terminals[1]]


def _name_nodes(
    components: Sequence[Symbol], net_names: Mapping[int, list[str]], reference_net: int
) -> dict[int, str]:
    """Use a net's written name where SPICE can take it, and otherwise its number."""
    nodes = {net: str(net) for symbol in components for net in symbol.terminals.values()}
    taken_names = _RESERVED_NODE_NAMES | _MODEL_CARDS.keys()
    for net, (name, *_) in net_names.items():
        if (
            net in nodes
            and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,30}", name)
            and name.lower() not in taken_names
        ):
            nodes[net] = name
            taken_names.add(name.lower())
    return nodes | {reference_net: "0"}


def _name_elements(components: Sequence[Symbol]) -> Iterator[str]:
    """Keep the written names that are unique, and number the other elements round them."""
    letters = [_DEVICES[symbol.ink_object.label].letter for symbol in components]
    written: dict[str, int] = {}
    for index, (symbol, letter) in enumerate(zip(components, letters, strict=True)):
        if symbol.name:
            written.setdefault(letter + symbol.name.upper().removeprefix(letter), index)
    names = {index: name for name, index in written.items()}
    counters = {letter: count(1) for letter in letters}
    for index, letter in enumerate(letters):
        candidates = (f"{letter}{number}" for number in counters[letter])
        yield names.get(index) or next(name for name in candidates if name not in written)
