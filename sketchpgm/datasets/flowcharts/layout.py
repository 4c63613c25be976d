"""Random flowcharts: a main sequence of nodes, with branches and loops beside it."""

from dataclasses import dataclass
from typing import NamedTuple

from sketchpgm.datasets.handwriting.phrases import sample_expression, sample_words
from sketchpgm.datasets.pen import WriterRandom
from sketchpgm.datasets.pen.text import TextBlock, build_text_block
from sketchpgm.datasets.pen.vectors import DOWN, RIGHT, UP

_NODE_WEIGHTS = {"process": 4.0, "data": 3.0, "decision": 2.6, "connection": 0.15}
_BRANCH_TEXTS = (("yes", "no"), ("yes", "no"), ("true", "false"), ("Y", "N"), ("T", "F"))


@dataclass(eq=False)
class ChartNode:
    """A symbol of the chart, with its text."""

    label: str
    block: TextBlock | None
    size: complex
    center: complex = 0j

    def get_extent(self, direction: complex) -> float:
        """Return the distance from the centre to the outline, along an axis."""
        return abs(direction.real) * self.size.real / 2 + abs(direction.imag) * self.size.imag / 2

    def get_port(self, direction: complex) -> complex:
        """Return the point of the outline in `direction` from the centre."""
        return self.center + direction * self.get_extent(direction)


class ChartArrow(NamedTuple):
    """An arrow along `path`. It may end on another arrow that leads to `target`."""

    source: ChartNode
    target: ChartNode
    path: list[complex]
    block: TextBlock | None = None


def sample_flowchart(rng: WriterRandom) -> list[ChartNode | ChartArrow]:
    """Sample a chart, and return its nodes and arrows in the order of a traversal."""
    return _ChartBuilder(rng).build_chart()


