"""Two-dimensional vectors, represented as complex numbers with y down."""

RIGHT, DOWN, LEFT, UP = 1 + 0j, 1j, -1 + 0j, -1j


def normalize_vector(vector: complex) -> complex:
    """Return `vector` scaled to unit length, or `RIGHT` for the zero vector."""
    return vector / abs(vector) if vector else RIGHT


def compute_dot_product(first: complex, second: complex) -> float:
    """Return the dot product of two vectors."""
    return first.real * second.real + first.imag * second.imag
