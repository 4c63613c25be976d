"""`sketchpgm evaluate`."""

import json
import warnings
from pathlib import Path
from typing import Annotated

import typer

from sketchpgm.cli.formatting import format_count, print_table
from sketchpgm.errors import InkError


def evaluate_predictions(
    truth_path: Annotated[
        Path, typer.Argument(metavar="TRUTH", help="Ground truth: an ink file or directory.")
    ],
    prediction_path: Annotated[
        Path, typer.Argument(metavar="PREDICTED", help="Predictions, matched by sketch id.")
    ],
    connectors: Annotated[
        list[str] | None,
        typer.Option(
            "--connector",
            metavar="LABEL",
            help="A class that is excluded from the symbol measures. [default: wire]",
        ),
    ] = None,
    config_source: Annotated[
        str | None,
        typer.Option("--config", help="Apply this config's label map and connectors to TRUTH."),
    ] = None,
    wiring: Annotated[
        bool,
        typer.Option("--wiring", help="Score wires' nets; each wire in TRUTH must be a whole net."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score predictions against the ground truth."""
    from sketchpgm._utils.error_context import add_error_context
    from sketchpgm._utils.names import format_suggestion, match_name
    from sketchpgm.io.reading import read
    from sketchpgm.metrics import evaluate

    truths, predictions = read(truth_path), read(prediction_path)
    default_connectors = ["wire"]
    if config_source:
        from sketchpgm.config.loading import load_config
        from sketchpgm.model.classes import relabel_sketches

        config = load_config(config_source)
        truths = relabel_sketches(config, (), truths)
        default_connectors = list(config.connectors) or default_connectors
    labels = sorted({ink_object.label for sketch in truths for ink_object in sketch.objects})
    if not labels:
        raise InkError(f"{truth_path}: no labels; TRUTH must contain labelled `objects`")
    for connector in connectors or ():
        if not match_name(connector, labels):
            suggestion = format_suggestion(connector, labels)
            warnings.warn(f"{truth_path} has no class {connector!r}; {suggestion}", stacklevel=1)
    if missing_ids := {sketch.id for sketch in truths} - {sketch.id for sketch in predictions}:
        warnings.warn(
            f"{prediction_path} lacks {format_count(len(missing_ids), 'sketch')}; "
            "missing predictions are scored as incorrect",
            stacklevel=1,
        )
    with add_error_context(prediction_path):
        tally = evaluate(truths, predictions, connectors or default_connectors, wiring=wiring)
    if as_json:
        print(json.dumps(tally.measures() | {"by_class": tally.by_class()}))
        return
    print_table([tally.measures() | tally.calibration()])
    print()
    print_table(tally.by_class())
