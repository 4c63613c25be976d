"""Parameter counts, AIC and BIC, against known answers, enumeration and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from networks import build_random_network, enumerate_joint

from sketchpgm.dbn import (
    Evidence,
    FullCovarianceMixture,
    LinearGaussian,
    Mixture,
    Network,
    Poisson,
    Table,
    compute_information_criteria,
    count_free_parameters,
    prev,
)
from sketchpgm.errors import NetworkError


def build_hmm(steps, family):
    network = Network()
    start = Table("start", np.full(steps.shape[0], 1 / steps.shape[0]), fixed=True)
    network.variable("X", steps.shape[0], steps.given(prev("X")), first=start)
    network.observation("Y", family.given("X"))
    return network


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (Table.uniform("full", (3, 3)), 6),
        (Table.uniform("left to right", np.triu(np.ones((3, 3), bool))), 3),
        (Table("partly fixed", [0.1, 0.2, 0.3, 0.4], fixed=[True, False, False, False]), 2),
        (Table.copy("copy", 3), 0),
    ],
)
def test_table_counts_degrees_of_freedom(table, expected):
    assert table.free_parameter_count == expected and f"free={expected})" in repr(table)


@pytest.mark.parametrize(
    ("family", "row_count"),
    [
        (Mixture("m", 3, features=2, components=2), 1 + 4 + 4),
        (FullCovarianceMixture("m", 3, features=2, components=2), 1 + 4 + 6),
        (Poisson("m", 3, features=2), 2),
        (LinearGaussian("m", 3, features=2, lags=2, inputs=["u"]), 2 + 10 + 3),
    ],
)
def test_tied_distributions_count_once(family, row_count):
    steps = Table.uniform("steps", (3, 3))
    network = build_hmm(steps, family)
    network.variable("Z", 3, steps.given("X"))
    network.observation("W", family.given("Z"))
    assert count_free_parameters(network) == 6 + 3 * row_count


def test_criteria_use_the_enumerated_likelihood_and_skip_missing_frames():
    network = build_random_network(1)
    sequences = [{"Y": [*network.sample(2, seed)["Y"], -1]} for seed in range(3)]
    deviance = -2 * sum(np.log(enumerate_joint(network, 3, item)[0].sum()) for item in sequences)
    criteria = compute_information_criteria(network, map(Evidence, sequences))
    assert criteria.frame_count == 6
    assert criteria.aic == pytest.approx(deviance + 2 * count_free_parameters(network))
    assert criteria.bic == pytest.approx(deviance + np.log(6) * count_free_parameters(network))
    with pytest.raises(NetworkError, match="at least 1 frame with evidence"):
        compute_information_criteria(network, [Evidence(frames=3)])


def test_criteria_equal_those_of_statsmodels():
    statsmodels = pytest.importorskip("statsmodels.tsa.regime_switching.markov_regression")
    family = LinearGaussian("ar", 2, lags=1)
    family.assign([[0], [2]], [[[0.5]], [[-0.2]]], [[[1]], [[3]]])
    network = build_hmm(Table("steps", [[0.9, 0.1], [0.1, 0.9]]), family)
    values = network.sample(60)["Y"][:, 0]
    model = statsmodels.MarkovRegression(values[1:], 2, exog=values[:-1], switching_variance=True)
    expected = model.smooth([0.9, 0.1, 0, 2, 0.5, -0.2, 1, 3], cov_type="none")
    actual = compute_information_criteria(network, pd.DataFrame({"Y": values}))
    assert (actual.aic, actual.bic) == pytest.approx((expected.aic, expected.bic))
