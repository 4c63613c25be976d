"""State names in a file: their types, their labels, and the patterns that select them."""

import fnmatch
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from sketchpgm._utils.error_context import format_value
from sketchpgm._utils.limits import check_limit
from sketchpgm._utils.names import format_suggestion, match_name
from sketchpgm._utils.yaml_document import QuotedString
from sketchpgm.dbn.serialization.schema import MAX_STATES
from sketchpgm.errors import NetworkError

WILDCARD = "*"

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_BOOLEANS = {"false": False, "False": False, "FALSE": False}
_BOOLEANS |= {"true": True, "True": True, "TRUE": True}


class Axis:
    """The states along one axis of an array, or of a switch.

    Attributes
    ----------
    title : str
        What the axis indexes, such as `prev(X)`, for error messages.
    labels : list of str
        The `format_state` of each state.
    """

    def __init__(self, title: str, states: Iterable[Hashable]) -> None:
        self.title = title
        self.labels = list(map(format_state, states))
        self._indices = {label: index for index, label in enumerate(self.labels)}
        if len(self._indices) < len(self.labels):
            ((label, _),) = Counter(self.labels).most_common(1)
            raise NetworkError(f"{title} has two states written {label!r}; rename one")

    def __len__(self) -> int:
        return len(self.labels)

    def find_index(self, label: str) -> int:
        """Return the index of the state `label`, or raise `NetworkError`."""
        if (match := match_name(label, self._indices)) is None:
            hint = format_suggestion(label, self.labels)
            raise NetworkError(f"{self.title} has no state {format_value(label)}; {hint}")
        return self._indices[match]

    def select_indices(self, pattern: object) -> list[int]:
        """Return the indices that a label, a label with `*` wildcards or a list of them matches."""
        if isinstance(pattern, list) and pattern:
            return sorted({index for item in pattern for index in self.select_indices(item)})
        if not isinstance(pattern, str):
            raise NetworkError(
                f'expected a state of {self.title}, a list of them or "*", '
                f"got {format_value(pattern)}"
            )
        if WILDCARD not in pattern or pattern in self._indices:
            return [self.find_index(pattern)]
        expression = re.compile(fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", pattern)))
        if indices := [index for index, label in enumerate(self.labels) if expression.match(label)]:
            return indices
        raise NetworkError(f"no state of {self.title} matches {format_value(pattern)}")


def format_state(state: Hashable) -> str:
    """Return the label by which a file refers to `state`. A tuple's items are joined by `/`."""
    if isinstance(state, tuple):
        return "/".join(map(format_state, state))
    return str(state).lower() if isinstance(state, bool | np.bool_) else str(state)


def parse_literal(value: Any) -> Any:
    """Convert unquoted integers, floats and booleans from text, and lists to tuples."""
    if isinstance(value, list):
        return tuple(map(parse_literal, value))
    if not isinstance(value, str):
        raise NetworkError(f"expected a name, a number or a list, got {format_value(value)}")
    if isinstance(value, QuotedString):
        return str(value)
    if _INTEGER.fullmatch(value):
        return int(value)
    with suppress(ValueError):
        if math.isfinite(number := float(value)) and repr(number) == value:
            return number
    return _BOOLEANS.get(value, value)


def parse_states(value: object) -> Sequence[Hashable]:
    """Return the states that the value of `states` declares: a count, or a list of names."""
    if isinstance(value, str) and _INTEGER.fullmatch(value) and int(value) > 0:
        check_limit(int(value), MAX_STATES, "states")
        return range(int(value))
    if not isinstance(value, list) or not value:
        raise NetworkError(
            f"expected a count, or a list of names such as [a, b], got {format_value(value)}"
        )
    states = parse_literal(value)
    if all(state == index for index, state in enumerate(states) if isinstance(state, int)):
        return states
    # An integer always means an index, so the faces 1 to 6 of a die are names.
    return [format_state(state) if isinstance(state, int) else state for state in states]


def serialize_state(state: Hashable) -> Any:
    """Invert `parse_literal`. A state of a type that YAML lacks becomes its text."""
    if isinstance(state, tuple):
        return list(map(serialize_state, state))
    value = state.item() if isinstance(state, np.generic) else state
    is_plain = type(value) in (bool, int) or (type(value) is float and math.isfinite(value))
    return value if is_plain else format_state(state)


def serialize_label(label: str) -> Any:
    """Return `label` as the boolean or integer that YAML writes with that text, if one exists."""
    value = parse_literal(label)
    return value if isinstance(value, int) and format_state(value) == label else label
