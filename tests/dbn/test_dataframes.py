"""Missing values in every container, and data frames as evidence and as results."""

import io

import numpy as np
import pandas as pd
import pytest

from sketchpgm.dbn import (
    Evidence,
    LinearGaussian,
    Mixture,
    Network,
    Table,
    build_dataframe,
    combine_results,
    fit,
    get_engine,
    prev,
    split_dataframe,
)
from sketchpgm.errors import NetworkError

ENGINE = get_engine()


def build_network(states=("no", "yes")):
    network = Network()
    steps = Table("steps", [[0.9, 0.1], [0.2, 0.8]])
    network.variable("X", ["dry", "wet"], steps.given(prev("X")), primed="dry")
    network.observation("U", Table("seen", [[0.8, 0.2], [0.3, 0.7]]).given("X"), states)
    position, level = Mixture("position", 2, 2, 1), LinearGaussian("level", 2, inputs="flow")
    position.assign(1, [[[0, 0]], [[2, 3]]], 1)
    level.assign([[0], [1]], [[[1]], [[-1]]], 1)
    network.observation("Y", position.given("X"))
    network.observation("Z", level.given("X"))
    return network


def compute_log_likelihood(evidence, states=("no", "yes")):
    return ENGINE.log_likelihood(build_network(states).compile(), evidence)


@pytest.mark.parametrize(
    "values",
    [
        ["no", None, "yes"],
        ["no", float("nan"), "yes"],
        ["no", pd.NA, "yes"],
        [0, np.ma.masked, 1],
        [[0], [None], [1]],
        np.array([[0], [-1], [1]]),
        np.array([0, np.nan, 1], np.float32),
        np.ma.masked_equal([0, 9, 1], 9),
        np.ma.array([0, 1, 1], mask=[0, 1, 0]),
        np.ma.masked_equal(["no", "?", "yes"], "?"),
        *(pd.Series(["no", None, "yes"], dtype=t) for t in ("str", "string", "category", object)),
        *(pd.Series([0, None, 1], dtype=t) for t in (float, "Int64", "Float32", "category")),
        pd.Series([False, None, True], dtype="boolean"),
    ],
)
def test_missing_states_are_hidden(values):
    first = np.array([0.9, 0.1]) * [0.8, 0.3]
    expected = np.log(first @ np.linalg.matrix_power([[0.9, 0.1], [0.2, 0.8]], 2) @ [0.2, 0.7])
    assert compute_log_likelihood(Evidence({"U": values})) == pytest.approx(expected)
    if isinstance(values, pd.Series):
        assert compute_log_likelihood(values.to_frame("U")) == pytest.approx(expected)


ROWS = [[1, None], [None, None], [2, 3]]
MASKED = np.ma.masked_equal([[1, -9], [-9, -9], [2, 3]], -9)


@pytest.mark.parametrize(
    "values",
    [
        ROWS,
        [[1, pd.NA], None, [2, 3]],
        [(1, np.nan), np.nan, np.array([2, 3])],
        MASKED,
        list(MASKED),
        np.array(ROWS, object),
        *(pd.DataFrame(ROWS, dtype=t) for t in (float, "Int64", "Float64", object, "category")),
    ],
)
def test_missing_numbers_are_hidden(values):
    expected = compute_log_likelihood(Evidence({"Y": np.array(ROWS, float)}))
    assert compute_log_likelihood(Evidence({"Y": values})) == pytest.approx(expected)
    if isinstance(values, pd.DataFrame):
        data = values.set_axis(["Y[0]", "Y[1]"], axis=1)
        assert compute_log_likelihood(data) == pytest.approx(expected)


def test_masked_frame_of_soft_evidence_is_ignored():
    scores = np.ma.array([[0, -1], [-5, 9]], mask=[[0, 0], [1, 1]])
    expected = np.log(0.9 + 0.1 / np.e)
    assert compute_log_likelihood(Evidence(soft={"X": scores})) == pytest.approx(expected)