class _ChartBuilder:
    def __init__(self, rng: WriterRandom) -> None:
        self._rng, self._array_rng = rng, rng.create_array_rng()
        self._flow = RIGHT if rng.sample_bernoulli(0.3) else DOWN
        self._has_text = not rng.sample_bernoulli(0.15)
        self._text_height = rng.sample_lognormal("text height", 0.6, 0.15, 0.1)
        self._gap = rng.sample_lognormal("arrow length", 1.25, 0.25, 0.25)
        self._padding = rng.sample_lognormal("padding", 0.3, 0.35, 0.2)
        letter_case = rng.choice((str, str.capitalize, str.capitalize, str.upper))
        self._branch_texts = [letter_case(text) for text in rng.choice(_BRANCH_TEXTS)]

    def build_chart(self) -> list[ChartNode | ChartArrow]:
        rng, flow = self._rng, self._flow
        end_label = (
            "terminator" if self._has_text and not rng.sample_bernoulli(0.2) else "connection"
        )
        labels = [rng.sample_label(_NODE_WEIGHTS) for _ in range(rng.randint(2, 6))]
        wraps = flow == RIGHT and rng.sample_bernoulli(0.4)
        if wraps:
            labels = [label.replace("decision", "process") for label in labels]
        nodes = [self._create_node(label) for label in (end_label, *labels, end_label)]
        wrap_index = len(nodes) // 2 if wraps else None
        items: list[ChartNode | ChartArrow] = [nodes[0]]
        for index, node in enumerate(nodes[1:], 1):
            previous = nodes[index - 1]
            start = previous.get_port(flow)
            gap = self._gap * rng.lognormvariate(0, 0.25) + 0.3 * (previous.label == "decision")
            node.center = start + flow * (gap + node.get_extent(flow) + 1j * rng.gauss(0, 0.06))
            path = [start, node.get_port(-flow)]
            if index == wrap_index:
                depth = max(other.size.imag for other in nodes) / 2 + gap
                node.center = nodes[0].center + complex(rng.uniform(0, 2), 2 * depth)
                start, end = previous.get_port(DOWN), node.get_port(UP)
                path = [start, complex(start.real, depth), complex(end.real, depth), end]
            items += [ChartArrow(previous, node, path, self._write_branch(previous, 0)), node]

        # Each branch on one side runs outside the earlier ones.
        margin = max(node.get_extent(1j * flow) for node in nodes)
        reach = {1j * flow: margin, -1j * flow: margin}
        used_ports: set[tuple[int, complex]] = set()
        for index, node in enumerate(nodes):
            if node.label == "decision":
                side = min(
                    reach, key=lambda side: reach[side] + rng.gauss(0, 0.5) - (side in (RIGHT, UP))
                )
                branch = self._build_branch(nodes, index, side, reach, used_ports)
                position = (
                    items.index(node) + 1 if rng.sample_habit("branches first", 0.5) else len(items)
                )
                items[position:position] = branch
        return items

    def _build_branch(
        self,
        nodes: list[ChartNode],
        index: int,
        side: complex,
        reach: dict[complex, float],
        used_ports: set[tuple[int, complex]],
    ) -> list[ChartNode | ChartArrow]:
        """Lead the second exit of decision `index` out to `side`, and back to the main sequence."""
        rng, flow, decision = self._rng, self._flow, nodes[index]
        block, start = self._write_branch(decision, 1), decision.get_port(side)
        lane = (
            reach[side] + self._gap * rng.uniform(0.6, 1.3) + (block.size.real / 2 if block else 0)
        )
        items: list[ChartNode | ChartArrow] = []
        last, corner = decision, decision.center + side * lane
        options = [k for k in range(1, len(nodes)) if k != index]
        target_index = rng.choices(
            options, [(2 if k < index else 1) / abs(k - index) for k in options]
        )[0]
        target, heading = nodes[target_index], flow if target_index > index else -flow
        path = [start, corner]
        if rng.sample_bernoulli(0.65):
            last = self._create_node(rng.choices(("process", "data", "terminator"), (6, 2, 1))[0])
            last.center = corner = corner + side * last.get_extent(side)
            lane += 2 * last.get_extent(side)
            items = [ChartArrow(decision, last, [start, last.get_port(-side)], block), last]
            path, block = [last.get_port(heading)], None
        reach[side] = lane
        used_ports.add((index, side))
        if last.label == "terminator":
            return items

        end = target.get_port(side)
        is_occupied = target.label == "decision" or (target_index, side) in used_ports
        if is_occupied or rng.sample_habit("merging arrows", 0.25):
            end = (nodes[target_index - 1].get_port(flow) + target.get_port(-flow)) / 2
        used_ports.add((target_index, side))
        turn = corner + flow * ((end - corner) / flow).real
        if ((turn - path[-1]) / heading).real < 0.3:
            return items or [ChartArrow(decision, target, [*path, turn, end], block)]
        return [*items, ChartArrow(last, target, [*path, turn, end], block)]

    def _write_branch(self, source: ChartNode, exit_index: int) -> TextBlock | None:
        if source.label != "decision" or not self._has_text:
            return None
        is_unusual = self._rng.sample_bernoulli(0.15)
        text = (
            sample_words(1, self._array_rng)[:6] if is_unusual else self._branch_texts[exit_index]
        )
        return build_text_block(text, 0.9 * self._text_height, self._rng)

    def _create_node(self, label: str) -> ChartNode:
        rng = self._rng
        if label == "connection":
            diameter = rng.sample_lognormal("connection size", 0.95, 0.2, 0.2)
            return ChartNode(label, None, complex(diameter * rng.lognormvariate(0, 0.12), diameter))
        block, size = None, complex(rng.uniform(1.2, 3.2), rng.uniform(0.5, 0.9))
        if self._has_text:
            block = build_text_block(self._sample_text(label), self._text_height, rng)
            size = block.size
        size += (
            2
            * self._padding
            * complex(rng.lognormvariate(0.25, 0.35), rng.lognormvariate(-0.15, 0.25))
        )
        if label == "decision":
            # People seldom leave room for the text, which then overlaps the diamond's sides.
            size = complex(
                size.real * rng.uniform(0.95, 1.35),
                size.imag * rng.uniform(1.1, 1.7) + 0.15 * size.real,
            )
        elif label != "process":
            size += size.imag * rng.uniform(0.1, 0.6)
        return ChartNode(label, block, size)

    def _sample_text(self, label: str) -> str:
        rng, array_rng = self._rng, self._array_rng
        if label == "terminator":
            word = rng.choice(("start", "begin", "end", "stop", sample_words(1, array_rng)))
            return rng.choice((word, word.capitalize(), word.capitalize(), word.upper()))
        if label == "data":
            variable = rng.choice(
                ("x", "n", "a,b", "N", "f(x)", "A", "p", sample_words(1, array_rng))
            )
            return f"{sample_words(1, array_rng)} {variable}"
        line_count = rng.choices((1, 2, 3), (7, 2.6, 0.4 * (label == "process")))[0]
        if rng.sample_bernoulli(0.35):
            lines = [sample_words(rng.choice((1, 1, 2)), array_rng) for _ in range(line_count)]
            return "\n".join(lines) + "?" * (label == "decision")
        if label == "decision":
            return sample_expression(array_rng, is_condition=True)
        return "\n".join(sample_expression(array_rng) for _ in range(line_count))
