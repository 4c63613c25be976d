"""Files written by other programs. They are not redistributable, so these tests may skip."""

from pathlib import Path

import numpy as np
import pytest

from sketchpgm import read, write
from sketchpgm.datasets.corpora import conversion
from sketchpgm.errors import NoInkError

SHARED = Path(__file__).parents[3] / "shared"
FORMATS = SHARED / "formats"
CONVERTERS = {
    "analog": conversion.convert_analog_corpus,
    "logic": conversion.convert_logic_corpus,
    "flowcharts": conversion.convert_flowcharts_corpus,
}
pytestmark = pytest.mark.skipif(not FORMATS.is_dir(), reason="the sample files are absent")


@pytest.mark.parametrize(
    ("name", "stroke_counts", "point_count"),
    [
        ("office.xml", [13], 623),
        ("onenote.xml", [6], 281),
        ("word.xml", [1], 237),
        ("strokes.xopp", [10], None),  # Whiteout cuts one of the 7 pen strokes into 4.
        ("zipped.xopp", [1], None),
        ("quickdraw.ndjson", [5, 3, 8], None),
        ("smartpen.svg", [3], None),
    ],
)
def test_stroke_and_point_counts(name, stroke_counts, point_count):
    sketches = read(FORMATS / name)
    assert [len(sketch.strokes) for sketch in sketches] == stroke_counts
    assert point_count in (None, sketches[0].n_points)


def test_office_ink_has_the_size_that_office_recorded():
    strokes = read(FORMATS / "office.xml")[0].strokes[:2]
    width = np.ptp(np.concatenate([stroke.x for stroke in strokes]))
    height = np.ptp(np.concatenate([stroke.y for stroke in strokes]))
    # The first word's rotatedBoundingBox, divided by the resolution of each channel.
    assert (width, height) == pytest.approx((3611 / 3971.76, 1803 / 5295.25), rel=0.01)


def test_notebook_without_strokes_raises_no_ink_error():
    with pytest.raises(NoInkError):
        read(FORMATS / "empty.xoj")


@pytest.mark.parametrize(
    ("corpus", "sketch_id", "names"),
    [
        (
            "analog",
            "analog-w05-01",
            {"analog-labeled.xml": "a-circuit1-1-labeled.xml", "analog.drs": "a-circuit1-1.drs"},
        ),
        ("logic", "logic-w15-01", {"logic.labeled.xml": "1_COPY1_P.labeled.xml"}),
        ("flowcharts", "writer1_4", {"flowchart.inkml": "writer1_4.inkml"}),
    ],
)
def test_conversion_gives_the_published_sketch(tmp_path, corpus, sketch_id, names):
    for name, published_name in names.items():
        (tmp_path / published_name).write_bytes((FORMATS / name).read_bytes())
    (tmp_path / "listInkML_Train.txt").write_text("writer1_4.inkml\n")
    (sketch,) = CONVERTERS[corpus](*[tmp_path] * len(names))
    published = read(SHARED / "data" / f"{corpus}.jsonl.gz")
    (expected,) = [candidate for candidate in published if candidate.id == sketch_id]
    assert (sketch.strokes, sketch.objects) == (expected.strokes, expected.objects)
    assert sketch.metadata.keys() == expected.metadata.keys()


@pytest.mark.parametrize("name", ["a.inkml", "a.csv"])
def test_real_sketches_round_trip(tmp_path, name):
    sketches = read(SHARED / "data" / "analog.jsonl.gz")[::8]
    write(sketches, tmp_path / name)
    assert read(tmp_path / name) == sketches
