"""The SVG reader."""

import numpy as np
import pytest
from ink_examples import list_points

from sketchpgm.errors import InkError

LINE_PATH = '<path d="M0 0 L1 2"/>'


@pytest.fixture
def read_svg(read_content):
    def read_body(body, root_attributes=""):
        namespaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
        return read_content("a.svg", f"<svg {namespaces} {root_attributes}>{body}</svg>")[0]

    return read_body


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('<path d="m1 1 2 0 v2 z M7 7 H9"/>', [[(1, 1), (3, 1), (3, 3), (1, 1)], [(7, 7), (9, 7)]]),
        ('<path d="M3 4"/>', [[(3, 4)]]),
        ('<polyline points="1,2 3,4"/><line x2="5" y2="6"/>', [[(1, 2), (3, 4)], [(0, 0), (5, 6)]]),
        ('<polygon points="0,0 2,0 0,2"/>', [[(0, 0), (2, 0), (0, 2), (0, 0)]]),
        ('<rect width="2" height="1"/>', [[(0, 0), (2, 0), (2, 1), (0, 1), (0, 0)]]),
        (
            f'<g transform="translate(10 0)"><g transform="rotate(90)">{LINE_PATH}</g></g>',
            [[(10, 0), (8, 1)]],
        ),
        (f'<defs><g id="a">{LINE_PATH}</g></defs><use xlink:href="#a" x="5"/>', [[(5, 0), (6, 2)]]),
        (f'<symbol id="a">{LINE_PATH}</symbol><use href="#a" y="5"/>', [[(0, 5), (1, 7)]]),
        (
            f'<symbol id="a" viewBox="0 0 2 2">{LINE_PATH}</symbol>'
            '<use href="#a" x="1" width="40" height="20"/>',
            [[(11, 0), (21, 20)]],
        ),
        (f'<svg x="3" y="4">{LINE_PATH}</svg>{LINE_PATH}', [[(3, 4), (4, 6)], [(0, 0), (1, 2)]]),
        (
            '<path d="M0 0 L4 2" style="transform: scale(2); transform-origin: center; '
            'transform-box: fill-box"/>',
            [[(-2, -1), (6, 3)]],
        ),
        ('<line x2="1" transform="rotate(180)" transform-origin="5 1"/>', [[(10, 2), (9, 2)]]),
        (f'<switch><foreignObject/>{LINE_PATH}<line x2="9"/></switch>', [[(0, 0), (1, 2)]]),
    ],
)
def test_svg_shapes_and_transforms(read_svg, body, expected):
    assert list_points(read_svg(body)) == expected


@pytest.mark.parametrize(
    "ignored_markup",
    [
        f"<!-- {LINE_PATH} -->",
        f"<defs>{LINE_PATH}</defs><clipPath>{LINE_PATH}</clipPath><marker>{LINE_PATH}</marker>",
        f'<g style="display:none">{LINE_PATH}</g><g visibility="hidden">{LINE_PATH}</g>',
        '<style>.off {display: none}</style><path class="off" d="M5 5 L6 6"/>',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="1">R1</text><image href="photo.png"/><use href="other.svg#a"/>',
        "<style>g > line {display: none !important}</style>"
        '<g><line x2="9" stroke="red" style="display: inline"/></g>',
        '<g opacity="0"><line x2="9" stroke="red" opacity="1"/></g>',
        '<g fill="none"><line x2="9"/><line x2="9" stroke="red" stroke-width="0"/></g>',
        '<line x2="9" fill="none" stroke="rgba(0, 0, 0, 0)"/>',
        '<defs><path id="g" d="M0 0 4 0 2 6z"/></defs><use href="#g"/>',
        '<line x2="90" stroke="yellow" stroke-width="12" stroke-opacity="0.4"/>',
        '<path d=""/><sodipodi:namedview inkscape:zoom="2"/>',
    ],
)
def test_non_ink_elements_are_ignored(read_svg, ignored_markup):
    assert list_points(read_svg(ignored_markup + LINE_PATH)) == [[(0, 0), (1, 2)]]


@pytest.mark.parametrize(
    "root_attributes",
    [
        'width="210mm" height="297mm" viewBox="0 0 210 297"',
        'width="100%" height="100%" viewBox="0 0 40 30"',
        'viewBox="-5 -5 40 30"',
        'width="20em" height="10em" viewBox="0 0 40 20"',
    ],
)
def test_aspect_ratio_is_preserved_for_any_viewport(read_svg, root_attributes):
    (stroke,) = read_svg('<circle cx="9" cy="9" r="5"/>', root_attributes).strokes
    radii = np.hypot(stroke.x - stroke.x[1:].mean(), stroke.y - stroke.y[1:].mean())
    assert radii.min() > 0
    assert radii.max() / radii.min() < 1.001


def test_curve_samples_satisfy_the_curve_equation(read_svg):
    (stroke,) = read_svg('<path d="M0 0 Q1 0 2 4"/>').strokes
    assert len(stroke) > 8
    assert stroke.y == pytest.approx(stroke.x**2)


def test_image_only_svg_is_rejected(read_svg):
    with pytest.raises(InkError, match="pen strokes are required"):
        read_svg('<image href="data:image/png;base64,AAAA"/>')
