"""The meaning of hand-written network files, and the errors in invalid ones."""

import numpy as np
import pytest

from sketchpgm.dbn import Evidence, get_engine, load_network
from sketchpgm.dbn.unrolling import build_flat_table
from sketchpgm.errors import LimitError, NetworkError

NETWORK = """\
variables:
  X:
    states: [sun, rain]
    first: [0.5, 0.5]
    given: prev(X)
    table:
      sun: [0.9, 0.1]
      rain: [0.2, 0.8]
  x:
    states: 2
    primed: 0
    switch: [X, prev(x)]
    cases:
      - {when: {X: sun, prev(x): "*"}, use: coin}
      - {when: {prev(x): 1}, table: {1: 1}}
      - {given: X, table: copy}
observations:
  Y:
    given: X
    emission:
      family: gaussian
      means: [0, 4]
      variances: 1e-1
distributions:
  coin: {table: [1/3, 2/3]}
"""


@pytest.fixture
def load_text(tmp_path):
    def load_network_text(text):
        (tmp_path / "my.yaml").write_text(text, encoding="utf-8")
        return load_network(tmp_path / "my.yaml")

    return load_network_text


def test_first_matching_case_applies(load_text):
    network = load_text(NETWORK.replace("{1: 1}", "{0: 1}"))
    _, table = build_flat_table(network, "x", first=False)
    np.testing.assert_allclose(table, [[[1 / 3, 2 / 3]] * 2, [[0, 1], [1, 0]]])


def test_emission_omits_axes_of_size_one(load_text):
    emission = load_text(NETWORK).distributions["Y"]
    assert emission.means.tolist() == [[[0]], [[4]]]
    assert emission.variances.tolist() == [[[0.1]], [[0.1]]]


def test_rows_and_copies_follow_state_names_in_any_order(load_text):
    network = load_text(
        "Variables:\n"
        "  A: {States: [on, no], table: {no: 0.25, on: 0.75}}\n"
        "  B: {states: [no, on], given: A, table: copy}\n"
        "  C:\n    states: 2\n    given: A, B\n"
        "    table: {no: {'*': [1, 0]}, 'o*': [[0, 1], [0.5, 0.5]]}\n"
    )
    tables = {name: item.probabilities.tolist() for name, item in network.distributions.items()}
    assert tables == {
        "A": [0.75, 0.25],
        "B": [[0, 1], [1, 0]],
        "C": [[[0, 1], [0.5, 0.5]], [[1, 0], [1, 0]]],
    }


def test_fig2_has_the_distribution_that_the_paper_states():
    graph = load_network("fig2").unroll(1)
    p1, p2, mux, observation = (factor.values for factor in graph.factors)
    from_p1, from_p2 = [[0.9, 0.1, 0], [0.1, 0.9, 0]], [[0, 0.5, 0.5], [0, 0.1, 0.9]]
    expected = mux[0] * p1 @ from_p1 + mux[1] * p2 @ from_p2
    np.testing.assert_allclose(np.einsum("m,a,b,mabo->o", mux, p1, p2, observation), expected)


def test_casino_likelihood_matches_a_sum_over_paths():
    chain = load_network("casino").compile()
    expected = np.array([0.5 / 6, 0.5 * 0.5]) @ np.array([[0.95, 0.05], [0.1, 0.9]]) @ [1 / 6, 0.1]
    evidence = Evidence({"Roll": ["6", "1"]})
    assert get_engine("reference").log_likelihood(chain, evidence) == pytest.approx(
        np.log(expected)
    )


def test_hierarchical_hmm_changes_word_only_after_the_last_phase():
    values = load_network("hierarchical-hmm").sample(300)
    (changes,) = np.diff(values["Word"]).nonzero()
    assert len(changes) > 5
    assert set(values["Phase"][changes]) == {2}
    assert set(values["Phase"][changes + 1]) == {0}


