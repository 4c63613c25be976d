"""Name matching and suggestions."""

import pytest

from sketchpgm._utils.names import format_suggestion, match_name


@pytest.mark.parametrize(
    ("name", "names", "expected"),
    [
        (" AND-Gate ", ["and_gate", "wire"], "and_gate"),
        ("re\u0301sistance", ["résistance"], "résistance"),
        ("A", ["a", "A"], "A"),
        ("WIRE", ["wire", "Wire"], None),
        ("andgate", ["and_gate"], None),
    ],
)
def test_match_name(name, names, expected):
    assert match_name(name, names) == expected


def test_suggestion_is_the_closest_name_or_else_the_choices():
    assert format_suggestion("resister", ["wire", "Resistor"]) == "did you mean 'Resistor'?"
    assert format_suggestion("xyz", ["wire", "diode"]) == "choose from 'wire', 'diode'"
