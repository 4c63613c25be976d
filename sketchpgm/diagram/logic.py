"""A logic diagram as a Boolean network, and its truth table."""

import warnings
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.limits import check_limit
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.config.diagram_loading import DiagramSource, resolve_diagram_config
from sketchpgm.diagram.netlist import create_problem, list_net_names, list_symbols
from sketchpgm.diagram.problems import collect_problems
from sketchpgm.errors import DiagramError, DiagramWarning
from sketchpgm.ink import Problem, Sketch

if TYPE_CHECKING:
    import pandas as pd

MAX_INPUT_COUNT = 16
_OPERATIONS = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}
_INVERTED_FUNCTIONS = {"nand": "and", "nor": "or", "xnor": "xor", "not": "and"}


class LogicGate(NamedTuple):
    """A gate with the index of its object. `operation` is "and", "or" or "xor"."""

    object_index: int
    operation: str
    is_inverted: bool
    input_nets: list[int]
    output_net: int


class LogicNetwork(NamedTuple):
    """Gates, with the nets of the inputs and of the outputs by name, in alphabetical order."""

    inputs: dict[str, int]
    outputs: dict[str, int]
    gates: list[LogicGate]
    problems: tuple[Problem, ...]


def build_logic_network(sketch: Sketch, config: DiagramConfig) -> LogicNetwork:
    """Collect the gates of `sketch`. Unnamed inputs and outputs become in1, out1 and so on.

    Raises
    ------
    DiagramError
        If there is no connected gate, or a gate has no input.
    """
    gates = []
    for symbol in list_symbols(sketch, config):
        if (function := symbol.spec.function) and symbol.spec.terminals[0] in symbol.terminals:
            if not symbol.input_nets:
                message = f"this {symbol.ink_object.label} has no input"
                raise DiagramError(
                    str(create_problem(sketch, symbol.index, "floating_terminal", message))
                )
            operation, is_inverted = (
                _INVERTED_FUNCTIONS.get(function, function),
                function in _INVERTED_FUNCTIONS,
            )
            output_net = symbol.terminals[symbol.spec.terminals[0]]
            gates.append(
                LogicGate(symbol.index, operation, is_inverted, symbol.input_nets, output_net)
            )
    if not gates:
        raise DiagramError("found no logic gate with terminals; use a result of the logic model")

    names = {net: spellings[0] for net, spellings in list_net_names(sketch, config).items()}
    taken_names = {name.casefold() for name in names.values()}
    driven_nets = {gate.output_net for gate in gates}
    loaded_nets = {net for gate in gates for net in gate.input_nets}

    def name_nets(nets: set[int], stem: str) -> dict[str, int]:
        free_names = (f"{stem}{k}" for k in count(1) if f"{stem}{k}" not in taken_names)
        named = [(names.get(net) or next(free_names), net) for net in sorted(nets)]
        return dict(sorted(named, key=lambda item: (item[0].casefold(), item[0])))

    inputs = name_nets((loaded_nets | names.keys()) - driven_nets, "in")
    outputs = name_nets((driven_nets - loaded_nets) | (driven_nets & names.keys()), "out")
    return LogicNetwork(inputs, outputs, gates, collect_problems(sketch, config))


def compute_truth_table(result: Sketch, domain: DiagramSource | None = None) -> "pd.DataFrame":  # noqa: UP037
    """Evaluate a logic diagram for every combination of its inputs.

    Parameters
    ----------
    result : Sketch
        With terminals, as `Recognizer.predict` and `infer_structure` return it.
    domain : str, path, dict or DiagramConfig, optional
        The gates' functions. By default, those of the built-in logic domain.

    Returns
    -------
    DataFrame
        Of 0 and 1: the inputs and then the outputs, each in alphabetical order. The rows count up
        from all 0. `attrs["problems"]` has the diagram's problems, and each is also a warning.

    Raises
    ------
    DiagramError
        If there are no gates, two outputs are tied together, or the gates form a loop.
    LimitError
        If there are more than 16 inputs.
    """
    import pandas as pd

    with add_error_context(f"sketch {format_value(result.id)}"):
        network = build_logic_network(result, resolve_diagram_config(result, domain))
        table = pd.DataFrame(evaluate_network(result, network))
    table.attrs["problems"] = network.problems
    for problem in network.problems:
        warnings.warn(str(problem), DiagramWarning, stacklevel=2)
    return table


def evaluate_network(sketch: Sketch, network: LogicNetwork) -> dict[str, np.ndarray]:
    """Return the columns of the truth table. `sketch` supplies the locations for errors."""
    check_limit(len(network.inputs), MAX_INPUT_COUNT, "inputs of a truth table")
    drivers = {gate.output_net: gate for gate in network.gates}

    def build_error(net: int, kind: str, cause: str) -> DiagramError:
        message = f"there is no truth table, because {cause}"
        return DiagramError(str(create_problem(sketch, drivers[net].object_index, kind, message)))

    net, driver_count = Counter(gate.output_net for gate in network.gates).most_common(1)[0]
    if driver_count > 1:
        raise build_error(net, "tied_outputs", f"{driver_count} outputs are tied together")
    try:
        order = list(
            TopologicalSorter(
                {net: gate.input_nets for net, gate in drivers.items()}
            ).static_order()
        )
    except CycleError as error:
        raise build_error(error.args[1][0], "loop", "a gate feeds back to its own input") from None

    rows = np.arange(2 ** len(network.inputs))
    values = {
        net: (rows >> bit) & 1 == 1 for bit, net in enumerate(reversed(network.inputs.values()))
    }
    for net in order:
        if gate := drivers.get(net):
            operands = [values[operand] for operand in gate.input_nets]
            values[net] = _OPERATIONS[gate.operation].reduce(operands) ^ gate.is_inverted
    return {
        name: values[net].astype(np.int64)
        for name, net in (network.inputs | network.outputs).items()
    }
