"""Execute each notebook in a new kernel, verify its prose, and validate its saved outputs."""

import re
import runpy
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient.exceptions import CellExecutionError
from nbformat.v4 import new_code_cell, new_notebook

CLAIMS_PATH = Path(__file__).with_name("notebook_claims.py")
NOTEBOOK_DIRECTORY = Path(__file__).parents[1] / "notebooks"
NOTEBOOK_PATHS = sorted(NOTEBOOK_DIRECTORY.glob("*.ipynb"))
execute_notebook = runpy.run_path(str(NOTEBOOK_DIRECTORY / "refresh.py"))["execute_notebook"]
parametrize_notebooks = pytest.mark.parametrize("path", NOTEBOOK_PATHS, ids=lambda path: path.stem)


def list_cells(notebook, cell_type):
    return [cell for cell in notebook.cells if cell.cell_type == cell_type]


def list_outputs(notebook):
    return [output for cell in list_cells(notebook, "code") for output in cell.outputs]


def insert_answer_cells(cells):
    """Yield `cells`, each followed by a code cell for every Python block of its folded answers."""
    for cell in cells:
        yield cell
        for answer in re.findall(r"<details>.*?</details>", cell.source, re.DOTALL):
            yield from map(new_code_cell, re.findall(r"```python\n(.*?)```", answer, re.DOTALL))


def test_notebooks_are_numbered_consecutively():
    assert [path.name[0] for path in NOTEBOOK_PATHS] == list("123456789")


@parametrize_notebooks
def test_notebook_runs_without_warnings_and_its_claims_hold(path):
    if "simulate_circuit" in path.read_text(encoding="utf-8") and not shutil.which("ngspice"):
        pytest.skip("ngspice is absent")
    notebook = nbformat.read(path, as_version=4)
    function_name = "check_" + path.stem[2:].replace("-", "_")
    function = f"runpy.run_path({str(CLAIMS_PATH)!r})[{function_name!r}]"
    source = f"import runpy, types\n{function}(types.SimpleNamespace(**globals()))"
    notebook.cells = [*insert_answer_cells(notebook.cells), new_code_cell(source)]
    execute_notebook(notebook)
    texts = [output.get("text", "") for output in list_outputs(notebook)]
    assert [text for text in texts if "Warning" in text] == []


def test_exception_in_a_cell_is_raised():
    with pytest.raises(CellExecutionError, match="ZeroDivisionError"):
        execute_notebook(new_notebook(cells=[new_code_cell("1 / 0")]))


@parametrize_notebooks
def test_saved_outputs_are_small_and_machine_independent(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    code_cells = list_cells(notebook, "code")
    assert [cell.execution_count for cell in code_cells] == list(range(1, len(code_cells) + 1))
    assert sum("image/png" in output.get("data", {}) for output in list_outputs(notebook)) >= 3
    assert path.stat().st_size < 1_000_000
    assert not any(cell.metadata for cell in notebook.cells) and "widgets" not in notebook.metadata
    for output in list_outputs(notebook):
        assert output.output_type != "error" and output.get("name") != "stderr"
        text = output.get("text") or output.data["text/plain"]
        assert not re.search(r"/(tmp|home|Users)/|site-packages| at 0x|it/s|\d:\d\d:\d\d", text)


@parametrize_notebooks
def test_link_targets_exist(path):
    markdown_cells = list_cells(nbformat.read(path, as_version=4), "markdown")
    targets = re.findall(r"\]\(([^)#\s]+)", "".join(cell.source for cell in markdown_cells))
    assert [target for target in targets if not (NOTEBOOK_DIRECTORY / target).exists()] == []
