"""Verilog modules of continuous assignments."""

import re

from sketchpgm._utils.text import format_comment
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.logic import build_logic_network
from sketchpgm.export.document import ExportedDocument
from sketchpgm.ink import Sketch

_OPERATORS = {"and": " & ", "or": " | ", "xor": " ^ "}


def render_verilog(sketch: Sketch, config: DiagramConfig) -> ExportedDocument:
    """Return one module. Its ports are the inputs and then the outputs, in alphabetical order."""
    inputs, outputs, gates, problems = build_logic_network(sketch, config)
    names = {net: _format_identifier(name) for name, net in (inputs | outputs).items()}
    ports = [f"input {names[net]}" for net in inputs.values()]
    ports += [f"output {names[net]}" for net in outputs.values()]
    internal_nets = sorted({gate.output_net for gate in gates} - names.keys())
    prefix = "n"
    while any(re.fullmatch(rf"{prefix}-?\d+", name) for name in inputs | outputs):
        prefix += "_"
    names |= {net: f"{prefix}{number}" for number, net in enumerate(internal_nets, 1)}

    lines = [f"// sketch {format_comment(sketch.id)}"]
    lines += [f"// WARNING: {format_comment(str(problem))}" for problem in problems]
    module_name = re.sub(r"[^A-Za-z0-9_]", "_", sketch.id)[:100] or "sketch"
    lines.append(f"module {_format_identifier(module_name)} ({', '.join(ports)});")
    lines += [f"  wire {names[net]};" for net in internal_nets]
    for gate in gates:
        expression = _OPERATORS[gate.operation].join(names[net] for net in gate.input_nets)
        if gate.is_inverted:
            expression = f"~({expression})" if len(gate.input_nets) > 1 else f"~{expression}"
        lines.append(f"  assign {names[gate.output_net]} = {expression};")
    return ExportedDocument.from_lines([*lines, "endmodule"], problems)


def _format_identifier(name: str) -> str:
    """Return `name` as an identifier: plain if it cannot be a keyword, and otherwise escaped."""
    could_be_keyword = re.fullmatch(r"[a-z][a-z_]+[01]?", name)
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and not could_be_keyword:
        return name
    # The preprocessor acts on backticks, quotes and comments even within an escaped identifier.
    printable = re.sub(r'[^!-~]|[`"/\\%]', lambda match: f"%{ord(match[0]):02X}", name)
    return f"\\{printable} "
