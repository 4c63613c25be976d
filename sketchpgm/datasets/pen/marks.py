"""The types in which a domain describes a diagram to the pen simulator."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

MarkKind = Literal["connector", "line", "zigzag", "ellipse", "outline", "leg", "fill", "text"]
"""A "leg" is a line of a symbol that ends at a terminal, and a "fill" shades an area.

Each kind needs an entry in `dynamics.DURATION_FACTORS`. `strokes.JOIN_HABITS` lists the pairs of
kinds that are often drawn without lifting the pen.
"""


@dataclass(eq=False, frozen=True, slots=True)
class Element:
    """A symbol or a connector segment. Elements compare by identity; a domain may subclass this.

    Attributes
    ----------
    label : str
        Class of the element's ink.
    is_connector : bool
        Whether the element is a wire or an arrow. This selects the distribution of pauses.
    """

    label: str
    is_connector: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Annotation:
    """The true place of an element in its diagram. See the same fields of `InkObject`."""

    terminals: dict[str, int] | None = None
    variant: str | None = None
    net: int | None = None
    source: Element | None = None
    target: Element | None = None
    text: str | None = None
    attached_to: Element | None = None


@dataclass(slots=True)
class Mark:
    """A polyline that the writer intends to draw. Consecutive marks may share a stroke.

    Attributes
    ----------
    points : list of complex
        At least two vertices, in drawing direction.
    kind : MarkKind
        Selects the drawing speed, and the marks that this one may share a stroke with.
    is_deferrable : bool
        Whether `DrawingSchedule.append_with_deferred_suffix` should split the element's marks
        before this one.
    """

    points: list[complex]
    kind: MarkKind = "line"
    is_deferrable: bool = False

    @property
    def chord(self) -> complex:
        """The vector from the first vertex to the last."""
        return self.points[-1] - self.points[0]


class DrawingStep(NamedTuple):
    """A mark, and the element that its ink belongs to."""

    mark: Mark
    element: Element


type StrokePlan = list[DrawingStep]
"""The steps that are drawn between one pen-down and the next pen-up."""
