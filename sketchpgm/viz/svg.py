"""Rendering of sketches as self-contained SVG, without matplotlib."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.svg_renderer import SVG_OVERLAY_CLASS
from sketchpgm._utils.text import escape_markup, truncate_text
from sketchpgm.ink import Sketch
from sketchpgm.viz.palette import SECONDARY_TEXT_COLOUR, TEXT_COLOUR, assign_sketch_colours
from sketchpgm.viz.scene import (
    FONT_SIZE,
    MAX_LEGEND_ENTRIES,
    Polyline,
    Scene,
    TextLabel,
    build_scene,
    estimate_text_width,
)

_PANEL_WIDTH, _PANEL_HEIGHT = 480.0, 330.0
_LINE_HEIGHT = 1.6 * FONT_SIZE
_PIXELS_PER_POINT = 1.5


def render_svg(
    sketches: Sequence[Sketch], colours: Mapping[str, str] | None = None, *, order: bool = False
) -> str:
    """Render sketches as one SVG document, in vertically stacked panels.

    Parameters
    ----------
    sketches : sequence of Sketch
    colours : mapping of str to str, optional
        Colours by label. Other labels get palette colours.
    order : bool, default False
        Whether to number the strokes of labelled sketches too.

    Returns
    -------
    str
        The document.
    """
    colours = assign_sketch_colours(sketches, colours)
    panels, height = [], 0.0
    for sketch in sketches:
        panel, panel_height = _render_panel(sketch, colours, order)
        panels.append(f'<g transform="translate(0 {height:.0f})">{panel}</g>')
        height += round(panel_height)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_PANEL_WIDTH:.0f} {height:.0f}" '
        f'width="{_PANEL_WIDTH * _PIXELS_PER_POINT:.0f}" height="{height * _PIXELS_PER_POINT:.0f}" '
        'style="background:white;max-width:100%;height:auto" fill="none" '
        'stroke-linecap="round" stroke-linejoin="round" font-family="sans-serif" '
        f'text-anchor="middle">{"".join(panels)}</svg>\n'
    )


def render_sketch_svg(sketch: Sketch) -> str:
    """Render `sketch` with numbered strokes, as Jupyter displays it."""
    return render_svg([sketch], order=True)


def _render_panel(sketch: Sketch, colours: Mapping[str, str], order: bool) -> tuple[str, float]:
    """Return the markup and the height of the panel of one sketch."""
    scene = build_scene(sketch, (_PANEL_WIDTH, _PANEL_HEIGHT), colours, order=order)
    width, height = (scene.bounds[1] - scene.bounds[0]) * scene.scale
    offset = np.array([(_PANEL_WIDTH - width) / 2, _LINE_HEIGHT])
    legend = list(_lay_out_legend(sketch, scene, colours, top=height + 1.5 * _LINE_HEIGHT))

    def transform_points(points: FloatArray) -> FloatArray:
        return (points - scene.bounds[0]) * scene.scale + offset

    def render_lines(lines: list[Polyline]) -> str:
        return "".join(
            _render_polyline(line._replace(points=transform_points(line.points))) for line in lines
        )

    title = TextLabel(
        truncate_text(sketch.id, 80), _PANEL_WIDTH / 2, _LINE_HEIGHT, TEXT_COLOUR, 1.2 * FONT_SIZE
    )
    text_labels = []
    for text_label in scene.text_labels:
        x, y = transform_points(np.array([text_label.x, text_label.y]))
        text_labels.append(text_label._replace(x=x, y=y))
    markup = (
        f'{render_lines(scene.strokes)}<g class="{SVG_OVERLAY_CLASS}">'
        f'{render_lines(scene.parts)}<g stroke-dasharray="3 2">{render_lines(scene.boxes)}</g>'
        # A white outline keeps text legible where it overlaps ink.
        '<g stroke="white" stroke-width="2" paint-order="stroke">'
        f"{''.join(map(_render_text, [title, *text_labels, *legend]))}</g></g>"
    )
    return markup, (legend[-1].y if legend else height + _LINE_HEIGHT) + _LINE_HEIGHT


def _lay_out_legend(
    sketch: Sketch, scene: Scene, colours: Mapping[str, str], top: float
) -> Iterator[TextLabel]:
    labels = sorted({ink_object.label for ink_object in sketch.objects})[:MAX_LEGEND_ENTRIES]
    entries = [(f"■ {truncate_text(label)}", colours[label]) for label in labels]
    if scene.boxes:
        entries.append(("dashed box: interspersed", TEXT_COLOUR))
    if scene.strokes and not labels:
        entries.append(("drawing order: blue first, orange last", TEXT_COLOUR))
    if any(text_label.colour == SECONDARY_TEXT_COLOUR for text_label in scene.text_labels):
        entries.append(("numbers: drawing order", SECONDARY_TEXT_COLOUR))
    x, y = _LINE_HEIGHT, top
    for text, colour in entries:
        width = estimate_text_width(text) + FONT_SIZE
        if x + width > _PANEL_WIDTH:
            x, y = _LINE_HEIGHT, y + _LINE_HEIGHT
        yield TextLabel(text, x + width / 2, y, colour)
        x += width


def _render_polyline(line: Polyline) -> str:
    # A path with only a moveto command is invisible, so a single point is repeated.
    points = line.points if len(line.points) > 1 else line.points.repeat(2, axis=0)
    coordinates = " ".join(map(str, points.round(2).ravel().tolist()))
    colour = escape_markup(line.colour)
    return f'<path stroke="{colour}" stroke-width="{line.width}" d="M{coordinates}"/>\n'


def _render_text(text_label: TextLabel) -> str:
    text, x, y, colour, size = text_label
    attributes = f'x="{x:.1f}" y="{y + size / 3:.1f}" font-size="{size:.1f}"'
    return f'<text {attributes} fill="{escape_markup(colour)}">{escape_markup(text)}</text>\n'
