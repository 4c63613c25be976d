"""Select the bundled model that suits a sketch."""

from dataclasses import replace
from functools import cache

import numpy as np

from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.numba_startup import register_compilation_notice
from sketchpgm.features.graph import build_feature_graph
from sketchpgm.geometry.outline import build_outline
from sketchpgm.ink import Sketch, validate
from sketchpgm.model.bundled import BUNDLED_DOMAINS, SELECTOR_PATH
from sketchpgm.model.full.model import segment_within_limit
from sketchpgm.nn.layers import Weights
from sketchpgm.nn.primitive_classifier import predict_primitive_probabilities
from sketchpgm.recognizer import Recognizer


def select_domain(sketch: Sketch) -> str:
    """Find the bundled domain that a sketch most resembles.

    A graph network labels each stroke with a domain, as text or as an outlier. The domain with the
    highest expected stroke count wins, so notes and doodles have no effect.

    Parameters
    ----------
    sketch : Sketch
        Only its strokes are used.

    Returns
    -------
    str
        "analog", "logic" or "flowcharts"; "analog" if the sketch has no ink.

    Raises
    ------
    InkError
        If a stroke is invalid.
    LimitError
        If the sketch has too many strokes.
    """
    validate(Sketch(sketch.strokes, id=sketch.id))
    register_compilation_notice()
    with add_error_context(f"sketch {format_value(sketch.id)}"):
        strokes = segment_within_limit(sketch, np.inf)
    if not len(strokes):
        return BUNDLED_DOMAINS[0]
    graph = build_feature_graph(build_outline(strokes))
    predictions = predict_primitive_probabilities([_load_selector()], graph)
    stroke_counts = predictions.outlier[:, 0] @ predictions.label[:, : len(BUNDLED_DOMAINS)]
    return BUNDLED_DOMAINS[stroke_counts.argmax()]


def predict_with_bundled(sketch: Sketch, engine: str | None = None) -> Sketch:
    """Recognise a sketch with the bundled model of the domain that `select_domain` finds.

    Parameters
    ----------
    sketch : Sketch
    engine : str, optional
        The inference engine. By default, the model's.

    Returns
    -------
    Sketch
        The result of `Recognizer.predict`, whose `domain` names the model.
    """
    domain = select_domain(sketch)
    return replace(_load_recognizer(domain).predict(sketch, engine), domain=domain)


@cache
def _load_selector() -> Weights:
    with np.load(SELECTOR_PATH, allow_pickle=False) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}


@cache
def _load_recognizer(domain: str) -> Recognizer:
    return Recognizer.bundled(domain)
