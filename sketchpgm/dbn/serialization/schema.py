"""The keys and limits of a network file. The reader interprets the values typed as `Any`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from sketchpgm._utils.names import match_name
from sketchpgm._utils.schema import FieldValueError, Section
from sketchpgm.errors import LimitError, NetworkError

FORMAT_VERSION = 1
MAX_NETWORK_BYTES = 16_000_000
MAX_NETWORK_VALUES = 500_000
"""Values written in the file, after aliases are expanded."""
MAX_NETWORK_ENTRIES = 20_000_000
"""Entries of all the arrays that the file describes, including those of `uniform` and `copy`."""
MAX_STATES = 100_000
"""States of all the nodes."""


@contextmanager
def locate_errors(*keys: str | int) -> Iterator[None]:
    """Raise any error in the block as a `FieldValueError` whose key path starts with `keys`."""
    try:
        yield
    except FieldValueError as error:
        error.keys = (*keys, *error.keys)
        raise
    except (NetworkError, LimitError) as error:
        raise FieldValueError(str(error), *keys) from error


def _split_names(value: object) -> object:
    """Accept `A`, and `A, B` without brackets, as a list."""
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value or []


ParentNames = Annotated[tuple[str, ...], BeforeValidator(_split_names)]


class Definition(Section):
    """The parameters of one distribution: a table with its options, or an emission."""

    # Recognition imports this module without using it, so it must not pay for the validators.
    model_config = ConfigDict(defer_build=True)

    table: Any = None
    mask: Any = None
    fixed: Any = None
    prior: Any = None
    emission: Any = None

    def list_used_keys(self) -> list[str]:
        """Return the keys that have a value."""
        return [key for key, value in self if value not in (None, ())]

    def validate_definition(self) -> None:
        """Raise `FieldValueError` unless this defines exactly one distribution."""
        table_keys = [key for key in self.list_used_keys() if key in _TABLE_KEYS]
        if self.emission is not None and table_keys:
            raise FieldValueError(f"`{table_keys[0]}` cannot accompany `emission`", table_keys[0])
        if self.emission is None and self.table is None and self.mask is None:
            raise FieldValueError("no distribution is given; add `table`, `mask` or `emission`")


_TABLE_KEYS = ("table", "mask", "fixed", "prior")


class SharedDefinition(Definition):
    """An entry of `distributions`. Every node that uses it shares its parameters."""

    shape: tuple[Annotated[int, Field(ge=1, le=MAX_STATES)], ...] | None = None


class Binding(Definition):
    """A distribution, defined in place or named by `use`, with the parents that select its row."""

    given: ParentNames = ()
    use: str | None = None
    name: str | None = None

    def validate_definition(self) -> None:
        if self.use is None:
            super().validate_definition()
            return
        for key in self.list_used_keys():
            if key == "name" or key in Definition.model_fields:
                raise FieldValueError(f"`{key}` cannot accompany `use`; remove one of them", key)


class SwitchCase(Binding):
    """A binding that applies when the switching parents match `when`."""

    when: Any = None

    @model_validator(mode="after")
    def _reject_empty_condition(self) -> Self:
        if self.when is None and "when" in self.model_fields_set:
            raise FieldValueError('expected a state, or "*" for every state', "when")
        return self


class ConditionalSection(Binding):
    """One binding, or switching parents with a list of cases."""

    switch: ParentNames = ()
    cases: tuple[SwitchCase, ...] = ()

    @model_validator(mode="after")
    def _validate_switch(self) -> Self:
        if bool(self.switch) != bool(self.cases):
            key = "switch" if self.switch else "cases"
            raise FieldValueError("`switch` and `cases` require each other", key)
        for key in self.list_used_keys() if self.switch else ():
            if key in Binding.model_fields:
                raise FieldValueError(f"with `switch`, `{key}` belongs in a case", key)
        return self


def _expand_table_shorthand(value: object) -> object:
    """Accept `first: [0.5, 0.5]` as `first: {table: [0.5, 0.5]}`."""
    keys = value if isinstance(value, dict) else ()
    is_section = any(match_name(key, ConditionalSection.model_fields) for key in keys)
    return value if is_section or value is None else {"table": value}


class NodeSection(ConditionalSection):
    """An observation, and what a variable has in common with one."""

    states: Any = None


class VariableSection(NodeSection):
    """A discrete variable."""

    states: Any = Field()
    first: Annotated[ConditionalSection | None, BeforeValidator(_expand_table_shorthand)] = None
    primed: str | None = None


class NetworkFile(Section):
    """The root of a network file."""

    model_config = ConfigDict(defer_build=True)

    format: int = Field(FORMAT_VERSION, ge=1)
    variables: dict[str, VariableSection] = Field(default_factory=dict)
    observations: dict[str, NodeSection] = Field(default_factory=dict)
    distributions: dict[str, SharedDefinition] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _reject_newer_format(cls, data: Any) -> Any:
        version = str(data.get("format"))
        if version.isdecimal() and float(version) > FORMAT_VERSION:
            raise FieldValueError(f"format {version} requires a newer sketchpgm", "format")
        return data
