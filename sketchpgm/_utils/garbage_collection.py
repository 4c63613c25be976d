"""Keep the pauses of Python's cyclic garbage collector out of parsers and interactive calls.

A full collection visits every container in the process, which takes 100 ms or more. It starts once
enough containers have survived younger collections, so these tools limit their number.
"""

import gc
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

_BATCH_SIZE = 2
"""Requesting a second item lets a parser of one item end, and free its document, while paused."""


def iterate_without_collection[T](items: Iterator[T]) -> Iterator[T]:
    """Yield `items`, with the cyclic garbage collector paused while they are computed.

    A parser allocates millions of containers that form no cycles, and each collection would
    traverse them again. The collector has its previous state whenever the consumer runs.
    """
    while True:
        batch: list[T] = []
        try:
            with pause_collection():
                batch.extend(islice(items, _BATCH_SIZE))
        except Exception:
            yield from batch
            raise
        yield from batch
        if len(batch) < _BATCH_SIZE:
            return


@contextmanager
def pause_collection() -> Iterator[None]:
    """Disable the collector in a block or, as a decorator, in a function."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class SerializedStack[T]:
    """A stack of items as bytes, which the collector ignores. They never leave the process."""

    def __init__(self) -> None:
        self._items: list[bytes] = []

    def __len__(self) -> int:
        return len(self._items)

    def push_item(self, item: T) -> None:
        """Store a copy of `item`."""
        self._items.append(pickle.dumps(item))

    def pop_item(self) -> T:
        """Remove and return the last item."""
        item: T = pickle.loads(self._items.pop())
        return item
