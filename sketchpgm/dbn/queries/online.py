"""Filtering one frame at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import Scores
from sketchpgm.dbn.distributions.base import EmissionFamily
from sketchpgm.dbn.evidence import Evidence
from sketchpgm.dbn.queries.forward import run_forward_pass
from sketchpgm.dbn.results import Posteriors
from sketchpgm.errors import NetworkError


@dataclass(frozen=True, slots=True)
class Belief:
    """The distribution of one frame. Index it like `Posteriors`; the result has no frame axis."""

    posteriors: Posteriors

    def __getitem__(self, key: str | tuple[str, ...]) -> FloatArray:
        return self.posteriors[key][0]


class OnlineFilter:
    """Filtering of a stream, in constant time per frame and constant memory.

    Parameters
    ----------
    chain : Chain

    Attributes
    ----------
    frame_count : int
        The number of frames so far.
    log_likelihood : float
        The log probability of their evidence.
    """

    def __init__(self, chain: Chain) -> None:
        if not isinstance(chain, Chain):
            raise NetworkError(f"chain must be a compiled network, got {type(chain).__name__}")
        self.chain = chain
        self.frame_count = 0
        self.log_likelihood = 0.0
        self._log_belief: FloatArray | None = None
        families = {
            name: family
            for name, emission in chain.emissions.items()
            if isinstance(family := emission.conditional.prototype, EmissionFamily) and family.lags
        }
        self._lag_count = max((family.lags for family in families.values()), default=0)
        # The last `_lag_count` values of each observation that depends on its own past.
        self._histories = {
            name: np.full((self._lag_count, family.features), np.nan)
            for name, family in families.items()
        }

    def update(
        self,
        observed: Mapping[str, object] | None = None,
        soft: Mapping[Any, ArrayLike] | None = None,
        inputs: Mapping[str, float] | None = None,
    ) -> Belief:
        """Advance by one frame. With no evidence, this predicts one step ahead.

        The arguments are those of `Evidence`, without the frame axis.

        Parameters
        ----------
        observed : mapping, optional
            By node name, a state or (features,) numbers. The other nodes are hidden.
        soft : mapping, optional
            By variable name or tuple of names, log scores of shape (*states).
        inputs : mapping, optional
            By input name, its value.

        Returns
        -------
        Belief
            The frame's distribution, given all the evidence so far.

        Raises
        ------
        NetworkError
            If the evidence is invalid or has probability 0. The filter is then unchanged.
        """
        if not isinstance(observed, Mapping | None):
            raise NetworkError(f"observed must map node names to values, got {observed!r}")
        scores = self._score_frame(observed or {}, soft or {}, inputs or {})
        forward = run_forward_pass(
            self.chain, scores, log_belief=self._log_belief, first_frame=self.frame_count
        )
        for name, history in self._histories.items():
            latest = (
                scores.observed[name][0, : history.shape[1]] if name in scores.observed else np.nan
            )
            history[:-1], history[-1] = history[1:], latest
        self._log_belief = forward.trellis
        self.frame_count += 1
        self.log_likelihood += forward.log_total
        beliefs = np.exp(forward.trellis)[None]
        return Belief(Posteriors(self.chain, beliefs, self.log_likelihood, None, scores.observed))

    def _score_frame(
        self, observed: Mapping[str, object], soft: Mapping[Any, Any], inputs: Mapping[str, float]
    ) -> Scores:
        """Score the frame as the last of a window that is long enough to hold its lags."""
        length = self._lag_count + 1
        windows: dict[str, Any] = {name: [value] * length for name, value in observed.items()}
        for name in windows.keys() & self._histories.keys():
            windows[name] = [*self._histories[name], observed[name]]
        scores = self.chain.scores(
            Evidence(
                windows,
                {key: [row] * length for key, row in soft.items()},
                frames=length,
                inputs={name: [value] * length for name, value in inputs.items()},
            )
        )
        last_values = {name: values[-1:] for name, values in scores.observed.items()}
        return scores._replace(log_scores=scores.log_scores[-1:], observed=last_values)

    def __repr__(self) -> str:
        return f"OnlineFilter({self.frame_count} frames, log_likelihood={self.log_likelihood:.3f})"
