"""The memory layout of a transition graph for the kernels: block-sparse matrices."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sketchpgm._utils.arrays import FloatArray, IntArray, allocate_aligned
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.hashing import hash_splitmix64
from sketchpgm.dbn.compiler.hubs import TransitionGraph
from sketchpgm.dbn.distributions.probability import compute_log

NARROW_BLOCK_SIZE, WIDE_BLOCK_SIZE = 4, 12
"""Hubs are always in narrow blocks, because adjacent hubs rarely have the same sources."""

_WIDE_LINK_COST = 2.1  # The time for a wide link, relative to a narrow one.

type UnsignedArray = NDArray[np.uint32]

type KernelGraph = tuple[
    int,  # state_count
    int,  # first_hub
    int,  # node_count
    UnsignedArray,  # link_offsets
    UnsignedArray,  # sources
    UnsignedArray,  # weight_offsets
    FloatArray,  # weights
    FloatArray,  # initial probabilities, (first_hub,)
]
"""A `BlockLayout` in one direction, with probabilities. numba dispatches fastest on a tuple."""


class Links(NamedTuple):
    """A block-sparse matrix. A link joins one source node to all the nodes of one block.

    The offsets have an entry for every node, and a block uses that of its first node.
    """

    link_offsets: UnsignedArray
    """The range of each block's links."""
    sources: UnsignedArray
    """(links,) in ascending order within a block."""
    weight_offsets: UnsignedArray
    """The start of each block's (links, block size) weights. Blocks with the same table entries
    share their weights, so those that repeat for each suspended state stay in the CPU cache."""
    weight_count: int
    weight_indices: IntArray
    """(edges,) the index of each edge's weight."""
    edges_per_weight: IntArray
    """(edges,) the number of edges that share each edge's weight."""


class BlockLayout:
    """A partition of the states into blocks of `block_size`, and of the hubs into narrow blocks.

    The kernels store one row of values for each frame: the states, and then the hubs. The states
    and each layer of hubs are padded to whole blocks, so a block does not depend on itself.

    Attributes
    ----------
    first_hub : int
        The state count, including the padding.
    node_count : int
        The length of a row, including the padding.
    """

    def __init__(self, graph: TransitionGraph, block_size: int) -> None:
        self.state_count, self.block_size = graph.state_count, block_size
        hub_layer_starts = [graph.targets[edges.start] for edges in graph.layers[:-1]]
        sizes = np.diff([0, *hub_layer_starts, graph.state_count + graph.hub_count])
        padding = np.append(-sizes[0] % block_size, -sizes[1:] % NARROW_BLOCK_SIZE)
        positions = np.arange(sizes.sum()) + np.repeat(np.cumsum(padding) - padding, sizes)
        positions = np.append(positions, np.arange(graph.state_count))
        self.first_hub, self.node_count = int(sizes[0] + padding[0]), int((sizes + padding).sum())
        self._sources, self._targets = positions[graph.sources], positions[graph.targets]
        self._entries = graph.entries

    @cached_property
    def forward(self) -> Links:
        """The links along the edges."""
        return self._link_nodes(self._sources, self._targets)

    @cached_property
    def backward(self) -> Links:
        """The links against the edges."""
        return self._link_nodes(self._targets, self._sources)

    def _link_nodes(self, sources: IntArray, targets: IntArray) -> Links:
        nodes = np.arange(self.node_count + 1)
        block_sizes = np.where(nodes < self.first_hub, self.block_size, NARROW_BLOCK_SIZE)
        edge_sizes = block_sizes[targets]
        positions = targets % edge_sizes
        blocks = targets - positions
        keys, edge_links = np.unique(blocks * self.node_count + sources, return_inverse=True)
        link_offsets = np.searchsorted(keys, nodes * self.node_count)
        slots = (edge_links - link_offsets[blocks]) * edge_sizes + positions

        weight_counts = np.diff(link_offsets) * block_sizes[:-1]
        hashes = hash_splitmix64(weight_counts)
        entry_hashes = hash_splitmix64(self._entries).sum(axis=1)
        np.add.at(hashes, blocks, hash_splitmix64(entry_hashes + slots.astype(np.uint64)))
        _, distinct_blocks, block_ids = np.unique(hashes, return_index=True, return_inverse=True)
        distinct_offsets = np.append(0, np.cumsum(weight_counts[distinct_blocks]))
        weight_indices = distinct_offsets[block_ids[blocks]] + slots
        return Links(
            link_offsets.astype(np.uint32),
            (keys % self.node_count).astype(np.uint32),
            distinct_offsets[block_ids].astype(np.uint32),
            int(distinct_offsets[-1]),
            weight_indices,
            np.bincount(weight_indices)[weight_indices],
        )


class BlockChain:
    """A chain's current probabilities in one `BlockLayout`."""

    def __init__(self, chain: Chain, layout: BlockLayout) -> None:
        self.layout, self.edge_weights, self._initial = layout, chain.edge_weights, chain.initial

    @cached_property
    def forward(self) -> KernelGraph:
        """The graph of the forward pass."""
        return self._build_graph(self.layout.forward, self.edge_weights, self._initial, 0.0)

    @cached_property
    def backward(self) -> KernelGraph:
        """The transposed graph."""
        return self._build_graph(self.layout.backward, self.edge_weights, self._initial, 0.0)

    @cached_property
    def log_forward(self) -> KernelGraph:
        """The graph of the forward pass, with log probabilities."""
        log_weights, log_initial = compute_log(self.edge_weights), compute_log(self._initial)
        return self._build_graph(self.layout.forward, log_weights, log_initial, -np.inf)

    def _build_graph(
        self, links: Links, edge_weights: FloatArray, initial: FloatArray, padding: float
    ) -> KernelGraph:
        layout = self.layout
        weights = allocate_aligned(links.weight_count)
        weights[:], weights[links.weight_indices] = padding, edge_weights
        initial = np.append(initial, np.full(layout.first_hub - layout.state_count, padding))
        sizes = layout.state_count, layout.first_hub, layout.node_count
        return *sizes, links.link_offsets, links.sources, links.weight_offsets, weights, initial


def build_narrow_chain(chain: Chain) -> BlockChain:
    """Return `chain` in blocks of `NARROW_BLOCK_SIZE`."""
    return BlockChain(chain, _get_layout(chain, NARROW_BLOCK_SIZE))


def build_fastest_chain(chain: Chain) -> BlockChain:
    """Return `chain` in the blocks that suit one lane: wide ones if they need far fewer links."""
    narrow, wide = _get_layout(chain, NARROW_BLOCK_SIZE), _get_layout(chain, WIDE_BLOCK_SIZE)
    wide_links, narrow_links = (
        layout.forward.link_offsets[layout.first_hub] for layout in (wide, narrow)
    )
    is_wide_faster = _WIDE_LINK_COST * wide_links < narrow_links
    return BlockChain(chain, wide if is_wide_faster else narrow)


def _get_layout(chain: Chain, block_size: int) -> BlockLayout:
    key = (BlockLayout, block_size)
    return chain.get_or_compute_cached(key, lambda: BlockLayout(chain.transitions, block_size))
