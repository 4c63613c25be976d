"""From the local facts of a tracing to a result, with numbered nets and a list of problems."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import hypot

from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.conductors import Conductors
from sketchpgm.diagram.flipping import apply_flip_mark
from sketchpgm.diagram.netlist import GROUND_NET, normalize_net_name
from sketchpgm.diagram.partition import Partition
from sketchpgm.diagram.problems import find_problems
from sketchpgm.diagram.tracing import Connection, Tracing
from sketchpgm.diagram.transcription import choose_transcriptions
from sketchpgm.ink import InkObject, Problem, Sketch

_GROUND_NAME = "gnd"
_DUPLICATE_INPUT_DISTANCE = 0.15

type _Contact = tuple[float, float, int]
"""The y, the x and the net of a wire's end at a symbol."""


def assemble_diagram(
    sketch: Sketch, config: DiagramConfig, tracing: Tracing, keys: Sequence[int], unit: float
) -> Sketch:
    """Return a copy of `sketch` with the structure and the text that `tracing` gives it.

    Parameters
    ----------
    sketch, config, tracing
    keys
        The key in `tracing` of each object, and then of each typed text.
    unit
        The median symbol diagonal.
    """
    indices = {key: index for index, key in enumerate(keys)}
    objects = list(map(copy_without_structure, sketch.objects))
    for key, transcription in choose_transcriptions(tracing.readings).items():
        objects[indices[key]].text, objects[indices[key]].text_confidence = transcription
    for key, ends in tracing.arrows.items():
        arrow = objects[indices[key]]
        arrow.source, arrow.target = indices[ends.source], indices[ends.target]

    connectors = [index for index, obj in enumerate(objects) if obj.label in config.connectors]
    conductors = Conductors([part for k in connectors for part in objects[k].parts], tracing)
    wire_ends = {key: site for key, site in tracing.attachments.items() if site.key < 0}
    named_wires = dict(zip(wire_ends, conductors.find_indices(wire_ends.values()), strict=True))
    texts = [obj.text for obj in objects] + [item.text for item in sketch.typed_texts]
    names = [(texts[indices[key]], wire) for key, wire in named_wires.items()]
    attached_texts = [(texts[indices[key]], site.key) for key, site in tracing.attachments.items()]
    labels = {key: objects[indices[key]].label for key in tracing.symbols}
    names += _name_terminals(config, conductors, labels, attached_texts)
    nets = _number_nets(conductors, tracing.connections, names)
    _assign_terminals(objects, indices, tracing, conductors, nets, unit)
    wire_objects = _assign_wire_nets(objects, connectors, conductors, nets)

    targets = {
        indices[key]: indices[site.key] if site.key >= 0 else wire_objects.get(named_wires[key])
        for key, site in tracing.attachments.items()
    }
    typed_texts = [
        item._replace(attached_to=targets.pop(index, None))
        for index, item in enumerate(sketch.typed_texts, len(sketch.objects))
    ]
    for index, target in targets.items():
        objects[index].attached_to = target
    objects = [apply_flip_mark(obj, config) if obj.metadata else obj for obj in objects]
    result = replace(sketch, objects=objects, typed_texts=typed_texts, domain=config.name)
    doubts = [
        Problem(
            "doubtful_connection", message, *position, None if arrow is None else indices[arrow]
        )
        for position, message, _, arrow in sorted(tracing.doubts, key=lambda doubt: doubt[:2])
    ]
    result.problems = (*find_problems(result, config), *doubts)
    return result


def copy_without_structure(obj: InkObject) -> InkObject:
    """Return a copy of `obj` with no connections. It is much faster than `dataclasses.replace`."""
    copy = InkObject(
        obj.label, obj.parts, obj.confidence, obj.interspersed, obj.alternatives, obj.open
    )
    copy.text, copy.text_confidence, copy.metadata = obj.text, obj.text_confidence, obj.metadata
    return copy


