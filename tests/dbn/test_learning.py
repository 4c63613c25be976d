"""EM against enumeration, scikit-learn and networks with known parameters."""

import numpy as np
import pytest
from networks import build_interspersing_network, build_random_network, enumerate_joint
from scipy.special import logsumexp
from scipy.stats import norm

from sketchpgm.dbn import (
    Evidence,
    ImpossibleEvidence,
    Mixture,
    Network,
    Switch,
    Table,
    expected_counts,
    fit,
    get_engine,
    prev,
)
from sketchpgm.errors import NetworkError


def build_hmm(steps, emission, states=None):
    network = Network()
    size = steps.shape[-1]
    network.variable("X", size, steps.given(prev("X")), first=Table.uniform("start", size))
    network.observation("Y", emission.given("X"), states)
    return network


def build_single_mixture_network(mixture):
    network = Network()
    network.variable("X", 1, Table("only", [1.0]))
    network.observation("Y", mixture)
    return network


def is_objective_monotonic(history):
    return (np.diff(history.objective) > -1e-8).all()


@pytest.mark.parametrize("seed", range(12))
def test_counts_match_gradient_of_enumerated_likelihood(seed):
    """Moving mass from entry b to entry a changes the log-likelihood by n_a / p_a - n_b / p_b."""
    network, rng = build_random_network(seed), np.random.default_rng(seed)
    samples = [network.sample(frames, rng) for frames in (3, 1, 2)]
    observations = [
        {"Y": samples[0]["Y"]},
        {"Y": samples[1]["Y"]},
        {name: samples[2][name] for name in "YA"},
    ]
    observations[0]["Y"][1] = -1

    def compute_enumerated_log_likelihood():
        return sum(
            np.log(enumerate_joint(network, len(item["Y"]), item)[0].sum()) for item in observations
        )

    counts = expected_counts(network, [Evidence(observed) for observed in observations])
    assert counts.log_likelihood == pytest.approx(compute_enumerated_log_likelihood())
    for name, table in network.learnable.items():
        original = table.probabilities
        direction = rng.normal(size=table.shape) * ~table.fixed * original
        direction -= direction.sum(axis=-1, keepdims=True) * original
        table.probabilities = original + 1e-6 * direction
        slope = (compute_enumerated_log_likelihood() - counts.log_likelihood) / 1e-6
        table.probabilities = original
        ratios = direction[table.allowed] / original[table.allowed]
        assert slope == pytest.approx(counts[name][table.allowed] @ ratios, abs=1e-4)


def test_log_space_fallback_gives_same_counts():
    """Evidence that favours an impossible state by 1,000 nats forces the log-space fallback."""
    network = build_interspersing_network(5, [(0, 4), (1, 4)], state_count=4)
    observations = network.sample(30)["OBS"]
    extreme_scores = np.zeros((30, 7))
    extreme_scores[0, 6] = 1000
    kernel_counts = expected_counts(network, [Evidence({"OBS": observations})] * 2)
    fallback_counts = expected_counts(
        network,
        [
            Evidence({"OBS": observations}, {"MUX": scores})
            for scores in (extreme_scores, 0 * extreme_scores)
        ],
    )
    assert fallback_counts.log_likelihood == pytest.approx(kernel_counts.log_likelihood)
    for name in ("mux", "start", "steps 0", "end 4"):
        np.testing.assert_allclose(fallback_counts[name], kernel_counts[name], atol=1e-10)
    np.testing.assert_allclose(
        fallback_counts["shape 4"].second, kernel_counts["shape 4"].second, atol=1e-10
    )


@pytest.mark.parametrize("seed", range(6))
def test_objective_is_monotonic_and_masks_are_preserved(seed):
    network = build_random_network(seed)
    samples = [network.sample(20, i) for i in range(8)]
    masks = {name: table.probabilities == 0 for name, table in network.distributions.items()}
    for table in network.distributions.values():
        table.prior = np.full(table.shape, seed % 2 * 0.5)
    sequences = [
        Evidence({name: sample[name] for name in ("Y", "YB")[i % 2]})
        for i, sample in enumerate(samples)
    ]
    history = fit(network, sequences, iterations=25, tolerance=0)
    assert is_objective_monotonic(history) and history.objective[-1] > history.objective[0]
    for name, table in network.distributions.items():
        assert not table.probabilities[masks[name]].any()


def test_objective_is_monotonic_at_variance_floor():
    truth = build_interspersing_network(3, [(0, 2)], state_count=2, seed=1)
    sequences = [Evidence({"OBS": truth.sample(25, i)["OBS"].round()}) for i in range(4)]
    network = build_interspersing_network(3, [(0, 2)], state_count=2)
    history = fit(network, sequences, iterations=40, tolerance=0)
    assert is_objective_monotonic(history)
    assert network.distributions["shape 0"].variances.min() == pytest.approx(1 / 12)


