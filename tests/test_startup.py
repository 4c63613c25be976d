"""What a new process loads and compiles. Timings are in benchmarks/."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import sketchpgm
from sketchpgm.recognizer import Recognizer

SLOW_IMPORTS = {"joblib", "matplotlib", "pandas", "pgmpy", "rich", "sklearn", "torch"}

KERNEL = """
import os
if os.environ.get("READ_ONLY"):
    os.access = lambda *_: False  # Real permissions do not restrict root.
import gc
import numba
from sketchpgm._utils.numba_startup import register_compilation_notice

def double_value(x):
    return 2 * x

double_value.__module__ = "sketchpgm._utils.numba_startup"
register_compilation_notice()
kernel = numba.njit(cache=True)(double_value)
assert (kernel(2), kernel(0.5)) == (4, 1)
assert gc.isenabled()
print(kernel.stats.cache_path)
"""


def run_python(*arguments, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    process = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, env=environment
    )
    assert process.returncode == 0, process.stderr
    return process


def list_imported_modules(*arguments):
    report = run_python("-X", "importtime", *arguments).stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}


@pytest.mark.parametrize("arguments", [("-c", "import sketchpgm"), ("-m", "sketchpgm", "--help")])
def test_import_and_help_load_no_numerical_library(arguments):
    modules = list_imported_modules(*arguments)
    assert "sketchpgm" in modules
    assert not modules & {"numba", "numpy", "pydantic", *SLOW_IMPORTS}


def test_recognize_imports_no_training_or_plotting_library(tmp_path):
    circuits = sketchpgm.generate(1)
    Recognizer.bundled().predict(circuits)
    sketchpgm.write(circuits, tmp_path / "ink.jsonl")
    modules = list_imported_modules("-m", "sketchpgm", "recognize", tmp_path / "ink.jsonl")
    assert "numba" in modules
    assert not modules & SLOW_IMPORTS


def test_compilation_notice_is_printed_once_on_the_first_run(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    first, second = (run_python(tmp_path / "kernel.py", NUMBA_CACHE_DIR=tmp_path) for _ in range(2))
    assert (first.stderr.count("compiling"), second.stderr.count("compiling")) == (1, 0)


def test_read_only_install_caches_in_a_temporary_directory(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    cache = Path(run_python(tmp_path / "kernel.py", READ_ONLY=1).stdout.strip())
    assert cache.parent.name.startswith("sketchpgm-")
    assert not cache.parent.exists()


def test_public_names_and_version():
    assert all(getattr(sketchpgm, name).__name__ == name for name in sketchpgm.__all__)
    assert version("sketchpgm") == sketchpgm.__version__
