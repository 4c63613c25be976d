"""Forecasts, imputation and online filtering for every family, against enumeration of paths."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from networks import build_random_network, enumerate_joint
from scipy import stats

from sketchpgm.dbn import (
    EmissionFamily,
    Evidence,
    FullCovarianceMixture,
    ImpossibleEvidence,
    LinearGaussian,
    Mixture,
    Network,
    OnlineFilter,
    Poisson,
    Table,
    get_engine,
    prev,
)
from sketchpgm.errors import LimitError, NetworkError

NAN = np.nan
COMPILED = get_engine("compiled")
START, STEPS = np.array([0.3, 0.7]), np.array([[0.8, 0.2], [0.3, 0.7]])
COVARIANCES = np.array([[[1.0, 0.6], [0.6, 2.0]], [[0.5, -0.3], [-0.3, 0.7]]])


class RandomWalk(EmissionFamily):
    """A user's family without `compute_moments`: y[t] = y[t - 1] * lags + drift + noise."""

    def __init__(self, lags):
        self.lags = lags
        super().__init__("walk", 2, features=1, drifts=0.0)
        self.load_arrays({"drifts": [-1, 2]})

    def build_frames(self, values, inputs):
        return np.hstack([values, np.vstack([[NAN], values[:-1]])][: 1 + self.lags])

    def compute_log_densities(self, parameters, frames):
        steps = frames[:, :1] - frames[:, 1:].sum(axis=1, keepdims=True)
        return stats.norm.logpdf(steps, parameters["drifts"])

    def compute_statistics(self, parameters, frames, occupancy):
        return occupancy.sum(axis=0)[:, None]

    def estimate_parameters(self, parameters, statistics):
        return parameters

    def sample_rows(self, parameters, rows, rng):
        return rng.normal(parameters["drifts"][rows])[:, None]

    def sample_frames(self, parameters, rows, rng, inputs=None, history=None):
        steps = self.sample_rows(parameters, rows, rng)
        return history[-1] + steps.cumsum(axis=0) if self.lags else steps


def compile_hmm(family):
    network = Network()
    network.variable("X", 2, Table("steps", STEPS).given(prev("X")), first=Table("start", START))
    network.observation("Y", family.given("X"))
    return network.compile()


def create_linear_family(lags, features=2, inputs=("u",)):
    family, rng = LinearGaussian("ar", 2, features, lags, inputs), np.random.default_rng(lags)
    coefficients = rng.uniform(-0.6, 0.6, family.coefficients.shape)
    family.assign(
        rng.normal(size=(2, features)), coefficients, COVARIANCES[:, :features, :features]
    )
    return family


def iterate_paths(frame_count):
    for path in map(np.array, itertools.product(range(2), repeat=frame_count)):
        yield path, START[path[0]] * STEPS[path[:-1], path[1:]].prod()


def mix_moments(components, shape):
    weights, means, variances = map(np.array, zip(*components, strict=True))
    mean = np.average(means, 0, weights)
    variance = np.average(variances + (means - mean) ** 2, 0, weights)
    return mean.reshape(shape), variance.reshape(shape)


def condition_gaussian(mean, covariance, values):
    """Return the density of the known `values`, and the means and variances given them."""
    known = ~np.isnan(values)
    known_covariance = covariance[np.ix_(known, known)]
    gains = covariance[:, known] @ np.linalg.inv(known_covariance)
    density = stats.multivariate_normal.pdf(values[known], mean[known], known_covariance)
    variances = np.diag(covariance - gains @ covariance[known])
    return density, mean + gains @ (values - mean)[known], variances


def enumerate_linear_moments(family, values, inputs, states=None):
    """Condition the joint Gaussian of the whole sequence, for each path."""
    (frame_count, size), lags, components = values.shape, family.lags, []
    for path, probability in iterate_paths(frame_count):
        if states is not None and path.tolist() != states:
            continue
        # system @ y = offsets + noise. The first `lags` frames are given, with tiny noise.
        system = np.eye(values.size).reshape(frame_count, size, frame_count, size)
        offsets, noise = np.nan_to_num(values), 1e-9 * system
        for t in range(lags, frame_count):
            coefficients = family.coefficients[path[t]]
            for lag in range(lags):
                system[t, :, t - 1 - lag] = -coefficients[:, lag * size : (lag + 1) * size]
            offsets[t] = family.intercepts[path[t]] + coefficients[:, -1] * inputs[t]
            noise[t, :, t] = family.covariances[path[t]]
        inverse = np.linalg.inv(system.reshape(values.size, -1))
        covariance = inverse @ noise.reshape(values.size, -1) @ inverse.T
        free = slice(lags * size, None)
        density, *moments = condition_gaussian(
            (inverse @ offsets.ravel())[free], covariance[free, free], values.ravel()[free]
        )
        components.append((probability * density, *moments))
    return mix_moments(components, (-1, size))


def assert_moments(estimates, expected, frames=slice(None), tolerance=1e-6):
    for actual, moment in zip((estimates["Y"], estimates.variances["Y"]), expected, strict=True):
        np.testing.assert_allclose(actual[frames], moment[-len(actual[frames]) :], atol=tolerance)


