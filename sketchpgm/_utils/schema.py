"""The base class and field types of every YAML schema."""

from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator

from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.names import format_suggestion, match_name


class FieldValueError(ValueError):
    """A validation error that carries the key path of the invalid value.

    Parameters
    ----------
    message : str
        What is invalid about the value.
    *keys : str or int
        The key path to the value, relative to the section that is being validated.
    """

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


def _coerce_to_list(value: object) -> object:
    if value is None:
        return []
    return [value] if isinstance(value, str) and "," not in value else value


OneOrMore = BeforeValidator(_coerce_to_list)
"""Accepts a single string as a one-element list, and null as an empty list."""
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[tuple[Name, ...], OneOrMore]


class Section(BaseModel):
    """An immutable group of settings that rejects unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _normalize_input(cls, data: object) -> object:
        """Normalize the spelling of keys and literals, and replace null sections by defaults."""
        if not isinstance(data, dict):
            return data
        settings: dict[str, Any] = {}
        for raw_key, value in data.items():
            key = match_name(str(raw_key), cls.model_fields)
            if key is None:
                hint = format_suggestion(str(raw_key), cls.model_fields)
                raise FieldValueError(f"unknown key {format_value(raw_key)}; {hint}", raw_key)
            if key in settings:
                raise FieldValueError(f"duplicate key {key!r}; remove one occurrence", raw_key)
            field = cls.model_fields[key]
            default = field.get_default(call_default_factory=True)
            if value is None and isinstance(default, Section | dict):
                value = default
            settings[key] = _normalize_literal(value, field.annotation)
        return settings


def _list_literals(annotation: object) -> list[str]:
    """Return the values of every `Literal` nested in a type annotation."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [literal for argument in get_args(annotation) for literal in _list_literals(argument)]


def _normalize_literal(value: object, annotation: object) -> object:
    """Return the literal of `annotation` that `value` matches, or else `value`."""
    if isinstance(value, list | tuple) and get_origin(annotation) is tuple:
        return [_normalize_literal(item, get_args(annotation)[0]) for item in value]
    return (
        match_name(value, _list_literals(annotation)) or value if isinstance(value, str) else value
    )
