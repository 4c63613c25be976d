"""The output files of a run."""

import io
import json
import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from sketchpgm._utils.atomic import write_text
from sketchpgm._utils.paths import is_writable_directory
from sketchpgm._utils.text import escape_cell
from sketchpgm._utils.version import __version__
from sketchpgm.errors import ConfigError
from sketchpgm.experiments.cache import slugify_title
from sketchpgm.experiments.hashing import compute_code_hash
from sketchpgm.experiments.results import ExperimentResults
from sketchpgm.experiments.scores import ScoresByArm, SketchScore, group_scores
from sketchpgm.ink import Sketch
from sketchpgm.io.overwrite import reject_input_overwrite
from sketchpgm.io.writing import write

METADATA_FILE_NAME = "run.json"
_RECORDED_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pgmpy", "pandas", "joblib")


def collect_versions() -> dict[str, str]:
    """Return the versions of sketchpgm, Python, the libraries and the operating system."""
    return {
        "sketchpgm": __version__,
        "code": compute_code_hash(),
        "python": platform.python_version(),
        **{name: version(name) for name in _RECORDED_LIBRARIES},
        "system": platform.platform(),
    }


def format_settings_as_yaml(settings: Mapping[str, Any]) -> str:
    """Serialise JSON-compatible `settings` as YAML, preserving the order of keys."""
    yaml, buffer = YAML(typ="safe", pure=True), io.StringIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    # The JSON round trip copies shared objects, which would otherwise become YAML anchors.
    yaml.dump(json.loads(json.dumps(settings)), buffer)
    return buffer.getvalue()


class RunDirectory:
    """The output directory of a run. A previous run's files remain until `write_outputs`.

    Parameters
    ----------
    path : Path
        The directory. It need not exist yet.
    input_paths : sequence of Path
        The run's input files and directories, which must not be overwritten.

    Raises
    ------
    ConfigError
        If `path` is not writable, or is inside an input directory.
    """

    def __init__(self, path: Path, input_paths: Sequence[Path]) -> None:
        if not is_writable_directory(path):
            raise ConfigError(f"{path}: the run directory is not writable")
        for input_path in input_paths:
            if path.resolve().is_relative_to(input_path.resolve()):
                raise ConfigError(
                    f"{path}: the run directory must be outside the input {input_path}"
                )
        self.path, self._input_paths = path, input_paths

    def write_outputs(
        self,
        results: ExperimentResults,
        scores_by_arm: ScoresByArm,
        extra_files: Mapping[str, str],
        metadata: Mapping[str, Any],
    ) -> None:
        """Write all output files, and delete those of the previous run that are now stale.

        Parameters
        ----------
        results : ExperimentResults
            The tables, each written as a CSV file.
        scores_by_arm : mapping
            The scores, whose sketches are written to `predictions/` and `truth/`.
        extra_files : mapping
            The content of additional text files, keyed by file name.
        metadata : mapping
            The content of `run.json`. The list of written files is added under "files".

        Raises
        ------
        SketchpgmError
            If an output would overwrite an input. No file is changed in that case.
        """
        ink_files = _collect_ink_files(scores_by_arm)
        text_files = {f"{name}.csv": _format_frame_as_csv(frame) for name, frame in results.items()}
        text_files.update(extra_files)
        file_names = [*ink_files, *text_files]
        stale_names = [name for name in self._read_previous_file_names() if name not in file_names]
        for name in [*file_names, *stale_names, METADATA_FILE_NAME]:
            reject_input_overwrite(self.path / name, self._input_paths)
        for stale_path in (self.path / name for name in stale_names):
            if stale_path.is_file() and stale_path.resolve().is_relative_to(self.path.resolve()):
                stale_path.unlink()
        for name, sketches in ink_files.items():
            write(sketches, self.path / name)
        for name, text in text_files.items():
            write_text(self.path / name, text)
        metadata_json = json.dumps({**metadata, "files": file_names}, indent=1)
        write_text(self.path / METADATA_FILE_NAME, metadata_json + "\n")

    def _read_previous_file_names(self) -> list[str]:
        """Return the files listed in an existing `run.json`; none if it is missing or invalid."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            metadata = json.loads((self.path / METADATA_FILE_NAME).read_bytes())
            return list(map(str, metadata["files"]))
        return []


def _format_frame_as_csv(frame: pd.DataFrame) -> str:
    """Serialise `frame`, escaping text that a spreadsheet would evaluate as a formula."""
    escaped_columns = {
        name: frame[name].map(lambda value: escape_cell(value) if isinstance(value, str) else value)
        for name in frame.select_dtypes(exclude="number")
    }
    escaped_frame = frame.assign(**escaped_columns)
    return escaped_frame.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def _collect_ink_files(scores_by_arm: ScoresByArm) -> dict[str, list[Sketch]]:
    """Map file names to the predictions per arm and seed, and the truth per test set."""
    files: dict[str, list[Sketch]] = {}
    test_sources = list(dict.fromkeys(arm.test_source for arm in scores_by_arm))
    for arm_number, (arm, scores) in enumerate(scores_by_arm.items(), 1):
        truth_stem = f"truth/{arm.usage.test_ink}"
        if len(test_sources) > 1:
            truth_stem += f"-data-{test_sources.index(arm.test_source) + 1}"
        for seed, group in group_scores(scores, lambda score: score.trial.config.seed).items():
            stem = f"predictions/{arm_number}-{slugify_title(arm.label)}-seed-{seed}"
            for suffix, split_scores in _separate_repeated_splits(group).items():
                files[f"{stem}{suffix}.jsonl.gz"] = [score.prediction for score in split_scores]
                trials = dict.fromkeys(score.trial for score in split_scores)
                files[f"{truth_stem}{suffix}.jsonl.gz"] = [
                    sketch for trial in trials for sketch in trial.test_sketches
                ]
    return files


def _separate_repeated_splits(scores: list[SketchScore]) -> dict[str, list[SketchScore]]:
    """Group `scores` by a file name suffix, so that no file has the same sketch id twice."""
    if len({score.truth.id for score in scores}) == len(scores):
        return {"": scores}
    return group_scores(scores, lambda score: f"-split-{score.trial.fold_name}")
