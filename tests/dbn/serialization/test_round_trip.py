"""`save_network` and `load_network` against the networks that Python declares."""

import enum

import numpy as np
import pytest
from networks import build_interspersing_network, build_random_network

from sketchpgm import load_config
from sketchpgm.dbn import (
    FullCovarianceMixture,
    LinearGaussian,
    Mixture,
    Network,
    Poisson,
    Switch,
    Table,
    load_network,
    prev,
    save_network,
)
from sketchpgm.dbn.serialization import schema
from sketchpgm.dbn.serialization.reader import BUILTIN_NETWORK_DIRECTORY
from sketchpgm.dbn.serialization.states import format_state
from sketchpgm.decoding.interspersing import build_interspersing_function
from sketchpgm.decoding.network import SketchNetwork
from sketchpgm.errors import LimitError, NetworkError
from sketchpgm.model.paper.emissions import Emissions


def describe_network(network, describe_state=repr):
    """Return everything that defines `network`, with each switch expanded to all its states."""
    description = {"order": (list(network.variables), list(network.observations))}
    for name, node in network.nodes.items():
        description[name] = list(map(describe_state, node.states))
        description[name, "primed"] = None if node.primed is None else node.primed_index
        for first in (False, True):
            conditional = network.conditional(name, first)
            cases = [(case.distribution.name, case.parents) for case in conditional.cases]
            selected = [cases[index] for index in conditional.case_indices.flat]
            description[name, first] = (conditional.switches, selected)
    for name, item in network.distributions.items():
        arrays = item.to_arrays()
        if isinstance(item, Table):
            arrays |= {"allowed": item.allowed, "fixed": item.fixed, "prior": item.prior}
        description["distribution", name] = (
            type(item),
            item.is_initialized or not item.is_learnable,
            None if isinstance(item, Table) else item.get_settings(),
            {key: array.tolist() for key, array in arrays.items()},
        )
    return description


@pytest.fixture
def assert_round_trip(tmp_path):
    def check_round_trip(network, **options):
        save_network(network, tmp_path / "network.yaml")
        loaded = load_network(tmp_path / "network.yaml", **options)
        assert describe_network(loaded) == describe_network(network)

    return check_round_trip


def build_hmm(emission, states=("a", "b")):
    network = Network()
    network.variable("X", states, Table.uniform("steps", (2, 2)).given(prev("X")), primed=0)
    network.observation("Y", emission.given("X"))
    return network


def test_yaml_fig3_equals_the_network_of_the_recognizer():
    config = load_config("paper")
    stacks = build_interspersing_function(config.interspersing, config.classes, [])
    declared = SketchNetwork(config.classes, stacks, config.sizes.states, config.training.smoothing)
    Emissions(config, declared)
    loaded = load_network("fig3")
    assert describe_network(loaded, format_state) == describe_network(declared.dbn, format_state)
    assert len(loaded.compile()) == len(declared.dbn.compile())


@pytest.mark.parametrize("path", sorted(BUILTIN_NETWORK_DIRECTORY.iterdir()), ids=lambda p: p.stem)
def test_builtin_network_loads_by_name_and_round_trips(path, assert_round_trip):
    assert_round_trip(load_network(path.stem))


@pytest.mark.parametrize("seed", range(20))
def test_random_network_round_trips(seed, assert_round_trip):
    assert_round_trip(build_random_network(seed))


def test_networks_declared_with_functions_round_trip(assert_round_trip):
    assert_round_trip(build_interspersing_network(3, [(0, 1), (0, 1, 2)], 2, feature_count=2))
    stacks = [(0,), (1,), (0, 0), (0, 1)]
    assert_round_trip(SketchNetwork("ab", stacks, 2, 0.5, state_dependent=True).dbn)


@pytest.mark.parametrize("features", [1, 2])
@pytest.mark.parametrize(
    ("family", "settings"),
    [
        (Mixture, {"components": 1}),
        (Mixture, {"components": 2, "variance_floor": 1e-5, "prior": 0.5}),
        (FullCovarianceMixture, {"components": 1}),
        (FullCovarianceMixture, {}),
        (Poisson, {}),
        (LinearGaussian, {}),
        (LinearGaussian, {"lags": 1}),
        (LinearGaussian, {"lags": 2, "inputs": ["price", "2"]}),
    ],
)
def test_emission_round_trips_with_and_without_parameters(
    family, settings, features, assert_round_trip
):
    emission = family("Y", 2, features, **settings)
    assert_round_trip(build_hmm(emission))
    rng = np.random.default_rng(0)
    inputs = {name: rng.normal(size=60) for name in emission.inputs}
    frames = emission.build_frames(rng.poisson(20, (60, features)).astype(float), inputs)[2:]
    emission.start(frames, np.arange(58) % 2)
    assert emission.is_initialized
    assert_round_trip(build_hmm(emission))


