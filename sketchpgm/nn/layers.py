"""Dense layers, input standardisation and activation functions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import Float32Array, FloatArray
from sketchpgm.nn.matmul import multiply_matrices

Weights = dict[str, Float32Array]
"""A network's parameters, or their gradients. Layer `name` has the keys `name` and `name_bias`."""


class LayerSpec(NamedTuple):
    """The size of a dense layer, and the scale of its initial weights."""

    input_size: int
    output_size: int
    gain: float


def initialize_dense_layers(specs: Mapping[str, LayerSpec], rng: Generator) -> Weights:
    """Create dense layers with zero biases and weights from N(0, gain**2 / input_size).

    Parameters
    ----------
    specs : mapping of str to LayerSpec
        The layers by name.
    rng : Generator

    Returns
    -------
    Weights
    """
    weights = {}
    for name, (input_size, output_size, gain) in specs.items():
        matrix = rng.normal(0, gain / np.sqrt(input_size), (input_size, output_size))
        weights[name] = matrix.astype(np.float32)
        weights[f"{name}_bias"] = np.zeros(output_size, np.float32)
    return weights


def apply_dense(
    weights: Weights,
    name: str,
    inputs: Float32Array,
    out: Float32Array | None = None,
    *,
    accumulate: bool = False,
    relu: bool = False,
) -> Float32Array:
    """Apply a dense layer to each row.

    Parameters
    ----------
    weights : Weights
    name : str
        The layer's name in `weights`.
    inputs : ndarray of shape (N, input_size)
    out, accumulate, relu
        See `multiply_matrices`.

    Returns
    -------
    ndarray of shape (N, output_size)
    """
    matrix, bias = weights[name], weights[f"{name}_bias"]
    return multiply_matrices(inputs, matrix, out, bias=bias, accumulate=accumulate, relu=relu)


def compute_dense_gradients(name: str, inputs: Float32Array, d_outputs: Float32Array) -> Weights:
    """Compute the gradient of the loss with respect to a dense layer's parameters.

    Parameters
    ----------
    name : str
        The layer's name.
    inputs : ndarray of shape (N, input_size)
    d_outputs : ndarray of shape (N, output_size)
        The gradient of the loss with respect to the layer's outputs.

    Returns
    -------
    Weights
    """
    d_bias = np.ones(len(d_outputs), np.float32) @ d_outputs  # several times faster than `sum`
    return {name: multiply_matrices(inputs.T, d_outputs), f"{name}_bias": d_bias}


def fit_standardizer(name: str, features: Float32Array) -> Weights:
    """Compute fixed parameters that scale features to zero mean and at most unit variance.

    Parameters
    ----------
    name : str
        The prefix of the returned keys.
    features : ndarray of shape (N, F)
        N may be 0.

    Returns
    -------
    Weights
        `name_mean` and `name_gain`, each of shape (F,).
    """
    row_count = np.float32(max(len(features), 1))
    mean = features.sum(axis=0) / row_count
    standard_deviation = np.sqrt(np.square(features - mean).sum(axis=0) / row_count)
    return {f"{name}_mean": mean, f"{name}_gain": 1 / (standard_deviation + np.float32(0.1))}


def fold_standardizer(weights: Weights, standardizer: str, name: str) -> Weights:
    """Merge a standardiser into the dense layer that follows it, so that features need no copy.

    Parameters
    ----------
    weights : Weights
        Not modified.
    standardizer : str
        The name that was passed to `fit_standardizer`.
    name : str
        The layer's name.

    Returns
    -------
    Weights
        The same function without the standardiser.
    """
    folded = weights.copy()
    folded[name] = weights[name] * folded.pop(f"{standardizer}_gain")[:, None]
    shift = folded.pop(f"{standardizer}_mean") @ folded[name]
    folded[f"{name}_bias"] = weights[f"{name}_bias"] - shift
    return folded


def apply_input_layer(
    weights: Weights,
    standardizer: str,
    name: str,
    features: Float32Array,
    out: Float32Array | None = None,
) -> Float32Array:
    """Standardise features, and apply a dense layer and ReLU.

    Parameters
    ----------
    weights : Weights
        The standardiser may already be folded.
    standardizer, name : str
        See `fold_standardizer`.
    features : ndarray of shape (N, F)
    out : ndarray of shape (N, output_size), optional

    Returns
    -------
    ndarray of shape (N, output_size)
    """
    if f"{standardizer}_gain" in weights:
        weights = fold_standardizer(weights, standardizer, name)
    return apply_dense(weights, name, features, out, relu=True)


def compute_input_layer_gradients(
    weights: Weights, standardizer: str, name: str, features: Float32Array, d_outputs: Float32Array
) -> Weights:
    """Compute the gradient of the loss with respect to an input layer's parameters.

    Parameters
    ----------
    weights, standardizer, name, features
        As in `apply_input_layer`.
    d_outputs : ndarray of shape (N, output_size)
        The gradient of the loss with respect to the inputs of ReLU.

    Returns
    -------
    Weights
    """
    gradients = compute_dense_gradients(name, features, d_outputs)
    mean, d_bias = weights[f"{standardizer}_mean"], gradients[f"{name}_bias"]
    multiply_matrices(-mean[:, None], d_bias[None], gradients[name], accumulate=True)
    gradients[name] *= weights[f"{standardizer}_gain"][:, None]
    return gradients


def average_logits(member_logits: Sequence[Float32Array]) -> FloatArray:
    """Average the logits of an ensemble's members in double precision.

    Parameters
    ----------
    member_logits : sequence of ndarray
        One array for each member, all of the same shape.

    Returns
    -------
    ndarray
    """
    # Column-major order makes reductions over short rows several times faster.
    total = member_logits[0].astype(np.float64, order="F")
    for logits in member_logits[1:]:
        total += logits
    return total / len(member_logits)


# The activations are not imported from scipy.special, which would slow the start of `recognize`.
def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Convert each row of logits to a probability distribution.

    Parameters
    ----------
    logits : ndarray of shape (N, K)

    Returns
    -------
    ndarray of shape (N, K), with the dtype of `logits`
    """
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def compute_sigmoid(logits: np.ndarray) -> np.ndarray:
    """Apply the logistic function elementwise, without overflow.

    Parameters
    ----------
    logits : ndarray

    Returns
    -------
    ndarray with the shape and dtype of `logits`
    """
    return np.tanh(logits / 2) / 2 + 0.5
