"""Detection of given parameters that cannot distinguish hidden states.

If two states of a hidden variable give each child the same distribution, they get the same
posteriors and the same updates. EM then stays at that saddle point and reports convergence.
"""

import math

import numpy as np

from sketchpgm._utils.arrays import BoolArray, FloatArray
from sketchpgm.dbn.compiler.batches import SequenceBatch
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.conditionals import Conditional
from sketchpgm.dbn.distributions.base import Distribution, EmissionFamily, Parent
from sketchpgm.dbn.distributions.mixture_base import MixtureFamily
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.dbn.expectation import list_observed_values

type RowMasks = dict[Distribution, BoolArray]
"""For each distribution, a mask of its flat rows."""

_MAX_DISTANCE = 0.15  # About the square root of twice the Kullback-Leibler divergence.
_SAMPLE_FRAME_COUNT = 64
_MAX_COMPARED_VALUES = 50_000_000


def list_hidden_variables(chain: Chain, batches: list[SequenceBatch]) -> list[str]:
    """Return the variables whose state the evidence leaves open in some frame."""

    def is_observed(name: str, batch: SequenceBatch) -> bool:
        terms = [term for term in batch.terms if term.name == name]
        return any(np.isfinite(term.values).sum() == len(term.values) for term in terms)

    return [
        name
        for name, node in chain.network.variables.items()
        if len(node.states) > 1 and not all(is_observed(name, batch) for batch in batches)
    ]


def find_symmetric_rows(chain: Chain, batches: list[SequenceBatch], hidden: list[str]) -> RowMasks:
    """Return the given, learnable rows that leave hidden states or mixture components equal."""
    network = chain.network
    masks: RowMasks = {}
    for family in chain.distributions.values():
        if isinstance(family, MixtureFamily):
            masks[family] = _find_equal_components(family)
    for variable in hidden:
        children = [
            (conditional, parent)
            for conditional in map(network.conditional, network.nodes)
            for parent in conditional.all_parents
            if parent.name == variable != conditional.child
            and (
                conditional.child in network.variables
                or list_observed_values(batches, conditional.child)
            )
        ]
        for conditional, rows in _find_equal_states(chain, batches, children):
            for distribution, offset in conditional.row_offsets.items():
                is_used = np.isin(offset + np.arange(distribution.row_count), rows)
                masks[distribution] = masks.get(distribution, False) | is_used
    return {
        distribution: mask
        for distribution, mask in masks.items()
        if distribution.is_initialized and distribution.is_learnable and mask.any()
    }


def _find_equal_components(mixture: MixtureFamily) -> BoolArray:
    """Return the mask of the rows that have two identical components."""
    arrays = [array for key, array in mixture.flatten_rows().items() if key != "weights"]
    shape = (mixture.row_count, mixture.components, -1)
    components = np.concatenate([array.reshape(shape) for array in arrays], axis=-1)
    is_equal = (components[:, :, None] == components[:, None]).all(axis=-1)
    return is_equal.sum(axis=(1, 2)) > mixture.components


def _find_equal_states(
    chain: Chain, batches: list[SequenceBatch], children: list[tuple[Conditional, Parent]]
) -> list[tuple[Conditional, np.ndarray]]:
    """Return each child's stacked rows for the parent's states that no child distinguishes."""
    row_grids, is_equal = [], np.ones((1, 1), bool)
    for conditional, parent in children:
        parents = conditional.all_parents
        shape = [len(chain.network.variables[item.name].states) for item in parents]
        vectors = _embed_rows(conditional, batches)
        state_count = shape[parents.index(parent)]
        if math.prod(shape) * state_count * vectors.shape[1] > _MAX_COMPARED_VALUES:
            return []
        grid = dict(zip(parents, np.indices(shape, sparse=True), strict=True))
        rows = np.broadcast_to(conditional.select_rows(grid.__getitem__), shape)
        rows = np.moveaxis(rows, parents.index(parent), 0).reshape(state_count, -1)
        points = vectors[rows]
        distances = [np.linalg.norm(points - point, axis=-1).max(axis=-1) for point in points]
        is_equal = is_equal & (np.array(distances) < _MAX_DISTANCE)
        if is_equal.sum() <= state_count:
            return []
        row_grids.append((conditional, rows))
    equal_rows = []
    for conditional, rows in row_grids:
        first, second = (rows[states] for states in np.nonzero(is_equal))
        equal_rows.append((conditional, first[first != second]))  # Tied rows are equal on purpose.
    return equal_rows


def _embed_rows(conditional: Conditional, batches: list[SequenceBatch]) -> FloatArray:
    """Map each stacked row to a vector, so that distances compare the rows' distributions."""
    family, parameters = conditional.prototype, conditional.stack_parameters()
    if isinstance(family, Table):
        return 2 * np.sqrt(parameters["probabilities"])
    assert isinstance(family, EmissionFamily)
    frames = np.concatenate(list_observed_values(batches, conditional.child))
    frames = frames[np.linspace(0, len(frames) - 1, _SAMPLE_FRAME_COUNT).astype(int)]
    frames = frames[family.find_observed_frames(frames)]
    if not len(frames):
        return np.zeros((conditional.row_count, 1))
    log_densities = family.compute_log_densities(parameters, frames)
    return np.maximum(log_densities.T, -1e100) / np.sqrt(len(frames))
