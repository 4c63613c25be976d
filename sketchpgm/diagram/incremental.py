"""The structure of a sketch that is being drawn: only the ink near a change is traced again."""

from collections.abc import Sequence, Set
from importlib import import_module
from statistics import median
from typing import NamedTuple

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray
from sketchpgm._utils.garbage_collection import SerializedStack
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.assembly import assemble_diagram
from sketchpgm.diagram.page import build_page, compute_boxes, measure_unit
from sketchpgm.diagram.tracing import Doubt, Tracing, trace_page
from sketchpgm.diagram.transcription import read_texts
from sketchpgm.ink import InkObject, Part, Sketch, Stroke
from sketchpgm.ink.parts import merge_parts
from sketchpgm.text.grammar import TextContext
from sketchpgm.text.reader import load_bundled_reader

_MARGINS = {"symbol": 0.35, "connector": 0.35, "arrow": 0.35, "text": 0.85}
"""Two items are neighbours if their boxes overlap after growing by these many symbol sizes."""
_MAX_UPDATED_WIRE_SIZE = 3.0
"""A longer wire is only context for its neighbours, or a rail would involve the whole page."""
_MAX_SEARCH_COUNT = 200
"""With more changed items than this, tracing everything is faster than finding neighbours."""


class _Item(NamedTuple):
    """All that tracing depends on in one object, or in the connector ink of one stroke."""

    label: str
    parts: tuple[Part, ...]
    text: str | None


class _Change(NamedTuple):
    """The keys whose facts one update replaced, with the facts and the unit from before it."""

    keys: frozenset[int]
    old_facts: Tracing
    old_unit: float


class IncrementalDiagram:
    """Follows successive versions of a sketch, whose strokes are only appended or undone.

    The result can differ from that of `infer_structure`, because each fact was found among its
    neighbours alone, and with the median symbol size of that moment.
    """

    def __init__(self, config: DiagramConfig) -> None:
        self._config, self._unit = config, 1.0
        self._items: dict[int, _Item] = {}
        self._boxes = _BoxTable()
        self._tracing = Tracing()
        self._changes = SerializedStack[_Change]()
        # Load now what tracing loads on first use, so that no stroke is delayed.
        for module_name in ("scipy.spatial", "scipy.sparse.csgraph"):
            import_module(module_name)
        if config.text:
            load_bundled_reader().transcribe_blocks([[np.array([0, 1j])]], [TextContext()])

    def apply_update(self, sketch: Sketch) -> Sketch:
        """Take `sketch` as the next version, and return it with its structure and text.

        After an interruption, `revert_update` restores the previous version.
        """
        keys, changed = self._synchronize_items(sketch)
        change = _Change(frozenset(), Tracing(), self._unit)
        try:
            self._unit = self._boxes.measure_symbol_size() or self._measure_wires(sketch.strokes)
            updated, context = self._select_neighborhood(changed)
            facts = self._trace_items(sketch.strokes, context, updated, changed)
            # A symbol has no facts if its surroundings were once too dense to trace.
            updated |= {key for key in facts.symbols if key not in self._tracing.symbols}
            old_facts = self._tracing.replace_facts(updated, facts)
            change = _Change(frozenset(updated), old_facts, change.old_unit)
        finally:
            self._changes.push_item(change)
        return assemble_diagram(sketch, self._config, self._tracing, keys, self._unit)

    def revert_update(self, sketch: Sketch) -> Sketch:
        """Undo the last update, given the `sketch` from before it, and return that one's result."""
        keys, _ = self._synchronize_items(sketch)
        updated, old_facts, self._unit = self._changes.pop_item()
        self._tracing.replace_facts(updated, old_facts)
        return assemble_diagram(sketch, self._config, self._tracing, keys, self._unit)

    def _synchronize_items(self, sketch: Sketch) -> tuple[list[int], set[int]]:
        """Return the key of each object, and the keys of the new, changed or removed items."""
        keys, items, connectors = [], {}, self._config.connectors
        for obj in sketch.objects:
            stroke, start, _ = obj.parts[0]
            keys.append(key := stroke << 32 | start)
            if obj.label not in connectors:
                items[key] = obj.label, obj.parts, obj.text
                continue
            for part in obj.parts:
                other = items.get(~part.stroke)
                parts = (part,) if other is None else merge_parts([*other[1], part])
                items[~part.stroke] = connectors[0], parts, None
        removed = self._items.keys() - items.keys()
        added = {key: _Item(*item) for key, item in items.items() if self._items.get(key) != item}
        for key in removed:
            del self._items[key]
        self._items |= added
        roles = {key: self._config.get_role(item.label) for key, item in added.items()}
        lows, highs = compute_boxes(sketch.strokes, [item.parts for item in added.values()])
        rows = [
            (key, low.real, low.imag, high.real, high.imag, _MARGINS[role], role == "symbol")
            for (key, role), low, high in zip(roles.items(), lows, highs, strict=True)
            if role in _MARGINS
        ]
        self._boxes.replace_rows(removed | added.keys(), rows)
        return keys, removed | added.keys()

    def _measure_wires(self, strokes: Sequence[Stroke]) -> float:
        parts = [part for key, item in self._items.items() if key < 0 for part in item.parts]
        return measure_unit(strokes, [], parts)

    def _select_neighborhood(self, changed: Set[int]) -> tuple[set[int], set[int]]:
        """Return the keys whose facts are to be replaced, and the keys to trace for that."""
        if len(changed) > _MAX_SEARCH_COUNT:
            return {*changed, *self._items}, set(self._items)
        updated = {*changed, *self._boxes.find_affected_keys(changed, self._unit)}
        updated.update(
            key
            for key, ends in self._tracing.arrows.items()
            if ends.source in changed or ends.target in changed
        )
        updated.update(
            key for key, site in self._tracing.attachments.items() if site.key in changed
        )
        return updated, self._boxes.find_neighbor_keys(updated, self._unit)

    def _trace_items(
        self, strokes: Sequence[Stroke], context: Set[int], updated: Set[int], changed: Set[int]
    ) -> Tracing:
        """Trace `context`, and read those `updated` texts whose ink or role has changed."""
        if not context:
            return Tracing()
        items = ((key, self._items[key]) for key in sorted(context))
        objects = {key: InkObject(label, parts, text=text) for key, (label, parts, text) in items}
        page = build_page(strokes, objects, self._config, self._unit)
        facts = trace_page(page)
        if isinstance(facts, Doubt):
            return Tracing(doubts=[facts._replace(keys=tuple(updated))])
        for key, (text_context, _) in list(facts.readings.items()):
            old = self._tracing.readings.get(key)
            if key not in updated:
                del facts.readings[key]
            elif old and key not in changed and old.context == text_context:
                facts.readings[key] = old
        read_texts(page, facts.readings)
        return facts


