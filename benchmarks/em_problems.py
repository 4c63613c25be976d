"""Known models and their samples, on which EM should reach the true likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn import (
    Distribution,
    EmissionFamily,
    Evidence,
    FullCovarianceMixture,
    LinearGaussian,
    Mixture,
    Network,
    Poisson,
    Switch,
    Table,
    expected_counts,
    get_engine,
    prev,
)

type Transform = Callable[[Distribution], Distribution]
type NetworkBuilder = Callable[[Transform], Network]
"""Declares a network whose observation is Y, passing each true distribution to the transform."""


@dataclass(frozen=True)
class Problem:
    """A true network. The learner knows its structure, its sizes and the zeros of its tables."""

    build_network: NetworkBuilder
    lengths: list[int]
    label_count: int = 0
    """The number of frames of each state of X that are labelled, in the first sequence."""
    has_equal_rows: bool = False
    """Whether the learner's tables are written out as uniform values."""
    missing_fraction: float = 0.0

    def build_truth(self) -> Network:
        """Return the network that generates the data."""
        return self.build_network(lambda distribution: distribution)

    def build_learner(self) -> Network:
        """Return a network of the same structure, without a starting point."""
        return self.build_network(self._erase_parameters)

    def sample_sequences(self, seed: int) -> list[Evidence]:
        """Return the training data for `seed`."""
        truth, rng = self.build_truth(), np.random.default_rng(seed)
        samples = [truth.sample(length, rng) for length in self.lengths]
        observed = [{"Y": sample["Y"]} for sample in samples]
        for item in observed if self.missing_fraction else ():
            item["Y"] = np.ma.array(
                item["Y"], mask=rng.random(item["Y"].shape) < self.missing_fraction
            )
        if self.label_count:
            states = samples[0]["X"]
            labels = observed[0]["X"] = np.full(len(states), -1)
            for state in np.unique(states):
                labels[np.flatnonzero(states == state)[: self.label_count]] = state
        return [Evidence(item) for item in observed]

    def compute_target(self, sequences: list[Evidence]) -> float:
        """Return the true log-likelihood, less 1% of its gain over independent frames.

        The independent model draws each frame from the true emissions, with fitted weights.
        """
        chain = self.build_truth().compile()
        scores = [chain.scores(evidence) for evidence in sequences]
        posteriors = get_engine().all_posteriors(chain, scores)
        weights = np.vstack([item.states for item in posteriors]).mean(axis=0)
        log_scores = np.vstack([item.log_scores[:, item.columns] for item in scores])
        true_value = sum(item.log_likelihood for item in posteriors)
        return true_value - 0.01 * (true_value - logsumexp(log_scores, 1, weights).sum())

    def _erase_parameters(self, distribution: Distribution) -> Distribution:
        name = distribution.name
        if isinstance(distribution, EmissionFamily):
            settings = distribution.get_settings()
            return type(distribution)(name, distribution.parent_shape, **settings)
        table = Table.uniform(name, distribution.allowed)
        return Table(name, table.probabilities) if self.has_equal_rows else table


def compute_log_likelihood(network: Network, sequences: list[Evidence]) -> float:
    """Return the total log-likelihood of `sequences`."""
    return expected_counts(network, sequences).log_likelihood


def _declare_hmm(
    transitions: ArrayLike, emission: Distribution, starts_at_zero: bool = False
) -> NetworkBuilder:
    def build_network(transform: Transform) -> Network:
        size, network = emission.row_count, Network()
        start = Table("start", np.eye(size)[0] if starts_at_zero else np.full(size, 1 / size))
        steps = transform(Table("steps", transitions))
        network.variable("X", size, steps.given(prev("X")), first=transform(start))
        symbol_count = emission.shape[-1] if isinstance(emission, Table) else None
        network.observation("Y", transform(emission).given("X"), symbol_count)
        return network

    return build_network


def _build_factorial(transform: Transform) -> Network:
    """Two independent chains, whose levels add."""
    network = Network()
    for name, size, stay in (("A", 2, 0.97), ("B", 3, 0.8)):
        steps = transform(Table(name, _create_sticky(size, stay)))
        network.variable(name, size, steps.given(prev(name)), primed=0)
    levels = np.array([[0, 4, 8], [2, 6, 10]])[..., None, None]
    emission = _assign(Mixture("emission", (2, 3), 1, 1), 1, levels, 0.3)
    network.observation("Y", transform(emission).given("A", "B"))
    return network


def _build_hierarchy(transform: Transform) -> Network:
    """A regime that emits nothing, and makes the lower chain either stay or cycle."""
    network, sticky = Network(), _create_sticky(3, 0.8)
    regimes = transform(Table("regimes", _create_sticky(2, 0.98)))
    steps = transform(Table("steps", [sticky, np.roll(sticky, 1, axis=1)]))
    network.variable("A", 2, regimes.given(prev("A")), primed=0)
    network.variable("B", 3, steps.given("A", prev("B")), primed=0)
    network.observation("Y", transform(_create_gaussians([0, 3, 6])).given("B"))
    return network


def _build_multiplexer(transform: Transform) -> Network:
    """A hidden switching parent, which lets one of two processes advance and emit."""
    network, cases = Network(), {}
    mux = transform(Table("mux", _create_sticky(2, 0.9)))
    network.variable("MUX", ["P", "Q"], mux.given(prev("MUX")), primed="P")
    for name, levels in (("P", [[[0]], [[6]]]), ("Q", [[[3]], [[9]]])):
        advance = transform(Table(f"steps {name}", _create_sticky(2, 0.8))).given(prev(name))
        suspend = Table.copy(f"copy {name}", 2).given(prev(name))
        network.variable(name, 2, Switch("MUX", {name: advance}, default=suspend), primed=0)
        cases[name] = transform(_assign(Mixture(name, 2, 1, 1), 1, levels, 0.5)).given(name)
    network.observation("Y", Switch("MUX", cases))
    return network


