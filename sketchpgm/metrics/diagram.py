"""The counts for a diagram's structure and text: nets, wiring, arrows, attachments and readings."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np

from sketchpgm._utils.arrays import IntArray
from sketchpgm._utils.names import normalize_name
from sketchpgm.ink import InkObject, Sketch
from sketchpgm.ink.parts import compute_point_owners, compute_stroke_offsets

_WIRE_LABEL = "wire"
_UNMATCHED = -1
_STRUCTURE_MEASURES = ("nets", "wiring", "arrows", "attached")


def count_diagram(
    truth: Sketch,
    predicted_objects: Sequence[InkObject],
    matches: Mapping[int, int],
    scored_indices: Collection[int],
    wiring: bool,
) -> Counter[str]:
    """Compare the connections and the text of one sketch with the ground truth.

    Parameters
    ----------
    truth : Sketch
        The labelled sketch.
    predicted_objects : sequence of InkObject
        The predicted objects, on the same strokes.
    matches : mapping of int to int
        The index of the true object that each matched predicted object corresponds to.
    scored_indices : collection of int
        The predicted objects that contain labelled ink.
    wiring : bool
        Whether each true wire is a whole net, which enables the measure "wiring".

    Returns
    -------
    Counter
        The numerators and denominators that `MEASURE_RATIOS` names.
    """
    wire_labels = {normalize_name(obj.label) for obj in truth.objects if obj.net is not None}
    wire_labels.add(_WIRE_LABEL)
    true_wires = _find_objects(truth.objects, wire_labels)
    predicted_wires = _find_objects(predicted_objects, wire_labels)

    true_indices = {index: index for index in range(len(truth.objects))}
    true_nets = _collect_nets(truth.objects, true_indices)
    correct_nets = true_nets & _collect_nets(predicted_objects, matches)
    counts = Counter(sketches=1, nets=true_nets.total(), nets_right=correct_nets.total())
    if wiring:
        counts.update(_count_wiring(truth, true_wires, predicted_objects, predicted_wires))
    counterparts = {true: predicted_objects[predicted] for predicted, true in matches.items()}
    for index, expected in enumerate(truth.objects):
        actual = counterparts.get(index) or InkObject("", ())
        _count_references(counts, expected, actual, matches)
        if expected.text is not None:
            _count_text(counts, expected.text, actual.text or "")

    has_missing_symbol = bool(true_indices.keys() - true_wires - counterparts.keys())
    has_extra_symbol = bool(set(scored_indices) - predicted_wires - matches.keys())
    has_structure_error = any(counts[f"{key}_right"] < counts[key] for key in _STRUCTURE_MEASURES)
    counts["diagrams_right"] = int(
        not (has_missing_symbol or has_extra_symbol or has_structure_error)
    )
    return counts


def count_edits(expected: str, actual: str) -> int:
    """Return the Levenshtein distance between two strings."""
    if expected == actual:
        return 0
    codes = np.fromiter(map(ord, actual), np.int64)
    distances = columns = np.arange(len(actual) + 1)
    for character in expected:
        candidates = distances + 1
        substitutions = distances[:-1] + (codes != ord(character))
        candidates[1:] = np.minimum(candidates[1:], substitutions)
        # A run of insertions costs 1 per column, which makes it a cumulative minimum.
        distances = np.minimum.accumulate(candidates - columns) + columns
    return int(distances[-1])


def _find_objects(objects: Sequence[InkObject], labels: Collection[str]) -> set[int]:
    return {index for index, obj in enumerate(objects) if normalize_name(obj.label) in labels}


def _collect_nets(
    objects: Sequence[InkObject], true_indices: Mapping[int, int]
) -> Counter[Hashable]:
    """Represent each net as a multiset of (true object index, terminal name)."""
    terminals_by_net: dict[int, Counter[tuple[int, str | None]]] = defaultdict(Counter)
    for index, obj in enumerate(objects):
        for name, net in (obj.terminals or {}).items():
            role = None if name.isdigit() else name  # Numbered terminals are interchangeable.
            terminals_by_net[net][true_indices.get(index, _UNMATCHED), role] += 1
    return Counter(frozenset(terminals.items()) for terminals in terminals_by_net.values())


def _get_net_key(objects: Sequence[InkObject], index: int) -> tuple[str, int]:
    """Identify a wire's net. A wire without `net` is a net of its own."""
    net = objects[index].net
    return ("object", index) if net is None else ("net", net)


def _count_wiring(
    truth: Sketch,
    true_wires: Collection[int],
    predicted_objects: Sequence[InkObject],
    predicted_wires: Collection[int],
) -> dict[str, int]:
    """Count the true nets that correspond one-to-one to predicted nets."""
    offsets: IntArray = compute_stroke_offsets(truth.strokes)
    net_keys = {index: _get_net_key(predicted_objects, index) for index in predicted_wires}
    owners = compute_point_owners(predicted_objects, offsets).tolist()
    point_nets = list(map(net_keys.get, owners))
    predicted_by_true_net: dict[Hashable, set[Hashable]] = defaultdict(set)
    for index in true_wires:
        nets = predicted_by_true_net[_get_net_key(truth.objects, index)]
        for stroke, start, stop in truth.objects[index].parts:
            point_counts = Counter(point_nets[offsets[stroke] + start : offsets[stroke] + stop])
            if majority_net := max(point_counts, key=point_counts.__getitem__, default=None):
                nets.add(majority_net)
    use_counts = Counter(net for nets in predicted_by_true_net.values() for net in nets)
    correct_count = sum(
        [use_counts[net] for net in nets] == [1] for nets in predicted_by_true_net.values()
    )
    return {"wiring": len(predicted_by_true_net), "wiring_right": correct_count}


def _count_references(
    counts: Counter[str], expected: InkObject, actual: InkObject, matches: Mapping[int, int]
) -> None:
    """Add an arrow's ends and a text's attachment to `counts`."""
    source, target, attached_to = (
        None if index is None else matches.get(index, _UNMATCHED)
        for index in (actual.source, actual.target, actual.attached_to)
    )
    if expected.source is not None or expected.target is not None:
        is_correct = (source, target) == (expected.source, expected.target)
        counts.update(arrows=1, arrows_right=int(is_correct))
    if expected.attached_to is not None:
        counts.update(attached=1, attached_right=int(attached_to == expected.attached_to))


def _count_text(counts: Counter[str], expected: str, actual: str) -> None:
    """Add one transcription to `counts`, ignoring white space and case, and with µ equal to u."""
    expected, actual = (
        "".join(text.casefold().replace("\N{GREEK SMALL LETTER MU}", "u").split())
        for text in (expected, actual)
    )
    counts.update(texts=1, texts_right=int(expected == actual))
    counts.update(characters=len(expected), character_edits=count_edits(expected, actual))
