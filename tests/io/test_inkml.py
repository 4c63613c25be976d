"""The InkML reader."""

import pytest
from ink_examples import list_labels, list_points

from sketchpgm.errors import InkError


@pytest.fixture
def read_inkml(read_content):
    def read_body(body):
        (sketch,) = read_content("a.xml", f'<ink xmlns="http://www.w3.org/2003/InkML">{body}</ink>')
        return sketch

    return read_body


def format_channels(*channels):
    elements = "".join(f"<channel name={channel}/>" for channel in channels)
    return f"<traceFormat>{elements}</traceFormat>"


def format_group(label, body):
    return f'<traceGroup><annotation type="truth">{label}</annotation>{body}</traceGroup>'


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        (
            """1125 18432,'23'43,"7"-8,3-5""",
            [(1125, 18432), (1148, 18475), (1178, 18510), (1211, 18540)],
        ),
        ("0-1347,.5.5", [(0, -1347), (0.5, 0.5)]),
        ("1 1,'1 5,2 6,!0 7", [(1, 1), (2, 5), (4, 6), (0, 7)]),
        ("1 1,'2'3,* *", [(1, 1), (3, 4), (5, 7)]),
        ('10 10,"1"2,1 2', [(10, 10), (11, 12), (13, 16)]),
        ("#A #10, 1e2\n\t3,", [(10, 16), (100, 3)]),
    ],
)
def test_values_are_decoded(read_inkml, trace, expected):
    assert list_points(read_inkml(f"<trace>{trace}</trace>")) == [expected]


def test_channels_are_defined_per_context(read_inkml):
    timed_format = format_channels('"T" units="s"', '"Y"', '"X"')
    sketch = read_inkml(
        f'<definitions><context xml:id="timed">{timed_format}</context></definitions>'
        + '<trace>1 2</trace><traceGroup contextRef="#timed"><trace>0.5 4 3</trace></traceGroup>'
        + format_channels('"F"', '"X"', '"Y" orientation="-ve"')
        + "<trace>99 5 6</trace>"
    )
    assert list_points(sketch) == [[(1, 2)], [(3, 4)], [(5, -6)]]
    assert [stroke.t is None for stroke in sketch.strokes] == [True, False, True]
    assert sketch.strokes[1].t.tolist() == [500]


def test_intermittent_channels_are_optional(read_inkml):
    sketch = read_inkml(
        '<traceFormat><channel name="X"/><channel name="Y"/><intermittentChannels>'
        '<channel name="B1"/><channel name="B2"/></intermittentChannels></traceFormat>'
        "<trace>1 2 T F, 3 4, 5 6 ? T</trace>"
    )
    assert list_points(sketch) == [[(1, 2), (3, 4), (5, 6)]]


def test_resolutions_and_units_are_applied(read_inkml):
    sketch = read_inkml(
        "<context><inkSource>"
        + format_channels('"X" units="cm"', '"Y" units="in"')
        + "<channelProperties>"
        '<channelProperty channel="X" name="resolution" value="100" units="1/cm"/>'
        '<channelProperty channel="Y" name="resolution" value="500" units="1/in"/>'
        "</channelProperties></inkSource></context><trace>254 500</trace>"
    )
    assert list_points(sketch) == [[(2.54, 2.54)]]


def test_time_offsets_determine_stroke_order_and_timestamps(read_inkml):
    sketch = read_inkml(
        format_channels('"X"', '"Y"', '"T"')
        + "<trace>1 1 0</trace>"
        + format_group("late", '<trace timeOffset="900">3 3 5</trace>')
        + '<trace timeOffset="400">2 2 0</trace>'
    )
    assert list_points(sketch) == [[(1, 1)], [(2, 2)], [(3, 3)]]
    assert [stroke.t[0] for stroke in sketch.strokes] == [0, 400, 905]
    assert list_labels(sketch) == [("late", [(2, 0, 1)])]


