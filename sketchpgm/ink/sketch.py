"""Sketches, their strokes and their labelled objects."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.svg_renderer import load_svg_renderer
from sketchpgm.errors import InkError
from sketchpgm.ink.graph import build_graph

if TYPE_CHECKING:
    import networkx as nx

DEFAULT_ID = "sketch"
UNKNOWN_LABEL = "unknown"
"""The label of ink that belongs to no known class."""


@dataclass(init=False, eq=False, repr=False, slots=True)
class Stroke:
    """The points from pen-down to pen-up.

    Parameters
    ----------
    x, y : array-like of shape (points,)
        Coordinates, in any unit. y increases downwards.
    t : array-like of shape (points,), optional
        Timestamps in milliseconds.
    metadata : dict, optional
        JSON values that recognition ignores and files preserve, such as "color". A list with one
        value per point, such as "pressure", is a channel.

    Raises
    ------
    InkError
        If a value cannot be converted to a float.
    """

    x: FloatArray
    y: FloatArray
    t: FloatArray | None
    metadata: dict[str, Any]

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        t: ArrayLike | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.metadata = {} if metadata is None else metadata
        try:
            self.x = np.asarray(x, np.float64)
            self.y = np.asarray(y, np.float64)
            self.t = None if t is None else np.asarray(t, np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InkError(f"a stroke's x, y and t must be lists of numbers: {error}") from None

    def __len__(self) -> int:
        return len(self.x)

    def is_channel(self, key: str) -> bool:
        """Return whether `metadata[key]` has one value per point."""
        value = self.metadata[key]
        return isinstance(value, list) and len(value) == len(self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Stroke):
            return NotImplemented
        if self.metadata != other.metadata:
            return False
        if self.t is None or other.t is None:
            same_times = self.t is other.t
        else:
            same_times = np.array_equal(self.t, other.t)
        return same_times and np.array_equal(self.x, other.x) and np.array_equal(self.y, other.y)

    def __reduce__(self) -> tuple[Any, ...]:
        # joblib inspects every array that it sends to a worker. For the many small arrays of a
        # sketch that costs more than recognition, so the channels are serialised as bytes.
        channels = (self.x, self.y) if self.t is None else (self.x, self.y, self.t)
        buffers = tuple((channel.tobytes(), channel.shape) for channel in channels)
        return _deserialize_stroke, (buffers, self.metadata)

    def __repr__(self) -> str:
        return f"<Stroke: {self.x.size} points{'' if self.t is None else ' with times'}>"


def _deserialize_stroke(
    buffers: tuple[tuple[bytes, tuple[int, ...]], ...], metadata: dict[str, Any]
) -> Stroke:
    x, y, *times = (np.ndarray(shape, np.float64, bytearray(data)) for data, shape in buffers)
    return Stroke(x, y, times[0] if times else None, metadata)


class TypedText(NamedTuple):
    """Text that was typed rather than drawn, with the top left corner and the size of its box."""

    text: str
    x: float
    y: float
    width: float
    height: float
    attached_to: int | None = None
    """In a result, the index of the object that the text names or gives a value to."""


class Part(NamedTuple):
    """The points `start:stop` of the stroke with index `stroke`."""

    stroke: int
    start: int
    stop: int


@dataclass(repr=False, slots=True)
class InkObject:
    """A labelled group of points. A recogniser sets the fields after `parts`.

    Attributes
    ----------
    label : str
        The class name.
    parts : tuple of Part
        The points of the object. No point belongs to two objects.
    confidence : float or None
        The probability that the object is correct.
    interspersed : bool
        Whether other ink was drawn between the object's first and last points.
    alternatives : tuple of (str, float)
        Other labels with their probabilities, most probable first.
    open : bool
        Whether the object is predicted to be incomplete, in a sketch that is still being drawn.
    terminals : dict of str to int, or None
        For a circuit symbol, the net of each terminal. In an analog circuit, net 0 is ground.
    terminal_positions : dict of str to (float, float), or None
        The coordinates of each terminal.
    variant : str or None
        A subtype that the symbol's ink shows, such as "npn" or "pnp".
    net : int or None
        For a wire, its net.
    source, target : int or None
        For an arrow, the indices in `Sketch.objects` of the symbols that it joins.
    text : str or None
        For handwriting, its transcription.
    text_confidence : float or None
        The probability that `text` is correct. None if the text was typed.
    attached_to : int or None
        For handwriting, the index of the object that it names or gives a value to.
    metadata : dict
        Other JSON values, which files preserve.
    """

    label: str
    parts: tuple[Part, ...]
    confidence: float | None = None
    interspersed: bool = False
    alternatives: tuple[tuple[str, float], ...] = ()
    open: bool = False
    terminals: dict[str, int] | None = None
    terminal_positions: dict[str, tuple[float, float]] | None = None
    variant: str | None = None
    net: int | None = None
    source: int | None = None
    target: int | None = None
    text: str | None = None
    text_confidence: float | None = None
    attached_to: int | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        values = ((item.name, getattr(self, item.name)) for item in fields(self))
        return f"InkObject({', '.join(f'{k}={v!r}' for k, v in values if v not in (None, {}))})"


@dataclass(frozen=True, slots=True)
class Problem:
    """A reason to doubt a recognised diagram.

    Attributes
    ----------
    kind : str
        The category, such as "floating_terminal".
    message : str
        A description for the user.
    x, y : float
        The location on the page.
    object_index : int or None
        The index in `Sketch.objects` of the object concerned.
    """

    kind: str
    message: str
    x: float
    y: float
    object_index: int | None = None

    def __str__(self) -> str:
        return f"{self.message}, at ({self.x:.6g}, {self.y:.6g})"


@dataclass(repr=False, slots=True)
class Sketch:
    """A drawing. A recogniser returns its input sketch with `objects` replaced.

    Attributes
    ----------
    strokes : list of Stroke
        The strokes, in drawing order.
    objects : list of InkObject
        The true or predicted objects. They need not cover every point.
    id : str
        The identifier, unique within a file.
    writer : str or None
        The identifier of the person who drew the sketch.
    domain : str or None
        In a result, the kind of diagram that it was read as, such as "logic".
    problems : tuple of Problem
        In a result, the reasons to doubt its diagram.
    typed_texts : list of TypedText
        The text that was typed on the page, in the coordinates of the strokes.
    metadata : dict
        Other JSON values, which files and recognition preserve.
    """

    strokes: list[Stroke]
    objects: list[InkObject] = field(default_factory=list)
    id: str = DEFAULT_ID
    writer: str | None = None
    domain: str | None = None
    problems: tuple[Problem, ...] = ()
    typed_texts: list[TypedText] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def n_points(self) -> int:
        """The number of points in all strokes."""
        return sum(map(len, self.strokes))

    def to_networkx(self) -> "nx.MultiDiGraph":  # noqa: UP037
        """Return the connections of the objects as a graph.

        Returns
        -------
        networkx.MultiDiGraph
            Each symbol is a node, named by its object index, with `kind="symbol"`, `label` and its
            attached `text`. Each arrow is an edge with its `text`. Each net is a node such as
            "net0", with `kind="net"`, and an edge with a `terminal` leads to it from each symbol.
        """
        return build_graph(
            self.objects, [(item.text, item.attached_to) for item in self.typed_texts]
        )

    def __repr__(self) -> str:
        return (
            f"<Sketch {self.id!r}: {len(self.strokes)} strokes, {self.n_points} points, "
            f"{len(self.objects)} objects>"
        )

    def _repr_svg_(self) -> str:
        return load_svg_renderer()(self)

    def _repr_html_(self) -> str:
        return self._repr_svg_()
