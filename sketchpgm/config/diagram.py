"""The schema of a domain's diagram: the role of each class, and the terminals of each symbol."""

from collections.abc import Collection
from typing import Literal, Self, get_args

from pydantic import Field, NonNegativeInt, model_validator

from sketchpgm._utils.names import match_name
from sketchpgm._utils.schema import FieldValueError, Name, Names, Section
from sketchpgm.ink import UNKNOWN_LABEL

DomainName = Literal["analog", "logic", "flowcharts"]
DOMAIN_NAMES: tuple[str, ...] = get_args(DomainName)
type Role = Literal["symbol", "connector", "arrow", "text", "unknown"]

Shape = Literal[
    "node",
    "ground",
    "tag",
    "inline",
    "plates",
    "circle",
    "signed_circle",
    "arrow_circle",
    "diode",
    "bipolar",
    "field_effect",
    "amplifier",
    "gate",
    "buffer",
    "bubble",
]

_TERMINAL_COUNTS = {"node": 0} | dict.fromkeys(("ground", "tag", "gate"), 1)
_TERMINAL_COUNTS |= dict.fromkeys(("bipolar", "field_effect", "amplifier"), 3)


class SymbolSpec(Section):
    """The terminals of one symbol class, and how its text is interpreted."""

    shape: Shape = "node"
    """The rule that locates the terminals. A `node` gets a numbered terminal for each wire."""
    terminals: Names = ()
    """Terminal names, in the order that `shape` defines. Numbered ones are interchangeable."""
    prefix: Name | None = None
    """The first letter of the symbol's names, such as R in R1."""
    unit: Name | None = None
    """The unit of the symbol's value. A symbol with a unit is expected to have a value."""
    function: Literal["and", "or", "xor", "nand", "nor", "xnor", "not"] | None = None
    """The Boolean function from the numbered terminals to the first named terminal."""
    keywords: Names = ()
    """Words that the symbol's text often is, or begins with."""
    branches: Names = ()
    """The usual texts of the arrows that leave the symbol, such as a decision's yes and no."""
    exits: tuple[NonNegativeInt, NonNegativeInt] | None = None
    """The least and the greatest number of arrows that should leave the symbol."""

    @model_validator(mode="after")
    def _validate_terminals(self) -> Self:
        expected_count = _TERMINAL_COUNTS.get(self.shape, 2)
        if not len(self.terminals) == len(set(self.terminals)) == expected_count:
            raise FieldValueError(
                f"shape {self.shape!r} needs {expected_count} distinct terminal names, "
                f"got {list(self.terminals)}",
                "terminals",
            )
        if self.function and self.shape not in ("gate", "buffer", "bubble"):
            raise FieldValueError(
                f"function needs shape 'gate', 'buffer' or 'bubble', got {self.shape!r}", "function"
            )
        return self


class DiagramConfig(Section):
    """The roles of a domain's classes. A class that has no other role is a `node` symbol."""

    name: Name | None = None
    connectors: Names = ()
    arrows: Names = ()
    text: Names = ()
    symbols: dict[Name, SymbolSpec] = Field(default_factory=dict)
    net_names: Names = ()
    """Usual names at the end of a wire, besides single letters."""
    net_unit: Name | None = None
    """The unit of a value at the end of a wire, such as the V of a supply rail."""

    @model_validator(mode="after")
    def _validate_roles(self) -> Self:
        roles: dict[str, str] = {}
        groups = {"connectors": self.connectors, "arrows": self.arrows, "text": self.text}
        for role, labels in (groups | {"symbols": tuple(self.symbols)}).items():
            for label in labels:
                if roles.setdefault(label, role) != role:
                    raise FieldValueError(f"class {label!r} is also listed in {roles[label]}", role)
        return self

    def get_role(self, label: str) -> Role:
        """Return the part that objects of class `label` play in a diagram."""
        if label in self.connectors:
            return "connector"
        if label in self.text:
            return "text"
        if label in self.arrows:
            return "arrow"
        return "unknown" if label == UNKNOWN_LABEL else "symbol"

    def adapt_to_classes(self, classes: Collection[str], connectors: Collection[str] = ()) -> Self:
        """Return a copy that spells its classes as `classes` do, with further `connectors`."""

        def respell_names(names: Collection[str]) -> tuple[str, ...]:
            return tuple(match_name(name, classes) or name for name in names)

        arrows, text, labels = map(respell_names, (self.arrows, self.text, self.symbols))
        connectors = respell_names([*self.connectors, *connectors])
        return self.model_copy(
            update={
                "connectors": tuple(name for name in connectors if name not in (*arrows, *text)),
                "arrows": arrows,
                "text": text,
                "symbols": dict(zip(labels, self.symbols.values(), strict=True)),
            }
        )

    def get_symbol_spec(self, label: str) -> SymbolSpec:
        """Return the entry of class `label` in `symbols`, or that of a plain node."""
        return self.symbols.get(label, _NODE)


_NODE = SymbolSpec()
