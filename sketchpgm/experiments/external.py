"""Models that are not trained from a config: estimators, trained models and prediction files."""

import copy
import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm.errors import ConfigError, InkError
from sketchpgm.ink import Sketch, validate
from sketchpgm.recognizer import Recognizer

_SEED_ATTRIBUTES = ("seed", "random_state")


def is_estimator(value: object) -> bool:
    """Return whether `value` has the methods `fit` and `predict`."""
    return all(callable(getattr(value, name, None)) for name in ("fit", "predict"))


@dataclass(frozen=True, eq=False)
class CustomEstimator:
    """A user's estimator, of which each fold trains a new instance.

    Attributes
    ----------
    name : str
        The entry point's name, or a description of the Python object.
    source : object
        An estimator to copy, or a class or function that returns one.
    parameters : mapping
        Keyword arguments for the class or function, or attributes to set on the copy.
    seed : int or None
        The value for the estimator's `seed` or `random_state`. None leaves them unchanged.
    """

    name: str
    source: Any
    parameters: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None

    def with_parameters(self, parameters: Mapping[str, Any]) -> Self:
        """Return a copy with additional `parameters`. Raise `ConfigError` if they are invalid."""
        estimator = replace(self, parameters={**self.parameters, **parameters})
        estimator.create_instance()
        return estimator

    def create_instance(self) -> Any:
        """Return a new estimator that shares no state with `source`."""
        parameters = copy.deepcopy(dict(self.parameters))
        try:
            if is_estimator(self.source) and not isinstance(self.source, type):
                instance = _clone_estimator(self.source, parameters)
            else:
                instance = self.source(**parameters)
        except (TypeError, ValueError) as error:
            raise ConfigError(f"cannot create the estimator {self.name}: {error}") from None
        if not is_estimator(instance):
            raise ConfigError(f"the estimator {self.name} must have methods `fit` and `predict`")
        for name in _SEED_ATTRIBUTES:
            if self.seed is not None and hasattr(instance, name):
                setattr(instance, name, self.seed)
        return instance

    def dump_settings(self) -> dict[str, Any]:
        """Return the model's keys for `resolved.yaml`."""
        parameters = json.loads(json.dumps(dict(self.parameters), default=repr))
        return {"estimator": self.name, "parameters": parameters}


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A recogniser that is tested as it is. `key` is "trained" or "bundled"."""

    key: str
    name: str
    recognizer: Recognizer
    path: Path | None = None

    def dump_settings(self) -> dict[str, Any]:
        """Return the model's keys for `resolved.yaml`."""
        return {self.key: self.name}


@dataclass(frozen=True, eq=False)
class PredictionFile:
    """Predictions that another program made, keyed by sketch id."""

    name: str
    predictions: Mapping[str, Sketch]
    path: Path | None = None

    def check_coverage(self, sketch_ids: set[str]) -> None:
        """Warn if any of `sketch_ids` has no prediction. Raise `InkError` if none has one."""
        missing_ids = sketch_ids - self.predictions.keys()
        message = f"{self.name} lacks {len(missing_ids)} of {len(sketch_ids)} test sketches"
        if missing_ids == sketch_ids:
            raise InkError(f"{message}, such as {min(missing_ids)!r}; they are matched by `id`")
        if missing_ids:
            warnings.warn(f"{message}; missing predictions are scored as incorrect", stacklevel=2)

    def dump_settings(self) -> dict[str, Any]:
        """Return the model's keys for `resolved.yaml`."""
        return {"predictions": self.name}


ExternalModel = CustomEstimator | TrainedModel | PredictionFile


def remove_labels(sketches: Sequence[Sketch]) -> list[Sketch]:
    """Return copies of `sketches` without their objects and what is inferred from those."""
    return [replace(sketch, objects=[], domain=None, problems=()) for sketch in sketches]


def predict_with_estimator(estimator: Any, sketches: Sequence[Sketch]) -> list[Sketch]:
    """Call a user's `predict` on unlabelled copies of `sketches`, and validate its result.

    Parameters
    ----------
    estimator : object
        A fitted estimator.
    sketches : sequence of Sketch
        The test sketches.

    Returns
    -------
    list of Sketch
        One prediction per sketch, in the same order.

    Raises
    ------
    InkError
        If the result is not one valid `Sketch` per input, with the input's strokes.
    """
    result = estimator.predict(copy.deepcopy(remove_labels(sketches)))
    predictions = list(result) if hasattr(result, "__iter__") else [result]
    if len(predictions) != len(sketches) or not all(isinstance(x, Sketch) for x in predictions):
        raise InkError(
            f"`predict` must return a list of {len(sketches)} Sketch objects, one per input, "
            f"not {format_value(result)}"
        )
    with add_error_context("the result of `predict`"):
        for sketch, prediction in zip(sketches, predictions, strict=True):
            check_same_strokes(sketch, validate(prediction))
    return predictions


def check_same_strokes(sketch: Sketch, prediction: Sketch) -> None:
    """Raise `InkError` unless both sketches' strokes have the same numbers of points."""
    if list(map(len, sketch.strokes)) != list(map(len, prediction.strokes)):
        raise InkError(
            f"sketch {format_value(sketch.id)}: the prediction has different strokes from the truth"
        )


def _clone_estimator(estimator: Any, parameters: Mapping[str, Any]) -> Any:
    """Copy `estimator` by scikit-learn's protocol if it has that, or else deeply."""
    from sklearn.base import clone

    instance = clone(estimator, safe=False)
    if hasattr(instance, "set_params"):
        instance.set_params(**parameters)
        return instance
    for name, value in parameters.items():
        if not hasattr(instance, name):
            raise ValueError(f"it has no parameter {name!r}")
        setattr(instance, name, value)
    return instance