def test_custom_family_loads_only_when_it_is_passed(tmp_path, assert_round_trip):
    class ScaledPoisson(Poisson):
        def __init__(self, name, shape, scale, unit="s"):
            super().__init__(name, shape)
            self.scale, self.unit = scale, unit

        def get_settings(self):
            return {"scale": self.scale, "unit": self.unit}

    emission = ScaledPoisson("counts", 2, np.float64(1e-3), "1e3")
    emission.assign([[1], [5]])
    assert_round_trip(build_hmm(emission), families=[ScaledPoisson])
    with pytest.raises(NetworkError, match=r"unknown family 'ScaledPoisson'.*`families`"):
        load_network(tmp_path / "network.yaml")


@pytest.mark.parametrize(
    "states",
    [
        ["0", "1"],
        ["2", "1", "x"],
        [False, True],
        ["false", "true", "True"],
        ["none", 1, 2],
        [0.5, 1e-7, 1e20],
        ["null", "~", "", "no", "<<", "1e3", "0.5"],
        ["*", "a*", "b", "a: b", "#", "[x]", " y", "é\n"],
        ["table", "a", "A"],
        [(), ("a",), ("a", 1), (True, ("1", 0.5))],
        ["only"],
        [f"state {index}" for index in range(13)],
    ],
    ids=str,
)
def test_state_names_keep_their_types(states, assert_round_trip):
    count, rng = len(states), np.random.default_rng(0)
    network = Network()
    steps = Table("steps", rng.dirichlet(np.ones(count), count)).given(prev("X, 1"))
    network.variable("X, 1", states, steps, first=Table.constant("0", count, 0), primed=count - 1)
    cases = {state: Table.constant(f"is {i}", count, i) for i, state in enumerate(states)}
    network.observation("null", Switch("X, 1", cases), states)
    assert_round_trip(network)


def test_state_of_another_type_is_saved_as_text(tmp_path):
    save_network(build_hmm(Poisson("Y", 2), enum.Enum("Sky", "sun rain")), tmp_path / "n.yaml")
    assert load_network(tmp_path / "n.yaml").variables["X"].states == ("Sky.sun", "Sky.rain")


def test_trained_zero_stays_learnable_and_masked_zero_stays_masked(assert_round_trip):
    values = [[0.2, 0.3, 0.5, 0], [0.25] * 4, [0, 0, 0, 1], [0.1, 0.2, 0.3, 0.4]]
    table = Table("steps", values, fixed=np.eye(4) * [0, 1, 0, 0], prior=[0, 1, 0, 0])
    table.update_parameters([0, 3, 4, 1])
    assert table.probabilities[0, 0] == 0 and table.allowed[0, 0]
    network = Network()
    network.variable("X", 4, table.given(prev("X")), primed=0)
    assert_round_trip(network)


def test_tied_table_with_reordered_states_round_trips(assert_round_trip):
    network, table = Network(), Table("tied", [[0.9, 0.1], [0.3, 0.7]])
    network.variable("A", ["x", "y"], table.given(prev("A")), primed="x")
    network.variable("B", ["y", "x"], table.given(prev("B")), primed="x")
    network.variable("C", ["y", "x"], Table.copy("identity", 2).given("A"))
    assert_round_trip(network)


def test_network_larger_than_a_config_round_trips(tmp_path, assert_round_trip):
    network = Network()
    table = Table("steps", np.random.default_rng(0).dirichlet(np.ones(75), 75))
    network.variable("X", 75, table.given(prev("X")), primed=0)
    assert_round_trip(network)
    assert (tmp_path / "network.yaml").stat().st_size > 100_000


def test_network_that_could_not_be_loaded_is_not_saved(tmp_path, monkeypatch):
    network, path = load_network("casino"), tmp_path / "network.yaml"
    path.write_text("previous")
    monkeypatch.setattr(schema, "MAX_NETWORK_VALUES", 20)
    with pytest.raises(LimitError, match=r"cannot save .*limit of 20 values"):
        save_network(network, path)
    assert path.read_text() == "previous"
