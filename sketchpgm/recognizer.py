"""The estimator that users train, save and apply."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self, overload

from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm.config.common import ENGINE_NAMES
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.config.loading import ConfigSource, load_config
from sketchpgm.diagram import complete_result
from sketchpgm.errors import EngineError, InkError, ModelError
from sketchpgm.estimator import Estimator
from sketchpgm.ink import InkObject, Sketch, validate
from sketchpgm.io.reading import read
from sketchpgm.model.base import RecognitionResult
from sketchpgm.model.classes import find_classes, relabel_sketches, resolve_correction_label
from sketchpgm.model.ignored_ink import recognize_corrected_sketch
from sketchpgm.stream import Stream


class Recognizer(Estimator):
    """Learns symbols from labelled sketches, and recognises them in other sketches.

    It is a scikit-learn estimator. Methods that need a trained model raise `ModelError` before
    `fit`.

    Parameters
    ----------
    config : str, path, dict or Config
        The name of a built-in config such as "paper", a YAML file, or the settings.
    progress : bool, optional
        Whether training shows a progress bar. By default it does in a terminal or a notebook.

    Attributes
    ----------
    config_ : Config
        The validated config of the last `fit`.
    classes_ : tuple of str
        The classes that have training examples.
    model_ : Model
        The trained model.
    """

    def fit(self, sketches: Iterable[Sketch], y: None = None) -> Self:
        """Train the model.

        Parameters
        ----------
        sketches : iterable of Sketch
            Sketches with labelled objects.
        y : None
            Unused: the labels are in `sketches`.

        Returns
        -------
        Recognizer
            This recogniser.

        Raises
        ------
        ConfigError
            If the config is invalid or does not match the labels.
        InkError
            If a sketch is invalid or there are no labels.
        """
        from sketchpgm.training.dispatch import train_model

        config, sketches = load_config(self.config), read(sketches)
        if unused_keys := ", ".join(config.list_unused_keys()):
            warnings.warn(f"`model: {config.model}` makes no use of {unused_keys}", stacklevel=2)
        classes = find_classes(config, sketches)
        model = train_model(config, classes, sketches, self._shows_progress())
        return self._set_fitted_state(config, model)

    def fine_tune(
        self, sketches: Iterable[Sketch], *, connectors: Iterable[str] = (), effort: float = 1.0
    ) -> Self:
        """Teach a copy of a full model new classes, a writer's style or a new domain.

        Parameters
        ----------
        sketches : iterable of Sketch
            A few labelled sketches. This model labels the ink that they leave unlabelled.
        connectors : iterable of str
            The new classes that join symbols and have no fixed shape, as "wire" does.
        effort : float
            Multiplies the number of training steps.

        Returns
        -------
        Recognizer
            A new recogniser, with this one's classes followed by the new labels.

        Raises
        ------
        ModelError, InkError, ConfigError
            If this is not a trained full model, there are no labels, or an option is invalid.
        """
        from sketchpgm.training.fine_tuning import fine_tune_model

        self._check_fitted()
        config, model = fine_tune_model(
            self.config_, self.model_, read(sketches), connectors, effort, self._shows_progress()
        )
        return type(self)(config, self.progress)._set_fitted_state(config, model)

    @overload
    def predict(
        self,
        sketches: Sketch,
        engine: str | None = None,
        corrections: Sequence[InkObject] | None = None,
    ) -> Sketch: ...

    @overload
    def predict(
        self,
        sketches: Iterable[Sketch],
        engine: str | None = None,
        corrections: Sequence[Sequence[InkObject]] | None = None,
    ) -> list[Sketch]: ...

    def predict(
        self,
        sketches: Sketch | Iterable[Sketch],
        engine: str | None = None,
        corrections: Sequence[Any] | None = None,
    ) -> Sketch | list[Sketch]:
        """Recognise one sketch or several.

        Parameters
        ----------
        sketches : Sketch or iterable of Sketch
            Their objects are ignored.
        engine : str, optional
            The inference engine. By default, the config's.
        corrections : sequence, optional
            Objects whose ink is constrained to their labels: a list for one sketch, or one list
            per sketch for several. Ink with the label "unknown" is hidden from the model.

        Returns
        -------
        Sketch or list of Sketch
            For each sketch, one with the same strokes and the recognised objects. Those of the
            full recogniser have their connections and text, as from `infer_structure`.

        Raises
        ------
        InkError
            If a sketch or a correction is invalid.
        EngineError
            If the engine is unknown, is not installed or cannot process the sketch.
        """
        if isinstance(sketches, Sketch):
            objects = self.explain(sketches, engine, corrections or ()).objects
            return complete_result(sketches, objects, self.get_diagram_config(), corrections or ())
        engine = self.engine(engine)
        if not (isinstance(sketches, list) and all(isinstance(item, Sketch) for item in sketches)):
            sketches = read(sketches)
        if corrections is None:
            corrections = [()] * len(sketches)
        is_flat_list = any(isinstance(item, InkObject) for item in corrections)
        if is_flat_list or len(corrections) != len(sketches):
            raise InkError(
                f"corrections must have one list of objects for each sketch ({len(sketches)})"
            )
        return [
            self.predict(sketch, engine, sketch_corrections)
            for sketch, sketch_corrections in zip(sketches, corrections, strict=True)
        ]

    def explain(
        self, sketch: Sketch, engine: str | None = None, corrections: Sequence[InkObject] = ()
    ) -> RecognitionResult:
        """Recognise one sketch and keep the intermediate results. See `predict` for the arguments.

        Returns
        -------
        RecognitionResult
            The objects, the primitives, their grouping, and the DBN's best path and posteriors.
        """
        engine = self.engine(engine)
        validate(Sketch(sketch.strokes, list(corrections), sketch.id))
        with add_error_context(f"sketch {format_value(sketch.id)}"):
            resolved_corrections = [
                InkObject(resolve_correction_label(obj.label, self.classes_), obj.parts)
                for obj in corrections
            ]
            return recognize_corrected_sketch(self.model_, sketch, engine, resolved_corrections)

    def stream(self, engine: str | None = None) -> Stream:
        """Return a `Stream`, which recognises a sketch incrementally on `engine`."""
        engine = self.engine(engine)
        return Stream(self.model_, engine, self.get_diagram_config())

    def get_diagram_config(self) -> DiagramConfig | None:
        """Return the roles and terminals of the classes, or None if results have no structure."""
        self._check_fitted()
        return self._diagram_config

    def score(self, sketches: Iterable[Sketch], y: None = None) -> float:
        """Score the predictions against the sketches' labels, after the label map.

        Parameters
        ----------
        sketches : iterable of Sketch
            Sketches with labelled objects.
        y : None
            Unused.

        Returns
        -------
        float
            Symbol F1 or, if there are only connectors, ink accuracy; from 0 to 1.

        Raises
        ------
        InkError
            If there are no labels.
        """
        from sketchpgm.metrics import evaluate

        truths = self.relabel(read(sketches))
        for index, truth in enumerate(truths):
            truth.id = str(index)  # `evaluate` matches by id, and the given ids may repeat.
        results = [replace(truth, objects=self.explain(truth).objects) for truth in truths]
        tally = evaluate(truths, results, self.config_.connectors)
        percentage = tally.share("symbol_f1" if tally.counts["symbols"] else "ink")
        if percentage is None:
            raise InkError("no labels: scoring requires sketches with labelled `objects`")
        return percentage / 100

    def relabel(self, sketches: Sequence[Sketch]) -> list[Sketch]:
        """Return copies of `sketches` with the label map applied: the ground truth for scoring."""
        self._check_fitted()
        return relabel_sketches(self.config_, self.classes_, sketches)

    def variant(self, config: ConfigSource, sketches: Iterable[Sketch] = ()) -> Self:
        """Reuse the trained model under a config that needs no retraining.

        Parameters
        ----------
        config : str, path, dict or Config
            It may differ in `engine` and, for the full recogniser, `stages` and `interspersing`.
        sketches : iterable of Sketch, optional
            The training data, from which the full recogniser's DBN is estimated again. Without
            it the parameters are kept, and `stages` must be unchanged, with `objects` true.

        Returns
        -------
        Recognizer
            A new recogniser.

        Raises
        ------
        ModelError
            If any other key differs from `config_`.
        """
        self._check_fitted()
        config, model = load_config(config), self.model_
        variant_keys = self.config_.list_variant_keys()
        changed_keys = config.list_changed_keys(self.config_)
        if retraining_keys := [key for key in changed_keys if key not in variant_keys]:
            raise ModelError(
                f"variant() cannot change {', '.join(retraining_keys)} without retraining; "
                f"only {', '.join(variant_keys)} may differ from config_. Call fit()"
            )
        if set(changed_keys) - {"engine", "diagram"}:
            from sketchpgm.training.dispatch import build_model_variant

            model = build_model_variant(model, config, sketches)
        return type(self)(config, self.progress)._set_fitted_state(config, model)

    def engine(self, name: str | None = None) -> str:
        """Return the engine that a call with `engine=name` uses, or raise `EngineError`."""
        self._check_fitted()
        if name is None:
            return self.config_.engine
        if engine := match_name(name, ENGINE_NAMES):
            return engine
        raise EngineError(f"unknown engine {name!r}; {format_suggestion(name, ENGINE_NAMES)}")

    def _shows_progress(self) -> bool:
        if self.progress is None:
            return "ipykernel" in sys.modules or sys.stderr.isatty()
        return self.progress
