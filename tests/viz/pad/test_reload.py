"""End-to-end tests that a drawing survives a page reload, a rerun and a kernel restart."""

import re
import shutil
import time
from pathlib import Path

import nbformat
import pytest

pytest.importorskip("jupyterlab")
pytest.importorskip("anywidget")
expect = pytest.importorskip("playwright.sync_api").expect

from jupyter_lab import (  # noqa: E402
    CHROMIUM_PATH,
    TIMEOUT_SECONDS,
    assert_paths_match,
    open_notebook,
)

pytestmark = pytest.mark.skipif(CHROMIUM_PATH is None, reason="requires chromium on PATH")

NOTEBOOK_DIRECTORY = Path(__file__).parents[3] / "notebooks"
POLYLINES = [[(100, y), (200, y), (300, y + 20)] for y in (60, 120, 180, 240, 300)]
LIST_TRUSTED_CELLS_SCRIPT = """() => [...jupyterapp.shell.currentWidget.content.model.cells]
    .flatMap((cell, index) => cell.type === "code" && cell.trusted ? [index] : [])"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_notebook(tmp_path_factory.mktemp("lab")) as driver:
        yield driver


def open_file(lab, path):
    lab.open_url(f"{lab.page.url.split('/doc/')[0]}/doc/tree/{path.name}")


def save_notebook(lab, path):
    """Press Ctrl+S where the focus is, and wait until the file at `path` changes."""
    original_bytes, deadline = path.read_bytes(), time.monotonic() + TIMEOUT_SECONDS
    lab.page.keyboard.press("Control+s")
    while path.read_bytes() == original_bytes:
        assert time.monotonic() < deadline, "Ctrl+S did not save the notebook"
        lab.page.wait_for_timeout(100)


def test_shipped_notebook_keeps_drawing_after_reload_rerun_and_restart(lab):
    path = Path(shutil.copy(NOTEBOOK_DIRECTORY / "1-tour.ipynb", lab.root_directory))
    shutil.copytree(NOTEBOOK_DIRECTORY / "support", lab.root_directory / "support")
    cells = nbformat.read(path, 4).cells
    cell_indices = [
        next(i for i, cell in enumerate(cells) if cell.cell_type == "code" and text in cell.source)
        for text in ("import sketchpgm", "Recognizer.bundled(", "DrawingPad(")
    ]
    pad_index, stroke_paths = cell_indices[-1], lab.pad.locator(".sp-strokes path")

    def reload_page():
        open_file(lab, path)
        lab.page.evaluate("i => jupyterapp.shell.currentWidget.content.scrollToItem(i)", pad_index)

    def check_and_extend_drawing(stroke_count):
        assert_paths_match(stroke_paths, POLYLINES[:stroke_count])
        expect(lab.page.locator(".sketchpgm-pad")).to_have_count(1)
        lab.pad.locator(".sp-canvas").scroll_into_view_if_needed()
        lab.draw_stroke(POLYLINES[stroke_count])

    open_file(lab, path)
    lab.run_existing_cells(cell_indices)
    lab.click_button("Clear")
    lab.wait_for_status(re.compile(r"\D0 strokes"))
    check_and_extend_drawing(0)

    reload_page()  # The file has only the shipped outputs.
    check_and_extend_drawing(1)
    assert lab.page.evaluate(LIST_TRUSTED_CELLS_SCRIPT) == [pad_index]

    save_notebook(lab, path)
    lab.run_existing_cells([pad_index])
    lab.wait_for_status("Restored your draft")
    reload_page()  # The file has the output of the replaced pad, and is untrusted.
    check_and_extend_drawing(2)

    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    lab.wait_for_kernel()
    lab.drag_pointer(POLYLINES[3])  # No kernel receives this stroke.
    reload_page()
    expect(lab.page.get_by_text("Run this cell to open it").first).to_be_visible()
    assert lab.page.get_by_alt_text("The initial sketch").count() == 0
    lab.run_existing_cells(cell_indices)
    assert_paths_match(stroke_paths, POLYLINES[:4])
    reload_page()  # The file has the output of a pad of the previous kernel.
    check_and_extend_drawing(4)


def test_reattachment_trusts_no_stored_html_and_ends_when_cell_runs_again(lab):
    path = lab.root_directory / "received.ipynb"
    stored_data = {"text/html": "<script>window.hasRun = true</script>", "text/plain": "stored"}
    cell = nbformat.v4.new_code_cell(
        "from sketchpgm.viz import DrawingPad\n"
        "if 'pad' not in globals():\n"
        "    display(pad := DrawingPad())",
        outputs=[nbformat.v4.new_output("display_data", stored_data)],
    )
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=metadata), path)
    open_file(lab, path)
    lab.run_existing_cells([0])
    open_file(lab, path)
    expect(lab.pad).to_be_visible()
    expect(lab.page.locator(".jp-OutputArea-output").first).to_have_text("stored")
    assert lab.page.evaluate("window.hasRun") is None

    lab.page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    open_file(lab, path)
    lab.page.wait_for_timeout(2000)  # An absence has no event to wait for.
    assert lab.page.evaluate(LIST_TRUSTED_CELLS_SCRIPT) == []
    expect(lab.pad).to_have_count(0)
