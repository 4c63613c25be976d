"""The names and the files of the trained models that ship with the package."""

from pathlib import Path

from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm.errors import ModelError

BUNDLED_DOMAINS = ("analog", "logic", "flowcharts")
_DIRECTORY = Path(__file__).parents[1] / "bundled"
SELECTOR_PATH = _DIRECTORY / "selector.npz"
"""The weights of the graph network that selects a sketch's domain."""


def get_bundled_path(name: str) -> Path:
    """Return the file of a bundled model.

    Parameters
    ----------
    name : str
        One of `BUNDLED_DOMAINS`.

    Returns
    -------
    Path

    Raises
    ------
    ModelError
        If no bundled model has that name.
    """
    if domain := match_name(str(name), BUNDLED_DOMAINS):
        return _DIRECTORY / f"{domain}.model"
    hint = format_suggestion(str(name), BUNDLED_DOMAINS)
    raise ModelError(f"no bundled model is named {name!r}; {hint}")