def test_cells_match_numeric_state_names_before_indices():
    data = pd.read_csv(io.StringIO("U,note\n1,a\n,b\n2,c"))
    expected = compute_log_likelihood(Evidence({"U": [0, -1, 1]}))
    assert compute_log_likelihood(data, ["1", "2"]) == pytest.approx(expected)
    with pytest.raises(NetworkError, match="row 0: U has no state '0'"):
        compute_log_likelihood(data[["U"]] - 1, ["1", "2"])


def test_fit_on_csv_equals_fit_on_evidence():
    inputs = {"flow": np.linspace(-1, 1, 30)}
    samples = [build_network().sample(30, seed, inputs) for seed in range(3)]
    text = build_dataframe(build_network(), [sample | inputs for sample in samples]).to_csv()
    data = pd.read_csv(io.StringIO(text)).drop(columns="X").rename(columns={"sequence": "day"})
    assert set(data["U"]) == {"no", "yes"}
    network, expected = build_network(), build_network()
    fit(network, data, 3, sequence_column="day")
    fit(expected, [Evidence({name: s[name] for name in "UYZ"}, inputs=inputs) for s in samples], 3)
    for key, array in expected.to_arrays().items():
        np.testing.assert_allclose(network.to_arrays()[key], array)


@pytest.mark.parametrize("engine_name", ["compiled", "reference"])
def test_results_keep_the_index_and_the_sequence_of_interleaved_rows(engine_name):
    engine, chain = get_engine(engine_name), build_network().compile()
    data = pd.DataFrame(
        {"sequence": list("baba"), "X": ["wet", "dry", None, "dry"], "U": ["yes"] * 4},
        pd.date_range("2020-01-01", periods=4),
    )
    paths = combine_results(engine.best_paths(chain, data)).sort_index()
    assert paths.index.equals(data.index)
    assert paths.to_dict("list") == {"sequence": list("baba"), "X": ["wet", "dry", "wet", "dry"]}
    posteriors = combine_results(engine.all_posteriors(chain, data)).sort_index()
    assert list(posteriors) == ["sequence", "X=dry", "X=wet"]
    np.testing.assert_allclose(posteriors["X=wet"], [1, 0, 0.56 / 0.6, 0], atol=1e-12)
    single = engine.posteriors(chain, data[data["sequence"] == "a"]).to_dataframe("U")
    assert single.index.equals(data.index[1::2]) and list(single) == ["U=no", "U=yes"]


def test_columns_can_be_renamed_and_the_sequence_can_be_an_index_level():
    data = pd.DataFrame({"run": [7, 7, 8], "a": [1, 2, 3], "b": [4, 5, 6]}).set_index("run")
    first, second = split_dataframe(build_network(), data, "run", {"Y": ["b", "a"]})
    assert first.observed["Y"].tolist() == [[4, 1], [5, 2]] and second.labels.sequence_id == 8


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"V": [0]}, "at least one of the columns"),
        ({"U": []}, "no rows"),
        ({"U": ["no"], "x ": ["dry"]}, "'x ' is not 'X'"),
        ({"U": ["no"], "Sequence": [0]}, "'Sequence' is not 'sequence'"),
        ({"U": ["no"], "Y[0]": [0]}, r"'Y\[1\]' is absent"),
        ({"U": ["no", "maybe"]}, "column 'U', row 1: U has no state 'maybe'"),
        ({"Z": ["1", "1,5"], "flow": [0, 0]}, "column 'Z', row 1: expected a number, got '1,5'"),
        ({"Z": [1]}, "input 'flow' is absent"),
        ({"U": [0, 0], "sequence": [1, None]}, "row 1: the cell is empty"),
        ({"U": [0, 0], "sequence": [1, 2]}, "has 2; use all_posteriors"),
    ],
)
def test_invalid_data_frames_are_rejected(columns, message):
    with pytest.raises(NetworkError, match=message):
        compute_log_likelihood(pd.DataFrame(columns))
