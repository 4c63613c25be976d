"""The interface that every engine implements."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.batches import map_sequences
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.dataframes import list_sequences
from sketchpgm.dbn.evidence import Evidence, ObservedValues
from sketchpgm.dbn.queries.estimates import Estimates, append_future_frames, estimate_nodes
from sketchpgm.dbn.queries.forward import compute_filtered_states, compute_pair_marginals
from sketchpgm.dbn.queries.paths import find_best_paths, sample_posterior_paths
from sketchpgm.dbn.results import BestPath, Posteriors
from sketchpgm.errors import NetworkError

type EvidenceLike = Evidence | Scores
type StateGroups = IntArray | None
"""(S,) the group into which each joint state's posterior is summed. None means no grouping."""


class Engine(ABC):
    """Exact inference on a chain.

    The public methods validate their input and wrap the results. A subclass implements
    `_find_best_path` and `_compute_posteriors` on arrays, and inherits the other queries from
    `sketchpgm.dbn.queries`. Every method raises `NetworkError` for invalid evidence,
    and `ImpossibleEvidence` for evidence of probability 0.
    """

    name: str

    def best_path(self, chain: Chain, evidence: EvidenceLike) -> BestPath:
        """Find the most probable joint assignment to all variables in all frames.

        Parameters
        ----------
        chain : Chain
        evidence : Evidence, DataFrame or Scores

        Returns
        -------
        BestPath
        """
        scores = resolve_scores(chain, evidence)
        return BestPath(chain, *self._find_best_path(chain, scores), scores.labels)

    def posteriors(
        self, chain: Chain, evidence: EvidenceLike, over: str | Sequence[str] | None = None
    ) -> Posteriors:
        """Compute each frame's distribution given all the evidence, and the log-likelihood.

        Parameters
        ----------
        chain : Chain
        evidence : Evidence, DataFrame or Scores
        over : str or sequence of str, optional
            The variables to retain. The result then needs no (frames, joint states) array.

        Returns
        -------
        Posteriors
        """
        scores = resolve_scores(chain, evidence)
        groups, count, names = resolve_state_groups(chain, over)
        probabilities, log_likelihood = self._compute_posteriors(chain, scores, groups, count)
        return Posteriors(
            chain, probabilities, log_likelihood, names, scores.observed, scores.labels
        )

    def log_likelihood(self, chain: Chain, evidence: EvidenceLike) -> float:
        """Return the log probability of `evidence`, including its end condition."""
        scores = resolve_scores(chain, evidence)
        return self._compute_posteriors(chain, scores, np.zeros(len(chain), np.intp), 1)[1]

    def best_paths(self, chain: Chain, sequences: Iterable[EvidenceLike]) -> list[BestPath]:
        """Return `best_path` for each sequence in a list or a DataFrame."""
        sequences = list_sequences(chain.network, sequences)
        return map_sequences(lambda evidence: self.best_path(chain, evidence), sequences)

    def all_posteriors(
        self,
        chain: Chain,
        sequences: Iterable[EvidenceLike],
        over: str | Sequence[str] | None = None,
    ) -> list[Posteriors]:
        """Return `posteriors` for each sequence in a list or a DataFrame."""
        sequences = list_sequences(chain.network, sequences)
        return map_sequences(lambda evidence: self.posteriors(chain, evidence, over), sequences)

    def filter_states(
        self, chain: Chain, evidence: EvidenceLike, over: str | Sequence[str] | None = None
    ) -> Posteriors:
        """Compute each frame's distribution given the evidence up to and including that frame.

        The end condition is evidence about the last frame only.

        Parameters
        ----------
        chain : Chain
        evidence : Evidence, DataFrame or Scores
        over : str or sequence of str, optional
            The variables to retain.

        Returns
        -------
        Posteriors
        """
        scores = resolve_scores(chain, evidence)
        groups, count, names = resolve_state_groups(chain, over)
        beliefs, log_likelihood = self._filter_states(chain, scores, groups, count)
        return Posteriors(chain, beliefs, log_likelihood, names, scores.observed, scores.labels)

    def filter_sequences(
        self,
        chain: Chain,
        sequences: Iterable[EvidenceLike],
        over: str | Sequence[str] | None = None,
    ) -> list[Posteriors]:
        """Return `filter_states` for each sequence in a list or a DataFrame."""
        sequences = list_sequences(chain.network, sequences)
        return map_sequences(lambda evidence: self.filter_states(chain, evidence, over), sequences)

    def impute(self, chain: Chain, evidence: EvidenceLike) -> Estimates:
        """Estimate every hidden state and missing value, given all the evidence.

        Parameters
        ----------
        chain : Chain
        evidence : Evidence or Scores

        Returns
        -------
        Estimates
            For the frames of `evidence`.
        """
        scores = resolve_scores(chain, evidence)
        return estimate_nodes(scores, self.posteriors(chain, scores))

    def forecast(
        self,
        chain: Chain,
        evidence: EvidenceLike,
        frame_count: int,
        inputs: Mapping[str, ObservedValues] | None = None,
    ) -> Estimates:
        """Predict the states and observations of the frames that follow the evidence.

        Parameters
        ----------
        chain : Chain
        evidence : Evidence or Scores
            Its end condition is evidence about its own last frame.
        frame_count : int
            The number of future frames.
        inputs : mapping, optional
            For each input that the network declares, its (frame_count,) future values.

        Returns
        -------
        Estimates
            For the future frames only.
        """
        scores = resolve_scores(chain, evidence)
        extended = append_future_frames(chain, scores, frame_count, inputs)
        return estimate_nodes(extended, self.posteriors(chain, extended), scores.frame_count)

    def compute_two_slice_marginals(
        self, chain: Chain, evidence: EvidenceLike, over: str | Sequence[str] | None = None
    ) -> FloatArray:
        """Compute the joint distribution of each two consecutive frames, given all the evidence.

        Parameters
        ----------
        chain : Chain
        evidence : Evidence, DataFrame or Scores
        over : str or sequence of str, optional
            The variables to retain. By default, the joint state.

        Returns
        -------
        ndarray, shape (T - 1, *states, *states)
            Entry [t, i, j] is the probability of state i in frame t and state j in frame t + 1.
            Each of the two frames has one axis for each variable in `over`.
        """
        scores = resolve_scores(chain, evidence)
        if over is not None:
            groups, shape = chain.get_flat_indices(_list_names(over))
        else:
            groups, shape = np.arange(len(chain)), (len(chain),)
        pairs = compute_pair_marginals(chain, scores, groups, math.prod(shape))
        return pairs.reshape(len(pairs), *shape, *shape)

    def sample_paths(
        self,
        chain: Chain,
        evidence: EvidenceLike,
        path_count: int,
        seed: int | np.random.Generator = 0,
    ) -> list[BestPath]:
        """Sample independent paths from the posterior.

        Parameters
        ----------
        chain : Chain
        evidence : Evidence, DataFrame or Scores
        path_count : int
        seed : int or numpy.random.Generator

        Returns
        -------
        list of BestPath
            Each `log_probability` is that of the path and the evidence, as in `best_path`.
        """
        scores = resolve_scores(chain, evidence)
        return sample_posterior_paths(chain, scores, path_count, np.random.default_rng(seed))

    def find_top_paths(
        self, chain: Chain, evidence: EvidenceLike, path_count: int
    ) -> list[BestPath]:
        """Find the most probable paths.

        Parameters
        ----------
        chain : Chain
        evidence : Evidence, DataFrame or Scores
        path_count : int

        Returns
        -------
        list of BestPath
            Distinct paths, best first. Fewer than `path_count` if no others are possible.
        """
        return find_best_paths(chain, resolve_scores(chain, evidence), path_count)

    def __repr__(self) -> str:
        return f"get_engine({self.name!r})"

    def _filter_states(
        self, chain: Chain, scores: Scores, groups: StateGroups, group_count: int
    ) -> tuple[FloatArray, float]:
        """Return the (T, group_count) filtered distributions, and the log-likelihood."""
        return compute_filtered_states(chain, scores, groups, group_count)

    @abstractmethod
    def _find_best_path(self, chain: Chain, scores: Scores) -> tuple[IntArray, float]:
        """Return the most probable (T,) joint states and their log probability."""

    @abstractmethod
    def _compute_posteriors(
        self, chain: Chain, scores: Scores, groups: StateGroups, group_count: int
    ) -> tuple[FloatArray, float]:
        """Return the (T, group_count) posteriors summed by `groups`, and the log-likelihood."""


