"""Reading CSV files and DataFrames."""

import pandas as pd
import pytest
from ink_examples import list_labels, list_points

from sketchpgm import read
from sketchpgm.errors import InkError

BASE_CSV = "stroke,x,y,label\n0,1.5,2,é\n0,1200,-4,é\n1,5,6,NA\n"
SEMICOLON_CSV = BASE_CSV.replace(",", ";")
VARIANTS = {
    "windows": "\ufeff" + BASE_CSV.replace("\n", "\r\n"),
    "old mac": BASE_CSV.replace("\n", "\r"),
    "tabs": BASE_CSV.replace(",", "\t"),
    "spaces after commas": BASE_CSV.replace(",", ", "),
    "separator line": "sep=;\n" + SEMICOLON_CSV,
    "decimal comma": SEMICOLON_CSV.replace("1.5", "1,5").replace("1200", "1.200"),
    "thousands": BASE_CSV.replace("1200", '"1,200"'),
    "title": "The x and y of my pen\n\n" + BASE_CSV,
    "empty rows": BASE_CSV.replace("\n1,", "\n\n,,,\n  \n1,") + ",,,\n",
    "trailing separator": BASE_CSV.replace("\n", ",\n"),
    "headings": BASE_CSV.replace("stroke,x,y,label", "Stroke ID,X (mm), Y ,Class"),
    "repeated header": BASE_CSV.replace("\n1,", "\nstroke,x,y,label\n1,"),
    "typographic minus": BASE_CSV.replace("-", "\u2212"),
    "decomposed accents": BASE_CSV.replace("é", "e\u0301", 1),
}


@pytest.mark.parametrize("text", [BASE_CSV, *VARIANTS.values()], ids=["", *VARIANTS])
def test_common_variants_give_the_same_sketch(read_content, text):
    (sketch,) = read_content("a.CSV", text)
    assert list_points(sketch) == [[(1.5, 2), (1200, -4)], [(5, 6)]]
    assert list_labels(sketch) == [("é", [(0, 0, 2)]), ("NA", [(1, 0, 1)])]


def test_optional_columns(read_content):
    first, second = read_content(
        "a.csv",
        "object,label,writer,sketch,time (s),y,x,stroke,pressure\n"
        "r,resistor,w1,007,0.5,0,0,a,9\nw,wire,w1,007,1,0,1,a,9\n,,w2,7,0,0,0,a,9\n"
        "r,resistor,w1,007,2,0,2,b,9\n",
    )
    assert [(sketch.id, sketch.writer) for sketch in (first, second)] == [
        ("007", "w1"),
        ("7", "w2"),
    ]
    assert first.strokes[0].t.tolist() == [500, 1000]
    assert list_labels(first) == [("resistor", [(0, 0, 1), (1, 0, 1)]), ("wire", [(0, 1, 2)])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n", "no 'stroke' column"),
        ("1,2,0\n3,4,0\n", "no header"),
        ("x,y,stroke\n1,2,0\n\nNaN,2,0\n", "line 4: x is missing, NaN or infinite"),
        ("x,y,stroke\n1,2,0\n1,#DIV/0!,0\n", "line 3: y must be a finite number, not '#DIV/0!'"),
        ("x,y,stroke\n1,2,0\n1,2\n", "line 3: the stroke is missing"),
        ("stroke,x,y,label\n0,1,250,wire\n0,2,2", "line 3: .* truncated"),
        ("stroke,x,y,label\n0,1,250,wire\n0,2,250,wi", "line 3: .* truncated"),
        ("stroke,x (px),y (cm)\n0,1,2\n", "x is in 'px' and y is in 'cm'"),
        ("stroke,x,y,t (ticks)\n0,1,2,3\n", "unknown unit 'ticks'"),
        ("x,y,stroke\n1,5,2,5,0\n", "line 2: more cells"),
        ("x,y,stroke\n1,2,0\n1,2,1\n1,2,0\n", "line 4: the rows of this stroke are not contiguous"),
        ("x;y;stroke\n1,200;2;0\n", "line 2: .* a decimal or a thousands separator"),
        ("x;y;stroke\n950;2;0\n1.200;2;0\n", "line 3: .* a decimal or a thousands separator"),
        ("stroke,x,y\n0,1,2\n0,3,4\nTotal,4,6\n", "line 4: .* totals"),
        ("x,y,stroke,label\n1,2,0,é".encode("cp1252"), "not UTF-8"),
        ("", "no ink"),
    ],
)
def test_errors_name_the_line_and_the_cause(read_content, text, message):
    with pytest.raises(InkError, match=f"a.csv: .*{message}"):
        read_content("a.csv", text)


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("time (secs)", 2500),
        ("Time_Sec", 2500),
        ("t/s", 2500),
        ("t\uff08s\uff09", 2500),
        ("timeMs", 2.5),
        ("t [µs]", 0.0025),
    ],
)
def test_time_units(read_content, heading, expected):
    (sketch,) = read_content("a.csv", f"stroke,x,y,{heading}\n0,0,0,2.5\n")
    assert sketch.strokes[0].t.tolist() == [pytest.approx(expected)]


