"""A diagram's symbols with their names and values, and its nets with their names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sketchpgm.config.diagram import DiagramConfig, SymbolSpec
from sketchpgm.ink import InkObject, Problem, Sketch, TypedText
from sketchpgm.text.values import split_name_and_value

GROUND_NET = 0


@dataclass(slots=True)
class Symbol:
    """One symbol of a diagram, with the texts that are attached to it."""

    index: int
    """In `Sketch.objects`."""
    ink_object: InkObject
    spec: SymbolSpec
    texts: Sequence[str]
    terminals: dict[str, int]

    @property
    def name(self) -> str | None:
        """The first name in `texts`."""
        names = (split_name_and_value(text, self.spec.unit)[0] for text in self.texts)
        return next(filter(None, names), None)

    @property
    def value(self) -> float | None:
        """The first value in `texts`, in `spec.unit`."""
        values = (split_name_and_value(text, self.spec.unit)[1] for text in self.texts)
        return next((value for value in values if value is not None), None)

    @property
    def input_nets(self) -> list[int]:
        """The nets of the numbered terminals."""
        return [net for name, net in self.terminals.items() if name.isdigit()]


class PlacedText(NamedTuple):
    """A transcribed or typed text, with its centre."""

    text: str
    position: tuple[float, float]
    attached_to: int | None


def list_texts(sketch: Sketch) -> list[PlacedText]:
    """Return the handwritten and typed texts of `sketch`, from top to bottom."""
    return _place_texts(sketch, _collect_texts(sketch))


def list_attached_texts(sketch: Sketch) -> dict[int, list[str]]:
    """Return the texts that are attached to each object, from top to bottom."""
    groups = defaultdict(list)
    for item in _collect_texts(sketch):
        if item.attached_to is not None and item.text and item.text.strip():
            groups[item.attached_to].append(item)
    return {
        index: [item.text or "" for item in (_place_texts(sketch, group) if group[1:] else group)]
        for index, group in groups.items()
    }


def _collect_texts(sketch: Sketch) -> list[InkObject | TypedText]:
    typed_texts = [
        item
        if 0 <= (item.attached_to or 0) < len(sketch.objects)
        else item._replace(attached_to=None)
        for item in sketch.typed_texts
    ]
    return [*(obj for obj in sketch.objects if obj.text), *typed_texts]


def _place_texts(sketch: Sketch, items: Iterable[InkObject | TypedText]) -> list[PlacedText]:
    def locate_text(item: InkObject | TypedText) -> tuple[float, float]:
        if isinstance(item, TypedText):
            return item.x + item.width / 2, item.y + item.height / 2
        return locate_object(sketch, item)

    texts = [PlacedText(item.text or "", locate_text(item), item.attached_to) for item in items]
    return sorted(texts, key=lambda item: item.position[::-1])


def list_symbols(sketch: Sketch, config: DiagramConfig) -> list[Symbol]:
    """Return the objects of `sketch` that are not wires, arrows, text or unknown ink."""
    attached_texts = list_attached_texts(sketch)
    labels = {obj.label for obj in sketch.objects}
    specs = {
        label: config.get_symbol_spec(label)
        for label in labels
        if config.get_role(label) == "symbol"
    }
    return [
        Symbol(index, obj, specs[obj.label], attached_texts.get(index, ()), obj.terminals or {})
        for index, obj in enumerate(sketch.objects)
        if obj.label in specs
    ]


def list_net_names(sketch: Sketch, config: DiagramConfig) -> dict[int, list[str]]:
    """Return the distinct names of each named net: the texts on its wires and in its tags."""
    names: dict[int, dict[str, str]] = defaultdict(dict)
    for index, texts in list_attached_texts(sketch).items():
        obj = sketch.objects[index]
        is_tag = config.get_symbol_spec(obj.label).shape == "tag"
        net = next(iter((obj.terminals or {}).values()), None) if is_tag else obj.net
        if net is not None:
            for text in texts:
                names[net].setdefault(normalize_net_name(text), text.strip())
    return {net: list(spellings.values()) for net, spellings in names.items()}


def normalize_net_name(name: str) -> str:
    """Return a key that is equal for two spellings of one net name."""
    return "".join(name.split()).casefold()


def compute_object_bounds(sketch: Sketch, obj: InkObject) -> tuple[float, float, float, float]:
    """Return the left, top, right and bottom of the ink of `obj`."""
    x = np.concatenate([sketch.strokes[k].x[start:stop] for k, start, stop in obj.parts])
    y = np.concatenate([sketch.strokes[k].y[start:stop] for k, start, stop in obj.parts])
    return float(x.min()), float(y.min()), float(x.max()), float(y.max())


def locate_object(sketch: Sketch, obj: InkObject) -> tuple[float, float]:
    """Return the centre of the bounding box of `obj`."""
    left, top, right, bottom = compute_object_bounds(sketch, obj)
    return (left + right) / 2, (top + bottom) / 2


def create_problem(
    sketch: Sketch, index: int, kind: str, message: str, terminal: str | None = None
) -> Problem:
    """Return a problem at the object `index`, or at its `terminal` if that has a position."""
    obj = sketch.objects[index]
    position = (obj.terminal_positions or {}).get(terminal or "") or locate_object(sketch, obj)
    return Problem(kind, message, *position, index)
