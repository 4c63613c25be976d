"""A convolutional network that scores each column of an image, with its gradient."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import Float32Array, IntArray
from sketchpgm.nn.layers import (
    LayerSpec,
    Weights,
    apply_dense,
    compute_dense_gradients,
    initialize_dense_layers,
)

IMAGE_HEIGHT = 16


class _Convolution(NamedTuple):
    """A layer whose kernel spans three columns, `dilation` apart, and `kernel_height` rows."""

    kernel_height: int
    row_padding: int
    dilation: int
    channel_count: int


_ROW_STRIDE = 2
_LAYERS = (
    _Convolution(4, 1, 1, 32),
    _Convolution(4, 1, 1, 48),
    _Convolution(4, 0, 1, 128),
    _Convolution(1, 0, 2, 128),
    _Convolution(1, 0, 4, 128),
    _Convolution(1, 0, 3, 128),
)
"""The first three reduce the height to one row. The others are residual, and add context."""
_TAP_OFFSETS = np.outer([layer.dilation for layer in _LAYERS], [-1, 0, 1])


def initialize_column_network(input_channels: int, class_count: int, rng: Generator) -> Weights:
    """Return random weights for images with `input_channels`, and `class_count` scores."""
    shapes = {}
    for index, layer in enumerate(_LAYERS):
        gain = 0.5 if layer.kernel_height == 1 else 1.4
        shapes[f"conv{index}"] = LayerSpec(
            3 * layer.kernel_height * input_channels, layer.channel_count, gain
        )
        input_channels = layer.channel_count
    return initialize_dense_layers(
        shapes | {"scores": LayerSpec(input_channels, class_count, 0.1)}, rng
    )


def run_column_network(
    weights: Weights, image: Float32Array, widths: Sequence[int] | None = None
) -> tuple[Float32Array, Callable[[Float32Array], Weights]]:
    """Score the W columns of `image`.

    Parameters
    ----------
    weights
        From `initialize_column_network`.
    image
        (W, IMAGE_HEIGHT, channels)
    widths
        If `image` is several images side by side, their widths. Each is then scored as if alone.

    Returns
    -------
    logits : (W, classes)
    backpropagate : callable
        Maps the gradient of a loss with respect to `logits` to that with respect to `weights`.
    """
    activations, tape = image, []
    neighbors = _find_neighbor_columns(widths or [len(image)])
    for index, layer in enumerate(_LAYERS):
        patches = _extract_patches(activations, layer, neighbors[index])
        outputs = apply_dense(weights, f"conv{index}", patches, relu=True)
        tape.append((activations.shape, patches, outputs))
        outputs = outputs.reshape(len(image), -1, layer.channel_count)
        activations = activations + outputs if layer.kernel_height == 1 else outputs
    features = activations[:, 0]

    def backpropagate(logit_gradient: Float32Array) -> Weights:
        gradients = compute_dense_gradients("scores", features, logit_gradient)
        upstream = logit_gradient @ weights["scores"].T
        for index, (shape, patches, outputs) in reversed(list(enumerate(tape))):
            layer, name = _LAYERS[index], f"conv{index}"
            output_gradient = upstream.reshape(outputs.shape) * (outputs > 0)
            gradients |= compute_dense_gradients(name, patches, output_gradient)
            if index:
                patch_gradient = output_gradient @ weights[name].T
                scattered = _scatter_patches(patch_gradient, shape, layer, neighbors[index])
                is_residual = layer.kernel_height == 1
                upstream = scattered + upstream.reshape(shape) if is_residual else scattered
        return gradients

    return apply_dense(weights, "scores", features), backpropagate


def _find_neighbor_columns(widths: Sequence[int]) -> IntArray:
    """Return the three columns that each layer reads for each column: (layers, W, 3).

    The index W stands for the zero padding beyond the edge of an image.
    """
    stops = np.cumsum(widths)
    starts = stops - widths
    columns = np.arange(stops[-1]) + _TAP_OFFSETS[..., None]
    columns[(columns < starts.repeat(widths)) | (columns >= stops.repeat(widths))] = stops[-1]
    return columns.transpose(0, 2, 1)


def _allocate_padded(
    shape: tuple[int, ...], layer: _Convolution
) -> tuple[Float32Array, Float32Array]:
    """Return zeros with the padding that `layer` reads, and a view of their interior."""
    (width, height, channels), rows = shape, layer.row_padding
    padded = np.zeros((width + 1, height + 2 * rows, channels), np.float32)
    return padded, padded[:width, rows : rows + height]


def _list_kernel_rows(padded: Float32Array, layer: _Convolution) -> list[slice]:
    """Return the rows of `padded` that the kernel covers in each of its vertical positions."""
    tops = range(0, padded.shape[1] - layer.kernel_height + 1, _ROW_STRIDE)
    return [slice(top, top + layer.kernel_height) for top in tops]


def _extract_patches(image: Float32Array, layer: _Convolution, neighbors: IntArray) -> Float32Array:
    """Return one row for each position of the kernel (im2col)."""
    padded, interior = _allocate_padded(image.shape, layer)
    interior[:] = image
    kernel_rows = _list_kernel_rows(padded, layer)
    if len(kernel_rows) == 1:
        return padded.take(neighbors, axis=0).reshape(len(image), -1)
    windows = np.stack([padded[:, rows] for rows in kernel_rows], axis=1)
    row_count, window_size = windows.shape[1], windows[0, 0].size
    indices = row_count * neighbors[:, None] + np.arange(row_count)[:, None]
    return windows.reshape(-1, window_size).take(indices, axis=0).reshape(-1, 3 * window_size)


def _scatter_patches(
    patches: Float32Array, shape: tuple[int, ...], layer: _Convolution, neighbors: IntArray
) -> Float32Array:
    """Sum `patches` into an image of `shape`: the transpose of `_extract_patches`."""
    padded, interior = _allocate_padded(shape, layer)
    patches = patches.reshape(shape[0], -1, 3, layer.kernel_height, shape[2])
    for tap in range(3):
        for position, rows in enumerate(_list_kernel_rows(padded, layer)):
            padded[neighbors[:, tap], rows] += patches[:, position, tap]
    return interior
