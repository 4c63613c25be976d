"""Evidence about one sequence, and the validation of observed values."""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.declaration import Declaration, Node
from sketchpgm.dbn.distributions.base import EmissionFamily, InputSeries
from sketchpgm.errors import NetworkError

HIDDEN = -1
"""The state index of an unobserved frame."""

_MAX_MAGNITUDE = 1e100  # Its square, divided by a variance, is still finite.

type ObservedValues = ArrayLike | Sequence[object]


class ImpossibleEvidence(NetworkError):
    """Evidence that has probability 0 under the network."""

    @classmethod
    def from_frame(cls, frame: int) -> Self:
        """Create the error for evidence that first becomes impossible at index `frame`."""
        return cls(f"no path explains the evidence up to frame {frame}")

    @classmethod
    def from_end_condition(cls) -> Self:
        """Create the error for evidence that is impossible only because of `Evidence.final`."""
        return cls("no path that explains the evidence meets the end condition")


class Shared(NamedTuple):
    """Soft evidence in which several states share one column of scores."""

    scores: np.ndarray
    """(T, K) log scores."""
    columns: np.ndarray
    """The column of each state, with one axis for each variable in the evidence key.
    If the key is not a variable name, (S,) the column of each joint state of the chain."""


class FrameLabels(NamedTuple):
    """The rows of a data frame that a sequence came from."""

    row_index: Any
    """The pandas `Index` of the T rows."""
    sequence_column: Hashable = None
    """None if the data frame has no sequence column."""
    sequence_id: Hashable = None


@dataclass(slots=True)
class Evidence:
    """The evidence about one sequence of T frames.

    Parameters
    ----------
    observed : mapping
        By node name: (T,) state names or indices, or (T, features) numbers. None, NaN, `pd.NA`
        and masked entries are hidden, and so is the state index -1.
    soft : mapping
        By variable name or tuple of names: log scores of shape (T, *states), or `Shared`
        scores. They are added to the log probability, so -inf forbids a state.
    final : mapping, optional
        The end condition: by variable name, the state or list of states allowed in the last frame.
    frames : int, optional
        T. Required only if `observed` and `soft` are empty.
    inputs : mapping
        By name, the (T,) values of each input that a `LinearGaussian` declares.
    labels : FrameLabels, optional
        Set by `split_dataframe`, so that results keep the data frame's index.
    """

    observed: Mapping[str, ObservedValues] = field(default_factory=dict)
    soft: Mapping[Any, ArrayLike | Shared] = field(default_factory=dict)
    final: Mapping[str, object] | None = None
    frames: int | None = None
    inputs: Mapping[str, ObservedValues] = field(default_factory=dict)
    labels: FrameLabels | None = None


def validate_frame_count(frames: int) -> int:
    """Return `frames` as an int, or raise `NetworkError` unless it is a positive integer."""
    if not isinstance(frames, int | np.integer) or frames < 1:
        raise NetworkError(f"frames must be an integer of at least 1, got {frames!r}")
    return int(frames)


def validate_observed_values(
    network: Declaration, name: str, values: ObservedValues, inputs: InputSeries | None = None
) -> np.ndarray:
    """Convert the observed `values` of the node `name` to an array.

    Returns
    -------
    ndarray
        (T,) state indices or `HIDDEN` for a discrete node. Otherwise the frames of
        `EmissionFamily.build_frames`, with NaN for each missing number.

    Raises
    ------
    NetworkError
        If the node is unknown, or `values` does not match its states or features.
    """
    node = network.get_node(name)
    if node.states:
        return _validate_discrete_values(node, values)
    family = network.conditional(name).prototype
    assert isinstance(family, EmissionFamily)
    return family.build_frames(_validate_numbers(name, values, family.features), inputs or {})


def list_inputs(network: Declaration) -> list[str]:
    """Return the names of the inputs that the observations of `network` declare."""
    families = [network.conditional(name).prototype for name in network.observations]
    names = [family.inputs for family in families if isinstance(family, EmissionFamily)]
    return list(dict.fromkeys(itertools.chain(*names)))


