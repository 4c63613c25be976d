"""A random inference problem on the paper's network, and its equivalent HMM for the peers."""

import itertools

import numpy as np

from sketchpgm.dbn import Evidence, Shared
from sketchpgm.decoding.network import SketchNetwork

STATES_PER_CLASS = 6


class InferenceProblem:
    """The paper's network with random parameters, and sequences of random log likelihoods.

    Parameters
    ----------
    sequence_count, frame_count : int
        The number of sequences, N, and the length of each, T.
    class_count, pair_count : int
        The numbers of classes and of interspersing pairs.

    Attributes
    ----------
    chain : Chain
        The compiled network, with S joint states.
    evidence : list of Evidence
        One item per sequence.
    hmm_states : ndarray of shape (S,)
        The index of each joint state in the equivalent HMM, which omits END.
    """

    def __init__(
        self, sequence_count: int, frame_count: int, class_count: int = 5, pair_count: int = 1
    ) -> None:
        rng = np.random.default_rng(0)
        all_pairs = list(itertools.permutations(range(class_count), 2))
        stacks = [(i,) for i in range(class_count)]
        stacks += [all_pairs[i] for i in rng.permutation(len(all_pairs))[:pair_count]]
        classes = [f"class {i}" for i in range(class_count)]
        network = SketchNetwork(classes, stacks, STATES_PER_CLASS, 0.1)
        for table in network.dbn.learnable.values():
            table.update_parameters(rng.gamma(1, size=table.shape))
        self.chain = chain = network.dbn.compile()

        mux_states, end_states = chain.get_state_indices("MUX"), chain.get_state_indices("END")
        process_states = np.array(
            [chain.get_state_indices(process.name) for process in network.processes]
        )
        active_classes = network.active_class[mux_states]
        active_states = process_states[active_classes, np.arange(len(chain))]
        self._score_columns = active_classes * STATES_PER_CLASS + active_states - 1
        score_shape = sequence_count, frame_count, class_count * STATES_PER_CLASS
        self._log_likelihoods = rng.normal(-6, 3, score_shape)
        self.evidence = [
            Evidence(soft={"OBS": Shared(sequence, self._score_columns)})
            for sequence in self._log_likelihoods
        ]

        states_without_end = np.column_stack([mux_states, *process_states])
        self.hmm_states = np.unique(states_without_end, axis=0, return_inverse=True)[1]
        end_tables = np.array([table.probabilities for table in network.end.values()])
        self._end_probabilities = end_tables[active_classes, active_states, end_states]

    def eliminate_end(self, operator: np.ufunc) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the equivalent HMM, with H = S / 2 states.

        Parameters
        ----------
        operator : ufunc
            Eliminates END: `np.maximum` for Viterbi, or `np.add` for posteriors.

        Returns
        -------
        initial : ndarray of shape (H,)
        transitions : ndarray of shape (H, H)
        log_likelihoods : ndarray of shape (N, T, H)
        """
        joint_states = np.argsort(self.hmm_states, kind="stable").reshape(-1, 2)
        transitions = self.chain.build_transition_matrix()[:, joint_states].sum(axis=2)
        transitions *= self._end_probabilities[:, None]
        columns = self._score_columns[joint_states[:, 0]]
        log_likelihoods = np.ascontiguousarray(self._log_likelihoods[..., columns])
        final_weights = operator.reduce(self._end_probabilities[joint_states], axis=1)
        log_likelihoods[:, -1] += np.log(final_weights)
        initial = self.chain.initial[joint_states].sum(axis=1)
        return initial, operator.reduce(transitions[joint_states], axis=1), log_likelihoods
