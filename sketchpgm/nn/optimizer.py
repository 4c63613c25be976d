"""The optimiser of the neural networks."""

from functools import partial

import numpy as np

from sketchpgm._utils.arrays import Float32Array
from sketchpgm._utils.kernels import compile_kernel
from sketchpgm.nn.layers import Weights
from sketchpgm.nn.matmul import multiply_matrices

_LEARNING_RATE = 0.008
_WEIGHT_DECAY = 0.2
_WARMUP_STEPS = 30
_MAX_GRADIENT_NORM = 1.0
_MIN_SQUARED_BOUND = 1e-16  # a smaller Gram matrix's norm underflows in single precision
_FIRST_MOMENT_DECAY = 0.9
_SECOND_MOMENT_DECAY = 0.99
_NEWTON_SCHULZ_STEPS = (
    (8.0966, -23.248, 16.8506),
    (3.7142, -2.7238, 0.5202),
    (2.571, -1.8873, 0.409),
)
"""Each step maps a singular value s to a s + b s**3 + c s**5. It is the minimax approximation of a
constant on the range of the step before, so together they map [0.008, 1] into [0.59, 1.25]."""


class Optimizer:
    """Muon (orthogonalised momentum) for hidden matrices, and Adam for the other parameters.

    The learning rate rises linearly, stays constant, and then decays linearly towards zero.

    Parameters
    ----------
    weights : Weights
        The parameters, which are updated in place.
    total_steps : int
        The length of the learning-rate schedule.
    learning_rate : float
        The peak of the schedule.
    weight_decay : float
    """

    def __init__(
        self,
        weights: Weights,
        total_steps: int,
        learning_rate: float = _LEARNING_RATE,
        weight_decay: float = _WEIGHT_DECAY,
    ) -> None:
        self._learning_rate, self._weight_decay = learning_rate, weight_decay
        self.weights = weights
        self._total_steps = total_steps
        self._step_count = 0
        self._first_moments, self._second_moments = (
            {name: np.zeros(value.size, np.float32) for name, value in weights.items()}
            for _ in range(2)
        )

    def apply_gradients(self, gradients: Weights) -> None:
        """Take one optimisation step.

        Parameters
        ----------
        gradients : Weights
            The gradients of the trainable parameters. They are overwritten.
        """
        self._step_count += 1
        warmup_factor = self._step_count / _WARMUP_STEPS
        decay_factor = 1.4 * (1 - self._step_count / (self._total_steps + 1))
        learning_rate = self._learning_rate * min(warmup_factor, 1, decay_factor)
        norm = sum(float(np.vdot(gradient, gradient)) for gradient in gradients.values()) ** 0.5
        clipping = np.float32(_MAX_GRADIENT_NORM / max(norm, _MAX_GRADIENT_NORM))
        decay = np.float32(1 - learning_rate * self._weight_decay)
        bias_correction = np.float32(1 / (1 - _SECOND_MOMENT_DECAY**self._step_count))
        for name, gradient in gradients.items():
            weight, update = self.weights[name], gradient.reshape(-1)
            moments = self._first_moments[name], self._second_moments[name]
            if weight.ndim == 2 and not name.endswith("scores"):
                _compute_nesterov_momentum(update, moments[0], clipping)
                step_size = learning_rate * 0.2 * max(weight.shape) ** 0.5
                update = _orthogonalize_matrix(update.reshape(weight.shape), step_size)
            else:
                _compute_adam_update(update, *moments, clipping, bias_correction)
                update = update.reshape(weight.shape) * learning_rate
            weight *= decay
            weight -= update


@compile_kernel
def _compute_nesterov_momentum(
    gradient: Float32Array, first_moment: Float32Array, clipping: np.float32
) -> None:
    """Update `first_moment`, and replace `gradient` with the momentum one step ahead."""
    rate = np.float32(1 - _FIRST_MOMENT_DECAY)
    for k in range(gradient.size):
        clipped = gradient[k] * clipping
        first_moment[k] = moment = first_moment[k] + rate * (clipped - first_moment[k])
        gradient[k] = moment + rate * (clipped - moment)


@compile_kernel
def _compute_adam_update(
    gradient: Float32Array,
    first_moment: Float32Array,
    second_moment: Float32Array,
    clipping: np.float32,
    bias_correction: np.float32,
) -> None:
    """Update both moments, and replace `gradient` with Adam's update."""
    for k in range(gradient.size):
        clipped = gradient[k] * clipping
        first_moment[k] += (1 - _FIRST_MOMENT_DECAY) * (clipped - first_moment[k])
        second_moment[k] += (1 - _SECOND_MOMENT_DECAY) * (clipped * clipped - second_moment[k])
        gradient[k] = first_moment[k] / (np.sqrt(second_moment[k] * bias_correction) + 1e-8)


def _orthogonalize_matrix(matrix: Float32Array, scale: float) -> Float32Array:
    """Move every singular value towards `scale` by Newton-Schulz iteration.

    A step multiplies X by a polynomial in its Gram matrix X'X. All these factors are symmetric and
    commute, so their product is computed from the Gram matrix alone, and applied to X at the end.
    """
    if matrix.shape[0] < matrix.shape[1]:
        return _orthogonalize_matrix(matrix.T.copy(), scale).T
    multiply = partial(multiply_matrices, symmetric=True)
    gram = multiply(matrix.T, matrix)
    # The Gram matrix's norm bounds the square of the largest singular value.
    squared_bound = max(float(np.vdot(gram, gram)) ** 0.5, _MIN_SQUARED_BOUND)
    gram *= 1 / squared_bound
    product = factor = _evaluate_quadratic(gram, *_NEWTON_SCHULZ_STEPS[0])
    for coefficients in _NEWTON_SCHULZ_STEPS[1:]:
        gram = multiply(multiply(factor, gram), factor)
        factor = _evaluate_quadratic(gram, *coefficients)
        product = multiply(product, factor)
    product *= scale / squared_bound**0.5
    return multiply_matrices(matrix, product)


def _evaluate_quadratic(gram: Float32Array, a: float, b: float, c: float) -> Float32Array:
    """Return a I + b G + c G G."""
    result = multiply_matrices(gram, c * gram, b * gram, accumulate=True, symmetric=True)
    result.reshape(-1)[:: len(gram) + 1] += a
    return result