def _name_terminals(
    config: DiagramConfig,
    conductors: Conductors,
    labels: Mapping[int, str],
    attached_texts: Iterable[tuple[str | None, int]],
) -> list[tuple[str | None, int]]:
    """Return a net name and a conductor for each ground, and for each text in a tag."""
    shapes = {label: spec.shape for label, spec in config.symbols.items()}
    named = [
        (text, key) for text, key in attached_texts if shapes.get(labels.get(key, "")) == "tag"
    ]
    named += [(_GROUND_NAME, key) for key, label in labels.items() if shapes.get(label) == "ground"]
    return [
        (name, conductors.terminals[key, config.symbols[labels[key]].terminals[0]])
        for name, key in named
    ]


def _number_nets(
    conductors: Conductors,
    connections: Iterable[Connection],
    names: Iterable[tuple[str | None, int]],
) -> list[int]:
    """Return the net of each conductor: 0 for ground, and the others from 1.

    The conductors that have one of `names` in common are on one net.
    """
    partition = Partition(conductors.count + 1)
    joins = [connection for connection in connections if connection.target.detail is not None]
    sources = conductors.find_indices([connection.source for connection in joins])
    targets = conductors.find_indices([connection.target for connection in joins])
    for source, target in zip(sources, targets, strict=True):
        partition.merge_sets(source, target)
    first_conductors = {_GROUND_NAME: conductors.count}
    for text, conductor in names:
        if name := normalize_net_name(text or ""):
            partition.merge_sets(first_conductors.setdefault(name, conductor), conductor)
    numbers = {partition.roots[-1]: GROUND_NET}
    return [numbers.setdefault(root, len(numbers)) for root in partition.roots]


def _assign_terminals(
    objects: Sequence[InkObject],
    indices: Mapping[int, int],
    tracing: Tracing,
    conductors: Conductors,
    nets: Sequence[int],
    unit: float,
) -> None:
    """Set each symbol's terminals. Those that wires created are numbered from the top."""
    contacts = defaultdict(list)
    inputs = [connection for connection in tracing.connections if connection.target.detail is None]
    sources = conductors.find_indices([connection.source for connection in inputs])
    for source, (_, target, (x, y)) in zip(sources, inputs, strict=True):
        contacts[target.key].append((y, x, nets[source]))
    for key, (positions, variant) in tracing.symbols.items():
        if not (positions or key in contacts):
            continue
        obj = objects[indices[key]]
        obj.terminals = {name: nets[conductors.terminals[key, name]] for name in positions}
        obj.terminal_positions, obj.variant = positions.copy(), variant
        if key in contacts:
            for number, (y, x, net) in enumerate(_drop_duplicates(contacts[key], unit), 1):
                obj.terminals[str(number)], obj.terminal_positions[str(number)] = net, (x, y)


def _drop_duplicates(contacts: Iterable[_Contact], unit: float) -> list[_Contact]:
    """Sort `contacts`, and keep one of those where two strokes of one wire end at one input."""
    kept: list[_Contact] = []
    for y, x, net in sorted(contacts):
        gaps = [hypot(x - other[1], y - other[0]) for other in kept if other[2] == net]
        if not gaps or min(gaps) >= _DUPLICATE_INPUT_DISTANCE * unit:
            kept.append((y, x, net))
    return kept


def _assign_wire_nets(
    objects: list[InkObject],
    connectors: Iterable[int],
    conductors: Conductors,
    nets: Sequence[int],
) -> dict[int, int]:
    """Give each connector object its net, and return an object index for each wire.

    An object whose ink lies on several nets keeps the first, and the others are appended.
    """
    wire_objects: dict[int, int] = {}
    for index in connectors:
        obj = objects[index]
        pieces = [piece for part in obj.parts for piece in conductors.split_part(part)]
        first_wire = pieces[0][0]
        obj.net, wire_objects[first_wire] = nets[first_wire], index
        if len(pieces) == 1:
            continue
        net_objects = {obj.net: index}
        for wire, _ in pieces:
            if nets[wire] not in net_objects:
                net_objects[nets[wire]] = len(objects)
                objects.append(replace(obj, net=nets[wire]))
            wire_objects[wire] = net_objects[nets[wire]]
        if len(net_objects) > 1:
            for net, target in net_objects.items():
                objects[target].parts = tuple(part for wire, part in pieces if nets[wire] == net)
    return wire_objects
