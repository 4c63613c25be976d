"""The engine "viterbi": pomegranate's hidden Markov model on the dense transition matrix."""

import warnings

import numpy as np

from sketchpgm._utils.arrays import FloatArray, IntArray
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.distributions.probability import compute_log
from sketchpgm.dbn.engines.base import Engine, StateGroups
from sketchpgm.dbn.engines.dense import MAX_EMISSION_ENTRIES, check_problem_size, check_underflow
from sketchpgm.dbn.engines.log_space import compute_log_total
from sketchpgm.dbn.results import sum_column_groups
from sketchpgm.errors import EngineError

try:
    # Compiling pomegranate's dependency apricot warns about an escape sequence in a docstring.
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        import torch
        from pomegranate.distributions import Normal
        from pomegranate.hmm import DenseHMM
except ImportError as error:
    raise EngineError(
        "engine='viterbi' needs pomegranate: run `uv sync --inexact --extra pomegranate` in a "
        "clone, or `pip install pomegranate` elsewhere, or use engine='compiled'"
    ) from error


class PomegranateEngine(Engine):
    """Runs the Viterbi, forward and backward methods of `DenseHMM` in double precision."""

    name = "viterbi"

    def _find_best_path(self, chain: Chain, scores: Scores) -> tuple[IntArray, float]:
        model, emissions = self._build_inputs(chain, scores)
        path = model.viterbi(emissions=emissions)[0].long()
        log_prior = model.edges[path[:-1], path[1:]].sum() + model.starts[path[0]]
        log_probability = float(log_prior + emissions[0, torch.arange(len(path)), path].sum())
        if log_probability == -np.inf:  # pomegranate returns a path even for impossible evidence.
            compute_log_total(chain, scores, np.maximum)  # Raises ImpossibleEvidence.
        return path.numpy().astype(np.intp), log_probability

    def _compute_posteriors(
        self, chain: Chain, scores: Scores, groups: StateGroups, group_count: int
    ) -> tuple[FloatArray, float]:
        model, emissions = self._build_inputs(chain, scores)
        expected_log_total = compute_log_total(chain, scores)
        # DenseHMM.forward_backward would allocate an (S, S) matrix for each frame.
        log_joint = (model.forward(emissions=emissions) + model.backward(emissions=emissions))[0]
        log_totals = torch.logsumexp(log_joint, dim=1, keepdim=True)
        for log_total in (log_totals.min(), log_totals.max()):
            check_underflow(self.name, float(log_total), expected_log_total)
        posteriors = torch.exp(log_joint - log_totals).numpy()
        return sum_column_groups(posteriors, groups, group_count), float(log_totals[-1])

    def _filter_states(
        self, chain: Chain, scores: Scores, groups: StateGroups, group_count: int
    ) -> tuple[FloatArray, float]:
        model, emissions = self._build_inputs(chain, scores)
        expected_log_total = compute_log_total(chain, scores)
        log_joint = model.forward(emissions=emissions)[0]
        log_total = float(torch.logsumexp(log_joint[-1], dim=0))
        check_underflow(self.name, log_total, expected_log_total)
        beliefs = torch.softmax(log_joint, dim=1).numpy()
        return sum_column_groups(beliefs, groups, group_count), log_total

    def _build_inputs(self, chain: Chain, scores: Scores) -> tuple[DenseHMM, torch.Tensor]:
        """Return the model and the (1, T, S) log emissions, which include the end condition."""
        check_problem_size(self.name, scores, MAX_EMISSION_ENTRIES // len(chain))
        emissions = scores.log_scores[:, scores.columns]
        emissions[-1] += compute_log(scores.final_mask)
        return chain.get_or_compute_derived(build_dense_hmm), torch.from_numpy(emissions)[None]


def build_dense_hmm(chain: Chain) -> DenseHMM:
    """Convert `chain` to a `DenseHMM` that may end in any state and needs explicit `emissions`."""
    edges, starts = map(torch.from_numpy, (chain.build_transition_matrix(), chain.initial))
    ends = torch.ones(len(chain), dtype=torch.float64)
    return DenseHMM([Normal() for _ in starts], edges, starts, ends, check_data=False).double()
