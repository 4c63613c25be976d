"""Validate the arguments of the plot functions, and extract the objects to plot from them."""

from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm.dbn import BestPath, Network
from sketchpgm.decoding.network import SketchNetwork
from sketchpgm.decoding.trace import Trace
from sketchpgm.errors import ModelError
from sketchpgm.model.base import Model, RecognitionResult
from sketchpgm.recognizer import Recognizer

EXPLAIN_RESULT_DESCRIPTION = "the result of `Recognizer.explain(sketch)`"


def get_fitted_model(recognizer: Recognizer) -> Model:
    """Return `recognizer.model_`, or raise ModelError if `recognizer` is not trained."""
    if not isinstance(recognizer, Recognizer):
        raise build_type_error(recognizer, "a trained Recognizer")
    recognizer.engine()  # Raises if the recognizer is not trained.
    return recognizer.model_


def get_sketch_network(source: Recognizer | SketchNetwork) -> SketchNetwork:
    """Return the sketch DBN of a trained recognizer, or `source` if it is one already."""
    return source if isinstance(source, SketchNetwork) else get_fitted_model(source).network


def get_network(source: Network | Recognizer | SketchNetwork) -> Network:
    """Return the network declaration of `source`, or raise ModelError for another type."""
    if not isinstance(source, Network | Recognizer | SketchNetwork):
        raise build_type_error(source, "a dbn.Network or a trained Recognizer")
    return source if isinstance(source, Network) else get_sketch_network(source).dbn


def get_trace(source: RecognitionResult | Trace) -> Trace:
    """Return the DBN trace of `source`, or raise ModelError if it has none."""
    trace = source.trace if isinstance(source, RecognitionResult) else source
    if trace is None:
        raise ModelError("the result has no DBN trace: the sketch has no ink, or stages.dbn=false")
    if not isinstance(trace, Trace):
        raise build_type_error(source, EXPLAIN_RESULT_DESCRIPTION)
    return trace


def get_best_path(source: RecognitionResult | Trace | BestPath) -> BestPath:
    """Return the most probable path of `source`, or raise ModelError if it has none."""
    return source if isinstance(source, BestPath) else get_trace(source).path


def clip_frames(frames: range | None, frame_count: int) -> range:
    """Intersect `frames` with `range(frame_count)`; None selects all frames.

    Raises
    ------
    ModelError
        If `frames` is not a range with step 1, or if the intersection is empty.
    """
    if frames is None:
        return range(frame_count)
    if not isinstance(frames, range) or frames.step != 1:
        raise ModelError(f"frames={frames!r} must be a range with step 1, such as range(10, 30)")
    if not (clipped := range(max(frames.start, 0), min(frames.stop, frame_count))):
        raise ModelError(f"frames={frames} contains none of the {frame_count} frames")
    return clipped


def resolve_class_label(label: str, network: SketchNetwork) -> str:
    """Return the class of `network` that `label` matches, or raise ModelError."""
    if class_label := match_name(str(label), network.classes):
        return class_label
    suggestion = format_suggestion(str(label), network.classes)
    raise ModelError(f"unknown class {label!r}; {suggestion}")


def build_type_error(argument: object, expected: str) -> ModelError:
    """Build the error for an `argument` of the wrong type; `expected` describes the right one."""
    return ModelError(f"cannot plot an argument of type {type(argument).__name__}; pass {expected}")
