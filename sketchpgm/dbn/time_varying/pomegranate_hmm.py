"""Inference on a time-varying chain by pomegranate's hidden Markov model."""

from itertools import pairwise

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.engines.pomegranate_hmm import DenseHMM, Normal, torch
from sketchpgm.dbn.time_varying.library import LibraryEngine


class PomegranateEngine(LibraryEngine):
    """An HMM has one transition matrix, so its states are those of all frames of a segment."""

    def _decode_segment(self, factors: list[FloatArray]) -> list[int]:
        model, emissions, layers = _build_hmm(factors)
        states = model.viterbi(emissions=emissions)[0].tolist()
        return [state - layer.start for state, layer in zip(states, layers, strict=True)]

    def _calibrate_segment(self, factors: list[FloatArray]) -> list[FloatArray]:
        model, emissions, layers = _build_hmm(factors)
        forward = model.forward(emissions=emissions)[0].exp().numpy()
        backward = model.backward(emissions=emissions)[0].exp().numpy()
        return [
            forward[t, layers[t], None] * factor * backward[t + 1, layers[t + 1]]
            for t, factor in enumerate(factors)
        ]


def _build_hmm(factors: list[FloatArray]) -> tuple[DenseHMM, torch.Tensor, list[slice]]:
    """Return the HMM, its log emissions, and the HMM states of each of the K + 1 variables."""
    bounds = np.cumsum([0, len(factors[0]), *(factor.shape[1] for factor in factors)]).tolist()
    layers = [slice(*pair) for pair in pairwise(bounds)]
    edges = np.zeros((bounds[-1], bounds[-1]))
    for t, factor in enumerate(factors):
        edges[layers[t], layers[t + 1]] = factor
    emissions = np.full((len(layers), bounds[-1]), -np.inf)
    for t, layer in enumerate(layers):
        emissions[t, layer] = 0
    ones = torch.ones(bounds[-1], dtype=torch.float64)
    model = DenseHMM([Normal()] * bounds[-1], check_data=False).double()
    # The constructor rejects factors that are not probabilities, but inference needs only logs.
    model.edges, model.starts, model.ends = torch.from_numpy(edges).log(), ones.log(), ones.log()
    return model, torch.from_numpy(emissions)[None], layers
