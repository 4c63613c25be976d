"""Conversion to and from pgmpy's `DynamicBayesianNetwork`, checked by pgmpy's own inference."""

import numpy as np
import pytest
from networks import build_random_network
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import DBNInference, VariableElimination
from pgmpy.models import DynamicBayesianNetwork

from sketchpgm.dbn import Evidence, Network, get_engine, load_network
from sketchpgm.errors import NetworkError

ENGINE = get_engine("reference")


def build_umbrella_model():
    model = DynamicBayesianNetwork([(("Rain", 0), ("Rain", 1)), (("Rain", 0), ("Umbrella", 0))])
    model.add_cpds(
        TabularCPD(("Rain", 0), 2, [[0.5], [0.5]]),
        TabularCPD(("Rain", 1), 2, [[0.7, 0.4], [0.3, 0.6]], [("Rain", 0)], [2]),
        TabularCPD(("Umbrella", 0), 2, [[0.8, 0.1], [0.2, 0.9]], [("Rain", 0)], [2]),
    )
    return model


@pytest.mark.parametrize("seed", range(12))
def test_round_trip_keeps_the_joint_distribution(seed):
    network = build_random_network(seed)
    model = network.to_pgmpy()
    assert model.check_model()
    restored = Network.from_pgmpy(model)
    for sample_seed in range(3):
        values = network.sample(8, sample_seed)
        assert restored.score(values) == pytest.approx(network.score(values))


def test_pgmpy_infers_the_same_posterior_from_the_converted_network():
    network = load_network("casino")
    expected = ENGINE.posteriors(network.compile(), Evidence({"Roll": ["6", "2"]}))["Die"]
    inference = VariableElimination(network.to_pgmpy().get_constant_bn())
    result = inference.query(["Die_0"], {"Roll_0": "6", "Roll_1": "2"}, show_progress=False)
    np.testing.assert_allclose(result.values, expected[0])
    assert result.state_names["Die_0"] == ["fair", "loaded"]


def test_converted_model_filters_as_pgmpy_does():
    model, observed = build_umbrella_model(), [1, 1, 0]
    network = Network.from_pgmpy(model)
    assert list(network.observations) == ["Umbrella"]
    result = ENGINE.posteriors(network.compile(), Evidence({"Umbrella": observed}))["Rain"][2]
    model.initialize_initial_state()
    evidence = {("Umbrella", frame): state for frame, state in enumerate(observed)}
    for source in (model, network.to_pgmpy()):
        expected = DBNInference(source).forward_inference([("Rain", 2)], evidence)["Rain", 2]
        np.testing.assert_allclose(result, expected.values)


def test_states_are_aligned_by_name():
    model = DynamicBayesianNetwork([(("A", 0), ("A", 1))])
    names = {("A", 0): [2, 1], ("A", 1): [1, 2]}
    model.add_cpds(
        TabularCPD(("A", 0), 2, [[0.25], [0.75]], state_names={("A", 0): [1, 2]}),
        TabularCPD(("A", 1), 2, [[0.7, 0.4], [0.3, 0.6]], [("A", 0)], [2], names),
    )
    assert Network.from_pgmpy(model).score({"A": ["2", "1"]}) == pytest.approx(np.log(0.75 * 0.7))


def test_missing_cpd_is_rejected():
    model = build_umbrella_model()
    model.remove_cpds(("Rain", 1))
    with pytest.raises(NetworkError, match=r"Rain .* needs a CPD in each slice"):
        Network.from_pgmpy(model)


def test_continuous_observation_is_dropped_only_on_request():
    network = load_network("hierarchical-hmm")
    with pytest.raises(NetworkError, match=r"Pitch is continuous.*drop_continuous=True"):
        network.to_pgmpy()
    model = network.to_pgmpy(drop_continuous=True)
    assert {node[0] for node in model.nodes} == {"Word", "Phase", "End"}
