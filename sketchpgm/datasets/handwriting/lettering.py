"""Lines of handwriting in one writer's style, as the paths that the pen is meant to follow."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sketchpgm._utils.arrays import ComplexArray, IntArray
from sketchpgm.datasets.handwriting.glyphs import Glyph, load_glyphs
from sketchpgm.errors import ConfigError

_SMALL_LETTER_HEIGHT = 0.5
_LIGATURE_FRACTIONS = np.array([0.25, 0.5, 0.75])
_HABIT_CONSISTENCY = 0.85
"""The probability that a writer uses their usual variant of a character."""


class TextStroke(NamedTuple):
    """N points of one stroke of handwriting."""

    points: ComplexArray
    """(N,) x + iy. y points down, the first baseline is y = 0, and capitals are about 1 high."""
    character_indices: IntArray
    """(N,) the index in the text of each point's character; -1 on a ligature."""


@dataclass
class HandwritingStyle:
    """One writer's habits. Lengths are in capital heights."""

    seed: int
    """Decides the writer's usual variant of each character, and its personal deformation."""
    slant: float
    width: float
    spacing: float
    small_letter_height: float
    irregularity: float
    """The standard deviation of a control point."""
    cursive_rate: float
    """The share of small letters that take a cursive form."""
    join_rate: float
    """The probability that the pen stays down between two small letters."""
    drag_rate: float
    """The probability that the pen stays down between any two strokes."""
    delay_rate: float
    """The probability that dots and bars wait until the end of their word."""
    _usual_glyphs: dict[str, Glyph] = field(default_factory=dict, repr=False)

    def choose_glyph(self, character: str, rng: Generator) -> Glyph:
        """Return this writer's usual form of `character` or, at times, another."""
        if rng.random() > _HABIT_CONSISTENCY:
            return self._sample_glyph(character, rng)
        if character not in self._usual_glyphs:
            personal_rng = np.random.default_rng([self.seed, ord(character)])
            glyph = self._sample_glyph(character, personal_rng)
            self._usual_glyphs[character] = _perturb_glyph(glyph, self.irregularity, personal_rng)
        return self._usual_glyphs[character]

    def _sample_glyph(self, character: str, rng: Generator) -> Glyph:
        variants, is_cursive = load_glyphs()[character], rng.random() < self.cursive_rate
        variants = [glyph for glyph in variants if glyph.is_cursive == is_cursive] or variants
        return variants[rng.integers(len(variants))]


def sample_handwriting_style(rng: Generator) -> HandwritingStyle:
    """Draw a writer: about half print, a quarter join most letters, and the rest mix the two."""
    cursive_rate = float(rng.choice([0.03, 0.4, 0.9], p=[0.5, 0.25, 0.25]))
    return HandwritingStyle(
        seed=int(rng.integers(2**31)),
        slant=rng.normal(0.1, 0.16),
        width=rng.lognormal(0.12, 0.25),
        spacing=rng.lognormal(-1.75, 0.4),
        small_letter_height=rng.uniform(0.42, 0.75),
        irregularity=rng.uniform(0.018, 0.052),
        cursive_rate=cursive_rate,
        join_rate=min(cursive_rate * rng.uniform(0.7, 1.2), 0.95),
        drag_rate=rng.beta(0.4, 8),
        delay_rate=rng.beta(0.6, 1),
    )


