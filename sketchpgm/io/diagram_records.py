"""The JSON keys that describe a diagram: connections, text and problems."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Any

from sketchpgm._utils.error_context import format_value
from sketchpgm.errors import InkError
from sketchpgm.ink import InkObject, Problem, TypedText

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_FIELD_TYPES: dict[str, Any] = {
    "terminals": dict[str, int],
    "terminal_positions": dict[str, tuple[float, float]],
    "variant": str,
    "net": int,
    "source": int,
    "target": int,
    "text": str,
    "text_confidence": float,
    "attached_to": int,
}
DIAGRAM_KEYS = tuple(_FIELD_TYPES)
"""The fields of `InkObject` that describe its connections and text in a diagram."""


def build_diagram_fields(ink_object: InkObject) -> dict[str, Any]:
    """Return the diagram fields that `ink_object` has, as JSON-serialisable values."""
    return {key: value for key in DIAGRAM_KEYS if (value := getattr(ink_object, key)) is not None}


def assign_diagram_fields(ink_object: InkObject, fields: Mapping[str, Any]) -> None:
    """Set the diagram fields of `ink_object` from parsed JSON.

    Raises
    ------
    InkError
        If a value has the wrong type.
    """
    for key, field_type in _FIELD_TYPES.items():
        if (value := fields.get(key)) is not None:
            is_parsed = type(value) is field_type
            setattr(ink_object, key, value if is_parsed else _parse_value(value, field_type, key))


def build_problem_records(problems: tuple[Problem, ...]) -> list[dict[str, Any]]:
    """Return `problems` as JSON-serialisable dicts."""
    return [asdict(problem) for problem in problems]


def parse_problem_records(records: object) -> tuple[Problem, ...]:
    """Invert `build_problem_records`, or raise `InkError`."""
    return tuple(_parse_value(records, tuple[Problem, ...], "problems"))


def parse_typed_text_records(records: object) -> list[TypedText]:
    """Convert JSON objects with the fields of `TypedText`, or raise `InkError`."""
    return list(_parse_value(records, list[TypedText], "typed_texts"))


@cache
def _build_adapter(field_type: Any) -> TypeAdapter[Any]:
    from pydantic import ConfigDict, TypeAdapter

    config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    return TypeAdapter(field_type, config=config)


def _parse_value(value: object, field_type: Any, key: str) -> Any:
    from pydantic import ValidationError

    try:
        return _build_adapter(field_type).validate_python(value)
    except ValidationError as error:
        detail = error.errors()[0]
        location = ".".join(map(str, (key, *detail["loc"])))
        raise InkError(
            f'"{location}": {detail["msg"].lower()}, got {format_value(detail["input"])}'
        ) from None
