"""The temporal factors of the candidate DBN: which class follows, or interrupts, which."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray
from sketchpgm.config.common import InterspersingSettings

TRANSITION_FACTORS = ("succession", "interruption", "interruption_bias")
"""The log factors of a change of the active process; see `build_transition_factors`."""

CONTINUES, FOLLOWS, INTERRUPTS, RETURNS = range(4)
"""The kinds of transition. The previous object is unfinished, and stays active or is suspended
(`CONTINUES`, `INTERRUPTS`), or it has ended, and a new or a suspended object becomes active
(`FOLLOWS`, `RETURNS`)."""


class MuxTables(NamedTuple):
    """The paper's two cases of P(MUX[t] | MUX[t-1], END[t-1]), over C classes."""

    succession: FloatArray
    """(C, C) the class of the next object, given the class of the one that ended."""
    class_prior: FloatArray
    """(C,) the relative frequency of each class among objects."""
    interruption: FloatArray
    """(C, C + 1) given an unfinished object's class, the class that interrupts it in the next
    frame or, in the last column, that it continues."""


def build_transition_factors(tables: MuxTables) -> FloatArray:
    """Tabulate `TRANSITION_FACTORS`.

    The succession probability is divided by the class prior, which the evidence already includes.

    Returns
    -------
    ndarray of shape (4, C, C, 3)
        By kind of transition, previous class, class and factor.
    """
    class_count = len(tables.class_prior)
    factors = np.zeros((4, class_count, class_count, len(TRANSITION_FACTORS)))
    factors[FOLLOWS, :, :, 0] = np.log(tables.succession / tables.class_prior)
    factors[CONTINUES, :, :, 1] = np.log(tables.interruption[:, -1:])
    factors[INTERRUPTS, :, :, 1] = np.log(tables.interruption[:, :-1])
    factors[INTERRUPTS, :, :, 2] = 1
    return factors


def build_pair_mask(settings: InterspersingSettings, classes: Sequence[str]) -> BoolArray:
    """Return whether class j may be active while class i is suspended; shape (C, C).

    A longer entry of `settings.pairs` allows each of its classes to be suspended for each later
    one. Every name in `settings.pairs` must be in `classes`.
    """
    pairs: Literal["auto"] | Sequence[Sequence[str]] = settings.pairs
    if pairs == "auto":
        return ~np.eye(len(classes), dtype=np.bool_) | settings.same_class
    mask = np.zeros((len(classes), len(classes)), np.bool_)
    for names in pairs:
        stack = [classes.index(name) for name in names]
        for depth, suspended in enumerate(stack):
            mask[suspended, stack[depth + 1 :]] = True
    return mask
