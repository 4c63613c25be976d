"""Convert the arrays of an older model file to the current format."""

from collections.abc import Mapping
from typing import Any

import numpy as np

type Arrays = dict[str, np.ndarray]

# Format 1 scored candidates with constants. These are their equivalents, in the order of the
# factors of format 2. The tables of MUX had no part in that score, so their weights are 0.
_FORMAT_1_WEIGHTS = {
    "primitive_class": 1.96,
    "appearance_class": 1.4,
    "symbol": 0.15,
    "cohesion": 0.25,
    "separation": 0.25,
    "affinity": 0.0,
    "move": 0.35,
    "end": 0.35,
    "shape": 0.7,
    "size": 0.0,
    "bias": 2.75,
    "unfinished": 4.0,
    "succession": 0.0,
    "interruption": 0.0,
    "interruption_bias": 0.0,
}
_UNSEEN_PAIR_PROBABILITY = 1e-4


def migrate_arrays(format_version: int, metadata: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Return `arrays` with those that formats after `format_version` added.

    Parameters
    ----------
    format_version : int
        The format of the file.
    metadata : mapping
        The config and the classes in the file.
    arrays : dict of str to ndarray
        Not modified.

    Returns
    -------
    dict of str to ndarray
    """
    if format_version < 2 and metadata["config"]["model"] == "full":
        return arrays | {
            "interruption": _convert_interruptions(len(metadata["classes"]), arrays),
            "factor_weights": np.array(list(_FORMAT_1_WEIGHTS.values())),
            "outlier_weight": np.array(0.0),  # the networks were trained without clutter
        }
    if format_version < 2:
        return arrays | {"calibration": np.zeros(0)}  # fitting it needs the training data
    return arrays


def _convert_interruptions(class_count: int, arrays: Arrays) -> np.ndarray:
    """Extend P(MUX | MUX, END = false), which has only the selected pairs, to all pairs."""
    stacks = arrays["backbone.stacks"]
    # Without pairs the table is the identity, which a file omits.
    mux_table = arrays.get("backbone.mux_unfinished/probabilities", np.eye(class_count))
    table = np.full((class_count, class_count + 1), _UNSEEN_PAIR_PROBABILITY)
    table[:, -1] = mux_table.diagonal()[:class_count]
    for mux in np.flatnonzero((stacks >= 0).sum(axis=1) == 2):
        suspended, active = stacks[mux, :2]
        table[suspended, active] = mux_table[suspended, mux]
    return table / table.sum(axis=1, keepdims=True)
