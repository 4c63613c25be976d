"""Random HMMs of each emission family, with sequences sampled from them."""

from typing import Any, NamedTuple

import numpy as np

from sketchpgm.dbn import (
    FullCovarianceMixture,
    LinearGaussian,
    Mixture,
    Network,
    Poisson,
    Table,
    prev,
)

FEATURE_COUNT = 3
SYMBOL_COUNT = 12
INPUT_NAMES = ("u", "v")


class HmmSpec(NamedTuple):
    """The emission family, size and structure of an HMM, and the shape of its data."""

    family: str
    state_count: int
    is_dense: bool
    sequence_count: int
    frame_count: int


class HmmProblem:
    """An HMM with the hidden variable X and the observation Y, and N sequences of T frames.

    Attributes
    ----------
    network : Network
    initial, transitions : ndarray
    parameters : dict of str to ndarray
        Of the emission distribution.
    observations : ndarray, shape (N, T) or (N, T, features)
    inputs : dict of str to ndarray
        The (N, T) values of each input of a linear Gaussian.
    """

    def __init__(self, spec: HmmSpec) -> None:
        self.spec, rng = spec, np.random.default_rng(0)
        self.initial, self.transitions = _sample_transitions(spec, rng)
        emission = _sample_emission(spec.family, spec.state_count, rng)
        self.parameters = emission.to_arrays()
        self.network = Network()
        steps = Table("transitions", self.transitions).given(prev("X"))
        self.network.variable("X", spec.state_count, steps, first=Table("initial", self.initial))
        symbols = SYMBOL_COUNT if spec.family == "table" else None
        self.network.observation("Y", emission.given("X"), symbols)

        shape = spec.sequence_count, spec.frame_count
        names = INPUT_NAMES if spec.family == "linear Gaussian" else ()
        self.inputs = {name: rng.normal(size=shape) for name in names}
        states = self._sample_states(rng).ravel()
        if self.inputs:
            flat_inputs = {name: values.ravel() for name, values in self.inputs.items()}
            values = emission.sample_frames(self.parameters, states, rng, flat_inputs)
        else:
            values = emission.sample_rows(self.parameters, states, rng)
        self.observations = values.reshape(*shape, *values.shape[1:])

    def _sample_states(self, rng: np.random.Generator) -> np.ndarray:
        thresholds = np.vstack([self.transitions, self.initial]).cumsum(axis=1)[:, :-1]
        states = np.full((self.spec.frame_count + 1, self.spec.sequence_count), -1)
        for frame, draws in enumerate(rng.random((*states[1:].shape, 1))):
            states[frame + 1] = (thresholds[states[frame]] < draws).sum(axis=1)
        return states[1:].T


def _sample_transitions(spec: HmmSpec, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return a sticky dense chain, or a left-to-right one that lasts about one sequence."""
    count = spec.state_count
    if spec.is_dense:
        jumps = rng.dirichlet(np.ones(count), count)
        return rng.dirichlet(np.ones(count)), 0.8 * np.eye(count) + 0.2 * jumps
    advance = min(0.5, count / spec.frame_count)
    transitions = (1 - advance) * np.eye(count) + advance * np.eye(count, k=1)
    transitions[-1, -1] = 1
    # With more states than frames, a sequence must be able to start anywhere to use them all.
    return np.full(count, 1 / count) if advance == 0.5 else np.eye(count)[0], transitions


def _sample_emission(family: str, state_count: int, rng: np.random.Generator) -> Any:
    if family == "table":
        return Table("emission", rng.dirichlet(np.ones(SYMBOL_COUNT), state_count))
    emission: Any
    if family == "Poisson":
        emission = Poisson("emission", state_count, FEATURE_COUNT)
        emission.assign(rng.uniform(1, 12, emission.rates.shape))
        return emission
    shape = (state_count, 3 if family.endswith("mixture") else 1, FEATURE_COUNT)
    weights, means = rng.dirichlet(np.full(shape[1], 5), state_count), rng.normal(0, 2, shape)
    factors = rng.normal(0, 0.4, (*shape, FEATURE_COUNT))
    covariances = factors @ factors.mT + 0.5 * np.eye(FEATURE_COUNT)
    if family == "linear Gaussian":
        emission = LinearGaussian("emission", state_count, FEATURE_COUNT, inputs=INPUT_NAMES)
        coefficients = rng.normal(size=emission.coefficients.shape)
        emission.assign(means[:, 0], coefficients, covariances[:, 0])
    elif family.startswith("full"):
        emission = FullCovarianceMixture("emission", state_count, FEATURE_COUNT, shape[1])
        emission.assign(weights, means, covariances)
    else:
        emission = Mixture("emission", state_count, FEATURE_COUNT, shape[1])
        emission.assign(weights, means, covariances.diagonal(axis1=2, axis2=3))
    return emission