def test_time_offset_is_ignored_with_respect_to(read_inkml):
    channels = format_channels('"X"', '"Y"', '"T" respectTo="#start"')
    assert read_inkml(channels + '<trace timeOffset="900">3 3 905</trace>').strokes[0].t[0] == 905


def test_pen_up_traces_are_dropped_and_continuations_are_joined(read_inkml):
    sketch = read_inkml(
        '<trace xml:id="a" continuation="begin">1 1</trace><trace type="penUp">9 9</trace>'
        '<trace continuation="end" priorRef="#a">2 2</trace>'
    )
    assert list_points(sketch) == [[(1, 1), (2, 2)]]


def test_labels_cover_traces_and_parts_of_traces(read_inkml):
    sketch = read_inkml(
        '<annotation type="writer">w7</annotation>'
        '<trace id="0">0 0, 1 0, 2 0, 3 0</trace><trace xml:id="a b">5 5, 6 6</trace>'
        + format_group(
            "Segmentation",
            format_group("wire", '<traceView traceDataRef="0" to="2"/>')
            + format_group(
                "电阻", '<traceView traceDataRef="#0" from="3"/><traceView traceDataRef="a b"/>'
            ),
        )
    )
    assert list_labels(sketch) == [("wire", [(0, 0, 2)]), ("电阻", [(0, 2, 4), (1, 0, 2)])]
    assert sketch.writer == "w7"


def test_view_can_index_into_a_group(read_inkml):
    sketch = read_inkml(
        '<traceGroup xml:id="g"><trace>0 0, 1 1, 2 2</trace><trace>3 3, 4 4</trace></traceGroup>'
        + format_group("a", '<traceView traceDataRef="#g" from="1:2" to="2:1"/>')
    )
    assert list_labels(sketch) == [("a", [(0, 1, 3), (1, 0, 1)])]


def test_trace_in_definitions_is_read_only_if_a_view_refers_to_it(read_inkml):
    sketch = read_inkml(
        '<definitions><trace xml:id="a">1 1</trace><trace xml:id="b">2 2</trace></definitions>'
        '<traceView traceDataRef="#b"/>'
    )
    assert list_points(sketch) == [[(2, 2)]]


@pytest.mark.parametrize(
    ("channel", "trace"),
    [
        ('<channel name="S"/>', "1 1 T, 2 2 T, 3 3 F, 4 4 T"),
        ('<channel name="F"/>', "1 1 9, 2 2 9, 3 3 0, 4 4 9"),
        (
            '<intermittentChannels><channel name="S"/></intermittentChannels>',
            "1 1 T, 2 2, 3 3 F, 3 4, 4 4 T",
        ),
    ],
)
def test_lifted_pen_splits_a_trace_and_its_label(read_inkml, channel, trace):
    sketch = read_inkml(
        f'<traceFormat><channel name="X"/><channel name="Y"/>{channel}</traceFormat>'
        + format_group("a", f'<trace type="indeterminate">{trace}</trace>')
    )
    assert list_points(sketch) == [[(1, 1), (2, 2)], [(4, 4)]]
    assert list_labels(sketch) == [("a", [(0, 0, 2), (1, 0, 1)])]


def test_intermittent_times_are_interpolated(read_inkml):
    sketch = read_inkml(
        '<traceFormat><channel name="X"/><channel name="Y"/><intermittentChannels>'
        '<channel name="T"/></intermittentChannels></traceFormat><trace>0 0 4, 1 1, 2 2 8</trace>'
    )
    assert sketch.strokes[0].t.tolist() == [4, 6, 8]


def test_times_count_from_their_timestamp_or_their_continuation(read_inkml):
    sketch = read_inkml(
        '<timestamp xml:id="p" time="7000"/><timestamp xml:id="q" time="9000"/>'
        + "".join(
            format_channels('"X"', '"Y"', f'"T" respectTo="#{name}"') + "<trace>0 0 5</trace>"
            for name in "pq"
        )
        + '<context timestampRef="#q">'
        + format_channels('"X"', '"Y"', '"T"')
        + '</context><trace id="a" continuation="begin" timeOffset="100">0 0 1</trace>'
        + '<trace continuation="end" priorRef="a" timeOffset="200">0 0 1</trace>'
    )
    assert [stroke.t.tolist() for stroke in sketch.strokes] == [[5], [2005], [2101, 2201]]