@pytest.mark.parametrize(
    ("original", "replacement", "expected"),
    [
        ("[0.2, 0.8]", "[0.2, 0.7]", r"line 8, variables.X.table.rain: the row sums to 0.9,"),
        ("[0.2, 0.8]", "[0,2, 0,8]", r"line 8, variables.X.*expected 2 \(X\) entries.*list of 4"),
        ("[0.2, 0.8]", "[-0.2, 1.2]", "line 8, variables.X.*negative"),
        ("[0.2, 0.8]", "[0.2, .nan]", "line 8, variables.X.*expected a number"),
        ("[0.2, 0.8]", "[0.2, 1/0]", "line 8, variables.X.*expected a number"),
        ("rain: [", "rian: [", "line 8, variables.X.*no state 'rian'; did you mean 'rain'"),
        (
            "      rain: [0.2, 0.8]\n",
            "",
            r"line 6, variables.X.table: no entry for prev\(X\) = rain",
        ),
        ("    given: prev(X)\n", "", "line 5, variables.X.table: .*`given` lists every parent"),
        ("prev(X)", "prev(Z)", "line 5, variables.X.given: no variable 'Z'"),
        ("given: prev(X)", "given: Y", "line 5, variables.X.given: Y is an observation"),
        ("given: prev(X)", "gven: prev(X)", "line 5, variables.X.gven: .*did you mean 'given'"),
        ("given: prev(X)", "given: X", "line 2, variables.X: .*declared before its child"),
        ("    first: [0.5, 0.5]\n", "", "line 2, variables.X.first: .*`first`.*`primed`"),
        ("    states: [sun, rain]\n", "", "line 2, variables.X.states: this key is required"),
        ("[sun, rain]", "[sun, sun]", "line 3, variables.X.states: .*two states"),
        ("[sun, rain]", "0", "line 3, variables.X.states: expected a count"),
        ("first: [0.5, 0.5]", "mask: [[1, 0], [1, 1]]\n    first: uniform", "line 4.*forbids"),
        ("primed: 0", "primed: 2", "line 11, variables.x.primed: x has no state '2'"),
        ("{X: sun,", "{X: snow,", "line 14, variables.x.cases.when.X: X has no state 'snow'"),
        ("{X: sun,", "{Z: sun,", "line 14, variables.x.*not in `switch`"),
        ('"*"', "*", 'line 14: not valid YAML.*in quotes, as in "\\*"'),
        ('"*"', '"z*"', r"line 14, variables.x.*no state of prev\(x\) matches"),
        ("use: coin", "use: con", "line 14, variables.x.*did you mean 'coin'"),
        ("use: coin", "table: coin", "line 14, variables.x.*write `use`"),
        ("use: coin", "use: coin, prior: 1", "line 14, variables.x.*cannot accompany `use`"),
        ("{prev(x): 1}", "{X: sun}", "line 15, variables.x.*earlier cases match"),
        ("{prev(x): 1}", "1", "line 15, variables.x.*expected states by switching parent"),
        (
            "      - {given: X, table: copy}\n",
            "",
            r"line 13, .*no case for X = rain, prev\(x\) = 0",
        ),
        ("table: copy", "use: coin", "line 16, variables.x.*0 parent"),
        ("    switch: [X, prev(x)]\n", "", "line 12, variables.x.*require each other"),
        ("family: gaussian", "family: os.system", "line 21, observations.Y.*unknown family"),
        (
            "family: gaussian",
            "family: gaussian\n      features: 2",
            "line 23.*where a list belongs",
        ),
        ("family: gaussian", "family: gaussian\n      features: two", "line 22.*an integer"),
        ("means:", "mean:", "line 22, observations.Y.*did you mean 'means'"),
        ("      variances: 1e-1\n", "", "line 20, observations.Y.*`variances` is missing"),
        ("1e-1", "-1", "line 20, observations.Y.*positive"),
        ("  Y:\n", "  Y:\n    states: 2\n", "line 21, observations.Y.*requires a `table`"),
        ("  Y:\n", "  X:\n", "line 18, observations.X: X is also a variable"),
        ("[1/3, 2/3]", "[1/3, 1/3, 1/3]", r"line 25, distributions.coin.table: expected 2 \(x\)"),
        ("[1/3, 2/3]", "!!python/object/apply:os.getcwd []", "line 25: the tag .* not allowed"),
        ("variables:", "format: 2\nnodes:", "line 1, format: .*newer sketchpgm"),
    ],
)
def test_error_names_the_file_the_line_and_the_variable(original, replacement, expected, load_text):
    assert original in NETWORK
    with pytest.raises(NetworkError, match=f"my.yaml[,:] {expected}"):
        load_text(NETWORK.replace(original, replacement, 1))


def test_tied_states_in_different_orders_are_rejected(load_text):
    with pytest.raises(NetworkError, match=r"line 4, distributions.t: .*different orders"):
        load_text(
            "variables:\n  A: {states: [x, y], use: t}\n  B: {states: [y, x], use: t}\n"
            "distributions: {t: {table: {x: 1}}}"
        )


@pytest.mark.parametrize(
    "text",
    [
        "variables: {X: {states: 1000000000, table: uniform}}",
        "variables: {X: {states: 9999, primed: 0, given: prev(X), table: uniform}}",
        "variables: {X: {states: 9999, switch: [X, prev(X)], cases: [table: uniform]}}",
        "observations: {Y: {emission: {family: linear_gaussian, features: 99999}}}",
        "variables: [" + "0," * 500_001 + "]",
        "#" * 16_000_001,
    ],
    ids=range(6),
)
def test_oversized_network_is_rejected(text, load_text):
    with pytest.raises(LimitError, match=r"my.yaml.*exceeds the limit"):
        load_text(text)


def test_unknown_name_suggests_a_builtin_network():
    with pytest.raises(NetworkError, match="did you mean 'casino'"):
        load_network("casno")
