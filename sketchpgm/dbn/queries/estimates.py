"""Imputation and forecasts. A forecast is the imputation of appended frames without evidence."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.compiler.scores import ScoreColumnMap, Scores
from sketchpgm.dbn.compiler.terms import EvidenceTerm
from sketchpgm.dbn.dataframes import list_node_columns
from sketchpgm.dbn.distributions.probability import compute_log
from sketchpgm.dbn.evidence import HIDDEN, FrameLabels, ObservedValues, list_inputs, validate_inputs
from sketchpgm.dbn.queries.forward import check_array_size, validate_count
from sketchpgm.dbn.queries.moments import estimate_moments
from sketchpgm.dbn.results import Posteriors
from sketchpgm.errors import NetworkError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(slots=True, eq=False)
class Estimates:
    """The estimate of every node in N frames, given all the evidence.

    `estimates[name]` is the (N, states) distribution of a discrete node, or the (N, features) mean
    of a continuous one. An observed value is its own estimate.

    Attributes
    ----------
    chain : Chain
    values : dict of str to ndarray
        The arrays that indexing returns.
    variances : dict of str to ndarray
        For each continuous observation, the (N, features) variances; 0 where it is observed.
    labels : FrameLabels, optional
        The rows of `to_dataframe`.
    """

    chain: Chain
    values: dict[str, FloatArray]
    variances: dict[str, FloatArray]
    labels: FrameLabels | None = None

    def __getitem__(self, name: str) -> FloatArray:
        return self.values[self.chain.network.get_node(name).name]

    def names(self, name: str) -> list[Hashable]:
        """Return the most probable state of the discrete node `name` in each frame."""
        if not (states := self.chain.network.get_node(name).states):
            raise NetworkError(
                f"{name} is continuous, so it has no states; use estimates[{name!r}]"
            )
        return [states[index] for index in self[name].argmax(axis=1).tolist()]

    def to_dataframe(self) -> "pd.DataFrame":  # noqa: UP037
        """Return one row per frame, with columns such as `X=rain`, `Y` and `Y variance`."""
        import pandas as pd

        network = self.chain.network
        columns, arrays = [], []
        for name, values in self.values.items():
            if states := network.get_node(name).states:
                columns += [f"{name}={state}" for state in states]
                arrays.append(values)
            else:
                features = list_node_columns(network, name)
                columns += [*features, *(f"{feature} variance" for feature in features)]
                arrays += [values, self.variances[name]]
        index = self.labels.row_index if self.labels else None
        return pd.DataFrame(np.hstack(arrays), index, columns)

    def __repr__(self) -> str:
        frame_count = len(next(iter(self.values.values())))
        return f"Estimates({frame_count} frames of {', '.join(self.values)})"


def estimate_nodes(scores: Scores, posteriors: Posteriors, first_frame: int = 0) -> Estimates:
    """Estimate every node from `first_frame` on, given the joint `posteriors` of `scores`."""
    chain, frames = posteriors.chain, slice(first_frame, None)
    observed = {name: values[frames] for name, values in scores.observed.items()}
    requested = Posteriors(chain, posteriors.states[frames], np.nan, None, observed)
    estimates = Estimates(chain, {}, {}, scores.labels)
    for name, node in chain.network.nodes.items():
        if node.states:
            estimates.values[name] = requested[name]
        else:
            moments = estimate_moments(name, scores, posteriors, first_frame)
            estimates.values[name], estimates.variances[name] = moments
    return estimates


def append_future_frames(
    chain: Chain, scores: Scores, frame_count: int, inputs: Mapping[str, ObservedValues] | None
) -> Scores:
    """Return `scores` followed by `frame_count` frames that have only `inputs`.

    The result's `labels` are those of the appended frames.
    """
    frame_count = validate_count("frame_count", frame_count)
    width = chain.transitions.node_count
    check_array_size(f"frame_count={frame_count:,}", frame_count, width, "forecast fewer frames")
    future_inputs, all_inputs = validate_inputs(chain.network, inputs), {}
    for name in list_inputs(chain.network):
        future = future_inputs.get(name, np.zeros(0))
        if len(future) != frame_count or np.isnan(future).any():
            raise NetworkError(
                f"inputs[{name!r}] needs a value for each of {frame_count} future frames"
            )
        past = scores.inputs.get(name, np.full(scores.frame_count, np.nan))
        all_inputs[name] = np.append(past, future)

    def append_rows(array: np.ndarray, fill_value: float) -> np.ndarray:
        return np.concatenate([array, np.full((frame_count, *array.shape[1:]), fill_value)])

    observed = {
        name: append_rows(values, HIDDEN if chain.network.get_node(name).states else np.nan)
        for name, values in scores.observed.items()
    }
    future_index = range(scores.frame_count, scores.frame_count + frame_count)
    labels = (scores.labels or FrameLabels(None))._replace(row_index=future_index)
    scores = _convert_end_condition(scores)
    log_scores = append_rows(scores.log_scores, 0.0)
    return scores._replace(
        log_scores=log_scores, observed=observed, inputs=all_inputs, labels=labels
    )


def _convert_end_condition(scores: Scores) -> Scores:
    """Express the end condition as scores of the last frame, so that frames can follow it."""
    if scores.final_mask.all():
        return scores
    end_scores = np.zeros((scores.frame_count, 2))
    end_scores[-1] = compute_log([0, 1])
    terms = [
        EvidenceTerm("scores", "scores", scores.log_scores, scores.columns),
        EvidenceTerm("final", "final", end_scores, scores.final_mask.astype(np.intp)),
    ]
    column_map = ScoreColumnMap(len(scores.columns), terms)
    log_scores = column_map.sum_terms(scores.frame_count, [term.values for term in terms])
    final_mask = np.ones(len(scores.columns))
    return scores._replace(log_scores=log_scores, column_map=column_map, final_mask=final_mask)
