"""Truth tables as CSV."""

import csv
import io

import numpy as np

from sketchpgm._utils.text import escape_cell
from sketchpgm.config.diagram import DiagramConfig
from sketchpgm.diagram.logic import build_logic_network, evaluate_network
from sketchpgm.export.document import ExportedDocument
from sketchpgm.ink import Sketch


def render_truth_table(sketch: Sketch, config: DiagramConfig) -> ExportedDocument:
    """Return a header of the inputs and outputs, and one row for each combination of inputs."""
    network = build_logic_network(sketch, config)
    columns = evaluate_network(sketch, network)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(escape_cell, columns))
    writer.writerows(np.transpose(list(columns.values())).tolist())
    return ExportedDocument(text.getvalue().encode(errors="replace"), network.problems)
