"""One run of expectation maximisation, from the current parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sketchpgm._utils.clock import select_clock
from sketchpgm.dbn.compiler.batches import SequenceBatch
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.expectation import run_e_step

_ROUNDING_ERROR = 1e-13  # Relative to the objective.


@dataclass
class History:
    """The progress of EM, with one list entry per iteration.

    Attributes
    ----------
    log_likelihood : list of float
        Under the parameters at the start of the iteration.
    objective : list of float
        The log-likelihood plus the log priors. It never decreases.
    seconds : list of float
        Processor time.
    converged : bool
        Whether the stopping rule ended EM, and not the limit on iterations.
    """

    log_likelihood: list[float] = field(default_factory=list)
    objective: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    converged: bool = False

    def __repr__(self) -> str:
        objective = f", objective {self.objective[-1]:.1f}" if self.objective else ""
        return f"History({len(self.objective)} iterations{objective}, converged={self.converged})"


def run_em(
    chain: Chain,
    batches: list[SequenceBatch],
    iterations: int,
    tolerance: float,
    callback: Callable[[History], object] | None = None,
) -> History:
    """Alternate E-steps and M-steps. The parameters are those of `fit`."""
    learnable = {name: item for name, item in chain.distributions.items() if item.is_learnable}
    min_gain = tolerance * sum(int(batch.frame_offsets[-1]) for batch in batches)
    history, clock = History(), select_clock()
    while len(history.objective) < iterations and not history.converged:
        start_time = clock()
        counts = run_e_step(chain, batches)
        log_prior = sum(distribution.compute_log_prior() for distribution in learnable.values())
        history.log_likelihood.append(counts.log_likelihood)
        history.objective.append(counts.log_likelihood + log_prior)
        history.converged = has_converged(history.objective, min_gain)
        for name, distribution in learnable.items():
            distribution.update_parameters(counts[name])
        history.seconds.append(clock() - start_time)
        if callback is not None:
            callback(history)
    return history


def has_converged(objective: list[float], min_gain: float) -> bool:
    """Return whether the last gain is below `min_gain` and has stopped growing.

    Near a saddle point the gains are small too, but each exceeds the one before.
    """
    if len(objective) < 2 or (gain := objective[-1] - objective[-2]) >= min_gain:
        return False
    is_rounding_error = gain <= _ROUNDING_ERROR * abs(objective[-1])
    return is_rounding_error or (len(objective) > 2 and gain <= objective[-2] - objective[-3])