def validate_inputs(
    network: Declaration, inputs: Mapping[str, ObservedValues] | None
) -> InputSeries:
    """Convert each of `inputs` to (T,) floats, or raise `NetworkError`."""
    series = {}
    for name, values in ({} if inputs is None else inputs).items():
        if name not in (declared := list_inputs(network)):
            raise NetworkError(f"the network has no input {name!r}; its inputs are {declared}")
        series[name] = _validate_numbers(name, values, 1)[:, 0]
    return series


def is_missing(value: object) -> bool:
    """Return whether `value` is None, NaN, `pd.NA`, `pd.NaT` or `np.ma.masked`."""
    if value is None or value is np.ma.masked:
        return True
    # Of the scalars, only the missing values do not compare equal to themselves.
    is_equal = np.iterable(value) or value == value
    return is_equal is not True and is_equal is not np.True_


def _validate_discrete_values(node: Node, values: ObservedValues) -> IntArray:
    states: Any = values if isinstance(values, Sequence) else np.asanyarray(values)
    if isinstance(states, np.ndarray) and states.shape[1:] == (1,):
        states = states[:, 0]
    has_wrong_rank = isinstance(states, np.ndarray) and states.ndim != 1
    if isinstance(states, str) or has_wrong_rank or not len(states):
        raise NetworkError(f"{node.name}: expected a list of at least 1 state, one per frame")
    if isinstance(states, np.ndarray):
        is_plain_index = states.dtype.kind in "iub" and not isinstance(states, np.ma.MaskedArray)
        if is_plain_index and states.min() >= HIDDEN and states.max() < len(node.states):
            return states.astype(np.intp, copy=False)
        states = states.tolist()  # A masked entry becomes None.
    try:
        indices = {state: find_state_index(node, state) for state in dict.fromkeys(states)}
    except TypeError:  # An entry is not hashable.
        return np.array([find_state_index(node, state) for state in states])
    return np.fromiter(map(indices.__getitem__, states), np.intp, len(states))


def find_state_index(node: Node, state: object) -> int:
    """Return the index of an observed `state`, or `HIDDEN`, or raise `NetworkError`."""
    if isinstance(state, list) and len(state) == 1:
        state = state[0]
    if is_missing(state):
        return HIDDEN
    # NumPy and pandas convert a column of integers to floats when it has a gap.
    is_whole_float = isinstance(state, float | np.floating) and state.is_integer()
    if is_whole_float and not any(isinstance(name, float) for name in node.states):
        state = int(state)  # type: ignore[call-overload]
    is_hidden = isinstance(state, int | np.integer) and state == HIDDEN
    return HIDDEN if is_hidden else node.get_state_index(state)


def _validate_numbers(name: str, values: ObservedValues, feature_count: int) -> FloatArray:
    try:
        array = _convert_to_floats(values, feature_count)
    except TypeError, ValueError:
        raise NetworkError(f"{name}: expected an array of numbers") from None
    if array.ndim == 1 and feature_count == 1:
        array = array[:, None]
    if array.ndim != 2 or array.shape[1] != feature_count or not len(array):
        raise NetworkError(
            f"{name}: expected shape (frames, {feature_count}) with at least 1 frame, "
            f"got {array.shape}"
        )
    if not np.vdot(array, array) < _MAX_MAGNITUDE**2:  # The fastest test of the usual case.
        is_invalid = (np.abs(array) >= _MAX_MAGNITUDE).any(axis=1)
        if is_invalid.any():
            raise NetworkError(
                f"{name}: frame {is_invalid.argmax()} must hold finite numbers of magnitude below "
                f"{_MAX_MAGNITUDE:g}, or NaN where one is missing"
            )
    return array if array.flags.carray else array.copy()


def _convert_to_floats(values: Any, feature_count: int) -> FloatArray:
    """Convert `values` to floats, with NaN for every missing number and missing frame."""
    if not isinstance(values, Sequence):
        array = np.asanyarray(values)
        if array.dtype.kind in "fiub":
            return np.asarray(np.ma.filled(array.astype(float, copy=False), np.nan))
        values = array.tolist()
    if set(map(type, values)) <= {float, int, np.float64}:
        return np.array(values, float)
    frames = []
    for frame in values:
        if is_missing(frame):
            frames.append([np.nan] * feature_count)
        else:
            numbers = frame if np.iterable(frame) and not isinstance(frame, str) else [frame]
            frames.append([np.nan if is_missing(number) else number for number in numbers])
    return np.array(frames, float)
