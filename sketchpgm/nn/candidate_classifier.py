"""A multilayer perceptron that assigns a candidate symbol to a class or to the background."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import Float32Array, FloatArray
from sketchpgm.nn.layers import (
    LayerSpec,
    Weights,
    apply_dense,
    apply_input_layer,
    average_logits,
    compute_dense_gradients,
    compute_input_layer_gradients,
    compute_softmax,
    fit_standardizer,
    fold_standardizer,
    initialize_dense_layers,
)
from sketchpgm.nn.matmul import copy_aligned, multiply_matrices

_FIRST_WIDTH = 160
_SECOND_WIDTH = 96
_CLEAR_BACKGROUND_PROBABILITY = 0.95


def initialize_candidate_classifier(
    features: Float32Array, class_count: int, rng: Generator
) -> Weights:
    """Create a candidate classifier with random weights.

    Parameters
    ----------
    features : ndarray of shape (N, F)
        A sample that determines the input size and the standardisation.
    class_count : int
        The number of classes, C, excluding the background.
    rng : Generator

    Returns
    -------
    Weights
    """
    specs = {
        "first": LayerSpec(features.shape[1], _FIRST_WIDTH, 1.0),
        "second": LayerSpec(_FIRST_WIDTH, _SECOND_WIDTH, 1.0),
        "scores": LayerSpec(_SECOND_WIDTH, class_count + 1, 0.1),
    }
    return initialize_dense_layers(specs, rng) | fit_standardizer("input", features)


def freeze_candidate_classifier(weights: Weights) -> Weights:
    """Return a copy of `weights` that runs faster, but can be neither trained nor stored."""
    weights = fold_standardizer(weights, "input", "first")
    return {name: copy_aligned(array) for name, array in weights.items()}


def run_candidate_classifier(
    weights: Weights, features: Float32Array
) -> tuple[Float32Array, Callable[[Float32Array], Weights]]:
    """Run the forward pass.

    Parameters
    ----------
    weights : Weights
    features : ndarray of shape (N, F)

    Returns
    -------
    logits : ndarray of shape (N, C + 1)
    backpropagate : callable
        Maps the gradient of `logits` to the gradients of the weights.
    """
    first_hidden, second_hidden = _compute_hidden_layers(weights, features)

    def backpropagate(d_logits: Float32Array) -> Weights:
        d_second_hidden = multiply_matrices(d_logits, weights["scores"].T) * (second_hidden > 0)
        d_first_hidden = multiply_matrices(d_second_hidden, weights["second"].T)
        d_first_hidden *= first_hidden > 0
        return (
            compute_dense_gradients("scores", second_hidden, d_logits)
            | compute_dense_gradients("second", first_hidden, d_second_hidden)
            | compute_input_layer_gradients(weights, "input", "first", features, d_first_hidden)
        )

    return apply_dense(weights, "scores", second_hidden), backpropagate


def embed_candidates(classifiers: Sequence[Weights], features: Float32Array) -> Float32Array:
    """Return, (N, D), every member's last hidden layer for the appearance `features`, (N, F)."""
    return np.hstack([_compute_hidden_layers(weights, features)[1] for weights in classifiers])


def _compute_hidden_layers(
    weights: Weights, features: Float32Array
) -> tuple[Float32Array, Float32Array]:
    first_hidden = apply_input_layer(weights, "input", "first", features)
    return first_hidden, apply_dense(weights, "second", first_hidden, relu=True)


def classify_candidates(classifiers: Sequence[Weights], features: Float32Array) -> FloatArray:
    """Return the softmax of an ensemble's mean logits.

    Most candidates are clearly background, and the first member decides those alone.

    Parameters
    ----------
    classifiers : sequence of Weights
    features : ndarray of shape (N, F)
        The candidates' appearance features.

    Returns
    -------
    ndarray of shape (N, C + 1)
        The last column is the background class: the candidate is not a complete symbol.
    """
    first_logits = run_candidate_classifier(classifiers[0], features)[0]
    probabilities = compute_softmax(average_logits([first_logits]))
    if len(classifiers) > 1:
        rows = (probabilities[:, -1] < _CLEAR_BACKGROUND_PROBABILITY).nonzero()[0]
        features = features[rows]
        logits = [run_candidate_classifier(weights, features)[0] for weights in classifiers[1:]]
        probabilities[rows] = compute_softmax(average_logits([first_logits[rows], *logits]))
    return probabilities
