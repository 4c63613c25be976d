"""Labelled ink sorted by role, and measured in symbol sizes.

Every distance in this package is a multiple of the median diagonal of the page's symbols, so no
threshold depends on the device's units.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median

import numpy as np

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm.config.diagram import DiagramConfig, SymbolSpec
from sketchpgm.diagram.points import PointGroups
from sketchpgm.diagram.polylines import Polyline, gather_points, resample_parts
from sketchpgm.ink import InkObject, Part, Stroke
from sketchpgm.ink.parts import merge_parts

_BASE_PAIR_BUDGET, _PAIR_BUDGET_PER_SAMPLE = 1_000_000, 25


@dataclass(frozen=True)
class Page:
    """All the objects of a sketch, or some of them. Each mapping has the keys of `objects`."""

    strokes: Sequence[Stroke]
    objects: Mapping[int, InkObject]
    config: DiagramConfig
    unit: float
    """The median symbol diagonal, in the sketch's coordinates."""
    specs: dict[int, SymbolSpec]
    """The config of each symbol."""
    symbols: dict[int, list[Polyline]]
    arrows: dict[int, list[Polyline]]
    text_boxes: dict[int, tuple[complex, complex]]
    """The top left and bottom right corners of each text."""
    wires: list[Polyline]
    """The maximal runs of connector ink within a stroke, whatever objects they belong to."""

    def to_sketch_coordinates(self, point: complex) -> tuple[float, float]:
        """Return `point` as (x, y) in the sketch's own units, to seven digits."""
        return float(f"{point.real * self.unit:.7g}"), float(f"{point.imag * self.unit:.7g}")


def build_page(
    strokes: Sequence[Stroke],
    objects: Mapping[int, InkObject],
    config: DiagramConfig,
    unit: float | None = None,
) -> Page:
    """Sort `objects` by their roles in `config`, and resample their ink.

    `unit` is that of the whole sketch, and is needed only if `objects` are a part of it.
    """
    parts_by_role: dict[str, dict[int, Sequence[Part]]] = defaultdict(dict)
    for key, obj in objects.items():
        parts_by_role[config.get_role(obj.label)][key] = merge_parts(map(Part._make, obj.parts))
    symbols, arrows, texts, connectors = (
        parts_by_role[role] for role in ("symbol", "arrow", "text", "connector")
    )
    runs = merge_parts(chain.from_iterable(connectors.values()))
    unit = unit or measure_unit(strokes, list(symbols.values()), runs)
    # A wire that continues as a symbol within one stroke must reach that symbol's first point.
    wire_parts = [Part(k, max(a - 1, 0), min(b + 1, len(strokes[k]))) for k, a, b in runs]
    all_parts = list(chain(*symbols.values(), *arrows.values(), wire_parts))
    lines = iter(resample_parts(strokes, all_parts, unit))
    lows, highs = compute_boxes(strokes, list(texts.values()))
    boxes = zip((lows / unit).tolist(), (highs / unit).tolist(), strict=True)
    return Page(
        strokes,
        objects,
        config,
        unit,
        specs={key: config.get_symbol_spec(objects[key].label) for key in symbols},
        symbols={key: list(islice(lines, len(parts))) for key, parts in symbols.items()},
        arrows={key: list(islice(lines, len(parts))) for key, parts in arrows.items()},
        text_boxes=dict(zip(texts, boxes, strict=True)),
        wires=list(lines),
    )


def compute_boxes(
    strokes: Sequence[Stroke], part_lists: Sequence[Sequence[Part]]
) -> tuple[ComplexArray, ComplexArray]:
    """Return the top left and bottom right corners of the ink of each of `part_lists`."""
    points = gather_points(strokes, list(chain.from_iterable(part_lists))).points
    sizes = [sum([stop - start for _, start, stop in parts]) for parts in part_lists]
    return PointGroups(points, sizes).compute_bounds()


def measure_unit(
    strokes: Sequence[Stroke], symbols: Sequence[Sequence[Part]], wires: Iterable[Part]
) -> float:
    """Return the median diagonal of `symbols` or, if there are none, half that of `wires`."""
    lows, highs = compute_boxes(strokes, symbols or [[part] for part in wires])
    diagonals = [size for size in np.abs(highs - lows).tolist() if size > 0]
    return median(diagonals) / (1 if symbols else 2) if diagonals else 1.0


def find_overcrowded_point(page: Page) -> complex | None:
    """Return a point where so much ink is piled up that a search for neighbours is quadratic.

    Return None for any page that a person could read.
    """
    lines = [
        line.points for line in chain(page.wires, *page.symbols.values(), *page.arrows.values())
    ]
    sample_count = sum(map(len, lines))
    # Each stroke's end is searched from, and on a jagged wire so is about every eighth sample.
    pair_budget = _BASE_PAIR_BUDGET + _PAIR_BUDGET_PER_SAMPLE * sample_count
    if (len(lines) + sample_count / 16) * sample_count <= pair_budget:
        return None
    ink = PointGroups.from_arrays(lines)
    cells, cell_indices, counts = np.unique(
        np.floor(ink.points.real) + 1j * np.floor(ink.points.imag),
        return_inverse=True,
        return_counts=True,
    )
    neighbor_counts = counts[cell_indices]
    pair_count = neighbor_counts[ink.stops - 1].sum() + neighbor_counts.sum() / 16
    return complex(cells[counts.argmax()]) + (0.5 + 0.5j) if pair_count > pair_budget else None