@pytest.mark.parametrize("seed", range(6))
def test_discrete_forecast_equals_enumeration(engine, seed):
    network = build_random_network(seed)
    sample = network.sample(2, seed)
    evidence = Evidence({"Y": sample["Y"]}, final={"A": int(sample["A"][-1])})
    forecast = engine.forecast(network.compile(), evidence, 2)
    observed = {"Y": [*sample["Y"], -1, -1], "A": [-1, sample["A"][-1], -1, -1]}
    total = enumerate_joint(network, 4, observed)[0].sum()
    for name, step in itertools.product("AY", range(2)):
        for state, actual in enumerate(forecast[name][step]):
            values = np.array(observed[name])
            values[2 + step] = state
            joint, _ = enumerate_joint(network, 4, observed | {name: values})
            assert actual == pytest.approx(joint.sum() / total, abs=1e-12)


@pytest.mark.parametrize("family_class", [Mixture, FullCovarianceMixture])
def test_mixture_moments_equal_enumeration(engine, family_class):
    weights, means = np.array([[0.4, 0.6], [0.9, 0.1]]), np.arange(8.0).reshape(2, 2, 2) % 3
    covariances = np.array([COVARIANCES, 2 * COVARIANCES])
    family = family_class("mixture", 2, features=2, components=2)
    if family_class is Mixture:
        covariances *= np.eye(2)
    family.assign(weights, means, covariances.sum(-1) if family_class is Mixture else covariances)
    values, components = np.array([[1, NAN], [NAN, NAN], [0.5, 2], [NAN, NAN]]), []
    for path, probability in iterate_paths(4):
        for choice in itertools.product(range(2), repeat=4):
            covariance = np.einsum("st,sij->sitj", np.eye(4), covariances[path, choice])
            density, *moments = condition_gaussian(
                means[path, choice].ravel(), covariance.reshape(8, 8), values.ravel()
            )
            components.append((probability * weights[path, choice].prod() * density, *moments))
    expected, chain = mix_moments(components, values.shape), compile_hmm(family)
    assert_moments(engine.impute(chain, Evidence({"Y": values})), expected)
    assert_moments(engine.forecast(chain, Evidence({"Y": values[:3]}), 1), expected)


def test_poisson_moments_equal_enumeration(engine):
    family, rates, counts = Poisson("counts", 2), np.array([1.0, 6.0]), np.array([2, NAN, 5, NAN])
    family.assign(rates[:, None])
    known, components = ~np.isnan(counts), []
    for path, probability in iterate_paths(4):
        weight = probability * stats.poisson.pmf(counts[known], rates[path][known]).prod()
        components.append((weight, np.where(known, counts, rates[path]), ~known * rates[path]))
    expected, chain = mix_moments(components, (4, 1)), compile_hmm(family)
    assert_moments(engine.impute(chain, Evidence({"Y": counts})), expected)
    assert_moments(engine.forecast(chain, Evidence({"Y": counts[:3]}), 1), expected)


@pytest.mark.parametrize("lags", [0, 1, 2])
def test_linear_forecast_equals_enumeration(engine, lags):
    family, rng = create_linear_family(lags), np.random.default_rng(0)
    values, inputs = rng.normal(size=(7, 2)), rng.normal(size=7)
    values[2, 0] = values[3:] = NAN
    evidence = Evidence({"Y": values[:4]}, inputs={"u": inputs[:4]})
    forecast = engine.forecast(compile_hmm(family), evidence, 3, {"u": inputs[4:]})
    assert_moments(forecast, enumerate_linear_moments(family, values, inputs))


@pytest.mark.parametrize(
    ("lags", "missing_frames", "states", "tolerance"),
    [
        (0, [2, 3], None, 1e-6),
        (1, [3], None, 1e-6),
        (2, [2, 3, 5], [0, 1, 1, 0, 1, 0, 0], 1e-6),
        (2, [2, 3, 5], None, 0.1),  # Merging Gaussians before conditioning is approximate.
    ],
)
def test_linear_imputation_uses_later_values(engine, lags, missing_frames, states, tolerance):
    family, rng = create_linear_family(lags), np.random.default_rng(1)
    values, inputs = rng.normal(size=(7, 2)), rng.normal(size=7)
    values[missing_frames] = NAN
    evidence = Evidence({"Y": values, "X": states or [None] * 7}, inputs={"u": inputs})
    expected = enumerate_linear_moments(family, values, inputs, states)
    assert_moments(
        engine.impute(compile_hmm(family), evidence), expected, slice(lags, 7), tolerance
    )


def test_values_that_the_autoregression_does_not_define_are_imputed():
    chain = compile_hmm(create_linear_family(1, features=1))
    evidence = Evidence({"Y": [NAN, NAN, 1, 5, NAN]}, inputs={"u": [0, 0, 0, 0, NAN]})
    estimates = COMPILED.impute(chain, evidence)
    assert np.isfinite(estimates["Y"]).all() and estimates.variances["Y"][0] > 0
    assert [estimates["Y"][-1, 0], estimates.variances["Y"][-1, 0]] == pytest.approx([3, 4])
    with pytest.raises(NetworkError, match="needs an observed value"):
        COMPILED.impute(chain, Evidence(frames=3))


