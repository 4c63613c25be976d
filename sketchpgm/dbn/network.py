"""The public network class: a declaration with the operations derived from it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

import numpy as np

from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.declaration import Declaration, Node
from sketchpgm.dbn.display import TableView, create_table_view, render_network_html
from sketchpgm.dbn.evaluators import create_evaluator
from sketchpgm.dbn.evidence import ObservedValues
from sketchpgm.dbn.pgmpy_conversion import convert_to_pgmpy, declare_from_pgmpy
from sketchpgm.dbn.sampling import compute_log_joint, sample_sequence
from sketchpgm.dbn.unrolling import FactorGraph, unroll_network

if TYPE_CHECKING:
    from pgmpy.models import DynamicBayesianNetwork


class Network(Declaration):
    """A dynamic Bayesian network, declared as one slice with parents before children.

    Examples
    --------
    >>> from sketchpgm.dbn import Network, Table, prev
    >>> network = Network()
    >>> steps = Table("steps", [[0.9, 0.1], [0.2, 0.8]])
    >>> network.variable("X", ["a", "b"], steps.given(prev("X")), primed="a")
    >>> len(network.compile())
    2
    """

    def __init__(self) -> None:
        super().__init__()
        self._chain: Chain | None = None

    def compile(self) -> Chain:
        """Compile the network to a Markov chain over its reachable joint states.

        Returns
        -------
        Chain
            Cached until a node is added. It reflects later changes to the parameters.

        Raises
        ------
        NetworkError
            If the declaration is invalid.
        LimitError
            If there are too many reachable states or transitions.
        """
        if self._chain is None:
            self._chain = Chain(self, create_evaluator)
        return self._chain

    def unroll(self, frames: int) -> FactorGraph:
        """Unroll the network, expanding every switch to one flat table.

        Parameters
        ----------
        frames : int
            The number of slices.

        Returns
        -------
        FactorGraph

        Raises
        ------
        LimitError
            If a flat table would have more than 20 million entries.
        """
        return unroll_network(self, frames)

    def sample(
        self,
        frames: int,
        seed: int | np.random.Generator = 0,
        inputs: Mapping[str, ObservedValues] | None = None,
    ) -> dict[str, np.ndarray]:
        """Sample one sequence by ancestral sampling.

        Parameters
        ----------
        frames : int
            The sequence length T.
        seed : int or numpy.random.Generator
        inputs : mapping, optional
            By name, the (T,) values of each input that a `LinearGaussian` declares.

        Returns
        -------
        dict of str to ndarray
            For each node, (T,) state indices or (T, features) values.
        """
        return sample_sequence(self, frames, np.random.default_rng(seed), inputs)

    def score(
        self,
        values: Mapping[str, ObservedValues],
        inputs: Mapping[str, ObservedValues] | None = None,
    ) -> float:
        """Compute the log joint probability of a complete assignment.

        Parameters
        ----------
        values : mapping
            By name, (T,) states of every variable, and the values of any observations.
        inputs : mapping, optional
            By name, the (T,) values of each input that a `LinearGaussian` declares.

        Returns
        -------
        float

        Raises
        ------
        NetworkError
            If a variable lacks a value in some frame.
        """
        return compute_log_joint(self, values, inputs)

    def to_pgmpy(self, *, drop_continuous: bool = False) -> "DynamicBayesianNetwork":  # noqa: UP037
        """Convert to a pgmpy `DynamicBayesianNetwork` with the same distribution.

        Each switch becomes one flat table, and primed nodes are absorbed into the first slice.

        Parameters
        ----------
        drop_continuous : bool
            Whether to omit continuous observations, which pgmpy cannot represent.

        Returns
        -------
        DynamicBayesianNetwork
            With the nodes `(name, 0)` and `(name, 1)`.

        Raises
        ------
        NetworkError
            If an observation is continuous and `drop_continuous` is false.
        LimitError
            If a flat table would have more than 20 million entries.
        """
        return convert_to_pgmpy(self, drop_continuous)

    @classmethod
    def from_pgmpy(cls, model: "DynamicBayesianNetwork") -> Self:  # noqa: UP037
        """Convert from a pgmpy `DynamicBayesianNetwork`.

        Parameters
        ----------
        model : DynamicBayesianNetwork
            With a CPD in both slices for each node that has a parent in the previous slice, and
            in at least one slice for every other node.

        Returns
        -------
        Network
            A leaf that has parents, and the same CPD in both slices, is an observation.

        Raises
        ------
        NetworkError
            If a CPD is missing, is not normalised, or disagrees with another about states.
        """
        network = cls()
        declare_from_pgmpy(network, model)
        return network

    def table(self, name: str) -> TableView:
        """Return the table `name` with labelled axes, for display, or raise `NetworkError`."""
        return create_table_view(self, name)

    def _add_node(self, nodes: dict[str, Node], node: Node) -> None:
        super()._add_node(nodes, node)
        self._chain = None

    def __repr__(self) -> str:
        return f"Network(variables={list(self.variables)}, observations={list(self.observations)})"

    def _repr_html_(self) -> str:
        return render_network_html(self)