def _create_sticky(state_count: int, stay: float) -> FloatArray:
    leave = (1 - stay) / (state_count - 1)
    return np.where(np.eye(state_count), stay, leave)


def _create_ring(stays: ArrayLike, is_closed: bool) -> FloatArray:
    """Return transitions to the same or the next state. If open, the last state is absorbing."""
    stays = np.array(stays, float)
    stays[-1] = stays[-1] if is_closed else 1
    return np.diag(stays) + np.roll(np.diag(1 - stays), 1, axis=1)


def _create_gaussians(means: ArrayLike, deviations: ArrayLike = 1.0) -> Mixture:
    means = np.array(means, float).reshape(len(np.asarray(means)), 1, -1)
    mixture = Mixture("emission", len(means), means.shape[-1], components=1)
    mixture.assign(1, means, np.reshape(deviations, (-1, 1, 1)) ** 2)
    return mixture


def _assign[Family: EmissionFamily](family: Family, *arrays: ArrayLike) -> Family:
    family.load_arrays(dict(zip(family.to_arrays(), arrays, strict=True)))
    return family


def create_problems() -> dict[str, Problem]:
    """Return the problems by name."""
    rng, symbols, hmm = np.random.default_rng(0), partial(Table, "emission"), _declare_hmm
    sticky, gaussians = [[0.95, 0.05], [0.1, 0.9]], _create_gaussians
    casino = symbols([[1 / 6] * 6, [0.1] * 5 + [0.5]])
    four_symbols = symbols([[0.7, 0.2, 0.05, 0.05], [0.05, 0.05, 0.2, 0.7]])
    random_steps = rng.dirichlet(np.full(4, 0.5), 4)
    random_symbols = symbols(rng.dirichlet(np.full(8, 0.4), 4))
    uneven = _create_ring([0.7, 0.96, 0.7, 0.8, 0.95, 0.7, 0.9, 1], False)
    skips = 0.8 * np.eye(6) + 0.15 * np.eye(6, k=1) + 0.05 * np.eye(6, k=2)
    skips /= skips.sum(axis=1, keepdims=True)
    rare = [[0.97, 0.025, 0.005], [0.025, 0.97, 0.005], [0.15, 0.15, 0.7]]
    interleaved = _assign(Mixture("emission", 2, 1, 2), 0.5, [[[0], [8]], [[4], [12]]], 1)
    covariances = [[[[1, r], [r, 1]]] for r in (0.8, -0.8, 0)]
    correlated = _assign(FullCovarianceMixture("emission", 3, 2, 1), 1, 0, covariances)
    counts = _assign(Poisson("emission", 4), [[0.5], [3], [8], [30]])
    lagged = _assign(LinearGaussian("emission", 3, lags=1), 0, [[[0.9]], [[-0.7]], [[0.1]]], 1)
    return {
        "Dishonest casino": Problem(hmm(sticky, casino), [300] * 10),
        "4 symbols, short sequences": Problem(hmm(sticky, four_symbols), [60] * 50),
        "Equal rows written out": Problem(
            hmm(sticky, symbols([[0.9, 0.1], [0.1, 0.9]])), [1000], has_equal_rows=True
        ),
        "4 states, 8 symbols, random tables": Problem(
            hmm(random_steps, random_symbols), [200] * 10
        ),
        "Left to right, a repeated level": Problem(
            hmm(_create_ring([0.92] * 5, False), gaussians([0, 5, 10, 5, -5]), True), [60] * 20
        ),
        "Left to right, 8 uneven states": Problem(
            hmm(uneven, gaussians([0, 3, 0, -3, 2, 6, 3, 0]), True), list(range(70, 130, 3))
        ),
        "Left to right with skips": Problem(
            hmm(skips, gaussians([0, 4, 8, 4, 0, -4]), True), [50] * 30
        ),
        "Ring of 6 states": Problem(
            hmm(_create_ring([0.8] * 6, True), gaussians([0, 6, 2, 8, 4, 10])), [1500]
        ),
        "Small units": Problem(hmm(sticky, gaussians([0, 0], [0.006, 0.02])), [2000]),
        "Narrow and wide states": Problem(
            hmm(_create_sticky(5, 0.9), gaussians([0, 1, 2, 50, 100], [0.2] * 3 + [8] * 2)), [1500]
        ),
        "10 labels for each of 4 states": Problem(
            hmm(_create_sticky(4, 0.9), gaussians([3, 0, 9, 6])), [2000], label_count=10
        ),
        "A rare state": Problem(hmm(rare, gaussians([0, 1.5, 4], [1, 1, 0.5])), [2000]),
        "10 Gaussian states": Problem(
            hmm(_create_sticky(10, 0.85), gaussians(rng.normal(0, 3, (10, 2)))), [200] * 10
        ),
        "30% of features missing": Problem(
            hmm(_create_sticky(4, 0.9), gaussians(rng.normal(0, 1.5, (4, 3)))),
            [1500],
            missing_fraction=0.3,
        ),
        "Interleaved mixtures": Problem(hmm(sticky, interleaved), [1500]),
        "Correlation only": Problem(hmm(_create_sticky(3, 0.95), correlated), [1500]),
        "Poisson": Problem(hmm(_create_sticky(4, 0.93), counts), [1500]),
        "Switching autoregression": Problem(hmm(_create_sticky(3, 0.96), lagged), [1500]),
        "Factorial": Problem(_build_factorial, [1500]),
        "Hierarchical": Problem(_build_hierarchy, [1500]),
        "Hidden switching parent": Problem(_build_multiplexer, [1500]),
    }
