"""Declaration, display, unrolling, sampling and compilation of networks."""

import pickle

import numpy as np
import pytest
from networks import (
    build_interspersing_network,
    build_random_network,
    enumerate_joint,
    select_class_pairs,
)

from sketchpgm.dbn import Arc, Evidence, Mixture, Network, Switch, Table, get_engine, prev
from sketchpgm.errors import LimitError, NetworkError

UNIFORM = Table("coin", [0.5, 0.5])
IDENTITY = Table.copy("stay", 2)
NOISY = Table("noisy", [[0.9, 0.1], [0.2, 0.8]])


def build_figure_2_network():
    network = Network()
    network.variable("P1", 2, Table("p1", [0.3, 0.7]))
    network.variable("P2", 2, Table("p2", [0.6, 0.4]))
    network.variable("MUX", ["<one>", "two"], Table("mux", [0.25, 0.75]))
    cases = {"<one>": NOISY.given("P1"), "two": IDENTITY.given("P2")}
    network.observation("OBS", Switch("MUX", cases), states=["no", "yes"])
    return network


def test_a_switch_unrolls_to_its_flat_table():
    variables, values = build_figure_2_network().unroll(1).factors[-1]
    assert variables == ("MUX_0", "P1_0", "P2_0", "OBS_0")
    for p1, p2 in np.ndindex(2, 2):
        assert values[:, p1, p2].tolist() == [NOISY.probabilities[p1].tolist(), [1 - p2, p2]]
    assert build_figure_2_network().unroll(2).to_pgmpy().check_model()


def test_arcs_and_primed_nodes():
    assert build_figure_2_network().arcs()[:2] == [
        Arc("MUX", "OBS", False, True),
        Arc("P1", "OBS", False, False),
    ]
    network = Network()
    network.variable("X", ["a", "b"], NOISY.given(prev("X")), primed="b")
    assert [factor.variables for factor in network.unroll(2).factors] == [
        ("X'",),
        ("X'", "X_0"),
        ("X_0", "X_1"),
    ]
    assert network.compile().initial.tolist() == [0.2, 0.8]


@pytest.mark.parametrize("seed", range(4))
def test_samples_and_scores_match_enumerated_joint(seed):
    network, rng = build_random_network(seed, variable_count=2), np.random.default_rng(seed)
    joint, axes = enumerate_joint(network, 2)
    frequencies = np.zeros(joint.shape)
    for _ in range(600):
        sample = network.sample(2, rng)
        frequencies[tuple(sample[name][frame] for name, frame in axes)] += 1 / 600
    np.testing.assert_allclose(frequencies, joint, atol=0.06)
    assert not frequencies[joint == 0].any()
    assert network.score(sample) == pytest.approx(
        np.log(enumerate_joint(network, 2, sample)[0].sum())
    )


@pytest.mark.parametrize("seed", range(10))
def test_chain_matches_unrolled_network(seed):
    network = build_random_network(seed, variable_count=5)
    chain, (joint, _) = network.compile(), enumerate_joint(network, 2)
    states = [chain.get_state_indices(name) for name in network.variables]
    pairs = joint[(*(column[:, None] for column in states), *states)]
    np.testing.assert_allclose(chain.initial[:, None] * chain.build_transition_matrix(), pairs)
    np.testing.assert_allclose(chain.build_transition_matrix().sum(axis=1), 1)


@pytest.mark.parametrize(
    ("class_count", "stacks"),
    [
        (5, [(0, 4)]),
        (12, select_class_pairs(12, 20)),
        (30, select_class_pairs(30, 40)),
        (4, [(0, 1), (0, 1, 2)]),
    ],
)
def test_only_reachable_states_are_built_with_linear_edge_count(class_count, stacks):
    chain = build_interspersing_network(class_count, stacks).compile()
    assert len(chain) == 2 * (6 * class_count + sum(6 ** len(stack) for stack in stacks))
    assert len(chain.transitions.sources) < 12 * len(chain)


def test_independent_chains_do_not_multiply_their_transitions():
    network = Network()
    for name in "ABCDEFGH":
        network.variable(name, 2, NOISY.given(prev(name)), primed=0)
    assert len(network.compile().transitions.sources) <= 256**2 / 8


