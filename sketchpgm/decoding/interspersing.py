"""The interspersing function F_int (the paper's section 3.2.2), which defines the values of MUX.

A value of MUX is a stack of classes, outermost first. The last class is active and the others
are suspended, so (wire,) is a wire alone and (transistor, wire) is the paper's pair <N, W>.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sketchpgm.config.common import InterspersingSettings
from sketchpgm.decoding.grouping import Grouping
from sketchpgm.errors import ConfigError

Stack = tuple[int, ...]
"""Class indices, outermost first."""


class Suspension(NamedTuple):
    """An interval in which an object is suspended.

    Attributes
    ----------
    last_frame : int
        The object's last frame before the interval.
    resume_frame : int
        The object's first frame after the interval.
    label : int
        The object's class index.
    """

    last_frame: int
    resume_frame: int
    label: int

    @property
    def frames(self) -> range:
        """The frames in which the object is suspended."""
        return range(self.last_frame + 1, self.resume_frame)


def build_interspersing_function(
    settings: InterspersingSettings, classes: Sequence[str], groupings: Sequence[Grouping]
) -> tuple[Stack, ...]:
    """Build the table from values of MUX to stacks.

    Parameters
    ----------
    settings : InterspersingSettings
        The explicit pairs, or the thresholds for selecting them from the data.
    classes : sequence of str
        The class names.
    groupings : sequence of Grouping
        The training labels, used if `settings.pairs` is "auto".

    Returns
    -------
    tuple of Stack
        One single-class stack for each class, followed by the deeper stacks in sorted order.

    Raises
    ------
    ConfigError
        If `settings.pairs` names a class that is not in `classes`.
    """
    if settings.pairs == "auto":
        selected = [
            stack
            for stack, count in count_stacks(groupings, settings.depth).items()
            if count >= settings.min_count
            and (settings.same_class or len(set(stack)) == len(stack))
        ]
    else:
        selected = [_encode_stack(names, classes) for names in settings.pairs]
    # A stack is reachable only through its prefixes.
    prefixes = {stack[:length] for stack in selected for length in range(2, len(stack) + 1)}
    return (*((index,) for index in range(len(classes))), *sorted(prefixes))


def count_stacks(groupings: Sequence[Grouping], depth: int) -> Counter[Stack]:
    """Count the suspensions in which each stack occurs.

    Parameters
    ----------
    groupings : sequence of Grouping
        The training labels.
    depth : int
        The maximum number of suspended objects in a stack.

    Returns
    -------
    Counter
        The count of each stack of two or more classes.
    """
    counts: Counter[Stack] = Counter()
    for grouping in groupings:
        labelled = grouping.drop_unlabelled()
        frames = zip(find_suspensions(labelled), labelled.primitive_labels.tolist(), strict=True)
        occurrences = {
            (suspensions[-n], build_stack(suspensions[-n:], label))
            for suspensions, label in frames
            for n in range(1, min(depth, len(suspensions)) + 1)
        }
        counts.update(stack for _, stack in occurrences)
    return counts


def find_suspensions(grouping: Grouping) -> list[list[Suspension]]:
    """Find the nested suspensions that contain each frame.

    A stack cannot represent two suspensions that cross, as in A B A B, so the longer is omitted.

    Parameters
    ----------
    grouping : Grouping
        A grouping of T primitives, all of them labelled.

    Returns
    -------
    list of list of Suspension
        For each of the T frames, its suspensions, outermost first.
    """
    suspensions: list[Suspension] = []
    last_frames: dict[int, int] = {}
    for t, k in enumerate(grouping.group.tolist()):
        if k in last_frames and last_frames[k] < t - 1:
            suspensions.append(Suspension(last_frames[k], t, int(grouping.label[k])))
        last_frames[k] = t
    by_frame: list[list[Suspension]] = [[] for _ in grouping.group]
    for suspension in sorted(suspensions, key=lambda suspension: len(suspension.frames)):
        if not by_frame[suspension.last_frame] and not by_frame[suspension.resume_frame]:
            for t in suspension.frames:
                by_frame[t].insert(0, suspension)
    return by_frame


def build_stack(suspensions: Sequence[Suspension], label: int) -> Stack:
    """Return the stack of a frame of class `label` that lies within `suspensions`."""
    return (*(suspension.label for suspension in suspensions), label)


def _encode_stack(names: Sequence[str], classes: Sequence[str]) -> Stack:
    """Convert class names to class indices."""
    for name in names:
        if name not in classes:
            raise ConfigError(
                f"interspersing.pairs: {name!r} is not one of the classes ({', '.join(classes)})"
            )
    return tuple(classes.index(name) for name in names)
