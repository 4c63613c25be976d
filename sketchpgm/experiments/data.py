"""Loading of an experiment's labelled sketches."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm.datasets import generate
from sketchpgm.errors import ConfigError, InkError
from sketchpgm.experiments.hashing import hash_json, hash_sketch
from sketchpgm.experiments.schema import DataSource
from sketchpgm.ink import Sketch
from sketchpgm.io.reading import read
from sketchpgm.io.registry import list_readable_suffixes


@dataclass(frozen=True)
class Dataset:
    """Labelled sketches and their source paths. `paths` is empty for generated sketches."""

    sketches: list[Sketch]
    paths: list[Path]

    def build_metadata(self) -> dict[str, Any]:
        """Return the dataset's entry in `run.json`. The hash is independent of the file format."""
        return {
            "source": ", ".join(path.name for path in self.paths) or "generated",
            "sketches": len(self.sketches),
            "writers": list_writers(self.sketches),
            "sha256": hash_json([hash_sketch(sketch) for sketch in self.sketches]),
        }


def load_dataset(source: DataSource, search_directories: Sequence[Path]) -> Dataset:
    """Read or generate the sketches of a data source, and drop unlabelled ones with a warning.

    Parameters
    ----------
    source : DataSource
        The files, corpus or generator arguments, and the writers to keep.
    search_directories : sequence of Path
        The directories in which relative paths are looked up, in order.

    Returns
    -------
    Dataset

    Raises
    ------
    ConfigError
        If a file or a writer is not found.
    InkError
        If a file is invalid, or no sketch is labelled.
    """
    paths = [find_data_path([name], search_directories) for name in source.files]
    if corpus := source.corpus:
        suffixes = list_readable_suffixes()
        names = [f"{corpus}{suffix}{gzip}" for suffix in suffixes for gzip in (".gz", "")]
        hint = (
            "; pass its directory as --data-dir "
            f"(`sketchpgm fetch {corpus}` downloads a public corpus)"
        )
        paths = [find_data_path([*names, corpus], search_directories, hint)]
    sketches = generate(**source.generator.model_dump()) if source.generator else read(paths)
    if source.writers:
        sketches = filter_by_writers(sketches, source.writers)
    labelled_sketches = [sketch for sketch in sketches if sketch.objects]
    if not labelled_sketches:
        raise InkError("no labels: an experiment requires sketches with labelled `objects`")
    if unlabelled_count := len(sketches) - len(labelled_sketches):
        warnings.warn(f"ignoring {unlabelled_count} sketches that have no labels", stacklevel=2)
    return Dataset(labelled_sketches, paths)


def list_writers(sketches: Sequence[Sketch]) -> list[str]:
    """Return the distinct writer names of `sketches`, in lexicographic order."""
    return sorted({sketch.writer for sketch in sketches if sketch.writer is not None})


def filter_by_writers(sketches: Sequence[Sketch], names: Sequence[str]) -> list[Sketch]:
    """Select the sketches of the given writers.

    Parameters
    ----------
    sketches : sequence of Sketch
        The sketches to filter.
    names : sequence of str
        Writer names, matched case-insensitively.

    Returns
    -------
    list of Sketch
        The selected sketches, in their original order.

    Raises
    ------
    ConfigError
        If a name matches no sketch.
    """
    writers = list_writers(sketches)
    selected_writers = set()
    for name in names:
        if (writer := match_name(name, writers)) is None:
            hint = format_suggestion(name, writers) if writers else "no sketch has a `writer`"
            raise ConfigError(f"the data has no writer {format_value(name)}; {hint}")
        selected_writers.add(writer)
    return [sketch for sketch in sketches if sketch.writer in selected_writers]


def find_data_path(names: Sequence[str], directories: Sequence[Path], hint: str = "") -> Path:
    """Return the first existing path, trying all `names` in each directory before the next."""
    for directory in directories:
        for name in names:
            if (path := directory / Path(name).expanduser()).exists():
                return path
    raise ConfigError(
        f"{format_value(names[0])} not found in {' or '.join(map(str, directories))}{hint}"
    )
