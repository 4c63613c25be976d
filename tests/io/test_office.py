"""The reader of Word and PowerPoint files."""

import io
import zipfile

import pytest
from ink_examples import list_points

CENTIMETRE = 360_000
INK = "<ink><trace>500 500, 700 600</trace></ink>"
HIGHLIGHTED_INK = (
    '<ink><definitions><brush id="h"><brushProperty name="rasterOp" value="maskPen"/></brush>'
    '</definitions><trace brushRef="#h">0 0, 1 1</trace><trace>1 1, 2 2</trace></ink>'
)


def build_archive(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def format_relationships(**targets):
    items = "".join(
        f'<Relationship Id="{key}" Target="{value}"/>' for key, value in targets.items()
    )
    return f"<Relationships>{items}</Relationships>"


def format_frame(x, y, width, height, attributes="", children=""):
    return (
        f'<a:xfrm {attributes}><a:off x="{x * CENTIMETRE}" y="{y * CENTIMETRE}"/>'
        f'<a:ext cx="{width * CENTIMETRE}" cy="{height * CENTIMETRE}"/>{children}</a:xfrm>'
    )


def format_anchor(x, y, reference="paragraph"):
    return (
        f'<w:r><wp:anchor><wp:positionH relativeFrom="column"><wp:posOffset>{x * CENTIMETRE}'
        f'</wp:posOffset></wp:positionH><wp:positionV relativeFrom="{reference}"><wp:posOffset>'
        f"{y * CENTIMETRE}</wp:posOffset></wp:positionV>"
        f'<wp:extent cx="{2 * CENTIMETRE}" cy="{CENTIMETRE}"/>'
        '<w14:contentPart r:id="ink"/></wp:anchor></w:r>'
    )


@pytest.fixture
def read_word(read_content):
    def read_body(body):
        members = {
            "word/document.xml": f"<w:document><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": format_relationships(ink="ink/ink1.xml"),
            "word/ink/ink1.xml": INK,
            "word/styles.xml": "<w:styles><w:docDefaults><w:pPrDefault><w:pPr><w:spacing "
            'w:after="480" w:line="960" w:lineRule="exact"/></w:pPr></w:pPrDefault>'
            "</w:docDefaults></w:styles>",
        }
        return read_content("a.docx", build_archive(members))

    return read_body


def test_word_ink_is_placed_by_its_anchor_and_split_by_page(read_word):
    first, second = read_word(
        f'<w:p>{format_anchor(1, 2)}{format_anchor(5, 3, "page")}<w:r><w:br w:type="page"/></w:r>'
        f"</w:p><w:p>{format_anchor(0, 0, 'margin')}</w:p>"
    )
    assert list_points(first) == [[(1, 2), (3, 3)], [(5, 0.46), (7, 1.46)]]
    assert (second.id, list_points(second)) == ("a-2", [[(0, 0), (2, 1)]])


def test_word_paragraphs_add_their_height(read_word):
    paragraph = f"<w:p>{format_anchor(0, 0)}</w:p>"
    with pytest.warns(UserWarning, match="anchored to several paragraphs"):
        (sketch,) = read_word(f"{paragraph}<w:p/>{paragraph}")
    # Each paragraph takes 1,440 twips, or one inch.
    assert [stroke.y[0] for stroke in sketch.strokes] == pytest.approx([0, 5.08])


def test_powerpoint_ink_shapes_and_text(read_content):
    group_frame = format_frame(
        10,
        10,
        4,
        4,
        children=f'<a:chOff x="0" y="0"/><a:chExt cx="{2 * CENTIMETRE}" cy="{2 * CENTIMETRE}"/>',
    )
    drawing = (
        f"<p:grpSp><p:grpSpPr>{group_frame}</p:grpSpPr><mc:AlternateContent><mc:Choice>"
        f'<p:contentPart r:id="ink">{format_frame(0, 0, 2, 2)}</p:contentPart></mc:Choice>'
        '<mc:Fallback><p:contentPart r:id="ink"/></mc:Fallback></mc:AlternateContent></p:grpSp>'
        f"<p:cxnSp><p:spPr>{format_frame(1, 1, 4, 2, 'flipV="1"')}"
        '<a:prstGeom prst="bentConnector3"/>'
        '<a:ln><a:tailEnd type="triangle"/></a:ln></p:spPr></p:cxnSp>'
        f"<p:sp><p:spPr>{format_frame(0, 0, 4, 2, 'rot="5400000"')}"
        '<a:prstGeom prst="flowChartDecision"/></p:spPr>'
        '<p:style><a:lnRef idx="2"/></p:style></p:sp>'
        f'<p:sp><p:spPr>{format_frame(6, 7, 2, 1)}<a:prstGeom prst="rect"/></p:spPr>'
        "<p:txBody><a:p><a:r><a:t>x &gt; 0</a:t></a:r></a:p></p:txBody></p:sp>"
    )
    members = {
        "ppt/presentation.xml": '<p:presentation><p:sldIdLst><p:sldId id="7" r:id="empty"/>'
        '<p:sldId id="8" r:id="drawn"/></p:sldIdLst></p:presentation>',
        "ppt/_rels/presentation.xml.rels": format_relationships(
            drawn="slides/slide1.xml", empty="/ppt/slides/slide2.xml"
        ),
        "ppt/slides/slide1.xml": f"<p:sld><p:spTree>{drawing}</p:spTree></p:sld>",
        "ppt/slides/slide2.xml": "<p:sld/>",
        "ppt/slides/_rels/slide1.xml.rels": format_relationships(ink="../ink/ink1.xml"),
        "ppt/ink/ink1.xml": HIGHLIGHTED_INK,
    }
    (sketch,) = read_content("a.pptx", build_archive(members))
    ink, connector, head, diamond = list_points(sketch)
    assert (sketch.id, ink) == ("a-2", [(12, 12), (14, 14)])
    assert (connector, head[1]) == ([(1, 3), (3, 3), (3, 1), (5, 1)], (5, 1))
    assert diamond == [(3, 1), (2, 3), (1, 1), (2, -1), (3, 1)]
    assert [item[:5] for item in sketch.typed_texts] == [("x > 0", 6, 7, 2, 1)]
