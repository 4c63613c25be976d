"""InkML contexts, which define the channels, units, time origin, brush and transform."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from xml.etree.ElementTree import Element

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.limits import check_depth
from sketchpgm.errors import InkError


def parse_number(text: str | None, description: str) -> float:
    """Parse an attribute or annotation as a float. `description` names it in the error message."""
    try:
        return float(text or "")
    except ValueError:
        raise InkError(f"{description} must be a number, not {format_value(text)}") from None


@dataclass(frozen=True)
class TraceContext:
    """The state that determines how a trace is decoded.

    Attributes
    ----------
    channels : dict
        The XML attributes of each regular channel, by name, in the order of a point's values.
    intermittent_channels : dict
        The same for the optional channels, which follow the regular ones.
    resolutions : dict
        The XML attributes of each channel's resolution property, by channel name.
    time_origin : float
        The time in milliseconds that a trace's `timeOffset` is relative to.
    brush : dict
        The XML attributes of each brush property, by name.
    transform : ndarray of shape (2, inputs + 1), optional
        The affine map from the first channels' values to X and Y on the canvas.
    """

    channels: dict[str, dict[str, str]] = field(default_factory=lambda: {"X": {}, "Y": {}})
    intermittent_channels: dict[str, dict[str, str]] = field(default_factory=dict)
    resolutions: dict[str, dict[str, str]] = field(default_factory=dict)
    time_origin: float = 0.0
    brush: dict[str, dict[str, str]] = field(default_factory=dict)
    transform: FloatArray | None = None

    @property
    def all_channels(self) -> dict[str, dict[str, str]]:
        """The regular channels, then the intermittent ones."""
        return self.channels | self.intermittent_channels

    @property
    def is_highlighter(self) -> bool:
        """Whether the brush masks the page, is a translucent chisel tip, or is invisible."""
        values = {name: item.get("value", "").lower() for name, item in self.brush.items()}
        transparency = parse_number(values.get("transparency", "0"), "a brush's transparency")
        is_chisel = transparency > 0 and values.get("tip") == "rectangle"
        return (
            values.get("rasterOp") in ("maskpen", "nooperation") or is_chisel or transparency >= 255
        )

    def compute_channel_scale(self, channel: str) -> tuple[float, str]:
        """Return the signed scale of the raw values of `channel`, and the unit of the result."""
        attributes, resolution = self.all_channels[channel], self.resolutions.get(channel, {})
        sign = -1.0 if attributes.get("orientation") == "-ve" else 1.0
        unit = attributes.get("units", "")
        if (steps_per_unit := parse_number(resolution.get("value", "0"), "a resolution")) > 0:
            return sign / steps_per_unit, resolution.get("units", unit).removeprefix("1/")
        return sign, unit


class ContextResolver:
    """Computes the context that an element defines. `find_element` resolves a reference."""

    def __init__(self, find_element: Callable[[str], Element]) -> None:
        self._find_element = find_element
        self._context_by_reference: dict[str, TraceContext] = {}
        self._properties_by_brush: dict[Element, dict[str, dict[str, str]]] = {}

    def resolve_reference(self, reference: str, depth: int = 0) -> TraceContext:
        """Return the context that a `contextRef` attribute names."""
        check_depth(depth)
        if reference not in self._context_by_reference:
            context = self.apply_element(TraceContext(), self._find_element(reference), depth)
            self._context_by_reference[reference] = context
        return self._context_by_reference[reference]

    def apply_element(
        self, context: TraceContext, element: Element, depth: int = 0
    ) -> TraceContext:
        """Return `context` updated by a `<context>`, `<inkSource>` or `<traceFormat>` element."""
        if element.tag == "traceFormat":
            return _apply_trace_format(context, element)
        if reference := element.get("contextRef"):
            context = self.resolve_reference(reference, depth + 1)
        source = element if element.tag == "inkSource" else self._find_child(element, "inkSource")
        if source is not None:
            resolutions = {
                channel_property.get("channel", "").upper(): channel_property.attrib
                for channel_property in source.iter("channelProperty")
                if channel_property.get("name") == "resolution"
            }
            context = replace(context, resolutions=resolutions)
        for parent in (source, element):
            trace_format = None if parent is None else self._find_child(parent, "traceFormat")
            if trace_format is not None:
                context = _apply_trace_format(context, trace_format)
        if (timestamp := self._find_child(element, "timestamp")) is not None:
            context = replace(context, time_origin=self.resolve_timestamp(timestamp, depth))
        if (transform := self._find_child(element, "canvasTransform")) is not None:
            # A second mapping is the inverse of the first.
            mapping = self._find_child(transform, "mapping")
            matrix = None if mapping is None else self._resolve_mapping(mapping, depth)
            context = replace(context, transform=matrix)
        return self.apply_brush(context, element)

    def apply_brush(self, context: TraceContext, element: Element) -> TraceContext:
        """Return `context` with the brush that `element` contains or refers to, if any."""
        try:
            brush = self._find_child(element, "brush") if element.tag != "brush" else element
        except InkError:
            return context  # The brush is in another file.
        if brush is None:
            return context
        if brush not in self._properties_by_brush:
            self._properties_by_brush[brush] = self._resolve_brush(brush, 0)
        return replace(context, brush=self._properties_by_brush[brush])

    def _resolve_brush(self, brush: Element, depth: int) -> dict[str, dict[str, str]]:
        check_depth(depth)
        parent = self._find_child(brush, "brush")
        inherited = {} if parent is None else self._resolve_brush(parent, depth + 1)
        return inherited | {
            item.get("name", ""): item.attrib for item in brush.iter("brushProperty")
        }

    def _resolve_mapping(self, mapping: Element, depth: int) -> FloatArray | None:
        """Return the first two rows of an affine mapping, or None for the identity."""
        check_depth(depth)
        if reference := mapping.get("mappingRef"):
            return self._resolve_mapping(self._find_element(reference), depth + 1)
        mapping_type = mapping.get("type", "unknown")
        if mapping_type in ("identity", "unknown"):
            return None
        if mapping_type != "affine":
            raise InkError(
                f"a canvasTransform has a mapping of type {format_value(mapping_type)}; "
                "only 'identity' and 'affine' are supported"
            )
        text = mapping.findtext("affine") or mapping.findtext("matrix") or ""
        rows = [row.split() for row in text.split(",") if row.strip()][:2]
        if len(rows) < 2 or not 3 <= len(rows[0]) == len(rows[1]):
            raise InkError(f"the affine mapping {format_value(text)} needs two rows such as 1 0 0")
        return np.array([[parse_number(item, "a matrix entry") for item in row] for row in rows])

    def _find_child(self, element: Element, tag: str) -> Element | None:
        """Return the child with `tag`, or else the target of the attribute `<tag>Ref`."""
        child, reference = element.find(tag), element.get(f"{tag}Ref")
        return self._find_element(reference) if child is None and reference else child

    def resolve_timestamp(self, timestamp: Element, depth: int = 0) -> float:
        """Return the time of a `<timestamp>` element, in milliseconds."""
        check_depth(depth)
        milliseconds = 0.0
        if "time" in timestamp.attrib:
            milliseconds = parse_number(timestamp.get("time"), "a timestamp's time")
        elif text := timestamp.get("timeString"):
            try:
                date_time = datetime.fromisoformat(text)
            except ValueError:
                raise InkError(f"timeString {format_value(text)} is not a date and time") from None
            milliseconds = 1000 * date_time.replace(tzinfo=date_time.tzinfo or UTC).timestamp()
        elif reference := timestamp.get("timestampRef"):
            milliseconds = self.resolve_timestamp(self._find_element(reference), depth + 1)
        return milliseconds + parse_number(timestamp.get("timeOffset", "0"), "a timeOffset")


def _apply_trace_format(context: TraceContext, trace_format: Element) -> TraceContext:
    regular = trace_format.findall("channel") or trace_format.findall("regularChannels/channel")
    if not regular:
        return replace(context, channels=TraceContext().channels, intermittent_channels={})
    intermittent = trace_format.findall("intermittentChannels/channel")
    channels, intermittent_channels = (
        {channel.get("name", "").strip().upper(): channel.attrib for channel in elements}
        for elements in (regular, intermittent)
    )
    if len(channels | intermittent_channels) < len(regular) + len(intermittent):
        raise InkError("a traceFormat has a duplicate channel name")
    return replace(context, channels=channels, intermittent_channels=intermittent_channels)
