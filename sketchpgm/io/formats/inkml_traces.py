"""Decoding of the text of an InkML trace."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.error_context import format_value
from sketchpgm.errors import InkError
from sketchpgm.ink import Stroke
from sketchpgm.io.formats.inkml_context import TraceContext, parse_number
from sketchpgm.io.records import convert_to_number_list
from sketchpgm.io.units import MILLIMETRES_PER_UNIT, MILLISECONDS_PER_UNIT

KEY_BY_CHANNEL = {"F": "pressure"}
"""The key in `Stroke.metadata` of each channel that is not stored under its own name."""
_TOKEN = re.compile(
    r"""(?:([!'"])\s*)?([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|#[0-9A-Fa-f]+)|[TF*?])|(\S)"""
)
"""The groups are a difference prefix, a value, and a character that is neither."""
_DIFFERENCE_ORDER_BY_PREFIX = {"!": 0, "'": 1, '"': 2}


def decode_trace(points: list[str], context: TraceContext, length_unit: str) -> Stroke:
    """Decode a trace as a stroke. Its other channels and its brush become metadata.

    Parameters
    ----------
    points : list of str
        The text of the trace, split at commas.
    context : TraceContext
    length_unit : str
        The unit to convert x and y to. No conversion applies if either unit is unknown.

    Raises
    ------
    InkError
        If a point is malformed, or the context has no X and Y channels.
    """
    channels = context.all_channels
    metadata = _describe_brush(context, length_unit)
    if not points:
        return Stroke([], [], [] if "T" in channels else None, metadata)
    values = _parse_points(points, len(context.channels), len(context.intermittent_channels))
    columns = dict(zip(channels, values.T, strict=False))
    if not {"X", "Y"} <= columns.keys():
        raise InkError("the points have no X and Y channels")

    def convert_channel(name: str, unit_sizes: dict[str, float], target_unit: str) -> FloatArray:
        scale, source_unit = context.compute_channel_scale(name)
        return columns.pop(name) * (scale * _compute_ratio(unit_sizes, source_unit, target_unit))

    with np.errstate(all="ignore"):
        if context.transform is not None:
            columns["X"], columns["Y"] = _apply_transform(context.transform, columns)
        x = convert_channel("X", MILLIMETRES_PER_UNIT, length_unit)
        y = convert_channel("Y", MILLIMETRES_PER_UNIT, length_unit)
        t = convert_channel("T", MILLISECONDS_PER_UNIT, "ms") if "T" in columns else None
        if t is not None and "T" in context.intermittent_channels:
            t = _interpolate_gaps(t)
        for name in list(columns):
            maximum = parse_number(channels[name].get("max", "0"), "a channel's max")
            is_fraction = name == "F" and maximum > 0
            column = columns[name] / maximum if is_fraction else convert_channel(name, {}, "")
            key = KEY_BY_CHANNEL.get(name) or (
                "S" if name == "S" else channels[name].get("name", "")
            )
            if np.isfinite(column).all():
                metadata[key] = convert_to_number_list(column)
            elif np.isfinite(column).any():
                metadata[key] = [item if math.isfinite(item) else None for item in column.tolist()]
    return Stroke(x, y, t, metadata)


def _compute_ratio(unit_sizes: dict[str, float], source_unit: str, target_unit: str) -> float:
    if source_unit in unit_sizes and target_unit in unit_sizes:
        return unit_sizes[source_unit] / unit_sizes[target_unit]
    return 1.0


def _describe_brush(context: TraceContext, length_unit: str) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    if color := context.brush.get("color"):
        metadata["color"] = color.get("value", "")
    if width := context.brush.get("width"):
        ratio = _compute_ratio(MILLIMETRES_PER_UNIT, width.get("units", ""), length_unit)
        metadata["width"] = ratio * parse_number(width.get("value"), "a brush's width")
    return metadata


def _apply_transform(matrix: FloatArray, columns: dict[str, FloatArray]) -> FloatArray:
    """Return X and Y on the canvas. The inputs of `matrix` are X, Y, then the other channels."""
    names = ["X", "Y", *(name for name in columns if name not in ("X", "Y"))]
    result = matrix[:, -1:]
    for coefficients, name in zip(matrix.T[:-1], names, strict=False):
        result = result + coefficients[:, None] * np.nan_to_num(columns[name])
    return result


def _interpolate_gaps(times: FloatArray) -> FloatArray | None:
    known_indices = np.flatnonzero(~np.isnan(times))
    if not len(known_indices):
        return None
    return np.interp(np.arange(len(times)), known_indices, times[known_indices])


def _parse_points(points: list[str], regular_count: int, intermittent_count: int) -> FloatArray:
    """Return the raw values, with shape (points, channels). NaN marks an absent value."""
    try:
        values = np.loadtxt(points, comments=None, ndmin=2)
        # Corpora often declare one channel more or fewer than they record.
        if -1 <= values.shape[1] - regular_count <= max(intermittent_count, 1):
            return values
    except ValueError:
        pass  # The values are difference-encoded, undelimited or incomplete.
    decoders = [_ChannelDecoder() for _ in range(regular_count + intermittent_count)]
    values = np.full((len(points), len(decoders)), np.nan)
    for index, point in enumerate(points):
        tokens = _TOKEN.findall(point)
        if any(invalid_character for _, _, invalid_character in tokens):
            raise InkError(
                f"point {index}: {format_value(point.strip())} is not a list of finite numbers"
            )
        if not regular_count <= len(tokens) <= regular_count + intermittent_count:
            raise InkError(f"point {index}: {len(tokens)} values for {regular_count} channels")
        values[index, : len(tokens)] = [
            decoder.decode_token(*token[:2])
            for decoder, token in zip(decoders, tokens, strict=False)
        ]
        if index == 0:
            # Reset the velocity to zero: the first point is not a movement from the origin.
            decoders = [_ChannelDecoder(decoder.order, decoder.value) for decoder in decoders]
    return values


@dataclass(slots=True)
class _ChannelDecoder:
    """One channel's current value, with its first and second differences."""

    order: int = 0
    value: float = 0.0
    velocity: float = 0.0
    acceleration: float = 0.0

    def decode_token(self, prefix: str, text: str) -> float:
        """Update the state from one token, and return the channel's absolute value."""
        self.order = _DIFFERENCE_ORDER_BY_PREFIX.get(prefix, self.order)
        if text == "?":
            return np.nan
        if text == "*":
            operand = (self.value, self.velocity, self.acceleration)[self.order]
        elif "#" in text:
            operand = float.fromhex(text.replace("#", "")[:200])
        else:
            operand = float(text == "T") if text in "TF" else float(text)
        velocity = (operand - self.value, operand, self.velocity + operand)[self.order]
        self.acceleration, self.velocity = velocity - self.velocity, velocity
        self.value = self.value + velocity if self.order else operand
        return self.value