def test_view_shows_part_of_a_defined_trace(read_inkml):
    sketch = read_inkml(
        '<definitions><trace xml:id="a">1 1, 2 2, 3 3, 4 4</trace></definitions>'
        '<traceView traceDataRef="#a" to="1"/><traceView traceDataRef="#a" from="3"/>'
    )
    assert list_points(sketch) == [[(1, 1)], [(3, 3), (4, 4)]]


def test_canvas_transform_is_applied(read_inkml):
    sketch = read_inkml(
        '<definitions><canvasTransform xml:id="t"><mapping type="affine">'
        "<affine>0 -1 100, 2 0 0</affine></mapping></canvasTransform></definitions>"
        '<trace>3 4</trace><context canvasTransformRef="#t"/><trace>3 4</trace>'
    )
    assert list_points(sketch) == [[(3, 4)], [(96, 6)]]


def test_brushes_give_colours_and_exclude_highlighters(read_inkml):
    sketch = read_inkml(
        '<definitions><brush xml:id="h"><brushProperty name="rasterOp" value="maskPen"/></brush>'
        '<brush xml:id="derived" brushRef="#h"/>'
        '<brush xml:id="p"><brushProperty name="color" value="#FF0000"/></brush></definitions>'
        + format_channels('"X"', '"Y"', '"F" max="200"')
        + '<traceGroup brushRef="#derived"><trace>0 0 1</trace>'
        '<trace brushRef="#p">1 1 50</trace></traceGroup>'
    )
    assert [stroke.metadata for stroke in sketch.strokes] == [
        {"color": "#FF0000", "pressure": [0.25]}
    ]


def test_transcription_is_the_text_of_an_object(read_inkml):
    (ink_object,) = read_inkml(
        '<traceGroup><annotation type="transcription">R1</annotation><trace>0 0</trace>'
        "</traceGroup>"
    ).objects
    assert (ink_object.label, ink_object.text) == ("text", "R1")


def test_view_of_an_absent_trace_is_ignored_with_a_warning(read_inkml):
    views = [format_group(name, f'<traceView traceDataRef="{name}"/>') for name in "ba"]
    with pytest.warns(UserWarning, match="not in the file: .'b'"):
        sketch = read_inkml('<trace id="a">0 0</trace>' + "".join(views))
    assert list_labels(sketch) == [("a", [(0, 0, 1)])]


def test_flowchart_markup_gives_relations_and_text(read_inkml):
    groups = [
        format_group(label, f'<trace>0 0</trace><annotationXML href="{label}_1"/>')
        for label in ("text", "arrow", "data", "process")
    ]
    text, arrow, *_ = read_inkml(
        '<annotationXML><flowchart><node xml:id="data_1"/>'
        '<node xml:id="process_1"><text xml:id="text_1"> i=0\n n=1 </text></node>'
        '<arrow xml:id="arrow_1" source="process_1" target="data_1"/></flowchart></annotationXML>'
        + format_group("all", "".join(groups))
    ).objects
    assert (text.text, text.attached_to, arrow.source, arrow.target) == ("i=0 n=1", 3, 3, 2)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<trace>1 2, 3</trace>", "trace 0: point 1: 1 values for 2 channels"),
        ("<trace>1 2, nan 3</trace>", "point 1: x is nan"),
        ("<trace>1 2, 3 four</trace>", "trace 0: point 1: '3 four'"),
        ('<trace contextRef="other.xml#c">1 2</trace>', "matches no id in the file"),
        (
            '<trace id="a">1 2</trace>' + format_group("a", '<traceView traceDataRef="a" to="2"/>'),
            "out of range",
        ),
    ],
)
def test_errors_name_the_location(read_inkml, body, message):
    with pytest.raises(InkError, match=f"a.xml: .*{message}"):
        read_inkml(body)