def test_regression_predicts_an_absent_observation_from_its_inputs():
    family = create_linear_family(0, features=1)
    estimates = COMPILED.impute(compile_hmm(family), Evidence({"X": [1, 0]}, inputs={"u": [2, 3]}))
    expected = family.intercepts[[1, 0], 0] + family.coefficients[[1, 0], 0, 0] * [2, 3]
    np.testing.assert_allclose(estimates["Y"][:, 0], expected)


@pytest.mark.parametrize("lags", [0, 1])
def test_family_without_moments_is_simulated(lags):
    linear = LinearGaussian("equivalent", 2, lags=lags)
    linear.assign([[-1], [2]], 1, 1)
    evidence = Evidence({"Y": [5, 4, 6.5]})
    actual = COMPILED.forecast(compile_hmm(RandomWalk(lags)), evidence, 3)
    expected = COMPILED.forecast(compile_hmm(linear), evidence, 3)
    standard_errors = np.sqrt(expected.variances["Y"] / 1000)
    assert (abs(actual["Y"] - expected["Y"]) < 4 * standard_errors).all()
    np.testing.assert_allclose(actual.variances["Y"], expected.variances["Y"], rtol=0.2)


def test_estimates_convert_to_data_frames():
    chain = compile_hmm(create_linear_family(1, features=1))
    data = pd.DataFrame({"Y": [1, None, 2], "u": 0.0}, index=list("abc"))
    estimates = COMPILED.impute(chain, data)
    table = estimates.to_dataframe()
    assert list(table) == ["X=0", "X=1", "Y", "Y variance"] and list(table.index) == list("abc")
    assert table.loc["c", ["Y", "Y variance"]].tolist() == [2, 0]
    assert estimates.names("X") == (table["X=1"] > 0.5).tolist()
    assert list(COMPILED.forecast(chain, data, 2, {"u": [0, 0]}).to_dataframe().index) == [3, 4]


def test_invalid_forecast_arguments_are_rejected():
    chain = compile_hmm(create_linear_family(1, features=1))
    evidence = Evidence({"Y": [1, 2]}, inputs={"u": [0, 0]})
    for inputs in (None, {"u": [1]}, {"u": [1, NAN]}):
        with pytest.raises(NetworkError, match=r"inputs\['u'\] needs a value for each of 2"):
            COMPILED.forecast(chain, evidence, 2, inputs)
    with pytest.raises(NetworkError, match="frame_count must be an integer"):
        COMPILED.forecast(chain, evidence, 0)
    with pytest.raises(LimitError, match="fewer frames"):
        COMPILED.forecast(chain, evidence, 10**12)


@pytest.mark.parametrize("seed", range(6))
def test_online_filter_equals_batch_filtering(seed):
    network = build_random_network(seed)
    chain, values = network.compile(), network.sample(6, seed)["Y"].tolist()
    values[2] = None
    soft = np.random.default_rng(seed).normal(size=(6, len(network.get_node("A").states)))
    expected = COMPILED.filter_states(chain, Evidence({"Y": values}, {"A": soft}))
    online = OnlineFilter(chain)
    for t, value in enumerate(values):
        belief = online.update({"Y": value}, {"A": soft[t]})
        np.testing.assert_allclose(belief["C", "Y"], expected["C", "Y"][t], atol=1e-12)
    assert online.log_likelihood == pytest.approx(expected.log_likelihood)


@pytest.mark.parametrize("features", [1, 2])
def test_online_filter_keeps_the_lags(features):
    chain, rng = compile_hmm(create_linear_family(2, features)), np.random.default_rng(0)
    values, inputs = rng.normal(size=(12, features)).squeeze(), rng.normal(size=12)
    values[5] = NAN
    expected = COMPILED.filter_states(chain, Evidence({"Y": values}, inputs={"u": inputs}))
    online = OnlineFilter(chain)
    for t, value in enumerate(values):
        belief = online.update({} if t == 5 else {"Y": value}, inputs={"u": inputs[t]})
        np.testing.assert_allclose(belief["X"], expected["X"][t])


def test_online_filter_is_unchanged_by_an_error():
    network = Network()
    stay = Table.copy("stay", 2).given(prev("X"))
    network.variable("X", 2, stay, first=Table("start", START))
    online = OnlineFilter(network.compile())
    online.update({"X": 1})
    with pytest.raises(ImpossibleEvidence, match="frame 1"):
        online.update({"X": 0})
    assert online.update()["X"].tolist() == [0, 1] and online.frame_count == 2


def test_online_filter_retains_no_memory_per_frame():
    online = OnlineFilter(compile_hmm(create_linear_family(1, features=1, inputs=())))
    sizes = []
    tracemalloc.start()
    for _ in range(3):
        for _ in range(300):
            online.update({"Y": 0.5})
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] - sizes[1] < 300 * 16
