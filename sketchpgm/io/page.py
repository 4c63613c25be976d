"""A page of a drawing application, which its reader paints from the bottom to the top."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm._utils.error_context import add_error_context, format_value
from sketchpgm._utils.limits import MAX_STROKES, check_limit, check_point_count
from sketchpgm.errors import InkError, SketchpgmError
from sketchpgm.ink import Sketch, Stroke, TypedText, validate
from sketchpgm.io.erasure import Whiteout, apply_whiteouts
from sketchpgm.io.shapes import compute_bounds

WHITE = "#ffffff"
_MIN_WHITEOUT_WIDTH_RATIO = 3
_CHARACTER_WIDTH, _LINE_HEIGHT = 0.55, 1.25
"""The size of a typical character, as a multiple of the font size."""


class Page:
    """Collects strokes, whiteout and typed text.

    Parameters
    ----------
    paper_color : str, optional
        A stroke of this colour is whiteout, unless the page has no other ink. If the colour is
        unknown, white could be a pen on dark paper, so only a broad white stroke is whiteout.

    Attributes
    ----------
    unknown_types : set of str
        The types of the elements that the reader could not paint, for a warning.
    """

    def __init__(self, paper_color: str | None = None) -> None:
        self._paper_color = paper_color
        self._strokes: list[Stroke] = []
        self._whiteouts: list[Whiteout] = []
        self._paper_colored_strokes: list[Stroke] = []
        self._typed_texts: list[TypedText] = []
        self._point_count = 0
        self.unknown_types: set[str] = set()

    def add_stroke(
        self,
        points: ComplexArray,
        times: Any = None,
        metadata: dict[str, Any] | None = None,
        /,
        **style: Any,
    ) -> None:
        """Add a stroke, unless it is empty. `style` extends `metadata`; None values are omitted."""
        if not len(points):
            return
        metadata = {
            key: value for key, value in ((metadata or {}) | style).items() if value is not None
        }
        stroke = Stroke(points.real.copy(), points.imag.copy(), times, metadata)
        if self._is_whiteout(metadata):
            self._paper_colored_strokes.append(stroke)
            self.add_whiteout(points, metadata.get("width", 0))
        else:
            self._count_points(points)
            self._strokes.append(stroke)

    def add_whiteout(self, points: ComplexArray, width: float) -> None:
        """Hide the ink so far that is under a line of `width` through `points`."""
        self._count_points(points)
        if len(points) and width > 0 and np.isfinite(points).all():
            self._whiteouts.append(Whiteout(points, float(width), len(self._strokes)))

    def add_text(self, text: str, corners: ComplexArray) -> None:
        """Add typed text, unless it is blank, with the bounding box of `corners`."""
        if text.strip():
            start, end = compute_bounds(corners)
            size = end - start
            self._typed_texts.append(
                TypedText(text.strip(), start.real, start.imag, size.real, size.imag)
            )

    def build_sketch(self) -> Sketch:
        """Return the visible ink and the typed text, or raise `InkError` if they are invalid."""
        strokes = self._strokes or self._paper_colored_strokes
        if self._strokes and self._whiteouts:
            strokes = apply_whiteouts(validate(Sketch(strokes)).strokes, self._whiteouts)
        return Sketch(strokes, typed_texts=self._typed_texts)

    def _is_whiteout(self, metadata: dict[str, Any]) -> bool:
        if self._paper_color:
            return metadata.get("color") == self._paper_color
        if metadata.get("color") != WHITE or not self._strokes:
            return False
        pen_width = self._strokes[-1].metadata.get("width", np.inf)
        return metadata.get("width", 0) >= _MIN_WHITEOUT_WIDTH_RATIO * pen_width

    def _count_points(self, points: ComplexArray) -> None:
        self._point_count += len(points)
        check_point_count(self._point_count)
        check_limit(len(self._strokes) + len(self._whiteouts), MAX_STROKES, "strokes in a sketch")


def build_page_sketches(
    pages: Iterable[Page], page_count: int, default_id: str, page_noun: str = "page"
) -> Iterator[tuple[str, Sketch]]:
    """Yield the location and sketch of each page with strokes. Several pages get numbered ids."""
    page_iterator = iter(pages)
    for number in range(1, page_count + 1):
        location = f"{page_noun} {number}" if page_count > 1 else ""
        with report_malformed_data(location):
            page = next(page_iterator)
            sketch = page.build_sketch()
        if page.unknown_types:
            names = format_value(sorted(page.unknown_types))
            warnings.warn(f"{default_id}: left out elements of the types {names}", stacklevel=2)
        if sketch.strokes:
            sketch.id = f"{default_id}-{number}" if page_count > 1 else default_id
            yield location, sketch


def estimate_text_size(text: str, font_size: float) -> complex:
    """Return the approximate width + i height of `text`, for formats that store no size."""
    lines = text.strip().splitlines() or [""]
    return font_size * complex(_CHARACTER_WIDTH * max(map(len, lines)), _LINE_HEIGHT * len(lines))


def normalize_color(color: str | None) -> str | None:
    """Return `color` in lower case, with `#rgb` expanded and without an opaque alpha."""
    if not color:
        return None
    color = color.lower()
    if color.startswith("#") and len(color) == 4:
        return "#" + "".join(2 * digit for digit in color[1:])
    if color.startswith("#") and len(color) == 9:
        return color.removesuffix("ff")
    return WHITE if color == "white" else color


@contextmanager
def report_malformed_data(location: object) -> Iterator[None]:
    """Convert the errors that a missing key or a value of the wrong type causes to `InkError`."""
    with add_error_context(location), np.errstate(all="ignore"):
        try:
            yield
        except SketchpgmError:
            raise
        except KeyError as error:
            raise InkError(f"{str(error)[:60]} is missing or unknown") from None
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            raise InkError(f"a value is malformed ({str(error)[:100]})") from None
