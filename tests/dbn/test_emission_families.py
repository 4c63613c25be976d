"""The emission families against SciPy, hmmlearn and statsmodels, and a user's own family."""

import numpy as np
import pytest
from scipy import stats

from sketchpgm.dbn import (
    EmissionFamily,
    Evidence,
    FullCovarianceMixture,
    LinearGaussian,
    Mixture,
    Network,
    Poisson,
    Switch,
    Table,
    fit,
    get_engine,
    prev,
)
from sketchpgm.dbn.evaluators import FamilyEvaluator, create_evaluator
from sketchpgm.errors import NetworkError

STEPS = np.array([[0.9, 0.1], [0.2, 0.8]])
STATIONARY = np.array([2, 1]) / 3
COVARIANCE = np.array([[2.0, 0.9, -0.5], [0.9, 1.0, 0.1], [-0.5, 0.1, 1.5]])


class Exponential(EmissionFamily):
    def __init__(self, name, shape):
        super().__init__(name, shape, features=1, scales=1.0)

    def compute_log_densities(self, parameters, frames):
        return stats.expon.logpdf(frames, scale=parameters["scales"])

    def compute_statistics(self, parameters, frames, occupancy):
        return occupancy.T @ frames ** [0, 1]

    def estimate_parameters(self, parameters, statistics):
        return {"scales": statistics[:, 1] / statistics[:, 0]}

    def sample_rows(self, parameters, rows, rng):
        return rng.exponential(parameters["scales"][rows])[:, None]


def build_hmm(emission, is_start_fixed=False):
    network = Network()
    start = Table("start", STATIONARY, fixed=is_start_fixed)
    network.variable("X", 2, Table("steps", STEPS).given(prev("X")), first=start)
    network.observation("Y", emission if isinstance(emission, Switch) else emission.given("X"))
    return network


def create_family(kind, components=2):
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.full(components, 5), 2)
    means = rng.normal(0, 2, (2, components, 3))
    scales = rng.uniform(0.5, 2, means.shape)
    if kind == "diag":
        family = Mixture("emission", 2, 3, components)
        family.assign(weights, means, scales)
    elif kind == "full":
        family = FullCovarianceMixture("emission", 2, 3, components)
        family.assign(weights, means, scales[..., :1, None] * COVARIANCE)
    elif kind == "poisson":
        family = Poisson("emission", 2, 3)
        family.assign([[1, 6, 3], [5, 2, 3]])
    else:
        family = LinearGaussian("emission", 2, 3, lags=2 if kind == "lagged" else 0)
        coefficients = rng.uniform(-0.25, 0.25, family.coefficients.shape)
        family.assign(means[:, 0], coefficients, scales[:, 0, :1, None] * COVARIANCE)
    return family


@pytest.mark.filterwarnings("ignore::DeprecationWarning:hmmlearn")
@pytest.mark.parametrize(
    ("kind", "components"), [("diag", 1), ("diag", 2), ("full", 1), ("full", 2), ("poisson", 1)]
)
def test_posteriors_and_em_step_match_hmmlearn(kind, components):
    hmm = pytest.importorskip("hmmlearn.hmm")
    family = create_family(kind, components)
    network = build_hmm(family)
    values = network.sample(400)["Y"]
    options = {"n_iter": 1, "init_params": ""}
    if kind == "poisson":
        peer = hmm.PoissonHMM(2, **options)
        peer.lambdas_ = family.rates
    else:
        peer = hmm.GMMHMM(2, components, covariance_type=kind, **options)
        peer.weights_, peer.means_, peer.covars_ = family.to_arrays().values()
    peer.startprob_, peer.transmat_ = STATIONARY, STEPS
    expected_log_likelihood, expected_posteriors = peer.score_samples(values)
    posteriors = get_engine().posteriors(network.compile(), Evidence({"Y": values}))
    assert posteriors.log_likelihood == pytest.approx(expected_log_likelihood)
    np.testing.assert_allclose(posteriors["X"], expected_posteriors, atol=1e-9)

    previous = family.to_arrays()
    peer.fit(values)
    fit(network, [Evidence({"Y": values})], iterations=1)
    np.testing.assert_allclose(network.distributions["steps"].probabilities, peer.transmat_)
    if kind == "poisson":
        np.testing.assert_allclose(family.rates, peer.lambdas_)
        return
    weights, means, spread = family.to_arrays().values()
    np.testing.assert_allclose(weights, peer.weights_)
    np.testing.assert_allclose(means, peer.means_)
    # GMMHMM centres its second moments on the means from before the step.
    shift = means - previous["means"]
    offset = shift**2 if kind == "diag" else shift[..., None] * shift[..., None, :]
    np.testing.assert_allclose(spread + offset, peer.covars_, atol=1e-9)


