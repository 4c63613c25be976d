"""A network compiled to a Markov chain over its reachable joint states."""

import copy
import itertools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.compiler.emissions import EvaluatorFactory
from sketchpgm.dbn.compiler.hubs import factorize_transitions
from sketchpgm.dbn.compiler.reachability import UNIT_ENTRY, ReachabilitySearch
from sketchpgm.dbn.compiler.scores import Scores, evaluate_evidence
from sketchpgm.dbn.compiler.state_space import StateSpace
from sketchpgm.dbn.declaration import Declaration
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.dbn.evidence import Evidence
from sketchpgm.errors import LimitError, NetworkError

MAX_DENSE_STATES = 10_000


class Chain(StateSpace):
    """A state space with initial and transition probabilities. Create one with `Network.compile`.

    The structure depends only on the masks. The probabilities are read from the network's tables,
    so they reflect training. `len(chain)` is the number of joint states, S.

    Attributes
    ----------
    distributions : dict of str to Distribution
    transitions : TransitionGraph
    """

    def __init__(self, network: Declaration, create_evaluator: EvaluatorFactory) -> None:
        if not network.variables:
            raise NetworkError("the network has no variables; add one with variable()")
        # Take a snapshot, so that nodes declared later do not affect this chain.
        network = copy.copy(network)
        network.variables, network.observations = {**network.variables}, {**network.observations}
        self.distributions = network.distributions
        self._tables = _list_variable_tables(network)
        sizes = [table.allowed.size for table in self._tables]
        self._entry_offsets = list(itertools.accumulate(sizes, initial=UNIT_ENTRY + 1))
        search = ReachabilitySearch(
            network, dict(zip(self._tables, self._entry_offsets, strict=False))
        )
        self.transitions, state_order = factorize_transitions(search.forest, len(search.states))
        super().__init__(network, search.states[state_order], create_evaluator)
        self._initial_states = np.argsort(state_order)[search.initial_tree.leaves]
        self._initial_entries = search.initial_tree.collect_path_entries()
        self._derived_cache: dict[Hashable, Any] = {}
        self._revision = -1

    def __repr__(self) -> str:
        hub_count, edge_count = self.transitions.hub_count, len(self.transitions.sources)
        return f"Chain({len(self)} joint states, {hub_count} hubs, {edge_count} edges)"

    @property
    def initial(self) -> FloatArray:
        """(S,) the distribution of the first frame."""
        initial = np.zeros(len(self))
        factors = self._concatenate_parameters()[self._initial_entries]
        initial[self._initial_states] = factors.prod(axis=1)
        return initial

    @property
    def edge_weights(self) -> FloatArray:
        """(edges,) the probability of each edge of `transitions`."""
        return self._concatenate_parameters()[self.transitions.entries.T].prod(axis=0)

    def build_transition_matrix(self) -> FloatArray:
        """Multiply out the hubs.

        Returns
        -------
        ndarray, shape (S, S)
            P(next | previous), with one row for each previous state.

        Raises
        ------
        LimitError
            If S exceeds `MAX_DENSE_STATES`.
        """
        from scipy.sparse import csr_array, eye_array

        if len(self) > MAX_DENSE_STATES:
            raise LimitError(
                f"a dense transition matrix is limited to {MAX_DENSE_STATES:,} states, "
                f"and this chain has {len(self):,}"
            )
        graph = self.transitions
        shape = (graph.node_count, graph.node_count)
        adjacency = csr_array((self.edge_weights, (graph.sources, graph.targets)), shape=shape)
        path_weights = eye_array(len(self), graph.node_count, format="csr")
        matrix = np.zeros((len(self), len(self)))
        for _ in graph.layers:
            path_weights = path_weights @ adjacency
            matrix += path_weights[:, -len(self) :].toarray()
        return matrix

    def scores(self, evidence: Evidence | Scores) -> Scores:
        """Evaluate evidence once, for use in several inference calls.

        Parameters
        ----------
        evidence : Evidence, DataFrame or Scores
            `Scores` of this chain are returned unchanged.

        Returns
        -------
        Scores
            Valid until the parameters of an observation change.

        Raises
        ------
        NetworkError
            If `evidence` does not match the network, or was evaluated for another chain.
        """
        if not isinstance(evidence, Scores):
            return evaluate_evidence(self, evidence)
        if evidence.state_space is not self:
            raise NetworkError("these scores were evaluated for another chain")
        return evidence

    def compute_table_counts(
        self, initial_counts: FloatArray, edge_counts: FloatArray
    ) -> dict[str, FloatArray]:
        """Convert `initial_counts` (S,) and `edge_counts` (edges,) to counts by table name.

        An entry that is the only allowed entry of its row is not counted.
        """
        counts = np.zeros(self._entry_offsets[-1])
        np.add.at(counts, self._initial_entries, initial_counts[self._initial_states, None])
        np.add.at(counts, self.transitions.entries, edge_counts[:, None])
        table_counts = np.split(counts, self._entry_offsets)[1:-1]
        return {
            table.name: flat_counts.reshape(table.shape)
            for table, flat_counts in zip(self._tables, table_counts, strict=True)
        }

    def get_or_compute_derived[T](self, compute: Callable[[Chain], T]) -> T:
        """Return `compute(self)`, cached until a variable's table changes."""
        revision = sum([table.revision for table in self._tables])
        if revision != self._revision:
            self._derived_cache, self._revision = {}, revision
        if compute not in self._derived_cache:
            self._derived_cache[compute] = compute(self)
        return self._derived_cache[compute]

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "_derived_cache": {}}

    def _concatenate_parameters(self) -> FloatArray:
        """Return the parameter vector: 1 at `UNIT_ENTRY`, and then every table, flattened."""
        return np.concatenate([[1.0], *(table.probabilities.ravel() for table in self._tables)])


def _list_variable_tables(network: Declaration) -> list[Table]:
    """Return the distinct tables of the variables, in order of first use."""
    distributions = dict.fromkeys(
        distribution
        for name in network.variables
        for first in (False, True)
        for distribution in network.conditional(name, first).row_offsets
    )
    return [table for table in distributions if isinstance(table, Table)]
