"""Settings that all matplotlib figures share: class colours, literal text and file output."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from sketchpgm._utils.atomic import atomic_write
from sketchpgm._utils.paths import PathLike
from sketchpgm.viz.palette import class_colours

if TYPE_CHECKING:
    from matplotlib.figure import Figure, FigureBase
    from matplotlib.text import Text

DPI = 150
LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties for user-supplied labels and ids, so that `$x$` is not parsed as math text."""

_colours_by_figure: WeakKeyDictionary[FigureBase, dict[str, str]] = WeakKeyDictionary()


def disable_math_text(texts: Iterable[Text]) -> None:
    """Apply `LITERAL_TEXT` to text artists that matplotlib created, such as legend entries."""
    for text in texts:
        text.set(**LITERAL_TEXT)


def assign_figure_colours(
    figure: FigureBase, labels: Iterable[str], colours: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Assign a colour to each label, consistently across all the axes of `figure`.

    Parameters
    ----------
    figure : FigureBase
        The figure whose earlier assignments are reused and extended.
    labels : iterable of str
        Class labels.
    colours : mapping of str to str, optional
        Explicit colours. If given, they are extended instead of the figure's assignments.

    Returns
    -------
    dict of str to str
        Colours by label, including every one of `labels`.
    """
    if colours:
        return class_colours(labels, colours)
    _colours_by_figure[figure] = class_colours(labels, _colours_by_figure.get(figure))
    return _colours_by_figure[figure]


@contextmanager
def suppress_glyph_warnings() -> Iterator[None]:
    """Suppress the warning that matplotlib emits for each character missing from its font."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def save_figure(figure: Figure, path: PathLike) -> None:
    """Save `figure` atomically, in the format given by the suffix of `path`."""
    with atomic_write(path) as file, suppress_glyph_warnings():
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=DPI)
