"""Default EM reaches the true likelihood, and keeps a starting point that is given."""

import numpy as np
import pytest

from benchmarks.em_problems import compute_log_likelihood, create_problems
from sketchpgm.dbn import Evidence, ImpossibleEvidence, Mixture, Network, Switch, Table, fit, prev
from sketchpgm.dbn.em import has_converged

PROBLEMS = create_problems()
STICKY = [[0.95, 0.05], [0.1, 0.9]]
UNIFORM = [[0.5, 0.5], [0.5, 0.5]]


def build_hmm(emission, steps=None):
    network, steps = Network(), steps or Table.uniform("steps", (2, 2))
    network.variable("X", 2, steps.given(prev("X")), primed=0)
    network.observation("Y", emission.given("X"), 2 if isinstance(emission, Table) else None)
    return network


def create_gaussians(means, variances=1.0):
    mixture = Mixture("emission", 2, 1, components=1)
    mixture.assign(1, np.reshape(means, (-1, 1, 1)), np.reshape(variances, (-1, 1, 1)))
    return mixture


def sample_hmm(emission, frame_count=1000):
    return build_hmm(emission, Table("steps", STICKY)).sample(frame_count)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(PROBLEMS)))
def test_default_fit_reaches_the_true_likelihood(seed, name):
    problem = PROBLEMS[name]
    network, sequences = problem.build_learner(), problem.sample_sequences(seed)
    history = fit(network, sequences, seed=seed)
    assert compute_log_likelihood(network, sequences) >= problem.compute_target(sequences)
    assert np.diff(history.objective).min() > -1e-7


@pytest.mark.parametrize("seed", range(3))
def test_a_few_labels_fix_the_order_of_the_states(seed):
    sample, labels = sample_hmm(create_gaussians([0, 3])), np.full(1000, -1)
    for state in (0, 1):
        labels[np.flatnonzero(sample["X"] == state)[:3]] = state
    mixture = Mixture("emission", 2, 1, components=1)
    fit(build_hmm(mixture), [Evidence({"X": labels, "Y": sample["Y"]})], seed=seed, restarts=0)
    np.testing.assert_allclose(mixture.means.ravel(), [0, 3], atol=0.2)


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
def test_variance_floor_follows_the_units_and_ignores_distant_states(scale):
    values = scale * sample_hmm(create_gaussians([0, 1000], [0.01**2, 0.1**2]))["Y"]
    mixture = Mixture("emission", 2, 1, components=1)
    fit(build_hmm(mixture), [Evidence({"Y": values})])
    deviations = np.sqrt(np.sort(mixture.variances.ravel()))
    np.testing.assert_allclose(deviations / scale, [0.01, 0.1], rtol=0.1)


def test_given_parameters_are_the_starting_point_even_if_another_is_better():
    sequences = [Evidence({"Y": sample_hmm(create_gaussians([0, 3]))["Y"]})]
    network = build_hmm(create_gaussians([50, 1]), Table("steps", UNIFORM))
    expected = compute_log_likelihood(network, sequences)
    assert fit(network, sequences).log_likelihood[0] == pytest.approx(expected)


def test_search_changes_only_the_parameters_without_values():
    sequences = [Evidence({"Y": sample_hmm(create_gaussians([0, 3]))["Y"]})]
    mixture = create_gaussians([2.5, 0.5])
    fit(build_hmm(mixture), sequences)
    np.testing.assert_allclose(mixture.means.ravel(), [3, 0], atol=0.2)


@pytest.mark.parametrize("offset", [0, 0.001, 0.05])
def test_equal_and_nearly_equal_rows_separate(offset):
    values = sample_hmm(Table("emission", [[0.9, 0.1], [0.1, 0.9]]))["Y"]
    emission = Table("emission", [[0.5 + offset, 0.5 - offset], [0.5 - offset, 0.5 + offset]])
    fit(build_hmm(emission, Table("steps", UNIFORM)), [Evidence({"Y": values})])
    np.testing.assert_allclose(np.sort(emission.probabilities[:, 0]), [0.1, 0.9], atol=0.06)


def test_equal_rows_stay_equal_without_restarts():
    emission = Table("emission", UNIFORM)
    fit(build_hmm(emission, Table("steps", UNIFORM)), [Evidence({"Y": [0, 0, 1]})], restarts=0)
    np.testing.assert_allclose(emission.probabilities[:, 0], 2 / 3)


def test_equal_cases_of_a_switch_and_equal_components_separate():
    values = sample_hmm(create_gaussians([0, 6]))["Y"]
    cases = {state: Mixture(f"case {state}", (), 1, components=1) for state in (0, 1)}
    switching, single = Network(), Network()
    switching.variable("X", 2, Table("steps", UNIFORM).given(prev("X")), primed=0)
    switching.observation("Y", Switch("X", cases))
    single.variable("X", 1, Table("only", [1.0]))
    single.observation("Y", Mixture("components", (), 1, components=2))
    for network in (switching, single):
        mixtures = [item for item in network.learnable.values() if isinstance(item, Mixture)]
        for mixture in mixtures:
            mixture.assign(mixture.weights, 1.0, 1.0)
        fit(network, [Evidence({"Y": values})])
        means = np.concatenate([mixture.means.ravel() for mixture in mixtures])
        np.testing.assert_allclose(np.sort(means), [0, 6], atol=0.2)


def test_small_gains_that_grow_are_not_convergence():
    assert not has_converged([-100, -100 + 1e-6], min_gain=1e-3)
    assert not has_converged([-100, -100 + 1e-6, -100 + 3e-6], min_gain=1e-3)
    assert has_converged([-100, -100 + 2e-6, -100 + 3e-6], min_gain=1e-3)


def test_callback_sees_only_the_final_run():
    lengths, sequences = [], [Evidence({"Y": sample_hmm(create_gaussians([0, 3]), 200)["Y"]})]
    network = build_hmm(Mixture("emission", 2, 1, components=1))
    history = fit(network, sequences, callback=lambda item: lengths.append(len(item.objective)))
    assert lengths == list(range(1, len(history.objective) + 1))


def test_failed_fit_leaves_parameters_uninitialized():
    emission = Table.uniform("emission", (2, 2))
    with pytest.raises(ImpossibleEvidence):
        fit(build_hmm(emission, Table.copy("steps", 2)), [Evidence({"X": [-1, 1], "Y": [0, 1]})])
    assert not emission.is_initialized