def write_text(text: str, style: HandwritingStyle, rng: Generator) -> list[TextStroke]:
    """Write `text` from x = 0 rightwards.

    Parameters
    ----------
    text
        Characters of `load_glyphs()`, spaces and newlines.
    style
        The writer.
    rng
        The source of the variation within one writer.

    Returns
    -------
    list of TextStroke
        In drawing order.

    Raises
    ------
    ConfigError
        If a character has no glyph.
    """
    if unknown := set(text) - load_glyphs().keys() - {" ", "\n"}:
        raise ConfigError(f"text {text!r} has characters with no glyph: {sorted(unknown)}")
    strokes: list[TextStroke] = []
    delayed: list[TextStroke] = []
    cursor, can_join = 0j, False
    drift, delays = rng.normal(0, 0.035), rng.random() < style.delay_rate
    for index, character in enumerate(text):
        if character.isspace():
            strokes, delayed, can_join = strokes + delayed, [], False
            cursor += style.width * rng.uniform(0.35, 0.8)
            if character == "\n":
                cursor = complex(rng.normal(0, 0.3), cursor.imag + rng.uniform(1.45, 2))
            continue
        glyph = _perturb_glyph(style.choose_glyph(character, rng), 0.7 * style.irregularity, rng)
        paths, advance = _shape_glyph(glyph, character, style, rng)
        joins = can_join and character.islower() and rng.random() < style.join_rate
        origin = cursor + 1j * (drift * cursor.real + rng.normal(0, 0.04))
        immediate = []
        for k, (path, glyph_stroke) in enumerate(zip(paths, glyph.strokes, strict=True)):
            stroke = TextStroke(origin + path, np.full(len(path), index))
            if glyph_stroke.can_be_delayed and character.islower() and (delays or joins):
                delayed.append(stroke)
            else:
                immediate.append((stroke, joins and k == 0))
        if not joins and not delays:
            strokes, delayed = strokes + delayed, []
        for stroke, is_joined in immediate:
            is_dragged = len(stroke.points) > 1 and rng.random() < style.drag_rate
            if strokes and (is_joined or (is_dragged and _is_within_reach(strokes[-1], stroke))):
                strokes[-1] = _join_strokes(strokes[-1], stroke)
            else:
                strokes.append(stroke)
        can_join = character.islower() and len(immediate) == 1
        cursor += advance + style.spacing * rng.lognormal(0, 0.4) * (
            1 if character.isalpha() else 1.3
        )
    return strokes + delayed


def _perturb_glyph(glyph: Glyph, deviation: float, rng: Generator) -> Glyph:
    """Move the control points by noise that is correlated along each stroke."""
    strokes = []
    for stroke in glyph.strokes:
        points = stroke.control_points
        noise = rng.normal(0, 0.75 * deviation, 2 * len(points) + 2).view(complex)
        size = min(1.0, 0.3 + 2 * float(np.abs(points - points[0]).max()))
        strokes.append(stroke._replace(control_points=points + size * (noise[1:] + noise[:-1])))
    return glyph._replace(strokes=tuple(strokes))


def _shape_glyph(
    glyph: Glyph, character: str, style: HandwritingStyle, rng: Generator
) -> tuple[list[ComplexArray], float]:
    """Return a glyph's paths with y pointing down, and its width without the slant."""
    width, height = np.exp(rng.normal(0, (0.18, 0.1))) * rng.lognormal(0, 0.06)
    width *= style.width
    slant, tilt = style.slant + rng.normal(0, 0.1), rng.normal(0.02, 0.1)
    heights = [-1.0, 0.0, _SMALL_LETTER_HEIGHT, 1.0, 2.0]
    warped_heights = [-1.0, 0.0, _SMALL_LETTER_HEIGHT + rng.normal(0, 0.04), 1.0, 2.0]
    if character.islower():
        warped_heights[2] += style.small_letter_height - _SMALL_LETTER_HEIGHT
        width *= (style.small_letter_height / _SMALL_LETTER_HEIGHT) ** 0.6
    paths, advance = [], 0.0
    for points, basis, _ in glyph.strokes:
        x = width * points.real
        y = height * np.interp(points.imag, heights, warped_heights) + tilt * x
        paths.append(basis @ (x + slant * y - 1j * y))
        advance = max(advance, float(x.max()))
    return paths, advance


def _is_within_reach(previous: TextStroke, following: TextStroke) -> bool:
    return len(previous.points) > 1 and abs(following.points[0] - previous.points[-1]) < 0.8


def _join_strokes(previous: TextStroke, following: TextStroke) -> TextStroke:
    """Connect two strokes with a ligature that continues the first one's direction."""
    start, end = previous.points[-1], following.points[0]
    heading = start - previous.points[max(len(previous.points) - 3, 0)]
    control = start + 0.4 * abs(end - start) * heading / (abs(heading) + 1e-9)
    s = _LIGATURE_FRACTIONS
    ligature = (1 - s) ** 2 * start + 2 * s * (1 - s) * control + s**2 * end
    return TextStroke(
        np.concatenate([previous.points, ligature, following.points]),
        np.concatenate(
            [previous.character_indices, np.full(len(s), -1), following.character_indices]
        ),
    )
