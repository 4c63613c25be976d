"""Truth tables and simulations against known answers."""

import shutil
from itertools import product

import numpy as np
import pytest
from drawn_diagrams import draw_divider, draw_gate_circuit

from sketchpgm import compute_truth_table, infer_structure, simulate_circuit
from sketchpgm.errors import DiagramError, DiagramWarning

requires_ngspice = pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is absent")
FUNCTIONS = {
    "and_gate": lambda a, b: a & b,
    "or_gate": lambda a, b: a | b,
    "xor_gate": lambda a, b: a ^ b,
    "nand_gate": lambda a, b: 1 - (a & b),
    "nor_gate": lambda a, b: 1 - (a | b),
    "xnor_gate": lambda a, b: 1 - (a ^ b),
}


def simulate_divider(
    *analysis, source="battery", lower="resistor", values=("12V", "1k", "3k"), **options
):
    """Return the voltage across the lower component."""
    result = infer_structure(draw_divider(source, lower, values).sketch)
    return simulate_circuit(result, *analysis, **options)[f"v({result.objects[5].net})"]


@pytest.mark.parametrize("label", FUNCTIONS)
def test_truth_table(label):
    sketch = draw_gate_circuit(label, "xor_gate", ("c", "B", "a", "Y")).sketch
    table = compute_truth_table(infer_structure(sketch))
    assert list(table.columns) == ["a", "B", "c", "Y"]
    expected = [
        [a, b, c, FUNCTIONS[label](c, b) ^ (1 - a)] for a, b, c in product((0, 1), repeat=3)
    ]
    assert table.to_numpy().tolist() == expected


def test_bubble_on_a_wire_inverts_it():
    builder = draw_gate_circuit()
    builder.add_symbol("bubble", 75 - 12j)
    table = compute_truth_table(infer_structure(builder.sketch))
    assert table["Y"].tolist() == [(1 - a) & b | 1 - c for a, b, c in product((0, 1), repeat=3)]


def test_loop_and_tied_outputs_have_no_truth_table():
    with pytest.raises(DiagramError, match="feeds back"):
        compute_truth_table(infer_structure(draw_gate_circuit(names=("A", "B", "Y", "Y")).sketch))
    builder = draw_gate_circuit()
    builder.add_wire(140, 140 + 100j)
    with pytest.raises(DiagramError, match=r"tied together, at \(100"):
        compute_truth_table(infer_structure(builder.sketch))


@requires_ngspice
@pytest.mark.parametrize(
    ("source", "values", "expected"),
    [
        ("battery", ("12V", "1k", "3k"), 9),
        ("voltage_source", ("10", "1M", "1000k"), 5),
        ("current_source", ("2mA", "1k", "4k7"), 9.4),
    ],
)
def test_operating_point(source, values, expected):
    assert simulate_divider(source=source, values=values).item() == pytest.approx(
        expected, rel=1e-5
    )


@requires_ngspice
def test_forward_diode_conducts():
    assert 0.6 < simulate_divider(lower="diode", values=("5V", "1k", None)).item() < 0.8


@requires_ngspice
def test_capacitor_charges_exponentially():
    voltage = simulate_divider(
        "tran", lower="capacitor", values=("5V", "1k", "1µF"), from_rest=True
    )
    np.testing.assert_allclose(voltage, 5 * (1 - np.exp(-voltage.index / 1e-3)), atol=2e-3)


@requires_ngspice
def test_low_pass_response():
    voltage = simulate_divider(
        "ac", source="ac_source", lower="capacitor", values=("1V", "1k", "100n")
    )
    np.testing.assert_allclose(voltage, 1 / (1 + 2j * np.pi * voltage.index * 1e-4), rtol=1e-5)


@requires_ngspice
def test_assumed_value_is_a_warning():
    with pytest.warns(DiagramWarning, match="R2 has no value, so 1k is assumed"):
        assert simulate_divider(values=("12V", "1k", None)).item() == pytest.approx(6)


@requires_ngspice
def test_unsolvable_circuit_is_an_error():
    builder = draw_divider(lower="battery")
    builder.add_wire(60, 60 + 40j, 140 + 40j, 140)
    with pytest.warns(DiagramWarning), pytest.raises(DiagramError, match="ngspice cannot solve"):
        simulate_circuit(infer_structure(builder.sketch))


def test_missing_ngspice_says_how_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(DiagramError, match="apt install ngspice"):
        simulate_divider()


def test_invalid_analysis():
    with pytest.raises(DiagramError, match="stop_time must be a positive number"):
        simulate_divider("tran", stop_time="1\n.control")
