"""The schema of an experiment file. docs/experiments.md describes each key."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from sketchpgm._utils.names import format_suggestion
from sketchpgm._utils.schema import FieldValueError, Name, Names, OneOrMore, Section

Measure = Literal[
    "symbol_f1", "rejoined", "ink", "stroke", "symbol_exact", "primitives",
    "nets", "wiring", "arrows", "attached", "text", "cer", "diagram",
]  # fmt: skip
InkTransform = Literal["as-drawn", "no-times", "every-second-point", "scaled", "wires-moved"]
PositiveCount = Annotated[int, Field(ge=1)]
GridValues = Annotated[tuple[Any, ...], OneOrMore, Field(min_length=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]

_KINDS_BY_PROTOCOL_KEY = {
    "folds": ("folds-by-writer", "k-fold"),
    "seed": ("k-fold", "random-split"),
    "test_fraction": ("random-split",),
    "repeats": ("random-split",),
}


class GeneratorArguments(Section):
    """The arguments of `sketchpgm.generate`."""

    n: int = Field(ge=1, le=20_000)
    domain: Literal["paper", "analog", "logic", "flowcharts"] = "paper"
    seed: Seed = 0
    writers: PositiveCount = 8
    interspersing: float = Field(0.5, ge=0, le=1)


class DataSource(Section):
    """One source of labelled sketches, with an optional filter on writers."""

    files: Names = ()
    corpus: Name | None = None
    generator: GeneratorArguments | None = None
    writers: Names = ()

    @model_validator(mode="after")
    def _validate_single_source(self) -> Self:
        if sum(map(bool, [self.files, self.corpus, self.generator])) != 1:
            raise FieldValueError("set exactly one of `files`, `corpus` and `generator`")
        return self


class EvaluationProtocol(Section):
    """How the sketches are divided into training and test sets."""

    kind: Literal["folds-by-writer", "leave-one-out", "split", "k-fold", "random-split"] = (
        "folds-by-writer"
    )
    folds: int = Field(default=4, ge=2)
    seed: Seed = 0
    test_fraction: float = Field(default=0.25, gt=0, lt=1)
    repeats: int = Field(default=1, ge=1, le=1000)
    test_writers: Names = ()
    test: DataSource | None = None
    test_on: Literal["all", "plain", "movable"] = "all"
    """A plain sketch has no interspersing; a movable sketch is plain and has a movable wire."""

    def list_unused_keys(self) -> list[str]:
        """Return the keys that have no effect with this `kind`."""
        return [key for key, kinds in _KINDS_BY_PROTOCOL_KEY.items() if self.kind not in kinds]

    @model_validator(mode="after")
    def _validate_keys_for_kind(self) -> Self:
        test_source_count = bool(self.test_writers) + bool(self.test)
        if self.kind == "split" and test_source_count != 1:
            raise FieldValueError("`kind: split` requires exactly one of `test_writers` and `test`")
        if self.kind != "split" and test_source_count:
            raise FieldValueError(
                f"`test_writers` and `test` require `kind: split`, not {self.kind}"
            )
        for key in self.list_unused_keys():
            if key in self.model_fields_set:
                kinds = " or ".join(f"`kind: {kind}`" for kind in _KINDS_BY_PROTOCOL_KEY[key])
                raise FieldValueError(f"`{key}` requires {kinds}, not {self.kind}", key)
        return self


class DataUsage(Section):
    """The data that one model is trained and tested on. Written among the model's config keys."""

    train_on: Literal["all", "plain", "with-moved"] = "all"
    train_size: PositiveCount | Literal["all"] = "all"
    test_ink: InkTransform = "as-drawn"


class WireMoveSettings(Section):
    """The labels used to add the interspersings of the paper's section 4.2."""

    wire: Name = "wire"
    into: Names = ("transistor",)


class ManyClassesSettings(Section):
    """The data and the model of the paper's Table 4."""

    data: DataSource
    model: Any


class TimingSettings(Section):
    """The measurements of the paper's sections 4.4 and 4.5."""

    training_sizes: Annotated[tuple[PositiveCount, ...], OneOrMore] = Field(
        (1, 5, 10, 20), min_length=2
    )
    repeats: int = Field(10, ge=2, le=1000)
    many_classes: ManyClassesSettings | None = None


class Experiment(Section):
    """The top level of an experiment file: the data, the models and how to compare them."""

    title: str = "Experiment"
    about: str = ""
    data: DataSource
    protocol: EvaluationProtocol = EvaluationProtocol()
    models: dict[Name, Any] = Field(min_length=1)
    """Each value is a config name, a path, a mapping or an object; see `model_settings`."""
    grid: dict[Name, GridValues] = Field(default_factory=dict)
    seeds: Annotated[tuple[Seed, ...], OneOrMore] = ()
    """If empty, each model runs once with the seed of its config."""
    move: WireMoveSettings = WireMoveSettings()

    measures: Annotated[tuple[Measure, ...], OneOrMore, Field(min_length=1)] = ("symbol_f1",)
    compare: tuple[Annotated[tuple[Name, ...], Field(min_length=2, max_length=2)], ...] = ()
    """(model, baseline) pairs. If empty, the first model is the baseline of all others."""
    table: Literal["table1", "table2"] | None = None
    timing: TimingSettings | None = None

    workers: int = Field(1, ge=-1)
    scheduler: Name | None = None
    keep_models: bool = False

    @field_validator("protocol", mode="before")
    @classmethod
    def _expand_protocol_shorthand(cls, value: Any) -> Any:
        """Accept `protocol: NAME` for `protocol: {kind: NAME}`."""
        return {"kind": value} if isinstance(value, str) else value

    @field_validator("models", mode="before")
    @classmethod
    def _expand_models_shorthand(cls, value: Any) -> Any:
        """Accept one config name, or a list of them, instead of a mapping."""
        names = [value] if isinstance(value, str) else value
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return {name: name for name in names}
        return value

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        _reject_duplicate_values(self.seeds, "seeds")
        _reject_duplicate_values(self.measures, "measures")
        if self.seeds and "seed" in self.grid:
            raise FieldValueError("set either `seeds` or `grid.seed`, not both", "seeds")
        if not self.workers:
            raise FieldValueError("must be at least 1, or -1 for one per core; got 0", "workers")
        for index, pair in enumerate(self.compare):
            for name in pair:
                if name not in self.models:
                    hint = format_suggestion(name, self.models)
                    raise FieldValueError(f"unknown model {name!r}; {hint}", "compare", index)
        if self.table and len(self.models) < 2:
            raise FieldValueError(
                f"{self.table} requires two `models`, one as the baseline", "table"
            )
        for key in ("protocol", "seeds", "compare", "table", "scheduler", "keep_models"):
            if self.timing and key in self.model_fields_set:
                raise FieldValueError(f"`{key}` has no effect with `timing`; remove it", key)
        return self


def _reject_duplicate_values(values: Iterable[object], key: str) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise FieldValueError(f"{value!r} is listed twice", key)