def test_recovers_a_network_whose_switch_is_hidden():
    def build_network(mux, chain, left, right):
        network = Network()
        network.variable("MUX", ["l", "r"], mux.given(prev("MUX")), primed="l")
        network.variable("P", 2, chain.given(prev("P")), primed=0)
        network.observation("Y", Switch("MUX", {"l": left.given("P"), "r": right}), states=3)
        return network

    true_parameters = [[[0.9, 0.1], [0.2, 0.8]], [[0.7, 0.3], [0.4, 0.6]]]
    true_parameters += [[[0.9, 0.1, 0], [0.2, 0.8, 0]], [0.1, 0.1, 0.8]]
    truth = build_network(*(Table(f"t{i}", values) for i, values in enumerate(true_parameters)))
    tables = [
        Table.uniform(f"t{i}", np.array(values) > 0) for i, values in enumerate(true_parameters)
    ]
    samples = [truth.sample(1000, seed) for seed in range(10)]
    history = fit(
        build_network(*tables),
        [Evidence({name: sample[name] for name in "YP"}) for sample in samples],
        300,
        1e-7,
    )
    assert history.converged
    for table, values in zip(tables, true_parameters, strict=True):
        np.testing.assert_allclose(table.probabilities, values, atol=0.04)


def test_recovers_hidden_gaussians_far_from_the_origin_and_is_repeatable():
    steps = np.array([[0.8, 0.1, 0.1], [0.2, 0.7, 0.1], [0.1, 0.3, 0.6]])
    means = 1e8 + np.array([[0, 0], [4, 0], [8, 5]])[:, None]
    true_parameters = Mixture("shape", 3, 2, components=1)
    true_parameters.assign(1, means, [1, 0.25])
    truth = build_hmm(Table("steps", steps), true_parameters)
    sequences = [Evidence({"Y": truth.sample(300, seed)["Y"]}) for seed in range(10)]
    sequences[0].observed["Y"][5:9] = np.nan
    learned = []
    for _ in range(2):
        network = build_hmm(Table.uniform("steps", (3, 3)), Mixture("shape", 3, 2, 1))
        assert is_objective_monotonic(fit(network, sequences, seed=3))
        learned.append(network.to_arrays())
    np.testing.assert_equal(*learned)
    order = learned[0]["shape/means"][:, 0, 0].argsort()
    np.testing.assert_allclose(learned[0]["shape/means"][order], means, rtol=0, atol=0.12)
    np.testing.assert_allclose(
        learned[0]["shape/variances"][order], true_parameters.variances, rtol=0.15
    )
    np.testing.assert_allclose(learned[0]["steps/probabilities"][order][:, order], steps, atol=0.05)


def test_mixture_matches_scipy_density_and_scikit_learn_m_step():
    from sklearn.mixture import GaussianMixture

    rng = np.random.default_rng(0)
    frames, means = rng.normal(size=(200, 2)), rng.normal(size=(3, 2))
    weights, variances = np.array([0.2, 0.3, 0.5]), rng.uniform(0.5, 2, (3, 2))
    mixture = Mixture("shape", (), 2)
    mixture.assign(weights, means, variances)
    history = fit(build_single_mixture_network(mixture), [Evidence({"Y": frames})], iterations=1)
    densities = norm.logpdf(frames[:, None], means, np.sqrt(variances)).sum(axis=-1)
    assert history.log_likelihood == [pytest.approx(logsumexp(densities, 1, weights).sum())]
    estimator = GaussianMixture(
        3, covariance_type="diag", reg_covar=0, max_iter=1,
        weights_init=weights, means_init=means, precisions_init=1 / variances,
    )  # fmt: skip
    with pytest.warns(match="converge"):
        estimator.fit(frames)
    np.testing.assert_allclose(mixture.weights, estimator.weights_)
    np.testing.assert_allclose(mixture.means, estimator.means_)
    np.testing.assert_allclose(mixture.variances, estimator.covariances_)


def test_observed_variables_are_counted_and_smoothed_around_fixed_entries():
    network, table = Network(), Table("die", [0.25, 0, 0.5, 0.25], [True, False, False, False], 1)
    network.variable("X", 4, table)
    fit(network, [Evidence({"X": [0, 3, 3, 3, 2]})])
    assert table.probabilities.tolist() == [0.25, 0, 0.75 * 2 / 6, 0.75 * 4 / 6]


def test_one_frame_trains_without_nan(capsys):
    network = build_hmm(Table.uniform("steps", (6, 6), prior=0.1), Mixture("shape", 6, 4))
    history = fit(network, [Evidence({"Y": np.ones((1, 4))})], progress=True)
    assert history.converged and "EM" in capsys.readouterr().err
    unseen = Evidence({"Y": np.full((5, 4), 1e6)})
    assert np.isfinite(get_engine("compiled").log_likelihood(network.compile(), unseen))


def test_invalid_training_data_is_rejected():
    network = build_hmm(Table.copy("stay", 2), Table.uniform("emit", (2, 2)), states=2)
    with pytest.raises(NetworkError, match="no sequences"):
        fit(network, [])
    with pytest.raises(NetworkError, match="in a list"):
        fit(network, Evidence({"Y": [0]}))
    with pytest.raises(NetworkError, match="sequence 1: Y has no state 2"):
        fit(network, [Evidence({"Y": [0]}), Evidence({"Y": [2]})])
    with pytest.raises(ImpossibleEvidence, match=r"sequence 2: .* frame 1"):
        fit(network, [Evidence({"Y": [0]}), Evidence({"X": [0, 0]}), Evidence({"X": [0, 1]})])