def resolve_state_groups(
    chain: Chain, over: str | Sequence[str] | None
) -> tuple[StateGroups, int, tuple[str, ...] | None]:
    """Return the state groups, group count and variable names for the argument `over`."""
    if over is None:
        return None, len(chain), None
    names = _list_names(over)
    if observations := [name for name in names if name in chain.emissions]:
        # An observation's distribution follows from that of its parents.
        conditionals = [chain.emissions[name].conditional for name in observations]
        parents = [parent.name for item in conditionals for parent in item.all_parents]
        variables = dict.fromkeys(name for name in (*names, *parents) if name not in observations)
        names = tuple(variables) or tuple(chain.network.variables)[:1]
    groups, shape = chain.get_flat_indices(names)
    return groups, math.prod(shape), names


def validate_chain(chain: object) -> None:
    """Raise `NetworkError` unless `chain` is a `Chain`."""
    if not isinstance(chain, Chain):
        raise NetworkError(f"expected a chain from network.compile(), got {type(chain).__name__}")


def resolve_scores(chain: Chain, evidence: EvidenceLike) -> Scores:
    """Return `chain.scores(evidence)`, after checking that `chain` is a `Chain`."""
    validate_chain(chain)
    return chain.scores(evidence)


def _list_names(over: str | Sequence[str]) -> tuple[str, ...]:
    return (over,) if isinstance(over, str) else tuple(over)