@pytest.mark.parametrize("lags", [0, 2])
def test_switching_regression_matches_statsmodels(lags):
    regression = pytest.importorskip("statsmodels.tsa.regime_switching.markov_regression")
    family = LinearGaussian("emission", 2, lags=lags, inputs="price")
    coefficients = np.array([[0.5, -0.3, 2.0], [-0.4, 0.2, -1.0]])[:, None, 2 - lags :]
    family.assign([[1.0], [-1.0]], coefficients, [[[0.5]], [[2.0]]])
    network = build_hmm(family, is_start_fixed=True)
    inputs = {"price": np.random.default_rng(1).normal(size=600)}
    series = network.sample(600, inputs=inputs)["Y"][:, 0]
    evidence = Evidence({"Y": series}, inputs=inputs)
    lagged = [series[lags - lag : -lag] for lag in range(1, lags + 1)]
    regressors = np.column_stack([*lagged, inputs["price"][lags:]])
    peer = regression.MarkovRegression(series[lags:], 2, exog=regressors, switching_variance=True)

    def pack_parameters():
        steps = network.distributions["steps"].probabilities
        arrays = steps[:, 0], family.intercepts, family.coefficients.T, family.covariances
        return np.concatenate([array.ravel() for array in arrays])

    expected = peer.smooth(pack_parameters())
    posteriors = get_engine().posteriors(network.compile(), evidence)
    assert posteriors.log_likelihood == pytest.approx(expected.llf)
    np.testing.assert_allclose(
        posteriors["X"][lags:], expected.smoothed_marginal_probabilities, atol=1e-9
    )
    optimum = peer.fit(pack_parameters(), em_iter=0, cov_type="none").params
    fit(network, [evidence], tolerance=1e-9)
    np.testing.assert_allclose(pack_parameters(), optimum, atol=0.01)


@pytest.mark.parametrize("kind", ["diag", "full", "linear"])
def test_missing_features_are_marginalized_and_imputed(kind):
    family = create_family(kind, components=1)
    parameters = family.flatten_rows()
    mean = parameters["intercepts" if kind == "linear" else "means"][1].ravel()
    spread = list(parameters.values())[-1][1].squeeze()
    covariance = np.diag(spread) if kind == "diag" else spread
    frames = np.array([[0.3, np.nan, -1.0], [np.nan] * 3, [np.nan, 2.0, np.nan], [1.0, 2.0, 3.0]])
    scores = create_evaluator(family, parameters).compute_log_scores(frames)[:, 1]
    means, variances = family.compute_moments(parameters, frames)
    for index, frame in enumerate(frames):
        known = ~np.isnan(frame)
        expected = 0.0
        if known.any():
            marginal = stats.multivariate_normal(mean[known], covariance[known][:, known])
            expected = marginal.logpdf(frame[known])
        assert scores[index] == pytest.approx(expected)
        precision = np.linalg.inv(covariance)[~known]
        conditional = np.linalg.inv(precision[:, ~known])
        filled = frame.copy()
        filled[~known] = mean[~known] - conditional @ precision[:, known] @ (frame - mean)[known]
        np.testing.assert_allclose(means[index, 1], filled)
        np.testing.assert_allclose(variances[index, 1, ~known], conditional.diagonal())
        assert not variances[index, 1, known].any()


@pytest.mark.parametrize("kind", ["diag", "full", "poisson", "lagged"])
def test_moments_match_samples(kind):
    family = create_family(kind)
    parameters, rng = family.flatten_rows(), np.random.default_rng(0)
    values = family.sample_frames(parameters, np.ones(20_000, int), rng)
    frames = family.build_frames(values.astype(float), {})[2:]
    frames[:, :3] = np.nan
    means, variances = family.compute_moments(parameters, frames)
    z_scores = (values[2:] - means[:, 1]) / np.sqrt(variances[:, 1])
    np.testing.assert_allclose(z_scores.mean(axis=0), 0, atol=0.03)
    np.testing.assert_allclose(z_scores.std(axis=0), 1, atol=0.03)


@pytest.mark.parametrize(("frame_count", "missing_fraction"), [(1, 0), (300, 0), (131, 0.3)])
@pytest.mark.parametrize("components", [1, 2])
@pytest.mark.parametrize("kind", ["diag", "full", "linear", "lagged"])
def test_simd_evaluators_match_numpy(kind, components, frame_count, missing_fraction):
    family, rng = create_family(kind, components=components), np.random.default_rng(0)
    values = rng.normal(size=(frame_count, 3))
    family.adapt_to_data(family.build_frames(rng.normal(size=(9, 3)), {})[2:])
    values[rng.random(values.shape) < missing_fraction] = np.nan
    frames, occupancy = family.build_frames(values, {}), rng.random((frame_count, 2))
    scores, compute = create_evaluator(family, family.to_arrays()).evaluate_for_training(frames)
    reference = FamilyEvaluator(family, family.to_arrays())
    expected_scores, compute_expected = reference.evaluate_for_training(frames)
    np.testing.assert_allclose(scores, expected_scores)
    np.testing.assert_allclose(compute(occupancy), compute_expected(occupancy))


