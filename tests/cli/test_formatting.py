import pytest

from sketchpgm.cli.formatting import format_count, format_index_ranges, print_table


def test_table_aligns_text_left_and_numbers_right(capsys):
    print_table(
        [
            {"class": "a\x1b", "count": 1, "score": 0.5},
            {"class": "resistor", "count": None, "score": float("nan")},
        ]
    )
    assert capsys.readouterr().out.splitlines() == [
        "class     count  score",
        r"a\x1b         1   0.50",
        "resistor      -      -",
    ]


@pytest.mark.parametrize(
    ("indices", "expected"), [(set(), ""), ({7}, "7"), ({8, 3, 4, 5, 10, 11}, "3-5, 8, 10-11")]
)
def test_consecutive_indices_are_merged_into_ranges(indices, expected):
    assert format_index_ranges(indices) == expected


@pytest.mark.parametrize(
    ("count", "noun", "expected"),
    [(1, "sketch", "1 sketch"), (2, "sketch", "2 sketches"), (0, "image", "0 images")],
)
def test_counts_are_pluralized(count, noun, expected):
    assert format_count(count, noun) == expected
