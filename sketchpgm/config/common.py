"""The config keys that both models use."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm._utils.schema import FieldValueError, Name, Names, Section
from sketchpgm.config.diagram import DiagramConfig, DomainName

MAX_CLASSES = 200
DEFAULT_CONNECTOR = "wire"
_NULL_LIKE_NAMES = ("none", "ignore")
"""Label map targets that are more probably a mistyped null than a class name."""

EngineName = Literal["junction-tree", "viterbi", "compiled", "reference"]
ENGINE_NAMES: tuple[str, ...] = get_args(EngineName)
_ClassStack = Annotated[tuple[Name, ...], Field(min_length=2, max_length=9)]


class InterspersingSettings(Section):
    """The interspersing function, and the options of the paper's section 3.6."""

    pairs: Literal["auto"] | tuple[_ClassStack, ...] = "auto"
    """(suspended, active) pairs or longer stacks, outermost first. Empty gives the baseline."""
    min_count: int = Field(2, ge=1)
    depth: int = Field(1, ge=1, le=8)
    same_class: bool = True
    state_dependent: bool = True
    state_prior: float = Field(5.0, gt=0)

    @field_validator("pairs", mode="before")
    @classmethod
    def _validate_nesting(cls, pairs: object) -> object:
        is_nested_list = isinstance(pairs, list | tuple) and not any(
            isinstance(pair, str) for pair in pairs
        )
        if not is_nested_list and pairs != "auto":
            raise FieldValueError(
                "should be auto, [] for none, or pairs such as [[transistor, wire]]"
            )
        return pairs


class TrainingSettings(Section):
    """Parameter estimation for the DBN. The full recogniser uses only `smoothing`."""

    iterations: int = Field(100, ge=1, le=100)
    tolerance: float = Field(1e-4, ge=0)
    smoothing: float = Field(0.5, gt=0)
    variance_floor: float = Field(0.01, gt=0)


class CommonConfig(Section):
    """The base of both models' schemas: the engine, the seed, the classes and their pairs."""

    model: Literal["paper", "full"] = "full"
    engine: EngineName = "compiled"
    seed: int = Field(0, ge=0, lt=2**32)

    classes: Literal["auto"] | tuple[Name, ...] = "auto"
    connectors: Names = (DEFAULT_CONNECTOR,)
    label_map: dict[Name, Name | None] = Field(default_factory=dict)
    """Maps labels in the data to classes. Several may share a class, and null ignores the ink."""
    interspersing: InterspersingSettings = InterspersingSettings()
    diagram: Literal["auto"] | DomainName | DiagramConfig | None = "auto"
    """The roles and terminals of the classes. With null, results have no connections or text."""

    @field_validator("diagram", mode="before")
    @classmethod
    def _validate_diagram(cls, value: object) -> object:
        """Validate a section by itself, so that errors do not name the union's members."""
        return DiagramConfig.model_validate(value) if isinstance(value, dict) else value

    def iter_class_references(self) -> Iterator[tuple[str, tuple[str | int, ...]]]:
        """Yield each class name in the pairs, connectors and label map, with its key path."""
        if self.interspersing.pairs != "auto":
            for index, pair in enumerate(self.interspersing.pairs):
                yield from ((name, ("interspersing", "pairs", index)) for name in pair)
        for index, name in enumerate(self.connectors):
            # The default connector is exempt, so that a domain without wires need not unset it.
            if not match_name(name, [DEFAULT_CONNECTOR]):
                yield name, ("connectors", index)
        yield from ((name, ("label_map", label)) for label, name in self.label_map.items() if name)

    @model_validator(mode="after")
    def _validate_class_names(self) -> Self:
        for label, target in self.label_map.items():
            if (
                target
                and match_name(target, _NULL_LIKE_NAMES)
                and target not in tuple(self.classes)
            ):
                hint = "write null to ignore this ink, or list that name in `classes`"
                raise FieldValueError(f"{target!r} would be a class; {hint}", "label_map", label)
        if self.classes == "auto":
            return self
        validate_name_list(self.classes, "classes")
        for name, keys in self.iter_class_references():
            if match_name(name, self.classes) is None:
                hint = format_suggestion(name, self.classes)
                raise FieldValueError(f"unknown class {name!r}; {hint}", *keys)
        return self


def validate_name_list(names: tuple[str, ...], key: str) -> None:
    """Check that a list has from 1 to `MAX_CLASSES` distinct names.

    Parameters
    ----------
    names : tuple of str
        The list to check.
    key : str
        The config key of the list, for the error's key path.

    Raises
    ------
    FieldValueError
        If the list is empty, is too long or has a duplicate.
    """
    if not 1 <= len(names) <= MAX_CLASSES:
        raise FieldValueError(f"should list from 1 to {MAX_CLASSES} names, not {len(names)}", key)
    for index, name in enumerate(names):
        if name in names[:index]:
            raise FieldValueError(f"{name!r} is listed twice", key, index)
