"""The MIT sketch XML reader."""

import pytest
from ink_examples import list_labels

from sketchpgm.errors import InkError


def format_shape(shape_type, shape_id, member_type, member_ids):
    arguments = "".join(f'<arg type="{member_type}">{member_id}</arg>' for member_id in member_ids)
    return f'<shape type="{shape_type}" id="{shape_id}">{arguments}</shape>'


MIT_BODY = (
    "".join(f'<point id="{i}" x="{i}" y="0" time="{10 * i}"/>' for i in range(6))
    + format_shape("substroke", "c", "point", "45")
    + format_shape("SubStroke", "b", "Point", "23")
    + format_shape("substroke", "a", "point", "01")
    + format_shape("Stroke", "late", "substroke", "c")
    + format_shape("stroke", "early", "substroke", "ba")
    + format_shape("Wire", "w", "substroke", "ab")
    + format_shape("Resistor", "r", "substroke", "cb")
)


def test_strokes_are_sorted_by_time_and_the_last_label_takes_precedence(read_content):
    (sketch,) = read_content("a.xml", f"<sketch>{MIT_BODY}</sketch>")
    assert [stroke.t.tolist() for stroke in sketch.strokes] == [[0, 10, 20, 30], [40, 50]]
    assert list_labels(sketch) == [("Wire", [(0, 0, 2)]), ("Resistor", [(0, 2, 4), (1, 0, 2)])]


def test_stroke_can_list_its_points_directly(read_content):
    body = MIT_BODY[: MIT_BODY.index("<shape")] + format_shape("stroke", "s", "point", "012345")
    body += format_shape("substroke", "u", "point", "234") + format_shape(
        "Wire", "w", "substroke", "u"
    )
    (sketch,) = read_content("a.xml", f"<sketch>{body}</sketch>")
    assert list_labels(sketch) == [("Wire", [(0, 2, 5)])]


def test_dangling_reference_error_names_the_shape(read_content):
    with pytest.raises(InkError, match="shape 'x' refers to 'z'"):
        read_content(
            "a.xml", f"<sketch>{MIT_BODY}{format_shape('Wire', 'x', 'substroke', 'z')}</sketch>"
        )


def test_unknown_root_element_is_rejected(read_content):
    with pytest.raises(InkError, match="root element is 'html'"):
        read_content("a.xml", "<html/>")
