"""Order-independent hashing of integer sets."""

import numpy as np
from numpy.typing import NDArray


def hash_splitmix64(values: np.ndarray) -> NDArray[np.uint64]:
    """Return the SplitMix64 hash of each integer. The sum of a set's hashes identifies the set."""
    mixed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(multiplier)
    return mixed ^ mixed >> np.uint64(31)
