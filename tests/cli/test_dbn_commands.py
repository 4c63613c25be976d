"""`sketchpgm dbn sample`, `fit` and `infer`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import get_cli_error, run_cli_successfully
from hmmlearn.hmm import CategoricalHMM

from sketchpgm.dbn import load_network

HMM = """\
variables:
  X: {states: [a, b], first: uniform, given: prev(X), table: %s}
observations:
  Y: {given: X, %s}
"""
STICKY = "[[0.9, 0.1], [0.1, 0.9]]"
CLEAN_DATA = "sequence,Die,Roll\n0,,6\n0,loaded,\n0,,1\n1,,3\n"


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_dbn(command):
    return run_cli_successfully("dbn", *command.split())


def infer_text(text, options="", network="casino"):
    Path("data.csv").write_bytes(text.encode())
    run_dbn(f"infer {network} data.csv -o out.csv {options}")
    return pd.read_csv("out.csv")


def test_infer_matches_hmmlearn_on_several_sequences():
    run_dbn("sample casino -n 60 --sequences 3 --hide Die -o data.csv")
    stdout = run_dbn("infer casino data.csv -o out.csv").stdout
    result = pd.read_csv("out.csv")
    assert list(result) == ["sequence", "Roll", "Die", "Die=fair", "Die=loaded"]
    model = CategoricalHMM(2, n_features=6)
    model.startprob_, model.transmat_ = np.full(2, 0.5), np.array([[0.95, 0.05], [0.1, 0.9]])
    model.emissionprob_ = np.array([[1 / 6] * 6, [0.1] * 5 + [0.5]])
    arguments = (result[["Roll"]].to_numpy() - 1, [60] * 3)
    np.testing.assert_allclose(result[["Die=fair", "Die=loaded"]], model.predict_proba(*arguments))
    assert list(result["Die"] == "loaded") == list(model.predict(*arguments))
    assert f"Log-likelihood {model.score(*arguments):.3f}" in stdout


def test_fit_on_complete_data_gives_the_relative_frequencies():
    run_dbn("sample casino -n 400 -o data.csv")
    run_dbn("fit casino data.csv -o trained.yaml -q")
    data = pd.read_csv("data.csv")
    expected = pd.crosstab(data["Die"], data["Roll"], normalize="index")
    trained = load_network("trained.yaml").distributions["Roll"]
    np.testing.assert_allclose(trained.probabilities, expected)


def test_fit_keeps_the_fixed_entries_of_a_uniform_table():
    observation = "states: 3, table: uniform, fixed: {a: [1, 0, 0], b: 0}"
    Path("n.yaml").write_text(HMM % ("uniform", observation))
    Path("data.csv").write_text("Y\n" + "1\n1\n2\n0\n" * 10)
    run_dbn("fit n.yaml data.csv --iterations 3 -o trained.yaml -q")
    table = load_network("trained.yaml").distributions["Y"]
    assert table.probabilities[0, 0] == 1 / 3 != table.probabilities[0, 1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("observations: {Y: {emission: poisson}}", "at least one entry in `variables`"),
        ("variables: {sequence: {states: 2, table: uniform}}", "reserved column"),
    ],
)
def test_network_that_the_commands_cannot_run_is_rejected(text, expected):
    Path("n.yaml").write_text(text)
    assert expected in get_cli_error("dbn", "sample", "n.yaml", "-n", 2, "-o", "out")


def test_reinitialize_makes_the_result_independent_of_the_given_parameters():
    run_dbn("sample hierarchical-hmm -n 50 --hide Word -o data.csv")
    run_dbn("fit hierarchical-hmm data.csv --iterations 2 --restarts 1 -o other.yaml -q")
    run_dbn("fit hierarchical-hmm data.csv --reinitialize --iterations 2 -o first.yaml -q")
    run_dbn("fit other.yaml data.csv --reinitialize --iterations 2 -o second.yaml -q")
    first, second = (load_network(name).to_arrays() for name in ("first.yaml", "second.yaml"))
    for key, expected in first.items():
        np.testing.assert_allclose(second[key], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "parameters"),
    [
        ("gaussian", "means: [0, 5], variances: 1"),
        (
            "full_covariance_gaussian, features: 2",
            "means: [[0, 0], [4, -4]], covariances: {'*': [[1, 0.5], [0.5, 1]]}",
        ),
        ("poisson", "rates: [1, 15]"),
        (
            "linear_gaussian, lags: 1, inputs: price",
            "intercepts: [0, 5], coefficients: [[0.5, 1], [-0.2, -1]], covariances: 0.1",
        ),
    ],
)
def test_sample_fit_infer_recovers_the_hidden_states(settings, parameters):
    Path("true.yaml").write_text(HMM % (STICKY, f"emission: {{family: {settings}, {parameters}}}"))
    Path("blank.yaml").write_text(HMM % ("uniform", f"emission: {{family: {settings}}}"))
    pd.DataFrame({"price": np.sin(np.arange(100))}).to_csv("inputs.csv")
    inputs = "--inputs inputs.csv" if "inputs" in settings else ""
    run_dbn(f"sample true.yaml -n 100 --sequences 3 -o truth.csv {inputs}")
    truth = pd.read_csv("truth.csv")
    truth.assign(X=None).to_csv("data.csv", index=False)
    assert "is untrained" in run_dbn("infer blank.yaml data.csv -o out.csv").stderr
    run_dbn("fit blank.yaml data.csv -o trained.yaml -q")
    assert run_dbn("infer trained.yaml data.csv -o out.csv").stderr == ""
    agreement = (pd.read_csv("out.csv")["X"] == truth["X"]).mean()
    assert max(agreement, 1 - agreement) > 0.95


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffRolls\r\n\r\nSequence; die;ROLL\r\n0;NA;6\r\n0;Loaded;?\r\n0;;1\r\n1;;3\r\n;;\r\n",
        ",sequence,Die,Roll\n0,0,,6.0\n1,0,1.0,\n2,0,-1,1.0\n3,1,,3.0\n",
        "Roll\tDie\tsequence\n6\t\tu\n\tloaded\tu\n\n1\t\tu\nRoll\tDie\tsequence\n3\t\tv",
    ],
)
def test_equivalent_data_gives_the_same_result(text):
    columns = ["Die", "Die=loaded"]
    pd.testing.assert_frame_equal(infer_text(text)[columns], infer_text(CLEAN_DATA)[columns])


def test_empty_row_is_a_hidden_frame_unless_other_rows_have_labels():
    expected = list(infer_text("Die,Roll\n,6\n,\n,6\n,\n")["Die=loaded"])
    assert len(expected) == 4
    assert list(infer_text('Roll\n6\nNA\n6\n""\n\n')["Die=loaded"]) == expected
    assert list(infer_text("day,Roll\n1,6\n2,\n,\n3,6\n4,\n,\n")["Die=loaded"]) == expected


def test_state_with_the_name_of_its_column_is_not_a_repeated_header():
    Path("n.yaml").write_text(HMM % (STICKY, "states: [Y, N], table: copy"))
    assert list(infer_text("Y\nY\nN\nY\n", network="n.yaml")["X"]) == ["a", "b", "a"]


def test_rows_keep_their_order_and_their_other_columns():
    text = "id,day,face\nu,Mon,6\nv,Mon,1\nu,Tue,6\n"
    result = infer_text(text, "--column Roll=face --column sequence=id")
    assert list(result["day"]) == ["Mon", "Mon", "Tue"]
    assert result["Die=loaded"][1] == pytest.approx(0.1 / (0.1 + 1 / 6))


def test_filter_ignores_later_frames():
    result = infer_text("Roll\n6\n1\n1\n1\n1\n", "--filter")
    assert result["Die=loaded"][0] == pytest.approx(0.75)
    assert list(result["Die"][[0, 4]]) == ["loaded", "fair"]


def test_impute_estimates_missing_observations():
    result = infer_text(CLEAN_DATA, "--impute")
    assert result["Roll=6"][1] == pytest.approx(0.5)
    Path("n.yaml").write_text(HMM % (STICKY, "emission: {family: poisson, rates: [1, 15]}"))
    assert list(infer_text("X,Y\na,2\nb,\n", "--impute", "n.yaml")["Y"]) == [2, 15]


def test_states_that_look_like_formulas_or_gaps_are_read_back():
    Path("n.yaml").write_text(HMM % (STICKY, "states: ['=1+1', NA], table: copy"))
    run_dbn("sample n.yaml -n 50 -o data.csv")
    assert "'=1+1" in Path("data.csv").read_text()
    run_dbn("infer n.yaml data.csv --hide X -o out.csv")
    assert pd.read_csv("out.csv")["X"].equals(pd.read_csv("data.csv")["X"])
    assert "'=1+1" in Path("out.csv").read_text()


@pytest.mark.parametrize(
    ("network", "text", "expected"),
    [
        ("casino", "Roll\n1\n7\n", "column 'Roll', line 3: Roll has no state '7'"),
        ("casino", "Roll\n0\n", "line 2: Roll has no state '0'"),
        ("casino", "Rolls\n1\n", "expected a header with any of the columns ['Die', 'Roll'"),
        ("casino", "Roll,Roll\n1,2\n", "two columns are named 'Roll'"),
        ("casino", "Roll\n1,5\n", "line 2: more cells than the header has"),
        ("casino", "Die,Roll\n,\n", "no value in any of the columns"),
        ("casino", "Roll\n1\n\n2\n", "line 3: a blank line"),
        ("casino", "day,Roll\n1,1\nThe end\n", "line 3: fewer cells"),
        ("casino", "day,Roll\n1,1\n2,3\nTotal,4\n", "line 4 is a row of totals"),
        ("hierarchical-hmm", "Pitch\n-\n1\n", "line 2: Pitch is '-'"),
        ("casino", "Die,Roll\n", "no value in any of the columns"),
        ("casino", "sequence,Roll\n1,1\n,2\n", "line 3: the cell is empty"),
        ("hierarchical-hmm", "Pitch\n1\nhigh\n", "line 3: Pitch must be a finite number"),
        ("hierarchical-hmm", "sequence,Phase\n0,onset\n1,onset\n1,offset\n", "up to line 4"),
    ],
)
@pytest.mark.parametrize("command", ["fit -q", "infer"])
def test_invalid_data_is_located_and_nothing_is_written(command, network, text, expected):
    Path("data.csv").write_text(text)
    error = get_cli_error("dbn", *command.split(), network, "data.csv", "-o", "out")
    assert "data.csv: " in error and expected in error
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("infer casino data.csv -o data.csv", "would overwrite an input"),
        ("infer casino data.csv -o out --hide Dice", "did you mean 'Die'"),
        ("infer casino data.csv -o out --column Roll=face", "no column 'face'"),
        ("fit casino data.csv -o .", "must be a file"),
        ("sample casino -n 100000000 -o out", "exceeds the limit"),
        ("sample casino -n 1 -o out --inputs data.csv", "has no inputs"),
    ],
)
def test_invalid_options_are_rejected(command, expected):
    Path("data.csv").write_text(CLEAN_DATA)
    assert expected in get_cli_error("dbn", *command.split())
    assert Path("data.csv").read_text() == CLEAN_DATA