def test_too_many_states_are_rejected():
    network = Network()
    for index in range(40):
        network.variable(f"X{index}", 2, UNIFORM)
    with pytest.raises(LimitError, match=r"X16: .* 100,000"):
        network.compile()
    with pytest.raises(LimitError, match="flat table"):
        build_interspersing_network(12).unroll(2)


def test_parameters_round_trip_through_arrays_and_pickle():
    saved, loaded, engine = (
        build_interspersing_network(3, [(0, 1)], seed=1),
        build_interspersing_network(3, [(0, 1)]),
        get_engine(),
    )
    evidence = Evidence({"OBS": saved.sample(10)["OBS"]})
    expected = engine.log_likelihood(saved.compile(), evidence)
    assert engine.log_likelihood(loaded.compile(), evidence) != expected
    loaded.load_arrays(saved.to_arrays())
    assert engine.log_likelihood(loaded.compile(), evidence) == expected
    with pytest.raises(NetworkError, match="mux/probabilities"):
        loaded.load_arrays(build_interspersing_network(3).to_arrays())
    chain, evidence = build_figure_2_network().compile(), Evidence({"OBS": ["yes"]})
    expected = engine.log_likelihood(chain, evidence)
    assert engine.log_likelihood(pickle.loads(pickle.dumps(chain)), evidence) == expected


@pytest.mark.parametrize(
    ("states", "distribution", "message"),
    [
        (2, IDENTITY.given("Z"), "parent Z is not declared"),
        (2, IDENTITY.given("X"), "must be declared before"),
        (2, IDENTITY.given(prev("X")), "first= .* primed="),
        (2, IDENTITY, "takes 1 parent"),
        (2, IDENTITY.given("A"), "A has 3 states"),
        (2, IDENTITY.given(2), "no row 2"),
        (3, UNIFORM, "2 entries in a row, for 3 states"),
        (2, [0.5, 0.5], "expected a Table"),
        (2, Mixture("shape", (), 1), "is a Mixture"),
        (2, Switch("A", {"a": UNIFORM, "b": UNIFORM}), "no case for A='c'"),
        (2, Switch("A", {"d": UNIFORM}, default=UNIFORM), "'d' is not a state of A"),
        (2, Switch("A", lambda a: np.ones(2)), "expected a Table"),
        (2, Table("a", [0.5, 0.5]), "two distributions are named 'a'"),
        (["x", "x"], UNIFORM, "distinct names"),
        ([1, 2], UNIFORM, "state index"),
    ],
)
def test_invalid_declaration_names_its_variable(states, distribution, message):
    network = Network()
    network.variable("A", ["a", "b", "c"], Table.uniform("a", 3))
    with pytest.raises(NetworkError, match=f"^X: .*{message}"):
        network.variable("X", states, distribution)
        network.compile()


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: Table("t", [[0.5, 0.5], [0.5, 0.4]]), r"row \[1\] sums to 0.9"),
        (lambda: Table("t", [1.5, -0.5]), "from 0 to 1"),
        (lambda: Table("t", [np.nan, 1]), "from 0 to 1"),
        (lambda: Table("t", [0.5, 0.5], prior=[1, 1, 1]), "prior"),
        (lambda: Table.uniform("t", [[True, False], [False, False]]), r"no entry in row \[1\]"),
        (lambda: Table("t", [0.5, 0.5, 0]).assign([0.4, 0.4, 0.2]), r"entry \[2\] is fixed"),
        (lambda: Mixture("t", 2, 1).assign(1 / 3, 0, 0), "variances"),
        (lambda: Mixture("t", 2, 1, variance_floor=0), "variance_floor"),
    ],
)
def test_invalid_parameters_name_their_distribution(create, message):
    with pytest.raises(NetworkError, match=f"^t: .*{message}"):
        create()


def test_tables_mark_fixed_entries_and_escape_text():
    html = Table("<b>&", [0.5, 0.3, 0.2, 0], fixed=[True, False, False, False])._repr_html_()
    assert html.count('title="fixed"') == 2 and "&lt;b&gt;&amp;" in html
    assert "MUX = &lt;one&gt;" in build_figure_2_network().table("mux")._repr_html_()
    assert "<td>&lt;one&gt;, two</td>" in build_figure_2_network()._repr_html_()
    assert len(Table.uniform("huge", (300, 300))._repr_html_()) < 100_000
