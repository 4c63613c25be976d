"""The Xournal++ reader."""

import gzip
import io
import zipfile

import pytest
from ink_examples import list_points

from sketchpgm.errors import NoInkError

NOTEBOOK = b"""<xournal><page><layer>
<stroke tool="pen" width="2 0.4">1 2 3 4</stroke><stroke tool="highlighter">0 0 9 9</stroke>
</layer><layer><stroke tool="eraser">0 0 9 9</stroke><stroke tool="pen">5,5 6 7 8</stroke></layer>
</page><page><layer><text>typed</text></layer></page>
<page><layer><stroke tool="pen">0 0 1 1</stroke></layer></page></xournal>"""


def compress_zip(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("content.xml", content)
    return file.getvalue()


@pytest.mark.parametrize("compress", [bytes, gzip.compress, compress_zip])
def test_each_page_with_pen_strokes_is_a_sketch(read_content, compress):
    first, third = read_content("notes.xopp", compress(NOTEBOOK))
    assert (first.id, third.id) == ("notes-1", "notes-3")
    assert list_points(first) == [[(1, 2), (3, 4)], [(5.5, 6), (7, 8)]]


def test_whiteout_cuts_only_earlier_ink(read_content):
    (sketch,) = read_content(
        "a.xopp",
        '<xournal><page><layer><stroke width="2 1">0 0 100 0</stroke><stroke>48 5 52 5</stroke>'
        '<stroke tool="eraser" width="20">50 -30 50 30</stroke><stroke>50 1 50 2</stroke>'
        '<text x="3" y="4" size="10">R1</text></layer></page></xournal>',
    )
    left, right, later = sketch.strokes
    assert [*left.x, *right.x] == pytest.approx([0, 40, 60, 100], abs=3)
    assert right.metadata == {"pressure": [0.5, 0.5], "width": 2}
    assert later.y.tolist() == [1, 2]
    assert sketch.typed_texts[0][:3] == ("R1", 3, 4)


def test_notebook_without_strokes_raises_no_ink_error(read_content):
    with pytest.raises(NoInkError, match=r"a\.xoj: no ink"):
        read_content("a.xoj", "<xournal><page><layer/></page></xournal>")
