"""Recovery of the pen's strokes from the paper, pieces and outlines of an SVG export."""

import shutil
import subprocess

import numpy as np
import pytest
from ink_examples import list_points

from sketchpgm import read

PEN_PATH = '<path d="M20 20 30 25 40 20" fill="none" stroke="black"/>'
PEN_POINTS = [[(20, 20), (30, 25), (40, 20)]]
PARAMETERS = np.linspace(0, 1, 200)
CURVES = {
    "line": 20 + 50j + 100 * PARAMETERS,
    "wave": 20 + 80j + 150 * PARAMETERS + 20j * np.sin(12 * PARAMETERS),
    "loop": 40 + 90j + 90 * PARAMETERS + 30 * np.exp(9j * PARAMETERS),
}


@pytest.fixture
def read_page(read_content):
    def read_body(body):
        return read_content("a.svg", f'<svg width="200" height="200">{body}</svg>')[0]

    return read_body


def format_polygon(points):
    return "M" + " ".join(f"{point.real:.4f} {point.imag:.4f}" for point in points) + "Z"


def build_outline(curve, radii):
    """Return the outline that a round pen leaves along `curve`."""
    tangents = np.gradient(curve)
    normals = 1j * radii * tangents / np.abs(tangents)
    cap = np.exp(-1j * np.linspace(0, np.pi, 9))
    left, right = curve + normals, (curve - normals)[::-1]
    return np.concatenate([left, curve[-1] + normals[-1] * cap, right, curve[0] - normals[0] * cap])


def compute_distance(strokes, curve):
    """Return the Hausdorff distance between `strokes` and the densely sampled `curve`."""
    points = np.concatenate(
        [
            np.interp(np.linspace(0, len(item) - 1, 500), range(len(item)), item.x + 1j * item.y)
            for item in strokes
        ]
    )
    distances = np.abs(points[:, None] - curve)
    return max(distances.min(axis=0).max(), distances.min(axis=1).max())


@pytest.mark.parametrize(
    "paper",
    [
        '<path d="M0 0 H200 V200 H0 Z" fill="ivory"/>',
        '<path d="M30 0 V200" stroke="pink"/>',
        "".join(
            f'<line x1="9" x2="191" y1="{y}" y2="{y}" stroke="gray"/>' for y in range(0, 99, 9)
        ),
        "".join(f'<circle cx="{i % 8}0" cy="{i // 8}0" r="0.5" fill="gray"/>' for i in range(64)),
        '<g class="ruleline"><path d="M9 9 H50" stroke="blue"/></g>',
    ],
    ids=["sheet", "margin", "lines", "dots", "named"],
)
def test_paper_is_not_ink(read_page, paper):
    assert list_points(read_page(paper + PEN_PATH)) == PEN_POINTS


def test_long_lines_in_the_colour_of_the_pen_are_ink(read_page):
    lines = "".join(f'<path d="M0 {y} H200" stroke="black" stroke-width="2"/>' for y in range(6))
    assert len(read_page(lines + PEN_PATH).strokes) == 7


def test_white_is_ink_on_dark_paper_and_whiteout_on_white_paper(read_page):
    white_path = '<path d="M15 22 H45" stroke="white" stroke-width="14"/>'
    dark_paper = '<rect width="200" height="200" fill="#222"/>'
    assert len(read_page(dark_paper + PEN_PATH + white_path).strokes) == 2
    assert list_points(read_page(PEN_PATH + white_path + PEN_PATH)) == PEN_POINTS


def test_white_pen_is_ink_if_the_paper_is_unknown(read_page):
    assert len(read_page(PEN_PATH + PEN_PATH.replace("black", "white")).strokes) == 2


def test_touching_pieces_are_joined_unless_they_are_whole_strokes(read_page):
    template = '<g fill="none" stroke="red"><path d="M1 1 2 3 4 4"/><path d="M4 4 6 9" {}/></g>'
    assert list_points(read_page(template.format('stroke-width="2"'))) == [
        [(1, 1), (2, 3), (4, 4), (6, 9)]
    ]
    assert len(read_page(template.format("")).strokes) == 2