@pytest.mark.parametrize("kind", ["diag", "full", "poisson", "lagged"])
def test_em_with_missing_features_is_monotonic_and_consistent(kind):
    family = create_family(kind, components=1)
    network, expected = build_hmm(family), family.to_arrays()
    values = network.sample(8000)["Y"].astype(float)
    is_missing = np.random.default_rng(1).random(values.shape) < (0.1 if family.lags else 0.3)
    values[is_missing] = np.nan
    history = fit(network, [Evidence({"Y": values})], iterations=15, tolerance=0)
    assert np.diff(history.objective).min() > -1e-7
    for key, array in family.to_arrays().items():
        np.testing.assert_allclose(array, expected[key], rtol=0.1, atol=0.2)


def test_regression_is_accurate_far_from_the_origin_and_with_collinear_inputs():
    rng = np.random.default_rng(0)
    time = 1e9 + rng.normal(size=500)
    inputs = {"time": time, "copy": time, "constant": np.full(500, 7.0)}
    family = LinearGaussian("emission", (), inputs=list(inputs))
    network = Network()
    network.variable("X", 1, Table("only", [1.0]))
    network.observation("Y", family)
    fit(network, [Evidence({"Y": 3 * time + rng.normal(0, 0.1, 500)}, inputs=inputs)])
    np.testing.assert_allclose(family.coefficients[0], [1.5, 1.5, 0], atol=0.02)
    assert np.sqrt(family.covariances.item()) == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize(
    ("kind", "expected"), [("diag", 26), ("full", 38), ("poisson", 6), ("lagged", 54)]
)
def test_settings_and_arrays_define_a_copy(kind, expected):
    family = create_family(kind)
    copy = type(family)(family.name, family.parent_shape, **family.get_settings())
    assert not copy.is_initialized
    copy.load_arrays(family.to_arrays())
    np.testing.assert_equal(build_hmm(copy).sample(5), build_hmm(family).sample(5))
    assert copy.free_parameter_count == expected


def test_users_family_is_sampled_scored_and_trained():
    truth = Exponential("emission", 2)
    truth.load_arrays({"scales": [1, 20]})
    sample = build_hmm(truth).sample(3000)
    states, values = sample["X"], sample["Y"]
    expected = stats.expon.logpdf(values[:, 0], scale=np.array([1, 20])[states]).sum()
    assert build_hmm(truth).score(sample) - build_hmm(truth).score({"X": states}) == pytest.approx(
        expected
    )
    values[::7] = np.nan
    learned = Exponential("emission", 2)
    fit(build_hmm(learned), [Evidence({"Y": values})])
    np.testing.assert_allclose(np.sort(learned.to_arrays()["scales"]), [1, 20], rtol=0.1)


@pytest.mark.parametrize(
    ("first", "other"),
    [
        (Mixture("a", (), 1), Exponential("b", ())),
        (Mixture("a", (), 1), Mixture("b", (), 2)),
        (Mixture("a", (), 1), Mixture("b", (), 1, components=2)),
        (LinearGaussian("a", (), lags=1), LinearGaussian("b", (), inputs="price")),
    ],
)
def test_cases_of_one_observation_must_be_compatible(first, other):
    with pytest.raises(NetworkError, match="Y: 'b' differs from 'a'"):
        build_hmm(Switch("X", {0: first, 1: other})).compile()


@pytest.mark.parametrize(
    ("family", "evidence", "message"),
    [
        (Poisson("e", 2), Evidence({"Y": [1, 2.5]}), "frame 1 has 2.5"),
        (Poisson("e", 2), Evidence({"Y": [-1]}), "frame 0 has -1"),
        (LinearGaussian("e", 2, inputs="u"), Evidence({"Y": [1]}), "input 'u' is absent"),
        (LinearGaussian("e", 2), Evidence({"Y": [1]}, inputs={"u": [1]}), "no input 'u'"),
        (LinearGaussian("e", 2, inputs="u"), Evidence({"Y": [1]}, inputs={"u": [1, 2]}), "has 2"),
    ],
)
def test_invalid_values_are_rejected(family, evidence, message):
    with pytest.raises(NetworkError, match=message):
        build_hmm(family).compile().scores(evidence)


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: Poisson("e", 2).assign(-1), "rates must not be negative"),
        (lambda: LinearGaussian("e", 2, lags=-1), "lags must be an integer of at least 0"),
        (lambda: LinearGaussian("e", 2, inputs=["u", "u"]), "distinct names"),
        (lambda: LinearGaussian("e", 2, 2).assign(0, 0, [[1, 2], [2, 1]]), "positive definite"),
        (lambda: FullCovarianceMixture("e", 2, 2, 1).assign(1, 0, [[1, 1], [0, 1]]), "symmetric"),
    ],
)
def test_invalid_parameters_are_rejected(create, message):
    with pytest.raises(NetworkError, match=message):
        create()
