"""Rendering of sketches: in notebooks, on matplotlib axes and to image files."""

import re
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from ink_examples import make_example_sketch
from matplotlib.colors import to_hex, to_rgb, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.image import imread

from sketchpgm import read, write
from sketchpgm.errors import InkError, LimitError
from sketchpgm.ink import Sketch, Stroke
from sketchpgm.viz.palette import PALETTE, UNLABELLED_COLOUR, WIRE_COLOUR, class_colours
from sketchpgm.viz.rendering import save_images
from sketchpgm.viz.sketch import plot_sketch

MARKUP = "<script>&$\\oops{$"


def list_svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_notebook_display_has_literal_labels_and_stroke_numbers():
    sketch = make_example_sketch(MARKUP, MARKUP)
    texts = list_svg_texts(sketch._repr_svg_())
    assert {MARKUP, f"{MARKUP} 75%", "0", "1", "2", "dashed box: interspersed"} <= set(texts)
    assert "<script" not in sketch._repr_html_()


def test_plot_sketch_does_not_parse_labels_as_math_text():
    ax = plot_sketch(make_example_sketch(MARKUP, MARKUP), Figure().subplots())
    ax.figure.draw_without_rendering()  # Raises if MARKUP is parsed as math text.
    assert ax.get_title() == MARKUP
    assert f"{MARKUP} 75%" in [text.get_text() for text in ax.texts]
    assert ax.yaxis_inverted()


def test_plot_sketch_draws_each_part_in_its_class_colour_and_boxes_interspersed_objects():
    colours = {"wire": "#0000ff", "resistor": "#ff0000", "and gate": "#00ff00"}
    ax = plot_sketch(make_example_sketch(), Figure().subplots(), colours=colours)
    ink, boxes = ax.collections
    polylines = [
        (to_hex(colour), segment[:, 0].tolist())
        for colour, segment in zip(ink.get_colors(), ink.get_segments(), strict=True)
    ]
    # The first three are the whole strokes. Each part extends to the point after its last.
    assert polylines[3:] == [
        ("#0000ff", [0.5, 5, 9]),
        ("#ff0000", [9, 1400.25]),
        ("#ff0000", [5, 6]),
        ("#00ff00", [1, 2, 3]),
    ]
    (box,) = boxes.get_paths()
    assert box.contains_points([(9, 4), (1400.25, 0), (5, 5), (6, 6)]).all()
    legend_labels = [text.get_text() for text in ax.get_legend().texts]
    assert legend_labels == ["and gate", "resistor", "wire", "interspersed"]


def test_png_contains_each_class_colour(tmp_path):
    sketch = make_example_sketch()
    sketch.strokes[1] = Stroke([200, 900, 950], [300, 300, 500])
    write(sketch, tmp_path / "a.png")
    pixels_above_legend = imread(tmp_path / "a.png")[:700]
    for colour in to_rgba_array(list(class_colours(["resistor", "and gate"]).values())):
        assert (np.abs(pixels_above_legend - colour).max(axis=2) < 0.01).sum() > 100


def list_pdf_stroke_colours(pdf):
    """Return the set of RGB stroke colours of each page, in page order."""
    pages = []
    for stream in re.findall(rb"stream\n(x.*?)\nendstream", pdf, re.DOTALL):
        operands = re.findall(rb"([\d.]+)\s([\d.]+)\s([\d.]+)\sRG", zlib.decompress(stream))
        if operands:
            pages.append({to_hex([float(channel) for channel in rgb]) for rgb in operands})
    return pages


def test_pdf_has_one_page_per_sketch_with_consistent_class_colours(tmp_path):
    write([make_example_sketch("1"), make_example_sketch("2", "电阻")], tmp_path / "a.pdf")
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert b"/Count 2" in pdf
    colours = class_colours(["电阻"], class_colours(["and gate", "resistor"]))
    labels_by_page = [
        {label for label, colour in colours.items() if to_hex(to_rgb(colour)) in page_colours}
        for page_colours in list_pdf_stroke_colours(pdf)
    ]
    assert labels_by_page == [{"and gate", "resistor"}, {"and gate", "电阻"}]