@pytest.mark.parametrize("name", CURVES)
def test_filled_outline_gives_its_centre_line(read_page, name):
    curve = CURVES[name]
    outline = build_outline(curve, 1.5 + 0.5 * np.sin(7 * PARAMETERS))
    (stroke,) = read_page(f'<path d="{format_polygon(outline)}"/>').strokes
    assert compute_distance([stroke], curve) < 1
    assert abs(complex(stroke.x[0], stroke.y[0]) - curve[0]) < 1


def test_filled_ring_and_branches_give_their_centre_lines(read_page):
    circle = np.exp(2j * np.pi * PARAMETERS)
    ring = format_polygon(90 + 90j + 42 * circle) + format_polygon(90 + 90j + 38 * circle)
    (stroke,) = read_page(f'<path fill-rule="evenodd" d="{ring}"/>').strokes
    assert compute_distance([stroke], 90 + 90j + 40 * circle) < 2
    strokes = read_page('<path d="M10 8 H110 V12 H62 V70 H58 V12 H10 Z"/>').strokes
    expected = np.append(10 + 10j + 100 * PARAMETERS, 60 + 10j + 60j * PARAMETERS)
    assert compute_distance(strokes, expected) < 4


def test_chain_of_filled_segments_is_one_stroke_and_a_disc_is_a_dot(read_page):
    curve = CURVES["wave"]
    discs = "".join(f'<circle cx="{point.real}" cy="{point.imag}" r="2"/>' for point in curve)
    assert compute_distance(strokes := read_page(discs).strokes, curve) < 2
    assert len(strokes) == 1
    line = format_polygon(build_outline(CURVES["line"], 2))
    sketch = read_page(f'<path d="{line}"/><circle cx="9" cy="7" r="2"/>')
    assert list_points(sketch)[1] == [(9, 7)]


def test_text_is_typed_text(read_page):
    text = '<text x="50" y="40" font-size="10" text-anchor="middle">R<tspan>1</tspan></text>'
    (typed_text,) = read_page(f'<g transform="translate(5)">{text}</g>{PEN_PATH}').typed_texts
    assert (typed_text.text, typed_text.x + typed_text.width / 2, typed_text.y) == ("R1", 55, 30)


@pytest.mark.skipif(not shutil.which("xournalpp"), reason="Xournal++ is not installed")
@pytest.mark.parametrize("ruling", ["lined", "graph", "dotted", "staves", "isodotted", "isograph"])
def test_xournal_export_has_the_strokes_of_the_notebook(tmp_path, ruling):
    strokes = ""
    for name, width in (("wave", "1.4"), ("loop", "1.4" + " 1.1 1.2 1.2 1.3" * 49 + " 1 1 1")):
        points = " ".join(f"{point.real} {point.imag}" for point in CURVES[name])
        strokes += f'<stroke tool="pen" color="#000000ff" width="{width}">{points}</stroke>'
    (tmp_path / "a.xopp").write_text(
        '<xournal creator="test" fileversion="4"><page width="400" height="500">'
        f'<background type="solid" color="#ffffffff" style="{ruling}"/><layer>{strokes}'
        '<stroke tool="highlighter" color="#ffff007f" width="9">0 9 99 9</stroke>'
        '<text font="Sans" size="12" x="9" y="200" color="#000000ff">R1</text>'
        "</layer></page></xournal>"
    )
    subprocess.run(["xournalpp", "a.xopp", "-i", "a.svg"], cwd=tmp_path, check=True)
    wave, loop = read(tmp_path / "a.svg")[0].strokes
    pixels_per_point = 4 / 3
    assert compute_distance([wave], pixels_per_point * CURVES["wave"]) < 1.5
    assert compute_distance([loop], pixels_per_point * CURVES["loop"]) < 1.5
