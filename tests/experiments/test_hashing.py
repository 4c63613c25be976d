"""The code hash that invalidates cached folds."""

import re
import shutil

import pytest

from sketchpgm.experiments import hashing
from sketchpgm.experiments.hashing import (
    PACKAGE_DIRECTORY,
    PRESENTATION_PACKAGES,
    compute_code_hash,
    hash_source_tree,
)


@pytest.fixture
def package_copy(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "sketchpgm", ignore=ignore)


def test_editing_any_subpackage_or_top_level_module_changes_the_hash(package_copy):
    paths_by_directory = {path.parent: path for path in package_copy.glob("*/**/*.py")}
    previous_hash = hash_source_tree(package_copy)
    ignored_packages = set()
    for path in [*package_copy.glob("*.py"), *paths_by_directory.values()]:
        path.write_bytes(path.read_bytes() + b"EDITED = True\n")
        current_hash = hash_source_tree(package_copy)
        if current_hash == previous_hash:
            ignored_packages.add(path.relative_to(package_copy).parts[0])
        previous_hash = current_hash
    assert ignored_packages == {"cli", "viz"}


@pytest.mark.parametrize(
    "name", ["new.py", "text/weights.npz", "new_package/nested/new.py", "model/viz/new.py"]
)
def test_adding_or_moving_a_module_changes_the_hash(package_copy, name):
    hashes = {hash_source_tree(package_copy)}
    path = package_copy / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("VALUE = 1\n")
    hashes.add(hash_source_tree(package_copy))
    path.rename(path.with_stem("new_name"))
    hashes.add(hash_source_tree(package_copy))
    assert len(hashes) == 3


def test_code_hash_depends_on_the_source_but_not_on_location_or_line_endings(
    package_copy, monkeypatch
):
    expected = compute_code_hash.__wrapped__()
    monkeypatch.setattr(hashing, "PACKAGE_DIRECTORY", package_copy)
    path = package_copy / "errors.py"
    path.write_text(path.read_text("utf-8"), "utf-8", newline="\r\n")
    assert compute_code_hash.__wrapped__() == expected
    path.write_text("")
    assert compute_code_hash.__wrapped__() != expected


def test_only_entry_points_and_the_report_import_presentation_packages():
    """Fail if code that can affect a prediction is moved into a package that is not hashed."""
    names = "|".join(PRESENTATION_PACKAGES)
    pattern = re.compile(rf"^\s*(from|import) sketchpgm(\.| import .*)\b({names})\b", re.MULTILINE)
    importers = set()
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        relative_path = path.relative_to(PACKAGE_DIRECTORY)
        is_hashed = relative_path.parts[0] not in PRESENTATION_PACKAGES
        if is_hashed and pattern.search(path.read_text("utf-8")):
            importers.add(relative_path.as_posix())
    entry_points = {"__init__.py", "__main__.py"}
    assert importers - entry_points == {"experiments/figures.py", "experiments/report.py"}
