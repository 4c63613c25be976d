"""The reasons to doubt a diagram: uncertain ink, and connections that make no sense."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sketchpgm._utils.error_context import format_value
from sketchpgm.config.diagram import DiagramConfig, SymbolSpec
from sketchpgm.diagram.netlist import Symbol, create_problem, list_net_names, list_symbols
from sketchpgm.ink import Problem, Sketch
from sketchpgm.text.values import split_name_and_value

MIN_SYMBOL_CONFIDENCE = 0.75
MIN_TEXT_CONFIDENCE = 0.5


def find_problems(sketch: Sketch, config: DiagramConfig) -> list[Problem]:
    """List the problems that the objects and connections of `sketch` show."""
    symbols, net_names = list_symbols(sketch, config), list_net_names(sketch, config)
    is_directed = any(symbol.spec.function for symbol in symbols)
    find_net_problems = _find_logic_problems if is_directed else _find_circuit_problems
    return [
        *_find_ink_problems(sketch, config),
        *_find_value_problems(sketch, symbols),
        *find_net_problems(sketch, symbols, net_names),
        *_find_arrow_problems(sketch, config, symbols),
    ]


def collect_problems(sketch: Sketch, config: DiagramConfig) -> tuple[Problem, ...]:
    """Return the problems that `sketch` has now, whether or not it was edited or read from a file.

    Only the doubts about gaps come from `sketch.problems`, since they need the page's geometry.
    """
    stored = [problem for problem in sketch.problems if problem.kind == "doubtful_connection"]
    return (*find_problems(sketch, config), *stored)


def _find_ink_problems(sketch: Sketch, config: DiagramConfig) -> Iterator[Problem]:
    roles = {label: config.get_role(label) for label in {obj.label for obj in sketch.objects}}
    for index, obj in enumerate(sketch.objects):
        if (role := roles[obj.label]) == "connector":
            continue
        is_doubtful = obj.confidence is not None and obj.confidence < MIN_SYMBOL_CONFIDENCE
        if role == "unknown":
            yield create_problem(sketch, index, "unknown_ink", "this ink is of no known class")
        elif is_doubtful and role in ("symbol", "arrow"):
            message = f"this {obj.label} has a confidence of only {obj.confidence:.2f}"
            yield create_problem(sketch, index, "doubtful_symbol", message)
        if role != "text" or obj.attached_to is None:
            continue
        target = sketch.objects[obj.attached_to]
        spec, text = config.get_symbol_spec(target.label), obj.text or ""
        if spec.unit and not _is_name_or_value(text, spec, is_typed=obj.text_confidence is None):
            message = f"{format_value(text)} is neither a name nor a value of this {target.label}"
            yield create_problem(sketch, index, "unread_value", message)
        elif not text or (obj.text_confidence or 1) * (obj.confidence or 1) < MIN_TEXT_CONFIDENCE:
            message = f"the reading {format_value(text)} is uncertain"
            yield create_problem(sketch, index, "doubtful_text", message)


def _is_name_or_value(text: str, spec: SymbolSpec, is_typed: bool) -> bool:
    """A reading of letters alone is a misread value, unless it begins with the symbol's prefix."""
    name, value = split_name_and_value(text, spec.unit)
    if name and name.isalpha() and value is None and not is_typed:
        return name.upper().startswith((spec.prefix or "").upper())
    return name is not None or value is not None


def _find_value_problems(sketch: Sketch, symbols: Sequence[Symbol]) -> Iterator[Problem]:
    """Report a second name or value, which is ignored and probably belongs to a neighbour."""
    for symbol in symbols:
        if symbol.spec.prefix and len(symbol.texts) > 1:
            parsed = [split_name_and_value(text, symbol.spec.unit) for text in symbol.texts]
            if any(len(set(column) - {None}) > 1 for column in zip(*parsed, strict=True)):
                texts = " and ".join(map(format_value, symbol.texts))
                message = f"this {symbol.ink_object.label} has conflicting texts: {texts}"
                yield create_problem(sketch, symbol.index, "doubtful_text", message)


def _find_circuit_problems(
    sketch: Sketch, symbols: Sequence[Symbol], net_names: Mapping[int, list[str]]
) -> Iterator[Problem]:
    terminal_counts = Counter([net for symbol in symbols for net in symbol.terminals.values()])
    for symbol in symbols:
        label = symbol.ink_object.label
        for name, net in symbol.terminals.items():
            if terminal_counts[net] == 1 and net not in net_names and symbol.spec.terminals:
                message = f"terminal {name} of this {label} is connected to nothing"
                yield create_problem(sketch, symbol.index, "floating_terminal", message, name)
        if len(symbol.spec.terminals) > 1 and len(set(symbol.terminals.values())) == 1:
            message = f"the terminals of this {label} are connected to each other"
            yield create_problem(sketch, symbol.index, "shorted_symbol", message)


def _find_logic_problems(
    sketch: Sketch, symbols: Sequence[Symbol], net_names: Mapping[int, list[str]]
) -> Iterator[Problem]:
    gates = [symbol for symbol in symbols if symbol.spec.function and symbol.terminals]
    drivers = defaultdict(list)
    for gate in gates:
        drivers[gate.terminals.get(gate.spec.terminals[0])].append(gate)
    loaded_nets = {net for gate in gates for net in gate.input_nets}
    for net, net_drivers in drivers.items():
        gate = net_drivers[-1]
        output = gate.spec.terminals[0]
        if len(net_drivers) > 1:
            message = f"the outputs of {len(net_drivers)} gates are tied together"
            yield create_problem(sketch, gate.index, "tied_outputs", message, output)
        elif net not in loaded_nets and net not in net_names:
            message = f"the output of this {gate.ink_object.label} has no name and feeds no gate"
            yield create_problem(sketch, gate.index, "floating_terminal", message, output)
    for gate in gates:
        label = gate.ink_object.label
        if gate.spec.shape == "gate" and len(gate.input_nets) < 2:
            message = f"this {label} has {len(gate.input_nets)} of at least 2 inputs"
            yield create_problem(sketch, gate.index, "floating_terminal", message)
        for name, net in gate.terminals.items():
            if name.isdigit() and net not in drivers and len(names := net_names.get(net, [])) != 1:
                kind, cause = (
                    ("tied_outputs", "has several names")
                    if names
                    else ("floating_terminal", "has no name and no driver")
                )
                yield create_problem(
                    sketch, gate.index, kind, f"input {name} of this {label} {cause}", name
                )


def _find_arrow_problems(
    sketch: Sketch, config: DiagramConfig, symbols: Sequence[Symbol]
) -> Iterator[Problem]:
    arrows = [obj for obj in sketch.objects if obj.label in config.arrows]
    exit_counts = Counter(arrow.source for arrow in arrows)
    targets = {arrow.target for arrow in arrows}
    for symbol in symbols if arrows else ():
        label, exit_count = symbol.ink_object.label, exit_counts[symbol.index]
        if not exit_count and symbol.index not in targets and not symbol.terminals:
            yield create_problem(
                sketch, symbol.index, "floating_terminal", f"no arrow reaches this {label}"
            )
        elif symbol.spec.exits and not symbol.spec.exits[0] <= exit_count <= symbol.spec.exits[1]:
            message = f"{exit_count} arrows leave this {label}"
            yield create_problem(sketch, symbol.index, "unusual_arrow_count", message)
