"""The conversion of a `Table` from and to the keys `table`, `mask`, `fixed` and `prior`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray
from sketchpgm._utils.names import match_name
from sketchpgm._utils.schema import FieldValueError
from sketchpgm.dbn.distributions.probability import validate_probability_rows
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.dbn.serialization.arrays import RowValidator, parse_array, serialize_table
from sketchpgm.dbn.serialization.schema import Definition, locate_errors
from sketchpgm.dbn.serialization.states import Axis
from sketchpgm.errors import NetworkError


def parse_table(name: str, definition: Definition, axes: Sequence[Axis]) -> Table:
    """Build the table `name`. `axes` are those of its parents and then of its child."""

    def parse_key(key: str, default: float, validate_row: RowValidator) -> FloatArray:
        value = getattr(definition, key)
        with locate_errors(key):
            if value is None:
                return np.full([len(axis) for axis in axes], default)
            return parse_array(value, axes, has_child_axis=True, validate_row=validate_row)

    allowed = parse_key("mask", 1, _validate_mask_row).astype(bool)
    fixed = parse_key("fixed", 0, _validate_flags).astype(bool)
    prior = parse_key("prior", 0, _validate_nonnegative)
    keyword = "uniform" if definition.table is None else _parse_keyword(definition.table)
    if keyword == "uniform":
        table = Table(name, allowed / allowed.sum(axis=-1, keepdims=True), fixed, prior)
        table.is_initialized = not table.is_learnable
        return table
    values = _build_copy(axes) if keyword else parse_key("table", 0, _validate_probabilities)
    if definition.mask is None:
        return Table(name, values, fixed, prior)
    if len(conflicts := np.argwhere(~allowed & (values > 0))):
        entry = ", ".join(
            f"{axis.title} = {axis.labels[i]}" for axis, i in zip(axes, conflicts[0], strict=True)
        )
        raise FieldValueError(f"the mask forbids {entry}, but its probability is not 0", "mask")
    table = Table(name, _fill_free_zeros(values, allowed & ~fixed), fixed, prior)
    table.assign(values)
    return table


def serialize_table_definition(table: Table, axes: Sequence[Axis | None]) -> dict[str, Any]:
    """Invert `parse_table`, omitting each key that has its default."""
    values, allowed = table.probabilities, table.allowed
    allowed_counts = allowed.sum(axis=-1, keepdims=True)
    keys: dict[str, Any] = {}
    if not table.is_initialized and np.array_equal(values, allowed / allowed_counts):
        keys["table"], implied_mask = "uniform", np.ones(table.shape, bool)
    else:
        is_copy = values.ndim == 2 and np.array_equal(values, np.eye(len(values)))
        is_copy = is_copy and not _is_permutation(axes)
        keys["table"] = "copy" if is_copy else serialize_table(values, axes)
        implied_mask = values > 0
    if not np.array_equal(allowed, implied_mask):
        keys["mask"] = serialize_table(allowed.astype(int), axes)
    if not np.array_equal(table.fixed, ~allowed | (allowed_counts == 1)):
        keys["fixed"] = bool(table.fixed.all()) or serialize_table(table.fixed.astype(int), axes)
    if table.prior.any():
        is_constant = table.prior.min() == table.prior.max()
        keys["prior"] = (
            table.prior.max().item() if is_constant else serialize_table(table.prior, axes)
        )
    return keys


def _parse_keyword(value: object) -> str | None:
    if not isinstance(value, str) or not value[:1].isalpha():
        return None
    if keyword := match_name(value, ("uniform", "copy")):
        return keyword
    raise FieldValueError(
        f"expected probabilities, `uniform` or `copy`, got {value!r}; "
        "to name a shared distribution, write `use` in place of `table`",
        "table",
    )


def _is_permutation(axes: Sequence[Axis | None]) -> bool:
    """Return whether the parent and the child have the same states in different orders."""
    parent, child = (axis.labels if axis else [] for axis in axes)
    return parent != child and set(parent) == set(child)


def _build_copy(axes: Sequence[Axis]) -> FloatArray:
    if len(axes) != 2 or len(axes[0]) != len(axes[1]):
        raise FieldValueError("`copy` requires one parent with the child's state count", "table")
    identity = np.eye(len(axes[1]))
    if _is_permutation(axes):
        return identity[[axes[1].find_index(label) for label in axes[0].labels]]
    return identity


def _fill_free_zeros(values: FloatArray, is_free: BoolArray) -> FloatArray:
    """Spread the free mass of each row that has a free 0, which `Table` would take for a mask."""
    free_mass = (values * is_free).sum(axis=-1, keepdims=True)
    shares = free_mass / np.maximum(is_free.sum(axis=-1, keepdims=True), 1)
    has_free_zero = (is_free & (values == 0)).any(axis=-1, keepdims=True)
    return np.where(is_free & has_free_zero, shares, values)


def _validate_nonnegative(row: FloatArray) -> None:
    if row.min() < 0:
        raise NetworkError(f"entries must not be negative, got {row.min():g}")


def _validate_probabilities(row: FloatArray) -> None:
    _validate_nonnegative(row)
    try:
        validate_probability_rows("", row)
    except NetworkError:
        hint = "; a fraction such as 1/3 is exact" if abs(row.sum() - 1) < 0.03 else ""
        raise NetworkError(f"the row sums to {row.sum():.8g}, not 1{hint}") from None


def _validate_flags(row: FloatArray) -> None:
    if len(invalid := row[(row != 0) & (row != 1)]):
        raise NetworkError(f"entries must be 0 or 1, got {invalid[0]:g}")


def _validate_mask_row(row: FloatArray) -> None:
    _validate_flags(row)
    if not row.any():
        raise NetworkError("the row allows no state; set at least one entry to 1")
