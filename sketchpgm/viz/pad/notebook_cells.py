"""The notebook cell that creates a pad, and the cells that display it."""

import os
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from anywidget import AnyWidget

_pad_counts_by_execution: Counter[str] = Counter()
_displayed_pads_by_cell: dict[str, list[AnyWidget]] = defaultdict(list)


def identify_pad() -> str | None:
    """Return a name for a new pad that a rerun of its cell reproduces, or None outside a kernel."""
    if not (request := getattr(_get_shell(), "parent_header", None)):
        return None
    _pad_counts_by_execution[execution_id := request["header"]["msg_id"]] += 1
    # JupyterLab sends the cell's id, which survives edits of its code.
    cell = request["metadata"].get("cellId") or request["content"].get("code")
    notebook = os.environ.get("JPY_SESSION_NAME")
    return repr((notebook, str(Path.cwd()), cell, _pad_counts_by_execution[execution_id]))


def register_output(pad: AnyWidget, data: dict[str, Any]) -> None:
    """Record that the running cell displays `pad`, until that cell runs again.

    After a page reload, static/reattachment.js reads the record from `pad._cell_outputs`.

    Parameters
    ----------
    pad : DrawingPad
    data : dict
        The output's content, by MIME type.
    """
    shell = _get_shell()
    request = getattr(shell, "parent_header", None)
    if request and (cell_id := request["metadata"].get("cellId")):
        shell.events.register("pre_run_cell", _unregister_outputs)
        pads = _displayed_pads_by_cell[cell_id]
        output = {"cellId": cell_id, "padIndex": len(pads), "data": data}
        pad._cell_outputs = [*pad._cell_outputs, output]
        pads.append(pad)


def _unregister_outputs(execution: Any) -> None:
    for pad in _displayed_pads_by_cell.pop(execution.cell_id, ()):
        pad._cell_outputs = [
            output for output in pad._cell_outputs if output["cellId"] != execution.cell_id
        ]


def _get_shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