class _BoxTable:
    """The bounding box of each item, in the sketch's coordinates."""

    _ROW = np.dtype(
        [
            ("key", np.int64),
            *((name, float) for name in ("left", "top", "right", "bottom", "margin")),
            ("is_symbol", bool),
        ]
    )

    def __init__(self) -> None:
        self._rows = self._removed_rows = np.empty(0, self._ROW)

    def replace_rows(self, keys: Set[int], rows: Sequence[tuple[float, ...]]) -> None:
        """Remove the rows of `keys`, and add `rows`."""
        is_removed = self._match_keys(keys)
        self._removed_rows = self._rows[is_removed]
        self._rows = np.concatenate([self._rows[~is_removed], np.array(rows, self._ROW)])

    def measure_symbol_size(self) -> float | None:
        """Return the median diagonal of the symbols, if there are any."""
        diagonals = self._measure_diagonals()[self._rows["is_symbol"]]
        return median(diagonals[diagonals > 0].tolist()) if diagonals.any() else None

    def find_affected_keys(self, changed: Set[int], unit: float) -> list[int]:
        """Return the items near the old or new boxes of the last change, but for long wires."""
        sources = np.concatenate([self._removed_rows, self._rows[self._match_keys(changed)]])
        keys = self._rows["key"]
        is_long_wire = (keys < 0) & (self._measure_diagonals() > _MAX_UPDATED_WIRE_SIZE * unit)
        return keys[self._find_overlaps(sources, unit) & ~is_long_wire].tolist()

    def find_neighbor_keys(self, keys: Set[int], unit: float) -> set[int]:
        """Return those of `keys` that have a box, and their neighbours."""
        is_near = self._find_overlaps(self._rows[self._match_keys(keys)], unit)
        return set(self._rows["key"][is_near].tolist())

    def _match_keys(self, keys: Set[int]) -> BoolArray:
        return np.array([key in keys for key in self._rows["key"].tolist()], bool)

    def _measure_diagonals(self) -> FloatArray:
        rows = self._rows
        return np.hypot(rows["right"] - rows["left"], rows["bottom"] - rows["top"])

    def _find_overlaps(self, sources: np.ndarray, unit: float) -> BoolArray:
        """Return whether each row is a neighbour of any of `sources`."""
        rows, sources = self._rows, sources[:, None]
        gaps = np.maximum(
            np.maximum(sources["left"] - rows["right"], rows["left"] - sources["right"]),
            np.maximum(sources["top"] - rows["bottom"], rows["top"] - sources["bottom"]),
        )
        return (gaps <= unit * (sources["margin"] + rows["margin"])).any(axis=0)