def test_y_is_converted_to_the_unit_of_x(read_content):
    (sketch,) = read_content("a.csv", "stroke,x_mm,y (in)\n0,3,2\n")
    assert list_points(sketch) == [[(3, 50.8)]]


@pytest.mark.parametrize("heading", ["sketch_name", "Sketch No.", "drawing_id"])
def test_synonyms_of_the_sketch_column(read_content, heading):
    sketches = read_content("a.csv", f"{heading},stroke,x,y\np,0,0,0\nq,1,0,0\n")
    assert [sketch.id for sketch in sketches] == ["p", "q"]


def test_unicode_spellings_of_a_name_are_equal(read_content):
    text = "sketch,writer,stroke,x,y\né,Zoë,0,0,0\ne\u0301,Zoe\u0308,0,1,0"
    (sketch,) = read_content("a.csv", text)
    assert (sketch.writer, sketch.n_points) == ("Zoë", 2)


def test_other_columns_are_stroke_metadata(read_content):
    text = "stroke;x;y;pressure;pen;note\n0;0,5;0;0,25;007;\n0;1;0;1;007;slip\n"
    (sketch,) = read_content("a.csv", text)
    expected = {"pressure": [0.25, 1], "pen": "007", "note": [None, "slip"]}
    assert sketch.strokes[0].metadata == expected


def test_references_follow_object_ids(read_content):
    text = "stroke,x,y,label,object,object.attached_to\n0,0,0,box,4,\n1,0,0,text,9,4\n"
    assert read_content("a.csv", text)[0].objects[1].attached_to == 0


def test_three_decimals_throughout_are_not_thousands(read_content):
    (sketch,) = read_content("a.csv", "x;y;stroke\n1.200;2.000;0\n13.125;4.500;0\n")
    assert list_points(sketch) == [[(1.2, 2), (13.125, 4.5)]]


def test_dataframe_with_numeric_labels_and_datetimes():
    frame = pd.DataFrame(
        {
            "stroke": [0, 0, 1],
            "x": [1, 2, 3],
            "y": [4, 5, 6],
            "t": pd.date_range("2020-01-01", periods=3, freq="10ms"),
            "label": [1, 1, None],
        }
    )
    (sketch,) = read(frame.set_index("stroke"))
    assert list_points(sketch) == [[(1, 4), (2, 5)], [(3, 6)]]
    assert sketch.strokes[0].t.tolist() == [0, 10]
    assert list_labels(sketch) == [("1", [(0, 0, 2)])]
    assert [sketch.id for sketch in read([frame, frame])] == ["sketch-1", "sketch-2"]


@pytest.mark.parametrize("cell", ["NaN", "n/a", "#DIV/0!", "inf"])
def test_missing_value_is_not_a_stroke_id(read_content, cell):
    with pytest.raises(InkError, match="line 2: the stroke is missing"):
        read_content("a.csv", f"stroke,x,y\n{cell},0,0\n0,5,0\n")


def test_fullwidth_digit_does_not_split_a_stroke(read_content):
    (sketch,) = read_content("a.csv", "stroke,x,y\n\uff10,0,0\n0,5,0\n")
    assert list_points(sketch) == [[(0, 0), (5, 0)]]
