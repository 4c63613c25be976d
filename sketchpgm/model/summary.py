"""Text summaries of a recogniser, before and after training."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from sketchpgm.config.common import CommonConfig
from sketchpgm.config.full import FullConfig
from sketchpgm.decoding.network import MuxValue
from sketchpgm.model.base import Model

_MAX_LISTED_PAIRS = 8


def summarize_config(config: CommonConfig) -> dict[str, str]:
    """Return the model type, engine, classes and pairs of an untrained recogniser's `config`."""
    return _build_summary(config, config.classes, config.interspersing.pairs) | {"trained": "no"}


def summarize_model(config: CommonConfig, model: Model) -> dict[str, str]:
    """Return the model type, engine, classes, pairs and training outcome of a trained `model`."""
    summary = _build_summary(config, model.classes, model.pairs)
    if isinstance(config, FullConfig) and config.model == "full":
        summary |= _summarize_interruptions(config, model)
    if model.inexpressible:
        summary["trained in pieces"] = f"{model.inexpressible} of the objects, which no pair covers"
    if model.history is not None:
        outcome = "converged" if model.history.converged else "stopped"
        summary["EM"] = f"{outcome} at iteration {len(model.history.objective)}"
    return summary


def _summarize_interruptions(config: FullConfig, model: Model) -> dict[str, str]:
    """List the full recogniser's most probable pairs, with their probabilities."""
    if not config.stages.dbn:
        return {"interrupted": "not modelled, since stages.dbn is false"}
    probabilities = model.interruption_probabilities
    ranking = sorted(np.argwhere(probabilities >= 0).tolist(), key=lambda ij: -probabilities[*ij])
    entries = [
        f"{model.classes[i]} by {model.classes[j]} {probabilities[i, j]:.2%}"
        for i, j in ranking[:_MAX_LISTED_PAIRS]
    ]
    if len(ranking) > _MAX_LISTED_PAIRS:
        entries.append(f"and {len(ranking) - _MAX_LISTED_PAIRS} rarer pairs")
    if not entries:
        return {"interrupted": "none"}
    key = "interrupted" if config.interspersing.pairs == "auto" else "interruption rates"
    return {key: f"{', '.join(entries)} (per frame)"}


def _build_summary(
    config: CommonConfig,
    classes: Literal["auto"] | Sequence[str],
    pairs: Literal["auto"] | Sequence[MuxValue],
) -> dict[str, str]:
    return {
        "model": config.model,
        "engine": config.engine,
        "classes": "auto" if classes == "auto" else ", ".join(classes),
        "interrupted": "auto" if pairs == "auto" else ", ".join(map(" by ".join, pairs)) or "none",
    }
