"""Run the notebooks and save their outputs: `python notebooks/refresh.py [NOTEBOOK...]`."""

import base64
import io
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image

from sketchpgm._utils.atomic import atomic_write

NOTEBOOK_DIRECTORY = Path(__file__).parent
NOTEBOOK_PATHS = sorted(NOTEBOOK_DIRECTORY.glob("*.ipynb"))
CELL_TIMEOUT_SECONDS = 300
HIGH_RESOLUTION_OPTION = "--InlineBackend.figure_formats=retina"


def execute_notebook(notebook: NotebookNode, *kernel_arguments: str) -> None:
    """Run every cell of `notebook` in a new kernel, in a temporary working directory."""
    with tempfile.TemporaryDirectory() as working_directory:
        shutil.copytree(NOTEBOOK_DIRECTORY / "support", Path(working_directory, "support"))
        client = NotebookClient(
            notebook,
            timeout=CELL_TIMEOUT_SECONDS,
            record_timing=False,
            store_widget_state=False,
            coalesce_streams=True,
            extra_arguments=list(kernel_arguments),
        )
        client.execute(cwd=working_directory)


def clean_outputs(notebook: NotebookNode) -> None:
    """Remove run-specific outputs, and convert images to forms that untrusted notebooks display."""
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        for output in list(cell.get("outputs", ())):
            if output.get("name") == "stderr":
                # Report warnings and progress bars now instead of saving them.
                sys.stderr.write(output.text)
                cell.outputs.remove(output)
            data = output.get("data", {})
            data.pop("application/vnd.jupyter.widget-view+json", None)
            if "image/png" in data:
                data["image/png"] = _quantize_png(data["image/png"])
            if svg := data.pop("image/svg+xml", None):
                data_url = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
                data["text/html"] = f'<img alt="A sketch" src="{data_url}">'


def _quantize_png(png_base64: str) -> str:
    """Reduce a PNG to 256 colours, which shrinks a plot to about a third of its size."""
    image, buffer = Image.open(io.BytesIO(base64.b64decode(png_base64))), io.BytesIO()
    image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(buffer, "png")
    return base64.b64encode(buffer.getvalue()).decode()


def refresh_notebook(path: Path) -> None:
    """Execute the notebook at `path`, and overwrite it with the cleaned outputs."""
    notebook = nbformat.read(path, as_version=4)
    execute_notebook(notebook, HIGH_RESOLUTION_OPTION)
    clean_outputs(notebook)
    with atomic_write(path) as file:
        file.write(nbformat.writes(notebook).encode() + b"\n")
    print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    for notebook_path in map(Path, sys.argv[1:] or NOTEBOOK_PATHS):
        refresh_notebook(notebook_path)