def test_svg_image_reads_back_as_the_original_strokes(tmp_path):
    write(make_example_sketch(), tmp_path / "a.svg")
    assert [len(stroke) for stroke in read(tmp_path / "a.svg")[0].strokes] == [4, 3, 2]


@pytest.fixture
def degenerate_sketches():
    """No strokes, an empty stroke, a point far from the origin, and a vanishingly short line."""
    strokes = [[], [Stroke([], [])], [Stroke([1e30], [1e30])], [Stroke([0, 0], [0, 1e-300])]]
    return [Sketch(sketch_strokes, id=f"s{i}") for i, sketch_strokes in enumerate(strokes)]


@pytest.mark.filterwarnings("error")
def test_svg_of_degenerate_sketches_has_finite_coordinates(tmp_path, degenerate_sketches):
    write(degenerate_sketches, tmp_path / "a.svg")
    svg = (tmp_path / "a.svg").read_text()
    texts = [text for text in list_svg_texts(svg) if not text.startswith("drawing order")]
    assert texts == ["s0", "s1", "s2", "0", "s3", "0"]
    assert not re.search(r"\b(nan|inf)\b", svg)


@pytest.mark.filterwarnings("error")
def test_png_of_degenerate_sketches_has_ink_only_for_nonempty_ones(tmp_path, degenerate_sketches):
    write(degenerate_sketches, tmp_path / "a.png")
    pixels = imread(tmp_path / "a.png")[..., :3]
    panels = [panel for row in np.split(pixels, 2) for panel in np.split(row, 2, axis=1)]
    title_height = 60
    assert all((panel[:title_height] < 1).any() for panel in panels)
    assert [(panel[title_height:] < 1).any() for panel in panels] == [False, False, True, True]


def test_too_many_sketches_for_one_image_are_rejected(tmp_path):
    with pytest.raises(LimitError, match="a PDF or a directory"):
        write([Sketch([]) for _ in range(101)], tmp_path / "a.png")


def test_save_images_writes_each_sketch_to_the_file_named_after_it(tmp_path):
    sketches = [make_example_sketch("a/b", "diode"), make_example_sketch("a b", "battery")]
    paths = save_images(sketches, tmp_path, ".svg")
    assert [path.name for path in paths] == ["a_b.svg", "a_b-2.svg"]
    first_texts, second_texts = (set(list_svg_texts(path.read_text())) for path in paths)
    assert first_texts - second_texts == {"a/b", "■ diode", "diode 75%"}
    assert second_texts - first_texts == {"a b", "■ battery", "battery 75%"}


def test_unsafe_ids_give_distinct_paths_inside_the_output_directory(tmp_path):
    ids = ["../a", str(tmp_path / "a"), "a", "A", "a-2", "..", "", "CON", "a\\b", "a/b", "\0"]
    ids += ["é" * 300, "é" * 301]
    output_directory = tmp_path / "images"
    paths = save_images([Sketch([], id=sketch_id) for sketch_id in ids], output_directory, ".svg")
    assert len({path.name.casefold() for path in paths}) == len(ids)
    assert set(tmp_path.rglob("*")) == {output_directory, *paths}
    assert {path.parent for path in paths} == {output_directory}


def test_save_images_does_not_overwrite_an_input(tmp_path):
    (tmp_path / "a.svg").write_text('<svg><line x2="1"/></svg>')
    with pytest.raises(InkError, match="overwrite an input"):
        save_images(read(tmp_path), tmp_path, ".svg", inputs=[tmp_path])
    assert (tmp_path / "a.svg").read_text() == '<svg><line x2="1"/></svg>'


# Simulation matrices for linear RGB, from Machado, Oliveira and Fernandes (2009).
COLOUR_VISION_MATRICES = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
RGB_TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])


@pytest.mark.parametrize("vision", COLOUR_VISION_MATRICES)
def test_palette_colours_are_distinguishable_with_colour_blindness(vision):
    rgb = to_rgba_array([*PALETTE, WIRE_COLOUR, UNLABELLED_COLOUR])[:, :3]
    linear = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    x, y, z = np.cbrt(RGB_TO_XYZ @ (COLOUR_VISION_MATRICES[vision] @ linear.T).clip(0, 1))
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    distances = np.linalg.norm(lab[:, None] - lab, axis=2)
    assert distances[np.triu_indices(len(lab), 1)].min() > 15
